//! Reads finished machine code, for listings and to find its immediates.
//!
//! Compiled code keeps no record of what its calls are for. But it loads a call's target and its constant operands
//! just before the call, so following the constants in registers recovers them.

use std::collections::{BTreeMap, BTreeSet};

use yaxpeax_x86::amd64::{self as x86, InstDecoder, Opcode, Operand, RegSpec, register_class};

const LONGEST_INSTRUCTION: usize = 15;
const TABLE_ENTRY: usize = size_of::<i32>();
/// By hardware number: `rdi` and `rsi`.
const ARGUMENT_REGISTERS: [usize; 2] = [7, 6];

/// An instruction, or a piece of the data that lies among them.
#[derive(Debug)]
pub struct Instruction {
    pub offset: u32,
    /// The target of a jump is given as an offset.
    pub text: String,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Other,
    LoadsConstant(u64),
    Call(Call),
    /// The call of a vector routine that follows the method's own code.
    RoutineCall,
    /// A conditional jump, with the call that each side comes to before it next has a choice.
    Branch {
        taken: Option<Call>,
        not_taken: Option<Call>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub return_offset: u32,
    /// This and the first two arguments, if they are constants.
    pub target: Option<u64>,
    pub arguments: [Option<u64>; 2],
}

pub fn decode(code: &[u8]) -> Vec<Instruction> {
    let Program { pieces, targets } = &Program::read(code);
    let mut known = Known::default();
    let mut instructions = Vec::new();
    for (&offset, piece) in pieces {
        if targets.contains(&offset) {
            known = Known::default();
        }
        let (text, role) = match piece {
            Piece::Data(text) => (text.clone(), Role::Other),
            Piece::Code(decoded) => (decoded.text(), known.step(decoded, pieces)),
        };
        instructions.push(Instruction { offset: offset as u32, text, role });
    }
    instructions
}

/// Whether the four bytes at `offset` are an instruction's immediate, with this value. `code` starts with an instruction,
/// and has no data but a jump table at its end.
pub(crate) fn is_immediate_at(code: &[u8], offset: usize, value: u32) -> bool {
    let next = |last: &Decoded| {
        Decoded::at(code, last.end).filter(|_| last.opcode() != Opcode::JMP || last.target().is_some())
    };
    let holder = std::iter::successors(Decoded::at(code, 0), next).find(|decoded| decoded.end > offset);
    holder.is_some_and(|holder| {
        let ends_with_it = holder.end == offset + size_of::<u32>() && holder.target().is_none();
        ends_with_it && holder.operands().any(|operand| immediate(&operand) == Some(value.into()))
    })
}

type Pieces = BTreeMap<usize, Piece>;

enum Piece {
    Code(Decoded),
    Data(String),
}

struct Decoded {
    instruction: x86::Instruction,
    end: usize,
}

impl Decoded {
    fn at(code: &[u8], offset: usize) -> Option<Decoded> {
        // The shortest prefix that decodes is the instruction.
        (offset + 1..=code.len().min(offset + LONGEST_INSTRUCTION)).find_map(|end| {
            Some(Decoded { instruction: InstDecoder::default().decode_slice(&code[offset..end]).ok()?, end })
        })
    }

    fn opcode(&self) -> Opcode {
        self.instruction.opcode()
    }

    fn operands(&self) -> impl Iterator<Item = Operand> {
        (0..self.instruction.operand_count()).map(|index| self.instruction.operand(index))
    }

    /// Of a jump or a call within the code.
    fn target(&self) -> Option<usize> {
        let is_transfer = self.opcode().is_jcc() || matches!(self.opcode(), Opcode::JMP | Opcode::CALL);
        let distance = immediate(&self.operands().next().filter(|_| is_transfer)?)?;
        self.end.checked_add_signed(distance as isize)
    }

    /// Of the constant or the jump table that it refers to.
    fn data(&self) -> Option<usize> {
        self.operands().find_map(|operand| match operand {
            // A JNI stub takes its own address in this way.
            Operand::MemDeref { .. } if self.opcode() == Opcode::LEA => None,
            Operand::MemDeref { base } if base == RegSpec::rip() => Some(self.end),
            Operand::Disp { base, disp } if base == RegSpec::rip() => self.end.checked_add_signed(disp as isize),
            _ => None,
        })
    }

