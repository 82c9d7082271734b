//! The two ways in which the kernel interrupts a thread after it has used so much CPU time.
//!
//! A [`Timer`] works everywhere, but the kernel looks at it only at its scheduler's tick, every 1 to 10 ms. A
//! [`Counter`] keeps any period, but counts only user mode, takes a descriptor, and is often forbidden in containers.
//!
//! Neither signals a thread that waits, so no system call is cut short: a timer's signal is raised on the way back to
//! user mode, and a counter's in user mode.

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::time::Duration;

/// Ignored by default, so one that arrives after the handler has gone does no harm. It also leaves `SIGPROF` to the
/// host's profilers.
pub const SIGNAL: c_int = libc::SIGURG;

/// The time between two ticks of the scheduler.
pub fn tick() -> Duration {
    let mut resolution = timespec(Duration::ZERO);
    // SAFETY: the pointer is to a live value.
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut resolution) };
    Duration::from_nanos(resolution.tv_nsec as u64)
}

fn timespec(time: Duration) -> libc::timespec {
    libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos().into() }
}

fn checked(status: c_int) -> io::Result<c_int> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}

pub struct Timer(libc::timer_t);

// SAFETY: a timer's id is a number that any thread may use.
unsafe impl Send for Timer {}

impl Timer {
    /// A stopped timer on a thread's CPU clock. Its signals go to that thread, and carry `token`.
    pub fn new(os_id: i32, clock: libc::clockid_t, token: usize) -> io::Result<Timer> {
        // SAFETY: zeros are a valid `sigevent`, and the pointers are to live values.
        unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_notify_thread_id = os_id;
            event.sigev_signo = SIGNAL;
            event.sigev_value.sival_ptr = token as *mut _;
            let mut id = std::ptr::null_mut();
            checked(libc::timer_create(clock, &mut event, &mut id)).map(|_| Timer(id))
        }
    }

    /// `first` is not zero.
    pub fn start(&self, first: Duration, period: Duration) -> io::Result<()> {
        let times = libc::itimerspec { it_value: timespec(first), it_interval: timespec(period) };
        // SAFETY: the timer exists, and the pointer is to a live value.
        checked(unsafe { libc::timer_settime(self.0, 0, &times, std::ptr::null_mut()) }).map(drop)
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer exists, and is not used again.
        unsafe { libc::timer_delete(self.0) };
    }
}

/// A software event of `perf_event_open`. Its signals carry its descriptor.
pub struct Counter(OwnedFd);

/// The first version of `perf_event_attr`, which every kernel takes.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    kind: u32,
    size: u32,
    event: u64,
    period: u64,
    formats: [u64; 2],
    flags: u64,
    unused: [u64; 2],
}

const SOFTWARE: u32 = 1;
const TASK_CLOCK: u64 = 1;
const DISABLED: u64 = 1;
const EXCLUDE_KERNEL: u64 = 1 << 5;
const CLOSE_ON_EXEC: usize = 1 << 3;
const ENABLE: libc::Ioctl = 0x2400;
const DISABLE: libc::Ioctl = 0x2401;
// For `fcntl`. An owner is a kind and an id.
const SET_SIGNAL: c_int = 10;
const SET_OWNER: c_int = 15;
const OWNER_IS_THREAD: c_int = 0;

impl Counter {
    /// A stopped counter. The first in a while can take tens of milliseconds to open.
    pub fn new(os_id: i32, period: Duration) -> io::Result<Counter> {
        let attributes = Attributes {
            kind: SOFTWARE,
            size: size_of::<Attributes>() as u32,
            event: TASK_CLOCK,
            period: period.as_nanos() as u64,
            flags: DISABLED | EXCLUDE_KERNEL,
            ..Attributes::default()
        };
        let any_cpu = -1;
        let no_group = -1;
        // SAFETY: the pointers are to live values of the layouts that the calls take, and the descriptor is new.
        unsafe {
            let opened = libc::syscall(libc::SYS_perf_event_open, &attributes, os_id, any_cpu, no_group, CLOSE_ON_EXEC);
            let counter = Counter(OwnedFd::from_raw_fd(checked(opened as c_int)?));
            checked(libc::fcntl(counter.descriptor(), SET_OWNER, &[OWNER_IS_THREAD, os_id]))?;
            checked(libc::fcntl(counter.descriptor(), SET_SIGNAL, SIGNAL))?;
            checked(libc::fcntl(counter.descriptor(), libc::F_SETFL, libc::O_ASYNC))?;
            Ok(counter)
        }
    }

    pub fn descriptor(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    /// Closing is not enough to stop it, since a child process may have a copy of the descriptor.
    pub fn set_running(&self, is_running: bool) {
        // SAFETY: the descriptor is open, and neither request takes a pointer.
        unsafe { libc::ioctl(self.descriptor(), if is_running { ENABLE } else { DISABLE }, 0) };
    }
}
