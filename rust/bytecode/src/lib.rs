//! The typed register code that class files and DEX are both translated to, and the class
//! definitions that both front ends produce.
//!
//! This crate knows neither files nor the VM. Everything in it is symbolic: names and descriptors,
//! never addresses.
//!
//! The modules, each using only those before it: `types` (kinds and descriptors), `text` (modified UTF-8 and legal
//! names), `code` (method bodies and their liveness), `class` (definitions) and `subtyping` (the verifiers' types).

#![forbid(unsafe_code)]

mod class;
mod code;
mod subtyping;
mod text;
mod types;

pub use class::{
    Access, Budget, Bytes, ClassBody, ClassDef, ClassError, ClassFacts, Declaration, EnclosingMethod, FieldDef, Format,
    Hierarchy, Hints, InnerClass, Metadata, MethodDef, Relations, Variable,
};
pub use code::{
    Args, ArrayData, BinaryOp, Bootstrap, Code, Condition, Constant, Handler, Index, InvokeKind, Liveness, MemberRef,
    Op, Operand, Pc, Reg, Sequel, SwitchTable, digest,
};
pub use subtyping::{RefType, RefTypes};
pub use text::{
    decode_name, decode_text, is_class_name, is_field_descriptor, is_method_descriptor, is_method_name, is_simple_name,
};
pub use types::{Kind, Name, Type, class_descriptor, class_name, parameters, result, source_name};
