//! Continuations, which carry the library's virtual threads.
//!
//! To yield, a continuation is *frozen*: each of its frames, compiled or not, is written to the heap as the interpreter
//! would have it, with only its live registers. Then an abort that enters no handler drops the frames, down to the native
//! that mounted it. To go on, the frames are *thawed* on any carrier, and the interpreter runs them until they return or
//! reach a loop that has OSR code.
//!
//! ```text
//! the carrier's stack                       the continuation
//!   doYield             native
//!   park, take          compiled     ---->    <words>       methods, positions and registers
//!   run                 interpreted           <references>  the objects in those
//!   enterSpecial        the mount
//!   runWorker
//! ```
//!
//! So a parked thread is two small arrays. It refers to no compiled code and is no root, and neither the collectors nor
//! deoptimization need to know of it. The price is that a yield takes time for each frame.
//!
//! A frame of Rust or C cannot be frozen, and so *pins* the continuation. The thread then blocks its carrier.

mod freeze;
mod locks;
mod thaw;
mod words;

pub use self::freeze::Pinned;
use self::freeze::{Capture, Occasion};
pub use self::locks::{holding_carrier, next_to_unblock, wait};
pub(crate) use self::locks::{lock, take_awaited};
pub(crate) use self::thaw::Frozen;
pub use self::thaw::activations;
pub(crate) use self::words::Pending;
use crate::runtime::{JResult, Mount, Running};

/// `Continuation.doYield`. Unless it is pinned, this fails with the abort that drops the frames.
pub fn try_yield(t: &Running) -> JResult<Pinned> {
    match Capture::take(t, Occasion::Yield)? {
        Ok(capture) => Err(capture.freeze(t)),
        Err(pinned) => Ok(pinned),
    }
}

/// What would keep the caller of this native from yielding.
pub fn pinned(t: &Running) -> JResult<Option<Pinned>> {
    Capture::take(t, Occasion::Yield).map(Result::err)
}

/// Keeps the current continuation, if there is one, on its carrier until [`unpin`].
pub fn pin(t: &Running) {
    t.stack().mount.update(|mount| Mount { pins: mount.pins + u32::from(!mount.entry.is_null()), ..mount });
}

pub fn unpin(t: &Running) {
    t.stack().mount.update(|mount| Mount { pins: mount.pins.saturating_sub(1), ..mount });
}
