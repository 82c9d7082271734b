//! Finding methods: lookup by name (JVMS 5.4.3.3, 5.4.3.4) and selection by receiver (5.4.6).
//!
//! Both use only what is loaded, and neither checks access.

use bytecode::Access;
use layout::class::VTABLE_OFFSET;
use smallvec::SmallVec;

use super::method::member_key;
use super::{Class, ClassRef, Method, MethodRef, interface_of};

impl Class {
    /// Method lookup in a class or an interface.
    pub fn find_method(&self, name: &str, descriptor: &str) -> Option<MethodRef> {
        let is_visible = |method: &MethodRef| {
            // Of the methods of `Object`, an interface has only the public ones that are not static.
            let is_objects = self.is_interface() && !method.holder.is_interface();
            !is_objects || (method.access.contains(Access::PUBLIC) && !method.is_static())
        };
        let key = member_key(name, descriptor);
        let declared = |class: ClassRef| {
            class.declared_method_with_key(key, name, descriptor).or_else(|| class.signature_polymorphic(name))
        };
        self.lineage().find_map(declared).filter(is_visible).or_else(|| {
            let candidates = self.maximally_specific(name, descriptor);
            candidates.iter().find(|method| !method.is_abstract()).or(candidates.first()).copied()
        })
    }

    /// The class that declares the field or method that this one has or inherits.
    pub(crate) fn holder_of(&self, name: &str, descriptor: &str) -> Option<ClassRef> {
        if descriptor.starts_with('(') {
            self.find_method(name, descriptor).map(|method| method.holder)
        } else {
            self.find_field(name, descriptor).map(|field| field.holder)
        }
    }

    fn signature_polymorphic(&self, name: &str) -> Option<MethodRef> {
        let methods = if self.name.starts_with("java/lang/invoke/") { &*self.methods } else { &[] };
        methods.iter().find(|method| *method.name == *name && method.is_signature_polymorphic()).map(MethodRef::new)
    }

    /// The superinterfaces' methods of this name that no other one overrides.
    pub(super) fn maximally_specific(&self, name: &str, descriptor: &str) -> SmallVec<[MethodRef; 4]> {
        let key = member_key(name, descriptor);
        let declared = self.all_interfaces.iter().filter_map(|it| it.declared_method_with_key(key, name, descriptor));
        let all: SmallVec<[MethodRef; 4]> = declared.filter(|method| method.is_virtual()).collect();
        let is_overridden =
            |method: &MethodRef| all.iter().any(|other| other.holder.all_interfaces.contains(&method.holder));
        all.iter().filter(|method| !is_overridden(method)).copied().collect()
    }

    /// What a virtual or interface call of `method` runs for an instance of exactly this class. The
    /// result throws when called if selection fails. `None` if the class does not have the method,
    /// or is abstract and the method an interface's.
    #[inline]
    pub fn select(&self, method: &Method) -> Option<MethodRef> {
        let Some(index) = method.table_index else { return Some(MethodRef::new(method)) };
        let table = if method.holder.is_interface() {
            interface_of(self.info(), method.holder.id()).map(|row| row.methods as usize).filter(|&start| start != 0)?
        } else {
            self.is_subtype_of(&method.holder).then_some(VTABLE_OFFSET)?
        };
        // SAFETY: the class is a subtype of the holder, so its table has this entry.
        Some(unsafe { *self.record.byte_add(table).cast::<MethodRef>().add(index as usize) })
    }
}
