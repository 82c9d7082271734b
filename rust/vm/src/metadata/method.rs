//! Methods. A method starts with the `MethodInfo` that compiled code reads, so its address is its
//! `MethodId`.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use bytecode::{Access, Hints, InvokeKind, Kind, MethodDef, Name, Pc, Type};
use compiler::env::Linker;
use layout::MethodInfo;
use layout::call::INTEGER_ARGUMENTS;
use layout::class::MethodId;
use smallvec::SmallVec;

use super::{ClassRef, LinkError, Meta, Revision, Translation};
use crate::arch;
use crate::profile::{Counters, Profile};
use crate::program::Start;

pub type MethodRef = Meta<Method>;

/// Where a method comes from.
pub enum Role {
    /// From its class's definition, at this index.
    Declared(usize),
    /// A later body of the declared method at this index.
    Revised { index: u16, revision: Arc<Revision> },
    /// A body of a declared method, for while that one is intercepted.
    Copy { of: MethodRef, is_stepped: bool },
    /// Made for one kind of call to a stub.
    Stub(InvokeKind),
    /// Made for one signature of `invokeBasic` or `linkTo*`.
    Linker(Linker),
    /// Made for one signature of `linkToNative`, whose binding serves them all.
    Foreign,
    /// Fills an interface table where selection fails.
    Fails(Box<LinkError>),
}

