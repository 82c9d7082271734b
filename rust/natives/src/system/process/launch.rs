//! `ProcessImpl`: starting a child.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::Pid;
use vm::native::Binding;
use vm::{JResult, Obj, Running, natives};

use super::children;
use super::relay::Relay;
use super::spawn::Spawn;
use crate::system::descriptor::{Fd, adopt};
use crate::system::os::{IO_EXCEPTION, Outcome, attempt, checked, describe};
use crate::system::{directory, policy};

pub static NATIVES: &[Binding] = natives!("java/lang/ProcessImpl" {
    "init()V" => |_: &Running| Ok(()),
    "forkAndExec(I[B[B[BI[BI[B[IZ)I" => |t: &Running, (): (), (): (), (): (), program: Obj, arguments: Obj, (): (),
                                         variables: Option<Obj>, (): (), directory: Option<Obj>, streams: Obj, merges: bool| {
        let first = |block| strings(block).into_iter().next().unwrap_or_default();
        let given = directory.map(first).map(|path| directory::locate(t, path.as_ref()).into_owned());
        let launch = Launch {
            program: first(program),
            arguments: strings(arguments),
            variables: variables.map_or_else(inherited_variables, strings),
            directory: given.or_else(|| directory::fixed(t).map(Path::to_owned)),
        };
        start(t, &launch, streams, merges)
    },
});

/// In the library's array of streams: make a pipe, or, in the answer, there is none.
const PIPE: i32 = -1;

struct Launch {
    program: OsString,
    arguments: Vec<OsString>,
    /// Each is `name=value`.
    variables: Vec<OsString>,
    directory: Option<PathBuf>,
}

/// The strings in a `byte[]`, each of which ends with a NUL.
fn strings(block: Obj) -> Vec<OsString> {
    let bytes = block.to_vec::<u8>();
    bytes.split_inclusive(|&byte| byte == 0).map(|text| OsString::from_vec(text[..text.len() - 1].to_vec())).collect()
}

fn inherited_variables() -> Vec<OsString> {
    std::env::vars_os().map(|(name, value)| [name, value].join(OsStr::new("="))).collect()
}

impl Launch {
    /// Java searches the parent's `PATH`, not the child's.
    fn executable(&self) -> Result<PathBuf, Errno> {
        if self.program.as_bytes().contains(&b'/') {
            return Ok(PathBuf::from(&self.program));
        }
        let search_path = std::env::var_os("PATH").unwrap_or_else(|| ":/bin:/usr/bin".into());
        let candidates =
            std::env::split_paths(&search_path).map(|entry| Path::new(".").join(entry).join(&self.program));
        let mut failure = Errno::NOENT;
        for candidate in candidates {
            let as_child_sees_it = self.directory.clone().unwrap_or_default().join(&candidate);
            if as_child_sees_it.is_file() {
                match rustix::fs::access(as_child_sees_it, rustix::fs::Access::EXEC_OK) {
                    Ok(()) => return Ok(candidate),
                    Err(errno) => failure = errno,
                }
            }
        }
        Err(failure)
    }

    fn run(&self, streams: &[OwnedFd; 3]) -> Result<Pid, Errno> {
        const SHELL: &str = "/bin/sh";
        let spawn = |executable: &Path, head: &[OsString]| {
            let arguments = &[head, &self.arguments].concat();
            let directory = self.directory.as_deref();
            Spawn { executable, arguments, variables: &self.variables, directory, streams }.run()
        };
        let executable = self.executable()?;
        match spawn(&executable, std::slice::from_ref(&self.program)) {
            // A script need not name its interpreter.
            Err(Errno::NOEXEC) => spawn(SHELL.as_ref(), &[SHELL.into(), executable.into()]),
            result => result,
        }
    }
}

/// One standard stream of a child.
struct Ends {
    child: OwnedFd,
    java: Option<OwnedFd>,
}

/// A copy whose number is none of those that the child's streams will get.
fn duplicate(number: RawFd) -> Result<OwnedFd, Errno> {
    // SAFETY: the call fails for a number that is not open, and nothing else owns the copy.
    unsafe { checked(libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3)).map(|copy| OwnedFd::from_raw_fd(copy)) }
}

fn connect(t: &Running, index: usize, wanted: i32, relay: &mut Relay) -> Outcome<Ends> {
    if wanted == PIPE {
        let (reading, writing) = pipe_with(PipeFlags::CLOEXEC)?;
        let (child, java) = if index == 0 { (reading, writing) } else { (writing, reading) };
        return Ok(Ends { child: duplicate(child.as_raw_fd())?, java: Some(java) });
    }
    if Fd(wanted).is_standard() {
        let host = &t.vm().config.host;
        let child = match t.waiting(|| host.inheritable_stream(wanted)) {
            Some(number) => duplicate(number)?,
            None => duplicate(relay.connect(wanted)?.as_raw_fd())?,
        };
        return Ok(Ends { child, java: None });
    }
    let child = duplicate(Fd(wanted).get(t)?.raw())?;
    // The child expects it to block, and the library closes its own copy unused.
    rustix::io::ioctl_fionbio(&child, false)?;
    Ok(Ends { child, java: None })
}

/// Replaces the descriptors in `streams` by Java's ends of the pipes.
fn start(t: &Running, launch: &Launch, streams: Obj, merges_errors: bool) -> JResult<i32> {
    policy::check_processes(t, &format!("run {}", launch.program.display()))?;
    let wanted = streams.to_vec::<i32>();
    let start = || {
        let mut relay = Relay::default();
        let [input, output, errors] = [0, 1, 2].map(|index| connect(t, index, wanted[index], &mut relay));
        let input = input?;
        let output = output?;
        let mut errors = errors?;
        if merges_errors {
            errors.child = duplicate(output.child.as_raw_fd())?;
        }
        let process = t.waiting(|| launch.run(&[input.child, output.child, errors.child]))?;
        children::add(t, process, relay);
        for (index, end) in [input.java, output.java, errors.java].into_iter().enumerate() {
            streams.set_element(index, end.map_or(Ok(PIPE), |fd| adopt(t, fd))?);
        }
        Ok(process.as_raw_nonzero().get())
    };
    attempt(start, |errno| {
        Err(t.throw(IO_EXCEPTION, format!("Exec failed, error: {} ({}) ", errno.raw_os_error(), describe(errno))))
    })
}
