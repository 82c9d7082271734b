//! Walks the stack of a thread that a signal has stopped at any instruction.
//!
//! `runtime::walk` needs the thread at a safepoint. Here the innermost compiled frames may have no boundary, and are
//! found from the registers instead:
//!
//! | The thread is in | Its innermost compiled frame |
//! |---|---|
//! | Compiled code | Has the frame pointer, unless it is yet to set that or has restored it |
//! | A stub | Is the stub's caller |
//! | Rust or C, which keep no frame pointer | If there is one, is found by [`Walker::search`] |
//!
//! This runs in the signal handler, so it takes no lock and allocates nothing. It reads the native stack only between
//! the stack pointer and the top. It relies on the list of interpreter frames being whole at each instruction, which
//! `JavaStack::frame` sees to.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use code_cache::Entry;

use crate::arch::{self, Interrupted, Saved};
use crate::jit::code::Life;
use crate::jit::{Code, Jit};
use crate::runtime::Thread;

/// The outer frames of a deeper stack are left out.
pub const MAX_DEPTH: usize = 1024;
const WORD: usize = size_of::<usize>();
/// The most stack that a leaf is expected to use.
const SEARCHED_BYTES: usize = 8 << 10;

/// A frame as the handler notes it. The sampler reads it before any code or class is next freed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RawFrame {
    /// An address inside the instruction in progress.
    Compiled { address: usize },
    /// The address of the method.
    Interpreted { method: usize },
}

/// What a thread is doing on top of its innermost frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    /// Running that frame itself.
    Frame,
    /// A call that is no Java: a leaf, the runtime, the compiler, the system or the host.
    Native,
    Collecting,
}

impl Activity {
    pub const ALL: [Activity; 3] = [Activity::Frame, Activity::Native, Activity::Collecting];
}

/// Gives the frames to `emit`, the innermost first, for as long as that wants more.
///
/// # Safety
/// The caller is a signal handler on `thread`, and `at` is what it has interrupted.
pub unsafe fn capture(thread: &Thread, at: &Interrupted, emit: &mut dyn FnMut(RawFrame) -> Option<()>) -> Activity {
    let carrier = thread.carrier();
    let is_running = carrier.is_running.load(SeqCst);
    let walker = Walker {
        thread,
        jit: Jit::of(thread.vm()),
        stack: carrier.native_stack.above(at.stack_pointer),
        is_undisturbed: is_running && !thread.vm().safepoints.is_stopping(),
    };
    let top = walker.top(at);
    // SAFETY: a thread always has a frame.
    let has_called_out = unsafe { (*thread.stack().frame.get()).stub_frame_pointer() } != 0;
    let activity = match top {
        _ if carrier.is_collecting.load(Relaxed) => Activity::Collecting,
        Some(Top::Compiled { .. }) => Activity::Frame,
        None if is_running && !has_called_out => Activity::Frame,
        _ => Activity::Native,
    };
    walker.walk(top, emit);
    activity
}

/// A return address, and the frame pointer of the function that it leads into.
#[derive(Clone, Copy)]
struct Caller {
    return_address: usize,
    frame_pointer: usize,
}

/// The start of the compiled frames that no boundary leads to.
#[derive(Clone, Copy)]
enum Top {
    Compiled { address: usize, caller: Option<Caller> },
    CalledFrom(Caller),
}

struct Walker<'t> {
    thread: &'t Thread,
    jit: &'t Jit,
    /// What may be read of the native stack.
    stack: Range<usize>,
    /// Whether the world cannot stop before the handler returns. If so, no code is freed, and no other thread touches
    /// this one's frames.
    is_undisturbed: bool,
}

impl<'t> Walker<'t> {
    fn read(&self, address: usize) -> Option<usize> {
        let is_readable = self.stack.contains(&address) && address.is_multiple_of(WORD);
        // SAFETY: it is a word of this thread's stack.
        is_readable.then(|| unsafe { (address as *const usize).read_volatile() })
    }

    /// `callee` may be any number. Nothing is computed from it until it has turned out to be on the stack.
    fn caller_of(&self, callee: usize) -> Option<Caller> {
        let frame_pointer = self.read(arch::caller_slot(callee) as usize)?;
        Some(Caller { return_address: self.read(arch::return_slot(callee) as usize)?, frame_pointer })
    }

    fn top(&self, at: &Interrupted) -> Option<Top> {
        // SAFETY: code is not freed while a thread is in it.
        if let Some(code) = unsafe { self.jit.cache.running(at.address) } {
            let offset = at.address - code.address();
            let caller = match arch::frameless_return_slot(code.code(), code.owner().padding, offset) {
                Some(distance) => (self.read(at.stack_pointer + distance))
                    .map(|return_address| Caller { return_address, frame_pointer: at.frame_pointer }),
                None => self.caller_of(at.frame_pointer),
            };
            if code.owner().is_stub {
                // Once a JNI stub has listed its frame, the list leads to its callers.
                let is_listed = self.innermost_boundary().wrapping_sub(at.stack_pointer) < code.frame_size() as usize;
                return caller.filter(|_| !is_listed).map(Top::CalledFrom);
            }
            return Some(Top::Compiled { address: at.address, caller });
        }
        if !self.is_undisturbed {
            return None;
        }
        let caller = if arch::is_in_exit_stub(at.address) { self.caller_in_stub(at) } else { self.search() };
        caller.map(Top::CalledFrom)
    }

    fn caller_in_stub(&self, at: &Interrupted) -> Option<Caller> {
        // At either end of a stub, the frame pointer is its caller's.
        let at_an_end = self
            .read(at.stack_pointer)
            .map(|return_address| Caller { return_address, frame_pointer: at.frame_pointer });
        let is_framed = at.frame_pointer.wrapping_sub(at.stack_pointer) == size_of::<Saved>();
        if is_framed { self.caller_of(at.frame_pointer) } else { at_an_end }.filter(|&caller| self.is_at_sites(caller))
    }

