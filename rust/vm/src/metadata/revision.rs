//! What agents have made of a class: its newer definitions, and the methods' bodies that came with them.
//!
//! A `Method` has one body for life, since frames, profiles and stack traces point into it. So a new body is a method
//! of its own, with the role `Revised`. Tables, handles and resolved calls go on naming the *declared* method, which
//! passes each call to the *current* body. The others are *obsolete*: frames finish in them, and no call begins there.
//!
//! Bodies change only while the world is stopped, and are freed with their class.

use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use bytecode::{Bytes, ClassDef, Constant, Declaration, Metadata, MethodDef};

use super::{Class, Classes, Method, MethodRef, Role};
use crate::sync::Lock;

/// A later definition of a class, with the same members.
pub struct Revision {
    pub(crate) definition: ClassDef,
    /// For each declared method, its index in `definition`, which may list them in another order.
    pub(crate) positions: Box<[usize]>,
}

/// Only a class that an agent has changed has one.
pub(crate) struct History {
    /// For each declared method, its current body, or null if that is its own.
    current: Box<[AtomicPtr<Method>]>,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    newest: Option<Arc<Revision>>,
    #[expect(clippy::vec_box, reason = "methods must not move")]
    bodies: Vec<Box<Method>>,
    /// What a retransformation starts from.
    base_file: Option<Bytes>,
    /// Reflection reads the annotations of all revisions, however old, through one pool. That is the first
    /// definition's, and these constants, which are numbered from the highest index down.
    added_constants: Vec<Constant>,
}

impl Class {
    /// The class file that a retransformation starts from, if the class came from one.
    pub fn base_file(&self) -> Option<Bytes> {
        let noted = self.history.get().and_then(|history| history.state.lock().base_file.clone());
        noted.or_else(|| self.definition()?.body.class_file())
    }

    pub fn set_base_file(&self, file: Bytes) {
        self.history().state.lock().base_file = Some(file);
    }

    pub(crate) fn newest_revision(&self) -> Option<Arc<Revision>> {
        self.history.get()?.state.lock().newest.clone()
    }

    /// What reflection reports about the class or a member, by the newest definition.
    pub fn metadata(&self, declaration: Declaration) -> Metadata {
        let Some(revision) = self.newest_revision() else {
            return self.definition().map(|definition| definition.body.metadata(declaration)).unwrap_or_default();
        };
        let body = &revision.definition.body;
        let mut metadata = body.metadata(match declaration {
            Declaration::Method(index) => Declaration::Method(revision.positions[index]),
            other => other,
        });
        // Index 0 is in no pool, so reflection rejects what refers to no constant.
        let mut renumber =
            |index: u16| body.pool_entry(index.into()).and_then(|it| self.index_of(it, index)).unwrap_or(0);
        classfile::renumber_annotations(&mut metadata, &mut renumber);
        metadata
    }

    /// What an index in the annotations of [`Class::metadata`] stands for.
    pub fn pool_entry(&self, index: u32) -> Option<Constant> {
        self.definition()?.body.pool_entry(index).or_else(|| {
            let from_top = u32::from(u16::MAX).checked_sub(index)?;
            self.history.get()?.state.lock().added_constants.get(from_top as usize).cloned()
        })
    }

    /// An index for which `pool_entry` gives this constant, if the pool has room. It is often at `likely` already.
    fn index_of(&self, constant: Constant, likely: u16) -> Option<u16> {
        let first_pool = &self.definition()?.body;
        if first_pool.pool_entry(likely.into()).is_some_and(|known| known.is_same(&constant)) {
            return Some(likely);
        }
        let added = &mut self.history().state.lock().added_constants;
        let from_top = added.iter().position(|known| known.is_same(&constant)).unwrap_or(added.len());
        let index = u16::MAX - u16::try_from(from_top).ok()?;
        if from_top == added.len() {
            added.push(first_pool.pool_entry(index.into()).is_none().then_some(constant)?);
        }
        Some(index)
    }

    /// Makes `revision` the newest, and gives the declared methods at `changed` their bodies from it. The world is
    /// stopped.
    pub(crate) fn revise(&self, revision: Arc<Revision>, changed: &[usize]) {
        let history = self.history();
        let mut state = history.state.lock();
        for &index in changed {
            let declared = &self.methods[index];
            let definition = &revision.definition.methods[revision.positions[index]];
            let definition = MethodDef { hints: declared.hints, ..definition.clone() };
            let role = Role::Revised { index: index as u16, revision: revision.clone() };
            let mut body = Box::new(Method::new(self.to_ref(), &definition, role));
            body.table_index = declared.table_index;
            history.current[index].store(body.to_ref().address() as *mut Method, Ordering::Release);
            state.bodies.push(body);
        }
        state.newest = Some(revision);
    }

    fn history(&self) -> &History {
        self.history.get_or_init(|| {
            let current = self.methods.iter().map(|_| AtomicPtr::default()).collect();
            Box::new(History { current, state: Lock::default() })
        })
    }
}

impl Method {
    /// The method of the class's tables that this is a body of, or else itself.
    #[inline]
    pub fn declared(&self) -> MethodRef {
        match self.role {
            Role::Revised { index, .. } => self.holder.methods[usize::from(index)].to_ref(),
            _ => self.to_ref(),
        }
    }

    /// The body that a call of this method runs now.
    #[inline(always)]
    pub fn current(&self) -> MethodRef {
        let index = match self.role {
            Role::Declared(index) => index,
            Role::Revised { index, .. } => index.into(),
            _ => return self.to_ref(),
        };
        let body = self.holder.history.get().and_then(|history| history.current.get(index));
        // SAFETY: it is null, or a body that the class owns.
        unsafe { body.and_then(|body| body.load(Ordering::Acquire).as_ref()) }.unwrap_or(self).to_ref()
    }

    pub fn is_obsolete(&self) -> bool {
        self.current() != self.to_ref()
    }

    /// The definition that has this very body, and the method's index there.
    pub fn declaration(&self) -> Option<(&ClassDef, usize)> {
        match &self.role {
            &Role::Declared(index) => Some((self.holder.definition()?, index)),
            Role::Revised { index, revision } => Some((&revision.definition, revision.positions[usize::from(*index)])),
            Role::Copy { of, .. } => of.declaration(),
            _ => None,
        }
    }

    /// Sets where calls of this body go. Those of the declared method go there too, while the body is current.
    pub(crate) fn set_entry(&self, entry: usize) {
        self.info.entry.store(entry, Ordering::Release);
        if matches!(self.role, Role::Revised { .. }) && !self.is_obsolete() {
            self.declared().info.entry.store(entry, Ordering::Release);
        }
    }

    /// For a native that an agent has renamed with its prefix: the method that has taken over the name, and calls it.
    pub fn wrapper(&self, classes: &Classes) -> Option<MethodRef> {
        let prefixes = classes.native_prefixes.lock();
        // The last agent to transform the class has put its prefix first.
        let strip = |name: &'_ str, prefix: &String| name.len() - name.strip_prefix(prefix).unwrap_or(name).len();
        let start = prefixes.iter().rev().fold(0, |start, prefix| start + strip(&self.name[start..], prefix));
        self.holder.declared_method(&self.name[start..], &self.descriptor).filter(|method| !method.is_native())
    }
}
