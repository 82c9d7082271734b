//! A class as a front end hands it to the VM: declarations now, method bodies on demand.

use std::ops::{Deref, Range};
use std::sync::Arc;

use bitflags::bitflags;

use crate::{Code, Constant, Kind, Name, Type};

/// A shared, immutable run of bytes: a view of a mapped file or of a buffer.
#[derive(Clone)]
pub struct Bytes {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

impl Bytes {
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Bytes {
        Bytes { range: 0..owner.as_ref().len(), owner: Arc::new(owner) }
    }

    /// A view of part of this one, or `None` if `range` is out of bounds.
    pub fn slice(&self, range: Range<usize>) -> Option<Bytes> {
        self.get(range.clone())?;
        let start = self.range.start;
        Some(Bytes { owner: self.owner.clone(), range: start + range.start..start + range.end })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

bitflags! {
    /// Access flags with the class file format's values. Some bits depend on what they describe.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Access: u16 {
        const PUBLIC = 0x1;
        const PRIVATE = 0x2;
        const PROTECTED = 0x4;
        const STATIC = 0x8;
        const FINAL = 0x10;
        const SYNCHRONIZED = 0x20;
        const SUPER = 0x20;
        const VOLATILE = 0x40;
        const BRIDGE = 0x40;
        const TRANSIENT = 0x80;
        const VARARGS = 0x80;
        const NATIVE = 0x100;
        const INTERFACE = 0x200;
        const ABSTRACT = 0x400;
        const STRICT = 0x800;
        const SYNTHETIC = 0x1000;
        const ANNOTATION = 0x2000;
        const ENUM = 0x4000;
    }

    /// The class library's annotations for the VM. They count only in privileged classes.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Hints: u8 {
        const CALLER_SENSITIVE = 0x1;
        const FORCE_INLINE = 0x2;
        const DONT_INLINE = 0x4;
        /// `@Hidden`: left out of stack traces.
        const HIDDEN = 0x8;
        const STABLE = 0x10;
        /// `@LambdaForm.Compiled`.
        const LAMBDA_FORM = 0x20;
    }
}

/// What reflection reports about a declaration. Annotations are in the class file encoding, and
/// their indexes are answered by [`ClassBody::pool_entry`].
#[derive(Clone, Default)]
pub struct Metadata {
    pub signature: Option<Name>,
    pub annotations: Option<Bytes>,
    pub type_annotations: Option<Bytes>,
    pub parameter_annotations: Option<Bytes>,
    pub annotation_default: Option<Bytes>,
    pub exceptions: Vec<Name>,
    /// The `MethodParameters` attribute: name and flags.
    pub parameters: Option<Vec<(Option<Name>, u16)>>,
    /// Whether a name there is given as a constant that is no text.
    pub has_bad_parameter_name: bool,
}

/// A declaration that has [`Metadata`], by its index in the [`ClassDef`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declaration {
    Class,
    Field(usize),
    Method(usize),
    RecordComponent(usize),
}

#[derive(Clone, Debug)]
pub struct FieldDef {
    pub name: Name,
    pub descriptor: Name,
    pub access: Access,
    pub hints: Hints,
    /// The value that a static field has before the class initialiser runs.
    pub initial: Option<Constant>,
}

#[derive(Clone, Debug)]
pub struct MethodDef {
    pub name: Name,
    pub descriptor: Name,
    pub access: Access,
    pub hints: Hints,
}

#[derive(Clone, Debug)]
pub struct InnerClass {
    pub inner: Name,
    pub outer: Option<Name>,
    /// `None` for an anonymous class.
    pub simple_name: Option<Name>,
    pub access: Access,
}

#[derive(Clone, Debug)]
pub struct EnclosingMethod {
    pub class: Name,
    /// Name and descriptor.
    pub method: Option<(Name, Name)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    ClassFile {
        major: u16,
        minor: u16,
    },
    Dex,
    /// Made by the VM, and trusted.
    #[default]
    Generated,
}

/// A class's place among its relatives.
#[derive(Clone, Debug, Default)]
pub struct Relations {
    pub inner_classes: Vec<InnerClass>,
    pub enclosing_method: Option<EnclosingMethod>,
    pub nest_host: Option<Name>,
    pub nest_members: Vec<Name>,
    pub permitted_subclasses: Option<Vec<Name>>,
}

pub struct ClassDef {
    pub format: Format,
    pub name: Name,
    pub access: Access,
    /// `None` only for `java/lang/Object`.
    pub superclass: Option<Name>,
    pub interfaces: Vec<Name>,
    pub fields: Vec<FieldDef>,
    pub methods: Vec<MethodDef>,
    pub source_file: Option<Name>,
    pub relations: Relations,
    /// Name and descriptor of each component, if the class is a record.
    pub record_components: Option<Vec<(Name, Name)>>,
    pub body: Box<dyn ClassBody>,
}

