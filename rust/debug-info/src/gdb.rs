//! gdb's JIT interface: a list of ELF files in memory, and a function to call when it changes.
//!
//! gdb finds both by their names. It reads the whole list when it attaches or opens a core file, and keeps a breakpoint
//! in the function. It may stop the process at any instruction, and a fork may come at any, so the forward links are
//! always whole and nothing relies on the others.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU32};

use crate::process::{self, Locked};

/// gdb's `jit_code_entry`.
#[repr(C)]
struct Entry {
    next: AtomicPtr<Entry>,
    previous: AtomicPtr<Entry>,
    file: *const u8,
    size: u64,
}

/// gdb's `jit_descriptor`.
#[repr(C)]
struct Descriptor {
    version: u32,
    action: AtomicU32,
    subject: AtomicPtr<Entry>,
    first: AtomicPtr<Entry>,
}

#[derive(Clone, Copy)]
enum Action {
    None = 0,
    Register = 1,
    Unregister = 2,
}

#[unsafe(export_name = "__jit_debug_descriptor")]
static DESCRIPTOR: Descriptor = Descriptor {
    version: 1,
    action: AtomicU32::new(Action::None as u32),
    subject: AtomicPtr::new(null_mut()),
    first: AtomicPtr::new(null_mut()),
};

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn wake_debugger() {
    // It has to do something of its own, or the optimiser would drop its calls or merge it with another function.
    std::hint::black_box(&DESCRIPTOR);
}

fn announce(_: &Locked, action: Action, entry: *mut Entry) {
    DESCRIPTOR.subject.store(entry, SeqCst);
    DESCRIPTOR.action.store(action as u32, SeqCst);
    wake_debugger();
    DESCRIPTOR.action.store(Action::None as u32, SeqCst);
    DESCRIPTOR.subject.store(null_mut(), SeqCst);
}

/// A file that is in the list until this is dropped.
pub struct Registration {
    entry: *mut Entry,
    _file: Vec<u8>,
}

// SAFETY: it owns its entry, whose links change only under the process's lock.
unsafe impl Send for Registration {}

impl Registration {
    pub fn new(file: Vec<u8>) -> Registration {
        let locked = process::lock();
        let first = DESCRIPTOR.first.load(SeqCst);
        let entry = Entry {
            next: first.into(),
            previous: null_mut::<Entry>().into(),
            file: file.as_ptr(),
            size: file.len() as u64,
        };
        let entry = Box::into_raw(Box::new(entry));
        // SAFETY: an entry is freed only after it has left the list, which takes the lock.
        if let Some(first) = unsafe { first.as_ref() } {
            first.previous.store(entry, SeqCst);
        }
        DESCRIPTOR.first.store(entry, SeqCst);
        announce(&locked, Action::Register, entry);
        Registration { entry, _file: file }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let locked = process::lock();
        // SAFETY: the entry is in the list, so the search ends at it. The lock keeps the others there.
        unsafe {
            let mut previous = null_mut();
            let mut link = &DESCRIPTOR.first;
            while link.load(SeqCst) != self.entry {
                previous = link.load(SeqCst);
                link = &(*previous).next;
            }
            let next = (*self.entry).next.load(SeqCst);
            link.store(next, SeqCst);
            if let Some(next) = next.as_ref() {
                next.previous.store(previous, SeqCst);
            }
        }
        announce(&locked, Action::Unregister, self.entry);
        // SAFETY: `new` boxed it, and nothing leads to it any more.
        drop(unsafe { Box::from_raw(self.entry) });
    }
}