    fn text(&self) -> String {
        self.target().map_or_else(|| self.instruction.to_string(), |target| format!("{} {target:#x}", self.opcode()))
    }
}

fn immediate(operand: &Operand) -> Option<i64> {
    match *operand {
        Operand::ImmediateI8 { imm } => Some(imm.into()),
        Operand::ImmediateI32 { imm } => Some(imm.into()),
        Operand::ImmediateU32 { imm } => Some(imm.into()),
        Operand::ImmediateI64 { imm } => Some(imm),
        Operand::ImmediateU64 { imm } => Some(imm as i64),
        _ => None,
    }
}

/// The hardware number of an integer register of 32 or 64 bits.
fn register(operand: &Operand) -> Option<usize> {
    let Operand::Register { reg } = operand else { return None };
    [register_class::D, register_class::Q].contains(&reg.class()).then(|| reg.num().into())
}

struct Program {
    pieces: Pieces,
    /// Of jumps and calls.
    targets: BTreeSet<usize>,
}

impl Program {
    /// Goes through the code in order. Data comes after the instruction that refers to it: a jump table at once, and
    /// the constants at the end of the method's own code.
    fn read(code: &[u8]) -> Program {
        let mut program = Program { pieces: Pieces::new(), targets: BTreeSet::new() };
        let mut data = BTreeSet::<usize>::new();
        let mut follows_computed_jump = false;
        let mut offset = 0;
        while offset < code.len() {
            if data.contains(&offset) {
                let read = if follows_computed_jump { Program::read_table } else { Program::read_constants };
                data.remove(&offset);
                offset = read(&mut program, code, offset);
                continue;
            }
            // What pads the constants need not decode, and must not swallow their start.
            let limit = data.range(offset..).next().map_or(code.len(), |&next| next.min(code.len()));
            let Some(decoded) = Decoded::at(&code[..limit], offset) else {
                program.pieces.insert(offset, Piece::Data(format!("db {:#04x}", code[offset])));
                offset += 1;
                continue;
            };
            program.targets.extend(decoded.target());
            data.extend(decoded.data());
            follows_computed_jump = decoded.opcode() == Opcode::JMP && decoded.target().is_none();
            let end = decoded.end;
            program.pieces.insert(offset, Piece::Code(decoded));
            offset = end;
        }
        program
    }

    /// Gives the table's end. Its entries are distances from its start.
    fn read_table(&mut self, code: &[u8], start: usize) -> usize {
        let mut offset = start;
        while let Some(&entry) = code[offset..].first_chunk::<TABLE_ENTRY>().filter(|_| !self.targets.contains(&offset))
            && let Some(target) = start.checked_add_signed(i32::from_le_bytes(entry) as isize)
            && target < code.len()
        {
            self.pieces.insert(offset, Piece::Data(format!("case {}: {target:#x}", (offset - start) / TABLE_ENTRY)));
            self.targets.insert(target);
            offset += TABLE_ENTRY;
        }
        offset
    }

    /// Gives their end, which is where the next routine starts.
    fn read_constants(&mut self, code: &[u8], start: usize) -> usize {
        let end = self.targets.range(start..).next().map_or(code.len(), |&next| next.min(code.len()));
        for (index, row) in code[start..end].chunks(8).enumerate() {
            let bytes = Vec::from_iter(row.iter().map(|byte| format!("{byte:#04x}")));
            self.pieces.insert(start + 8 * index, Piece::Data(format!("db {}", bytes.join(", "))));
        }
        end
    }
}

/// The constant in each integer register, as far as straight code shows it.
#[derive(Clone, Copy, Default)]
struct Known([Option<u64>; 16]);

impl Known {
    /// Passes over an instruction.
    fn step(&mut self, decoded: &Decoded, pieces: &Pieces) -> Role {
        match (decoded.opcode(), decoded.target()) {
            (Opcode::CALL, Some(_)) => Role::RoutineCall,
            (Opcode::CALL, None) => Role::Call(std::mem::take(self).call(decoded)),
            (opcode, Some(target)) if opcode.is_jcc() => {
                Role::Branch { taken: self.next_call(target, pieces), not_taken: self.next_call(decoded.end, pieces) }
            }
            _ => self.assign(decoded).map_or(Role::Other, Role::LoadsConstant),
        }
    }

    fn call(self, decoded: &Decoded) -> Call {
        Call {
            return_offset: decoded.end as u32,
            target: decoded.operands().find_map(|operand| self.0[register(&operand)?]),
            arguments: ARGUMENT_REGISTERS.map(|register| self.0[register]),
        }
    }

    /// Gives the immediate that it loads, if any.
    fn assign(&mut self, decoded: &Decoded) -> Option<u64> {
        let operands = Vec::from_iter(decoded.operands());
        let [destination, source] = [0, 1].map(|index| operands.get(index).and_then(register));
        let loaded = operands.get(1).and_then(immediate).map(|value| value as u64);
        let value = match decoded.opcode() {
            Opcode::MOV => loaded.or_else(|| self.0[source?]),
            Opcode::XOR if destination == source => Some(0),
            Opcode::MUL | Opcode::MULX | Opcode::DIV | Opcode::IDIV | Opcode::XCHG | Opcode::CMPXCHG => {
                // They write more than their first operand.
                *self = Known::default();
                None
            }
            _ => None,
        };
        self.0[destination?] = value;
        loaded.filter(|_| decoded.opcode() == Opcode::MOV)
    }

    fn next_call(mut self, mut offset: usize, pieces: &Pieces) -> Option<Call> {
        // The bound is for a loop that has no way out.
        for _ in 0..pieces.len() {
            let Piece::Code(decoded) = pieces.get(&offset)? else { return None };
            offset = match decoded.opcode() {
                Opcode::CALL => return Some(self.call(decoded)),
                Opcode::JMP => decoded.target()?,
                Opcode::RETURN | Opcode::UD2 => return None,
                opcode if opcode.is_jcc() => return None,
                _ => {
                    self.assign(decoded);
                    decoded.end
                }
            };
        }
        None
    }
}
