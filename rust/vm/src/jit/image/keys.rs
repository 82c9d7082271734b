//! What another run finds a class or a method by. A hidden class has no lasting name of its own, so it goes by its
//! content.

use std::hash::BuildHasher;

use bytecode::digest;
use compiler::env::{ClassKey, lasting_name};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::metadata::{Class, Method};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MethodKey(u64);

impl MethodKey {
    /// `None` for a method of a hidden class that has not been translated.
    pub fn of(method: &Method) -> Option<MethodKey> {
        let holder = method.holder;
        let body = if holder.is_hidden { method.translation.get()?.body.digest() } else { 0 };
        Some(MethodKey(FxBuildHasher.hash_one((lasting_name(&holder.name), method.key, body))))
    }
}

pub fn class_key(class: &Class) -> ClassKey {
    let innermost = class.innermost();
    ClassKey {
        digest: if innermost.is_hidden { digest_of_hidden(innermost) } else { digest_of_name(&innermost.name) },
        dimensions: std::iter::successors(class.element(), |element| element.element()).count() as u8,
    }
}

pub fn digest_of_name(internal_name: &str) -> u64 {
    digest(internal_name)
}

fn digest_of_hidden(class: &Class) -> u64 {
    let content = class.definition().and_then(|definition| definition.body.digest());
    let interfaces = Vec::from_iter(class.interfaces.iter().map(|interface| &interface.name));
    digest((lasting_name(&class.name), content, interfaces))
}

/// Whether another class of this run may well have the same name and content.
pub fn may_have_twins(class: &Class) -> bool {
    class.is_hidden || class.is_unloadable()
}
