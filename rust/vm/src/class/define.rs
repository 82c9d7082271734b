//! Creating classes from definitions (JVMS 5.3.5), and array and primitive classes.
//!
//! A class is built in private, then gets its mirror, and only then becomes visible to loaders and
//! to class hierarchy analysis.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use bytecode::{Access, ClassDef, ClassError, Format, Hints, Name, Type};
use heap::Collection;
use layout::class::INITIALIZED;
use layout::object::{ALIGNMENT, HEADER_SIZE, REFERENT_OFFSET};

use super::loader::Rank;
use super::{Class, ClassRef, Form, LinkError, LoaderRef, accessible_class, fields, package_of};
use crate::object::Anchor;
use crate::{JResult, Lock, Method, Obj, Role, Root, Thread, Thrown};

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

impl Class {
    fn blank(name: Name, form: Form, access: Access, loader: LoaderRef) -> Box<Class> {
        Box::new(Class {
            name,
            form,
            access,
            loader,
            superclass: None,
            interfaces: Vec::new(),
            all_interfaces: Vec::new(),
            fields: Box::default(),
            methods: Box::default(),
            serial: 0,
            is_hidden: false,
            is_library: loader.rank <= Rank::Platform,
            source: None,
            vtable: Vec::new(),
            subtypes: Lock::default(),
            has_finalizer: AtomicBool::new(false),
            resolved: Lock::default(),
            stub: OnceLock::new(),
            record: std::ptr::null_mut(),
            record_size: 0,
            fields_end: HEADER_SIZE as u32,
            reference_offsets: Box::default(),
            statics: fields::Statics::default(),
            named_fields: Default::default(),
            ancestors: Vec::new(),
            introduction: OnceLock::new(),
            array: OnceLock::new(),
            nest_host: OnceLock::new(),
            own_anchor: None,
            progress: Lock::default(),
            resolutions: Lock::default(),
            synthetic: Lock::default(),
        })
    }

    fn inherit(&mut self, superclass: Option<ClassRef>, interfaces: Vec<ClassRef>) {
        self.all_interfaces = superclass.map_or(Vec::new(), |superclass| superclass.all_interfaces.clone());
        for &interface in interfaces.iter().flat_map(|direct| direct.all_interfaces.iter().chain([direct])) {
            if !self.all_interfaces.contains(&interface) {
                self.all_interfaces.push(interface);
            }
        }
        (self.superclass, self.interfaces) = (superclass, interfaces);
    }

    fn add_members(&mut self, mirror_size: u32, is_privileged: bool) {
        let this = ClassRef::new(self);
        let Form::Declared(definition) = &mut self.form else { return };
        if !is_privileged {
            definition.fields.iter_mut().for_each(|field| field.hints = Hints::empty());
            definition.methods.iter_mut().for_each(|method| method.hints = Hints::empty());
        }
        let start = self.superclass.map_or(HEADER_SIZE as u32, |superclass| superclass.fields_end);
        let layout = fields::lay_out(this, definition, self.loader.is_boot(), start, mirror_size);
        let is_referent = |offset| &*self.name == "java/lang/ref/Reference" && offset as usize == REFERENT_OFFSET;
        let own = layout.fields.iter().filter(|field| field.ty == Type::Ref && !field.is_static());
        let inherited = self.superclass.iter().flat_map(|superclass| superclass.reference_offsets.iter().copied());
        self.reference_offsets =
            inherited.chain(own.map(|field| field.offset).filter(|&offset| !is_referent(offset))).collect();
        (self.fields, self.fields_end, self.statics) = (layout.fields, layout.end, layout.statics);
        let methods = definition.methods.iter().enumerate();
        self.methods = methods.map(|(index, method)| Method::new(this, method, Role::Declared(index))).collect();
    }

    /// Keeps `value` alive for as long as the class is.
    pub fn keep(&self, t: &Thread, value: Option<Obj>) -> JResult<Root> {
        let owner = self.innermost();
        match &owner.own_anchor {
            Some(anchor) => anchor.keep(t, Some(owner.mirror(t)), value),
            None => owner.loader.keep(t, value),
        }
    }

    /// The class of arrays of this class.
    pub fn array_class(&self, t: &Thread) -> JResult<ClassRef> {
        if let Some(&array) = self.array.get() {
            return Ok(array);
        }
        t.check_stacks()?;
        let object = t.boot_class("java/lang/Object")?;
        let parent = match self.ancestors[..] {
            // SAFETY: a class keeps its ancestors loaded.
            [.., parent, last] if last == self.id() => unsafe { t.class_by_id(parent) }.array_class(t)?,
            // SAFETY: as above.
            [.., last] if last != self.id() => unsafe { t.class_by_id(last) }.array_class(t)?,
            _ => object,
        };
        let access = (self.access & Access::PUBLIC) | Access::FINAL | Access::ABSTRACT;
        let name = format!("[{}", self.descriptor()).into();
        let mut class = Class::blank(name, Form::Array(ClassRef::new(self)), access, self.loader);
        class.inherit(Some(object), vec![t.boot_class("java/lang/Cloneable")?, t.boot_class("java/io/Serializable")?]);
        class.vtable = object.vtable.clone();
        t.scope(|t| {
            let array = t.complete(class, Some(parent), self.is_unloadable(), &Definition::new(self.loader))?;
            Ok(*self.array.get_or_init(|| array))
        })
    }
}

