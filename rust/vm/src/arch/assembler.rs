//! The few x86-64 instructions that JNI's stubs are made of.

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Register(pub u8);

pub const RAX: Register = Register(0);
pub const RCX: Register = Register(1);
pub const RDX: Register = Register(2);
pub const RBX: Register = Register(3);
pub const RSP: Register = Register(4);
pub const RBP: Register = Register(5);
pub const RSI: Register = Register(6);
pub const RDI: Register = Register(7);
pub const R12: Register = Register(12);
pub const R13: Register = Register(13);
pub const R14: Register = Register(14);
pub const R15: Register = Register(15);

/// One of `xmm0` to `xmm7`.
#[derive(Clone, Copy)]
pub struct Vector(pub u8);

/// The memory at an offset from a register.
#[derive(Clone, Copy)]
pub struct At(pub Register, pub usize);

#[derive(Clone, Copy)]
enum Operand {
    Register(Register),
    Memory(At),
}

#[derive(Clone, Copy)]
enum Width {
    Narrow,
    Wide,
}

#[derive(Clone, Copy)]
pub enum Condition {
    Below = 2,
    Equal = 4,
    NotEqual = 5,
}

/// The jumps to a place that is yet to come, by the ends of their instructions.
#[derive(Default)]
pub struct Label(Vec<usize>);

#[derive(Default)]
pub struct Assembler {
    pub bytes: Vec<u8>,
    frame_size: usize,
}

impl Assembler {
    /// An instruction with a ModRM byte, whose register field is `field`.
    fn encode(&mut self, width: Width, opcode: &[u8], field: u8, operand: Operand) {
        let (Operand::Register(Register(base)) | Operand::Memory(At(Register(base), _))) = operand;
        let extension = (width as u8) << 3 | (field >> 3) << 2 | base >> 3;
        self.bytes.extend((extension != 0).then_some(0x40 | extension));
        self.bytes.extend(opcode);
        let registers = (field & 7) << 3 | base & 7;
        let Operand::Memory(At(_, offset)) = operand else { return self.bytes.push(0xc0 | registers) };
        let is_short = i8::try_from(offset).is_ok();
        self.bytes.push(if is_short { 0x40 } else { 0x80 } | registers);
        // As a base, the number of `rsp` announces an index byte, and this one says that there is no index.
        self.bytes.extend((base & 7 == RSP.0).then_some(0x24));
        self.bytes.extend(&(offset as u32).to_le_bytes()[..if is_short { 1 } else { 4 }]);
    }

    fn encode_vector(&mut self, opcode: u8, vector: Vector, operand: Operand) {
        self.bytes.push(0x66);
        self.encode(Width::Wide, &[0x0f, opcode], vector.0, operand);
    }

    /// `push rbp`, `mov rbp, rsp`, and room for `size` bytes.
    pub fn open_frame(&mut self, size: usize) {
        self.bytes.push(0x55);
        self.copy(RBP, RSP);
        self.encode(Width::Wide, &[0x81], 5, Operand::Register(RSP));
        self.bytes.extend((size as u32).to_le_bytes());
        self.frame_size = size;
    }

    /// `add rsp`, which need not wait for `rbp` to come back from the last call, and `pop rbp`.
    pub fn close_frame(&mut self) {
        self.encode(Width::Wide, &[0x81], 0, Operand::Register(RSP));
        self.bytes.extend((self.frame_size as u32).to_le_bytes());
        self.bytes.push(0x5d);
    }

    pub fn ret(&mut self) {
        self.bytes.push(0xc3);
    }

    pub fn copy(&mut self, to: Register, from: Register) {
        self.encode(Width::Wide, &[0x89], from.0, Operand::Register(to));
    }

    pub fn constant(&mut self, to: Register, value: usize) {
        self.bytes.extend([0x48 | to.0 >> 3, 0xb8 | to.0 & 7]);
        self.bytes.extend(value.to_le_bytes());
    }

    pub fn load(&mut self, to: Register, from: At) {
        self.encode(Width::Wide, &[0x8b], to.0, Operand::Memory(from));
    }

