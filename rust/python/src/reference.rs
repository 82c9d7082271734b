//! A Java object that is kept beyond its Java phase, with what a proxy remembers about it.

use std::sync::atomic::AtomicU8;

use vm::{ClassRef, Global, Obj, Running};

use crate::generic::Generic;

pub struct Reference {
    pub global: Global,
    /// To be followed only in a Java phase.
    pub class: ClassRef,
    /// The type that it was declared with where Python got it, if that says what its elements should be.
    pub declared: Option<Generic>,
    /// For `keys`: one more than the `Type` of the first key that it was seen to hold, or zero.
    pub key_type: AtomicU8,
}

impl Reference {
    pub fn new(object: Obj) -> Reference {
        Reference { global: Global::new(object), class: object.class(), declared: None, key_type: AtomicU8::new(0) }
    }

    #[inline]
    pub fn get<'t>(&self, t: &'t Running) -> Obj<'t> {
        self.global.get(t)
    }
}
