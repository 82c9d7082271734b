//! Calls to C.

use std::sync::Arc;

use bytecode::Type;
use vm::jni::{self, CCall};
use vm::native::{Arguments, Binding, Function};
use vm::{JResult, Obj, Running, natives};

use super::place::{self, Place};
use crate::system::handles::Handles;

pub static NATIVES: &[Binding] = natives!(
    "jdk/internal/vm/ForeignLinkerSupport" { "isSupported0()Z" => |_: &Running| Ok(true) }
    "jdk/internal/foreign/abi/NativeEntryPoint" {
        "makeDowncallStub(Ljava/lang/invoke/MethodType;Ljdk/internal/foreign/abi/ABIDescriptor;\
         [Ljdk/internal/foreign/abi/VMStorage;[Ljdk/internal/foreign/abi/VMStorage;ZIZ)J" => make_plan,
        "freeDowncallStub0(J)Z" => |t: &Running, plan: i64| Ok(Handles::<Arc<Plan>>::remove(t, plan).is_some()),
    }
);

/// This one takes any arguments, and then a `NativeEntryPoint`.
pub static LINKER: &[Binding] = &[Binding {
    class: "java/lang/invoke/MethodHandle",
    signature: "linkToNative([Ljava/lang/Object;)Ljava/lang/Object;",
    function: Function::Native(call),
}];

struct Plan {
    /// An argument without a place is an offset into the array before it, which may be null.
    arguments: Vec<Option<Place>>,
    results: Vec<Place>,
    result_type: Option<Type>,
    /// A call that is not *critical* may take long, and is given no arrays.
    may_block: bool,
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn make_plan(
    t: &Running,
    ty: Obj,
    (): (),
    arguments: Obj,
    results: Obj,
    (): (),
    (): (),
    may_block: bool,
) -> JResult<i64> {
    let plan = Plan {
        arguments: arguments.objects().map(|storage| storage.map(Place::of)).collect(),
        results: results.objects().flatten().map(Place::of).collect(),
        result_type: Type::of(bytecode::result(&place::descriptor(t, ty)?)),
        may_block,
    };
    Ok(Handles::add(t, Arc::new(plan)))
}

fn call(t: &Running, arguments: Arguments) -> JResult<u64> {
    let entry_point: Obj = arguments.get(t, arguments.count() - 1)?;
    let plan = Handles::<Arc<Plan>>::get(t, entry_point.get("downcallStubAddress"));
    let plan = plan.map_err(|_| t.throw_null_pointer())?.lock().clone();

    let mut machine = CCall::default();
    let mut target = 0;
    let mut result_buffer = 0;
    let mut errno_buffer = 0;
    for (index, place) in plan.arguments.iter().enumerate() {
        let Some(place) = *place else { continue };
        let mut value = place::bits(arguments.get(t, index)?);
        if let Some(None) = plan.arguments.get(index + 1) {
            value = value.wrapping_add(place::bits(arguments.get(t, index + 1)?));
        }
        *match place {
            Place::Integer(number) => &mut machine.integers[number],
            Place::Vector(number) => &mut machine.vectors[number],
            Place::Stack(word) => {
                machine.stack.resize(machine.stack.len().max(word + 1), 0);
                &mut machine.stack[word]
            }
            Place::Target => &mut target,
            Place::ResultBuffer => &mut result_buffer,
            Place::ErrnoBuffer => &mut errno_buffer,
        } = value;
    }

    // SAFETY: the program vouches for the function and its descriptor, as the API demands. Arrays
    // are passed only to critical calls, during which there is no safepoint.
    let mut run = || unsafe {
        machine.call(target);
        if errno_buffer != 0 {
            (errno_buffer as *mut i32).write_unaligned(std::io::Error::last_os_error().raw_os_error().unwrap_or(0));
        }
    };
    if plan.may_block {
        jni::call_c(t, |_| run())?
    } else {
        run()
    }

    let read = |place: &Place| match *place {
        Place::Vector(number) => machine.vectors[number],
        Place::Integer(number) => machine.integers[number],
        _ => unreachable!("results come in registers"),
    };
    if result_buffer != 0 {
        for (place, part) in place::parts(&plan.results, result_buffer) {
            part.bytes(8).copy_from_slice(&read(&place).to_ne_bytes());
        }
    }
    Ok(plan.result_type.zip(plan.results.first()).map_or(0, |(ty, place)| jni::widen(ty, read(place))))
}
