//! Classes and fields, and the questions about them that need no loading.
//!
//! A class is complete when it is published: its fields are laid out and its tables are filled.
//! After that only its state and its caches change, and what `revision` keeps for agents.

use std::mem::offset_of;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use bytecode::{Access, ClassDef, Hints, MethodDef, Name, Type};
use layout::class::{INITIALIZED, InterfaceRow, interface_row};
use layout::{ClassId, ClassInfo, Ref};
use smallvec::SmallVec;

use super::fields::Statics;
use super::linkage::Linkage;
use super::{Anchor, History, LoaderRef, Meta, Method, MethodRef, Role, Stub, member_key, split_signature};
use crate::sync::Lock;

pub type ClassRef = Meta<Class>;
pub type FieldRef = Meta<Field>;

pub struct Field {
    pub holder: ClassRef,
    pub name: Name,
    pub descriptor: Name,
    pub ty: Type,
    pub access: Access,
    pub hints: Hints,
    /// Its index in the class's definition, or `None` for a field that the VM added.
    pub index: Option<usize>,
    pub(super) offset: u32,
}

impl Field {
    #[inline]
    pub fn to_ref(&self) -> FieldRef {
        Meta::new(self)
    }

    /// From the instance, or for a static field from the holder's mirror.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset as usize
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    /// Whether even reflection cannot change it.
    pub fn is_trusted_final(&self) -> bool {
        self.access.contains(Access::FINAL) && (self.is_static() || self.holder.is_hidden || self.holder.is_record())
    }
}

pub enum Form {
    /// A class or an interface.
    Declared(Box<ClassDef>),
    Array(ClassRef),
    /// `None` is `void`.
    Primitive(Option<Type>),
}

pub struct Class {
    /// In internal form; a keyword for a primitive. A hidden class's ends in `+0x` and a number.
    pub name: Name,
    pub form: Form,
    pub access: Access,
    pub loader: LoaderRef,
    /// `Object` for interfaces and arrays.
    pub superclass: Option<ClassRef>,
    pub interfaces: Vec<ClassRef>,
    /// Every interface that it implements or extends, once, and not itself.
    pub all_interfaces: Vec<ClassRef>,
    pub fields: Box<[Field]>,
    pub methods: Box<[Method]>,
    /// A part of each one's key. Searching these touches a few cache lines, where the methods have some each.
    pub(super) method_tags: Box<[u16]>,
    /// Unlike its address and its id, this is never another class's, even after unloading.
    pub serial: usize,
    pub is_hidden: bool,
    /// Whether the boot or platform loader defined it.
    pub is_library: bool,
    /// Where it was loaded from, if its loader said.
    pub source: Option<String>,
    pub(crate) vtable: Vec<MethodRef>,
    /// The loaded direct subclasses; for an interface, what directly implements or extends it.
    pub(crate) subtypes: Lock<Vec<ClassRef>>,
    pub(crate) has_finalizer: AtomicBool,
    pub(crate) linkage: Linkage,
    pub(crate) stub: OnceLock<Stub>,
    pub(super) history: OnceLock<Box<History>>,
    pub(crate) record: *mut ClassInfo,
    pub(super) record_size: usize,
    /// The first byte after the instance fields.
    pub(crate) fields_end: u32,
    pub(super) reference_offsets: Box<[u32]>,
    pub(crate) statics: Statics,
    /// What `field_named` found last, by a hash of the name.
    pub(super) named_fields: [AtomicPtr<Field>; 16],
    /// Its superclasses as a subtype check sees them, from `Object` down, and then itself unless it is an interface or
    /// an array of one.
    pub(crate) ancestors: Vec<ClassId>,
    /// Its name and its place as a failed cast gives them, kept for programs that catch many.
    pub(crate) introduction: OnceLock<Box<[String; 2]>>,
    pub(crate) array: OnceLock<ClassRef>,
    /// For a hidden class that can die before its loader.
    pub(crate) own_anchor: Option<Anchor>,
    #[expect(clippy::vec_box, reason = "methods must not move")]
    pub(super) synthetic: Lock<Vec<Box<Method>>>,
}

impl Class {
    #[inline]
    pub fn info(&self) -> &ClassInfo {
        // SAFETY: the record is freed with the class.
        unsafe { &*self.record }
    }

    #[inline]
    pub fn to_ref(&self) -> ClassRef {
        Meta::new(self)
    }

    #[inline]
    pub fn id(&self) -> ClassId {
        self.info().id
    }

    #[inline]
    pub fn mirror_address(&self) -> Ref {
        self.info().mirror
    }

