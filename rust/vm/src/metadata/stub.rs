//! Stubs: classes of the host's that have whatever members are asked of them.
//!
//! Members are only ever added, so what has resolved to one stays resolved.

use bytecode::{Access, Hints, InvokeKind, MemberRef, MethodDef};

use super::{Class, ClassRef, FieldRef, MethodRef, Role};
use crate::program::instr;
use crate::sync::Lock;

/// Marks a class as a stub. Each static field that it has been given is in a class of its own.
#[derive(Default)]
pub(crate) struct Stub {
    pub fields: Lock<Vec<FieldRef>>,
}

impl Class {
    pub fn is_stub(&self) -> bool {
        self.stub.get().is_some()
    }

    /// The stubs among this class and its supertypes.
    pub(crate) fn stubs(&self) -> impl Iterator<Item = (ClassRef, &Stub)> {
        let lineage = std::iter::successors(Some(self), |class| class.superclass.as_deref());
        let all = lineage.chain(self.all_interfaces.iter().map(|interface| &**interface));
        all.filter_map(|class| Some((class.to_ref(), class.stub.get()?)))
    }

    pub(crate) fn stub_field(&self, name: &str, descriptor: &str) -> Option<FieldRef> {
        let fields = self.stub.get()?.fields.lock();
        fields.iter().copied().find(|field| *field.name == *name && *field.descriptor == *descriptor)
    }

    /// The method of the nearest stub, for a call that resolves to nothing else.
    pub(crate) fn stub_method(&self, member: &MemberRef, kind: InvokeKind) -> Option<MethodRef> {
        let (class, _) = self.stubs().next()?;
        let access = Access::PUBLIC | Access::NATIVE;
        let access = if kind == InvokeKind::Static { access | Access::STATIC } else { access };
        let name = member.name.clone();
        let descriptor = member.descriptor.clone();
        let method =
            class.synthetic_method(&MethodDef { name, descriptor, access, hints: Hints::empty() }, Role::Stub(kind));
        method.start.set(&instr::INTERCEPTED);
        Some(method)
    }
}
