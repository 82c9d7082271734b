//! Objects as Rust code sees them: through handles, which the collector updates.

mod allocate;
mod array;
mod roots;
mod spill;
mod string;
mod value;

use bytecode::Type;
use layout::Ref;

pub use array::Element;
pub(crate) use roots::{Anchor, Globals};
pub use roots::{Global, Root, WeakGlobal};
pub(crate) use spill::Spill;
pub(crate) use string::Interned;
pub use value::{FromJava, IntoJava, Plain, Value, load, store};

use crate::{Class, ClassRef, Field, JResult, Thread};

/// A non-null reference that stays right across safepoints, until its [`Thread::scope`] ends.
/// Handles compare by the identity of their objects.
#[derive(Clone, Copy)]
pub struct Obj<'t> {
    thread: &'t Thread,
    slot: *const Ref,
}

impl Thread {
    /// # Safety
    /// `object` is a current, non-null reference.
    #[inline]
    pub unsafe fn handle(&self, object: Ref) -> Obj<'_> {
        let slot = self.handle_top.get();
        self.handle_top.set(slot.wrapping_add(1));
        if slot >= self.handle_end {
            return Obj { thread: self, slot: self.spilled_handles.put(self.handles_past_end(slot), object) };
        }
        // SAFETY: the slot is within the handle stack.
        unsafe { slot.write(object) };
        Obj { thread: self, slot }
    }

    /// How many slots there are from the end of the handle stack up to `top`.
    pub(crate) fn handles_past_end(&self, top: *mut Ref) -> usize {
        top.addr().saturating_sub(self.handle_end.addr()) / size_of::<Ref>()
    }

    /// # Safety
    /// `object` is a current reference, or null.
    #[inline]
    pub unsafe fn nullable(&self, object: Ref) -> Option<Obj<'_>> {
        // SAFETY: passed on.
        (!object.is_null()).then(|| unsafe { self.handle(object) })
    }

    /// Runs `work`, and then releases the handles that it made. Every native runs in a scope; a loop
    /// that makes handles needs its own. Objects from outer handles are made in the innermost scope
    /// too, and must not be carried out of it.
    #[inline]
    pub fn scope<R>(&self, work: impl for<'s> FnOnce(&'s Thread) -> R) -> R {
        let top = self.handle_top.get();
        let result = work(self);
        self.handle_top.set(top);
        result
    }
}

impl<'t> Obj<'t> {
    #[inline]
    pub fn thread(self) -> &'t Thread {
        self.thread
    }

    /// The address, which holds until the next safepoint.
    #[inline]
    pub fn raw(self) -> Ref {
        // SAFETY: the slot is in the thread's handle stack, or among those that have spilled.
        unsafe { *self.slot }
    }

    #[inline]
    pub fn class(self) -> ClassRef {
        // SAFETY: a handle is current.
        unsafe { self.thread.class_of(self.raw()) }
    }

    #[inline]
    pub fn is_instance_of(self, class: &Class) -> bool {
        self.class().is_subtype_of(class)
    }

    /// Reads a field of this object; a static field is read from its holder's mirror.
    #[inline]
    pub fn load(self, field: &Field) -> Value<'t> {
        // SAFETY: the field is checked to be this object's.
        unsafe { Value::from_bits(self.thread, Some(field.ty.kind()), load(self.address_of(field), field.ty)) }
    }

    /// Writes a field. The caller checks a reference against the field's declared class.
    #[inline]
    pub fn store(self, field: &Field, value: Value) {
        assert_eq!(value.kind(), Some(field.ty.kind()), "wrong kind of value for {}", field.name);
        // SAFETY: the field is checked to be this object's, and the value to be of its kind.
        unsafe { store(self.thread, self.address_of(field), field.ty, value.into_bits()) }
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
        self.store_plain(&self.class().field_named(name), value);
    }

    #[inline]
    fn store_plain(self, field: &Field, value: impl IntoJava) {
        // SAFETY: the bits come from a value of that kind, with no safepoint since.
        self.store(field, unsafe { Value::from_bits(self.thread, value.kind(), value.into_bits()) });
    }

    /// Calls the instance method `name(parameters)result`, as this object's class has it.
    pub fn call<R: FromJava<'t>>(self, signature: &str, arguments: &[Value]) -> JResult<R> {
        let class = self.class();
        let (name, descriptor) = crate::method::split_signature(signature);
        // The highest declaration is the library's; a private namesake below it is not meant.
        let declared = class.lineage().filter_map(|class| class.declared_method(name, descriptor)).last();
        let method = declared.and_then(|method| class.select(&method)).unwrap_or_else(|| class.method_named(signature));
        let all: smallvec::SmallVec<[Value; 8]> =
            [Value::from(self)].into_iter().chain(arguments.iter().copied()).collect();
        self.thread.call(method, &all)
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

impl Class {
    /// Reads a static field of a library class by name, without initialising the class.
    pub fn get_static<'t, T: Plain<'t>>(&self, t: &'t Thread, name: &str) -> T {
        let field = self.field_named(name);
        field.holder.mirror(t).load(&field).get()
    }

    pub fn set_static(&self, t: &Thread, name: &str, value: impl IntoJava) {
        let field = self.field_named(name);
        field.holder.mirror(t).store_plain(&field, value);
    }
}
