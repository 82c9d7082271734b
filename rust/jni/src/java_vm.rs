//! The invocation interface, through which C finds its thread or attaches one.
//!
//! A thread that C leaves attached is detached as it exits.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::{Arc, OnceLock, Weak};

use vm::jni::{self, CRef, Env};
use vm::{JResult, Running, Thread, Vm, library, monitor, threads};

use crate::pointer::Pointer;
use crate::text;
use crate::thread_state::ThreadState;

pub const VERSION: i32 = 0x18_0000;
const OLDEST_VERSION: i32 = 0x1_0001;
const VERSIONS: [i32; 11] = [
    OLDEST_VERSION,
    0x1_0002,
    0x1_0004,
    0x1_0006,
    0x1_0008,
    0x9_0000,
    0xa_0000,
    0x13_0000,
    0x14_0000,
    0x15_0000,
    VERSION,
];

pub const OK: i32 = 0;
const ERROR: i32 = -1;
const DETACHED: i32 = -2;
const WRONG_VERSION: i32 = -3;

/// C's `JavaVM`.
#[repr(C)]
pub struct JavaVm {
    functions: &'static Functions,
    vm: Weak<Vm>,
}

type Attach = extern "C" fn(&JavaVm, Pointer<*const Env>, Pointer<AttachArguments>) -> i32;

#[repr(C)]
struct Functions {
    reserved: [usize; 3],
    destroy: extern "C" fn(&JavaVm) -> i32,
    attach: Attach,
    detach: extern "C" fn(&JavaVm) -> i32,
    get_env: extern "C" fn(&JavaVm, Pointer<*const Env>, i32) -> i32,
    attach_as_daemon: Attach,
}

static FUNCTIONS: Functions =
    Functions { reserved: [0; 3], destroy, attach: attach::<false>, detach, get_env, attach_as_daemon: attach::<true> };

#[derive(Clone, Copy)]
#[repr(C)]
struct AttachArguments {
    version: i32,
    name: Pointer<u8>,
    group: CRef,
}

#[derive(Default)]
struct Own(OnceLock<&'static JavaVm>);

thread_local! {
    /// The thread that this one was last found to be, which spares a search of its VM.
    static LAST: RefCell<Weak<Thread>> = const { RefCell::new(Weak::new()) };
}

pub fn is_supported(version: i32) -> bool {
    VERSIONS.contains(&version)
}

impl JavaVm {
    pub fn of(t: &Running) -> &'static JavaVm {
        let create = || &*Box::leak(Box::new(JavaVm { functions: &FUNCTIONS, vm: Arc::downgrade(t.vm()) }));
        t.vm().extension::<Own>().0.get_or_init(create)
    }

    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    /// Runs `work` for C that has no `JNIEnv*`, on any thread. A new one is attached as a daemon. Nothing runs if the VM has
    /// ended, or if the call that led to C is being stopped.
    pub fn serve(&self, mut work: impl FnMut(&Running) -> JResult<()>) {
        let thread = self.thread_in_c().or_else(|| {
            let vm = self.live()?;
            if vm.config.host.call_for_c(&mut work) { None } else { attach_new(&vm, None, true) }
        });
        let run = |t: &Running| {
            if t.aborting().is_some() {
                return;
            }
            let earlier = jni::take_exception(t);
            let outcome = t.contain_panic(|| work(t));
            if let Some(earlier) = earlier.filter(|_| outcome.is_ok()) {
                let _ = t.throw_object(earlier);
            }
        };
        // SAFETY: it is this thread, and is in C.
        thread.inspect(|thread| unsafe { thread.enter_from_c(run) });
    }

    /// The VM, unless it has ended.
    pub(crate) fn live(&self) -> Option<Arc<Vm>> {
        self.vm.upgrade().filter(|vm| vm.termination().is_none())
    }

    /// The caller, if it has come from Java or has been attached.
    #[inline]
    fn thread_in_c(&self) -> Option<Arc<Thread>> {
        let is_it = |thread: &Arc<Thread>| Arc::as_ptr(thread.vm()) == self.vm.as_ptr() && thread.is_current_in_c();
        // C may call while the thread's local values are being destroyed.
        let last = LAST.try_with(|last| last.borrow().upgrade()).ok().flatten();
        last.filter(is_it).or_else(|| {
            let thread = jni::current_thread(&*self.vm.upgrade()?).filter(is_it)?;
            let _ = LAST.try_with(|last| last.replace(Arc::downgrade(&thread)));
            Some(thread)
        })
    }

    /// The caller's `JNIEnv*`, if it has one.
    pub(crate) fn env(&self) -> Option<*const Env> {
        let thread = self.thread_in_c()?;
        // SAFETY: it is this thread, and is in C. It may have come before the VM had a table, which leaving gives it.
        unsafe { thread.enter_from_c(|_| ()) };
        Some(thread.env())
    }
}

/// The VM is Python's to end.
extern "C" fn destroy(_: &JavaVm) -> i32 {
    ERROR
}

