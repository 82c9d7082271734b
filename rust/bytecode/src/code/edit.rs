//! What both front ends need in order to build operations and to finish them afterwards.

use crate::{BinaryOp, Code, Condition, Kind, Op, Operand, Pc, Reg, Type};

impl BinaryOp {
    pub const fn commutes(self) -> bool {
        matches!(self, BinaryOp::Add | BinaryOp::Mul | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
    }
}

impl Condition {
    /// The condition that gives the same answer with its operands exchanged.
    pub const fn mirrored(self) -> Condition {
        match self {
            Condition::Lt => Condition::Gt,
            Condition::Ge => Condition::Le,
            Condition::Gt => Condition::Lt,
            Condition::Le => Condition::Ge,
            symmetric => symmetric,
        }
    }
}

impl Op {
    /// Reduces an `Int` to the range of `to`, which is `Boolean`, `Byte`, `Char` or `Short`.
    pub const fn narrow(to: Type, dst: Reg, src: Reg) -> Op {
        match to {
            Type::Boolean => Op::Binary { op: BinaryOp::And, kind: Kind::Int, dst, lhs: src, rhs: Operand::Imm(1) },
            _ => Op::Convert { from: Kind::Int, to, dst, src },
        }
    }

    /// The register of [`Op::definition`], for redirecting the result.
    pub fn destination_mut(&mut self) -> Option<&mut Reg> {
        match self {
            Op::Move { dst, .. }
            | Op::Const { dst, .. }
            | Op::LoadConstant { dst, .. }
            | Op::Negate { dst, .. }
            | Op::Convert { dst, .. }
            | Op::Binary { dst, .. }
            | Op::Compare { dst, .. }
            | Op::New { dst, .. }
            | Op::NewArray { dst, .. }
            | Op::NewMultiArray { dst, .. }
            | Op::ArrayLength { dst, .. }
            | Op::ArrayLoad { dst, .. }
            | Op::GetField { dst, .. }
            | Op::GetStatic { dst, .. }
            | Op::InstanceOf { dst, .. }
            | Op::Invoke { result: Some((_, dst)), .. }
            | Op::InvokeDynamic { result: Some((_, dst)), .. } => Some(dst),
            _ => None,
        }
    }
}

impl Code {
    /// The declared type of what `op` produces, where that says more than its kind.
    pub fn result_type(&self, op: &Op) -> Option<Type> {
        match *op {
            Op::Convert { to: ty, .. } | Op::ArrayLoad { element: ty, .. } => Some(ty),
            Op::InstanceOf { .. } => Some(Type::Boolean),
            Op::GetField { field, .. } | Op::GetStatic { field, .. } => {
                Type::of(&self.fields[field as usize].descriptor)
            }
            Op::Invoke { method, .. } => Type::of(crate::result(&self.methods[method as usize].descriptor)),
            _ => None,
        }
    }

    /// Replaces every register that the code names.
    pub fn rename_registers(&mut self, mut rename: impl FnMut(Reg) -> Reg) {
        let mut apply = |reg: &mut Reg| *reg = rename(*reg);
        for op in &mut self.ops {
            op.destination_mut().map(&mut apply);
            match op {
                Op::Binary { lhs, rhs: Operand::Reg(rhs), .. }
                | Op::Branch { lhs, rhs: Operand::Reg(rhs), .. }
                | Op::Compare { lhs, rhs, .. }
                | Op::ArrayLoad { array: lhs, index: rhs, .. }
                | Op::PutField { object: lhs, src: rhs, .. } => [lhs, rhs].into_iter().for_each(&mut apply),
                Op::ArrayStore { src, array, index, .. } => [src, array, index].into_iter().for_each(&mut apply),
                Op::Move { src, .. }
                | Op::Negate { src, .. }
                | Op::Convert { src, .. }
                | Op::Binary { lhs: src, .. }
                | Op::Branch { lhs: src, .. }
                | Op::Switch { src, .. }
                | Op::Return { value: Some((_, src)) }
                | Op::Throw { src }
                | Op::NewArray { length: src, .. }
                | Op::ArrayLength { array: src, .. }
                | Op::FillArray { array: src, .. }
                | Op::GetField { object: src, .. }
                | Op::PutStatic { src, .. }
                | Op::CheckCast { src, .. }
                | Op::InstanceOf { src, .. }
                | Op::MonitorEnter { object: src }
                | Op::MonitorExit { object: src } => apply(src),
                _ => {}
            }
        }
        self.arguments.iter_mut().for_each(|(_, reg)| apply(reg));
        self.handlers.iter_mut().filter_map(|handler| handler.exception.as_mut()).for_each(apply);
    }

    /// Replaces the label in every jump, switch and handler with its position.
    pub fn resolve_labels(&mut self, position: impl Fn(Pc) -> Pc) {
        let jumps = self.ops.iter_mut().filter_map(|op| match op {
            Op::Goto { target } | Op::Branch { target, .. } => Some(target),
            _ => None,
        });
        let cases = self
            .switches
            .iter_mut()
            .flat_map(|table| table.cases.iter_mut().map(|(_, target)| target).chain([&mut table.default]));
        let handlers = self.handlers.iter_mut().map(|handler| &mut handler.target);
        jumps.chain(cases).chain(handlers).for_each(|target| *target = position(*target));
    }
}
