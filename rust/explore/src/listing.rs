//! The methods and the strings of a class path. Each function adds what it had to pass over to `faults`.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytecode::{ClassDef, Constant, MethodDef};

use crate::index::Index;

/// `a.B.m(I)V`.
pub(crate) fn full_name(class: &ClassDef, method: &MethodDef) -> String {
    format!("{}.{}{}", class.name.replace('/', "."), method.name, method.descriptor)
}

pub fn methods(index: &Index, faults: &mut Vec<String>) -> Vec<String> {
    let mut names = Vec::new();
    for class in index.names().filter_map(|name| index.class(name, faults)) {
        names.extend(class.methods.iter().map(|method| full_name(&class, method)));
    }
    names
}

/// The strings that code loads or gives to a call site, and that fields start with.
pub fn strings(index: &Index, faults: &mut Vec<String>) -> BTreeSet<Arc<[u16]>> {
    let text = |constant: &Constant| if let Constant::String(text) = constant { Some(text.clone()) } else { None };
    let mut strings = BTreeSet::new();
    for name in index.names() {
        let Some(class) = index.class(name, faults) else { continue };
        strings.extend(class.fields.iter().flat_map(|field| &field.initial).filter_map(text));
        index.for_each_body(&class, faults, |_, code| {
            let of_sites = code.call_sites.iter().flat_map(|site| &site.arguments);
            strings.extend(code.constants.iter().chain(of_sites).filter_map(text));
        });
    }
    strings
}
