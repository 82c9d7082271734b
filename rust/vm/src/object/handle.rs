//! Objects as Rust code sees them: through handles, which the collector updates.
//!
//! A field access checks that the object has the field and that the value is of its kind, and panics otherwise.

use bytecode::Type;
use layout::Ref;
use layout::object::{HEADER_SIZE, MirrorInfo};

use super::{IntoJava, Plain, Scope, Value, load};
use crate::metadata::{Class, ClassRef, Field};

/// A non-null reference that stays right across safepoints, until its [`Scope`] ends. What is read through it gets its
/// handle in that same scope.
/// Handles compare by the identity of their objects.
#[derive(Clone, Copy)]
pub struct Obj<'t> {
    pub(super) scope: &'t Scope,
    pub(super) slot: *const Ref,
}

impl<'t> Obj<'t> {
    /// The address, which holds until the next safepoint.
    #[inline]
    pub fn raw(self) -> Ref {
        // SAFETY: the slot is the scope's, and has been written.
        unsafe { *self.slot }
    }

    #[inline]
    pub fn class(self) -> ClassRef {
        // SAFETY: a handle is current.
        unsafe { self.scope.class_of(self.raw()) }
    }

    #[inline]
    pub fn is_instance_of(self, class: &Class) -> bool {
        self.class().is_subtype_of(class)
    }

    /// Reads a field of this object; a static field is read from its holder's mirror.
    #[inline]
    pub fn load(self, field: &Field) -> Value<'t> {
        // SAFETY: the field is checked to be this object's.
        unsafe { Value::from_bits(self.scope, Some(field.ty.kind()), load(self.address_of(field), field.ty)) }
    }

    /// Writes a field. The caller checks a reference against the field's declared class.
    #[inline]
    pub fn store(self, field: &Field, value: impl IntoJava) {
        assert_eq!(value.kind(), Some(field.ty.kind()), "wrong kind of value for {}", field.name);
        // SAFETY: the field is checked to be this object's, and the value to be of its kind.
        unsafe { self.scope.bases().store(self.address_of(field), field.ty, value.into_bits()) }
    }

    #[inline]
    fn address_of(self, field: &Field) -> *mut u8 {
        let is_own = if field.is_static() {
            self.raw() == field.holder.mirror_address()
        } else {
            self.is_instance_of(&field.holder)
        };
        assert!(is_own, "{} has no field {}", self.class().name, field.name);
        self.raw().at(field.offset())
    }

    /// Reads an instance field of a library class by name. Panics on a wrong name or type.
    #[inline]
    pub fn get<T: Plain<'t>>(self, name: &str) -> T {
        self.load(&self.class().field_named(name)).get()
    }

    /// Writes an instance field of a library class by name. Panics on a wrong name or type.
    #[inline]
    pub fn set(self, name: &str, value: impl IntoJava) {
        self.store(&self.class().field_named(name), value);
    }

    /// The class that this `java.lang.Class` stands for; `None` for any other object.
    #[inline]
    pub fn as_class(self) -> Option<ClassRef> {
        // SAFETY: a mirror has a `MirrorInfo`, and keeps its class loaded.
        (self.class() == self.scope.known().class)
            .then(|| unsafe { self.scope.class_by_id((*self.raw().at::<MirrorInfo>(HEADER_SIZE)).class) })
    }

    /// The primitive value in a box such as an `Integer`, with its type.
    pub fn unbox(self) -> Option<(Type, Value<'t>)> {
        let class = self.class();
        let ty = Type::PRIMITIVES.into_iter().find(|ty| *class.name == *ty.wrapper())?;
        Some((ty, self.load(&class.field_named("value"))))
    }
}

impl PartialEq for Obj<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw() == other.raw()
    }
}
