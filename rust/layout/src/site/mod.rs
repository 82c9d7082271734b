//! The tables that describe a compiled method's frame at each call that is a safepoint.
//!
//! At such a call, every live reference and every value of the frame state is in a stack slot. The
//! collector updates the slots, and compiled code reloads references from them. The runtime can
//! also abandon the frame at any site, by redirecting the return address, and continue it in the
//! interpreter; compiled code therefore never tests whether it is still valid.

mod positions;
mod record;
mod table;

pub use positions::{Origin, PackedPositions, Positions, Run};
pub use record::{Location, OnThrow, Position, Reason, Resume, Site, Slot, State, Summary, Trap, VirtualObject};
pub use table::{SiteTable, SiteView, encode};