extern "C" fn get_env(vm: &JavaVm, result: Pointer<*const Env>, version: i32) -> i32 {
    let env = vm.env();
    result.write(env.filter(|_| is_supported(version)).unwrap_or_default());
    match env {
        None => DETACHED,
        Some(_) if is_supported(version) => OK,
        Some(_) => WRONG_VERSION,
    }
}

extern "C" fn attach<const IS_DAEMON: bool>(
    vm: &JavaVm,
    result: Pointer<*const Env>,
    arguments: Pointer<AttachArguments>,
) -> i32 {
    // The oldest version had other arguments.
    let arguments = arguments.read().filter(|given| is_supported(given.version) && given.version != OLDEST_VERSION);
    let env = vm.env().or_else(|| Some(attach_new(&vm.live()?, arguments, IS_DAEMON)?.env()));
    result.write(env.unwrap_or_default());
    if env.is_some() { OK } else { ERROR }
}

extern "C" fn detach(vm: &JavaVm) -> i32 {
    let Some(thread) = vm.thread_in_c() else { return OK };
    // SAFETY: it is this thread, and is in C.
    if unsafe { thread.enter_from_c(jni::has_frames) } {
        return ERROR;
    }
    end(&thread);
    OK
}

/// Fails for a thread that the VM has already, which must be one that the host has sent to C.
fn attach_new(vm: &Arc<Vm>, arguments: Option<AttachArguments>, is_daemon: bool) -> Option<Arc<Thread>> {
    if jni::current_thread(vm).is_some() {
        return None;
    }
    let thread = vm.attach_bare().ok()?;
    let become_java = |t: &Running| {
        let name = match arguments.and_then(|arguments| arguments.name.text()) {
            Some(name) => text::name(name).to_string(),
            None => library::call_static(t, "java/lang/Thread", "genThreadName()Ljava/lang/String;", &[])?,
        };
        // SAFETY: C vouches for the reference.
        let group = arguments.and_then(|arguments| unsafe { jni::resolve(t, arguments.group) });
        threads::attach(t, group, &name, is_daemon)
    };
    let has_joined = thread.enter(|t| {
        jni::mark_attached(t, is_daemon);
        t.contain_panic(|| become_java(t)).is_ok() && detach_at_exit(t)
    });
    if !has_joined {
        // SAFETY: the thread has left the VM, and C has never had it.
        unsafe { thread.detach() };
        return None;
    }
    // SAFETY: it is this thread, and counts as C's by now. Leaving gives it the table.
    unsafe { thread.enter_from_c(|_| ()) };
    Some(thread)
}

/// `thread` is the caller, was attached by C, and has no frames.
fn end(thread: &Thread) {
    thread.enter(|t| {
        for object in ThreadState::of(t).monitors.take() {
            let _ = t.scope(|t| monitor::unlock(t, object.get(t)));
        }
        threads::finish(t);
    });
    thread.vm().config.host.thread_ended(thread);
    // SAFETY: it has left the VM for the last time.
    unsafe { thread.detach() };
}

/// What a thread does as it exits.
#[derive(Default)]
struct Exit {
    /// It may be attached to several VMs.
    threads: Vec<Weak<Thread>>,
    has_waited: bool,
}

fn exit_key() -> Option<libc::pthread_key_t> {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the pointer is to a live value, and the destructor lasts as long as the process.
        (unsafe { libc::pthread_key_create(&mut key, Some(on_exit)) } == 0).then_some(key)
    })
}

/// Returns whether the system could arrange it.
fn detach_at_exit(t: &Running) -> bool {
    let Some(key) = exit_key() else { return false };
    // SAFETY: the key's value is null, or a box that only this thread uses.
    unsafe {
        let earlier = libc::pthread_getspecific(key).cast::<Exit>();
        let mut exit = if earlier.is_null() { Box::default() } else { Box::from_raw(earlier) };
        exit.threads.retain(|thread| thread.strong_count() > 0);
        exit.threads.push(Arc::downgrade(&t.thread().shared()));
        libc::pthread_setspecific(key, Box::into_raw(exit).cast()) == 0
    }
}

/// Libraries have such destructors too, which may still use JNI. So this one waits for the second round of them.
///
/// # Safety
/// Only the C library calls it, with the value of [`exit_key`].
unsafe extern "C" fn on_exit(value: *mut c_void) {
    // SAFETY: `detach_at_exit` has made the box, and the key has just been cleared.
    let mut exit = unsafe { Box::from_raw(value.cast::<Exit>()) };
    if let Some(key) = exit_key().filter(|_| !std::mem::replace(&mut exit.has_waited, true)) {
        // SAFETY: the key is live.
        unsafe { libc::pthread_setspecific(key, Box::into_raw(exit).cast()) };
        return;
    }
    exit.threads.iter().filter_map(Weak::upgrade).filter(|thread| thread.is_current_in_c()).for_each(|it| end(&it));
}
