//! Verification by type inference, for classes without stack maps (JVMS 4.10.2).
//!
//! Frames that hold different return addresses are kept apart, as in [`crate::subroutines`], so a
//! subroutine needs no rules of its own. Frames join wherever the translator's blocks can.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Verifier;
use super::frame::{Frame, Value};
use crate::instruction::{Instruction, reject};
use crate::reader::Result;
use crate::subroutines::LiveAddresses;

/// An instruction's index, with the place and the value of each return address in the frame.
type Point = (usize, Vec<(usize, u32)>);

struct Flow {
    frames: FxHashMap<Point, Frame>,
    pending: BTreeSet<Point>,
    live_addresses: LiveAddresses,
}

impl Verifier<'_, '_> {
    pub(super) fn infer(&mut self) -> Result<()> {
        let live_addresses = LiveAddresses::new(self.body, self.listing, &mut self.budget)?;
        let mut flow = Flow { frames: FxHashMap::default(), pending: BTreeSet::new(), live_addresses };
        let has_subroutines =
            self.listing.instructions.iter().any(|instruction| matches!(instruction, Instruction::Jsr(_)));
        let entry = Frame::new(&self.arguments(), &[]);
        self.join(&mut flow, 0, entry)?;
        while let Some(point) = flow.pending.pop_first() {
            self.frame = flow.frames[&point].clone();
            self.follow(&mut flow, point.0, has_subroutines)?;
        }
        Ok(())
    }

    /// Runs from instruction `start` to the next place where frames join.
    fn follow(&mut self, flow: &mut Flow, start: usize, has_subroutines: bool) -> Result<()> {
        let listing = self.listing;
        let mut index = start;
        let mut locals_changed = true;
        loop {
            let instruction = listing.get(index)?;
            self.offset = listing.offsets[index];
            if locals_changed {
                self.for_each_handler(|this, target, frame| this.join(flow, target, frame.clone()))?;
            }
            locals_changed = self.execute(index)?;
            match *instruction {
                Instruction::Ret(slot) => match self.frame.local(slot.into()) {
                    Value::Address(next) => self.join(flow, next as usize, self.frame.clone())?,
                    found => return self.mismatch(&format!("a return address in local {slot}"), found),
                },
                Instruction::Invoke { .. } if locals_changed => {
                    self.for_each_handler(|this, target, frame| this.join(flow, target, frame.clone()))?;
                }
                _ => {}
            }
            instruction.targets().try_for_each(|target| self.join(flow, listing.index(target), self.frame.clone()))?;
            index += 1;
            if !instruction.falls_through() {
                return Ok(());
            } else if listing.leaders[index] || (has_subroutines && locals_changed) {
                return self.join(flow, index, self.frame.clone());
            }
        }
    }

    /// Joins `frame` into what is known at instruction `index`.
    fn join(&mut self, flow: &mut Flow, index: usize, mut frame: Frame) -> Result<()> {
        self.budget.spend(16 + frame.size())?;
        let mut addresses = Vec::new();
        for (slot, value) in frame.locals.iter_mut().enumerate() {
            match *value {
                Value::Address(next) if flow.live_addresses.contains(index, slot as u16) => {
                    addresses.push((slot, next))
                }
                Value::Address(_) => *value = Value::Top,
                _ => {}
            }
        }
        for (value, place) in frame.stack.iter().zip(self.body.max_locals..) {
            if let Value::Address(next) = *value {
                addresses.push((place, next));
            }
        }
        let point = (index, addresses);
        if let Some(known) = flow.frames.get(&point) {
            let offset = self.listing.offsets[index];
            if known.stack.len() != frame.stack.len() {
                return reject(format!("stacks of different sizes meet at offset {offset}"));
            }
            frame.must_construct |= known.must_construct;
            frame.locals.resize(known.locals.len(), Value::Top);
            for (value, &old) in
                frame.locals.iter_mut().zip(&known.locals).chain(frame.stack.iter_mut().zip(&known.stack))
            {
                *value = value.join(old, self.types);
                if let Value::Object(joined) = *value {
                    self.budget.spend(self.types.members(joined).len() - 1)?;
                }
            }
            if frame.stack.contains(&Value::Top) {
                return reject(format!("stacks of different types meet at offset {offset}"));
            }
            if frame == *known {
                return Ok(());
            }
        } else {
            self.budget.keep(frame.bytes() + 2 * (size_of::<Point>() + size_of_val(&point.1[..])))?;
        }
        flow.frames.insert(point.clone(), frame);
        flow.pending.insert(point);
        Ok(())
    }
}
