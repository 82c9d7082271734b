//! Translates a verified method to register code.
//!
//! Blocks are translated as control reaches them, so dead code is never seen, and are then laid out
//! in source order. Until then a jump's target is a block number. The same handlers cover all of a
//! block. A block is copied for each combination of return addresses that reaches it.

mod operations;
mod stack;

use std::collections::hash_map::Entry;
use std::ops::Range;

use bytecode::{
    Access, Budget, ClassDef, ClassError, Code, Constant, Handler, Index, Kind, Op, Pc, Reg, Type, Variable,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::attributes::Body;
use crate::file::ClassFile;
use crate::instruction::{Instruction, Listing, reject};
use crate::reader::{Result, malformed};
use crate::subroutines::LiveAddresses;
use stack::{Emitter, Slot};

/// Return addresses by their place, sorted. A place is a local slot, or [`ON_STACK`] plus a depth.
type Addresses = Vec<(u32, usize)>;
const ON_STACK: u32 = 1 << 16;

#[derive(Default)]
struct Block {
    /// The index of the first instruction.
    start: usize,
    addresses: Addresses,
    stack: SmallVec<[Slot; 2]>,
    ops: Range<usize>,
    /// For each row of the exception table that covers the block, the row and the block it leads to.
    catches: Vec<(usize, Pc)>,
}

struct Translator<'a> {
    file: &'a ClassFile,
    body: &'a Body<'a>,
    listing: &'a Listing,
    result: Option<Type>,
    /// The register that holds what a synchronized method has locked.
    lock: Option<Reg>,
    out: Emitter,
    blocks: Vec<Block>,
    labels: FxHashMap<(usize, Addresses), Pc>,
    /// The block being translated, and the return addresses that its locals hold now.
    current: usize,
    addresses: Addresses,
    live_addresses: LiveAddresses,
    /// Table entries by pool index and by the use made of them.
    interned: FxHashMap<(u16, u8), Index>,
    budget: Budget,
}

pub fn translate(file: &ClassFile, class: &ClassDef, method: usize) -> Result<Code> {
    translate_with_locals(file, class, method).map(|(code, _)| code)
}

/// The rows of the `LocalVariableTable`. Only translating tells which register each slot gets, and few ever ask.
pub fn variables(file: &ClassFile, class: &ClassDef, method: usize) -> Result<Vec<Variable>> {
    let rows = file.variables(&file.body(method)?)?;
    let locals = if rows.is_empty() { Vec::new() } else { translate_with_locals(file, class, method)?.1 };
    let variables = rows.into_iter().filter_map(|row| {
        let register = (*locals.get(usize::from(row.slot))?)?;
        Some(Variable { name: row.name.into(), descriptor: row.descriptor.into(), register, scope: row.scope })
    });
    Ok(variables.collect())
}

/// The register of each local slot that is used.
type Locals = Vec<Option<Reg>>;

fn translate_with_locals(file: &ClassFile, class: &ClassDef, method: usize) -> Result<(Code, Locals)> {
    let Some(definition) = class.methods.get(method) else { return malformed("No such method") };
    let run = || {
        let body = file.body(method)?;
        let listing = Listing::new(&body)?;
        let mut budget = Budget::default();
        let mut translator = Translator {
            file,
            body: &body,
            listing: &listing,
            result: Type::of(bytecode::result(&definition.descriptor)),
            lock: None,
            out: Emitter::default(),
            blocks: Vec::new(),
            labels: FxHashMap::default(),
            current: 0,
            addresses: Vec::new(),
            live_addresses: LiveAddresses::new(&body, &listing, &mut budget)?,
            interned: FxHashMap::default(),
            budget,
        };
        translator.out.code.handlers_hold_throughout = true;
        translator.out.code.ops.reserve(listing.offsets.len());
        translator.out.code.offsets.reserve(listing.offsets.len());
        let mut slot = 0u16;
        for kind in definition.argument_kinds() {
            translator.out.local(slot)?;
            slot = slot.wrapping_add(kind.width() as u16);
        }
        if definition.access.contains(Access::SYNCHRONIZED) {
            translator.take_lock(class, definition.access.contains(Access::STATIC))?;
        }
        translator.run()
    };
    run().map_err(|error: ClassError| error.in_method(class, definition, None))
}

