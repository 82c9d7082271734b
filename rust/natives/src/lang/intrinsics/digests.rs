//! The compression functions of MD5, SHA-1 and SHA-2. Buffering and padding stay in Java.

use std::ops::Range;

use vm::native::Binding;
use vm::{Element, JResult, Obj, Running, args, array, call, natives};

use crate::lang::field;

/// How many bytes are hashed between safepoints. It is a multiple of each block size.
const STRETCH: usize = 1 << 18;

pub static NATIVES: &[Binding] = natives!(
    "sun/security/provider/DigestBase" {
        "implCompressMultiBlock0([BII)I" => compress_blocks,
    }
    "sun/security/provider/MD5" {
        "implCompress0([BI)V" => |t: &Running, this, input: Obj, at| compress_md5(t, this, input, array::range(t, input, at, 64)?),
    }
    "sun/security/provider/SHA" {
        "implCompress0([BI)V" => |t: &Running, this, input: Obj, at| compress_sha1(t, this, input, array::range(t, input, at, 64)?),
    }
    "sun/security/provider/SHA2" {
        "implCompress0([BI)V" => |t: &Running, this, input: Obj, at| compress_sha256(t, this, input, array::range(t, input, at, 64)?),
    }
    "sun/security/provider/SHA5" {
        "implCompress0([BI)V" => |t: &Running, this, input: Obj, at| compress_sha512(t, this, input, array::range(t, input, at, 128)?),
    }
);

/// Takes the whole blocks in `range` into a digest's `state`, an array of `Java`, which is `Word` with a sign.
fn compress<Java: Element, Word, const WORDS: usize, const BLOCK: usize>(
    t: &Running,
    digest: Obj,
    input: Obj,
    range: Range<usize>,
    function: fn(&mut [Word; WORDS], &[[u8; BLOCK]]),
) -> JResult<()> {
    const { assert!(size_of::<Java>() == size_of::<Word>()) };
    let state = field(t, digest, "state")?;
    array::range(t, state, 0, WORDS as i32)?;
    for start in range.clone().step_by(STRETCH) {
        // SAFETY: the state is long enough, and neither array moves before the poll.
        let (state, input) = unsafe { (&mut *state.elements::<Java>().cast(), &*input.elements::<u8>()) };
        function(state, input[start..range.end.min(start + STRETCH)].as_chunks().0);
        t.poll()?;
    }
    Ok(())
}

fn compress_md5(t: &Running, digest: Obj, input: Obj, range: Range<usize>) -> JResult<()> {
    compress::<i32, _, _, _>(t, digest, input, range, md5::block_api::compress)
}

fn compress_sha1(t: &Running, digest: Obj, input: Obj, range: Range<usize>) -> JResult<()> {
    compress::<i32, _, _, _>(t, digest, input, range, sha1::block_api::compress)
}

fn compress_sha256(t: &Running, digest: Obj, input: Obj, range: Range<usize>) -> JResult<()> {
    compress::<i32, _, _, _>(t, digest, input, range, sha2::block_api::compress256)
}

fn compress_sha512(t: &Running, digest: Obj, input: Obj, range: Range<usize>) -> JResult<()> {
    compress::<i64, _, _, _>(t, digest, input, range, sha2::block_api::compress512)
}

/// Takes in the blocks that start from `start` up to `last`, and returns where they end.
fn compress_blocks(t: &Running, this: Obj, input: Obj, start: i32, last: i32) -> JResult<i32> {
    let size: i32 = this.get("blockSize");
    let range = array::range(t, input, start, if last < start { 0 } else { (last - start) / size * size + size })?;
    let end = range.end as i32;
    let method = this.class().method_named("implCompress([BI)V");
    match &*method.holder.name {
        "sun/security/provider/MD5" => compress_md5(t, this, input, range),
        "sun/security/provider/SHA" => compress_sha1(t, this, input, range),
        "sun/security/provider/SHA2" => compress_sha256(t, this, input, range),
        "sun/security/provider/SHA5" => compress_sha512(t, this, input, range),
        _ => range.step_by(size as usize).try_for_each(|at| call::method(t, method, args![this, input, at as i32])),
    }?;
    Ok(end)
}