/// Why a class or a method cannot be used. Each variant is the Java error of that name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClassError {
    #[error("{0}")]
    Format(String),
    #[error("{0}")]
    UnsupportedVersion(String),
    #[error("{0}")]
    Verify(String),
    /// The [`Hierarchy`] could not load this class, and holds the reason.
    #[error("cannot load {0}")]
    Missing(Name),
}

impl ClassError {
    /// Adds the method, and the source offset if there is one, to the message of a fault in its code.
    pub fn in_method(self, class: &ClassDef, method: &MethodDef, offset: Option<u32>) -> ClassError {
        let at = offset.map_or(String::new(), |offset| format!(" at offset {offset}"));
        let place = format!("{}.{}{}{at}", class.name.replace('/', "."), method.name, method.descriptor);
        match self {
            ClassError::Verify(cause) => ClassError::Verify(format!("{place}: {cause}")),
            ClassError::Format(cause) => ClassError::Format(format!("{place}: {cause}")),
            other => other,
        }
    }
}

/// Bounds the time and memory that a front end spends on one method.
#[derive(Default)]
pub struct Budget {
    spent: usize,
}

impl Budget {
    pub fn spend(&mut self, steps: usize) -> Result<(), ClassError> {
        self.spent = self.spent.saturating_add(steps);
        if self.spent < 1 << 26 { Ok(()) } else { Err(ClassError::Verify("the method is too complex".to_owned())) }
    }

    /// Pays for memory that is held to the end. The whole budget buys 128 MB.
    pub fn keep(&mut self, bytes: usize) -> Result<(), ClassError> {
        self.spend(bytes / 2)
    }
}

/// What a verifier may know about a class.
#[derive(Clone, Debug)]
pub struct ClassFacts {
    pub superclass: Option<Name>,
    pub is_interface: bool,
}

/// Answers a verifier's questions, as the loader of the class under verification sees them.
pub trait Hierarchy {
    /// Loads a class (never an array) without initialising it. Fails with [`ClassError::Missing`].
    fn class(&mut self, name: &str) -> Result<ClassFacts, ClassError>;

    /// Whether the member that `class` declares or inherits is protected and declared in another
    /// run-time package than the class under verification (JVMS 4.10.1.8).
    fn is_foreign_protected(&mut self, class: &str, name: &str, descriptor: &str) -> Result<bool, ClassError>;

    /// The class that declares the field or method that a reference through `class` resolves to, if that is known.
    fn holder(&mut self, _class: &str, _name: &str, _descriptor: &str) -> Result<Option<Name>, ClassError> {
        Ok(None)
    }
}

/// The parts of a class that are read on demand. `class` is always the definition that owns the body.
pub trait ClassBody: Send + Sync {
    /// Checks what the format requires when the class is linked.
    fn verify(&self, class: &ClassDef, hierarchy: &mut dyn Hierarchy) -> Result<(), ClassError>;

    /// Translates a method that is neither abstract nor native, checking what `verify` left for now.
    fn translate(&self, class: &ClassDef, method: usize, hierarchy: &mut dyn Hierarchy) -> Result<Code, ClassError>;

    /// The whole file, if the class came from a class file.
    fn class_file(&self) -> Option<Bytes> {
        None
    }

    /// A [`crate::digest`] of its methods' code, for a class that its name does not tell from others.
    fn digest(&self) -> Option<u64> {
        None
    }

    fn metadata(&self, _declaration: Declaration) -> Metadata {
        Metadata::default()
    }

    /// The number or text (as a [`Constant::String`]) that an index in an annotation stands for.
    fn pool_entry(&self, _index: u32) -> Option<Constant> {
        None
    }

    /// The message for a `NullPointerException` that the instruction at a source offset raised.
    fn explain_null(&self, _class: &ClassDef, _method: usize, _offset: u32) -> Option<String> {
        None
    }

    /// A method's named variables, if its compiler recorded them.
    fn variables(&self, _class: &ClassDef, _method: usize) -> Vec<Variable> {
        Vec::new()
    }
}

/// A parameter or a local variable of the source.
pub struct Variable {
    pub name: Name,
    pub descriptor: Name,
    pub register: crate::Reg,
    /// The source offsets at which the register stands for it.
    pub scope: Range<u32>,
}

impl MethodDef {
    pub fn has_code(&self) -> bool {
        !self.access.intersects(Access::NATIVE | Access::ABSTRACT)
    }

    /// What each argument register holds on entry, the receiver's included.
    pub fn argument_kinds(&self) -> impl Iterator<Item = Kind> {
        let receiver = (!self.access.contains(Access::STATIC)).then_some(Kind::Ref);
        receiver.into_iter().chain(crate::parameters(&self.descriptor).filter_map(Type::of).map(Type::kind))
    }
}
