//! What libraries import from HotSpot's `libjvm.so` and `libjava.so`: the part of the invocation interface that needs no
//! `JavaVM`, and the helpers that the libraries of `java.desktop` use.

use std::ffi::c_int;
use std::sync::OnceLock;

use bytecode::Name;
use vm::jni::Env;
use vm::{JResult, Obj, Running, library};

use crate::check::Outcome;
use crate::convert::{Rest, Status, UnusedClass};
use crate::function::{Function, function};
use crate::functions::{calls, classes, exceptions, members, strings};
use crate::java_vm::{self, JavaVm};
use crate::pointer::Pointer;
use crate::thunk::{Callee, Thunk};
use crate::x86_64::Incoming;

const ALREADY_EXISTS: c_int = -5;

/// The names and addresses for this VM.
pub fn exports(t: &Running) -> JResult<Vec<(String, usize)>> {
    static SHARED: OnceLock<Vec<(String, usize)>> = OnceLock::new();
    if SHARED.get().is_none() {
        let export = |function: Function| Ok((function.name.clone(), Thunk::new(t, function)?.address()));
        let helpers = helpers().into_iter().map(export).collect::<JResult<_>>()?;
        SHARED.get_or_init(|| helpers);
    }
    let plain = [
        ("JNI_CreateJavaVM", create_vm as *const () as usize),
        ("JNI_GetCreatedJavaVMs", Thunk::new(t, CreatedVms(JavaVm::of(t)))?.address()),
        ("JNI_GetDefaultJavaVMInitArgs", default_arguments as *const () as usize),
        ("JNU_GetEnv", env_of as *const () as usize),
        ("JVM_IsStaticallyLinked", is_statically_linked as *const () as usize),
        ("jio_fprintf", libc::fprintf as *const () as usize),
        ("jio_snprintf", libc::snprintf as *const () as usize),
    ];
    let plain = plain.map(|(name, address)| (name.to_owned(), address));
    Ok(SHARED.get().into_iter().flatten().cloned().chain(plain).collect())
}

fn helpers() -> [Function; 10] {
    macro_rules! thrower {
        ($class:literal) => {
            function!(concat!("JNU_Throw", $class), |t: &Running, message: Pointer<u8>| {
                exceptions::throw_new(t, library::class(t, concat!("java/lang/", $class))?, message)
            })
        };
    }
    [
        function!("JNU_CallMethodByName", call_by_name),
        function!("JNU_CallStaticMethodByName", call_static_by_name),
        function!("JNU_NewObjectByName", construct_by_name),
        function!("JNU_NewStringPlatform", strings::from_utf8),
        function!("JNU_ThrowByName", throw_by_name),
        thrower!("ArrayIndexOutOfBoundsException"),
        thrower!("IllegalArgumentException"),
        thrower!("InternalError"),
        thrower!("NullPointerException"),
        thrower!("OutOfMemoryError"),
    ]
}

fn call_by_name(
    t: &Running,
    has_thrown: Pointer<u8>,
    receiver: Obj,
    name: Name,
    descriptor: Name,
    rest: Rest,
) -> Outcome<u64> {
    let method = members::instance_method(t, receiver.class(), name, descriptor);
    let result = method.and_then(|method| calls::virtually(t, receiver, method, rest.giving(method.result)));
    has_thrown.write(result.is_err().into());
    result
}

fn call_static_by_name(
    t: &Running,
    has_thrown: Pointer<u8>,
    class: Name,
    name: Name,
    descriptor: Name,
    rest: Rest,
) -> Outcome<u64> {
    let method = classes::find(t, class).and_then(|class| members::static_method(t, class, name, descriptor));
    let result = method.and_then(|method| calls::statically(t, UnusedClass, method, rest.giving(method.result)));
    has_thrown.write(result.is_err().into());
    result
}

fn construct_by_name(t: &Running, class: Name, descriptor: Name, rest: Rest) -> Outcome<Obj<'_>> {
    let class = classes::find(t, class)?;
    calls::construct(t, class, members::method(t, class, "<init>", &descriptor, false)?, rest)
}

fn throw_by_name(t: &Running, class: Name, message: Pointer<u8>) -> Outcome<Status> {
    exceptions::throw_new(t, classes::find(t, class)?, message)
}

extern "C" fn env_of(vm: &JavaVm) -> *const Env {
    vm.env().unwrap_or_default()
}

extern "C" fn is_statically_linked() -> bool {
    false
}

extern "C" fn create_vm() -> c_int {
    ALREADY_EXISTS
}

extern "C" fn default_arguments() -> c_int {
    java_vm::OK
}

/// `JNI_GetCreatedJavaVMs`, which shows a library only the VM that has loaded it.
struct CreatedVms(&'static JavaVm);

impl Callee for CreatedVms {
    unsafe fn call(&self, call: &mut Incoming) {
        let mut list = call.arguments();
        // SAFETY: C passes these three.
        let (vms, room, count) =
            unsafe { (Pointer::new(list.integer()), list.integer() as i32, Pointer::new(list.integer())) };
        if room > 0 {
            vms.write(self.0.address());
        }
        count.write(i32::from(self.0.live().is_some()));
        call.set_result(java_vm::OK as u64);
    }
}