impl Role {
    /// Whether two methods of one class, name and descriptor that have these roles are the same.
    pub(crate) fn is_like(&self, other: &Role) -> bool {
        match (self, other) {
            (Role::Copy { of, is_stepped }, Role::Copy { of: theirs, is_stepped: is_theirs_stepped }) => {
                of == theirs && is_stepped == is_theirs_stepped
            }
            (Role::Stub(mine), Role::Stub(theirs)) => mine == theirs,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

#[repr(C)]
pub struct Method {
    pub(crate) info: MethodInfo,
    /// The interpreter's state.
    pub(crate) start: Start,
    /// The JIT's state. The rest of it is in the driver's record, which only warm methods have.
    pub(crate) counters: Counters,
    /// The index in the virtual table, or in the declaring interface's block.
    pub table_index: Option<u32>,
    pub holder: ClassRef,
    pub name: Name,
    pub descriptor: Name,
    /// A hash of the name and descriptor.
    pub(crate) key: u64,
    pub access: Access,
    pub hints: Hints,
    pub result: Option<Type>,
    /// Whether all arguments travel in integer registers.
    pub(crate) has_plain_arguments: bool,
    /// The receiver included.
    pub parameters: SmallVec<[Kind; 16]>,
    pub role: Role,
    /// Made at its first call.
    pub(crate) translation: OnceLock<Box<Translation>>,
}

impl Method {
    pub(crate) fn new(holder: ClassRef, definition: &MethodDef, role: Role) -> Method {
        let MethodDef { name, descriptor, access, hints } = definition.clone();
        let receiver = (!access.contains(Access::STATIC)).then_some(Kind::Ref);
        let declared = bytecode::parameters(&descriptor).filter_map(Type::of).map(Type::kind);
        let parameters: SmallVec<[Kind; 16]> = receiver.into_iter().chain(declared).collect();
        Method {
            info: MethodInfo { entry: AtomicUsize::new(arch::interpreter_entry()) },
            start: Start::default(),
            counters: Counters::default(),
            table_index: None,
            holder,
            key: member_key(&name, &descriptor),
            result: Type::of(bytecode::result(&descriptor)),
            has_plain_arguments: parameters.len() <= INTEGER_ARGUMENTS
                && !parameters.iter().any(|kind| kind.is_float()),
            name,
            descriptor,
            access,
            hints,
            parameters,
            role,
            translation: OnceLock::new(),
        }
    }

    #[inline]
    pub fn to_ref(&self) -> MethodRef {
        Meta::new(self)
    }

    pub fn id(&self) -> MethodId {
        MethodId(std::ptr::from_ref(self) as usize)
    }

    /// # Safety
    /// The method's class is still loaded.
    #[inline]
    pub unsafe fn from_id(id: MethodId) -> MethodRef {
        // SAFETY: an id is a method's address.
        unsafe { Meta::from_address(id.0) }
    }

    #[inline]
    pub(crate) fn entry(&self) -> usize {
        self.info.entry.load(Ordering::Acquire)
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    pub fn is_native(&self) -> bool {
        self.access.contains(Access::NATIVE)
    }

    pub fn is_abstract(&self) -> bool {
        self.access.contains(Access::ABSTRACT)
    }

    pub fn is_private(&self) -> bool {
        self.access.contains(Access::PRIVATE)
    }

    pub fn is_constructor(&self) -> bool {
        &*self.name == "<init>"
    }

    /// Whether a call can select it by the receiver's class.
    pub fn is_virtual(&self) -> bool {
        !self.access.intersects(Access::STATIC | Access::PRIVATE) && !self.name.starts_with('<')
    }

    /// Whether stack traces leave it out.
    #[inline]
    pub fn is_hidden(&self) -> bool {
        self.hints.contains(Hints::HIDDEN) || self.holder.is_hidden || self.index().is_none()
    }

    /// JVMS 2.9.3.
    pub fn is_signature_polymorphic(&self) -> bool {
        self.access.contains(Access::NATIVE | Access::VARARGS)
            && matches!(&*self.holder.name, "java/lang/invoke/MethodHandle" | "java/lang/invoke/VarHandle")
    }

    pub(crate) fn matches(&self, key: u64, name: &str, descriptor: &str) -> bool {
        self.key == key && *self.name == *name && *self.descriptor == *descriptor
    }

    /// Its index among its class's declared methods.
    pub fn index(&self) -> Option<usize> {
        match self.role {
            Role::Declared(index) => Some(index),
            Role::Revised { index, .. } => Some(index.into()),
            Role::Copy { of, .. } => of.index(),
            _ => None,
        }
    }

    /// The register code, if the method has been translated.
    pub fn code(&self) -> Option<&bytecode::Code> {
        Some(&self.translation.get()?.body.code)
    }

    pub fn line(&self, pc: Pc) -> Option<u32> {
        self.code()?.line(pc)
    }

    pub(crate) fn is_stepped(&self) -> bool {
        matches!(self.role, Role::Copy { is_stepped: true, .. })
    }

    /// The type of each parameter, the receiver included.
    pub fn parameter_types(&self) -> impl Iterator<Item = Type> {
        (!self.is_static())
            .then_some(Type::Ref)
            .into_iter()
            .chain(bytecode::parameters(&self.descriptor).filter_map(Type::of))
    }

    /// The offset in the class file or DEX of the instruction that an operation comes from.
    pub(crate) fn source_offset(&self, pc: Pc) -> u32 {
        self.code().and_then(|code| code.offsets.get(pc as usize).copied()).unwrap_or(0)
    }

    /// The length of its code in the class file or DEX, up to the start of the last instruction. 0 until it is
    /// translated.
    pub fn bytecode_size(&self) -> u32 {
        self.code().and_then(|code| code.offsets.iter().max()).map_or(0, |last| last + 1)
    }

    pub fn hotness(&self) -> u16 {
        self.counters.hotness()
    }

    /// Its profile, if it has one, until the next safepoint.
    pub(crate) fn profile(&self) -> Option<Profile<'_>> {
        let words = self.counters.profile.load(Ordering::Acquire);
        let translation = self.translation.get().filter(|_| !words.is_null())?;
        // SAFETY: the words were allocated for this program, and are freed only at a safepoint.
        Some(unsafe { Profile::new(&translation.body.code, translation.program.cache_rows, words) })
    }

    /// As Java's error messages print a method: `void a.B.m(int)`.
    pub fn source_form(&self) -> String {
        source_form(&self.holder.java_name(), &self.name, &self.descriptor)
    }
}

pub(crate) fn source_form(class: &str, name: &str, descriptor: &str) -> String {
    let parameters: Vec<String> = bytecode::parameters(descriptor).map(bytecode::source_name).collect();
    format!("{} {class}.{name}({})", bytecode::source_name(bytecode::result(descriptor)), parameters.join(", "))
}

/// `a.B.m(I)V`.
impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}{}", self.holder.java_name(), self.name, self.descriptor)
    }
}

pub(crate) fn member_key(name: &str, descriptor: &str) -> u64 {
    rustc_hash::FxBuildHasher.hash_one((name, descriptor))
}

/// Splits `name(parameters)result` before its parenthesis.
pub(crate) fn split_signature(signature: &str) -> (&str, &str) {
    signature.split_at(signature.find('(').unwrap_or(signature.len()))
}
