//! `java.util.zip`.

pub mod checksums;
pub mod deflater;
pub mod inflater;

use vm::{JResult, Obj, Thread};

use super::handles::Handles;
use super::os::Address;

/// Bytes in an array or in native memory. Those of an array hold until the next safepoint, so these
/// natives work in place and reach none.
type Span = *mut [u8];

fn in_array(array: Obj, offset: i32, length: i32) -> JResult<Span> {
    let range = array.range(offset, length)?;
    Ok(std::ptr::slice_from_raw_parts_mut(array.elements::<u8>().cast::<u8>().wrapping_add(range.start), range.len()))
}

fn in_memory(address: Address, length: i32) -> Span {
    address.bytes(length)
}

/// Runs `work`, which reaches no safepoint, on the stream with this handle.
fn with_stream<S: Send + 'static, R>(t: &Thread, handle: i64, work: impl FnOnce(&mut S) -> R) -> JResult<R> {
    let stream = Handles::<S>::get(t, handle).map_err(|_| t.throw_null_pointer())?;
    Ok(work(&mut stream.lock()))
}

/// What one call of zlib did.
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
