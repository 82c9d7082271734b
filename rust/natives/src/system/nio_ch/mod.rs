//! `sun.nio.ch`, which serves channels, selectors and also `java.net`'s sockets.

pub mod datagrams;
pub mod files;
pub mod mappings;
pub mod options;
pub mod selectors;
pub mod sockets;
pub mod transfer;

use rustix::io::Errno;
use vm::{JResult, Running, Thrown};

use super::os::{IO_EXCEPTION, Outcome, attempt, describe};

// What an operation returns instead of a count.
const END_OF_FILE: i32 = -1;
const UNAVAILABLE: i32 = -2;
const INTERRUPTED: i32 = -3;
pub const UNSUPPORTED_CASE: i32 = -6;

/// Makes the exception for an error number.
type Thrower = fn(&Running, Errno) -> Thrown;

/// Runs `work`, and gives its result or the status that tells the library to try again.
fn with_status<T: From<i32>>(t: &Running, throw: Thrower, work: impl FnOnce() -> Outcome<T>) -> JResult<T> {
    attempt(work, |errno| match errno {
        Errno::AGAIN | Errno::INPROGRESS => Ok(UNAVAILABLE.into()),
        Errno::INTR => Ok(INTERRUPTED.into()),
        _ => Err(throw(t, errno)),
    })
}

fn throw_io(t: &Running, errno: Errno) -> Thrown {
    t.throw(IO_EXCEPTION, describe(errno))
}

fn throw_socket(t: &Running, errno: Errno) -> Thrown {
    let class = match errno {
        Errno::CONNREFUSED | Errno::TIMEDOUT | Errno::NOTCONN => "java/net/ConnectException",
        Errno::ADDRINUSE | Errno::ADDRNOTAVAIL | Errno::ACCESS => "java/net/BindException",
        Errno::HOSTUNREACH => "java/net/NoRouteToHostException",
        Errno::PROTO => "java/net/ProtocolException",
        _ => "java/net/SocketException",
    };
    t.throw(class, describe(errno))
}

/// Runs `work`; an error number becomes a `SocketException` of the fitting kind.
fn on_socket<T>(t: &Running, work: impl FnOnce() -> Outcome<T>) -> JResult<T> {
    attempt(work, |errno| Err(throw_socket(t, errno)))
}
