//! The terminal, which Java sees only through standard streams that the host has not replaced.

use rustix::io::Errno;
use rustix::termios::{LocalModes, OptionalActions, isatty, tcgetattr, tcsetattr};
use vm::native::Binding;
use vm::{JResult, Running, natives};

use crate::system::descriptor::Fd;
use crate::system::os::io;

pub static NATIVES: &[Binding] = natives!(
    "java/io/Console" { "ttyStatus()I" => terminals }
    "jdk/internal/io/JdkConsoleImpl" { "echo(Z)Z" => set_echo }
);

/// One bit for each standard stream that is a terminal.
fn terminals(t: &Running) -> JResult<i32> {
    Ok((0..3).filter(|&number| Fd(number).process_stream(t).is_some_and(isatty)).map(|number| 1 << number).sum())
}

fn set_echo(t: &Running, echoes: bool) -> JResult<bool> {
    io(t, || {
        let terminal = Fd(0).process_stream(t).ok_or(Errno::NOTTY)?;
        let mut settings = tcgetattr(terminal)?;
        let echoed = settings.local_modes.contains(LocalModes::ECHO);
        settings.local_modes.set(LocalModes::ECHO, echoes);
        tcsetattr(terminal, OptionalActions::Now, &settings)?;
        Ok(echoed)
    })
}
