//! `Deflater`. It uses the original zlib, whose output is byte for byte what other JVMs write; the
//! faster ports choose other matches.

use std::ffi::c_void;

use libz_sys as z;
use vm::native::Binding;
use vm::{JResult, Obj, Running, natives};

use super::{Progress, Span, in_array, in_memory, with_stream};
use crate::system::handles::Handles;
use crate::system::os::Address;

pub static NATIVES: &[Binding] = natives!("java/util/zip/Deflater" {
    "init(IIZ)J" => create,
    "setDictionary(J[BII)V" => |t: &Running, handle: i64, array: Obj, offset: i32, length: i32| {
        set_dictionary(t, handle, in_array(t, array, offset, length)?)
    },
    "setDictionaryBuffer(JJI)V" => |t: &Running, handle: i64, address: Address, length: i32| {
        set_dictionary(t, handle, in_memory(address, length))
    },
    "deflateBytesBytes(J[BII[BIIII)J" =>
        |t: &Running, (): (), handle: i64, from: Obj, start: i32, count: i32, to: Obj, at: i32, room: i32,
         flush: i32, settings: i32| {
            deflate(t, handle, in_array(t, from, start, count)?, in_array(t, to, at, room)?, flush, settings)
        },
    "deflateBytesBuffer(J[BIIJIII)J" =>
        |t: &Running, (): (), handle: i64, from: Obj, start: i32, count: i32, to: Address, room: i32,
         flush: i32, settings: i32| {
            deflate(t, handle, in_array(t, from, start, count)?, in_memory(to, room), flush, settings)
        },
    "deflateBufferBytes(JJI[BIIII)J" =>
        |t: &Running, (): (), handle: i64, from: Address, count: i32, to: Obj, at: i32, room: i32,
         flush: i32, settings: i32| {
            deflate(t, handle, in_memory(from, count), in_array(t, to, at, room)?, flush, settings)
        },
    "deflateBufferBuffer(JJIJIII)J" =>
        |t: &Running, (): (), handle: i64, from: Address, count: i32, to: Address, room: i32,
         flush: i32, settings: i32| {
            deflate(t, handle, in_memory(from, count), in_memory(to, room), flush, settings)
        },
    "getAdler(J)I" => |t: &Running, handle: i64| with_stream(t, handle, |stream: &mut Stream| stream.state.adler as i32),
    "reset(J)V" => |t: &Running, handle: i64| with_stream(t, handle, Stream::reset),
    "end(J)V" => Handles::<Stream>::close,
});

const MEMORY_LEVEL: i32 = 8;
/// How many bytes are compressed between two polls.
const STRETCH: usize = 1 << 13;

/// An initialised stream. It is boxed since zlib's state points back at it.
struct Stream {
    state: Box<z::z_stream>,
    level: i32,
}

// SAFETY: a stream owns its state, and its buffer pointers are set anew for each call.
unsafe impl Send for Stream {}

impl Stream {
    /// How much input to give zlib next. Pieces end where its window does, so they do not change its output.
    fn next_stretch(&self) -> usize {
        // Stored blocks are as long as the input allows, and take no longer than a copy.
        let is_stored = self.level == z::Z_NO_COMPRESSION;
        if is_stored { usize::MAX } else { STRETCH - self.state.total_in as usize % STRETCH }
    }

    fn reset(&mut self) {
        // SAFETY: the stream is initialised.
        unsafe { z::deflateReset(&mut *self.state) };
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is initialised, and not used again.
        unsafe { z::deflateEnd(&mut *self.state) };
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

fn create(t: &Running, level: i32, strategy: i32, is_raw: bool) -> JResult<i64> {
    let mut stream = Box::<z::z_stream>::new_zeroed();
    let state = stream.as_mut_ptr();
    let window = if is_raw { -15 } else { 15 };
    let size = size_of::<z::z_stream>() as i32;
    // SAFETY: with its two functions set, a zeroed stream is valid and ready to be initialised.
    let (status, stream) = unsafe {
        (&raw mut (*state).zalloc).write(allocate);
        (&raw mut (*state).zfree).write(free);
        let status =
            z::deflateInit2_(state, level, z::Z_DEFLATED, window, MEMORY_LEVEL, strategy, z::zlibVersion(), size);
        (status, stream.assume_init())
    };
    match status {
        z::Z_OK => Ok(Handles::add(t, Stream { state: stream, level })),
        z::Z_MEM_ERROR => Err(t.throw_new("java/lang/OutOfMemoryError", None)),
        _ => Err(t.throw_new("java/lang/IllegalArgumentException", None)),
    }
}

fn set_dictionary(t: &Running, handle: i64, dictionary: Span) -> JResult<()> {
    let dictionary = dictionary.whole();
    // SAFETY: the stream is initialised, and the span is current.
    let set = |stream: &mut Stream| unsafe {
        z::deflateSetDictionary(&mut *stream.state, dictionary.cast(), dictionary.len() as u32)
    };
    if with_stream(t, handle, set)? == z::Z_OK {
        Ok(())
    } else {
        Err(t.throw_new("java/lang/IllegalArgumentException", None))
    }
}

/// If the lowest bit of `settings` is set, the call applies the strategy and level in the bits above.
fn deflate(t: &Running, handle: i64, input: Span, output: Span, flush: i32, settings: i32) -> JResult<i64> {
    let has_settings = settings & 1 != 0;
    let mut progress = Progress::default();
    let step = |stream: &mut Stream, progress: &mut Progress| {
        // Whether the input goes by the old settings or the new is for zlib to say, so it gets all.
        let from = if has_settings { input.whole() } else { input.piece(progress.read, stream.next_stretch()) };
        let to = output.piece(progress.written, usize::MAX);
        let is_last = progress.read + from.len() == input.length;
        let state = &mut *stream.state;
        state.next_in = from.cast();
        state.avail_in = from.len() as u32;
        state.next_out = to.cast();
        state.avail_out = to.len() as u32;
        // SAFETY: the stream is initialised, and the pieces are current.
        progress.status = unsafe {
            match (is_last, has_settings) {
                (false, _) => z::deflate(state, z::Z_NO_FLUSH),
                (true, false) => z::deflate(state, flush),
                (true, true) => z::deflateParams(state, settings >> 3, settings >> 1 & 3),
            }
        };
        progress.read += from.len() - state.avail_in as usize;
        progress.written += to.len() - state.avail_out as usize;
        if has_settings && progress.status == z::Z_OK {
            stream.level = settings >> 3;
        }
        Piece { is_last, has_room: state.avail_out > 0 }
    };
    loop {
        let piece = with_stream(t, handle, |stream: &mut Stream| step(stream, &mut progress))?;
        let are_settings_due = has_settings && progress.status == z::Z_BUF_ERROR;
        match progress.status {
            z::Z_OK if !piece.is_last && piece.has_room => t.poll()?,
            z::Z_OK | z::Z_STREAM_END | z::Z_BUF_ERROR => return Ok(progress.pack(are_settings_due)),
            status => return Err(t.throw("java/lang/InternalError", format!("zlib failed with status {status}"))),
        }
    }
}

/// How a piece of the input ended.
struct Piece {
    is_last: bool,
    /// Whether the output can take more.
    has_room: bool,
}