impl Translator<'_> {
    fn take_lock(&mut self, class: &ClassDef, is_static: bool) -> Result<()> {
        let kind = Kind::Ref;
        let dst = self.out.allocate(false)?;
        if is_static {
            self.out.code.constants.push(Constant::Class(class.name.clone()));
            self.out.emit(Op::LoadConstant { kind, dst, constant: 0 });
        } else {
            self.out.emit(Op::Move { kind, dst, src: 0 });
        }
        self.out.emit(Op::MonitorEnter { object: dst });
        self.lock = Some(dst);
        Ok(())
    }

    fn run(mut self) -> Result<(Code, Locals)> {
        let prologue = self.out.code.ops.len();
        self.label(0, &[])?;
        while self.current < self.blocks.len() {
            self.block()?;
            self.current += 1;
        }
        let locals = std::mem::take(&mut self.out.locals);
        Ok((self.lay_out(prologue)?, locals))
    }

    /// The block for instruction `start`, entered with a settled `stack`.
    fn label(&mut self, start: usize, stack: &[Slot]) -> Result<Pc> {
        self.budget.spend(16 + stack.len() + self.addresses.len())?;
        let in_locals = self.addresses.iter().filter(|&&(slot, _)| self.live_addresses.contains(start, slot as u16));
        let on_stack = stack.iter().zip(ON_STACK..).filter_map(|(slot, place)| match *slot {
            Slot::Address(address) => Some((place, address)),
            _ => None,
        });
        let addresses: Addresses = in_locals.copied().chain(on_stack).collect();
        match self.labels.entry((start, addresses.clone())) {
            Entry::Occupied(label) => Ok(*label.get()),
            Entry::Vacant(label) => {
                self.budget.keep(size_of::<Block>() + size_of_val(stack) + 2 * size_of_val(&addresses[..]))?;
                self.blocks.push(Block { start, addresses, stack: stack.into(), ..Block::default() });
                Ok(*label.insert(self.blocks.len() as Pc - 1))
            }
        }
    }

    /// The block that a jump to instruction `start` leads to, once the stack is settled.
    fn target(&mut self, start: usize) -> Result<Pc> {
        let stack: SmallVec<[Slot; 8]> = self.out.slots().into();
        self.label(start, &stack)
    }

    fn block(&mut self) -> Result<()> {
        let block = &self.blocks[self.current];
        let mut index = block.start;
        let first_op = self.out.code.ops.len();
        self.addresses = block.addresses.iter().copied().filter(|&(place, _)| place < ON_STACK).collect();
        self.out.enter(&block.stack);

        self.budget.spend(self.body.catches.len())?;
        for (row, catch) in self.body.catches.iter().enumerate() {
            if catch.covers(self.listing.offsets[index]) {
                let exception = Slot::Reg(Kind::Ref, self.out.home(0)?);
                let target = self.label(self.listing.index(catch.target), &[exception])?;
                self.blocks[self.current].catches.push((row, target));
                if catch.class == 0 {
                    break;
                }
            }
        }
        loop {
            self.budget.spend(8)?;
            self.out.offset = self.listing.offsets[index];
            match self.instruction(index)? {
                Some(next) if self.listing.leaders[next] => break self.jump(next)?,
                Some(next) => index = next,
                None => break,
            }
        }
        self.blocks[self.current].ops = first_op..self.out.code.ops.len();
        Ok(())
    }

    /// Ends the block by continuing at instruction `next`.
    fn jump(&mut self, next: usize) -> Result<()> {
        // Returning at once saves a move and a jump in `return a ? b : c`.
        if let (&Instruction::Return(kind), None) = (self.listing.get(next)?, self.lock) {
            self.out.offset = self.listing.offsets[next];
            return self.leave(kind);
        }
        self.out.settle(self.out.slots().len())?;
        let target = self.target(next)?;
        self.out.emit(Op::Goto { target });
        Ok(())
    }

    /// Translates a store, and says whether it changed the return addresses, which ends the block.
    fn store(&mut self, kind: Kind, slot: u16) -> Result<bool> {
        let depth = self.out.below(kind.width())?;
        let known = self.addresses.len();
        self.addresses.retain(|&(place, _)| place.wrapping_sub(slot.into()) >= kind.width() as u32);
        if let Slot::Address(address) = self.out.slots()[depth] {
            self.out.truncate(depth);
            self.addresses.push((slot.into(), address));
            self.addresses.sort_unstable();
            return Ok(true);
        }
        self.out.store(kind, slot, !self.blocks[self.current].catches.is_empty())?;
        Ok(self.addresses.len() != known)
    }

    fn return_address(&self, slot: u16) -> Result<usize> {
        let found = self.addresses.iter().find(|&&(place, _)| place == slot.into());
        found
            .map_or_else(|| reject(format!("local {slot} does not hold a return address")), |&(_, address)| Ok(address))
    }

    fn lay_out(mut self, prologue: usize) -> Result<Code> {
        let mut order: Vec<usize> = (0..self.blocks.len()).collect();
        order.sort_by_key(|&number| (&self.blocks[number].addresses, self.blocks[number].start));
        let ops = std::mem::take(&mut self.out.code.ops);
        let offsets = std::mem::take(&mut self.out.code.offsets);
        let code = &mut self.out.code;
        code.ops = Vec::with_capacity(ops.len());
        code.offsets = Vec::with_capacity(ops.len());
        code.ops.extend_from_slice(&ops[..prologue]);
        code.offsets.extend_from_slice(&offsets[..prologue]);

        // The rows of the exception table, then a last row for the method's own lock.
        let mut covered: Vec<(usize, Pc, Range<Pc>)> = Vec::new();
        let lock_row = self.body.catches.len();
        let unlock = self.blocks.len();
        let mut positions = vec![0; unlock + 1];
        for (place, &number) in order.iter().enumerate() {
            let block = &self.blocks[number];
            let mut range = block.ops.clone();
            if matches!(ops[range.end - 1], Op::Goto { target } if order.get(place + 1) == Some(&(target as usize))) {
                range.end -= 1;
            }
            positions[number] = code.ops.len() as Pc;
            code.ops.extend_from_slice(&ops[range.clone()]);
            code.offsets.extend_from_slice(&offsets[range]);
            // No handler covers a return, since by then the locks are released.
            let returns = matches!(ops[block.ops.end - 1], Op::Return { .. });
            let span = positions[number]..code.ops.len() as Pc - Pc::from(returns);
            let rows = block.catches.iter().copied().chain(self.lock.map(|_| (lock_row, unlock as Pc)));
            covered.extend(rows.filter(|_| !span.is_empty()).map(|(row, target)| (row, target, span.clone())));
        }
        if let Some(object) = self.lock {
            positions[unlock] = code.ops.len() as Pc;
            let src = self.out.home(0)?;
            self.out.offset = 0;
            self.out.emit(Op::MonitorExit { object });
            self.out.emit(Op::Throw { src });
        }

        covered.sort_by_key(|&(row, ..)| row);
        covered.dedup_by(|(row, target, span), (last_row, last_target, last)| {
            let continues = (*row, *target, span.start) == (*last_row, *last_target, last.end);
            last.end = if continues { span.end } else { last.end };
            continues
        });
        for (row, target, Range { start, end }) in covered {
            let class = self.body.catches.get(row).map(|catch| catch.class).filter(|&class| class != 0);
            let class = class.map(|index| self.class(index)).transpose()?;
            let exception = Some(self.out.home(0)?);
            self.out.code.handlers.push(Handler { start, end, target, class, exception });
        }
        let mut code = self.out.code;
        code.resolve_labels(|label| positions[label as usize]);
        code.lines = self.file.lines(self.body)?;
        Ok(code)
    }
}
