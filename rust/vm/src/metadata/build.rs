//! Building a class from its definition, before any other thread can see it.
//!
//! The steps are `blank`, `inherit`, `add_members`, `assign_indexes` and `build_record`. A class points to itself from
//! the third on, so it stays in its box.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use bytecode::{Access, Hints, Name, Type};
use layout::object::{HEADER_SIZE, REFERENT_OFFSET};

use super::linkage::Linkage;
use super::{Class, ClassRef, Form, LinkError, LoaderRef, Method, Rank, Role, accessible_class, fields};
use crate::sync::Lock;

impl Class {
    pub(crate) fn blank(name: Name, form: Form, access: Access, loader: LoaderRef) -> Box<Class> {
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
            method_tags: Box::default(),
            serial: 0,
            is_hidden: false,
            is_library: loader.rank <= Rank::Platform,
            source: None,
            vtable: Vec::new(),
            subtypes: Lock::default(),
            has_finalizer: AtomicBool::new(false),
            linkage: Linkage::default(),
            stub: OnceLock::new(),
            history: OnceLock::new(),
            record: std::ptr::null_mut(),
            record_size: 0,
            fields_end: HEADER_SIZE as u32,
            reference_offsets: Box::default(),
            statics: fields::Statics::default(),
            named_fields: Default::default(),
            ancestors: Vec::new(),
            introduction: OnceLock::new(),
            array: OnceLock::new(),
            own_anchor: None,
            synthetic: Lock::default(),
        })
    }

    pub(crate) fn inherit(&mut self, superclass: Option<ClassRef>, interfaces: Vec<ClassRef>) {
        self.all_interfaces = superclass.map_or(Vec::new(), |superclass| superclass.all_interfaces.clone());
        for &interface in interfaces.iter().flat_map(|direct| direct.all_interfaces.iter().chain([direct])) {
            if !self.all_interfaces.contains(&interface) {
                self.all_interfaces.push(interface);
            }
        }
        self.superclass = superclass;
        self.interfaces = interfaces;
    }

    pub(crate) fn add_members(&mut self, mirror_size: u32, is_privileged: bool) {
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
        self.fields = layout.fields;
        self.fields_end = layout.end;
        self.statics = layout.statics;
        let methods = definition.methods.iter().enumerate();
        self.methods = methods.map(|(index, method)| Method::new(this, method, Role::Declared(index))).collect();
        self.method_tags = self.methods.iter().map(|method| method.key as u16).collect();
    }

    pub(crate) fn check_supertypes(&self) -> Result<(), LinkError> {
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
