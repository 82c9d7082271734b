//! Java objects that Python backs: implementations of interfaces, and buffers.

use bytecode::Access;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use vm::intercept::{HostClass, HostClassKind};
use vm::{ClassRef, JResult, Lock, MethodRef, Obj, Thread, Value, args};

use crate::bridge::Bridge;
use crate::callable::Callable;
use crate::class::Class;
use crate::generic::Generic;
use crate::held::{Shared, token_of};
use crate::item::Item;
use crate::machine::{Enter, Machine};
use crate::upcall::{Upcall, declared_items, returned, tuple};

/// The classes made so far. Each lives as long as the loader of one of its interfaces.
#[derive(Default)]
pub struct Callbacks {
    classes: Lock<FxHashMap<Shape, ClassRef>>,
}

/// The interfaces, and the names of the methods that Python has; a plain callable has none.
type Shape = (Vec<Generic>, Option<Vec<String>>);

/// The end of the name of a class whose peers are called themselves, rather than their attributes.
const FUNCTION: &str = "PythonFunction";

/// The public and abstract methods that an object with these supertypes can override, each as it would be inherited.
pub fn overridable(t: &Thread, supertypes: &[ClassRef]) -> Vec<MethodRef> {
    overridable_with(t, supertypes, Access::PUBLIC | Access::ABSTRACT)
}

/// Like [`overridable`], for the methods that have any of these flags.
pub fn overridable_with(t: &Thread, supertypes: &[ClassRef], access: Access) -> Vec<MethodRef> {
    let interfaces = supertypes.iter().flat_map(|parent| parent.get().all_interfaces.iter().chain([parent]));
    let superclass = supertypes.iter().find(|parent| !parent.is_interface()).unwrap_or(&t.vm.known().object);
    let classes = Vec::from_iter(superclass.lineage());
    let all = interfaces.filter(|parent| parent.is_interface()).chain(classes.iter().rev());
    let mut methods = Vec::<MethodRef>::new();
    for method in all.flat_map(|class| &class.get().methods) {
        if !method.is_virtual() || !method.access.intersects(access) {
            continue;
        }
        match methods.iter_mut().find(|known| known.name == method.name && known.descriptor == method.descriptor) {
            // `Object.clone` does not implement an interface's.
            Some(known) if known.holder.is_interface() && !method.access.contains(Access::PUBLIC) => {}
            Some(known) if known.holder.is_subtype_of(&method.holder) && method.holder.is_interface() => {}
            Some(known) => *known = MethodRef::new(method),
            None => methods.push(MethodRef::new(method)),
        }
    }
    methods.retain(|method| !method.access.contains(Access::FINAL));
    methods
}

/// The one abstract method of a functional interface.
pub fn functional_method(t: &Thread, class: ClassRef) -> Option<MethodRef> {
    let methods = class.is_interface().then(|| overridable(t, &[class]))?;
    let mut open = methods.into_iter().filter(|method| method.is_abstract());
    // Generic interfaces can have one method under several descriptors.
    open.next().filter(|first| open.all(|it| it.name == first.name && it.parameters.len() == first.parameters.len()))
}

impl Callbacks {
    pub fn forget(&self, is_dead: &dyn Fn(ClassRef) -> bool) {
        self.classes.lock().retain(|_, class| !is_dead(*class));
    }

    fn class(&self, t: &Thread, types: &[Generic], names: Option<&[String]>) -> JResult<ClassRef> {
        let key = (types.to_vec(), names.map(<[_]>::to_vec));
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
        let class = t.define_host_class(HostClass {
            name: format!("tierup/{}", if names.is_some() { "PythonObject" } else { FUNCTION }),
            loader: home.map_or_else(|| t.system_loader(), |home| Ok(home.loader))?,
            superclass: "java/lang/Object",
            interfaces: interfaces.clone(),
            methods: methods.map(|method| (method.name.clone(), method.descriptor.clone())).collect(),
            fields: Vec::new(),
            kind: HostClassKind::Hidden,
        })?;
        if let [interface] = types {
            Bridge::of(t).overrides.set_interface(class, interface.clone());
        }
        Ok(*self.classes.lock().entry(key).or_insert(class))
    }
}

/// The class for callables that serve as `interface`, with the type of its result where that decides a conversion.
pub fn function_class(t: &Thread, interface: &Generic) -> JResult<(ClassRef, Option<Generic>)> {
    let (bridge, known) = (Bridge::of(t), t.vm.known());
    let class = bridge.callbacks.class(t, &[interface.lasting(t)], None)?;
    let Some(method) = class.methods.first() else { return Ok((class, None)) };
    let result = bridge.overrides.declared(t, MethodRef::new(method))?.map(|declared| declared.result.lasting(t));
    Ok((class, result.filter(|result| result.class != known.object && result.class != known.string)))
}

/// A Java object that calls the methods `names` of a Python object, or without names the object itself.
fn implement<'t>(
    t: &'t Thread,
    interfaces: &[ClassRef],
    object: &Shared,
    names: Option<&[String]>,
) -> JResult<Obj<'t>> {
    let bridge = Bridge::of(t);
    let types = Vec::from_iter(interfaces.iter().copied().map(Generic::from));
    let peer = t.new_instance(bridge.callbacks.class(t, &types, names)?)?;
    bridge.held.attach(peer, object.clone());
    Ok(peer)
}

