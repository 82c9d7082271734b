//! `Signal`. The process's signals are the host's, so Java's handlers see those that Java raises or the host passes on.

use rustc_hash::FxHashMap;
use vm::native::Binding;
use vm::{JResult, Lock, Running, args, library, natives};

pub static NATIVES: &[Binding] = natives!("jdk/internal/misc/Signal" {
    "findSignal0(Ljava/lang/String;)I" => |_: &Running, name: String| {
        Ok(SIGNALS.iter().find(|signal| signal.0 == name).map_or(-1, |signal| signal.1))
    },
    "handle0(IJ)J" => |t: &Running, signal: i32, action: i64| {
        let before = action_for(t, signal);
        t.vm().extension::<Actions>().0.lock().insert(signal, action);
        Ok(before)
    },
    "raise0(I)V" => dispatch,
});

const SIGNALS: &[(&str, i32)] = &[
    ("HUP", libc::SIGHUP),
    ("INT", libc::SIGINT),
    ("QUIT", libc::SIGQUIT),
    ("ABRT", libc::SIGABRT),
    ("KILL", libc::SIGKILL),
    ("USR1", libc::SIGUSR1),
    ("USR2", libc::SIGUSR2),
    ("PIPE", libc::SIGPIPE),
    ("ALRM", libc::SIGALRM),
    ("TERM", libc::SIGTERM),
    ("CHLD", libc::SIGCHLD),
    ("CONT", libc::SIGCONT),
    ("STOP", libc::SIGSTOP),
    ("TSTP", libc::SIGTSTP),
    ("WINCH", libc::SIGWINCH),
];

// The library's numbers for what a signal does.
const DEFAULT: i64 = 0;
const IGNORE: i64 = 1;
const JAVA_HANDLER: i64 = 2;

/// What Java has asked for each signal.
#[derive(Default)]
struct Actions(Lock<FxHashMap<i32, i64>>);

fn action_for(t: &Running, signal: i32) -> i64 {
    // The boot gives these three the handler that exits, and a snapshot does not repeat the request.
    let at_start = if matches!(signal, libc::SIGHUP | libc::SIGINT | libc::SIGTERM) { JAVA_HANDLER } else { DEFAULT };
    t.vm().extension::<Actions>().0.lock().get(&signal).copied().unwrap_or(at_start)
}

/// Runs the signal's handler on a new thread.
fn dispatch(t: &Running, signal: i32) -> JResult<()> {
    library::call_static(t, "jdk/internal/misc/Signal", "dispatch(I)V", args![signal])
}

/// Passes on a signal whose default is to end the process.
pub fn deliver_signal(t: &Running, signal: i32) -> JResult<()> {
    match action_for(t, signal) {
        DEFAULT => Err(vm::halt(t, 128 + signal)),
        IGNORE => Ok(()),
        _ => dispatch(t, signal),
    }
}
