//! The checks and the register code for the instructions that name no field or method.

use bytecode::{ArrayData, Condition, Index, Kind, Op, RefType, SwitchTable, Type};

use super::finish::Place;
use super::frame::Value;
use super::operands::suits;
use super::translator::{Fact, Key, Translator};
use crate::instruction::{Instruction, Shape, Source, VReg};
use crate::reader::{Result, reject};

const INT: Value = Value::Number(Kind::Int);

impl Translator<'_> {
    /// Checks and emits an instruction, and says whether control continues with the next.
    pub(super) fn instruction(&mut self, instruction: &Instruction) -> Result<bool> {
        use Instruction as I;
        let fact = std::mem::replace(&mut self.fact, Fact::None);
        let op = match *instruction {
            I::Nop => return Ok(true),
            I::Move { shape, dst, src } => return self.copy(shape, dst, src).map(|()| true),
            I::Const(dst, bits) => return self.constant(dst, Value::Const(bits), (bits as u32).into()).map(|()| true),
            I::ConstWide(dst, bits) => {
                return self.constant(dst, Value::WideConst(bits.try_into().ok()), bits as u64).map(|()| true);
            }
            I::MoveResult(..) => return reject("move-result does not follow a call"),
            I::MoveException(_) => return reject("move-exception is reached without an exception"),
            I::Return(value) => self.leave(value)?,
            I::Load { what, dst, index } => self.load(what, dst, index)?,
            I::MonitorEnter(object) => self.lock(object)?,
            I::MonitorExit(object) => {
                self.frame.locks = self.frame.locks.and_then(|depth| depth.checked_sub(1));
                Op::MonitorExit { object: self.read(object, Kind::Ref)? }
            }
            I::CheckCast { object, class } => {
                let src = self.read_object(object, RefType::OBJECT)?;
                let (class, ty) = self.class_operand(class)?;
                self.write(object, Value::Object(ty))?;
                Op::CheckCast { src, class }
            }
            I::InstanceOf { dst, object, class } => {
                let src = self.read_object(object, RefType::OBJECT)?;
                let (class, ty) = self.class_operand(class)?;
                let alias = if let Fact::Copied { dst, src } = fact
                    && dst == object
                {
                    src
                } else {
                    object
                };
                self.fact = Fact::Tested { result: dst, objects: [object, alias], class: ty };
                Op::InstanceOf { dst: self.write(dst, Value::Bit)?, src, class }
            }
            I::ArrayLength { dst, array } => {
                Op::ArrayLength { array: self.read_array(array, |_| true)?.0, dst: self.write(dst, INT)? }
            }
            I::New { dst, class } => self.new_object(dst, class)?,
            I::NewArray { dst, length, class } => {
                let length = self.read(length, Kind::Int)?;
                let (class, ty) = self.array_operand(class)?;
                Op::NewArray { dst: self.write(dst, Value::Object(ty))?, class, length }
            }
            I::FilledNewArray { class, ref elements } => self.filled_array(class, elements)?,
            I::FillArray { array, width, bytes } => {
                let (array, _) = self.read_array(array, |element| element != Type::Ref && element.size() == width)?;
                let length = bytes.len().checked_div(width).unwrap_or(0) as u32;
                self.budget.spend(bytes.len() / 8)?;
                let entry = || Ok(ArrayData { length, bytes: bytes.to_vec() });
                Op::FillArray { array, data: self.intern(Key::Data(self.offset), |code| &mut code.array_data, entry)? }
            }
            I::Throw(src) => {
                let throwable = self.types.named("java/lang/Throwable");
                Op::Throw { src: self.read_object(src, throwable)? }
            }
            I::Goto(target) => self.flow_to(target).map(|()| Op::Goto { target })?,
            I::Switch { src, ref cases } => {
                let src = self.read(src, Kind::Int)?;
                let table = self.code.switches.len() as Index;
                instruction.targets().chain([self.next]).try_for_each(|target| self.flow_to(target))?;
                self.code.switches.push(SwitchTable { cases: cases.clone(), default: self.next });
                Op::Switch { src, table }
            }
            I::Compare { kind, unordered, dst, lhs, rhs } => {
                let lhs = self.read(lhs, kind)?;
                let operand = self.operand(Source::Reg(rhs), kind)?;
                if kind == Kind::Long {
                    self.fact = Fact::Compared { result: dst, lhs, rhs: operand };
                }
                Op::Compare { kind, unordered, lhs, rhs: self.read(rhs, kind)?, dst: self.write(dst, INT)? }
            }
            I::If { condition, lhs, rhs, target } => self.branch(condition, lhs, rhs, target, fact)?,
            I::Element { access, is_put, value, array, index } => self.element(access, is_put, value, array, index)?,
            I::Field { access, is_put, value, object, field } => self.field(access, is_put, value, object, field)?,
            I::Invoke { call, method, ref args } => self.invoke(call, method, args)?,
            I::InvokeCustom { site, ref args } => self.invoke_custom(site, args)?,
            I::Negate { kind, dst, src } => {
                Op::Negate { kind, src: self.read(src, kind)?, dst: self.write(dst, Value::Number(kind))? }
            }
            I::Convert { from, to, dst, src } => {
                Op::Convert { from, to, src: self.read(src, from)?, dst: self.write(dst, Value::Number(to.kind()))? }
            }
            I::Binary { op, kind, dst, lhs, rhs } => {
                let exchange =
                    op.commutes() && self.immediate(rhs, kind).is_none() && self.immediate(lhs, kind).is_some();
                let (lhs, rhs) = if exchange { (rhs, lhs) } else { (lhs, rhs) };
                let lhs = self.in_register(lhs, kind)?;
                let rhs = self.operand(rhs, if op.is_shift() { Kind::Int } else { kind })?;
                Op::Binary { op, kind, dst: self.write(dst, Value::Number(kind))?, lhs, rhs }
            }
        };
        self.emit(op);
        Ok(op.falls_through())
    }

    fn constant(&mut self, reg: VReg, value: Value, bits: u64) -> Result<()> {
        self.write(reg, value)?;
        value
            .kinds()
            .iter()
            .try_for_each(|&kind| self.reg(reg, kind).map(|dst| self.emit(Op::Const { kind, dst, bits })))
    }

    /// As in ART, an unusable value may be copied: only using it is an error.
    fn copy(&mut self, shape: Shape, dst: VReg, src: VReg) -> Result<()> {
        let value = self.frame.get(src);
        if value != Value::Conflict && !value.kinds().iter().any(|&kind| Shape::of(kind) == shape) {
            return self.mismatch("a value that suits the move", src);
        }
        self.write(dst, value)?;
        self.fact = Fact::Copied { dst, src };
        for &kind in value.kinds() {
            let op = Op::Move { kind, dst: self.reg(dst, kind)?, src: self.reg(src, kind)? };
            self.emit(op);
        }
        Ok(())
    }

    fn lock(&mut self, object: VReg) -> Result<Op> {
        let object = self.read(object, Kind::Ref)?;
        if let Some(level) = self.frame.locks {
            let dst = self.registers.get(Place::Lock(level), Kind::Ref)?;
            self.emit(Op::Move { kind: Kind::Ref, dst, src: object });
            self.frame.locks = level.checked_add(1);
        }
        Ok(Op::MonitorEnter { object })
    }

    fn leave(&mut self, value: Option<(Shape, VReg)>) -> Result<Op> {
        let declared = bytecode::result(&self.method.descriptor);
        if Type::of(declared).map(|ty| Shape::of(ty.kind())) != value.map(|(shape, _)| shape) {
            return reject(format!("wrong return instruction for a result of {}", bytecode::source_name(declared)));
        } else if self.frame.must_construct {
            return reject("the constructor returns without calling another");
        }
        let (Some((_, reg)), Some(ty)) = (value, Type::of(declared)) else { return Ok(Op::Return { value: None }) };
        let (kind, mut src) = self.read_typed(reg, declared)?;
        let found = self.frame.get(reg);
        // Callers rely on a narrow result being in its range.
        if ty.size() < 4 && !found.is_bit() && !matches!(found, Value::Const(value) if ty.holds(value)) {
            let dst = self.registers.get(Place::Scratch(1), kind)?;
            self.emit(Op::narrow(ty, dst, src));
            src = dst;
        }
        Ok(Op::Return { value: Some((kind, src)) })
    }

    fn branch(&mut self, condition: Condition, lhs: VReg, rhs: Source, target: u32, fact: Fact) -> Result<Op> {
        let is_equality = matches!(condition, Condition::Eq | Condition::Ne);
        let is_reference = |source| matches!(source, Source::Reg(reg) if self.frame.get(reg).kinds() == [Kind::Ref]);
        let kind =
            if is_equality && (is_reference(Source::Reg(lhs)) || is_reference(rhs)) { Kind::Ref } else { Kind::Int };
        let tests = |result| (lhs, rhs) == (result, Source::Literal(0));
        let op = match fact {
            Fact::Compared { result, lhs, rhs } if tests(result) => {
                Op::Branch { condition, kind: Kind::Long, lhs, rhs, target }
            }
            _ => Op::Branch { condition, kind, lhs: self.read(lhs, kind)?, rhs: self.operand(rhs, kind)?, target },
        };
        match fact {
            Fact::Tested { result, objects, class } if tests(result) && is_equality => {
                let mut other = self.frame.clone();
                objects.into_iter().try_for_each(|object| self.narrow(object, class))?;
                if condition == Condition::Eq {
                    std::mem::swap(&mut self.frame, &mut other);
                }
                self.flow_to(target)?;
                self.frame = other;
            }
            _ => self.flow_to(target)?,
        }
        Ok(op)
    }

    /// Adds what a successful `instance-of` proves. Optimised DEX relies on it instead of casting.
    fn narrow(&mut self, reg: VReg, class: RefType) -> Result<()> {
        let Value::Object(before) = self.frame.get(reg) else { return Ok(()) };
        let mut after = Value::Impossible;
        for member in self.types.members(before) {
            let arrays = [member, class].map(|ty| self.types.name(ty).starts_with('['));
            let narrowed = match self.types.is_assignable(member, class) {
                Ok(true) => member,
                _ if arrays == [true, false] => member,
                // No object belongs to two unrelated classes.
                Ok(false) if arrays == [false; 2] && self.types.is_assignable(class, member) == Ok(false) => continue,
                _ => class,
            };
            after = after.join(Value::Object(narrowed), &mut self.types);
        }
        self.write(reg, after).map(drop)
    }

    fn new_object(&mut self, dst: VReg, class: u32) -> Result<Op> {
        let (class, ty) = self.class_operand(class)?;
        if self.types.name(ty).starts_with('[') {
            return reject("new-instance cannot make an array");
        }
        // An object from an earlier pass must not count as initialized along with this one.
        let object = Value::Uninitialized(self.offset, ty);
        self.frame.replace(object, Value::Conflict);
        Ok(Op::New { dst: self.write(dst, object)?, class })
    }

    fn array_operand(&mut self, index: u32) -> Result<(Index, RefType)> {
        let (class, ty) = self.class_operand(index)?;
        if self.types.is_array(ty, |_| true) { Ok((class, ty)) } else { reject("the class is not an array class") }
    }

    fn filled_array(&mut self, class: u32, elements: &[VReg]) -> Result<Op> {
        let (class, ty) = self.array_operand(class)?;
        let Some(element @ (Type::Int | Type::Ref)) = Type::of(&self.types.name(ty)[1..]) else {
            return reject("filled-new-array takes only ints and references");
        };
        let array = self.registers.get(Place::Scratch(0), Kind::Ref)?;
        let length = self.in_register(Source::Literal(elements.len() as i32), Kind::Int)?;
        self.emit(Op::NewArray { dst: array, class, length });
        for (&reg, position) in elements.iter().zip(0..) {
            let (_, src) = self.read_typed(reg, element.descriptor())?;
            let index = self.in_register(Source::Literal(position), Kind::Int)?;
            self.emit(Op::ArrayStore { element, src, array, index });
        }
        Ok(self.result(Value::Object(ty))?.map_or(Op::Nop, |(kind, dst)| Op::Move { kind, dst, src: array }))
    }

    fn element(&mut self, access: Type, is_put: bool, value: VReg, array: VReg, index: VReg) -> Result<Op> {
        // Only the array tells an int from a float, so all the classes that it may have must agree.
        let actual = match self.frame.get(array) {
            Value::Object(ty) => self.types.name(ty).strip_prefix('[').and_then(Type::of).unwrap_or(access),
            _ => access,
        };
        let (array, ty) = self.read_array(array, |element| element == actual && suits(access, element))?;
        let index = self.read(index, Kind::Int)?;
        let element = if actual == Type::Boolean { Type::Byte } else { actual };
        let Some(ty) = ty else {
            // This always throws, and nothing says which kind its value would have.
            let dst = self.registers.get(Place::Scratch(1), element.kind())?;
            self.emit(Op::ArrayLoad { element, dst, array, index });
            return Ok(Op::Throw { src: array });
        };
        if is_put {
            return Ok(Op::ArrayStore { element, src: self.read_typed(value, element.descriptor())?.1, array, index });
        }
        let loaded = self.types.component(ty).map_or(Value::Number(element.kind()), Value::Object);
        Ok(Op::ArrayLoad { element, dst: self.write(value, loaded)?, array, index })
    }
}
