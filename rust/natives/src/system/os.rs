//! What all system natives share: failures, paths and native buffers.

use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bytecode::Kind;
use rustix::io::Errno;
use vm::{FromJava, JResult, Obj, Running, Thrown, array, string};

pub const IO_EXCEPTION: &str = "java/io/IOException";

/// Why an operation failed. Each family of natives has its own exception for an error number.
pub enum Failure {
    Os(Errno),
    Thrown(Thrown),
}

pub type Outcome<T> = Result<T, Failure>;

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Failure {
        Failure::Os(errno)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Failure {
        Failure::Os(Errno::from_io_error(&error).unwrap_or(Errno::IO))
    }
}

impl From<Thrown> for Failure {
    fn from(thrown: Thrown) -> Failure {
        Failure::Thrown(thrown)
    }
}

/// Runs `work`, and lets `recover` decide what an error number means.
pub fn attempt<T>(work: impl FnOnce() -> Outcome<T>, recover: impl FnOnce(Errno) -> JResult<T>) -> JResult<T> {
    work().or_else(|failure| match failure {
        Failure::Os(errno) => recover(errno),
        Failure::Thrown(thrown) => Err(thrown),
    })
}

/// Runs `work`; an error number becomes an `IOException`.
pub fn io<T>(t: &Running, work: impl FnOnce() -> Outcome<T>) -> JResult<T> {
    attempt(work, |errno| Err(t.throw(IO_EXCEPTION, describe(errno))))
}

/// The text of `strerror`, which programs see in messages.
pub fn describe(errno: Errno) -> String {
    let text = errno.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

/// The result of a C function that returns -1 and sets `errno` when it fails.
pub fn checked<T: PartialEq + From<i8>>(result: T) -> Result<T, Errno> {
    if result == T::from(-1) { Err(last_errno()) } else { Ok(result) }
}

pub fn last_errno() -> Errno {
    Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)
}

/// A string with these bytes from the system, whose encoding is always taken to be UTF-8.
pub fn os_string(t: &Running, text: impl AsRef<OsStr>) -> JResult<Obj<'_>> {
    string::new(t, &text.as_ref().to_string_lossy())
}

pub fn os_bytes(t: &Running, text: impl AsRef<OsStr>) -> JResult<Obj<'_>> {
    array::of(t, text.as_ref().as_bytes())
}

pub fn path_from_bytes(array: Obj) -> PathBuf {
    OsString::from_vec(array.to_vec()).into()
}

/// A `long` argument in which the library passes native memory that it keeps alive during the call.
/// Such memory never moves, so a blocked thread may use it.
#[derive(Clone, Copy)]
pub struct Address(usize);

impl<'t> FromJava<'t> for Address {
    unsafe fn from_java(t: &'t Running, kind: Option<Kind>, bits: u64) -> JResult<Self> {
        // SAFETY: passed on.
        unsafe { i64::from_java(t, kind, bits) }.map(|address| Address(address as usize))
    }
}

impl Address {
    /// A pointer that the library has stored in its native memory.
    pub fn of<T>(pointer: *mut T) -> Address {
        Address(pointer as usize)
    }

    pub fn pointer<T>(self) -> *mut T {
        self.0 as *mut T
    }

    /// The buffer here, given the length that the library passed with it.
    pub fn items<'a, T>(self, length: i32) -> &'a mut [T] {
        if length <= 0 {
            return &mut [];
        }
        // SAFETY: only the library calls these natives, and it passes buffers of the length it says.
        unsafe { std::slice::from_raw_parts_mut(self.pointer(), length as usize) }
    }

    pub fn bytes<'a>(self, length: i32) -> &'a mut [u8] {
        self.items(length)
    }

    pub fn text<'a>(self) -> &'a CStr {
        // SAFETY: the library ends its native strings with a NUL.
        unsafe { CStr::from_ptr(self.pointer()) }
    }

    pub fn path<'a>(self) -> &'a Path {
        Path::new(OsStr::from_bytes(self.text().to_bytes()))
    }
}
