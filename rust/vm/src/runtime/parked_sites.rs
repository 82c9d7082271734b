//! The sites of one compiled method at which continuations have been frozen, decoded once for all that follow.
//!
//! There are few, and every carrier reads them all the time. So they form a list that only grows, and takes no lock.

use std::sync::OnceLock;

use bytecode::{Pc, Reg};
use layout::site::{Location, VirtualObject};

use crate::metadata::MethodRef;

#[derive(Default)]
pub(crate) struct ParkedSites(OnceLock<Box<Link>>);

struct Link {
    return_address: usize,
    site: ParkedSite,
    rest: ParkedSites,
}

pub(crate) struct ParkedSite {
    /// Whether the frame is waiting for a call's result, and not about to repeat an operation.
    pub is_after_call: bool,
    pub objects: Vec<VirtualObject>,
    /// Where the references are, each place once.
    pub references: Vec<Location>,
    /// The innermost first.
    pub frames: Vec<ParkedFrame>,
    /// The frames' methods whose classes could be unloaded.
    pub unloadable: Vec<MethodRef>,
    /// What the frames take on the interpreter's stack.
    pub bytes: usize,
}

pub(crate) struct ParkedFrame {
    pub method: MethodRef,
    pub pc: Pc,
    /// Each register, with its index in the site's `references`.
    pub references: Vec<(Reg, usize)>,
    pub numbers: Vec<(Reg, Location)>,
}

impl ParkedSites {
    pub fn get_or_decode(&self, return_address: usize, decode: impl Fn() -> ParkedSite) -> &ParkedSite {
        let mut list = self;
        loop {
            let link = list.0.get_or_init(|| Box::new(Link { return_address, site: decode(), rest: Self::default() }));
            if link.return_address == return_address {
                return &link.site;
            }
            list = &link.rest;
        }
    }
}
