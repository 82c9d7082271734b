//! What a VM needs of Python: polls, the GIL, the standard streams and the methods that Python runs.
//!
//! Each request goes on to the part that it concerns. Only the VM calls these methods.

use std::io;
use std::os::fd::RawFd;

use bytecode::{Code, MemberRef, Pc, Reg};
use vm::{ClassRef, Host, JResult, MethodRef, Need, Running, Thread, Thrown, Value};

use crate::bridge::Bridge;
use crate::guest::Guest;
use crate::launcher::HaltNotice;
use crate::layers::Layers;
use crate::machine::{Enter, Machine};
use crate::overrides::Overrides;
use crate::peer_classes::{PeerClasses, is_pythons};
use crate::upcall::Upcall;
use crate::{android, callback, cycles, gil, stub};

impl Host for Bridge {
    fn poll(&self, t: &Running) -> JResult<()> {
        self.guests.poll(t);
        Ok(())
    }

    fn while_waiting(&self, thread: &Thread, wait: &mut dyn FnMut()) {
        // SAFETY: the VM calls this on the thread that waits, which has entered it.
        if let Some(guest) = unsafe { Guest::of_thread(thread) } {
            guest.release_gil();
        }
        wait();
    }

    fn entering_c(&self, thread: &Thread) {
        self.while_waiting(thread, &mut || ());
    }

    fn call_for_c(&self, work: &mut dyn FnMut(&Running) -> JResult<()>) -> bool {
        let is_pythons = gil::has_thread_state();
        if is_pythons {
            gil::with_gil(|py| {
                let outcome = Machine::of(py, self).map(|machine| machine.unbind().enter(py, |t| Ok(work(t)?)));
                if let Some(Err(error)) = outcome {
                    error.write_unraisable(py, None);
                }
            });
        }
        is_pythons
    }

    fn intercept<'t>(&self, t: &'t Running, method: MethodRef, arguments: &[Value<'t>]) -> JResult<Value<'t>> {
        if !is_pythons(method) {
            self.part::<Layers>().call(t, method, arguments)
        } else if method.holder.is_stub() {
            stub::call(t, method, arguments)
        } else {
            callback::call(t, method, arguments)
        }
    }

    fn step(&self, t: &Running, method: MethodRef, code: &Code, pc: Pc, live: &[(Reg, Value)]) -> JResult<()> {
        self.part::<Layers>().step(t, method, code, pc, live)
    }

    fn supply_class(&self, t: &Running, name: &str, need: Need) -> JResult<()> {
        android::supply_class(t, name, need)
    }

    fn link_failed(&self, t: &Running, named: ClassRef, member: &MemberRef, thrown: Thrown) -> Thrown {
        natives::android::explain_absent_member(t, named, member, thrown)
    }

    fn stub_field<'t>(&self, t: &'t Running, stub: ClassRef, name: &str, ty: ClassRef) -> JResult<Option<Value<'t>>> {
        stub::field(t, stub, name, ty)
    }

    fn reclaim(&self, t: &Running) -> bool {
        // The launcher's Python holds none of the program's objects.
        if !self.streams.are_pythons {
            return false;
        }
        Upcall::begin(t).aside(|py| {
            // Nobody asked for these collections, so nobody is told if they fail.
            let _ = cycles::collect_python(py);
            if !self.held.attached(py).is_empty()
                && let Some(machine) = Machine::of(py, self)
            {
                let _ = cycles::collect(&machine);
            }
        });
        true
    }

    fn class_defined(&self, t: &Running, class: ClassRef) {
        self.part::<Layers>().class_defined(t, class);
    }

    fn classes_unloading(&self, is_dead: &dyn Fn(ClassRef) -> bool) {
        self.part::<PeerClasses>().forget(is_dead);
        self.part::<Overrides>().forget(is_dead);
    }

    fn thread_ended(&self, thread: &Thread) {
        // SAFETY: the VM calls this on a thread that is not Python's, once that has done its last work and is blocked.
        unsafe { self.guests.dismiss(thread) };
    }

    fn is_process_stream(&self, _descriptor: i32) -> bool {
        !self.streams.are_pythons
    }

    fn inheritable_stream(&self, descriptor: i32) -> Option<RawFd> {
        self.streams.inheritable(&self.guests, descriptor)
    }

    fn write(&self, descriptor: i32, bytes: &[u8]) -> io::Result<usize> {
        self.streams.write(&self.guests, descriptor, bytes)
    }

    fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.streams.read(&self.guests, buffer)
    }

    fn halted(&self) {
        self.part::<HaltNotice>().send();
    }
}