/// Whether the method is one of those made here.
#[inline]
pub fn is_callback(method: MethodRef) -> bool {
    method.is_native() && method.holder.definition().is_some_and(|class| class.format == bytecode::Format::Generated)
}

#[inline]
pub fn call<'t>(t: &'t Thread, method: MethodRef, arguments: &[Value<'t>]) -> JResult<Value<'t>> {
    if !method.holder.is_hidden {
        return crate::stub::call(t, method, arguments);
    }
    let token = arguments[0].get::<Option<Obj>>().and_then(token_of).unwrap_or_default();
    let upcall = Upcall::begin(t);
    let declared = upcall.bridge.overrides.declared(t, method)?;
    let items = declared_items(method, arguments, 1, declared.as_deref());
    let result = upcall.python(|machine| {
        let peer = upcall.bridge.held.get(machine.py(), token);
        let peer = peer.ok_or_else(|| PyValueError::new_err("this Java object has no Python object"))?;
        let is_function = method.holder.name["tierup/".len()..].starts_with(FUNCTION);
        let function = if is_function { peer } else { peer.getattr(&*method.name)? };
        returned(&function.call1(tuple(items, machine)?)?, method, machine)
    })?;
    upcall.result(result, method, declared.as_deref())
}

/// `names` are the attributes of `object`, which is called itself if it lacks a functional interface's method.
#[pyfunction]
fn new_implementation<'py>(
    machine: Bound<'py, Machine>,
    interfaces: Vec<Py<Class>>,
    object: Bound<'py, PyAny>,
    mut names: Vec<String>,
) -> PyResult<Bound<'py, PyAny>> {
    if interfaces.iter().any(|interface| !interface.get().machine.is(&machine)) {
        return Err(PyValueError::new_err("an interface belongs to another VM"));
    }
    let interfaces = Vec::from_iter(interfaces.iter().map(|interface| interface.get().class));
    let callable = object.is_callable().then(|| Callable::new(&object)).transpose()?;
    let (kind, object) = (object.get_type().name()?.to_string(), Shared::new(object.unbind()));
    let peer = machine.as_unbound().enter(machine.py(), |t| {
        if let Some(class) = interfaces.iter().find(|class| !class.is_interface()) {
            return Err(PyTypeError::new_err(format!("{} is no interface", class.java_name())).into());
        }
        let methods = overridable(t, &interfaces);
        names.retain(|name| methods.iter().any(|method| *method.name == **name));
        let open =
            Vec::from_iter(methods.iter().filter(|method| method.is_abstract()).map(|method| method.name.to_string()));
        let mut missing = Vec::from_iter(open.iter().filter(|name| !names.contains(name)).cloned());
        let is_function = callable.is_some() && !missing.is_empty() && open.iter().all(|name| *name == open[0]);
        if !missing.is_empty() && !is_function {
            missing.sort();
            missing.dedup();
            return Err(
                PyTypeError::new_err(format!("the {kind} object lacks the methods {}", missing.join(", "))).into()
            );
        }
        Ok(Item::object(match (&callable, &interfaces[..]) {
            (Some(callable), &[interface]) if is_function => callable.peer(t, &interface.into())?,
            _ => implement(t, &interfaces, &object, (!is_function).then_some(&names))?,
        }))
    })?;
    peer.into_python(&machine)
}

/// A direct `ByteBuffer` over a contiguous buffer, which stays exported for as long as Java can reach it.
#[pyfunction]
fn new_byte_buffer<'py>(machine: Bound<'py, Machine>, source: &Bound<PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let view = pyo3::types::PyMemoryView::from(source)?.into_any();
    let buffer = pyo3::buffer::PyUntypedBuffer::get(&view)?;
    if !buffer.is_c_contiguous() && !buffer.is_fortran_contiguous() {
        return Err(PyValueError::new_err("a ByteBuffer needs contiguous memory"));
    }
    let size =
        i32::try_from(buffer.len_bytes()).map_err(|_| PyValueError::new_err("a ByteBuffer holds less than 2 GiB"))?;
    let (address, is_read_only, view) = (buffer.buf_ptr() as i64, buffer.readonly(), Shared::new(view.unbind()));
    let direct = machine.as_unbound().enter(machine.py(), |t| {
        // Slices and views of this buffer keep it alive.
        let direct = t.construct("java/nio/DirectByteBuffer", "(JJ)V", args![address, i64::from(size)])?;
        Bridge::of(t).lent.add(&view);
        Bridge::of(t).held.tie(direct, view.clone());
        Ok(Item::object(if is_read_only {
            direct.call("asReadOnlyBuffer()Ljava/nio/ByteBuffer;", &[])?
        } else {
            direct
        }))
    })?;
    direct.into_python(&machine)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(new_byte_buffer, module)?)?;
    module.add_function(wrap_pyfunction!(new_implementation, module)?)
}
