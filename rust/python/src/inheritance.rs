//! What a class inherits, and what a subclass or an implementation of it could override.

use std::collections::BTreeMap;

use bytecode::{Access, Name};
use vm::{ClassRef, MethodRef, Running};

/// The class and all its supertypes, each before the classes that it overrides.
pub fn supertypes(class: ClassRef) -> impl Iterator<Item = ClassRef> {
    let interfaces = (0..class.all_interfaces.len()).rev().map(move |index| class.all_interfaces[index]);
    class.lineage().chain(interfaces)
}

/// The methods with any of these flags that Java code could call on the class, and its constructors, by name.
pub fn callable_methods(class: ClassRef, access: Access) -> BTreeMap<Name, Vec<MethodRef>> {
    fn parameters(method: &MethodRef) -> &str {
        &method.descriptor[..method.descriptor.len() - bytecode::result(&method.descriptor).len()]
    }
    let mut groups = BTreeMap::<_, Vec<MethodRef>>::new();
    for holder in supertypes(class) {
        let is_inherited = |method: &MethodRef| match &*method.name {
            "<init>" => holder == class,
            name => !name.starts_with('<') && (holder == class || !(holder.is_interface() && method.is_static())),
        };
        // Bridges are left out: the method that one stands for is found in its own class.
        let is_visible =
            |method: &MethodRef| method.access.intersects(access) && !method.access.contains(Access::BRIDGE);
        // An interface has none of the protected methods of `Object`.
        let is_member = |method: &MethodRef| {
            !class.is_interface() || holder.is_interface() || method.access.contains(Access::PUBLIC)
        };
        for method in holder.method_refs().filter(is_member).filter(is_visible).filter(is_inherited) {
            let group = groups.entry(method.name.clone()).or_default();
            if !group.iter().any(|other| parameters(other) == parameters(&method)) {
                group.push(method);
            }
        }
    }
    groups
}

/// The public and abstract methods that an object with these supertypes can override, each as it would be inherited.
pub fn overridable(t: &Running, supertypes: &[ClassRef]) -> Vec<MethodRef> {
    overridable_with(t, supertypes, Access::PUBLIC | Access::ABSTRACT)
}

/// Like [`overridable`], for the methods that have any of these flags.
pub fn overridable_with(t: &Running, supertypes: &[ClassRef], access: Access) -> Vec<MethodRef> {
    let interfaces = supertypes.iter().flat_map(|parent| parent.all_interfaces.iter().chain([parent]));
    let superclass = supertypes.iter().find(|parent| !parent.is_interface()).unwrap_or(&t.known().object);
    let classes = Vec::from_iter(superclass.lineage());
    let all = interfaces.filter(|parent| parent.is_interface()).chain(classes.iter().rev());
    let mut methods = Vec::<MethodRef>::new();
    for method in all.flat_map(|class| &class.methods) {
        if !method.is_virtual() || !method.access.intersects(access) {
            continue;
        }
        match methods.iter_mut().find(|known| known.name == method.name && known.descriptor == method.descriptor) {
            // `Object.clone` does not implement an interface's.
            Some(known) if known.holder.is_interface() && !method.access.contains(Access::PUBLIC) => {}
            Some(known) if known.holder.is_subtype_of(&method.holder) && method.holder.is_interface() => {}
            Some(known) => *known = method.to_ref(),
            None => methods.push(method.to_ref()),
        }
    }
    methods.retain(|method| !method.access.contains(Access::FINAL));
    methods
}

/// The one abstract method of a functional interface.
pub fn functional_method(t: &Running, class: ClassRef) -> Option<MethodRef> {
    let methods = class.is_interface().then(|| overridable(t, &[class]))?;
    let mut open = methods.into_iter().filter(|method| method.is_abstract());
    // Generic interfaces can have one method under several descriptors.
    let first = open.next()?;
    open.all(|other| other.name == first.name && other.parameters.len() == first.parameters.len()).then_some(first)
}
