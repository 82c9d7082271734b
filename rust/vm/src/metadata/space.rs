//! The class space: one reservation that holds every class's record, so that 32 bits name a class.
//!
//! An id is the offset of a record. The first granule is never handed out, so zero names no class.

use std::io;

use layout::ClassId;
use memmap2::{MmapMut, MmapOptions};
use rustc_hash::FxHashMap;

use crate::sync::Lock;

const RESERVATION: usize = 512 << 20;
/// Records are rounded up to this, so that freed ones fit new classes.
const GRANULE: usize = 64;

pub struct ClassSpace {
    memory: MmapMut,
    state: Lock<State>,
}

struct State {
    top: usize,
    free: FxHashMap<usize, Vec<ClassId>>,
}

impl ClassSpace {
    pub fn new() -> io::Result<ClassSpace> {
        let memory = MmapOptions::new().len(RESERVATION).no_reserve_swap().map_anon()?;
        Ok(ClassSpace { memory, state: Lock::new(State { top: GRANULE, free: FxHashMap::default() }) })
    }

    pub fn base(&self) -> usize {
        self.memory.as_ptr() as usize
    }

    /// A record whose contents are undefined.
    pub fn allocate(&self, size: usize) -> Option<ClassId> {
        let size = size.next_multiple_of(GRANULE);
        let mut state = self.state.lock();
        state.free.get_mut(&size).and_then(Vec::pop).or_else(|| {
            let start = state.top;
            state.top = Some(start + size).filter(|&end| end <= RESERVATION)?;
            Some(ClassId(start as u32))
        })
    }

    pub fn free(&self, id: ClassId, size: usize) {
        self.state.lock().free.entry(size.next_multiple_of(GRANULE)).or_default().push(id);
    }
}