    /// Loads only if the last comparison was equal.
    pub fn load_if_equal(&mut self, to: Register, from: At) {
        self.encode(Width::Wide, &[0x0f, 0x40 | Condition::Equal as u8], to.0, Operand::Memory(from));
    }

    pub fn address(&mut self, to: Register, of: At) {
        self.encode(Width::Wide, &[0x8d], to.0, Operand::Memory(of));
    }

    /// Puts the address of the next instruction in `rax`.
    pub fn own_address(&mut self) {
        self.bytes.extend([0x48, 0x8d, 0x05, 0, 0, 0, 0]);
    }

    pub fn store(&mut self, to: At, from: Register) {
        self.encode(Width::Wide, &[0x89], from.0, Operand::Memory(to));
    }

    pub fn store_zero(&mut self, to: At) {
        self.encode(Width::Wide, &[0xc7], 0, Operand::Memory(to));
        self.bytes.extend([0; 4]);
    }

    pub fn store_flag(&mut self, to: At, value: bool) {
        self.encode(Width::Narrow, &[0xc6], 0, Operand::Memory(to));
        self.bytes.push(value.into());
    }

    pub fn load_vector(&mut self, to: Vector, from: At) {
        self.encode_vector(0x6e, to, Operand::Memory(from));
    }

    pub fn store_vector(&mut self, to: At, from: Vector) {
        self.encode_vector(0x7e, from, Operand::Memory(to));
    }

    pub fn copy_to_vector(&mut self, to: Vector, from: Register) {
        self.encode_vector(0x6e, to, Operand::Register(from));
    }

    pub fn copy_from_vector(&mut self, to: Register, from: Vector) {
        self.encode_vector(0x7e, from, Operand::Register(to));
    }

    pub fn compare(&mut self, register: Register, with: At) {
        self.encode(Width::Wide, &[0x3b], register.0, Operand::Memory(with));
    }

    /// Compares a word with zero.
    pub fn test_word(&mut self, word: At) {
        self.encode(Width::Wide, &[0x83], 7, Operand::Memory(word));
        self.bytes.push(0);
    }

    /// Compares a byte with zero.
    pub fn test_flag(&mut self, flag: At) {
        self.encode(Width::Narrow, &[0x80], 7, Operand::Memory(flag));
        self.bytes.push(0);
    }

    pub fn test(&mut self, register: Register) {
        self.encode(Width::Wide, &[0x85], register.0, Operand::Register(register));
    }

    /// Extends a narrow value in `rax` to an `int`. Any byte but zero is true.
    pub fn widen_result(&mut self, ty: bytecode::Type) {
        use bytecode::Type;
        self.bytes.extend(match ty {
            // `test al, al`, `setne al`, `movzx eax, al`
            Type::Boolean => &[0x84, 0xc0, 0x0f, 0x95, 0xc0, 0x0f, 0xb6, 0xc0][..],
            Type::Byte => &[0x0f, 0xbe, 0xc0],
            Type::Char => &[0x0f, 0xb7, 0xc0],
            Type::Short => &[0x0f, 0xbf, 0xc0],
            _ => &[],
        });
    }

    /// Keeps later loads from passing earlier stores: `lock or dword [rsp], 0`, which is faster than `mfence`.
    pub fn fence(&mut self) {
        self.bytes.extend([0xf0, 0x83, 0x0c, 0x24, 0]);
    }

    pub fn call(&mut self, target: Register) {
        self.encode(Width::Narrow, &[0xff], 2, Operand::Register(target));
    }

    pub fn jump(&mut self, target: Register) {
        self.encode(Width::Narrow, &[0xff], 4, Operand::Register(target));
    }

    pub fn jump_if(&mut self, condition: Condition, label: &mut Label) {
        self.bytes.extend([0x0f, 0x80 | condition as u8, 0, 0, 0, 0]);
        label.0.push(self.bytes.len());
    }

    /// Makes the label's jumps lead to the next instruction.
    pub fn bind(&mut self, label: Label) {
        for end in label.0 {
            let distance = (self.bytes.len() - end) as u32;
            self.bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
    }
}
