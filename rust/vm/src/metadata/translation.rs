//! A method's register code, and what the operands in it have resolved to.
//!
//! The class has the last word on what a name means (see `linkage`). The tables here spare a search for it, and hold
//! what belongs to one operation, such as a call site's target. Each entry is set once, so threads that race agree.
//!
//! A `peek` gives what the function of the same name in `resolve` would, if that needs no loading and no Java.

use std::sync::{Arc, OnceLock};

use bytecode::{Code, Index, MemberRef, Op, Pc, Type};
use compiler::env::Body;

use super::{
    ClassRef, Classes, FieldAccess, FieldRef, Known, Method, MethodRef, Resolution, Root, Target, link_call, link_field,
};
use crate::program::Program;

/// A loadable constant's value.
#[derive(Clone, Copy)]
pub(crate) enum Loaded {
    Number(u64),
    Reference(Root),
}

pub(crate) struct Translation {
    pub body: Arc<Body>,
    pub program: Program,
    method: MethodRef,
    /// These three go by the indexes of the code's tables.
    pub classes: Box<[OnceLock<ClassRef>]>,
    pub constants: Box<[OnceLock<Loaded>]>,
    fields: Box<[FieldCache]>,
    /// In the order of the calls.
    calls: Box<[CallCache]>,
}

/// A field may be readable and not writable, so the two are resolved apart.
#[derive(Default)]
struct FieldCache {
    read: OnceLock<FieldRef>,
    write: OnceLock<FieldRef>,
}

struct CallCache {
    pc: Pc,
    target: OnceLock<Resolution<Target>>,
}

/// The operand of an operation that accesses a field.
pub(crate) struct FieldOperand<'t> {
    pub member: &'t MemberRef,
    pub access: FieldAccess,
    pub cache: &'t OnceLock<FieldRef>,
}

impl FieldOperand<'_> {
    /// A static and an instance access can share an operand, and then one of them must fail.
    pub fn cached(&self) -> Option<FieldRef> {
        self.cache.get().copied().filter(|field| field.is_static() == self.access.is_static)
    }
}

impl Translation {
    pub fn new(method: &Method, mut code: Code, known: &Known, cache_rows: usize) -> Translation {
        code.shrink_to_fit();
        let body = Arc::new(Body::new(code));
        let mut program =
            Program::new(body.clone(), &method.parameters, known.array_of(Type::Boolean).id(), cache_rows);
        if method.is_stepped() {
            program.report_steps();
        }
        let code = &body.code;
        let calls = (0..).zip(&code.ops).filter(|(_, op)| matches!(op, Op::Invoke { .. } | Op::InvokeDynamic { .. }));
        Translation {
            program,
            method: method.to_ref(),
            classes: unresolved(code.classes.len()),
            constants: unresolved(code.constants.len()),
            fields: unresolved(code.fields.len()),
            calls: calls.map(|(pc, _)| CallCache { pc, target: OnceLock::new() }).collect(),
            body,
        }
    }

    pub fn method(&self) -> MethodRef {
        self.method
    }

    pub fn field_operand(&self, pc: Pc) -> FieldOperand<'_> {
        let op = self.body.code.ops[pc as usize];
        let (Op::GetField { field, .. }
        | Op::PutField { field, .. }
        | Op::GetStatic { field, .. }
        | Op::PutStatic { field, .. }) = op
        else {
            unreachable!("an operation that accesses no field")
        };
        let access = FieldAccess {
            is_static: matches!(op, Op::GetStatic { .. } | Op::PutStatic { .. }),
            is_write: matches!(op, Op::PutField { .. } | Op::PutStatic { .. }),
        };
        let caches = &self.fields[field as usize];
        let cache = if access.is_write { &caches.write } else { &caches.read };
        FieldOperand { member: &self.body.code.fields[field as usize], access, cache }
    }

    /// Where the target of the call at `pc` is kept.
    pub fn call_target(&self, pc: Pc) -> &OnceLock<Resolution<Target>> {
        let index = self.calls.binary_search_by_key(&pc, |call| call.pc).expect("an operation that is no call");
        &self.calls[index].target
    }

    pub fn peek_class(&self, classes: &Classes, index: Index) -> Option<ClassRef> {
        let name = &self.body.code.classes[index as usize];
        self.classes[index as usize].get().copied().or_else(|| self.method.holder.peek_class(classes, name))
    }

    pub fn peek_field(&self, classes: &Classes, pc: Pc) -> Option<FieldRef> {
        let operand = self.field_operand(pc);
        operand.cached().or_else(|| {
            let named = self.method.holder.peek_class(classes, &operand.member.class)?;
            link_field(&self.method, named, operand.member, operand.access).ok()
        })
    }

    pub fn peek_call(&self, classes: &Classes, pc: Pc) -> Option<Target> {
        if let Some(target) = self.call_target(pc).get() {
            return target.ok();
        }
        let Op::Invoke { kind, method: index, .. } = self.body.code.ops[pc as usize] else { return None };
        let member = &self.body.code.methods[index as usize];
        let from = self.method.holder;
        let target = link_call(&from, from.peek_class(classes, &member.class)?, member, kind).ok()?;
        Some(target).filter(|target| !target.method.is_signature_polymorphic())
    }

    /// The constant, if it has been loaded.
    pub fn loaded_constant(&self, index: Index) -> Option<Loaded> {
        self.constants[index as usize].get().copied()
    }
}

fn unresolved<T: Default>(count: usize) -> Box<[T]> {
    (0..count).map(|_| T::default()).collect()
}
