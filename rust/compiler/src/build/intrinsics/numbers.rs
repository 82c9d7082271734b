//! Intrinsics of `Math` and of the wrapper classes.

use bytecode::{Kind, Op as Bytecode, Type};
use layout::class::MethodId;

use super::{Builder, Outcome, Stop};
use crate::cpu;
use crate::env::{self, MethodFacts, ObjectId};
use crate::ir::{Binary, Cond, Node, Op, Stamp, Unary, Value};

impl Builder<'_> {
    pub(super) fn math(&mut self, name: &str, method: &MethodFacts, args: &[Value]) -> Outcome {
        let kind = method.result.filter(|&kind| method.parameters.iter().all(|&other| other == kind));
        let op = match (name, kind.ok_or(Stop::Declined)?) {
            ("abs", _) => Op::Unary(Unary::Abs),
            ("sqrt", _) => Op::Unary(Unary::Sqrt),
            ("floor", _) => Op::Unary(Unary::Floor),
            ("ceil", _) => Op::Unary(Unary::Ceil),
            ("rint", _) => Op::Unary(Unary::Rint),
            ("min", _) => Op::Binary(Binary::Min),
            ("max", _) => Op::Binary(Binary::Max),
            ("multiplyHigh", _) => Op::Binary(Binary::MulHigh),
            ("unsignedMultiplyHigh", _) => Op::Binary(Binary::UnsignedMulHigh),
            ("fma", _) => Op::Fma,
            ("addExact", kind) => return self.exact(Binary::Add, kind, args[0], args[1]),
            ("subtractExact", kind) => return self.exact(Binary::Sub, kind, args[0], args[1]),
            ("multiplyExact", kind) => return self.exact(Binary::Mul, kind, args[0], args[1]),
            _ => return Err(Stop::Declined),
        };
        let needs_extension = matches!(op, Op::Fma | Op::Unary(Unary::Floor | Unary::Ceil | Unary::Rint));
        if needs_extension && !cpu::has_rounding_and_fma() {
            return Err(Stop::Declined);
        }
        Ok(self.emit(Node::new(op, kind, args)))
    }

    /// An operation that leaves overflow to the real method, which throws.
    fn exact(&mut self, op: Binary, kind: Kind, x: Value, y: Value) -> Outcome {
        let result = self.binary(op, x, y);
        let fits = if kind == Kind::Int {
            let [x, y, widened] = [x, y, result].map(|value| self.unary(Unary::Convert, Kind::Long, value));
            Cond::equal(self.binary(op, x, y), widened)
        } else if op == Binary::Mul {
            let count = self.int(63);
            Cond::equal(self.binary(Binary::MulHigh, x, y), self.binary(Binary::Shr, result, count))
        } else {
            // A sum has overflowed if its sign differs from that of both terms. A difference is checked as the sum
            // x = y + (x - y).
            let (sum, terms) = if op == Binary::Add { (result, [x, y]) } else { (x, [y, result]) };
            let [first, second] = terms.map(|term| self.binary(Binary::Xor, sum, term));
            !Cond::less(self.binary(Binary::And, first, second), self.graph().long(0))
        };
        self.require(fits)?;
        Ok(result)
    }

    pub(super) fn bits(&mut self, name: &str, args: &[Value]) -> Outcome {
        let x = *args.first().ok_or(Stop::Declined)?;
        let kind = self.graph().kind(x);
        Ok(match name {
            "floatToRawIntBits" => self.unary(Unary::Reinterpret, Kind::Int, x),
            "doubleToRawLongBits" => self.unary(Unary::Reinterpret, Kind::Long, x),
            "intBitsToFloat" => self.unary(Unary::Reinterpret, Kind::Float, x),
            "longBitsToDouble" => self.unary(Unary::Reinterpret, Kind::Double, x),
            "bitCount" => self.unary(Unary::BitCount, Kind::Int, x),
            "numberOfLeadingZeros" => self.unary(Unary::LeadingZeros, Kind::Int, x),
            "numberOfTrailingZeros" => self.unary(Unary::TrailingZeros, Kind::Int, x),
            "reverseBytes" => self.unary(Unary::ReverseBytes, kind, x),
            "rotateLeft" => self.binary(Binary::RotateLeft, x, args[1]),
            "rotateRight" => {
                let count = self.unary(Unary::Negate, Kind::Int, args[1]);
                self.binary(Binary::RotateLeft, x, count)
            }
            _ => return Err(Stop::Declined),
        })
    }

    pub(super) fn swap_two_bytes(&mut self, method: &MethodFacts, x: Value) -> Value {
        let swapped = self.unary(Unary::ReverseBytes, Kind::Int, x);
        let half = self.int(16);
        self.binary(if method.descriptor.ends_with('C') { Binary::Ushr } else { Binary::Shr }, swapped, half)
    }

    /// `valueOf` as one node, so that unboxing can see through it.
    pub(super) fn boxed(&mut self, id: MethodId, method: &MethodFacts, args: &[Value]) -> Outcome {
        let node = self.box_node(id, method, args).ok_or(Stop::Declined)?;
        Ok(self.emit(node))
    }

    fn box_node(&mut self, id: MethodId, method: &MethodFacts, args: &[Value]) -> Option<Node> {
        let world = self.world;
        let class = method.holder;
        let &[value] = args else { return None };
        let ty = Type::of(&method.descriptor[1..]).filter(|&ty| ty != Type::Ref)?;
        let cache = self.box_cache(id)?;
        let lowest = if ty == Type::Char { 0 } else { -128 };
        let highest = lowest + i64::from(world.env.array_length(cache)) - 1;
        let (_, field) = world.env.instance_fields(class).into_iter().find(|(name, _)| &**name == "value")?;
        let op = Op::Box { class, ty, offset: field.offset as u16, size: world.class(class).instance_size? as u16 };
        let value = self.narrow(ty, value);
        let graph = self.graph();
        let args =
            [value, graph.object(world, cache), graph.constant(ty.kind(), lowest), graph.constant(ty.kind(), highest)];
        Some(Node::new(op, Some(Kind::Ref), &args).with_stamp(Stamp::exactly(class)))
    }

    /// The array of shared boxes, which is in the first static field that `value_of` reads a reference from.
    fn box_cache(&self, value_of: MethodId) -> Option<ObjectId> {
        let world = self.world;
        let is_cache = |op: &Bytecode| matches!(op, Bytecode::GetStatic { kind: Kind::Ref, .. });
        let pc = world.source(value_of)?.body.code.ops.iter().position(is_cache)?;
        let field = world.env.resolved_field(value_of, pc as u32)?;
        match world.env.read(world.env.mirror(field.holder), field.offset, Type::Ref)? {
            env::Value::Object(cache) if world.is_initialized(field.holder) => Some(cache),
            _ => None,
        }
    }
}
