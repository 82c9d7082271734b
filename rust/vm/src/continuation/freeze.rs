//! Writes the frames of the running continuation to the heap.

use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;

use bytecode::{Liveness, Reg};
use layout::Ref;
use layout::site::{Resume, State};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::thaw::{REFERENCES, WORDS, frame_bytes};
use super::words::{AWAITED, Pending, Writer};
use crate::frame_state::Values;
use crate::metadata::MethodRef;
use crate::object::Obj;
use crate::runtime::monitors::UNMOUNTED;
use crate::runtime::parked_sites::{ParkedFrame, ParkedSite};
use crate::runtime::walk::{self, Physical};
use crate::runtime::{Abort, CompiledFrame, Frame, JResult, Running, Thrown, stop};
use crate::{array, monitor};

/// A reference is looked for among this many before it. Callers and callees have many in common.
const LOOK_BACK: usize = 16;
/// How many arrays of words a carrier keeps for the next threads that it freezes.
const RECENT: usize = 16;

/// Why a continuation cannot yield, by the library's numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pinned {
    CriticalSection = 2,
    Native = 3,
    /// Only a virtual thread can take locks along.
    Monitor = 4,
    /// The frames would not fit back on a stack, or the heap has no room for their objects.
    Exception = 5,
}

/// Why a continuation is to be frozen.
#[derive(Clone, Copy)]
pub enum Occasion<'t> {
    /// The innermost frame is that of the native that yields.
    Yield,
    /// It is at an operation that locks this object.
    Lock(Obj<'t>),
    /// It is that of `Object.wait`, on a lock that has been entered this often beyond the first time.
    Wait(Obj<'t>, u32),
}

/// Frames that are ready to be frozen. Until they are, they can just as well run on.
pub struct Capture<'t> {
    words: Obj<'t>,
    references: Obj<'t>,
    /// What the frames have locked, apart from the awaited object.
    locks: SmallVec<[Obj<'t>; 2]>,
}

struct Recorder<'t> {
    t: &'t Running,
    writer: Writer,
    references: SmallVec<[Option<Obj<'t>>; 32]>,
    /// What the frames take on the interpreter's stack.
    bytes: usize,
}

impl<'t> Capture<'t> {
    /// This is a safepoint.
    pub fn take(t: &'t Running, occasion: Occasion<'t>) -> JResult<Result<Capture<'t>, Pinned>> {
        let (pending, reentries, awaited) = match occasion {
            Occasion::Yield => (Pending::Nothing, 0, None),
            Occasion::Lock(object) => (Pending::Lock, 0, Some(object)),
            Occasion::Wait(object, reentries) => (Pending::Wait, reentries, Some(object)),
        };
        let mut recorder = Recorder { t, writer: Writer::default(), references: SmallVec::new(), bytes: 0 };
        recorder.writer.begin(pending, reentries);
        recorder.references.push(awaited);
        if let Err(pinned) = recorder.add_frames(!matches!(occasion, Occasion::Lock(_))) {
            return Ok(Err(pinned));
        }
        let Recorder { writer, references, .. } = &mut recorder;

        // A frame refers to each object that it has locked, in order to unlock it.
        let mut locks = SmallVec::<[Obj; 2]>::new();
        let mut indexes = SmallVec::<[i64; 2]>::new();
        for (&object, index) in references.iter().zip(0..).skip(AWAITED + 1) {
            if let Some(lock) =
                object.filter(|&it| monitor::is_held(t, it) && object != awaited && !locks.contains(&it))
            {
                locks.push(lock);
                indexes.push(index);
            }
        }
        if !locks.is_empty() && !t.stack().mount.get().is_virtual {
            return Ok(Err(Pinned::Monitor));
        }
        let references = array::of_objects(t, references)?;
        Ok(Ok(Capture { words: shared(t, writer.finish(&indexes))?, references, locks }))
    }

    /// Gives the frames and their locks to the continuation, and starts to drop them.
    pub fn freeze(self, t: &Running) -> Thrown {
        for &lock in &self.locks {
            monitor::inflated(t, lock).owner.store(UNMOUNTED, Relaxed);
        }
        // SAFETY: a capture exists only above a mount, whose frame keeps its first argument current.
        let continuation = unsafe { t.handle(*(*t.stack().mount.get().entry).registers().cast::<Ref>()) };
        continuation.set(WORDS, self.words);
        continuation.set(REFERENCES, self.references);
        t.stack().is_yielding.set(true);
        t.abort_at_once(Abort::Closed)
    }
}

