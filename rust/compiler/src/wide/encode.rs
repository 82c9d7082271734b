//! The encodings of the few x86-64 instructions that a vector routine needs.

/// A general register, by its hardware number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Gpr(pub u8);

pub const COUNTER: Gpr = Gpr(0);
pub const THREAD: Gpr = Gpr(15);

/// `base + COUNTER * scale + displacement`. A scale of 0 leaves the counter out.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: Gpr,
    pub scale: usize,
    pub displacement: i32,
}

/// The operand that may be in memory.
#[derive(Clone, Copy)]
pub enum Operand {
    Register(u8),
    Memory(Address),
}

/// The implied prefix of a VEX instruction.
#[derive(Clone, Copy)]
pub enum Prefix {
    None,
    P66,
    Pf3,
}

/// A VEX opcode. `map` is 1 for the escape 0F, 2 for 0F38 and 3 for 0F3A.
#[derive(Clone, Copy)]
pub struct Opcode {
    pub prefix: Prefix,
    pub map: u8,
    pub byte: u8,
    pub w: bool,
}

impl Opcode {
    /// One with the prefix 66, as nearly all on integers have.
    pub const fn new(map: u8, byte: u8) -> Opcode {
        Opcode { prefix: Prefix::P66, map, byte, w: false }
    }

    pub const fn with(self, prefix: Prefix) -> Opcode {
        Opcode { prefix, ..self }
    }

    pub const fn with_w(self, w: bool) -> Opcode {
        Opcode { w, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Condition {
    Less = 0x8c,
    NotLess = 0x8d,
    AtMost = 0x8e,
    Greater = 0x8f,
}

#[derive(Default)]
pub struct Encoder(pub Vec<u8>);

impl Encoder {
    /// `register` and `operand` go in the ModRM byte, and `source` in the prefix.
    pub fn vex(&mut self, opcode: Opcode, is_256: bool, register: u8, source: u8, operand: Operand) {
        let base = match operand {
            Operand::Register(number) => number,
            Operand::Memory(address) => address.base.0,
        };
        // The prefix holds register numbers inverted. Its bit for an index is set, since the counter is a low register.
        let extensions = (!register >> 3 & 1) << 7 | 1 << 6 | (!base >> 3 & 1) << 5;
        let form = u8::from(opcode.w) << 7 | (!source & 15) << 3 | u8::from(is_256) << 2 | opcode.prefix as u8;
        self.0.extend([0xc4, extensions | opcode.map, form, opcode.byte]);
        self.operands(register, operand);
    }

    fn operands(&mut self, register: u8, operand: Operand) {
        const HAS_SIB: u8 = 4;
        const NO_INDEX: u8 = 4;
        let register = (register & 7) << 3;
        let Address { base, scale, displacement } = match operand {
            Operand::Register(number) => return self.0.push(0xc0 | register | number & 7),
            Operand::Memory(address) => address,
        };
        let index = if scale == 0 { NO_INDEX << 3 } else { (scale.ilog2() as u8) << 6 | COUNTER.0 << 3 };
        let sib = index | base.0 & 7;
        match i8::try_from(displacement) {
            Ok(short) => self.0.extend([0x40 | register | HAS_SIB, sib, short as u8]),
            Err(_) => self.0.extend([0x80 | register | HAS_SIB, sib].into_iter().chain(displacement.to_le_bytes())),
        }
    }

    fn move_word(&mut self, opcode: u8, register: Gpr, address: Address) {
        self.0.extend([0x48 | (register.0 >> 3) << 2 | address.base.0 >> 3, opcode]);
        self.operands(register.0, Operand::Memory(address));
    }

    pub fn load_word(&mut self, register: Gpr, address: Address) {
        self.move_word(0x8b, register, address);
    }

    pub fn store_word(&mut self, address: Address, register: Gpr) {
        self.move_word(0x89, register, address);
    }

    /// Sets the flags, as for a comparison of the sum with zero.
    pub fn add_to_counter(&mut self, amount: i32) {
        self.0.extend([0x48, 0x05].into_iter().chain(amount.to_le_bytes()));
    }

    pub fn jump_back(&mut self, condition: Condition, target: usize) {
        let end = self.jump_ahead(condition);
        self.aim(end, target);
    }

    /// Gives the end of the jump, for [`Encoder::aim`].
    pub fn jump_ahead(&mut self, condition: Condition) -> usize {
        self.0.extend([0x0f, condition as u8, 0, 0, 0, 0]);
        self.0.len()
    }

    pub fn aim(&mut self, end_of_jump: usize, target: usize) {
        let distance = target as i32 - end_of_jump as i32;
        self.0[end_of_jump - 4..end_of_jump].copy_from_slice(&distance.to_le_bytes());
    }

    /// Clears the upper halves of the vector registers first, or later 128-bit code would be slow.
    pub fn leave(&mut self) {
        self.0.extend([0xc5, 0xf8, 0x77, 0xc3]);
    }
}
