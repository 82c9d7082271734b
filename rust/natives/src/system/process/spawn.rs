//! `posix_spawn`, for a child that has three descriptors and no more.
//!
//! The standard library could close the others only after a `fork`, which takes time in proportion to the heap.

use std::ffi::{CString, OsStr, OsString, c_char, c_int};
use std::mem::zeroed;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::io::Errno;
use rustix::process::Pid;

/// Python ignores these, and a child would inherit that.
const RESTORED_SIGNALS: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

pub struct Spawn<'a> {
    pub executable: &'a Path,
    /// The first is the program's name.
    pub arguments: &'a [OsString],
    /// Each is `name=value`.
    pub variables: &'a [OsString],
    pub directory: Option<&'a Path>,
    /// None has a number below 3.
    pub streams: &'a [OwnedFd; 3],
}

/// These functions return their error number.
fn checked(result: c_int) -> Result<(), Errno> {
    if result == 0 { Ok(()) } else { Err(Errno::from_raw_os_error(result)) }
}

fn c_string(text: impl AsRef<OsStr>) -> Result<CString, Errno> {
    CString::new(text.as_ref().as_bytes()).map_err(|_| Errno::INVAL)
}

fn c_strings(texts: &[OsString]) -> Result<Vec<CString>, Errno> {
    texts.iter().map(c_string).collect()
}

fn pointers(texts: &[CString]) -> Vec<*mut c_char> {
    texts.iter().map(|text| text.as_ptr().cast_mut()).chain([std::ptr::null_mut()]).collect()
}

/// The descriptors past the standard ones that a child would inherit, such as those that this process did.
fn stray_descriptors() -> Vec<c_int> {
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    // SAFETY: the command only reads a flag, and fails for a number that is not open.
    numbers.filter(|&number| number > 2 && unsafe { libc::fcntl(number, libc::F_GETFD) } == 0).collect()
}

struct Setup {
    actions: libc::posix_spawn_file_actions_t,
    attributes: libc::posix_spawnattr_t,
}

impl Setup {
    fn new() -> Setup {
        // SAFETY: both are plain data, which these calls fill without fail.
        unsafe {
            let mut setup = Setup { actions: zeroed(), attributes: zeroed() };
            libc::posix_spawn_file_actions_init(&mut setup.actions);
            libc::posix_spawnattr_init(&mut setup.attributes);
            setup
        }
    }

    fn reset_signals(&mut self) -> Result<(), Errno> {
        let flags = libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK;
        // SAFETY: the attributes are initialised, and the set is a local that is copied.
        unsafe {
            let mut signals = zeroed();
            libc::sigemptyset(&mut signals);
            checked(libc::posix_spawnattr_setsigmask(&mut self.attributes, &signals))?;
            for signal in RESTORED_SIGNALS {
                libc::sigaddset(&mut signals, signal);
            }
            checked(libc::posix_spawnattr_setsigdefault(&mut self.attributes, &signals))?;
            checked(libc::posix_spawnattr_setflags(&mut self.attributes, flags as _))
        }
    }

    fn keep_only(&mut self, streams: &[OwnedFd; 3]) -> Result<(), Errno> {
        for (number, stream) in (0..).zip(streams) {
            // SAFETY: the actions are initialised.
            checked(unsafe { libc::posix_spawn_file_actions_adddup2(&mut self.actions, stream.as_raw_fd(), number) })?;
        }
        for number in stray_descriptors() {
            // SAFETY: as above. It refuses a number above the process's limit, which is no reason not to start.
            unsafe { libc::posix_spawn_file_actions_addclose(&mut self.actions, number) };
        }
        Ok(())
    }
}

impl Drop for Setup {
    fn drop(&mut self) {
        // SAFETY: both are initialised, and are not used again.
        unsafe {
            libc::posix_spawn_file_actions_destroy(&mut self.actions);
            libc::posix_spawnattr_destroy(&mut self.attributes);
        }
    }
}

impl Spawn<'_> {
    pub fn run(&self) -> Result<Pid, Errno> {
        let executable = c_string(self.executable)?;
        let directory = self.directory.map(c_string).transpose()?;
        let arguments = c_strings(self.arguments)?;
        let variables = c_strings(self.variables)?;
        let mut setup = Setup::new();
        setup.reset_signals()?;
        setup.keep_only(self.streams)?;
        if let Some(directory) = &directory {
            // SAFETY: the actions are initialised, and the path is a C string.
            checked(unsafe { libc::posix_spawn_file_actions_addchdir_np(&mut setup.actions, directory.as_ptr()) })?;
        }
        let mut pid = 0;
        // SAFETY: the strings outlive the call, and each array of them ends with null.
        checked(unsafe {
            let arguments = pointers(&arguments);
            let variables = pointers(&variables);
            let Setup { actions, attributes } = &setup;
            libc::posix_spawn(
                &mut pid,
                executable.as_ptr(),
                actions,
                attributes,
                arguments.as_ptr(),
                variables.as_ptr(),
            )
        })?;
        Pid::from_raw(pid).ok_or(Errno::CHILD)
    }
}
