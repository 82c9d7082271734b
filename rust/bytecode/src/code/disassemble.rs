//! Register code as text. Positions are shown as source offsets, which is what profiles use.

use std::fmt::{self, Debug};

use crate::{Args, Code, Constant, Index, Kind, MemberRef, Op, Operand, Pc, Reg};

fn lower(word: impl Debug) -> String {
    format!("{word:?}").to_lowercase()
}

fn operand(operand: Operand) -> String {
    match operand {
        Operand::Reg(reg) => format!("r{reg}"),
        Operand::Imm(value) => value.to_string(),
    }
}

fn number(kind: Kind, bits: u64) -> String {
    match kind {
        Kind::Int => (bits as i32).to_string(),
        Kind::Long => format!("{}L", bits as i64),
        Kind::Float => format!("{:?}f", f32::from_bits(bits as u32)),
        Kind::Double => format!("{:?}", f64::from_bits(bits)),
        Kind::Ref => "null".to_owned(),
    }
}

impl fmt::Display for MemberRef {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.descriptor.starts_with('(') { "" } else { ":" };
        write!(out, "{}.{}{separator}{}", self.class.replace('/', "."), self.name, self.descriptor)
    }
}

impl Code {
    /// The operation at `pc` as one line of text.
    pub fn describe(&self, pc: Pc) -> String {
        let op = &self.ops[pc as usize];
        let action = self.action(op);
        op.definition().map_or(action.clone(), |(_, dst)| format!("r{dst} = {action}"))
    }

    fn action(&self, op: &Op) -> String {
        let class = |index: Index| self.classes[index as usize].replace('/', ".");
        let field = |index: Index| &self.fields[index as usize];
        let label = |pc: Pc| self.offsets[pc as usize];
        let list = |args: Args| {
            let name = |&(_, reg): &(Kind, Reg)| format!("r{reg}");
            self.args(args).iter().map(name).collect::<Vec<_>>().join(", ")
        };
        match *op {
            Op::Nop => "nop".to_owned(),
            Op::Move { src, .. } => format!("r{src}"),
            Op::Const { kind, bits, .. } => number(kind, bits),
            Op::LoadConstant { constant, .. } => match &self.constants[constant as usize] {
                Constant::String(text) => format!("{:?}", String::from_utf16_lossy(text)),
                Constant::Class(name) => format!("class {}", name.replace('/', ".")),
                Constant::MethodHandle { member, .. } => format!("handle {member}"),
                Constant::Dynamic { bootstrap, .. } => format!("dynamic {}", bootstrap.name),
                other => format!("{other:?}"),
            },
            Op::Negate { kind, src, .. } => format!("neg.{} r{src}", lower(kind)),
            Op::Convert { from, to, src, .. } => format!("{}-to-{} r{src}", lower(from), lower(to)),
            Op::Binary { op, kind, lhs, rhs, .. } => format!("{}.{} r{lhs}, {}", lower(op), lower(kind), operand(rhs)),
            Op::Compare { kind, lhs, rhs, .. } => format!("compare.{} r{lhs}, r{rhs}", lower(kind)),
            Op::Goto { target } => format!("goto {}", label(target)),
            Op::Branch { condition, kind, lhs, rhs, target } => {
                format!("if-{}.{} r{lhs}, {} goto {}", lower(condition), lower(kind), operand(rhs), label(target))
            }
            Op::Switch { src, table } => {
                let table = &self.switches[table as usize];
                let cases: String = table.cases.iter().map(|&(key, pc)| format!("{key}: {}, ", label(pc))).collect();
                format!("switch r{src} {{{cases}default: {}}}", label(table.default))
            }
            Op::Return { value: None } => "return".to_owned(),
            Op::Return { value: Some((_, src)) } => format!("return r{src}"),
            Op::Throw { src } => format!("throw r{src}"),
            Op::New { class: index, .. } => format!("new {}", class(index)),
            Op::NewArray { class: index, length, .. } => format!("new {} (r{length})", class(index)),
            Op::NewMultiArray { class: index, lengths, .. } => format!("new {} ({})", class(index), list(lengths)),
            Op::ArrayLength { array, .. } => format!("length r{array}"),
            Op::ArrayLoad { element, array, index, .. } => format!("load.{} r{array}[r{index}]", lower(element)),
            Op::ArrayStore { element, src, array, index } => {
                format!("store.{} r{array}[r{index}], r{src}", lower(element))
            }
            Op::FillArray { array, data } => {
                format!("fill r{array}, {} elements", self.array_data[data as usize].length)
            }
            Op::GetField { object, field: index, .. } => format!("get r{object}, {}", field(index)),
            Op::PutField { src, object, field: index, .. } => format!("put r{object}, {}, r{src}", field(index)),
            Op::GetStatic { field: index, .. } => format!("get {}", field(index)),
            Op::PutStatic { src, field: index, .. } => format!("put {}, r{src}", field(index)),
            Op::Invoke { kind, method, args, .. } => {
                format!("invoke-{} {} ({})", lower(kind), self.methods[method as usize], list(args))
            }
            Op::InvokeDynamic { site, args, .. } => {
                let site = &self.call_sites[site as usize];
                format!("invoke-dynamic {}{} ({})", site.name, site.descriptor, list(args))
            }
            Op::CheckCast { src, class: index } => format!("check-cast r{src}, {}", class(index)),
            Op::InstanceOf { src, class: index, .. } => format!("instance-of r{src}, {}", class(index)),
            Op::MonitorEnter { object } => format!("monitor-enter r{object}"),
            Op::MonitorExit { object } => format!("monitor-exit r{object}"),
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (pc, offset) in self.offsets.iter().enumerate() {
            writeln!(out, "{offset:5}: {}", self.describe(pc as Pc))?;
        }
        for handler in &self.handlers {
            let class = handler.class.map_or("any", |index| &self.classes[index as usize]);
            let offset = |pc: Pc| self.offsets[pc as usize];
            let first = offset(handler.start);
            let last = offset(handler.end - 1);
            writeln!(out, "catch {class} in {first}..={last} goto {}", offset(handler.target))?;
        }
        Ok(())
    }
}
