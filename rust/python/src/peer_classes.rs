//! The Java classes whose methods Python runs: for a callable, for `implement`, for a subclass and for a stub.
//!
//! All come from a [`Blueprint`]. Their methods have no bodies: the VM hands each call to the host, and so to `callback`.

use bytecode::{Access, Format, Name};
use rustc_hash::FxHashMap;
use vm::host::{self, HostClass, HostClassKind};
use vm::{ClassRef, JResult, Lock, MethodRef, Running, library};

use crate::bridge::{Bridge, Part, Slot};
use crate::generic::Generic;
use crate::inheritance::{overridable, overridable_with};
use crate::overrides::Overrides;

pub struct Blueprint<'a> {
    /// In the internal form.
    pub name: String,
    pub kind: HostClassKind,
    /// Interfaces, and at most one class.
    pub supertypes: &'a [ClassRef],
    /// The inherited methods that Python overrides.
    pub overridden: Vec<MethodRef>,
    /// The names and descriptors of further methods.
    pub added: Vec<(Name, Name)>,
    /// Names and descriptors.
    pub fields: Vec<(String, String)>,
}

impl Blueprint<'_> {
    /// In the loader of a supertype that the application's own may not see. A stub is there for the application's.
    pub fn define(self, t: &Running) -> JResult<ClassRef> {
        let (interfaces, classes): (Vec<ClassRef>, Vec<_>) = self.supertypes.iter().partition(|it| it.is_interface());
        let is_stub = matches!(self.kind, HostClassKind::Stub | HostClassKind::StubInterface);
        let home = self.supertypes.iter().find(|parent| !is_stub && !parent.loader.is_built_in());
        let overridden = self.overridden.iter().map(|method| (method.name.clone(), method.descriptor.clone()));
        let definition = HostClass {
            name: self.name,
            loader: home.map_or_else(|| library::system_loader(t), |home| Ok(home.loader))?,
            superclass: classes.first().map_or("java/lang/Object", |class| &class.name),
            interfaces,
            methods: overridden.chain(self.added).collect(),
            fields: self.fields,
            kind: self.kind,
        };
        host::define_class(t, definition)
    }
}

/// The methods that a subclass or a stub can override.
pub fn open_methods(t: &Running, supertypes: &[ClassRef]) -> Vec<MethodRef> {
    let mut methods = overridable_with(t, supertypes, Access::PUBLIC | Access::PROTECTED | Access::ABSTRACT);
    // An override of `finalize` would make each instance outlive a collection, and start the library's threads.
    methods.retain(|method| &*method.name != "finalize");
    methods
}

/// Whether the method is one of a blueprint's, and so has no body but Python's.
#[inline]
pub fn is_pythons(method: MethodRef) -> bool {
    method.is_native() && is_generated(method.holder)
}

/// Whether the class is that of a Python class which extends a Java one.
pub fn is_subclass(class: ClassRef) -> bool {
    is_generated(class) && !class.is_hidden && !class.is_stub()
}

#[inline]
fn is_generated(class: ClassRef) -> bool {
    class.definition().is_some_and(|class| class.format == Format::Generated)
}

/// What `super` leads to, where `declared` is called on an instance of a subclass that overrides it.
#[cold]
pub fn beneath(subclass: ClassRef, declared: MethodRef) -> MethodRef {
    let base = subclass.lineage().find(|&class| !is_subclass(class)).expect("Object is Java's own");
    // The base may have the method of an interface that only the subclass has.
    let namesake = || base.find_method(&declared.name, &declared.descriptor).filter(|method| method.is_virtual());
    base.select(&declared).or_else(namesake).unwrap_or(declared)
}

/// The classes made so far for callables and `implement`. Each lives as long as the loader of one of its interfaces.
#[derive(Default)]
pub struct PeerClasses {
    classes: Lock<FxHashMap<Shape, ClassRef>>,
}

impl Part for PeerClasses {
    const SLOT: Slot = Slot::PeerClasses;
}

#[derive(PartialEq, Eq, Hash)]
struct Shape {
    interfaces: Vec<Generic>,
    /// Of the methods that Python has. A plain callable has none.
    names: Option<Vec<String>>,
}

/// The start of the name of a class whose peers are called themselves, rather than their attributes.
const FUNCTION: &str = "tierup/PythonFunction";

impl PeerClasses {
    pub fn forget(&self, is_dead: &dyn Fn(ClassRef) -> bool) {
        self.classes.lock().retain(|_, class| !is_dead(*class));
    }

    /// The class whose instances call the methods `names` of their Python object, or without names the object itself.
    pub fn class(&self, t: &Running, types: &[Generic], names: Option<&[String]>) -> JResult<ClassRef> {
        let key = Shape { interfaces: types.to_vec(), names: names.map(<[_]>::to_vec) };
        if let Some(&class) = self.classes.lock().get(&key) {
            return Ok(class);
        }
        let interfaces = Vec::from_iter(types.iter().map(|ty| ty.class));
        let is_given = |method: &MethodRef| {
            !method.access.contains(Access::BRIDGE)
                && names.is_some_and(|names| names.iter().any(|name| **name == *method.name))
        };
        let methods = overridable(t, &interfaces).into_iter().filter(|method| method.is_abstract() || is_given(method));
        let blueprint = Blueprint {
            name: if names.is_some() { "tierup/PythonObject" } else { FUNCTION }.to_owned(),
            kind: HostClassKind::Hidden,
            supertypes: &interfaces,
            overridden: methods.collect(),
            added: Vec::new(),
            fields: Vec::new(),
        };
        let class = blueprint.define(t)?;
        if let [interface] = types {
            Bridge::of(t).part::<Overrides>().set_interface(class, interface.clone());
        }
        Ok(*self.classes.lock().entry(key).or_insert(class))
    }
}

/// The class for callables that serve as `interface`, with the type of its result where that decides a conversion.
pub fn function_class(t: &Running, interface: &Generic) -> JResult<(ClassRef, Option<Generic>)> {
    let bridge = Bridge::of(t);
    let known = t.known();
    let class = bridge.part::<PeerClasses>().class(t, &[interface.lasting(t)], None)?;
    let Some(method) = class.methods.first() else { return Ok((class, None)) };
    let result = bridge.part::<Overrides>().declared(t, method.to_ref())?.map(|declared| declared.result.lasting(t));
    Ok((class, result.filter(|result| result.class != known.object && result.class != known.string)))
}

/// Whether the instances of one of these classes call their Python object itself.
#[inline]
pub fn is_function_class(class: ClassRef) -> bool {
    class.is_hidden && class.name.starts_with(FUNCTION)
}