impl Thread {
    /// Defines a class. The current handle scope keeps it alive, which a hidden class needs.
    pub fn define_class(&self, definition: ClassDef, how: Definition) -> JResult<ClassRef> {
        if self.vm.classes.wants_unloading() {
            self.collect(Collection::Full);
        }
        self.check_name(&definition, &how)?;
        let (superclass, interfaces) = self.load_supertypes(&definition, how.loader)?;
        let mut class = Class::blank(definition.name.clone(), Form::Primitive(None), definition.access, how.loader);
        class.form = Form::Declared(Box::new(definition));
        class.source = how.source.clone();
        class.inherit(superclass, interfaces);
        if class.all_interfaces.len() > MOST_INTERFACES {
            let message = format!("{} has more than the limit of {MOST_INTERFACES} interfaces", class.java_name());
            return Err(self.throw("java/lang/LinkageError", message));
        }
        class.check_supertypes().map_err(|error| error.throw(self))?;
        class.parents().try_for_each(|parent| class.check_module_access(self, &parent))?;
        if let Some(hidden) = how.hidden {
            let number = self.vm.classes.hidden_count.fetch_add(1, Ordering::Relaxed) + 1;
            class.name = format!("{}+{number:#018x}", class.name).into();
            class.is_hidden = true;
            class.own_anchor = (!hidden.is_strong).then(Anchor::default);
            class.nest_host = OnceLock::from(hidden.nest_host.unwrap_or(ClassRef::new(&class)));
        }
        let is_privileged = class.is_library || how.hidden.is_some_and(|hidden| hidden.is_privileged);
        class.add_members(self.vm.classes.mirror_size.load(Ordering::Relaxed), is_privileged);
        if class.statics.words > usize::from(u16::MAX) {
            return Err(self.throw("java/lang/ClassFormatError", format!("Too many static fields in {}", class.name)));
        }
        class.assign_indexes().map_err(|error| error.throw(self))?;

        let unloadable = class.own_anchor.is_some() || !how.loader.is_built_in();
        let class = self.complete(class, superclass, unloadable, &how)?;
        if let Some(host) = how.hidden.and_then(|hidden| hidden.nest_host).filter(|host| host.is_unloadable()) {
            class.keep(self, Some(host.mirror(self)))?;
        }
        {
            let _hierarchy = self.vm.classes.hierarchy.lock();
            class.parents().for_each(|parent| parent.subtypes.lock().push(class));
        }
        self.vm.jit.class_added(self, class);
        self.vm.config.host.class_defined(self, class);
        if class.is_generated() && !class.is_hidden {
            self.forget_dex_members();
        }
        match if class.is_hidden { class } else { how.loader.record(self, class)? } {
            // Threads may race to load a library class; the loser's copy stays unused.
            winner if winner == class || how.loader.is_boot() => Ok(winner),
            _ => {
                let (loader, name) = (how.loader.describe(self), class.java_name());
                let kind = match () {
                    () if class.is_interface() => "interface",
                    () if class.is_abstract() => "abstract class",
                    () => "class",
                };
                let place = self.describe_place(&class);
                let message =
                    format!("loader {loader} attempted duplicate {kind} definition for {name}. ({name} is in {place})");
                Err(self.throw("java/lang/LinkageError", message))
            }
        }
    }

    /// Has reflection list the members of DEX classes anew, since a class that it missed may exist by now.
    pub fn forget_dex_members(&self) {
        for class in self.vm.classes.all().into_iter().filter(|class| class.is_dex()) {
            self.scope(|t| class.mirror(t).set("reflectionData", None::<Obj>));
        }
    }

    fn check_name(&self, class: &ClassDef, how: &Definition) -> JResult<()> {
        if how.loader.rank > Rank::Platform && class.name.starts_with("java/") && class.format != Format::Generated {
            let (loader, package) = (how.loader.describe(self), package_of(&class.name).replace('/', "."));
            let message =
                format!("Class loader (instance of): {loader} tried to load prohibited package name: {package}");
            return Err(self.throw("java/lang/SecurityException", message));
        }
        if how.hidden.is_none() && class.superclass.iter().chain(&class.interfaces).any(|name| *name == class.name) {
            return Err(self.throw("java/lang/ClassCircularityError", &*class.name));
        }
        Ok(())
    }

