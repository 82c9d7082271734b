//! `ProcessImpl`: starting a child.

use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::io::{Errno, fcntl_dupfd_cloexec};
use rustix::pipe::{PipeFlags, pipe_with};
use vm::native::Binding;
use vm::{JResult, Obj, Thread, natives};

use crate::system::descriptor::{Fd, adopt};
use crate::system::os::{IO_EXCEPTION, Outcome, attempt, describe};
use crate::system::policy;

pub static NATIVES: &[Binding] = natives!("java/lang/ProcessImpl" {
    "init()V" => |_: &Thread| Ok(()),
    "forkAndExec(I[B[B[BI[BI[B[IZ)I" => |t: &Thread, (): (), (): (), (): (), program: Obj, arguments: Obj, (): (),
                                         variables: Option<Obj>, (): (), directory: Option<Obj>, streams: Obj, merges: bool| {
        let first = |block| strings(block).into_iter().next().unwrap_or_default();
        let launch = Launch {
            program: first(program),
            arguments: strings(arguments),
            variables: variables.map(strings),
            directory: directory.map(first).map(PathBuf::from),
        };
        start(t, &launch, streams, merges)
    },
});

/// In the library's array of streams: make a pipe, or, in the answer, there is none.
const PIPE: i32 = -1;

struct Launch {
    program: OsString,
    arguments: Vec<OsString>,
    /// Each is `name=value`. Without them the child inherits the process's.
    variables: Option<Vec<OsString>>,
    directory: Option<PathBuf>,
}

/// The strings in a `byte[]`, each of which ends with a NUL.
fn strings(block: Obj) -> Vec<OsString> {
    let bytes = block.to_vec::<u8>();
    bytes.split_inclusive(|&byte| byte == 0).map(|text| OsString::from_vec(text[..text.len() - 1].to_vec())).collect()
}

impl Launch {
    /// Java searches the parent's `PATH`, where `Command` would search the child's.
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

    fn spawn(&self, mut command: Command, streams: &[Option<OwnedFd>; 3]) -> Result<u32, std::io::Error> {
        if let Some(variables) = &self.variables {
            let pairs = variables
                .iter()
                .map(|variable| variable.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes));
            command.env_clear().envs(pairs.filter_map(|mut pair| Some((pair.next()?, pair.next()?))));
        }
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        let stream =
            |index: usize| streams[index].as_ref().map_or(Ok(Stdio::inherit()), |fd| fd.try_clone().map(Stdio::from));
        Ok(command.args(&self.arguments).stdin(stream(0)?).stdout(stream(1)?).stderr(stream(2)?).spawn()?.id())
    }

    fn run(&self, streams: &[Option<OwnedFd>; 3]) -> Outcome<u32> {
        let executable = self.executable()?;
        let (mut direct, mut by_shell) = (Command::new(&executable), Command::new("/bin/sh"));
        direct.arg0(&self.program);
        by_shell.arg(&executable);
        match self.spawn(direct, streams) {
            // A script need not name its interpreter.
            Err(error) if error.raw_os_error() == Some(libc::ENOEXEC) => Ok(self.spawn(by_shell, streams)?),
            result => Ok(result?),
        }
    }
}

/// One standard stream's end for the child, which inherits it if there is none, and the end for Java.
fn connect(t: &Thread, index: usize, wanted: i32) -> Outcome<(Option<OwnedFd>, Option<OwnedFd>)> {
    if wanted == PIPE {
        let (reading, writing) = pipe_with(PipeFlags::CLOEXEC)?;
        return Ok(if index == 0 { (Some(reading), Some(writing)) } else { (Some(writing), Some(reading)) });
    }
    if Fd(wanted).is_standard() {
        return Ok((None, None));
    }
    let fd = fcntl_dupfd_cloexec(Fd(wanted).get(t)?, 3)?;
    // The child expects it to block, and the library closes its own copy unused.
    rustix::io::ioctl_fionbio(&fd, false)?;
    Ok((Some(fd), None))
}

/// Replaces the descriptors in `streams` by Java's ends of the pipes.
fn start(t: &Thread, launch: &Launch, streams: Obj, merges_errors: bool) -> JResult<i32> {
    policy::check_processes(t, &format!("run {}", launch.program.display()))?;
    let wanted = streams.to_vec::<i32>();
    let start = || {
        let [input, output, errors] = [0, 1, 2].map(|index| connect(t, index, wanted[index]));
        let (input, output, mut errors) = (input?, output?, errors?);
        if merges_errors {
            errors.0 = Some(
                output.0.as_ref().map_or(fcntl_dupfd_cloexec(std::io::stdout(), 3), |fd| fcntl_dupfd_cloexec(fd, 3))?,
            );
        }
        let process = t.waiting(|| launch.run(&[input.0, output.0, errors.0]))?;
        for (index, end) in [input.1, output.1, errors.1].into_iter().enumerate() {
            streams.set_element(index, end.map_or(Ok(PIPE), |fd| adopt(t, fd))?);
        }
        Ok(process as i32)
    };
    attempt(start, |errno| {
        Err(t.throw(IO_EXCEPTION, format!("Exec failed, error: {} ({}) ", errno.raw_os_error(), describe(errno))))
    })
}
