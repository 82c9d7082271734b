//! The classes and fields of the library that the VM itself uses on hot paths.
//!
//! All are the boot loader's, and so are never unloaded.

use std::sync::OnceLock;

use bytecode::Type;

use super::{ClassRef, FieldRef, MethodRef};

pub struct Known {
    pub object: ClassRef,
    pub class: ClassRef,
    pub string: ClassRef,
    pub cloneable: ClassRef,
    pub throwable: ClassRef,
    pub object_array: ClassRef,
    pub void: ClassRef,
    pub(crate) primitives: [ClassRef; 8],
    pub(crate) primitive_arrays: [ClassRef; 8],
    /// The method that boxes each primitive type.
    pub(crate) value_of: [OnceLock<MethodRef>; 8],
    pub string_value: usize,
    pub string_coder: usize,
    pub backtrace: FieldRef,
    pub backtrace_depth: FieldRef,
    pub(crate) implicit_constructors: [OnceLock<MethodRef>; Implicit::CLASSES.len()],
    pub(crate) handle_fields: OnceLock<HandleFields>,
    pub(crate) continuation_parts: OnceLock<ContinuationParts>,
}

impl Known {
    /// The class of a primitive type, or `Object` for a reference.
    pub fn class_of(&self, ty: Type) -> ClassRef {
        self.primitives.get(ty as usize).copied().unwrap_or(self.object)
    }

    pub fn array_of(&self, ty: Type) -> ClassRef {
        self.primitive_arrays.get(ty as usize).copied().unwrap_or(self.object_array)
    }
}

/// The exceptions that programs make operations throw in hot loops. Their constructors are cached.
#[derive(Clone, Copy)]
pub(crate) enum Implicit {
    NullPointer,
    Arithmetic,
    IndexOutOfBounds,
    ClassCast,
}

impl Implicit {
    pub const CLASSES: [&str; 4] = [
        "java/lang/NullPointerException",
        "java/lang/ArithmeticException",
        "java/lang/ArrayIndexOutOfBoundsException",
        "java/lang/ClassCastException",
    ];
}

/// The offsets of the fields that lead from a handle to a method.
pub(crate) struct HandleFields {
    /// `MethodHandle`.
    pub class: ClassRef,
    pub form: usize,
    pub entry: usize,
    pub flags: usize,
    pub resolved: usize,
    pub target: usize,
}

/// What starting a continuation takes.
#[derive(Clone, Copy)]
pub(crate) struct ContinuationParts {
    /// `StackChunk`.
    pub chunk: ClassRef,
    /// `Continuation.enter`.
    pub enter: MethodRef,
}
