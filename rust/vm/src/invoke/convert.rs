//! The conversions between a functional interface's types and its implementation's: which ones
//! `LambdaMetafactory` allows, and their code. Types are descriptors, as the calling class sees them.

use bytecode::{Type, class_descriptor, class_name};

use super::assembler::{Assembler, Local};
use crate::class;
use crate::metadata::ClassRef;
use crate::runtime::{JResult, Running};

/// Answers questions about types, loading classes only where names do not settle them.
#[derive(Clone, Copy)]
pub struct Types<'t> {
    pub t: &'t Running,
    pub caller: ClassRef,
}

impl Types<'_> {
    pub fn is_subtype(self, from: &str, to: &str) -> JResult<bool> {
        if from == to || Type::of(from) != Some(Type::Ref) || Type::of(to) != Some(Type::Ref) {
            return Ok(from == to);
        }
        let load = |descriptor| class::load_type(self.t, self.caller.loader, descriptor);
        Ok(to == Type::Ref.descriptor() || load(from)?.is_subtype_of(&*load(to)?))
    }

    /// Whether `from` converts to `to`; unless `may_cast`, without a check at run time.
    pub fn converts(self, from: &str, to: &str, may_cast: bool) -> JResult<bool> {
        Ok(match (primitive(from), primitive(to)) {
            _ if from == "V" || to == "V" => from == to,
            (Some(from), Some(to)) => widens(from, to),
            (Some(from), None) => self.is_subtype(&class_descriptor(from.wrapper()), to)?,
            (None, Some(to)) => unboxed(from).map_or(may_cast, |from| widens(from, to)),
            (None, None) => may_cast || self.is_subtype(from, to)?,
        })
    }
}

impl Assembler {
    /// Boxes a value of the type `descriptor`, unless it is a reference.
    pub fn boxed(&mut self, value: Local, descriptor: &str) -> Local {
        primitive(descriptor).map_or(value, |ty| {
            self.call_static(ty.wrapper(), &format!("valueOf({descriptor})L{};", ty.wrapper()), &[value])
        })
    }

    /// Converts a value of type `from` to `to`, with a cast wherever their names differ.
    pub fn adapt(&mut self, value: Local, from: &str, to: &str) -> Local {
        match (primitive(from), primitive(to)) {
            _ if from == to => value,
            (Some(_), Some(to)) => self.convert(value, to),
            (Some(from), None) => {
                let ty = unboxed(to).filter(|&to| widens(from, to)).unwrap_or(from);
                let widened = self.convert(value, ty);
                let boxed = self.boxed(widened, ty.descriptor());
                self.adapt(boxed, &class_descriptor(ty.wrapper()), to)
            }
            (None, Some(to)) => {
                let ty = unboxed(from).unwrap_or(to);
                let is_number = unboxed(from).is_none() && !matches!(ty, Type::Boolean | Type::Char);
                let class = if is_number { "java/lang/Number" } else { ty.wrapper() };
                self.adapt(value, from, &class_descriptor(class));
                let number = self.call(class, &format!("{}Value(){}", ty.keyword(), ty.descriptor()), &[value]);
                self.convert(number, to)
            }
            (None, None) => {
                self.cast(value, class_name(to));
                value
            }
        }
    }
}

fn primitive(descriptor: &str) -> Option<Type> {
    Type::of(descriptor).filter(|&ty| ty != Type::Ref)
}

fn unboxed(descriptor: &str) -> Option<Type> {
    Type::PRIMITIVES.into_iter().find(|ty| ty.wrapper() == class_name(descriptor))
}

/// Identity or a widening primitive conversion (JLS 5.1.2).
fn widens(from: Type, to: Type) -> bool {
    // The types are ordered by width, but nothing widens to `char`, and `short` cannot hold every `char`.
    let is_wider = from < to && to != Type::Char && (from, to) != (Type::Char, Type::Short);
    from == to || (from != Type::Boolean && is_wider)
}
