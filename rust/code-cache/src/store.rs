//! The cache's memory, and the books that say what is in it.
//!
//! ```text
//!                            code_start
//! reservation:  | data half  | frozen code | code mspace ...  |   executable from `code_start` on
//! writable:                  | sealed      | the same pages   |
//! ```
//!
//! So no address is both writable and executable, unless a debugger needs that. An *offset* counts from the start of the
//! code half, and means the same in both views.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::io;
use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::index::{Marks, Owners};
use crate::memory::{Backing, CodeFile, Mapping, View};
use crate::mspace::Mspace;

const EXECUTABLE_NAME: &CStr = c"tierup-jit-code";
const WRITABLE_NAME: &CStr = c"tierup-jit-code-writable";

pub struct Store<T> {
    reservation: Mapping,
    pub writable: Mapping,
    pub code_start: usize,
    pub max_capacity: usize,
    pub owners: Owners,
    pub marks: Marks,
    pub state: Mutex<State>,
    /// Owners go in through a shared reference, as they would into a mutex. So the type must be invariant in `T`:
    /// otherwise an owner that borrows for a short time could be put in, and be taken out as one that lasts.
    owned: PhantomData<Mutex<Arc<T>>>,
}

pub struct State {
    pub capacity: usize,
    pub code: Mspace,
    pub data: Mspace,
    /// Where each method's code starts in the code half.
    pub methods: BTreeSet<usize>,
    /// The size of the frozen start of the code half, and how much of it was in use.
    pub frozen: usize,
    pub frozen_code_bytes: usize,
    /// Whether anything was committed since the last fork.
    pub has_new_code: bool,
    /// Whether the executable view goes without its name.
    pub is_nameless: bool,
    /// Whether the executable view is writable too.
    pub is_patchable: bool,
}

impl<T> Store<T> {
    /// Both capacities are whole numbers of pages for each half.
    pub fn new(capacity: usize, max_capacity: usize) -> io::Result<Store<T>> {
        let half = max_capacity / 2;
        let reservation = Mapping::new(max_capacity, c"tierup-jit-data")?;
        let writable = Mapping::new(half, WRITABLE_NAME)?;
        // SAFETY: the store keeps the mapping, and this half of it serves nothing else.
        let data = unsafe { Mspace::new(reservation.start, half, Backing::Private) };
        // SAFETY: it is empty, and only stands in until the code space is opened.
        let code = unsafe { Mspace::new(writable.start, 0, Backing::File) };
        let state = State {
            capacity,
            code,
            data,
            methods: BTreeSet::new(),
            frozen: 0,
            frozen_code_bytes: 0,
            has_new_code: false,
            is_nameless: false,
            is_patchable: false,
        };
        let store = Store {
            code_start: reservation.start + half,
            reservation,
            writable,
            max_capacity,
            owners: Owners::new(half)?,
            marks: Marks::new(half)?,
            state: Mutex::new(state),
            owned: PhantomData,
        };
        // SAFETY: there is no code yet.
        unsafe { store.open_code_space(&mut store.state.lock(), 0) }?;
        Ok(store)
    }

    /// The size of each half.
    #[inline]
    pub fn half(&self) -> usize {
        self.max_capacity / 2
    }

    /// Freezes what lies before the offset `start`, and starts an empty mspace there.
    ///
    /// # Safety
    /// `state` is this store's, and the footprint of its code mspace ends at `start` or before.
    pub unsafe fn open_code_space(&self, state: &mut State, start: usize) -> io::Result<()> {
        let size = self.half() - start;
        // SAFETY: no code lies beyond `start`. The old mspace, which alone wrote what is sealed, is dropped here.
        unsafe {
            self.show(state, start, &CodeFile::new(size, &[])?)?;
            self.writable.seal(start);
            state.frozen_code_bytes += state.code.used();
            state.code = Mspace::new(self.writable.start + start, size, Backing::File);
        }
        state.frozen = start;
        state.set_limits();
        Ok(())
    }

    /// Puts `file` behind both views of the code half, from the offset `start` on.
    ///
    /// # Safety
    /// What was there is no longer needed, or the file holds the same.
    pub unsafe fn show(&self, state: &State, start: usize, file: &CodeFile) -> io::Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.reservation.show(self.half() + start, file, View::Executable)?;
            self.writable.show(start, file, View::Writable)?;
        }
        self.writable.set_name(start..self.half(), Some(WRITABLE_NAME));
        self.name_code(state);
        if state.is_patchable { self.protect_code(true) } else { Ok(()) }
    }

    pub fn name_code(&self, state: &State) {
        self.reservation.set_name(self.half()..self.max_capacity, (!state.is_nameless).then_some(EXECUTABLE_NAME));
    }

    pub fn protect_code(&self, is_patchable: bool) -> io::Result<()> {
        self.reservation.set_patchable(self.half()..self.max_capacity, is_patchable)
    }
}

impl State {
    /// Lets each mspace take half of the present capacity.
    pub fn set_limits(&mut self) {
        self.code.set_limit(self.capacity / 2);
        self.data.set_limit(self.capacity / 2);
    }
}
