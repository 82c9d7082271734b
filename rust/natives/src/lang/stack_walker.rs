//! `StackWalker`.
//!
//! The library consumes frames inside a call back from `callStackWalk`, so they stay on the stack
//! meanwhile. Its anchor is the address of the list of those that it has yet to fetch.

use std::ops::ControlFlow;
use std::vec::IntoIter;

use bytecode::Hints;
use vm::native::Binding;
use vm::{
    Activation, Class, JResult, MethodRef, Obj, Running, args, array, call, continuation, instance, library, natives,
    string,
};

use super::{backtrace, field};

/// The modes of a walk.
const CLASSES_ONLY: i32 = 0x2;
const SHOW_HIDDEN: i32 = 0x20;
/// The flags of a frame, beside its method's modifiers.
const CALLER_SENSITIVE: i32 = 0x10_0000;
const HIDDEN: i32 = 0x40_0000;

pub static NATIVES: &[Binding] = natives!(
    "java/lang/StackStreamFactory" {
        "checkStackWalkModes()Z" => |t: &Running| {
            let class = library::class(t, "java/lang/StackStreamFactory")?;
            let mode = |name| library::get_static::<i32>(t, class, name);
            Ok((mode("CLASS_INFO_ONLY"), mode("SHOW_HIDDEN_FRAMES")) == (CLASSES_ONLY, SHOW_HIDDEN))
        },
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" {
        "callStackWalk(IILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)\
         Ljava/lang/Object;" => begin,
        "fetchStackFrames(IJIII[Ljava/lang/Object;)I" => fetch,
    }
    "java/lang/StackFrameInfo" {
        "expandStackFrameInfo()V" => expand,
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElement(Ljava/lang/StackTraceElement;Ljava/lang/StackFrameInfo;)V" => describe,
    }
);

fn is_walker(class: &Class) -> bool {
    class.lineage().any(|class| {
        matches!(&*class.name, "java/lang/StackWalker" | "java/lang/StackStreamFactory$AbstractStackWalker")
    })
}

#[expect(clippy::too_many_arguments, reason = "the library's signature")]
fn begin<'t>(
    t: &'t Running,
    this: Obj<'t>,
    mode: i32,
    skip: i32,
    _scope: (),
    unmounted: Option<Obj>,
    end: i32,
    start: i32,
    buffer: Obj,
) -> JResult<Option<Obj<'t>>> {
    // A continuation keeps its classes loaded, and the library keeps it from running meanwhile.
    let frames = unmounted.map_or_else(|| own_frames(t), continuation::activations);
    let frames = frames.into_iter().skip_while(|frame| is_walker(&frame.method.holder)).skip(skip as usize);
    let is_shown = |method: MethodRef| method.index().is_some() && (mode & SHOW_HIDDEN != 0 || !method.is_hidden());
    let mut rest = Vec::from_iter(frames.filter(|frame| is_shown(frame.method))).into_iter();
    let anchor = &raw mut rest as i64;
    let count = fetch(t, (), mode, anchor, (), end, start, buffer)?;
    call::on(t, this, "doStackWalk(JIIII)Ljava/lang/Object;", args![anchor, skip, count, start, start + count])
}

fn own_frames(t: &Running) -> Vec<Activation> {
    let mut frames = Vec::new();
    t.walk::<()>(|frame| {
        frames.push(frame);
        ControlFlow::Continue(())
    });
    frames
}

/// Describes the next frames in the objects `start..end` of `buffer`, and returns how many there were.
#[expect(clippy::too_many_arguments, reason = "the library's signature")]
fn fetch(t: &Running, _this: (), mode: i32, anchor: i64, _last: (), end: i32, start: i32, buffer: Obj) -> JResult<i32> {
    // SAFETY: the library uses an anchor only on its thread, and only until `begin` returns.
    let rest = unsafe { &mut *(anchor as *mut IntoIter<Activation>) };
    let mut count = 0;
    for (index, frame) in array::range(t, buffer, start, end - start)?.zip(rest) {
        t.scope(|t| {
            fill(
                t,
                t.local(buffer).element(index).get::<Option<Obj>>().ok_or_else(|| t.throw_null_pointer())?,
                mode,
                frame,
            )
        })?;
        count += 1;
    }
    Ok(count)
}

fn fill(t: &Running, info: Obj, mode: i32, frame: Activation) -> JResult<()> {
    let method = frame.method;
    let sensitive = if method.hints.contains(Hints::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
    let hidden = if method.is_hidden() { HIDDEN } else { 0 };
    info.set("flags", info.get::<i32>("flags") | i32::from(method.access.bits()) | sensitive | hidden);
    if mode & CLASSES_ONLY != 0 {
        info.set("classOrMemberName", method.holder);
        return Ok(());
    }
    let name = instance::new(t, library::class(t, "java/lang/invoke/ResolvedMethodName")?)?;
    name.set("vmholder", method.holder);
    name.set("<target>", method.address() as i64);
    info.set("classOrMemberName", name);
    info.set("bci", backtrace::source_offset(frame).unwrap_or(0) as i32);
    Ok(())
}

fn method_of(t: &Running, info: Obj) -> JResult<MethodRef> {
    let name = field(t, info, "classOrMemberName")?;
    // SAFETY: `fill` stored a method's address, and the holder that keeps it loaded.
    Ok(unsafe { MethodRef::from_address(name.get::<i64>("<target>") as usize) })
}

fn expand(t: &Running, this: Obj) -> JResult<()> {
    let method = method_of(t, this)?;
    this.set("name", string::intern(t, &method.name)?);
    if this.get::<Option<Obj>>("type").is_none() {
        this.set("type", string::new(t, &method.descriptor)?);
    }
    Ok(())
}

fn describe(t: &Running, element: Obj, info: Obj) -> JResult<()> {
    let method = method_of(t, info)?;
    let offset = info.get::<i32>("bci") as u32;
    let line = method.code().and_then(|code| code.lines.iter().rfind(|&&(start, _)| start <= offset));
    backtrace::describe(t, element, method, line.map(|&(_, line)| line))
}
