//! The type rules of the instructions that name no field or method (JVMS 4.10.1.9).

use bytecode::{Kind, RefType, Type};

use super::Verifier;
use super::frame::Value;
use crate::instruction::{Instruction, reject};
use crate::pool::tag;
use crate::reader::Result;

/// What an operand of this kind must be assignable to.
fn operand(kind: Kind) -> Value {
    if kind == Kind::Ref { Value::OBJECT } else { Value::Number(kind) }
}

impl Verifier<'_, '_> {
    /// Applies instruction `index` to the frame, and says whether that changed the locals.
    pub(super) fn step(&mut self, index: usize) -> Result<bool> {
        use Instruction as I;
        match self.listing.instructions[index] {
            I::Nop | I::Goto(_) => {}
            I::Const(Kind::Ref, _) => self.push(Value::Null),
            I::Const(kind, _) => self.push(Value::Number(kind)),
            I::Ldc { index, width } => self.load_constant(index, width)?,
            I::Load(kind, slot) => self.local(kind, slot).map(|value| self.push(value))?,
            I::Store(kind, slot) => return self.store(kind, slot.into()).map(|()| true),
            I::Increment(slot, _) => _ = self.local(Kind::Int, slot)?,
            I::ArrayLoad(element) => {
                self.pop(Value::INT)?;
                self.pop_array(Some(element)).map(|value| self.push(value))?;
            }
            I::ArrayStore(element) => {
                self.pop(operand(element.kind()))?;
                self.pop(Value::INT)?;
                self.pop_array(Some(element))?;
            }
            I::ArrayLength => self.pop_array(None).map(|_| self.push(Value::INT))?,
            I::Pop(count) => self.group(0, count).map(|base| self.frame.stack.truncate(base))?,
            I::Dup { count, under } => {
                let top = self.group(0, count)?;
                let base = self.group(count, under)?;
                self.frame.stack.extend_from_within(top..);
                self.frame.stack[base..].rotate_right(count);
            }
            I::Swap => {
                let top = self.group(0, 1)?;
                let base = self.group(1, 1)?;
                self.frame.stack.swap(top, base);
            }
            I::Binary(op, kind) => self.compute(&[if op.is_shift() { Kind::Int } else { kind }, kind], kind)?,
            I::Negate(kind) => self.compute(&[kind], kind)?,
            I::Convert(from, to) => self.compute(&[from], to.kind())?,
            I::Compare { kind, .. } => self.compute(&[kind, kind], Kind::Int)?,
            I::If { kind, unary, .. } => (usize::from(unary)..2).try_for_each(|_| self.pop_kind(kind).map(drop))?,
            I::Switch { .. } => _ = self.pop(Value::INT)?,
            I::Jsr(_) => self.push(Value::Address(index as u32 + 1)),
            I::Ret(_) => {}
            I::Return(kind) => self.leave(kind)?,
            I::Throw => {
                let throwable = self.types.named("java/lang/Throwable");
                self.pop(Value::Object(throwable))?;
            }
            I::Field { index, is_static, is_put } => self.field(index, is_static, is_put)?,
            I::Invoke { kind, index, slots } => return self.invoke(kind, index, slots),
            I::InvokeDynamic(index) => self.invoke_dynamic(index)?,
            I::New(index) => return self.new_object(index).map(|()| true),
            I::NewPrimitiveArray(element) => self.new_array(&format!("[{}", element.descriptor()), 1)?,
            I::NewReferenceArray(index) => {
                let element = self.class_operand(index)?;
                self.new_array(&format!("[{}", bytecode::class_descriptor(self.types.name(element))), 1)?;
            }
            I::NewMultiArray { index, dimensions } => {
                self.class_operand(index)?;
                self.new_array(self.file.pool.class(index)?, dimensions.into())?;
            }
            I::CheckCast(index) => {
                self.pop(Value::OBJECT)?;
                self.class_operand(index).map(|class| self.push(Value::Object(class)))?;
            }
            I::InstanceOf(index) => self.class_operand(index).and_then(|_| self.compute(&[Kind::Ref], Kind::Int))?,
            I::MonitorEnter | I::MonitorExit => _ = self.pop_kind(Kind::Ref)?,
        }
        Ok(false)
    }

    /// Like [`Self::step`], and also checks the size of the stack.
    pub(super) fn execute(&mut self, index: usize) -> Result<bool> {
        let changed = self.step(index)?;
        if self.frame.stack.len() > self.body.max_stack {
            return reject(format!("the operand stack grows beyond its declared size of {}", self.body.max_stack));
        }
        self.budget.spend(if changed { self.frame.size() / 8 } else { 1 })?;
        Ok(changed)
    }

    pub(super) fn push(&mut self, value: Value) {
        self.frame.stack.push(value);
        if value.is_wide() {
            self.frame.stack.push(Value::Half);
        }
    }

    pub(super) fn pop_any(&mut self) -> Result<Value> {
        let stack = &mut self.frame.stack;
        match stack.pop().and_then(|top| if top == Value::Half { stack.pop() } else { Some(top) }) {
            Some(value) => Ok(value),
            None => reject("the operand stack underflows"),
        }
    }

    pub(super) fn expect(&mut self, found: Value, expected: Value) -> Result<Value> {
        if found == expected || found.is_assignable(expected, self.types)? {
            return Ok(found);
        }
        self.mismatch(&format!("{} on the stack", expected.describe(self.types)), found)
    }

    pub(super) fn pop(&mut self, expected: Value) -> Result<Value> {
        let found = self.pop_any()?;
        self.expect(found, expected)
    }