    fn load_supertypes(&self, class: &ClassDef, loader: LoaderRef) -> JResult<(Option<ClassRef>, Vec<ClassRef>)> {
        let key = (loader, class.name.clone());
        if !loader.is_boot() && self.defining.borrow().contains(&key) {
            return Err(self.throw("java/lang/ClassCircularityError", &*class.name));
        }
        self.defining.borrow_mut().push(key);
        let load = |name: &Name| self.load_class(loader, name);
        let interfaces: JResult<Vec<_>> = class.interfaces.iter().map(load).collect();
        let loaded =
            interfaces.and_then(|interfaces| Ok((class.superclass.as_ref().map(load).transpose()?, interfaces)));
        self.defining.borrow_mut().pop();
        loaded
    }

    /// Gives a class its record and its mirror, and hands it to the registry.
    fn complete(
        &self,
        mut class: Box<Class>,
        parent: Option<ClassRef>,
        unloadable: bool,
        how: &Definition,
    ) -> JResult<ClassRef> {
        class
            .build_record(&self.vm.space, parent, unloadable)
            .ok_or_else(|| self.throw("java/lang/OutOfMemoryError", "Compressed class space"))?;
        if class.definition().is_none() {
            class.info().state.store(INITIALIZED, Ordering::Relaxed);
        }
        class.serial = self.vm.classes.next_serial();
        let this = ClassRef::new(&class);
        // The first classes get their mirrors once `Class` itself is loaded.
        let mirror = self.vm.known.get().map(|_| self.create_mirror(this, how)).transpose()?;
        self.vm.classes.adopt(class);
        if unloadable && this.own_anchor.is_none() {
            this.keep(self, mirror)?;
        }
        Ok(this)
    }

    pub(crate) fn define_primitive(&self, ty: Option<Type>) -> JResult<ClassRef> {
        let boot = self.vm.classes.boot_loader();
        let access = Access::PUBLIC | Access::FINAL | Access::ABSTRACT;
        let class = Class::blank(ty.map_or("void", Type::keyword).into(), Form::Primitive(ty), access, boot);
        self.complete(class, None, false, &Definition::new(boot))
    }

    /// Finds the size of a mirror, which every class's layout needs, ahead of loading any.
    pub(crate) fn measure_mirrors(&self, class: ClassDef) {
        let boot = self.vm.classes.boot_loader();
        let mut class = Class::blank(class.name.clone(), Form::Declared(Box::new(class)), Access::empty(), boot);
        class.add_members(0, true);
        self.vm.classes.mirror_size.store(class.fields_end.next_multiple_of(ALIGNMENT as u32), Ordering::Relaxed);
    }

    /// Throws what a front end reported about the class `name`.
    pub fn throw_class_error(&self, name: &str, error: ClassError) -> Thrown {
        match error {
            ClassError::Format(message) => self.throw("java/lang/ClassFormatError", message),
            ClassError::UnsupportedVersion(message) => self.throw("java/lang/UnsupportedClassVersionError", message),
            ClassError::Verify(message) => self.throw("java/lang/VerifyError", message),
            ClassError::Missing(_) if self.has_exception() => Thrown::pending(),
            ClassError::Missing(other) => self.throw("java/lang/NoClassDefFoundError", format!("{other} (in {name})")),
        }
    }
}

impl Class {
    fn check_supertypes(&self) -> Result<(), LinkError> {
        let incompatible = |relation: &str, parent: &Class, rest: &str| {
            Err(LinkError::incompatible(format!("class {} {relation} {}{rest}", self.java_name(), parent.java_name())))
        };
        match self.superclass {
            Some(parent) if parent.is_interface() => return incompatible("has interface", &parent, " as super class"),
            Some(parent) if parent.access.contains(Access::FINAL) => {
                return incompatible("cannot inherit from final class", &parent, "");
            }
            _ => {}
        }
        if let Some(parent) = self.interfaces.iter().find(|parent| !parent.is_interface()) {
            return incompatible("can not implement", parent, ", because it is not an interface");
        }
        for parent in self.parents() {
            let permitted = parent.definition().and_then(|parent| parent.relations.permitted_subclasses.as_ref());
            if permitted.is_some_and(|names| !names.contains(&self.name) || parent.loader != self.loader) {
                let relation = match (parent.is_interface(), self.is_interface()) {
                    (false, _) => "cannot inherit from sealed class",
                    (true, false) => "cannot implement sealed interface",
                    (true, true) => "cannot extend sealed interface",
                };
                return incompatible(relation, &parent, "");
            }
            if accessible_class(self, parent).is_err() {
                let kind = if parent.is_interface() { "superinterface" } else { "superclass" };
                let message = format!("class {} cannot access its {kind} {}", self.java_name(), parent.java_name());
                return Err(LinkError::illegal_access(message));
            }
        }
        Ok(())
    }
}
