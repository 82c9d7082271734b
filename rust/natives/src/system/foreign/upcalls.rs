//! Calls from C, on any thread. The library has wrapped their target in a method handle that takes and gives primitives.
//!
//! C cannot be unwound. So once its call of Java has been stopped, or the VM has ended, each upcall returns zero.

use bytecode::Type;
use jni::{Callee, Incoming, JavaVm, Thunk};
use smallvec::SmallVec;
use vm::native::Binding;
use vm::{Global, JResult, Lock, Obj, Running, Value, args, intercept, invoke, natives, stop};

use super::place::{self, Place};

pub static NATIVES: &[Binding] = natives!(
    "jdk/internal/foreign/abi/SharedUtils" { "handleUncaughtException(Ljava/lang/Throwable;)V" => handle_uncaught }
    "jdk/internal/foreign/abi/UpcallLinker" {
        "makeUpcallStub(Ljava/lang/invoke/MethodHandle;Ljdk/internal/foreign/abi/ABIDescriptor;\
         Ljdk/internal/foreign/abi/UpcallLinker$CallRegs;ZJ)J" => make,
    }
    "jdk/internal/foreign/abi/UpcallStubs" { "freeUpcallStub0(J)Z" => free }
);

struct Upcall {
    vm: &'static JavaVm,
    handle: Global,
    arguments: Vec<(Type, Place)>,
    results: Vec<Place>,
}

/// The VM's stubs, by address. C may call those that are left when the VM goes, so they are never freed.
#[derive(Default)]
struct Stubs(Lock<rustc_hash::FxHashMap<usize, Thunk<Upcall>>>);

fn make(t: &Running, handle: Obj, (): (), registers: Obj) -> JResult<i64> {
    let field = |object, name| Obj::get::<Option<Obj>>(object, name).ok_or_else(|| t.throw_null_pointer());
    let places = |name| Ok(Vec::from_iter(field(registers, name)?.objects().flatten().map(Place::of)));
    let descriptor = place::descriptor(t, field(handle, "type")?)?;
    let upcall = Upcall {
        vm: JavaVm::of(t),
        handle: Global::new(handle),
        arguments: bytecode::parameters(&descriptor).filter_map(Type::of).zip(places("argRegs")?).collect(),
        results: places("retRegs")?,
    };
    let thunk = Thunk::new(t, upcall)?;
    let address = thunk.address();
    t.vm().extension::<Stubs>().0.lock().insert(address, thunk);
    Ok(address as i64)
}

fn free(t: &Running, address: i64) -> JResult<bool> {
    let thunk = t.vm().extension::<Stubs>().0.lock().remove(&(address as usize));
    // SAFETY: the program has closed the stub's arena, and so vouches that C is done with it.
    Ok(thunk.map(|thunk| unsafe { thunk.free(t) }).is_some())
}

/// The library ends the VM for an exception that an upcall throws. A stop must end only the call that it is meant for.
fn handle_uncaught(t: &Running, exception: Option<Obj>) -> JResult<()> {
    match exception {
        Some(exception) if stop::is_under_way(t) => Err(t.throw_object(exception)),
        _ => intercept::call_body(t, &NATIVES[0], args![exception]),
    }
}

impl Callee for Upcall {
    unsafe fn call(&self, call: &mut Incoming) {
        call.set_result(0);
        self.vm.serve(|t| self.run(t, call));
    }
}

impl Upcall {
    fn run(&self, t: &Running, call: &mut Incoming) -> JResult<()> {
        let mut buffer = [0_u64; 4];
        let buffer = buffer.as_mut_ptr() as u64;
        let mut has_buffer = false;
        let mut arguments = SmallVec::<[Value; 8]>::new();
        arguments.push(self.handle.get(t).into());
        for &(ty, place) in &self.arguments {
            let bits = match place {
                Place::Integer(number) => call.integer(number),
                Place::Vector(number) => call.vector(number),
                // SAFETY: the program vouches for the descriptor, as the API demands.
                Place::Stack(word) => unsafe { call.stack_word(word) },
                _ => {
                    has_buffer = true;
                    buffer
                }
            };
            // SAFETY: the library has checked that all types are primitive.
            arguments.push(unsafe { Value::from_bits(t, Some(ty.kind()), vm::jni::widen(ty, bits)) });
        }
        // The target may close the stub's own arena.
        let results = SmallVec::<[Place; 2]>::from_slice(&self.results);
        call.set_result(place::bits(invoke::call_handle(t, &arguments)?));
        for (place, part) in place::parts(&results, buffer).filter(|_| has_buffer) {
            let bits = part.items::<u64>(1)[0];
            match place {
                Place::Integer(number) => call.set_integer_result(number, bits),
                Place::Vector(number) => call.set_vector_result(number, bits),
                _ => unreachable!("results go in registers"),
            }
        }
        Ok(())
    }
}
