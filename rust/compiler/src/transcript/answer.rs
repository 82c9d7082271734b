//! An answer of the VM, split into what it says and what it names.
//!
//! Each conversion takes its struct apart, so that whoever adds a field has to say whether code depends on it.

use std::sync::Arc;

use bytecode::{Name, digest};
use layout::ClassId;
use layout::class::MethodId;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::env::{Body, CallFacts, ClassFacts, Dispatch, FieldFacts, MethodFacts, ObjectId, Value, lasting_name};

/// In a transcript it holds a number, and otherwise an id of the running VM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Id {
    Class(ClassId),
    Method(MethodId),
    Object(ObjectId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Answer {
    /// All but the ids: exactly if that fits, and otherwise as a hash.
    pub content: u64,
    /// `None` is a class that was not loaded, about which the compiler then knew nothing.
    pub named: SmallVec<[Option<Id>; 3]>,
}

pub trait ToAnswer {
    /// `None` if it tells the compiler nothing that code could rely on.
    fn to_answer(&self) -> Option<Answer>;
}

fn answer(content: u64, named: impl IntoIterator<Item = Id>) -> Option<Answer> {
    Some(Answer { content, named: named.into_iter().map(Some).collect() })
}

impl<T: ToAnswer> ToAnswer for Option<T> {
    fn to_answer(&self) -> Option<Answer> {
        self.as_ref()?.to_answer()
    }
}

impl ToAnswer for () {
    fn to_answer(&self) -> Option<Answer> {
        answer(0, [])
    }
}

impl ToAnswer for bool {
    fn to_answer(&self) -> Option<Answer> {
        answer((*self).into(), [])
    }
}

impl ToAnswer for u32 {
    fn to_answer(&self) -> Option<Answer> {
        answer((*self).into(), [])
    }
}

impl ToAnswer for ClassId {
    fn to_answer(&self) -> Option<Answer> {
        answer(0, [Id::Class(*self)])
    }
}

impl ToAnswer for MethodId {
    fn to_answer(&self) -> Option<Answer> {
        answer(0, [Id::Method(*self)])
    }
}

impl ToAnswer for ObjectId {
    fn to_answer(&self) -> Option<Answer> {
        answer(0, [Id::Object(*self)])
    }
}

/// The question settles whether it is a number or a reference.
impl ToAnswer for Value {
    fn to_answer(&self) -> Option<Answer> {
        match *self {
            Value::Number(bits) => answer(bits, []),
            Value::Null => answer(0, []),
            Value::Object(object) => object.to_answer(),
        }
    }
}

impl ToAnswer for Arc<Body> {
    fn to_answer(&self) -> Option<Answer> {
        answer(self.digest(), [])
    }
}

impl ToAnswer for ClassFacts {
    fn to_answer(&self) -> Option<Answer> {
        let ClassFacts {
            name,
            superclass,
            is_interface,
            is_exact,
            is_primitive,
            subtype_test,
            element,
            is_reference,
            instance_size,
            needs_exact_card,
        } = self;
        let flags = [is_interface, is_exact, is_primitive, is_reference, needs_exact_card].map(|&flag| u8::from(flag));
        let element_type = element.map(|(ty, _)| ty);
        let content = digest((lasting_name(name), flags, subtype_test, element_type, instance_size));
        answer(content, superclass.iter().copied().chain(element.map(|(_, class)| class)).map(Id::Class))
    }
}

impl ToAnswer for FieldFacts {
    fn to_answer(&self) -> Option<Answer> {
        let FieldFacts {
            holder,
            offset,
            ty,
            class,
            is_volatile,
            is_final,
            is_constant,
            is_stable,
            is_call_site_target,
        } = *self;
        let flags = [is_volatile, is_final, is_constant, is_stable, is_call_site_target];
        let place = u64::from(offset) << u8::BITS | ty as u64;
        let content = flags.into_iter().fold(place, |bits, flag| bits << 1 | u64::from(flag));
        Some(Answer { content, named: [Some(holder), class].into_iter().map(|class| class.map(Id::Class)).collect() })
    }
}

impl ToAnswer for Vec<(Name, FieldFacts)> {
    fn to_answer(&self) -> Option<Answer> {
        let mut content = 0;
        let mut named = SmallVec::new();
        for (name, field) in self {
            let field = field.to_answer()?;
            content = digest((content, name, field.content));
            named.extend(field.named);
        }
        Some(Answer { content, named })
    }
}

impl ToAnswer for MethodFacts {
    fn to_answer(&self) -> Option<Answer> {
        let MethodFacts {
            holder,
            name,
            descriptor,
            access,
            hints,
            is_library,
            linker,
            leaf,
            is_fence,
            may_inline,
            // They follow from the descriptor.
            parameters: _,
            result: _,
            // It only sways the inliner.
            compiled_size: _,
        } = self;
        let flags = [is_library, is_fence, may_inline].map(|&flag| u8::from(flag));
        let leaf = leaf.map(|leaf| leaf.limit);
        answer(digest((name, descriptor, access.bits(), hints.bits(), flags, linker, leaf)), [Id::Class(*holder)])
    }
}

impl ToAnswer for CallFacts {
    fn to_answer(&self) -> Option<Answer> {
        let CallFacts { method, dispatch, named, appendix } = *self;
        let content = match dispatch {
            Dispatch::Static => 0,
            Dispatch::Direct => 1,
            Dispatch::Virtual(index) => 2 + 2 * u64::from(index),
            Dispatch::Interface(index) => 3 + 2 * u64::from(index),
        };
        answer(content, [Id::Method(method), Id::Class(named)].into_iter().chain(appendix.map(Id::Object)))
    }
}
