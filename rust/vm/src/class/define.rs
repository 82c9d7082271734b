//! Creating classes from definitions (JVMS 5.3.5), and array and primitive classes.
//!
//! A class is built in private, then gets its mirror, and only then becomes visible to loaders and
//! to class hierarchy analysis.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use bytecode::{Access, ClassDef, ClassError, Format, Name, Type};
use heap::Collection;
use layout::class::INITIALIZED;
use layout::object::ALIGNMENT;

use super::mirror::create_mirror;
use super::modules::check_module_access;
use super::{describe_loader, describe_place, library, load};
use crate::metadata::{Anchor, Class, ClassRef, Form, LoaderRef, Rank, package_of};
use crate::object::Obj;
use crate::runtime::{JResult, Running, Thrown};
use crate::{gc, keep};

/// Inherited ones included. A class's table of interfaces grows with the square of their number.
const MOST_INTERFACES: usize = 4096;

/// How a hidden class is defined.
#[derive(Clone, Copy, Default)]
pub struct Hidden<'t> {
    pub nest_host: Option<ClassRef>,
    /// Whether it lives as long as its loader.
    pub is_strong: bool,
    /// Whether its annotations for the VM count, whatever its loader.
    pub is_privileged: bool,
    pub class_data: Option<Obj<'t>>,
}

/// The circumstances of a class's definition.
pub struct Definition<'t> {
    pub loader: LoaderRef,
    pub protection_domain: Option<Obj<'t>>,
    pub source: Option<String>,
    pub hidden: Option<Hidden<'t>>,
}

impl Definition<'_> {
    pub fn new(loader: LoaderRef) -> Self {
        Definition { loader, protection_domain: None, source: None, hidden: None }
    }
}

/// Defines a class. The current handle scope keeps it alive, which a hidden class needs.
pub fn define(t: &Running, definition: ClassDef, how: Definition) -> JResult<ClassRef> {
    if t.vm().classes.wants_unloading() {
        gc::collect(t, Collection::Full);
    }
    check_name(t, &definition, &how)?;
    let class = build(t, definition, &how)?;
    let superclass = class.superclass;
    let unloadable = class.own_anchor.is_some() || !how.loader.is_built_in();
    let class = complete(t, class, superclass, unloadable, &how)?;
    if let Some(host) = how.hidden.and_then(|hidden| hidden.nest_host).filter(|host| host.is_unloadable()) {
        keep::with_class(t, class, Some(t.mirror(host)))?;
    }
    // A second copy of a library class would count as another subtype, which spoils the compiler's assumptions.
    if let Some(winner) = (how.loader.is_boot() && !class.is_hidden).then(|| how.loader.recorded(&class.name)).flatten()
    {
        return Ok(winner);
    }
    join_hierarchy(t, class);
    if class.is_hidden {
        return Ok(class);
    }
    if class.is_generated() {
        forget_dex_members(t);
    }
    let winner = how.loader.record(class).map_err(|error| t.throw_link_error(&error))?;
    // Threads may race to load a library class; the loser's copy stays unused.
    if winner == class || how.loader.is_boot() { Ok(winner) } else { Err(throw_duplicate(t, class)) }
}

/// The class of arrays of this class.
pub fn array_of(t: &Running, element: ClassRef) -> JResult<ClassRef> {
    if let Some(&array) = element.array.get() {
        return Ok(array);
    }
    t.check_stacks()?;
    let object = library::class(t, "java/lang/Object")?;
    // For subtype checks, an array comes below the array of its element's parent: `String[]` below `Object[]`.
    let parent = match element.ancestors[..] {
        // SAFETY: a class keeps its ancestors loaded.
        [.., parent, last] if last == element.id() => array_of(t, unsafe { t.class_by_id(parent) })?,
        // SAFETY: as above.
        [.., last] if last != element.id() => array_of(t, unsafe { t.class_by_id(last) })?,
        _ => object,
    };
    let access = (element.access & Access::PUBLIC) | Access::FINAL | Access::ABSTRACT;
    let name = format!("[{}", element.descriptor()).into();
    let mut class = Class::blank(name, Form::Array(element), access, element.loader);
    class.inherit(
        Some(object),
        vec![library::class(t, "java/lang/Cloneable")?, library::class(t, "java/io/Serializable")?],
    );
    class.vtable = object.vtable.clone();
    t.scope(|t| {
        let array = complete(t, class, Some(parent), element.is_unloadable(), &Definition::new(element.loader))?;
        Ok(*element.array.get_or_init(|| array))
    })
}

