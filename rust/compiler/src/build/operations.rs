//! Translates one operation of register code.

use bytecode::{BinaryOp, Kind, Op as Bytecode, Pc, Type};
use layout::call::RuntimeCall;
use layout::site::{Reason, Resume};

use super::{Builder, Step};
use crate::ir::{Binary, Cond, Node, Op, Unary, Value};
use crate::world::Source;

impl Builder<'_> {
    pub(super) fn operation(&mut self, source: &Source, pc: Pc) -> Step {
        let env = self.world.env;
        let code = &source.body.code;
        let op = &code.ops[pc as usize];
        let class = |this: &mut Self, index| this.resolved(env.resolved_class(source.id, index));
        let field = |this: &mut Self| this.resolved(env.resolved_field(source.id, pc));
        self.record_operation(source, op);
        let result = match *op {
            Bytecode::Nop => return Ok(()),
            Bytecode::Move { src, .. } => self.get(src),
            Bytecode::Const { kind, bits, .. } => self.graph().constant(kind, bits as i64),
            Bytecode::LoadConstant { kind, constant, .. } => {
                let constant = self.resolved(env.resolved_constant(source.id, constant))?;
                self.folder.graph.known(self.world, kind, constant)
            }

            Bytecode::Negate { kind, src, .. } => self.unary(Unary::Negate, kind, self.get(src)),
            Bytecode::Convert { from, to, src, .. } if from == to.kind() => self.narrow(to, self.get(src)),
            Bytecode::Convert { to, src, .. } => self.unary(Unary::Convert, to.kind(), self.get(src)),
            Bytecode::Binary { op, kind, lhs, rhs, .. } => {
                let rhs = self.operand(if op.is_shift() { Kind::Int } else { kind }, rhs);
                self.arithmetic(op, kind, self.get(lhs), rhs)?
            }
            Bytecode::Compare { unordered, lhs, rhs, .. } => {
                self.emit(Node::new(Op::Compare(unordered), Some(Kind::Int), &[self.get(lhs), self.get(rhs)]))
            }

            Bytecode::Goto { target } => return Err(self.goto(source, target)),
            Bytecode::Branch { condition, kind, lhs, rhs, target } => {
                let cond = Cond::compare(condition, self.get(lhs), self.operand(kind, rhs));
                return self.branch(source, cond, target);
            }
            Bytecode::Switch { src, table } => return self.switch(source, self.get(src), table),
            Bytecode::Return { value } => return Err(self.finish(value.map(|(_, reg)| self.get(reg)))),
            Bytecode::Throw { src } => {
                self.check_non_null(self.get(src))?;
                return Err(self.throw(self.get(src)));
            }

            Bytecode::New { class: index, .. } => {
                let class = class(self, index)?;
                self.new_instance(class)?
            }
            Bytecode::NewArray { class: index, length, .. } => {
                let class = class(self, index)?;
                self.new_array_of(class, self.get(length), Resume::After)?
            }
            Bytecode::NewMultiArray { class: index, lengths, .. } => {
                let class = class(self, index)?;
                let lengths: Vec<Value> = code.args(lengths).iter().map(|&(_, reg)| self.get(reg)).collect();
                self.new_nested_array(class, &lengths)?
            }
            Bytecode::ArrayLength { array, .. } => self.checked_length(self.get(array))?,
            Bytecode::ArrayLoad { element, array, index, .. } => {
                self.load_element(element, self.get(array), self.get(index))?
            }
            Bytecode::ArrayStore { element, src, array, index } => {
                return self.store_element(element, self.get(array), self.get(index), self.get(src));
            }
            Bytecode::FillArray { array, data } => {
                return self.fill_array(self.get(array), &code.array_data[data as usize]);
            }

            Bytecode::GetField { object, .. } => {
                let field = field(self)?;
                self.check_non_null(self.get(object))?;
                self.load_field(self.get(object), field)
            }
            Bytecode::PutField { src, object, .. } => {
                let field = field(self)?;
                self.check_non_null(self.get(object))?;
                self.store_field(self.get(object), field, self.get(src));
                return Ok(());
            }
            Bytecode::GetStatic { .. } => {
                let field = field(self)?;
                self.load_static(field)?
            }
            Bytecode::PutStatic { src, .. } => {
                let field = field(self)?;
                return self.store_static(field, self.get(src));
            }

            Bytecode::Invoke { args, result, .. } | Bytecode::InvokeDynamic { args, result, .. } => {
                let args = code.args(args).iter().map(|&(_, reg)| self.get(reg)).collect();
                return self.invoke(source, args, result);
            }

            Bytecode::CheckCast { src, class: index } => {
                return match env.resolved_class(source.id, index) {
                    Some(class) => self.cast(self.get(src), class),
                    // The interpreter does not resolve the class for null.
                    None => self.guard(!Cond::non_null(self.get(src)), Reason::Unresolved),
                };
            }
            Bytecode::InstanceOf { src, class: index, .. } => match env.resolved_class(source.id, index) {
                Some(class) => self.instance_of(self.get(src), class)?,
                None => self.guard(!Cond::non_null(self.get(src)), Reason::Unresolved).map(|()| self.int(0))?,
            },
            Bytecode::MonitorEnter { object } => return self.monitor(Op::Lock, self.get(object)),
            Bytecode::MonitorExit { object } => return self.monitor(Op::Unlock, self.get(object)),
        };
        if let Some((_, dst)) = op.definition() {
            self.set(dst, result);
        }
        Ok(())
    }

    fn arithmetic(&mut self, op: BinaryOp, kind: Kind, x: Value, y: Value) -> Step<Value> {
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && !kind.is_float() {
            let zero = self.graph().constant(kind, 0);
            self.check(!Cond::equal(y, zero), Reason::DivisionByZero, RuntimeCall::ThrowDivisionByZero, |_| [])?;
        }
        let op = match op {
            BinaryOp::Add => Binary::Add,
            BinaryOp::Sub => Binary::Sub,
            BinaryOp::Mul => Binary::Mul,
            BinaryOp::Div => Binary::Div,
            BinaryOp::Rem => Binary::Rem,
            BinaryOp::And => Binary::And,
            BinaryOp::Or => Binary::Or,
            BinaryOp::Xor => Binary::Xor,
            BinaryOp::Shl => Binary::Shl,
            BinaryOp::Shr => Binary::Shr,
            BinaryOp::Ushr => Binary::Ushr,
        };
        Ok(self.binary(op, x, y))
    }

    /// The value as a place of type `ty` would give it back.
    pub(super) fn narrow(&mut self, ty: Type, value: Value) -> Value {
        match ty {
            Type::Boolean => {
                let one = self.int(1);
                self.binary(Binary::And, value, one)
            }
            Type::Byte | Type::Char | Type::Short => self.unary(Unary::Narrow(ty), Kind::Int, value),
            _ => value,
        }
    }

    fn monitor(&mut self, op: Op, object: Value) -> Step {
        self.check_non_null(object)?;
        self.site(Node::new(op, None, &[object]), Resume::After).map(drop)
    }
}
