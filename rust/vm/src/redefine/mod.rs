//! Giving loaded classes new class files, as agents do.
//!
//! [`prepare`] checks one file and changes nothing. [`commit`] then switches any number of classes at once, and cannot
//! fail. Only the methods whose code differs get a new body, so the others keep their profiles and compiled code.
//! `metadata::revision` says what becomes of the old ones.

mod compatible;

use std::sync::Arc;

use bytecode::{Bytes, ClassDef, ClassError, ClassFacts, Format, Hierarchy};

use crate::class;
use crate::jit::Jit;
use crate::metadata::{Class, ClassRef, Method, Revision};
use crate::program::instr;
use crate::runtime::native::Function;
use crate::runtime::{JResult, Running, World};

/// A class file that has passed all checks. Whoever has one keeps its class loaded.
pub struct Redefinition {
    class: ClassRef,
    revision: Revision,
    base_file: Bytes,
    /// The indexes of the declared methods that differ from those of `compared_with`, or of the first definition.
    changed: Vec<usize>,
    compared_with: Option<Arc<Revision>>,
}

/// Whether the class came from a class file, and can be named in another.
pub fn is_modifiable(class: &Class) -> bool {
    !class.is_hidden
        && class.definition().is_some_and(|definition| matches!(definition.format, Format::ClassFile { .. }))
}

/// Checks that `file` can replace the definition of a modifiable class. Later retransformations will start from
/// `base_file`.
pub fn prepare(t: &Running, class: ClassRef, file: Bytes, base_file: Bytes) -> JResult<Redefinition> {
    let first = class.definition().filter(|_| is_modifiable(&class)).expect("a class that is not modifiable");
    let definition =
        t.blocked(|| classfile::parse(file, false)).map_err(|error| class::throw_error(t, &class.name, error))?;
    if definition.name != class.name {
        return Err(
            t.throw("java/lang/NoClassDefFoundError", format!("{} (wrong name: {})", class.name, definition.name))
        );
    }
    class::link(t, class)?;
    let positions = compatible::match_members(first, &definition).map_err(|change| {
        t.throw("java/lang/UnsupportedOperationException", format!("class redefinition failed: attempted to {change}"))
    })?;
    class::verify_as(t, class, &definition)?;

    let revision = Revision { definition, positions };
    let compared_with = class.newest_revision();
    let present = compared_with.as_ref().map_or(first, |newest| &newest.definition);
    let changed = t.blocked(|| changed_methods(present, &revision));
    Ok(Redefinition { class, revision, base_file, changed, compared_with })
}

/// From now on, calls run the new bodies. Frames that have begun finish in the old ones. This is a safepoint.
pub fn commit(t: &Running, redefinitions: Vec<Redefinition>) {
    t.stop_world(|world| redefinitions.into_iter().for_each(|redefinition| redefinition.apply(world)));
}

impl Redefinition {
    fn apply(self, world: &World) {
        let Redefinition { class, revision, base_file, mut changed, compared_with } = self;
        let t = world.current;
        let is_overtaken = class.newest_revision().as_ref().map(Arc::as_ptr) != compared_with.as_ref().map(Arc::as_ptr);
        if is_overtaken {
            changed = Vec::from_iter((0..class.methods.len()).filter(|&index| !class.methods[index].is_abstract()));
        }
        let obsolete = Vec::from_iter(changed.iter().map(|&index| class.methods[index].current()));
        Jit::of(t.vm()).abandon_bodies(world, &obsolete);
        class.revise(Arc::new(revision), &changed);
        class.set_base_file(base_file);
        for method in changed.iter().map(|&index| &class.methods[index]) {
            if !is_wrapped(t, method) {
                method.start.set(&instr::FORWARD);
            }
        }
        class.linkage.classes.lock().retain(|_, resolution| resolution.is_ok());
        outdate_reflection(t, class);
    }
}

/// Whether calls go first to the host, or to a native that does more than speed the method up. Those stay in place,
/// and find the current body when they go on to it.
fn is_wrapped(t: &Running, method: &Method) -> bool {
    let binding = t.vm().bindings.in_force(method);
    let has_native = matches!(binding, Some(Function::Native(_))) && !method.is_native();
    has_native || method.start.is(&instr::INTERCEPTED)
}

/// The library drops the members and annotations that it has cached for a class when this count changes.
fn outdate_reflection(t: &Running, redefined: ClassRef) {
    for class in t.vm().classes.all().into_iter().filter(|class| class.is_subtype_of(&redefined)) {
        t.scope(|t| {
            let mirror = t.mirror(class);
            mirror.set("classRedefinedCount", mirror.get::<i32>("classRedefinedCount").wrapping_add(1));
        });
    }
}

/// The declared methods whose code or lines in `revision` are not those in `present`.
fn changed_methods(present: &ClassDef, revision: &Revision) -> Vec<usize> {
    let new = &revision.definition;
    // The library's own files are trusted, and would translate differently for that alone.
    let old = present.body.class_file().and_then(|file| classfile::parse(file, false).ok());
    let old = old.filter(|old| old.source_file == new.source_file);
    let old = old.and_then(|old| Some((compatible::match_members(new, &old).ok()?, old)));
    let is_unchanged = |position: usize| {
        let Some((old_positions, old)) = &old else { return false };
        let code = |class: &ClassDef, index| class.body.translate(class, index, &mut NoClasses).ok();
        match (code(old, old_positions[position]), code(new, position)) {
            (Some(old), Some(new)) => old.is_same(&new),
            _ => [&old.methods[old_positions[position]], &new.methods[position]].iter().all(|it| !it.has_code()),
        }
    };
    (0..revision.positions.len()).filter(|&index| !is_unchanged(revision.positions[index])).collect()
}

/// Translating a class file, unlike verifying it, asks about no other class.
struct NoClasses;

impl Hierarchy for NoClasses {
    fn class(&mut self, name: &str) -> Result<ClassFacts, ClassError> {
        Err(ClassError::Missing(name.into()))
    }

    fn is_foreign_protected(&mut self, class: &str, _: &str, _: &str) -> Result<bool, ClassError> {
        Err(ClassError::Missing(class.into()))
    }
}