pub(super) fn define_primitive(t: &Running, ty: Option<Type>) -> JResult<ClassRef> {
    let boot = t.vm().classes.boot_loader();
    let access = Access::PUBLIC | Access::FINAL | Access::ABSTRACT;
    let class = Class::blank(ty.map_or("void", Type::keyword).into(), Form::Primitive(ty), access, boot);
    complete(t, class, None, false, &Definition::new(boot))
}

/// Finds the size of a mirror, which every class's layout needs, ahead of loading any.
pub(crate) fn measure_mirrors(t: &Running, class: ClassDef) {
    let boot = t.vm().classes.boot_loader();
    let mut class = Class::blank(class.name.clone(), Form::Declared(Box::new(class)), Access::empty(), boot);
    class.add_members(0, true);
    t.vm().classes.mirror_size.store(class.fields_end.next_multiple_of(ALIGNMENT as u32), Ordering::Relaxed);
}

/// Has reflection list the members of DEX classes anew, since a class that it missed may exist by now.
pub fn forget_dex_members(t: &Running) {
    for class in t.vm().classes.all().into_iter().filter(|class| class.is_dex()) {
        t.scope(|t| t.mirror(class).set("reflectionData", None::<Obj>));
    }
}

/// Throws what a front end reported about the class `name`.
pub fn throw_error(t: &Running, name: &str, error: ClassError) -> Thrown {
    match error {
        ClassError::Format(message) => t.throw("java/lang/ClassFormatError", message),
        ClassError::UnsupportedVersion(message) => t.throw("java/lang/UnsupportedClassVersionError", message),
        ClassError::Verify(message) => t.throw("java/lang/VerifyError", message),
        ClassError::Missing(_) if t.has_exception() => Thrown::pending(),
        ClassError::Missing(other) => t.throw("java/lang/NoClassDefFoundError", format!("{other} (in {name})")),
    }
}

/// Loads and checks the supertypes, and lays out the members. No other thread knows of the class yet.
fn build(t: &Running, definition: ClassDef, how: &Definition) -> JResult<Box<Class>> {
    let (superclass, interfaces) = load_supertypes(t, &definition, how.loader)?;
    let name = definition.name.clone();
    let access = definition.access;
    let mut class = Class::blank(name, Form::Declared(Box::new(definition)), access, how.loader);
    class.source = how.source.clone();
    class.inherit(superclass, interfaces);
    check_supertypes(t, &class)?;
    if let Some(hidden) = how.hidden {
        hide(t, &mut class, hidden);
    }
    let is_privileged = class.is_library || how.hidden.is_some_and(|hidden| hidden.is_privileged);
    class.add_members(t.vm().classes.mirror_size.load(Ordering::Relaxed), is_privileged);
    if class.statics.words > usize::from(u16::MAX) {
        return Err(t.throw("java/lang/ClassFormatError", format!("Too many static fields in {}", class.name)));
    }
    class.assign_indexes().map_err(|error| t.throw_link_error(&error))?;
    Ok(class)
}

fn check_supertypes(t: &Running, class: &Class) -> JResult<()> {
    if class.all_interfaces.len() > MOST_INTERFACES {
        let message = format!("{} has more than the limit of {MOST_INTERFACES} interfaces", class.java_name());
        return Err(t.throw("java/lang/LinkageError", message));
    }
    class.check_supertypes().map_err(|error| t.throw_link_error(&error))?;
    class.parents().try_for_each(|parent| check_module_access(t, class.to_ref(), parent))
}

