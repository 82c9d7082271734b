//! `java.lang.foreign`'s calls between Java and C. The library classifies arguments, takes structs apart and says which
//! register or stack slot each part goes to. Where HotSpot makes a stub from that, a plan is followed here.

pub mod downcalls;
mod place;
pub mod upcalls;
