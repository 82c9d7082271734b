//! Calls to C. The library classifies arguments, takes structs apart and says which register or
//! stack slot each part goes to. Where HotSpot makes a stub from that, a [`Plan`] is followed here.

use std::sync::Arc;

use vm::native::{Arguments, Binding, Function};
use vm::{JResult, Obj, Running, Value, call, natives};

use super::x86_64::Machine;
use crate::system::handles::Handles;
use crate::system::os::Address;

pub static NATIVES: &[Binding] = natives!(
    "jdk/internal/vm/ForeignLinkerSupport" { "isSupported0()Z" => |_: &Running| Ok(true) }
    "jdk/internal/foreign/abi/NativeEntryPoint" {
        "makeDowncallStub(Ljava/lang/invoke/MethodType;Ljdk/internal/foreign/abi/ABIDescriptor;\
         [Ljdk/internal/foreign/abi/VMStorage;[Ljdk/internal/foreign/abi/VMStorage;ZIZ)J" => make_plan,
        "freeDowncallStub0(J)Z" => |t: &Running, plan: i64| Ok(Handles::<Arc<Plan>>::remove(t, plan).is_some()),
    }
    "jdk/internal/foreign/abi/UpcallLinker" {
        "makeUpcallStub(Ljava/lang/invoke/MethodHandle;Ljdk/internal/foreign/abi/ABIDescriptor;\
         Ljdk/internal/foreign/abi/UpcallLinker$CallRegs;ZJ)J" => |t: &Running| -> JResult<i64> {
            Err(t.throw("java/lang/UnsupportedOperationException", "tierup does not support calls from C to Java"))
        },
    }
);

/// This one takes any arguments, and then a `NativeEntryPoint`.
pub static LINKER: &[Binding] = &[Binding {
    class: "java/lang/invoke/MethodHandle",
    signature: "linkToNative([Ljava/lang/Object;)Ljava/lang/Object;",
    function: Function::Native(call),
}];

#[derive(Clone, Copy)]
enum Place {
    Integer(usize),
    Vector(usize),
    /// The index of a word.
    Stack(usize),
    Target,
    /// Where a result of several registers is written.
    ResultBuffer,
    /// Where `errno` is written.
    ErrnoBuffer,
}

struct Plan {
    /// An argument without a place is an offset into the array before it, which may be null.
    arguments: Vec<Option<Place>>,
    results: Vec<Place>,
    /// The first letter of the result's descriptor.
    result_type: char,
    /// A call that is not *critical* may take long, and is given no arrays.
    may_block: bool,
}

/// Reads a `VMStorage`.
fn place(storage: Obj) -> Place {
    let index = storage.get::<i32>("indexOrOffset") as usize;
    match storage.get::<i8>("type") {
        0 => Place::Integer(index),
        1 => Place::Vector(index),
        3 => Place::Stack(index / 8),
        4 => [Place::Target, Place::ResultBuffer, Place::ErrnoBuffer][index],
        _ => unreachable!("no layout of the library is passed in x87 registers"),
    }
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
    let descriptor: String = call::on(t, ty, "toMethodDescriptorString()Ljava/lang/String;", &[])?;
    let plan = Plan {
        arguments: arguments.objects().map(|storage| storage.map(place)).collect(),
        results: results.objects().flatten().map(place).collect(),
        result_type: descriptor.chars().next_back().unwrap_or('V'),
        may_block,
    };
    Ok(Handles::add(t, Arc::new(plan)))
}

/// A value as C wants it in a register.
fn bits(value: Value) -> u64 {
    match value {
        Value::Int(value) => value as u64,
        value => vm::IntoJava::into_bits(value),
    }
}

fn call(t: &Running, arguments: Arguments) -> JResult<u64> {
    let entry_point: Obj = arguments.get(t, arguments.count() - 1)?;
    let plan = Handles::<Arc<Plan>>::get(t, entry_point.get("downcallStubAddress"));
    let plan = plan.map_err(|_| t.throw_null_pointer())?.lock().clone();

    let mut machine = Machine::default();
    let mut target = 0;
    let mut result_buffer = 0;
    let mut errno_buffer = 0;
    for (index, place) in plan.arguments.iter().enumerate() {
        let Some(place) = *place else { continue };
        let mut value = bits(arguments.get(t, index)?);
        if let Some(None) = plan.arguments.get(index + 1) {
            value = value.wrapping_add(bits(arguments.get(t, index + 1)?));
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
        t.waiting(run)
    } else {
        run()
    }

    let read = |place: &Place| match *place {
        Place::Vector(number) => (machine.vectors[number], 16),
        Place::Integer(number) => (machine.integers[number], 8),
        _ => unreachable!("results come in registers"),
    };
    if result_buffer != 0 {
        for (value, room) in plan.results.iter().map(read) {
            Address::of(result_buffer as *mut u8).bytes(8).copy_from_slice(&value.to_ne_bytes());
            result_buffer += room;
        }
    }
    let result = plan.results.first().map_or(0, |place| read(place).0);
    Ok(match plan.result_type {
        'Z' => u64::from(result as u8 != 0),
        'B' => result as i8 as u64,
        'S' => result as i16 as u64,
        'C' => u64::from(result as u16),
        _ => result,
    })
}