/// Gives a hidden class a name that no other class can spell, and its nest.
fn hide(t: &Running, class: &mut Class, hidden: Hidden) {
    let number = t.vm().classes.hidden_count.fetch_add(1, Ordering::Relaxed) + 1;
    class.name = format!("{}+{number:#018x}", class.name).into();
    class.is_hidden = true;
    class.own_anchor = (!hidden.is_strong).then(Anchor::default);
    class.linkage.nest_host = OnceLock::from(hidden.nest_host.unwrap_or(class.to_ref()));
}

/// Lists the class under its parents, and tells the JIT and the host. This may be a safepoint.
fn join_hierarchy(t: &Running, class: ClassRef) {
    let hierarchy = t.vm().classes.hierarchy.lock();
    class.parents().for_each(|parent| parent.subtypes.lock().push(class));
    drop(hierarchy);
    t.vm().tiering.class_added(t, class);
    t.vm().config.host.class_defined(t, class);
}

fn check_name(t: &Running, class: &ClassDef, how: &Definition) -> JResult<()> {
    if how.loader.rank > Rank::Platform && class.name.starts_with("java/") && class.format != Format::Generated {
        let loader = describe_loader(t, how.loader);
        let package = package_of(&class.name).replace('/', ".");
        let message = format!("Class loader (instance of): {loader} tried to load prohibited package name: {package}");
        return Err(t.throw("java/lang/SecurityException", message));
    }
    if how.hidden.is_none() && class.superclass.iter().chain(&class.interfaces).any(|name| *name == class.name) {
        return Err(t.throw("java/lang/ClassCircularityError", &*class.name));
    }
    Ok(())
}

fn load_supertypes(t: &Running, class: &ClassDef, loader: LoaderRef) -> JResult<(Option<ClassRef>, Vec<ClassRef>)> {
    let key = (loader, class.name.clone());
    if !loader.is_boot() && t.stack().defining.borrow().contains(&key) {
        return Err(t.throw("java/lang/ClassCircularityError", &*class.name));
    }
    t.stack().defining.borrow_mut().push(key);
    let load = |name: &Name| load(t, loader, name);
    let interfaces: JResult<Vec<_>> = class.interfaces.iter().map(load).collect();
    let loaded = interfaces.and_then(|interfaces| Ok((class.superclass.as_ref().map(load).transpose()?, interfaces)));
    t.stack().defining.borrow_mut().pop();
    loaded
}

/// Gives a class its record and its mirror, and hands it to the registry.
fn complete(
    t: &Running,
    mut class: Box<Class>,
    parent: Option<ClassRef>,
    unloadable: bool,
    how: &Definition,
) -> JResult<ClassRef> {
    class
        .build_record(&t.vm().classes.space, parent, unloadable)
        .ok_or_else(|| t.throw("java/lang/OutOfMemoryError", "Compressed class space"))?;
    if class.definition().is_none() {
        class.info().state.store(INITIALIZED, Ordering::Relaxed);
    }
    class.serial = t.vm().classes.next_serial();
    let this = ClassRef::new(&class);
    // The first classes get their mirrors once `Class` itself is loaded.
    let mirror = t.vm().classes.known.get().map(|_| create_mirror(t, this, how)).transpose()?;
    t.vm().classes.adopt(class);
    if unloadable && this.own_anchor.is_none() {
        keep::with_class(t, this, mirror)?;
    }
    Ok(this)
}

fn throw_duplicate(t: &Running, class: ClassRef) -> Thrown {
    let loader = describe_loader(t, class.loader);
    let name = class.java_name();
    let kind = match () {
        () if class.is_interface() => "interface",
        () if class.is_abstract() => "abstract class",
        () => "class",
    };
    let place = describe_place(t, class);
    let message = format!("loader {loader} attempted duplicate {kind} definition for {name}. ({name} is in {place})");
    t.throw("java/lang/LinkageError", message)
}
