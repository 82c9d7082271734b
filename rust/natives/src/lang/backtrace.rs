//! Stack traces of throwables and threads.
//!
//! Most exceptions are never printed, so a throwable keeps one word for each frame, and elements are
//! made on demand. Its `backtrace` is a `long[]`: first the frame that raised it, or 0 if that one is
//! hidden, and then the visible frames. If any of their classes can be unloaded, it is instead an
//! `Object[]` of that `long[]` and their mirrors.

use std::ops::ControlFlow;

use bytecode::Pc;
use smallvec::SmallVec;
use vm::native::Binding;
use vm::{Activation, ClassRef, JResult, MethodRef, Obj, Running, array, class, instance, library, natives, string};

use super::optional_string;

/// A method's address has 48 bits and is 8-aligned, which leaves this many for its position.
const PC_BITS: u32 = 19;
const NO_PC: u64 = (1 << PC_BITS) - 1;
const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

pub static NATIVES: &[Binding] = natives!(
    "java/lang/Throwable" {
        "fillInStackTrace(I)Ljava/lang/Throwable;" => fill_in_stack_trace,
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElements([Ljava/lang/StackTraceElement;Ljava/lang/Object;I)V" => describe_all,
    }
    "java/lang/NullPointerException" {
        "getExtendedNPEMessage()Ljava/lang/String;" => explain_null,
    }
);

fn pack(frame: Activation) -> i64 {
    let pc = frame.pc.map_or(NO_PC, |pc| u64::from(pc).min(NO_PC));
    ((frame.method.address() as u64 >> 3) << PC_BITS | pc) as i64
}

/// # Safety
/// `word` came from [`pack`], and its method's class is still loaded.
unsafe fn unpack(word: i64) -> Activation {
    let address = (word as u64 >> PC_BITS) << 3;
    let pc = word as u64 & NO_PC;
    // SAFETY: passed on.
    Activation { method: unsafe { MethodRef::from_address(address as usize) }, pc: (pc != NO_PC).then_some(pc as Pc) }
}

fn fill_in_stack_trace<'t>(t: &Running, this: Obj<'t>) -> JResult<Obj<'t>> {
    let class = this.class();
    let mut words = SmallVec::<[i64; 64]>::new();
    let mut unloadable = SmallVec::<[ClassRef; 8]>::new();
    // The trace starts below these methods of the throwable, which come in this order.
    let mut prologue = &["fillInStackTrace", "<init>"][..];
    t.walk(|frame| {
        let method = frame.method;
        while let [name, rest @ ..] = prologue {
            if *method.name == **name && class.is_subtype_of(&method.holder) {
                return ControlFlow::Continue(());
            }
            prologue = rest;
        }
        let is_hidden = method.is_hidden();
        if words.is_empty() {
            words.push(if is_hidden { 0 } else { pack(frame) });
        }
        if !is_hidden {
            words.push(pack(frame));
            if method.holder.is_unloadable() && unloadable.last() != Some(&method.holder) {
                unloadable.push(method.holder);
            }
        }
        if words.len() > t.vm().config.flags.trace_depth { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });

    let mut backtrace = array::of(t, &words)?;
    if !unloadable.is_empty() {
        let holder = array::new(t, t.known().object_array, unloadable.len() as i32 + 1)?;
        holder.set_element(0, backtrace);
        unloadable.iter().zip(1..).for_each(|(&class, index)| holder.set_element(index, class));
        backtrace = holder;
    }
    this.store(&t.known().backtrace, backtrace);
    this.store(&t.known().backtrace_depth, words.len().saturating_sub(1) as i32);
    Ok(this)
}

fn words_of(t: &Running, backtrace: Obj) -> Vec<i64> {
    let is_holder = backtrace.class() == t.known().object_array;
    let words = if is_holder { backtrace.element(0).get() } else { Some(backtrace) };
    words.map(Obj::to_vec).unwrap_or_default()
}

fn describe_all(t: &Running, elements: Obj, backtrace: Option<Obj>) -> JResult<()> {
    let words = backtrace.map(|backtrace| words_of(t, backtrace)).unwrap_or_default();
    for (element, &word) in elements.objects().flatten().zip(words.iter().skip(1)) {
        // SAFETY: the backtrace keeps its classes loaded.
        let frame = unsafe { unpack(word) };
        t.scope(|t| describe(t, t.local(element), frame.method, line_of(frame)))?;
    }
    Ok(())
}

fn line_of(frame: Activation) -> Option<u32> {
    frame.method.line(frame.pc.unwrap_or(0))
}

/// The position of a frame in its class file's or DEX file's code.
pub fn source_offset(frame: Activation) -> Option<u32> {
    frame.method.code()?.offsets.get(frame.pc? as usize).copied()
}

/// Fills in a `StackTraceElement`.
pub fn describe(t: &Running, element: Obj, method: MethodRef, line: Option<u32>) -> JResult<()> {
    let class = method.holder;
    let file = method.declaration().and_then(|(definition, _)| definition.source_file.as_deref());
    let line = if method.is_native() { NATIVE_LINE } else { line.map_or(UNKNOWN_LINE, |line| line as i32) };
    element.set("declaringClassObject", class);
    element.set("declaringClass", super::class::name(t, class)?);
    element.set("methodName", string::intern(t, &method.name)?);
    element.set("fileName", file.map(|file| string::intern(t, file)).transpose()?);
    element.set("lineNumber", line);
    element.set("classLoaderName", t.loader_object(class.loader).and_then(|loader| loader.get::<Option<Obj>>("name")));
    element.set("moduleName", class::module_of(t, class).and_then(|module| module.get::<Option<Obj>>("name")));
    element.set("moduleVersion", module_version(t, class));
    Ok(())
}

fn module_version<'t>(t: &'t Running, class: ClassRef) -> Option<Obj<'t>> {
    let descriptor = class::module_of(t, class)?.get::<Option<Obj>>("descriptor");
    // While the library boots, `java.base` has no descriptor yet.
    let version = descriptor?.get::<Option<Obj>>("version");
    version.map_or_else(|| descriptor?.get("rawVersionString"), |version| version.get("version"))
}

/// A `StackTraceElement[]` of these frames, whose classes the caller keeps loaded.
pub fn elements<'t>(t: &'t Running, frames: &[Activation]) -> JResult<Obj<'t>> {
    let class = library::class(t, "java/lang/StackTraceElement")?;
    instance::array(t, class, frames, |&frame| {
        let element = instance::new(t, class)?;
        t.scope(|t| describe(t, t.local(element), frame.method, line_of(frame))).map(|()| element)
    })
}

fn explain_null<'t>(t: &'t Running, this: Obj) -> JResult<Option<Obj<'t>>> {
    let explain = |backtrace: Obj| {
        let word = words_of(t, backtrace).first().copied().filter(|&word| word != 0)?;
        // SAFETY: the backtrace keeps its classes loaded.
        let frame = unsafe { unpack(word) };
        let (class, index) = frame.method.declaration()?;
        class.body.explain_null(class, index, source_offset(frame)?)
    };
    optional_string(t, this.get::<Option<Obj>>("backtrace").and_then(explain).as_deref())
}
