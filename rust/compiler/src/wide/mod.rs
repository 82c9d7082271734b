//! Machine code for a vectorised loop on 256-bit vectors, which Cranelift does not have.
//!
//! The result is a small [`Routine`] that follows the method's own code, which calls it. It has no frame and no
//! safepoint, and keeps the registers that it borrows in the thread:
//!
//! ```text
//! save registers, load the parameters
//! while 4 rounds remain: body; body; body; body
//! while 1 round remains: body
//! store the reduction, restore registers
//! ```
//!
//! One counter rises from minus the number of iterations to zero, and indexes every array from its far end.

mod encode;
mod select;

use std::mem::offset_of;

use layout::ThreadInfo;
use layout::object::ELEMENTS_OFFSET;

use self::encode::{Address, COUNTER, Condition, Encoder, Gpr, Operand, THREAD};
use self::select::{Instruction, LOAD, STORE, Selection, Source, Suffix, Vector};
use crate::ir::{Kernel, Parameter, Routine};

/// How many rounds the main loop does at a time.
const COPIES: usize = 4;
const VECTOR_REGISTERS: usize = 16;
/// The registers that may hold the address of an array.
const BASES: [u8; 12] = [1, 2, 3, 6, 7, 8, 9, 10, 11, 12, 13, 14];

/// Where in the thread's `overflow` the borrowed registers wait. The parameters come before.
const SAVED_WORDS: usize = 128;
const SAVED_VECTORS: usize = SAVED_WORDS + 16;

/// Gives nothing if the kernel needs an operation that AVX2 lacks, or more registers than there are.
pub fn assemble(kernel: &Kernel) -> Option<Routine> {
    let selection = select::select(kernel).filter(|selection| selection.parameters.len() <= SAVED_WORDS)?;
    let mut free_bases = BASES.into_iter().map(Gpr);
    let base = |parameter: &Parameter| match parameter {
        Parameter::Countdown => Some(Some(COUNTER)),
        Parameter::End(_) => free_bases.next().map(Some),
        _ => Some(None),
    };
    let words = selection.parameters.iter().map(base).collect::<Option<_>>()?;
    let mut assembler =
        Assembler { vectors: assign(&selection)?, words, selection: &selection, out: Encoder::default() };
    assembler.routine();
    Some(Routine { code: assembler.out.0, lanes: selection.lanes, parameters: selection.parameters })
}

/// Gives each virtual register a real one. What the body defines is given up after its last use.
fn assign(selection: &Selection) -> Option<Vec<u8>> {
    let mut last_use = vec![0; selection.vector_count];
    for (position, instruction) in selection.body.iter().enumerate() {
        instruction.vectors().for_each(|Vector(index)| last_use[index] = position);
    }
    selection.before.iter().flat_map(Instruction::vectors).for_each(|Vector(index)| last_use[index] = usize::MAX);

    let mut assigned = vec![None; selection.vector_count];
    // For each register: the last position in the body at which it is taken.
    let mut taken_until = [None; VECTOR_REGISTERS];
    let before = selection.before.iter().map(|instruction| (0, instruction));
    for (position, instruction) in before.chain(selection.body.iter().enumerate()) {
        for Vector(index) in instruction.vectors() {
            if assigned[index].is_none() {
                let free = taken_until.iter().position(|until| until.is_none_or(|until| until < position))?;
                taken_until[free] = Some(last_use[index]);
                assigned[index] = Some(free as u8);
            }
        }
    }
    assigned.into_iter().collect()
}

fn overflow(index: usize) -> Address {
    let displacement = offset_of!(ThreadInfo, overflow) + index * size_of::<u64>();
    Address { base: THREAD, scale: 0, displacement: displacement as i32 }
}

struct Assembler<'a> {
    selection: &'a Selection,
    /// The real register of each virtual one.
    vectors: Vec<u8>,
    /// The register of each parameter that has one.
    words: Vec<Option<Gpr>>,
    out: Encoder,
}

impl Assembler<'_> {
    fn routine(&mut self) {
        let Selection { before, after, lanes, .. } = self.selection;
        let words: Vec<(usize, Gpr)> =
            (0..).zip(&self.words).filter_map(|(index, word)| Some((index, (*word)?))).collect();
        let vectors = 0..=self.vectors.iter().copied().max().unwrap_or(0);
        let saved_word = |word: Gpr| overflow(SAVED_WORDS + usize::from(word.0));
        let saved_vector = |vector: u8| Operand::Memory(overflow(SAVED_VECTORS + 2 * usize::from(vector)));
        for &(index, word) in &words {
            self.out.store_word(saved_word(word), word);
            self.out.load_word(word, overflow(index));
        }
        vectors.clone().for_each(|vector| self.out.vex(STORE, false, vector, 0, saved_vector(vector)));
        self.emit(before, 0);

        // The main loop counts ahead, so that one comparison with zero tells whether all its copies fit.
        let span = (COPIES * lanes) as i32;
        self.out.add_to_counter(span);
        self.repeat(COPIES, -span, Condition::Greater, Condition::AtMost);
        self.out.add_to_counter(-span);
        self.repeat(1, 0, Condition::NotLess, Condition::Less);

        self.emit(after, 0);
        vectors.for_each(|vector| self.out.vex(LOAD, false, vector, 0, saved_vector(vector)));
        words.into_iter().for_each(|(_, word)| self.out.load_word(word, saved_word(word)));
        self.out.leave();
    }

    /// A loop whose first copy of the body is at `first` iterations from the counter. The flags are the counter's.
    fn repeat(&mut self, copies: usize, first: i32, skip: Condition, again: Condition) {
        let Selection { body, lanes, .. } = self.selection;
        let skip = self.out.jump_ahead(skip);
        let top = self.out.0.len();
        (0..copies).for_each(|copy| self.emit(body, first + (copy * lanes) as i32));
        self.out.add_to_counter((copies * lanes) as i32);
        self.out.jump_back(again, top);
        self.out.aim(skip, self.out.0.len());
    }

    fn emit(&mut self, instructions: &[Instruction], iteration: i32) {
        let real = |Vector(index)| self.vectors[index];
        for &Instruction { opcode, is_256, register, source, operand, suffix } in instructions {
            let operand = match operand {
                Source::Vector(vector) => Operand::Register(real(vector)),
                Source::Parameter(index) => Operand::Memory(overflow(index)),
                Source::Elements(index) => Operand::Memory(self.element(index, iteration)),
            };
            self.out.vex(opcode, is_256, register.map_or_else(|bits| bits, real), source.map_or(0, real), operand);
            match suffix {
                Suffix::None => {}
                Suffix::Byte(byte) => self.out.0.push(byte),
                Suffix::Vector(vector) => self.out.0.push(real(vector) << 4),
            }
        }
    }

    fn element(&self, parameter: usize, iteration: i32) -> Address {
        let (Parameter::End(place), Some(base)) = (self.selection.parameters[parameter], self.words[parameter]) else {
            unreachable!("elements are named by their end, which has a register")
        };
        let scale = place.ty.size();
        Address { base, scale, displacement: ELEMENTS_OFFSET as i32 + iteration * scale as i32 }
    }
}
