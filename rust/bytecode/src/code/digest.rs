//! Hashes of content, by which one run recognises what another has seen.

use std::hash::{BuildHasher, Hash, Hasher};

use super::{Code, Constant};

/// The same in every process of one build, and strong enough that equal digests may be taken for equal contents.
pub fn digest(content: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(content)
}

/// Covers what the code does, and not where it stands in its source.
impl Hash for Code {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Code {
            registers,
            ops,
            offsets: _,
            lines: _,
            handlers,
            handlers_hold_throughout,
            arguments,
            classes,
            fields,
            methods,
            constants,
            call_sites,
            switches,
            array_data,
        } = self;
        (registers, ops, handlers, handlers_hold_throughout, arguments).hash(hasher);
        (classes, fields, methods, constants, call_sites, switches, array_data).hash(hasher);
    }
}

impl Hash for Constant {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        std::mem::discriminant(self).hash(hasher);
        match self {
            Constant::Int(number) => number.hash(hasher),
            Constant::Long(number) => number.hash(hasher),
            Constant::Float(number) => number.to_bits().hash(hasher),
            Constant::Double(number) => number.to_bits().hash(hasher),
            Constant::String(units) => units.hash(hasher),
            Constant::Class(name) | Constant::MethodType(name) => name.hash(hasher),
            Constant::MethodHandle { kind, member } => (kind, member).hash(hasher),
            // Its arguments may share others of its kind, and following them could take exponential time.
            Constant::Dynamic { key, .. } => key.hash(hasher),
        }
    }
}
