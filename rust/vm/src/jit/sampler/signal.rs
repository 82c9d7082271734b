//! The signal handler, which all VMs share. It is installed only while a probe is registered, and passes on to the
//! handler from before whatever is not a probe's.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, PoisonError, RwLock};

use libc::{SIG_DFL, SIG_IGN, siginfo_t};

use super::alarms::SIGNAL;
use super::probe::Probe;
use crate::arch::Interrupted;

/// The `si_code` of a counter's signal.
const POLL_IN: c_int = 1;

/// The handler only ever tries this lock, which is a few atomic operations.
static REGISTRY: RwLock<Registry> = RwLock::new(Registry { probes: Vec::new(), earlier: None });
/// The handler from before, and whether it takes three arguments.
static EARLIER: AtomicUsize = AtomicUsize::new(SIG_DFL);
static EARLIER_TAKES_INFO: AtomicBool = AtomicBool::new(false);

struct Registry {
    probes: Vec<Arc<Probe>>,
    /// What to put back, while the handler is in the chain.
    earlier: Option<libc::sigaction>,
}

pub fn register(probe: Arc<Probe>) {
    let mut registry = REGISTRY.write().unwrap_or_else(PoisonError::into_inner);
    if registry.probes.is_empty() {
        registry.install();
    }
    registry.probes.push(probe);
}

/// On return no handler is using the probe.
pub fn unregister(probe: &Arc<Probe>) {
    let mut registry = REGISTRY.write().unwrap_or_else(PoisonError::into_inner);
    registry.probes.retain(|other| !Arc::ptr_eq(other, probe));
    if registry.probes.is_empty() {
        registry.uninstall();
    }
}

fn present_action() -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, and the call only writes it.
    unsafe {
        let mut action = zeroed();
        libc::sigaction(SIGNAL, std::ptr::null(), &mut action);
        action
    }
}

fn is_ours(action: &libc::sigaction) -> bool {
    action.sa_sigaction == handle as *const () as usize
}

impl Registry {
    fn install(&mut self) {
        let mut action = present_action();
        // Somebody who replaced the handler for a while has put it back.
        if is_ours(&action) {
            return;
        }
        self.earlier = Some(action);
        EARLIER_TAKES_INFO.store(action.sa_flags & libc::SA_SIGINFO != 0, SeqCst);
        EARLIER.store(action.sa_sigaction, SeqCst);
        // Python counts on its own signals to interrupt system calls.
        let restarts =
            if matches!(action.sa_sigaction, SIG_DFL | SIG_IGN) { libc::SA_RESTART } else { action.sa_flags };
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | (restarts & libc::SA_RESTART);
        action.sa_sigaction = handle as *const () as usize;
        // SAFETY: the handler has the signature that the flag says.
        unsafe { libc::sigaction(SIGNAL, &action, std::ptr::null_mut()) };
    }

    /// A handler that has come since is left alone.
    fn uninstall(&mut self) {
        if let Some(earlier) = self.earlier.filter(|_| is_ours(&present_action())) {
            // SAFETY: the system gave this action.
            unsafe { libc::sigaction(SIGNAL, &earlier, std::ptr::null_mut()) };
        }
    }

    /// `value` is a timer's token or a counter's descriptor, which a `siginfo_t` has in the same place.
    fn sender(&self, code: c_int, value: usize) -> Option<&Arc<Probe>> {
        self.probes.iter().find(|probe| match code {
            libc::SI_TIMER => probe.ring.token() == value,
            _ => probe.counter.get().is_some_and(|counter| counter.descriptor() == value as c_int),
        })
    }
}

/// # Safety
/// Only the system calls it.
unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes a description and a context, and these two kinds of description have a value.
    unsafe {
        let errno = *libc::__errno_location();
        let code = (*info).si_code;
        let is_taken = matches!(code, libc::SI_TIMER | POLL_IN)
            // While the registry changes, the time goes to the thread's next sample.
            && REGISTRY.try_read().map_or(true, |registry| {
                let probe = registry.sender(code, (*info).si_value().sival_ptr as usize);
                probe.map(|probe| probe.sample(&Interrupted::new(&*context.cast()))).is_some()
            });
        *libc::__errno_location() = errno;
        if !is_taken {
            pass_on(signal, info, context);
        }
    }
}

/// # Safety
/// The arguments are those of a handler.
unsafe fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    type Plain = unsafe extern "C" fn(c_int);
    type WithInfo = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
    // SAFETY: the earlier handler was installed for this signal, with the signature that its flag says.
    unsafe {
        match EARLIER.load(SeqCst) {
            SIG_DFL | SIG_IGN => {}
            handler if EARLIER_TAKES_INFO.load(SeqCst) => transmute::<usize, WithInfo>(handler)(signal, info, context),
            handler => transmute::<usize, Plain>(handler)(signal),
        }
    }
}
