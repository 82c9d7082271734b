//! `java.util.zip`.

pub mod checksums;
pub mod deflater;
pub mod inflater;

use vm::{JResult, Obj, Running, array};

use super::handles::Handles;
use super::os::Address;

/// Bytes in an array or in native memory. These natives work in place, a piece at a time, and poll in between.
#[derive(Clone, Copy)]
struct Span<'t> {
    array: Option<Obj<'t>>,
    /// An index into the array, or else an address.
    start: usize,
    length: usize,
}

impl Span<'_> {
    /// At most `most` bytes from `offset` on. Those of an array hold until the next safepoint.
    fn piece(self, offset: usize, most: usize) -> *mut [u8] {
        let base = self.array.map_or(0, |array| array.elements::<u8>().cast::<u8>() as usize);
        std::ptr::slice_from_raw_parts_mut((base + self.start + offset) as *mut u8, most.min(self.length - offset))
    }

    fn whole(self) -> *mut [u8] {
        self.piece(0, self.length)
    }
}

fn in_array<'t>(t: &Running, array: Obj<'t>, offset: i32, length: i32) -> JResult<Span<'t>> {
    let range = array::range(t, array, offset, length)?;
    Ok(Span { array: Some(array), start: range.start, length: range.len() })
}

fn in_memory<'t>(address: Address, length: i32) -> Span<'t> {
    let bytes = address.bytes(length);
    Span { array: None, start: bytes.as_mut_ptr() as usize, length: bytes.len() }
}

/// Runs `work`, which reaches no safepoint, on the stream with this handle.
fn with_stream<S: Send + 'static, R>(t: &Running, handle: i64, work: impl FnOnce(&mut S) -> R) -> JResult<R> {
    let stream = Handles::<S>::get(t, handle).map_err(|_| t.throw_null_pointer())?;
    Ok(work(&mut stream.lock()))
}

/// What zlib has done in one call from Java.
#[derive(Default)]
struct Progress {
    status: i32,
    read: usize,
    written: usize,
}

impl Progress {
    /// The form that Java unpacks. `flag` asks for a dictionary, or says that new settings are still due.
    fn pack(&self, flag: bool) -> i64 {
        let is_finished = self.status == libz_rs_sys::Z_STREAM_END;
        self.read as i64 | (self.written as i64) << 31 | i64::from(is_finished) << 62 | i64::from(flag) << 63
    }
}
