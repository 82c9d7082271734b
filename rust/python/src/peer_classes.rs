//! The classes of the Java objects that stand for Python's implementations of interfaces.
//!
//! Their methods have no bodies: the VM hands each call to the host, and so to `callback`.

use bytecode::Access;
use rustc_hash::FxHashMap;
use vm::host::{self, HostClass, HostClassKind};
use vm::{ClassRef, JResult, Lock, MethodRef, Running, library};

use crate::bridge::{Bridge, Part, Slot};
use crate::generic::Generic;
use crate::inheritance::overridable;
use crate::overrides::Overrides;

/// The classes made so far. Each lives as long as the loader of one of its interfaces.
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

/// The end of the name of a class whose peers are called themselves, rather than their attributes.
const FUNCTION: &str = "PythonFunction";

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
        let home = interfaces.iter().find(|interface| !interface.loader.is_built_in());
        let definition = HostClass {
            name: format!("tierup/{}", if names.is_some() { "PythonObject" } else { FUNCTION }),
            loader: home.map_or_else(|| library::system_loader(t), |home| Ok(home.loader))?,
            superclass: "java/lang/Object",
            interfaces: interfaces.clone(),
            methods: methods.map(|method| (method.name.clone(), method.descriptor.clone())).collect(),
            fields: Vec::new(),
            kind: HostClassKind::Hidden,
        };
        let class = host::define_class(t, definition)?;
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
    class.name["tierup/".len()..].starts_with(FUNCTION)
}
