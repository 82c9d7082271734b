//! The table of mounted file systems, which the library reads through a C stream.

use std::ffi::{CStr, c_char};
use std::ptr::NonNull;

use vm::native::Binding;
use vm::{JResult, Obj, Running, array, natives};

use super::{READ, unix};
use crate::system::handles::Handles;
use crate::system::os::{Address, last_errno};

pub static NATIVES: &[Binding] = natives!(
    "sun/nio/fs/LinuxNativeDispatcher" {
        "setmntent0(JJ)J" => open,
        "getmntent0(JLsun/nio/fs/UnixMountEntry;JI)I" => next_entry,
        "endmntent(J)V" => Handles::<Table>::close,
    }
    "sun/nio/fs/UnixNativeDispatcher" {
        "getlinelen(J)I" => skip_line,
        "rewind(J)V" => rewind,
    }
);

struct Table(NonNull<libc::FILE>);

// SAFETY: a C stream may be used from any thread.
unsafe impl Send for Table {}

impl Drop for Table {
    fn drop(&mut self) {
        // SAFETY: the stream is open, and not used again.
        unsafe { libc::endmntent(self.0.as_ptr()) };
    }
}

fn with_stream<T>(t: &Running, handle: i64, work: impl FnOnce(*mut libc::FILE) -> T) -> JResult<T> {
    unix(t, || Ok(work(Handles::<Table>::get(t, handle)?.lock().0.as_ptr())))
}

fn open(t: &Running, path: Address) -> JResult<i64> {
    READ(t, path.path())?;
    // SAFETY: both arguments are C strings.
    let stream = NonNull::new(unsafe { libc::setmntent(path.text().as_ptr(), c"re".as_ptr()) }).ok_or_else(last_errno);
    unix(t, || Ok(Handles::add(t, Table(stream?))))
}

/// Gives the line's length, or -1 at the end.
fn skip_line(t: &Running, handle: i64) -> JResult<i32> {
    // SAFETY: the stream is open, and `getline` allocates the line with `malloc`.
    with_stream(t, handle, |stream| unsafe {
        let mut line = std::ptr::null_mut();
        let length = libc::getline(&mut line, &mut 0, stream);
        libc::free(line.cast());
        length as i32
    })
}

fn rewind(t: &Running, handle: i64) -> JResult<()> {
    // SAFETY: the stream is open.
    with_stream(t, handle, |stream| unsafe { libc::rewind(stream) })
}

fn next_entry(t: &Running, handle: i64, into: Obj, buffer: Address, room: i32) -> JResult<i32> {
    // SAFETY: the stream is open, the buffer has that room, and a found entry's fields are C strings in it.
    let texts = with_stream(t, handle, |stream| unsafe {
        let mut entry: libc::mntent = std::mem::zeroed();
        let is_found = !libc::getmntent_r(stream, &mut entry, buffer.pointer(), room).is_null();
        let text = |field: *mut c_char| CStr::from_ptr(field).to_owned();
        is_found.then(|| [entry.mnt_fsname, entry.mnt_dir, entry.mnt_type, entry.mnt_opts].map(text))
    })?;
    let Some(texts) = texts else { return Ok(-1) };
    for (field, text) in ["name", "dir", "fstype", "opts"].into_iter().zip(texts) {
        into.set(field, array::of(t, text.as_bytes())?);
    }
    Ok(0)
}