impl Recorder<'_> {
    /// No safepoint.
    fn add_frames(&mut self, is_in_native: bool) -> Result<(), Pinned> {
        let t = self.t;
        let mount = t.stack().mount.get();
        if mount.pins > 0 || mount.entry.is_null() || stop::is_under_way(t) {
            return Err(Pinned::CriticalSection);
        }
        for (depth, frame) in walk::frames_above(t.thread(), mount.entry).enumerate().skip(is_in_native.into()) {
            let (Physical::Interpreted { is_calling, .. } | Physical::Compiled { is_calling, .. }) = frame;
            if depth > 0 && !is_calling {
                return Err(Pinned::Native);
            }
            match frame {
                Physical::Interpreted { frame, .. } => self.add_interpreted(frame)?,
                Physical::Compiled { frame, .. } => self.add_compiled(&frame)?,
            }
        }
        // SAFETY: the mount's frame is on this stack.
        let end = unsafe { (*mount.entry).end }.wrapping_byte_add(self.bytes);
        if end > t.stack().frame_limit.get() { Err(Pinned::Exception) } else { Ok(()) }
    }

    fn add_interpreted(&mut self, frame: &Frame) -> Result<(), Pinned> {
        let method = frame.method();
        let pc = frame.pc().ok_or(Pinned::Native)?;
        let liveness = liveness_of(&method);
        // SAFETY: liveness names only the frame's registers.
        let values =
            || liveness.live(pc).map(|register| (register, unsafe { *frame.registers().add(register.into()) }));
        for (register, bits) in values().filter(|&(register, _)| liveness.is_reference(pc, register)) {
            let index = self.index_of(Ref(bits as usize));
            self.writer.add_reference(register, index);
        }
        self.writer.end_frame(method, pc, values().filter(|&(register, _)| !liveness.is_reference(pc, register)));
        if method.holder.is_unloadable() {
            self.index_of(method.holder.mirror_address());
        }
        self.bytes += frame_bytes(method);
        Ok(())
    }

    fn add_compiled(&mut self, frame: &CompiledFrame) -> Result<(), Pinned> {
        let site = frame.code.parked_sites.get_or_decode(frame.return_address, || decode(frame));
        let lacks_room = !site.objects.is_empty() && self.t.vm().heap.is_collection_overdue();
        if lacks_room || !site.is_after_call {
            return Err(Pinned::Exception);
        }
        let values = Values::materialize(self.t.thread(), frame, &site.objects);
        let mut indexes = SmallVec::<[_; 16]>::new();
        indexes.extend(site.references.iter().map(|&location| self.index_of(Ref(values.get(location) as usize))));
        for ParkedFrame { method, pc, references, numbers } in &site.frames {
            references.iter().for_each(|&(register, place)| self.writer.add_reference(register, indexes[place]));
            self.writer.end_frame(*method, *pc, numbers.iter().map(|&(register, place)| (register, values.get(place))));
        }
        for method in &site.unloadable {
            self.index_of(method.holder.mirror_address());
        }
        self.bytes += site.bytes;
        Ok(())
    }

    /// Its place among the references, which it joins if need be. Null has none.
    fn index_of(&mut self, object: Ref) -> Option<usize> {
        if object.is_null() {
            return None;
        }
        let first = self.references.len().saturating_sub(LOOK_BACK);
        let known = self.references[first..].iter().rposition(|known| known.is_some_and(|known| known.raw() == object));
        known.map(|index| first + index).or_else(|| {
            // SAFETY: there has been no safepoint since it was read from a frame.
            self.references.push(Some(unsafe { self.t.handle(object) }));
            Some(self.references.len() - 1)
        })
    }
}

/// Sorts the registers of the frame's site into references and numbers.
fn decode(frame: &CompiledFrame) -> ParkedSite {
    let State { resume, registers, objects } = frame.site().state();
    let mut places = Vec::new();
    let mut frames = Vec::new();
    for (position, live) in frame.site().frames().zip(registers.into_iter().rev()) {
        let method = frame.method(position);
        let is_reference = |&(register, _): &(Reg, _)| liveness_of(&method).is_reference(position.pc, register);
        let (references, numbers): (Vec<_>, _) = live.into_iter().partition(is_reference);
        let mut index_of = |place| {
            places.iter().position(|&known| known == place).unwrap_or_else(|| {
                places.push(place);
                places.len() - 1
            })
        };
        let references = references.into_iter().map(|(register, place)| (register, index_of(place))).collect();
        frames.push(ParkedFrame { method, pc: position.pc, references, numbers });
    }
    let methods = || frames.iter().map(|frame| frame.method);
    ParkedSite {
        is_after_call: resume == Resume::After,
        objects,
        references: places,
        unloadable: methods().filter(|method| method.holder.is_unloadable()).collect(),
        bytes: methods().map(frame_bytes).sum(),
        frames,
    }
}

fn liveness_of(method: &MethodRef) -> &Liveness {
    method.translation.get().expect("a method that has a position has been translated").body.liveness()
}

/// An array of these words, which other continuations may have too.
fn shared<'t>(t: &'t Running, words: &[i64]) -> JResult<Obj<'t>> {
    const FIELD: &str = "<recent words>";
    let Some(carrier) = t.object().filter(|it| &*it.class().name == "jdk/internal/misc/CarrierThread") else {
        return array::of(t, words);
    };
    let new_table = || array::new(t, t.known().object_array, RECENT as i32).inspect(|&table| carrier.set(FIELD, table));
    let table = carrier.get::<Option<Obj>>(FIELD).map_or_else(new_table, Ok)?;
    let slot = FxBuildHasher.hash_one(words) as usize % RECENT;
    // SAFETY: there is no safepoint during the comparison.
    let is_equal = |known: &Obj| unsafe { &*known.elements::<i64>() } == words;
    let known = table.element(slot).get::<Option<Obj>>().filter(is_equal);
    known.map_or_else(|| array::of(t, words).inspect(|&new| table.set_element(slot, new)), Ok)
}
