//! `Deflater`. It uses the original zlib, whose output is byte for byte what other JVMs write; the
//! faster ports choose other matches.

use std::ffi::c_void;

use libz_sys as z;
use vm::native::Binding;
use vm::{JResult, Obj, Thread, natives};

use super::{Progress, Span, in_array, in_memory, with_stream};
use crate::system::handles::Handles;
use crate::system::os::Address;

pub static NATIVES: &[Binding] = natives!("java/util/zip/Deflater" {
    "init(IIZ)J" => create,
    "setDictionary(J[BII)V" => |t: &Thread, handle: i64, array: Obj, offset: i32, length: i32| {
        set_dictionary(t, handle, in_array(array, offset, length)?)
    },
    "setDictionaryBuffer(JJI)V" => |t: &Thread, handle: i64, address: Address, length: i32| {
        set_dictionary(t, handle, in_memory(address, length))
    },
    "deflateBytesBytes(J[BII[BIIII)J" =>
        |t: &Thread, (): (), handle: i64, from: Obj, start: i32, count: i32, to: Obj, at: i32, room: i32,
         flush: i32, settings: i32| {
            deflate(t, handle, in_array(from, start, count)?, in_array(to, at, room)?, flush, settings)
        },
    "deflateBytesBuffer(J[BIIJIII)J" =>
        |t: &Thread, (): (), handle: i64, from: Obj, start: i32, count: i32, to: Address, room: i32,
         flush: i32, settings: i32| {
            deflate(t, handle, in_array(from, start, count)?, in_memory(to, room), flush, settings)
        },
    "deflateBufferBytes(JJI[BIIII)J" =>
        |t: &Thread, (): (), handle: i64, from: Address, count: i32, to: Obj, at: i32, room: i32,
         flush: i32, settings: i32| {
            deflate(t, handle, in_memory(from, count), in_array(to, at, room)?, flush, settings)
        },
    "deflateBufferBuffer(JJIJIII)J" =>
        |t: &Thread, (): (), handle: i64, from: Address, count: i32, to: Address, room: i32,
         flush: i32, settings: i32| {
            deflate(t, handle, in_memory(from, count), in_memory(to, room), flush, settings)
        },
    "getAdler(J)I" => |t: &Thread, handle: i64| with_stream(t, handle, |stream: &mut Stream| stream.0.adler as i32),
    "reset(J)V" => |t: &Thread, handle: i64| with_stream(t, handle, Stream::reset),
    "end(J)V" => Handles::<Stream>::close,
});

const MEMORY_LEVEL: i32 = 8;

/// An initialised stream. It is boxed since zlib's state points back at it.
struct Stream(Box<z::z_stream>);

// SAFETY: a stream owns its state, and its buffer pointers are set anew for each call.
unsafe impl Send for Stream {}

impl Stream {
    fn reset(&mut self) {
        // SAFETY: the stream is initialised.
        unsafe { z::deflateReset(&mut *self.0) };
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is initialised, and not used again.
        unsafe { z::deflateEnd(&mut *self.0) };
    }
}

extern "C" fn allocate(_: *mut c_void, count: u32, size: u32) -> *mut c_void {
    // SAFETY: any size may be asked for.
    unsafe { libc::malloc(count as usize * size as usize) }
}

unsafe extern "C" fn free(_: *mut c_void, memory: *mut c_void) {
    // SAFETY: zlib frees only what it allocated.
    unsafe { libc::free(memory) }
}

fn create(t: &Thread, level: i32, strategy: i32, is_raw: bool) -> JResult<i64> {
    let mut stream = Box::<z::z_stream>::new_zeroed();
    let (state, window, size) = (stream.as_mut_ptr(), if is_raw { -15 } else { 15 }, size_of::<z::z_stream>() as i32);
    // SAFETY: with its two functions set, a zeroed stream is valid and ready to be initialised.
    let (status, stream) = unsafe {
        (&raw mut (*state).zalloc).write(allocate);
        (&raw mut (*state).zfree).write(free);
        let status =
            z::deflateInit2_(state, level, z::Z_DEFLATED, window, MEMORY_LEVEL, strategy, z::zlibVersion(), size);
        (status, stream.assume_init())
    };
    match status {
        z::Z_OK => Ok(Handles::add(t, Stream(stream))),
        z::Z_MEM_ERROR => Err(t.throw_new("java/lang/OutOfMemoryError", None)),
        _ => Err(t.throw_new("java/lang/IllegalArgumentException", None)),
    }
}

fn set_dictionary(t: &Thread, handle: i64, dictionary: Span) -> JResult<()> {
    // SAFETY: the stream is initialised, and the span is current.
    let set = |stream: &mut Stream| unsafe {
        z::deflateSetDictionary(&mut *stream.0, dictionary.cast(), dictionary.len() as u32)
    };
    if with_stream(t, handle, set)? == z::Z_OK {
        Ok(())
    } else {
        Err(t.throw_new("java/lang/IllegalArgumentException", None))
    }
}

/// If the lowest bit of `settings` is set, the call applies the strategy and level in the bits above.
fn deflate(t: &Thread, handle: i64, input: Span, output: Span, flush: i32, settings: i32) -> JResult<i64> {
    let has_settings = settings & 1 != 0;
    let progress = with_stream(t, handle, |Stream(state): &mut Stream| {
        let state = &mut **state;
        (state.next_in, state.avail_in) = (input.cast(), input.len() as u32);
        (state.next_out, state.avail_out) = (output.cast(), output.len() as u32);
        // SAFETY: the stream is initialised, and the spans are current.
        let status = unsafe {
            if has_settings {
                z::deflateParams(state, settings >> 3, settings >> 1 & 3)
            } else {
                z::deflate(state, flush)
            }
        };
        Progress {
            status,
            read: input.len() - state.avail_in as usize,
            written: output.len() - state.avail_out as usize,
        }
    })?;
    match progress.status {
        z::Z_OK | z::Z_STREAM_END => Ok(progress.pack(false)),
        z::Z_BUF_ERROR => Ok(progress.pack(has_settings)),
        status => Err(t.throw("java/lang/InternalError", format!("zlib failed with status {status}"))),
    }
}
