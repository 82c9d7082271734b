//! Loader constraints (JVMS 5.3.4): two loaders that share a field or a method must mean the same
//! classes by the names in its descriptor. Verification compares names, so it is sound only with these.
//!
//! The built-in loaders never disagree, and count as one party. A program without loaders of its own
//! therefore has no constraints.

use bytecode::{Name, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Class, ClassRef, LinkError, LoaderRef, Method};
use crate::sync::Lock;

/// A loader, or `None` for the built-in ones.
type Party = Option<LoaderRef>;

/// Loaders that must agree about a name, and the class that one of them has for it.
struct Group {
    parties: Vec<Party>,
    class: Option<ClassRef>,
}

/// The groups of each name. No party is in two of them.
#[derive(Default)]
pub(super) struct Constraints(Lock<FxHashMap<Name, Vec<Group>>>);

fn party(loader: LoaderRef) -> Party {
    (!loader.is_built_in()).then_some(loader)
}

fn violation(problem: String) -> LinkError {
    LinkError { class: "java/lang/LinkageError", message: format!("loader constraint violation: {problem}") }
}

impl Constraints {
    /// Requires the loaders of two classes to agree about `name`. Returns false if they already disagree.
    fn add(&self, name: &str, classes: [&Class; 2]) -> bool {
        let mut table = self.0.lock();
        let parties = classes.map(|class| party(class.loader));
        // `admit` has kept them in agreement since they were joined.
        let has_both = |group: &Group| parties.iter().all(|party| group.parties.contains(party));
        if table.get(name).is_some_and(|groups| groups.iter().any(|group| has_both(group) && group.class.is_some())) {
            return true;
        }
        let groups = table.entry(name.into()).or_default();
        let is_joined = |group: &Group| parties.iter().any(|party| group.parties.contains(party));
        let recorded = classes.into_iter().filter_map(|class| {
            let boot = class.lineage().last().filter(|_| class.loader.is_built_in());
            class.loader.recorded(name).or_else(|| boot?.loader.recorded(name))
        });
        let mut known = groups.iter().filter(|group| is_joined(group)).filter_map(|group| group.class).chain(recorded);
        let class = known.next();
        if known.any(|other| Some(other) != class) {
            return false;
        }
        let joined = groups.extract_if(.., |group| is_joined(group)).flat_map(|group| group.parties);
        let parties = joined.filter(|party| !parties.contains(party)).chain(parties).collect();
        groups.push(Group { parties, class });
        true
    }

    /// Runs `record`, which makes `class` what `loader` means by its name, if no constraint forbids that.
    pub fn admit<R>(&self, loader: LoaderRef, class: ClassRef, record: impl FnOnce() -> R) -> Result<R, LinkError> {
        let mut table = self.0.lock();
        let mut groups = table.get_mut(&class.name).into_iter().flatten();
        let group = groups.find(|group| group.parties.contains(&party(loader)));
        let disagrees = group.is_some_and(|group| *group.class.get_or_insert(class) != class);
        // A loader that has the name already keeps its class, and the caller sees to that.
        if disagrees && loader.recorded(&class.name).is_none() {
            let name = class.java_name();
            return Err(violation(format!(
                "a loader wants to load class {name}. A different class with the same name was previously loaded \
                 by a loader that shares a field or a method with it."
            )));
        }
        Ok(record())
    }

    /// Drops what has been unloaded.
    pub fn forget(&self, classes: &FxHashSet<ClassRef>, loaders: &FxHashSet<LoaderRef>) {
        self.0.lock().retain(|_, groups| {
            groups.retain_mut(|group| {
                group.parties.retain(|party| party.is_none_or(|loader| !loaders.contains(&loader)));
                group.class.take_if(|class| classes.contains(class));
                group.parties.len() > 1
            });
            !groups.is_empty()
        });
    }
}

/// Requires the loaders of two classes to agree about the types in the descriptor of a `member` that they share.
pub(super) fn share(classes: [&Class; 2], descriptor: &str, member: impl FnOnce() -> String) -> Result<(), LinkError> {
    let [one, other] = classes;
    if party(one.loader) == party(other.loader) {
        return Ok(());
    }
    let last = if descriptor.starts_with('(') { bytecode::result(descriptor) } else { descriptor };
    let types = bytecode::parameters(descriptor).chain([last]).map(|ty| ty.trim_start_matches('['));
    let names = types.filter(|ty| Type::of(ty) == Some(Type::Ref)).map(bytecode::class_name);
    // Only the built-in loaders may define classes in `java.*`.
    match names.filter(|name| !name.starts_with("java/")).find(|name| !one.loader.constraints.add(name, classes)) {
        None => Ok(()),
        Some(name) => Err(violation(format!(
            "when linking {}, the loaders of {} and {} have different Class objects for the type {}",
            member(),
            one.java_name(),
            other.java_name(),
            name.replace('/', ".")
        ))),
    }
}

impl Class {
    /// Adds the constraints between this class's methods and those that they override or implement.
    pub(crate) fn constrain_overrides(&self) -> Result<(), LinkError> {
        if self.loader.is_built_in() {
            return Ok(());
        }
        let inherited = self.superclass.iter().flat_map(|superclass| &superclass.vtable).map(|method| &**method);
        let declared = self.all_interfaces.iter().flat_map(|interface| &interface.methods);
        inherited.chain(declared).try_for_each(|method: &Method| match self.select(method) {
            Some(own) => {
                share([&own.holder, &method.holder], &method.descriptor, || format!("method '{}'", own.source_form()))
            }
            None => Ok(()),
        })
    }
}
