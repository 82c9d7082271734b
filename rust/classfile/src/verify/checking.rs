//! Verification by type checking: one pass against the `StackMapTable` (JVMS 4.7.4 and 4.10.1).

use bytecode::Kind;

use super::Verifier;
use super::frame::{Frame, Value};
use crate::instruction::{Instruction, reject};
use crate::reader::{Reader, Result, malformed};

/// Declared frames, sorted by the index of their instruction.
type StackMap = Vec<(usize, Frame)>;

impl Verifier<'_, '_> {
    pub(super) fn check(&mut self) -> Result<()> {
        let arguments = self.arguments();
        self.frame = Frame::new(&arguments, &[]);
        let map = self.stack_map(arguments)?;
        let mut declared = map.iter().peekable();
        let to_handler = |this: &mut Self, target, frame: &Frame| this.check_edge(&map, target, frame);
        let listing = self.listing;
        let mut is_reached = true;
        let mut locals_changed = true;
        for (index, instruction) in listing.instructions.iter().enumerate() {
            self.offset = listing.offsets[index];
            if let Some((_, frame)) = declared.next_if(|&&(at, _)| at == index) {
                let incoming = std::mem::replace(&mut self.frame, frame.clone());
                if is_reached {
                    self.check_edge(&map, index, &incoming)?;
                }
                locals_changed = true;
            } else if !is_reached {
                return reject("the stack map has no frame for this instruction");
            }
            if locals_changed || listing.leaders[index] {
                self.for_each_handler(to_handler)?;
            }
            locals_changed = self.execute(index)?;
            match instruction {
                Instruction::Jsr(_) | Instruction::Ret(_) => return reject("jsr and ret need a version below 51"),
                // A constructor that throws may have initialized its object or not.
                Instruction::Invoke { .. } if locals_changed => self.for_each_handler(to_handler)?,
                _ => {}
            }
            let frame = std::mem::take(&mut self.frame);
            instruction.targets().try_for_each(|target| self.check_edge(&map, listing.index(target), &frame))?;
            self.frame = frame;
            is_reached = instruction.falls_through();
        }
        if is_reached { reject("control falls off the end of the code") } else { Ok(()) }
    }

    /// Checks that `frame` fits the one declared for instruction `target`.
    fn check_edge(&mut self, map: &StackMap, target: usize, frame: &Frame) -> Result<()> {
        let offset = self.listing.offsets[target];
        let Ok(found) = map.binary_search_by_key(&target, |&(index, _)| index) else {
            return reject(format!("the stack map has no frame for offset {offset}"));
        };
        let declared = &map[found].1;
        self.budget.spend(declared.size() / 4)?;
        if frame.stack.len() != declared.stack.len() {
            let actual = frame.stack.len();
            let wanted = declared.stack.len();
            return reject(format!("the stack has {actual} slots, but the frame for offset {offset} has {wanted}"));
        }
        if frame.must_construct && !declared.must_construct {
            return reject(format!("the frame for offset {offset} forgets that this is uninitialized"));
        }
        let locals = declared.locals.iter().enumerate().map(|(slot, &to)| ("local", slot, frame.local(slot), to));
        let stack = declared.stack.iter().enumerate().map(|(slot, &to)| ("stack slot", slot, frame.stack[slot], to));
        for (place, slot, from, to) in locals.chain(stack) {
            if from != to && !from.is_assignable(to, self.types)? {
                return self
                    .mismatch(&format!("{} in {place} {slot} for offset {offset}", to.describe(self.types)), from);
            }
        }
        Ok(())
    }

    fn stack_map(&mut self, mut locals: Vec<Value>) -> Result<StackMap> {
        let Some(mut table) = self.file.attribute(self.body.attributes, b"StackMapTable")? else {
            return Ok(Vec::new());
        };
        let mut next = 0;
        let map = table.list(|reader| {
            let form = reader.u8()?;
            let delta = match form {
                0..=127 => u16::from(form % 64),
                128..=246 => return malformed(format!("Reserved StackMapTable frame type {form}")),
                _ => reader.u16()?,
            };
            let mut stack = Vec::new();
            match form {
                64..=127 | 247 => stack.push(self.read_value(reader)?),
                248..=250 => match locals.len().checked_sub(usize::from(251 - form)) {
                    Some(kept) => locals.truncate(kept),
                    None => return malformed("A StackMapTable frame removes more locals than there are"),
                },
                252..=254 => (251..form).try_for_each(|_| self.read_value(reader).map(|value| locals.push(value)))?,
                255 => {
                    locals = reader.list(|reader| self.read_value(reader))?;
                    stack = reader.list(|reader| self.read_value(reader))?;
                }
                _ => {}
            }
            let offset = next + u32::from(delta);
            let frame = Frame::new(&locals, &stack);
            next = offset + 1;
            self.budget.keep(frame.bytes())?;
            if frame.locals.len() > self.body.max_locals || frame.stack.len() > self.body.max_stack {
                return malformed(format!("The StackMapTable frame for offset {offset} exceeds the method's sizes"));
            }
            match self.listing.offsets.binary_search(&offset) {
                Ok(index) if index < self.listing.instructions.len() => Ok((index, frame)),
                _ => reject(format!("the stack map names offset {offset}, where no instruction starts")),
            }
        })?;
        if table.range().is_empty() { Ok(map) } else { malformed("Wrong StackMapTable attribute length") }
    }

    fn read_value(&mut self, reader: &mut Reader) -> Result<Value> {
        Ok(match reader.u8()? {
            0 => Value::Top,
            kind @ 1..=4 => Value::Number([Kind::Int, Kind::Float, Kind::Double, Kind::Long][usize::from(kind - 1)]),
            5 => Value::Null,
            6 => Value::UninitializedThis,
            7 => Value::Object(self.types.named(self.file.pool.class(reader.u16()?)?)),
            8 => {
                let offset = reader.u16()?.into();
                self.allocated_at(offset).map(|_| Value::Uninitialized(offset))?
            }
            other => return malformed(format!("Unknown StackMapTable type {other}")),
        })
    }
}
