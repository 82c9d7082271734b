//! The Python buffers whose addresses Java has.
//!
//! Closing a VM lets go of all that Java held. But a thread that is still in a system call, in C or in Python may go
//! on to use such an address. The buffers then stay exported until the VM's own memory goes, with its last thread.

use std::sync::{Arc, Weak};

use pyo3::prelude::*;
use vm::{Lock, Vm};

use crate::held::Shared;

#[derive(Default)]
pub struct Lent(Lock<Vec<Weak<Py<PyAny>>>>);

#[derive(Default)]
struct Outlasting(Lock<Vec<Shared>>);

impl Lent {
    pub fn add(&self, view: &Shared) {
        let mut views = self.0.lock();
        if views.len() == views.capacity() {
            views.retain(|view| view.strong_count() > 0);
            // So that the next sweep is as far off as this one was long.
            let live = views.len();
            views.reserve(live);
        }
        views.push(Arc::downgrade(view));
    }

    pub fn keep_as_long_as(&self, vm: &Vm) {
        vm.extension::<Outlasting>().0.lock().extend(self.0.lock().iter().filter_map(Weak::upgrade));
    }
}
