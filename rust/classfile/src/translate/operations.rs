//! The register code for each instruction.

use bytecode::{
    Args, BinaryOp, Code, Condition, Constant, Index, InvokeKind, Kind, Name, Op, Operand, Reg, SwitchTable, Type,
};
use smallvec::SmallVec;

use super::Translator;
use super::stack::Slot;
use crate::instruction::Instruction;
use crate::pool::Pool;
use crate::reader::Result;

/// The uses of a pool entry that get table entries of their own, since each resolves differently.
mod usage {
    pub const CLASS: u8 = 0;
    pub const ARRAY_OF: u8 = 1;
    pub const PRIMITIVE_ARRAY: u8 = 2;
    pub const CONSTANT: u8 = 3;
    /// Plus one for each of the four field instructions.
    pub const FIELD: u8 = 4;
    /// Plus the kind of call.
    pub const METHOD: u8 = 8;
}

fn kind_of(descriptor: &str) -> Kind {
    Type::of(descriptor).map_or(Kind::Ref, Type::kind)
}

impl Translator<'_> {
    /// Translates instruction `index`, and returns the next one unless that ended the block.
    pub(super) fn instruction(&mut self, index: usize) -> Result<Option<usize>> {
        use Instruction as I;
        let listing = self.listing;
        let out = &mut self.out;
        match *listing.get(index)? {
            I::Nop => {}
            I::Const(kind, bits) => out.push(Slot::Const(kind, bits)),
            I::Ldc { index, .. } => self.load_constant(index)?,
            I::Load(kind, slot) => out.local(slot).map(|reg| out.push(Slot::Reg(kind, reg)))?,
            I::Store(kind, slot) => {
                if self.store(kind, slot)? {
                    return self.jump(index + 1).map(|()| None);
                }
            }
            I::Increment(slot, amount) => {
                let dst = out.local(slot)?;
                out.vacate(dst)?;
                out.emit(Op::Binary { op: BinaryOp::Add, kind: Kind::Int, dst, lhs: dst, rhs: Operand::Imm(amount) });
            }
            I::Pop(count) => out.truncate(out.below(count)?),
            I::Dup { count, under } => out.duplicate(count, under)?,
            I::Swap => out.swap()?,
            I::Compare { kind: Kind::Long, .. }
                if !listing.leaders[index + 1]
                    && let I::If { condition, unary: true, target, .. } = *listing.get(index + 1)? =>
            {
                out.offset = listing.offsets[index + 1];
                return self.branch(condition, Kind::Long, target).map(|()| Some(index + 2));
            }
            I::If { condition, kind, unary, target } => {
                if unary {
                    out.push(Slot::Const(kind, 0));
                }
                self.branch(condition, kind, target)?;
            }
            I::Goto(target) => return self.jump(listing.index(target)).map(|()| None),
            I::Jsr(target) => {
                out.push(Slot::Address(index + 1));
                return self.jump(listing.index(target)).map(|()| None);
            }
            I::Ret(slot) => return self.jump(self.return_address(slot)?).map(|()| None),
            I::Switch { ref cases, default } => return self.switch(cases, default).map(|()| None),
            I::Return(kind) => return self.leave(kind).map(|()| None),
            ref other => {
                let op = self.operation(other)?;
                self.out.emit(op);
                return Ok(op.falls_through().then_some(index + 1));
            }
        }
        Ok(Some(index + 1))
    }

    /// The instructions that pop their operands and become exactly one operation.
    fn operation(&mut self, instruction: &Instruction) -> Result<Op> {
        use Instruction as I;
        use Kind::{Int, Ref};
        let pool = &self.file.pool;
        let out = &mut self.out;
        Ok(match *instruction {
            I::ArrayLoad(element) => {
                let [array, index] = out.pop([Ref, Int])?;
                Op::ArrayLoad { element, dst: out.result(element.kind())?, array, index }
            }
            I::ArrayStore(element) => {
                let [array, index, src] = out.pop([Ref, Int, element.kind()])?;
                Op::ArrayStore { element, src, array, index }
            }
            I::Binary(op, kind) => {
                let base = out.below(kind.width() + if op.is_shift() { 1 } else { kind.width() })?;
                let (lhs, rhs, _) = self.operands(base, kind, op.commutes())?;
                Op::Binary { op, kind, dst: self.out.result(kind)?, lhs, rhs }
            }
            I::Negate(kind) => Op::Negate { kind, src: out.pop([kind])?[0], dst: out.result(kind)? },
            I::Convert(from, to) => Op::Convert { from, to, src: out.pop([from])?[0], dst: out.result(to.kind())? },
            I::Compare { kind, unordered } => {
                let [lhs, rhs] = out.pop([kind, kind])?;
                Op::Compare { kind, unordered, dst: out.result(Int)?, lhs, rhs }
            }
            I::Field { index, is_static, is_put } => self.field(index, is_static, is_put)?,
            I::Invoke { kind, index, .. } => {
                let (args, result) = self.call(pool.signature(index)?.1, kind != InvokeKind::Static)?;
                let usage = usage::METHOD + kind as u8;
                let method = self.intern(index, usage, |code| &mut code.methods, |pool| pool.member(index))?;
                Op::Invoke { kind, method, args, result }
            }
            I::InvokeDynamic(index) => {
                let site = out.code.call_sites.len() as Index;
                out.code.call_sites.push(pool.call_site(index)?);
                let (args, result) = self.call(pool.signature(index)?.1, false)?;
                Op::InvokeDynamic { site, args, result }
            }
            I::New(index) => Op::New { dst: out.result(Ref)?, class: self.class(index)? },
            I::NewPrimitiveArray(element) => {
                self.new_array(element as u16, usage::PRIMITIVE_ARRAY, element.descriptor())?
            }
            I::NewReferenceArray(index) => {
                self.new_array(index, usage::ARRAY_OF, &bytecode::class_descriptor(pool.class(index)?))?
            }
            I::NewMultiArray { index, dimensions } => {
                let lengths = self.arguments(&vec![Int; dimensions.into()])?;
                Op::NewMultiArray { dst: self.out.result(Ref)?, class: self.class(index)?, lengths }
            }
            I::ArrayLength => Op::ArrayLength { array: out.pop([Ref])?[0], dst: out.result(Int)? },
            I::Throw => Op::Throw { src: out.pop([Ref])?[0] },
            I::CheckCast(index) => Op::CheckCast { src: out.register(out.below(1)?)?, class: self.class(index)? },
            I::InstanceOf(index) => {
                Op::InstanceOf { src: out.pop([Ref])?[0], dst: out.result(Int)?, class: self.class(index)? }
            }
            I::MonitorEnter => Op::MonitorEnter { object: out.pop([Ref])?[0] },
            I::MonitorExit => Op::MonitorExit { object: out.pop([Ref])?[0] },
            _ => Op::Nop,
        })
    }

    fn intern<T>(
        &mut self,
        index: u16,
        usage: u8,
        table: impl FnOnce(&mut Code) -> &mut Vec<T>,
        entry: impl FnOnce(&Pool) -> Result<T>,
    ) -> Result<Index> {
        if let Some(&known) = self.interned.get(&(index, usage)) {
            return Ok(known);
        }
        let table = table(&mut self.out.code);
        table.push(entry(&self.file.pool)?);
        self.interned.insert((index, usage), table.len() as Index - 1);
        Ok(table.len() as Index - 1)
    }

    pub(super) fn class(&mut self, index: u16) -> Result<Index> {
        self.intern(index, usage::CLASS, |code| &mut code.classes, |pool| pool.class(index).cloned())
    }

    fn new_array(&mut self, index: u16, usage: u8, element: &str) -> Result<Op> {
        let class = self.intern(index, usage, |code| &mut code.classes, |_| Ok(Name::from(format!("[{element}"))))?;
        Ok(Op::NewArray { length: self.out.pop([Kind::Int])?[0], dst: self.out.result(Kind::Ref)?, class })
    }

    fn load_constant(&mut self, index: u16) -> Result<()> {
        let number = match self.file.pool.constant(index)? {
            Constant::Int(value) => Slot::Const(Kind::Int, (value as u32).into()),
            Constant::Long(value) => Slot::Const(Kind::Long, value as u64),
            Constant::Float(value) => Slot::Const(Kind::Float, value.to_bits().into()),
            Constant::Double(value) => Slot::Const(Kind::Double, value.to_bits()),
            entry => {
                let kind = match &entry {
                    Constant::Dynamic { bootstrap, .. } => kind_of(&bootstrap.descriptor),
                    _ => Kind::Ref,
                };
                let constant = self.intern(index, usage::CONSTANT, |code| &mut code.constants, |_| Ok(entry))?;
                let dst = self.out.result(kind)?;
                self.out.emit(Op::LoadConstant { kind, dst, constant });
                return Ok(());
            }
        };
        self.out.push(number);
        Ok(())
    }

    fn field(&mut self, index: u16, is_static: bool, is_put: bool) -> Result<Op> {
        let usage = usage::FIELD + 2 * u8::from(is_static) + u8::from(is_put);
        let field = self.intern(index, usage, |code| &mut code.fields, |pool| pool.member(index))?;
        let out = &mut self.out;
        let kind = kind_of(&out.code.fields[field as usize].descriptor);
        Ok(match (is_static, is_put) {
            (true, false) => Op::GetStatic { kind, dst: out.result(kind)?, field },
            (true, true) => Op::PutStatic { kind, src: out.pop([kind])?[0], field },
            (false, false) => Op::GetField { kind, object: out.pop([Kind::Ref])?[0], dst: out.result(kind)?, field },
            (false, true) => {
                let [object, src] = out.pop([Kind::Ref, kind])?;
                Op::PutField { kind, src, object, field }
            }
        })
    }

    fn arguments(&mut self, kinds: &[Kind]) -> Result<Args> {
        let mut args = SmallVec::<[(Kind, Reg); 8]>::new();
        self.out.pop_each(kinds, |index, reg| args.push((kinds[index], reg)))?;
        Ok(self.out.code.add_args(args))
    }

    fn call(&mut self, descriptor: &str, has_receiver: bool) -> Result<(Args, Option<(Kind, Reg)>)> {
        let receiver = has_receiver.then_some(Kind::Ref);
        let kinds: SmallVec<[Kind; 16]> =
            receiver.into_iter().chain(bytecode::parameters(descriptor).map(kind_of)).collect();
        let args = self.arguments(&kinds)?;
        let result = Type::of(bytecode::result(descriptor)).map(Type::kind);
        Ok((args, result.map(|kind| self.out.result(kind).map(|reg| (kind, reg))).transpose()?))
    }

    /// Pops the two operands that start at depth `base`. If they `commute`, a constant on the left
    /// changes sides, which the last result reports.
    fn operands(&mut self, base: usize, kind: Kind, commute: bool) -> Result<(Reg, Operand, bool)> {
        let left = base;
        let right = base + kind.width();
        let exchange = commute && self.out.immediate(left).is_some() && self.out.immediate(right).is_none();
        let (left, right) = if exchange { (right, left) } else { (left, right) };
        let operands = (self.out.register(left)?, self.out.operand(right)?, exchange);
        self.out.truncate(base);
        Ok(operands)
    }

    fn branch(&mut self, condition: Condition, kind: Kind, target: u32) -> Result<()> {
        let base = self.out.below(2 * kind.width())?;
        self.out.settle(base)?;
        let (lhs, rhs, exchanged) = self.operands(base, kind, true)?;
        let condition = if exchanged { condition.mirrored() } else { condition };
        let target = self.target(self.listing.index(target))?;
        self.out.emit(Op::Branch { condition, kind, lhs, rhs, target });
        Ok(())
    }

    fn switch(&mut self, cases: &[(i32, u32)], default: u32) -> Result<()> {
        self.out.settle(self.out.below(1)?)?;
        let [src] = self.out.pop([Kind::Int])?;
        let mut label = |offset| self.target(self.listing.index(offset));
        let cases = cases.iter().map(|&(key, offset)| Ok((key, label(offset)?))).collect::<Result<_>>()?;
        let table = SwitchTable { cases, default: label(default)? };
        self.out.emit(Op::Switch { src, table: self.out.code.switches.len() as Index });
        self.out.code.switches.push(table);
        Ok(())
    }

    pub(super) fn leave(&mut self, kind: Option<Kind>) -> Result<()> {
        if let Some(to @ (Type::Boolean | Type::Byte | Type::Char | Type::Short)) = self.result
            && !self.file.trusted
            && !self.fits(self.out.slots()[self.out.below(1)?], to)
        {
            let [src] = self.out.pop([Kind::Int])?;
            let dst = self.out.result(Kind::Int)?;
            self.out.emit(Op::narrow(to, dst, src));
        }
        let value = kind.map(|kind| self.out.pop([kind]).map(|[reg]| (kind, reg))).transpose()?;
        if let Some(object) = self.lock {
            self.out.emit(Op::MonitorExit { object });
        }
        self.out.emit(Op::Return { value });
        Ok(())
    }

    /// Whether an int is known to be in the range of `narrow`, as a result must be (JVMS `ireturn`).
    fn fits(&self, value: Slot, narrow: Type) -> bool {
        match value {
            Slot::Const(_, bits) => narrow.holds(bits as i32),
            Slot::Reg(_, reg) => self.out.producer(reg).and_then(|op| self.out.code.result_type(op)) == Some(narrow),
            _ => false,
        }
    }
}
