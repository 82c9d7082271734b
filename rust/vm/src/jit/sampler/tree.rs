//! Turns the addresses that the handler noted into a tree of named frames, which outlasts code and classes.

use std::sync::Arc;
use std::time::Duration;

use bytecode::Op;
use layout::site::Positions;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::capture::{Activity, MAX_DEPTH, RawFrame};
use super::tally::{Mode, Numbered, SampledFrame, Stack};
use crate::jit::{Code, Jit, Tier};
use crate::metadata::MethodRef;
use crate::runtime::{Activation, Vm};

/// Stands for the method of a collection that the host asked for.
const HOST: &str = "<host>";
/// Stands for the outer frames of a stack that is too deep.
const TRUNCATED: &str = "<truncated>";

#[derive(Default)]
pub struct Tree {
    pub frames: Numbered<SampledFrame>,
    pub stacks: Numbered<Stack>,
    known: Known,
}

/// What addresses have turned out to mean. It holds until code or a class is freed.
#[derive(Default)]
struct Known {
    /// The outermost first.
    frames: FxHashMap<RawFrame, SmallVec<[u32; 4]>>,
    positions: FxHashMap<usize, Positions>,
    names: FxHashMap<MethodRef, Arc<str>>,
}

impl Tree {
    pub fn forget_addresses(&mut self) {
        self.known = Known::default();
    }

    /// The number of a sample's stack, and the mode of its innermost frame.
    ///
    /// # Safety
    /// The handler noted `raw` in this VM, and none of the code and the classes that it names has been freed since.
    pub unsafe fn add(&mut self, vm: &Vm, raw: &[RawFrame], activity: Activity) -> Option<(u32, Mode)> {
        let mut top = None;
        if raw.len() == MAX_DEPTH {
            top = self.push(top, TRUNCATED.into(), Mode::Native);
        }
        for &frame in raw.iter().rev() {
            if !self.known.frames.contains_key(&frame) {
                // SAFETY: passed on.
                let named = unsafe { self.name(vm, frame) };
                self.known.frames.insert(frame, named);
            }
            for &frame in &self.known.frames[&frame] {
                top = Some(self.stacks.number(Stack { parent: top, frame }));
            }
        }
        let innermost = top.map(|top| self.frame_of(top).clone());
        top = match (activity, innermost) {
            (Activity::Collecting, frame) => self.push(top, frame.map_or(HOST.into(), |frame| frame.method), Mode::Gc),
            (Activity::Native, Some(frame)) if frame.mode != Mode::Native => {
                // SAFETY: passed on.
                let callee = unsafe { self.native_callee(vm, raw[0]) };
                let method = callee.map_or(frame.method, |callee| self.name_of(callee));
                self.push(top, method, Mode::Native)
            }
            _ => top,
        };
        top.map(|top| (top, self.frame_of(top).mode))
    }

    /// The frames and the stacks that these weights need, numbered anew.
    pub fn part(&self, weights: &FxHashMap<u32, Duration>) -> (Vec<SampledFrame>, Vec<(Stack, Duration)>) {
        let all = &self.stacks.values;
        let mut is_needed = vec![false; all.len()];
        for (index, stack) in all.iter().enumerate().rev() {
            is_needed[index] |= weights.contains_key(&(index as u32));
            if let Some(parent) = stack.parent {
                is_needed[parent as usize] |= is_needed[index];
            }
        }
        let mut numbers = Numbered::default();
        let mut frames = Numbered::default();
        let mut stacks = Vec::new();
        for (index, stack) in (0..).zip(all).filter(|&(index, _)| is_needed[index as usize]) {
            numbers.number(index);
            let parent = stack.parent.map(|parent| numbers.number(parent));
            let weight = weights.get(&index).copied().unwrap_or_default();
            stacks.push((Stack { parent, frame: frames.number(stack.frame) }, weight));
        }
        (frames.values.into_iter().map(|frame| self.frames.values[frame as usize].clone()).collect(), stacks)
    }

    fn frame_of(&self, stack: u32) -> &SampledFrame {
        &self.frames.values[self.stacks.values[stack as usize].frame as usize]
    }

    fn push(&mut self, parent: Option<u32>, method: Arc<str>, mode: Mode) -> Option<u32> {
        let frame = self.frames.number(SampledFrame { method, mode, is_inlined: false });
        Some(self.stacks.number(Stack { parent, frame }))
    }

    fn name_of(&mut self, method: MethodRef) -> Arc<str> {
        self.known.names.entry(method).or_insert_with(|| method.to_string().into()).clone()
    }

    /// The code at an address, and the methods and operations that are in progress there, the innermost first.
    ///
    /// # Safety
    /// As for [`Tree::add`].
    unsafe fn inlined_at(&mut self, vm: &Vm, address: usize) -> Option<(Arc<Code>, Vec<Activation>)> {
        let code = Jit::of(vm).cache.lookup(address)?;
        let positions = self.known.positions.entry(code.address).or_insert_with(|| code.positions());
        let frames = positions.frames_at((address - code.address) as u32);
        // SAFETY: the code was on a stack, which kept its classes, and none has been freed since.
        let frames = frames.map(|at| Activation { method: unsafe { code.method_at(at) }, pc: Some(at.pc) }).collect();
        Some((code, frames))
    }

    /// # Safety
    /// As for [`Tree::add`].
    unsafe fn name(&mut self, vm: &Vm, frame: RawFrame) -> SmallVec<[u32; 4]> {
        let number = |tree: &mut Tree, method, mode, is_inlined| {
            let method = tree.name_of(method);
            tree.frames.number(SampledFrame { method, mode, is_inlined })
        };
        match frame {
            RawFrame::Interpreted { method } => {
                // SAFETY: passed on.
                let method = unsafe { MethodRef::from_address(method) };
                smallvec![number(
                    self,
                    method,
                    if is_native(vm, method) { Mode::Native } else { Mode::Interpreter },
                    false
                )]
            }
            RawFrame::Compiled { address } => {
                // SAFETY: passed on.
                let Some((code, frames)) = (unsafe { self.inlined_at(vm, address) }) else { return smallvec![] };
                let mode = if code.tier == Tier::Baseline { Mode::Baseline } else { Mode::Optimized };
                frames
                    .iter()
                    .rev()
                    .enumerate()
                    .map(|(depth, frame)| number(self, frame.method, mode, depth > 0))
                    .collect()
            }
        }
    }

    /// The native that compiled code is calling, which has no frame if it is a leaf.
    ///
    /// # Safety
    /// As for [`Tree::add`].
    unsafe fn native_callee(&mut self, vm: &Vm, frame: RawFrame) -> Option<MethodRef> {
        let RawFrame::Compiled { address } = frame else { return None };
        // SAFETY: passed on.
        let caller = *unsafe { self.inlined_at(vm, address) }?.1.first()?;
        let translation = caller.method.translation.get()?;
        let pc = caller.pc?;
        let is_call = matches!(translation.body.code.ops[pc as usize], Op::Invoke { .. });
        let target = is_call.then(|| translation.call_target(pc).get())??.ok()?;
        is_native(vm, target.method).then_some(target.method)
    }
}

fn is_native(vm: &Vm, method: MethodRef) -> bool {
    method.is_native() || vm.bindings.find(&method).is_some()
}