    /// Looks through the native stack for the return address of a leaf, or of a stub's handler that has no boundary at
    /// the moment.
    ///
    /// Unwritten parts of native frames hold the return addresses of earlier calls. But each compiled frame further out
    /// must be at a site, and a leaf's call is none. So what is left of an earlier call fails, at the latest where it
    /// meets the true return address.
    fn search(&self) -> Option<Caller> {
        let end = self.stack.end.min(self.stack.start + SEARCHED_BYTES).min(self.innermost_boundary());
        (self.stack.start..end).step_by(WORD).find_map(|slot| {
            let return_address = self.read(slot)?;
            let frame_bottom = slot + WORD;
            if arch::is_in_exit_stub(return_address) && return_address != arch::redirect_entry() {
                return self.caller_of(frame_bottom + size_of::<Saved>()).filter(|&caller| self.is_at_sites(caller));
            }
            let code = self.live_code_at(return_address).filter(|_| !self.is_site(return_address))?;
            let frame_pointer = frame_bottom + code.frame_size() as usize;
            let outer = self.caller_of(frame_pointer)?;
            let is_whole = arch::is_in_entry_stub(outer.return_address) || self.is_at_sites(outer);
            is_whole.then_some(Caller { return_address, frame_pointer })
        })
    }

    /// Where on the native stack the list of frames takes over. A boundary is a local of the stub's handler.
    fn innermost_boundary(&self) -> usize {
        // SAFETY: the list holds only frames in progress.
        let frames = std::iter::successors(Some(self.thread.stack().frame.get()), |&frame| unsafe {
            Some((*frame).caller).filter(|caller| !caller.is_null())
        });
        frames
            .take(MAX_DEPTH)
            .map(|frame| frame as usize)
            .find(|frame| self.stack.contains(frame))
            .unwrap_or(usize::MAX)
    }

    /// The code at an address that may be any number. Dead code may name classes that are gone.
    fn live_code_at(&self, address: usize) -> Option<Entry<'t, Code>> {
        // SAFETY: no code is freed meanwhile, and what is committed meanwhile is whole before it can be found.
        let code = self.is_undisturbed.then(|| unsafe { self.jit.cache.running(address) }).flatten();
        code.filter(|code| code.owner().life() != Life::Dead && !code.owner().is_stub)
    }

    fn is_site(&self, return_address: usize) -> bool {
        let code = self.live_code_at(return_address).and_then(|_| self.jit.view_at(return_address));
        code.and_then(|code| code.sites.site((return_address - code.start).checked_sub(code.padding)? as u32)).is_some()
    }

    /// Whether this is one or more compiled frames, each at a site, that the interpreter has called. It looks at
    /// as many as a sample can hold.
    fn is_at_sites(&self, mut caller: Caller) -> bool {
        for _ in 0..MAX_DEPTH {
            let is_redirected = caller.return_address == arch::redirect_entry() && self.redirected(caller).is_some();
            let is_good = is_redirected || self.is_site(caller.return_address);
            let Some(outer) = self.caller_of(caller.frame_pointer).filter(|_| is_good) else { return false };
            if arch::is_in_entry_stub(outer.return_address) {
                break;
            }
            caller = outer;
        }
        true
    }

    /// Where a redirected return would have gone, unless the list of those may be changing.
    fn redirected(&self, caller: Caller) -> Option<usize> {
        let list = &self.thread.stack().redirected;
        // SAFETY: no other thread uses the list, and this one does not run on while the reference lives.
        let list = self.is_undisturbed.then(|| unsafe { list.try_borrow_unguarded() })?.ok()?;
        let index = list.binary_search_by(|other| caller.frame_pointer.cmp(&other.frame_pointer)).ok()?;
        Some(list[index].return_address)
    }

    fn walk(&self, top: Option<Top>, emit: &mut dyn FnMut(RawFrame) -> Option<()>) -> Option<()> {
        match top {
            Some(Top::Compiled { address, caller }) => {
                emit(RawFrame::Compiled { address })?;
                self.walk_compiled(caller, emit)?;
            }
            Some(Top::CalledFrom(caller)) => self.walk_compiled(Some(caller), emit)?,
            None => {}
        }
        // The fast loop leaves the `ip` of its frame stale, so the innermost may only seem to have handed over.
        let mut follows_compiled = top.is_some();
        let mut next = self.thread.stack().frame.get();
        // SAFETY: the list holds only frames in progress.
        while let Some(frame) = unsafe { next.as_ref() } {
            match frame.method {
                None => self.walk_compiled(self.caller_of(frame.stub_frame_pointer()), emit)?,
                Some(_) if follows_compiled && !frame.is_visible() => {}
                Some(method) => emit(RawFrame::Interpreted { method: method.address() })?,
            }
            follows_compiled = frame.method.is_none();
            next = frame.caller;
        }
        Some(())
    }

    fn walk_compiled(&self, mut next: Option<Caller>, emit: &mut dyn FnMut(RawFrame) -> Option<()>) -> Option<()> {
        while let Some(caller) = next {
            let return_address = match caller.return_address {
                address if address == arch::redirect_entry() => self.redirected(caller),
                address if self.jit.cache.contains(address) => Some(address),
                _ => break,
            };
            if let Some(address) = return_address {
                emit(RawFrame::Compiled { address: address - 1 })?;
            }
            next = self.caller_of(caller.frame_pointer).filter(|outer| {
                // The interpreter's call ends the walk anyway, and its frame pointer is arbitrary.
                outer.frame_pointer > caller.frame_pointer
            });
        }
        Some(())
    }
}
