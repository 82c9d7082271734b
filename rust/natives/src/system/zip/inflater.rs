//! `Inflater`.

use std::ffi::CStr;

use libz_rs_sys as z;
use vm::native::Binding;
use vm::{JResult, Obj, Running, natives};

use super::{Progress, Span, in_array, in_memory, with_stream};
use crate::system::handles::Handles;
use crate::system::os::Address;

pub static NATIVES: &[Binding] = natives!("java/util/zip/Inflater" {
    "init(Z)J" => create,
    "setDictionary(J[BII)V" => |t: &Running, handle: i64, array: Obj, offset: i32, length: i32| {
        set_dictionary(t, handle, in_array(t, array, offset, length)?)
    },
    "setDictionaryBuffer(JJI)V" => |t: &Running, handle: i64, address: Address, length: i32| {
        set_dictionary(t, handle, in_memory(address, length))
    },
    "inflateBytesBytes(J[BII[BII)J" =>
        |t: &Running, this: Obj, handle: i64, from: Obj, start: i32, count: i32, to: Obj, at: i32, room: i32| {
            inflate(t, this, handle, in_array(t, from, start, count)?, in_array(t, to, at, room)?)
        },
    "inflateBytesBuffer(J[BIIJI)J" =>
        |t: &Running, this: Obj, handle: i64, from: Obj, start: i32, count: i32, to: Address, room: i32| {
            inflate(t, this, handle, in_array(t, from, start, count)?, in_memory(to, room))
        },
    "inflateBufferBytes(JJI[BII)J" =>
        |t: &Running, this: Obj, handle: i64, from: Address, count: i32, to: Obj, at: i32, room: i32| {
            inflate(t, this, handle, in_memory(from, count), in_array(t, to, at, room)?)
        },
    "inflateBufferBuffer(JJIJI)J" =>
        |t: &Running, this: Obj, handle: i64, from: Address, count: i32, to: Address, room: i32| {
            inflate(t, this, handle, in_memory(from, count), in_memory(to, room))
        },
    "getAdler(J)I" => |t: &Running, handle: i64| with_stream(t, handle, |stream: &mut Stream| stream.0.adler as i32),
    "reset(J)V" => |t: &Running, handle: i64| with_stream(t, handle, Stream::reset),
    "end(J)V" => Handles::<Stream>::close,
});

/// How many bytes are read or written between two polls.
const STRETCH: usize = 1 << 18;

/// An initialised stream.
struct Stream(Box<z::z_stream>);

// SAFETY: a stream owns its state, and its buffer pointers are set anew for each call.
unsafe impl Send for Stream {}

impl Stream {
    fn reset(&mut self) {
        // SAFETY: the stream is initialised.
        unsafe { z::inflateReset(&mut *self.0) };
    }

    /// Inflates the next piece, and returns whether there is another.
    fn advance(&mut self, input: Span, output: Span, progress: &mut Progress) -> bool {
        let from = input.piece(progress.read, STRETCH);
        let to = output.piece(progress.written, STRETCH);
        let state = &mut *self.0;
        state.next_in = from.cast();
        state.avail_in = from.len() as u32;
        state.next_out = to.cast();
        state.avail_out = to.len() as u32;
        // SAFETY: the stream is initialised, and the pieces are current.
        progress.status = unsafe { z::inflate(state, z::Z_SYNC_FLUSH) };
        progress.read += from.len() - state.avail_in as usize;
        progress.written += to.len() - state.avail_out as usize;
        let lacked_input = state.avail_in == 0 && progress.read < input.length;
        let lacked_room = state.avail_out == 0 && progress.written < output.length;
        progress.status == z::Z_OK && (lacked_input || lacked_room)
    }

    fn message(&self) -> Option<String> {
        // SAFETY: zlib's messages are static C strings.
        (!self.0.msg.is_null()).then(|| unsafe { CStr::from_ptr(self.0.msg) }.to_string_lossy().into_owned())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is initialised, and not used again.
        unsafe { z::inflateEnd(&mut *self.0) };
    }
}

fn create(t: &Running, is_raw: bool) -> JResult<i64> {
    let mut stream = Box::<z::z_stream>::default();
    let window = if is_raw { -15 } else { 15 };
    let size = size_of::<z::z_stream>() as i32;
    // SAFETY: the stream is fresh, with the default allocator.
    match unsafe { z::inflateInit2_(&mut *stream, window, z::zlibVersion(), size) } {
        z::Z_OK => Ok(Handles::add(t, Stream(stream))),
        _ => Err(t.throw_new("java/lang/OutOfMemoryError", None)),
    }
}

fn set_dictionary(t: &Running, handle: i64, dictionary: Span) -> JResult<()> {
    let dictionary = dictionary.whole();
    let (status, message) = with_stream(t, handle, |stream: &mut Stream| {
        // SAFETY: the stream is initialised, and the span is current.
        let status = unsafe { z::inflateSetDictionary(&mut *stream.0, dictionary.cast(), dictionary.len() as u32) };
        (status, stream.message())
    })?;
    if status == z::Z_OK { Ok(()) } else { Err(t.throw_new("java/lang/IllegalArgumentException", message.as_deref())) }
}

fn inflate(t: &Running, this: Obj, handle: i64, input: Span, output: Span) -> JResult<i64> {
    let mut progress = Progress::default();
    while with_stream(t, handle, |stream: &mut Stream| stream.advance(input, output, &mut progress))? {
        t.poll()?;
    }
    let message = || with_stream(t, handle, |stream: &mut Stream| stream.message());
    match progress.status {
        z::Z_OK | z::Z_STREAM_END | z::Z_BUF_ERROR | z::Z_NEED_DICT => {
            Ok(progress.pack(progress.status == z::Z_NEED_DICT))
        }
        z::Z_DATA_ERROR => {
            this.set("inputConsumed", progress.read as i32);
            this.set("outputConsumed", progress.written as i32);
            Err(t.throw_new("java/util/zip/DataFormatException", message()?.as_deref()))
        }
        _ => Err(t.throw_new("java/lang/InternalError", message()?.as_deref())),
    }
}