    /// The first one, whatever agents have done since.
    pub fn definition(&self) -> Option<&ClassDef> {
        if let Form::Declared(definition) = &self.form { Some(definition) } else { None }
    }

    /// For an array, the class of its elements.
    #[inline]
    pub fn element(&self) -> Option<ClassRef> {
        if let Form::Array(element) = self.form { Some(element) } else { None }
    }

    /// The class without its array dimensions.
    pub fn innermost(&self) -> &Class {
        if let Form::Array(element) = &self.form { element.innermost() } else { self }
    }

    /// How a field of this class is stored; `None` for `void`.
    #[inline]
    pub fn ty(&self) -> Option<Type> {
        if let Form::Primitive(ty) = self.form { ty } else { Some(Type::Ref) }
    }

    #[inline]
    pub fn element_type(&self) -> Option<Type> {
        self.element()?.ty()
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        matches!(self.form, Form::Array(_))
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self.form, Form::Primitive(_))
    }

    pub fn is_interface(&self) -> bool {
        self.access.contains(Access::INTERFACE)
    }

    #[inline]
    pub fn is_abstract(&self) -> bool {
        self.access.intersects(Access::ABSTRACT | Access::INTERFACE)
    }

    pub fn is_record(&self) -> bool {
        self.definition().is_some_and(|definition| definition.record_components.is_some())
            && self.superclass.is_some_and(|superclass| &*superclass.name == "java/lang/Record")
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.info().state.load(Ordering::Acquire) == INITIALIZED
    }

    #[inline]
    pub fn is_unloadable(&self) -> bool {
        self.info().unloadable
    }

    /// What `Class.getName` returns.
    pub fn java_name(&self) -> String {
        let mut name = self.name.replace('/', ".");
        if let Some(mark) = name.rfind('+').filter(|_| self.innermost().is_hidden) {
            name.replace_range(mark..=mark, "/");
        }
        name
    }

    pub fn descriptor(&self) -> String {
        match self.form {
            Form::Primitive(ty) => ty.map_or("V", Type::descriptor).to_owned(),
            _ => bytecode::class_descriptor(&self.name),
        }
    }

    /// What `Class.getModifiers` returns.
    pub fn modifiers(&self) -> Access {
        if self.is_array() {
            let visibility = Access::PUBLIC | Access::PRIVATE | Access::PROTECTED;
            return (self.innermost().modifiers() & visibility) | Access::ABSTRACT | Access::FINAL;
        }
        let as_member = self.definition().and_then(|definition| {
            definition.relations.inner_classes.iter().find(|entry| entry.inner == definition.name)
        });
        as_member.map_or(self.access, |entry| entry.access) - Access::SUPER
    }

    /// The package, with slashes.
    pub fn package(&self) -> &str {
        package_of(&self.innermost().name)
    }

    pub fn is_in_package_of(&self, other: &Class) -> bool {
        self.loader == other.loader && self.package() == other.package()
    }

    /// This class and its superclasses.
    pub fn lineage(&self) -> impl Iterator<Item = ClassRef> + use<> {
        std::iter::successors(Some(Meta::new(self)), |class| class.superclass)
    }

    /// The fields that it declares, as pointers that do not borrow from this one.
    pub fn field_refs(&self) -> impl Iterator<Item = FieldRef> + use<> {
        let class = self.to_ref();
        (0..self.fields.len()).map(move |index| class.fields[index].to_ref())
    }

    /// The same for its methods.
    pub fn method_refs(&self) -> impl Iterator<Item = MethodRef> + use<> {
        let class = self.to_ref();
        (0..self.methods.len()).map(move |index| class.methods[index].to_ref())
    }

    /// The fields of an instance, inherited ones included.
    pub fn instance_fields(&self) -> impl Iterator<Item = &Field> {
        let lineage = std::iter::successors(Some(self), |class| class.superclass.as_deref());
        lineage.flat_map(|class| &class.fields).filter(|field| !field.is_static())
    }

    #[inline]
    pub fn is_subtype_of(&self, other: &Class) -> bool {
        // SAFETY: `check_offset` is that of a `ClassId` in a `ClassInfo`.
        let found = unsafe { *self.record.byte_add(other.info().check_offset as usize).cast::<ClassId>() };
        found == other.id() || (!other.is_in_displays() && self.has_secondary_supertype(other))
    }

    /// Whether one load from a subtype's *display*, its array of superclasses by depth, finds this class. That fails
    /// for interfaces, arrays of them, and classes too deep for the display.
    #[inline]
    pub fn is_in_displays(&self) -> bool {
        self.info().check_offset as usize != offset_of!(ClassInfo, id)
    }

    fn has_secondary_supertype(&self, other: &Class) -> bool {
        match (self.element(), other.element()) {
            _ if other.is_interface() => interface_of(self.info(), other.id()).is_some(),
            (Some(mine), Some(theirs)) => mine.is_subtype_of(&theirs),
            _ => self.ancestors.get(other.ancestors.len().wrapping_sub(1)) == Some(&other.id()),
        }
    }

    pub fn declared_method(&self, name: &str, descriptor: &str) -> Option<MethodRef> {
        self.declared_method_with_key(member_key(name, descriptor), name, descriptor)
    }

    pub(super) fn declared_method_with_key(&self, key: u64, name: &str, descriptor: &str) -> Option<MethodRef> {
        let candidates = self.method_tags.iter().zip(&self.methods).filter(|&(&tag, _)| tag == key as u16);
        candidates.map(|(_, method)| method).find(|method| method.matches(key, name, descriptor)).map(Meta::new)
    }

    /// The library's method `name(parameters)result`, declared or inherited. Panics if there is none.
    pub fn method_named(&self, signature: &str) -> MethodRef {
        let (name, descriptor) = split_signature(signature);
        self.find_method(name, descriptor).unwrap_or_else(|| panic!("{} has no method {signature}", self.name))
    }

    /// The library's or the VM's field of this name, the highest in the hierarchy, so that no
    /// subclass can shadow it. Panics if there is none.
    #[inline]
    pub fn field_named(&self, name: &str) -> FieldRef {
        let byte = |byte: Option<&u8>| usize::from(byte.copied().unwrap_or(0));
        let hash = name.len() + byte(name.as_bytes().first()) + 3 * byte(name.as_bytes().last());
        let slot = &self.named_fields[hash % self.named_fields.len()];
        // SAFETY: a slot is null, or holds a field of this class or of a superclass.
        match unsafe { slot.load(Ordering::Relaxed).as_ref() } {
            Some(field) if *field.name == *name => Meta::new(field),
            _ => self.search_field(name, slot),
        }
    }

    #[cold]
    fn search_field(&self, name: &str, slot: &AtomicPtr<Field>) -> FieldRef {
        let declared = |class: ClassRef| class.fields.iter().find(|field| *field.name == *name).map(Meta::new);
        let field = self.lineage().filter_map(declared).last();
        let field = field.unwrap_or_else(|| panic!("{} has no field {name}", self.name));
        slot.store(field.address() as *mut Field, Ordering::Relaxed);
        field
    }

    /// Field lookup (JVMS 5.4.3.2).
    pub fn find_field(&self, name: &str, descriptor: &str) -> Option<FieldRef> {
        let is_it = |field: &&Field| *field.name == *name && *field.descriptor == *descriptor && field.index.is_some();
        // Depth first. An interface can be inherited along very many paths, and is searched once.
        let mut pending = SmallVec::<[ClassRef; 8]>::from_elem(Meta::new(self), 1);
        let mut searched = Vec::new();
        while let Some(class) = pending.pop() {
            if searched.contains(&class) {
                continue;
            }
            let declared = class.fields.iter().find(is_it).map(Meta::new);
            if let Some(field) = declared.or_else(|| class.stub_field(name, descriptor)) {
                return Some(field);
            }
            searched.extend(class.is_interface().then_some(class));
            pending.extend(class.superclass.into_iter().chain(class.interfaces.iter().rev().copied()));
        }
        None
    }

    /// The method that the VM made in this class for a name and descriptor, made now if need be.
    pub fn synthetic_method(&self, definition: &MethodDef, role: Role) -> MethodRef {
        let mut methods = self.synthetic.lock();
        let key = member_key(&definition.name, &definition.descriptor);
        let found = methods.iter().position(|method| {
            method.matches(key, &definition.name, &definition.descriptor) && method.role.is_like(&role)
        });
        let index = found.unwrap_or_else(|| {
            methods.push(Box::new(Method::new(Meta::new(self), definition, role)));
            methods.len() - 1
        });
        Meta::new(&methods[index])
    }
}

/// The package of an internal class name.
pub fn package_of(name: &str) -> &str {
    &name[..memchr::memrchr(b'/', name.as_bytes()).unwrap_or(0)]
}

/// The row of a class's interface table for `interface`, if the class implements it.
#[inline]
pub(crate) fn interface_of(class: &ClassInfo, interface: ClassId) -> Option<InterfaceRow> {
    let index = interface_row(interface, class.interface_multiplier, class.interface_shift);
    // SAFETY: the table has a row for every result of the shift.
    let row = unsafe { *class.interfaces.add(index) };
    (row.interface == interface).then_some(row)
}
