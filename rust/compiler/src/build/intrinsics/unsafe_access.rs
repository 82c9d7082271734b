//! Intrinsics of `jdk.internal.misc.Unsafe`, on which `VarHandle`s and the atomic classes rest.

use bytecode::Type;

use super::{Builder, Outcome, Stop};
use crate::ir::{Access, Atomic, Cond, Mode, NULL, Node, Op, Region, Stamp, Value};

#[derive(Clone, Copy)]
enum Action {
    Get,
    Put,
    CompareAndSet,
    Update(Atomic),
}

/// Takes a name such as `putIntRelease` apart.
fn parse(name: &str) -> Option<(Action, Type, Mode)> {
    const ACTIONS: [(&str, Action); 7] = [
        ("compareAndSet", Action::CompareAndSet),
        ("weakCompareAndSet", Action::CompareAndSet),
        ("compareAndExchange", Action::Update(Atomic::CompareExchange)),
        ("getAndAdd", Action::Update(Atomic::Add)),
        ("getAndSet", Action::Update(Atomic::Exchange)),
        ("get", Action::Get),
        ("put", Action::Put),
    ];
    const TYPES: [&str; 9] = ["Boolean", "Byte", "Char", "Short", "Int", "Long", "Float", "Double", "Reference"];
    let (action, rest) = ACTIONS.into_iter().find_map(|(prefix, action)| Some((action, name.strip_prefix(prefix)?)))?;
    let mut types = TYPES.into_iter().zip(Type::PRIMITIVES.into_iter().chain([Type::Ref]));
    let (ty, suffix) = types.find_map(|(word, ty)| Some((ty, rest.strip_prefix(word)?)))?;
    let mode = match suffix {
        "" | "Plain" => Mode::Plain,
        "Unaligned" => Mode::Opaque,
        "Opaque" | "Acquire" | "Release" => Mode::Ordered,
        "Volatile" => Mode::Volatile,
        _ => return None,
    };
    Some((action, ty, mode))
}

impl Builder<'_> {
    pub(super) fn unsafe_method(&mut self, name: &str, descriptor: &str, args: &[Value]) -> Outcome {
        match name {
            "fullFence" | "loadFence" | "storeFence" | "storeStoreFence" => {
                self.effect(Node::new(Op::Fence { full: name == "fullFence" }, None, &[]));
                return Ok(NULL);
            }
            "allocateInstance" => {
                let class = self.known_class(args[1]).filter(|&class| self.world.is_initialized(class));
                return class.and_then(|class| self.new_inline(class)).ok_or(Stop::Declined);
            }
            "allocateUninitializedArray0" => return self.new_array_by_mirror(args[1], args[2]),
            _ => {}
        }
        let (action, ty, mode) =
            parse(name).filter(|_| descriptor.starts_with("(Ljava/lang/Object;J")).ok_or(Stop::Declined)?;
        let base = args[1];
        let offset = args[2];
        let operands = &args[3..];
        let raw = Access::new(Region::Any, ty, Mode::Volatile, 0);
        let is_word = matches!(ty, Type::Int | Type::Long | Type::Ref);
        match (action, operands) {
            (Action::Get, []) => {
                let (access, place) = self.unsafe_place(base, offset, ty, mode);
                let value = self.load(access, &place, Stamp::ANY);
                let zero = self.int(0);
                Ok(if ty == Type::Boolean { self.boolean(!Cond::equal(value, zero)) } else { value })
            }
            (Action::Put, &[value]) => {
                let (access, mut args) = self.unsafe_place(base, offset, ty, mode);
                args.push(self.narrow(ty, value));
                self.store(access, &args);
                Ok(NULL)
            }
            (Action::CompareAndSet, &[expected, _]) if is_word => {
                let old = self.effect(Node::new(Op::Atomic(Atomic::CompareExchange, raw), Some(ty.kind()), &args[1..]));
                Ok(self.boolean(Cond::equal(old, expected)))
            }
            (Action::Update(op), _) if is_word => {
                Ok(self.effect(Node::new(Op::Atomic(op, raw), Some(ty.kind()), &args[1..])))
            }
            _ => Err(Stop::Declined),
        }
    }

    /// The access with its base and index. A known field is treated like any other.
    fn unsafe_place(&mut self, base: Value, offset: Value, ty: Type, mode: Mode) -> (Access, Vec<Value>) {
        let stamp = self.stamp(base);
        // With a null base the offset is an address outside the heap, which byte buffers use as they do a `byte[]`.
        let is_as_declared = |&ty: &Type| stamp.non_null || ty == Type::Byte;
        let element = self.element_of(base).map(|element| element.0).filter(is_as_declared);
        let element = element.or((base == NULL).then_some(Type::Byte));
        if let Some(class) = stamp.class.filter(|_| stamp.non_null && element.is_none())
            && let Some(constant) = self.folder.graph.as_constant(offset)
            && let mut fields = self.world.env.instance_fields(class).into_iter().map(|field| field.1)
            && let Some(field) = fields.find(|field| i64::from(field.offset) == constant && field.ty == ty)
            && !field.is_constant
        {
            let access = Access::new(Region::Field(field.holder, field.offset), ty, mode, field.offset as usize);
            return (access, vec![base]);
        }
        let region =
            element.map_or(Region::Any, |ty| Region::Elements(if ty == Type::Boolean { Type::Byte } else { ty }));
        let mode = if mode == Mode::Plain { Mode::Opaque } else { mode };
        (Access::new(region, ty, mode, 0), vec![base, offset])
    }
}
