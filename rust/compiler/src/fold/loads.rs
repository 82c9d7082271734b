//! Reads whose result is known while compiling: constant fields, stable arrays, lengths and boxes.

use bytecode::Type;

use super::Folder;
use crate::ir::{Access, Mode, Op, Region, Value};

impl Folder<'_> {
    pub(super) fn fold_length(&mut self, array: Value) -> Option<Value> {
        let node = &self.graph[array];
        match node.op {
            Op::Object(object) => {
                self.world.class(node.stamp.class?).element?;
                Some(self.graph.int(self.world.env.array_length(object) as i32))
            }
            Op::NewArray(_) => Some(node.args[1]),
            _ => None,
        }
    }

    pub(super) fn fold_load(&mut self, access: Access, args: &[Value]) -> Option<Value> {
        let base = &self.graph[args[0]];
        if let Op::Box { class, offset, .. } = base.op {
            return (access.region == Region::Field(class, offset.into())).then(|| base.args[0]);
        }
        let object = self.graph.as_object(args[0])?;
        let class = base.stamp.class?;
        let (mode, offset, ty) = match access.region {
            Region::Field(holder, offset) if self.world.is_subtype(class, holder) => (access.mode, offset, access.ty),
            Region::Static(_, offset) => (access.mode, offset, access.ty),
            Region::Elements(_) if access.is_tracked() && self.graph.stable_arrays.contains(&args[0]) => {
                let (ty, _) = self.world.class(class).element.filter(|element| element.0.size() == access.ty.size())?;
                let index = u32::try_from(self.graph.as_constant(args[1])?).ok()?;
                let offset = index.checked_mul(1 << access.shift)?.checked_add(access.offset as u32)?;
                (Mode::Stable, offset, ty)
            }
            _ => return None,
        };
        if !matches!(mode, Mode::Constant { .. } | Mode::Stable) || ty.kind() != access.ty.kind() {
            return None;
        }
        let env = self.world.env;
        let content =
            if mode == Mode::Stable { env.read_stable(object, offset, ty) } else { env.read(object, offset, ty) }?;
        let value = self.graph.known(self.world, ty.kind(), content);
        let is_stable = mode != (Mode::Constant { stable: false });
        if is_stable && ty == Type::Ref && self.holds_arrays(access.region, class) {
            self.graph.stable_arrays.insert(value);
        }
        Some(value)
    }

    /// Whether the elements of what is loaded count as stable too. `@Stable` covers the array in the field, and as many
    /// dimensions as its class declares, but not an array that merely lies in an `Object[]`.
    fn holds_arrays(&self, region: Region, container: layout::ClassId) -> bool {
        let element = self.world.class(container).element.map(|(_, element)| self.world.class(element));
        !matches!(region, Region::Elements(_)) || element.is_some_and(|element| element.element.is_some())
    }
}