    /// Pops a value that, if it is a reference, need not be initialized.
    fn pop_kind(&mut self, kind: Kind) -> Result<Value> {
        let found = self.pop_any()?;
        if found.kind() == Some(kind) { Ok(found) } else { self.expect(found, operand(kind)) }
    }

    /// Pops `operands`, the first from the top, and pushes a number.
    fn compute(&mut self, operands: &[Kind], result: Kind) -> Result<()> {
        operands.iter().try_for_each(|&kind| self.pop(operand(kind)).map(drop))?;
        self.push(Value::Number(result));
        Ok(())
    }

    /// Where the `count` slots under the top `skip` start. They must hold whole, usable values.
    fn group(&self, skip: usize, count: usize) -> Result<usize> {
        let Some(base) = self.frame.stack.len().checked_sub(skip + count) else {
            return reject("the operand stack underflows");
        };
        match &self.frame.stack[base..base + count] {
            [found @ (Value::Half | Value::Top), ..] | [_, found @ Value::Top] => {
                self.mismatch("a whole value", *found)
            }
            _ => Ok(base),
        }
    }

    fn local(&self, kind: Kind, slot: u16) -> Result<Value> {
        match self.frame.local(slot.into()) {
            found if found.kind() == Some(kind) => Ok(found),
            found => self.mismatch(&format!("{} in local {slot}", operand(kind).describe(self.types)), found),
        }
    }

    fn store(&mut self, kind: Kind, slot: usize) -> Result<()> {
        let is_address = kind == Kind::Ref && matches!(self.frame.stack.last(), Some(Value::Address(_)));
        let value = if is_address { self.pop_any()? } else { self.pop_kind(kind)? };
        if slot + kind.width() > self.body.max_locals {
            return reject(format!("local {slot} is beyond the {} that the method declares", self.body.max_locals));
        }
        self.frame.set_local(slot, value);
        Ok(())
    }

    /// Pops an array of `element`s, or of anything, and returns what loading from it gives.
    fn pop_array(&mut self, element: Option<Type>) -> Result<Value> {
        let fits =
            |actual| element.is_none_or(|wanted| actual == wanted || (actual, wanted) == (Type::Boolean, Type::Byte));
        let array = match self.pop_any()? {
            Value::Null => None,
            Value::Object(array) if self.types.is_array(array, fits) => Some(array),
            found => {
                let expected = element.map_or("an array".to_owned(), |element| format!("{}[]", element.keyword()));
                return self.mismatch(&format!("{expected} on the stack"), found);
            }
        };
        Ok(match element {
            Some(Type::Ref) => array.and_then(|array| self.types.component(array)).map_or(Value::Null, Value::Object),
            _ => Value::Number(element.map_or(Kind::Int, Type::kind)),
        })
    }

    pub(super) fn expect_entry(&self, index: u16, tags: &[u8], what: &str) -> Result<()> {
        if tags.contains(&self.file.pool.tag(index)) {
            return Ok(());
        }
        reject(format!("constant pool entry {index} is not {what}"))
    }

    pub(super) fn class_operand(&mut self, index: u16) -> Result<RefType> {
        self.expect_entry(index, &[tag::CLASS], "a class")?;
        Ok(self.types.named(self.file.pool.class(index)?))
    }

    fn load_constant(&mut self, index: u16, width: usize) -> Result<()> {
        let descriptor = match self.file.pool.tag(index) {
            tag::INTEGER => "I",
            tag::LONG => "J",
            tag::FLOAT => "F",
            tag::DOUBLE => "D",
            tag::STRING => "Ljava/lang/String;",
            tag::CLASS if self.file.major >= 49 => "Ljava/lang/Class;",
            tag::METHOD_TYPE => "Ljava/lang/invoke/MethodType;",
            tag::METHOD_HANDLE => "Ljava/lang/invoke/MethodHandle;",
            tag::DYNAMIC => self.file.pool.signature(index)?.1,
            _ => return reject(format!("constant pool entry {index} is not a loadable constant")),
        };
        let value = Value::of(descriptor, self.types);
        if value.is_wide() != (width == 2) {
            return reject(format!("constant pool entry {index} has the wrong size for this instruction"));
        }
        self.push(value);
        Ok(())
    }

    fn leave(&mut self, kind: Option<Kind>) -> Result<()> {
        let declared = bytecode::result(&self.method.descriptor);
        if Type::of(declared).map(Type::kind) != kind {
            return reject(format!("wrong return instruction for a result of {}", bytecode::source_name(declared)));
        }
        if self.frame.must_construct {
            return reject("the constructor returns without calling super() or this()");
        }
        let result = Value::of(declared, self.types);
        kind.map_or(Ok(()), |_| self.pop(result).map(drop))
    }

    fn new_object(&mut self, index: u16) -> Result<()> {
        let class = self.class_operand(index)?;
        let object = Value::Uninitialized(self.offset);
        if self.types.name(class).starts_with('[') {
            return reject("new cannot make an array");
        }
        // An object from an earlier pass must not count as initialized along with this one.
        if self.frame.stack.contains(&object) {
            return reject("the stack still holds an uninitialized object from this instruction");
        }
        self.frame.replace(object, Value::Top);
        self.push(object);
        Ok(())
    }

    fn new_array(&mut self, name: &str, lengths: usize) -> Result<()> {
        let dimensions = name.bytes().take_while(|&byte| byte == b'[').count();
        if lengths == 0 || lengths > dimensions || dimensions > 255 {
            return reject(format!("cannot allocate {lengths} of {dimensions} dimensions"));
        }
        (0..lengths).try_for_each(|_| self.pop(Value::INT).map(drop))?;
        let array = self.types.named(name);
        self.push(Value::Object(array));
        Ok(())
    }
}
