//! The generic types of the methods that Python implements, for callables, `implement` and stubs.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use vm::{ClassRef, JResult, Lock, MethodRef, Running};

use crate::bridge::{Part, Slot};
use crate::generic::Generic;
use crate::signature::{Signature, view_as};

#[derive(Default)]
pub struct Overrides(Lock<Tables>);

#[derive(Default)]
struct Tables {
    /// The interface of each class for callables, with the type arguments that its parameter declared.
    interfaces: FxHashMap<ClassRef, Generic>,
    methods: FxHashMap<MethodRef, Option<Arc<Declared>>>,
}

/// What a signature says about a call to Python.
pub struct Declared {
    /// What the proxy of each argument remembers, without the receiver.
    pub remembered: Vec<Option<Generic>>,
    pub result: Generic,
}

impl Declared {
    pub fn new(t: &Running, method: MethodRef, signature: Signature) -> Declared {
        let count = bytecode::parameters(&method.descriptor).count();
        let parameters = Some(signature.declared_parameters()).filter(|parameters| parameters.len() == count);
        let remembered = parameters.unwrap_or_default().iter().map(|it| it.worth_remembering(t)).collect();
        Declared { remembered, result: signature.result }
    }
}

impl Part for Overrides {
    const SLOT: Slot = Slot::Overrides;
}

impl Overrides {
    pub fn forget(&self, is_dead: &dyn Fn(ClassRef) -> bool) {
        let mut tables = self.0.lock();
        tables.interfaces.retain(|class, _| !is_dead(*class));
        tables.methods.retain(|method, _| !is_dead(method.holder));
    }

    pub fn set_interface(&self, class: ClassRef, interface: Generic) {
        self.0.lock().interfaces.insert(class, interface);
    }

    pub fn declared(&self, t: &Running, method: MethodRef) -> JResult<Option<Arc<Declared>>> {
        if !method.descriptor.contains(';') {
            return Ok(None);
        }
        if let Some(known) = self.0.lock().methods.get(&method) {
            return Ok(known.clone());
        }
        let declared = self.signature(t, method)?.map(|signature| Arc::new(Declared::new(t, method, signature)));
        self.0.lock().methods.insert(method, declared.clone());
        Ok(declared)
    }

    fn signature(&self, t: &Running, method: MethodRef) -> JResult<Option<Signature>> {
        let interface = self.0.lock().interfaces.get(&method.holder).cloned();
        let parents = method.holder.lineage().skip(1).chain(method.holder.all_interfaces.iter().rev().copied());
        let mut overridden =
            parents.filter(|it| !it.is_stub()).filter_map(|it| it.declared_method(&method.name, &method.descriptor));
        let Some(overridden) = overridden.next() else { return Ok(None) };
        let Some(interface) = interface.filter(|it| it.class.is_subtype_of(&overridden.holder)) else {
            return Signature::of(t, overridden, method.holder);
        };
        let pattern = view_as(t, interface.class, interface.class)?;
        Ok(Signature::of(t, overridden, interface.class)?.map(|signature| signature.bind(&pattern, &interface)))
    }
}
