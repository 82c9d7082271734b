//! `CRC32` and `Adler32`.

use vm::native::Binding;
use vm::{JResult, Obj, Running, natives};

use super::{Span, in_array, in_memory};
use crate::system::os::Address;

/// How many bytes are summed between two polls.
const STRETCH: usize = 1 << 20;

pub static NATIVES: &[Binding] = natives!(
    "java/util/zip/CRC32" {
        "update(II)I" => of_byte::<Crc>,
        "updateBytes0(I[BII)I" => of_array::<Crc>,
        "updateByteBuffer0(IJII)I" => of_memory::<Crc>,
    }
    "java/util/zip/Adler32" {
        "update(II)I" => of_byte::<Adler>,
        "updateBytes(I[BII)I" => of_array::<Adler>,
        "updateByteBuffer(IJII)I" => of_memory::<Adler>,
    }
);

trait Checksum {
    fn update(sum: u32, bytes: &[u8]) -> u32;
}

struct Crc;
struct Adler;

impl Checksum for Crc {
    fn update(sum: u32, bytes: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(sum);
        hasher.update(bytes);
        hasher.finalize()
    }
}

impl Checksum for Adler {
    fn update(sum: u32, bytes: &[u8]) -> u32 {
        // SAFETY: the pointer and length are a slice's.
        unsafe { libz_rs_sys::adler32_z(sum.into(), bytes.as_ptr(), bytes.len()) as u32 }
    }
}

fn of_byte<C: Checksum>(_: &Running, sum: i32, byte: i32) -> JResult<i32> {
    Ok(C::update(sum as u32, &[byte as u8]) as i32)
}

fn of_array<C: Checksum>(t: &Running, sum: i32, array: Obj, offset: i32, length: i32) -> JResult<i32> {
    of_span::<C>(t, sum, in_array(t, array, offset, length)?, 0)
}

fn of_memory<C: Checksum>(t: &Running, sum: i32, address: Address, offset: i32, length: i32) -> JResult<i32> {
    of_span::<C>(t, sum, in_memory(address, offset + length), offset as usize)
}

fn of_span<C: Checksum>(t: &Running, sum: i32, bytes: Span, start: usize) -> JResult<i32> {
    let mut sum = sum as u32;
    for offset in (start..bytes.length).step_by(STRETCH) {
        // SAFETY: there is no safepoint while the piece is read.
        sum = C::update(sum, unsafe { &*bytes.piece(offset, STRETCH) });
        t.poll()?;
    }
    Ok(sum as i32)
}
