//! JNI's stubs in the code cache. A native turns hot and is queued like any method, and gets the stub of its shape.
//!
//! A stub is one [`Code`], which the records of all its natives name. As in ART, it is listed under the first of them. It is
//! retired for all at once, and is aged until any of them is called.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::time::{Duration, Instant};

use compiler::probes::Probes;
use compiler::request::Tier;
use layout::site::{Positions, Summary};
use rustc_hash::FxHashMap;

use super::code::Life;
use super::pool::{Cause, Task};
use super::probes::Probing;
use super::reclaim::Allocation;
use super::record::Record;
use super::{Code, Jit, Refusal, State};
use crate::arch;
use crate::jni::stub::{self, Shape, Stub};
use crate::metadata::{Method, MethodRef};
use crate::program::instr;
use crate::runtime::Running;

/// The last stub of each shape, which may have been retired since.
pub(super) type Stubs = FxHashMap<Shape, Arc<Code>>;

/// Whether the method has been called, and has turned out to be a C function.
pub(super) fn is_jni(method: &Method) -> bool {
    method.start.is(&instr::JNI)
}

impl Jit {
    /// Gives a native its stub. This is a safepoint.
    pub(super) fn install_stub(&self, t: &Running, task: &Task, cause: Cause) -> Result<(), Refusal> {
        t.vm().safepoints.spare_c_the_fence(t);
        let started = Instant::now();
        let shape = Shape::of(&task.method);
        let stub = stub::generate(t.vm(), &shape);
        let time = started.elapsed();
        self.retry_with_room(t, task, stub.code.len(), || {
            let state = &mut *self.state.lock();
            state.check_permission([task.method])?;
            if state.share_stub(task.method, &shape) {
                return Ok(Allocation::Done);
            }
            let Some(code) = self.commit_stub(task.method, &stub, time) else { return Ok(Allocation::NoRoom) };
            state.note_allocation(task.method, code.size);
            state.log.cache_changed(self.cache.stats());
            self.describe_code(t, state, std::slice::from_ref(&code));
            state.stubs.insert(shape.clone(), code.clone());
            state.publish(code, cause, false, task.hotness);
            // A later run cannot precompile it, since its library is yet to be loaded.
            state.record(task.method).rank = None;
            Ok(Allocation::Done)
        })
    }

    fn commit_stub(&self, method: MethodRef, stub: &Stub, time: Duration) -> Option<Arc<Code>> {
        // Like any code, it dies before the method that it names.
        let root = method.holder.is_unloadable().then(|| method.holder.mirror_address().0.to_ne_bytes());
        let roots = root.as_slice().as_flattened();
        let mut room = self.cache.reserve(stub.code.len(), roots.len())?;
        room.code().copy_from_slice(&stub.code);
        room.tables().copy_from_slice(roots);
        let code = Arc::new(Code {
            name: method.to_string().into(),
            tier: Tier::Optimized,
            is_stub: true,
            is_restored: false,
            ticket: None,
            osr_offset: None,
            address: room.address(),
            size: stub.code.len(),
            padding: 0,
            body_size: stub.code.len() as u32,
            bytecode_size: 0,
            compile_time: time,
            pass_times: Vec::new(),
            peak_memory: 0,
            method,
            osr: None,
            probing: Probing::of(&Probes::default()),
            summary: Summary::default(),
            positions: Positions::default().pack(),
            embedded: Vec::new(),
            assumptions: Vec::new(),
            inlining: Vec::new(),
            root_count: root.iter().count(),
            parked_sites: Default::default(),
            life: AtomicU8::new(Life::Current as u8),
            idle_collections: AtomicU32::new(0),
        });
        room.commit(stub.frame_size, code.clone());
        Some(code)
    }
}

impl State {
    /// Returns false if there is no stub of that shape.
    fn share_stub(&mut self, method: MethodRef, shape: &Shape) -> bool {
        let Some(code) = self.stubs.get(shape).filter(|code| code.is_current()).cloned() else { return false };
        code.idle_collections.store(0, Relaxed);
        method.info.entry.store(code.address, Release);
        let record = self.record(method);
        record.refusal = None;
        record.code = Some(code);
        true
    }

    /// Sends the chosen natives back to the generic path. A call that is in its stub has no need to leave it.
    pub(super) fn withdraw_stubs(&mut self, is_chosen: impl Fn(MethodRef, &Record, &Code) -> bool) {
        if self.stubs.is_empty() {
            return;
        }
        for (&method, record) in &mut self.records {
            if record.code.as_ref().is_some_and(|code| code.is_stub && is_chosen(method, record, code)) {
                record.code = None;
                method.info.entry.store(arch::interpreter_entry(), Release);
                method.counters.set_hotness(0, 1);
            }
        }
    }
}
