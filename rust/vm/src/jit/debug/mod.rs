//! Keeps gdb and `perf` up to date while `Options::debug_info` is on. `function` and `class` write the descriptions.
//!
//! Code is described before any thread can enter it, and is taken off gdb's list while its memory is still whole,
//! since gdb then puts back the bytes that its breakpoints replaced.

mod class;
mod function;
mod variables;

use std::io;
use std::sync::Arc;

use code_cache::CodeCache;
use debug_info::{Catalog, Class, Function, JitDump};
use layout::ClassId;
use rustc_hash::FxHashSet;

use super::code::Life;
use super::{Code, Jit, State};
use crate::metadata::ClassRef;
use crate::runtime::Running;

pub(super) struct DebugInfo {
    functions: Catalog<Function>,
    classes: Catalog<Class>,
    /// A class that is being defined while the option is switched on is offered twice.
    class_ids: FxHashSet<ClassId>,
    /// A forked child that could not open its own goes without.
    dump: Option<JitDump>,
}

impl DebugInfo {
    pub fn open(cache: &CodeCache<Code>) -> io::Result<Box<DebugInfo>> {
        let dump = JitDump::open()?;
        // This cannot wait for a debugger: one that attaches would drop its breakpoints without a word. Where the system
        // forbids it, all else still works.
        let _ = cache.set_patchable(true);
        Ok(Box::new(DebugInfo {
            functions: Catalog::default(),
            classes: Catalog::default(),
            class_ids: FxHashSet::default(),
            dump: Some(dump),
        }))
    }

    fn add_classes(&mut self, classes: impl IntoIterator<Item = ClassRef>) {
        let is_new = |class: &ClassRef| class.definition().is_some() && self.class_ids.insert(class.id());
        self.classes.add(classes.into_iter().filter(is_new).map(|class| class::describe(&class)));
    }

    pub fn forget_code(&mut self, freed: &[Arc<Code>]) {
        let addresses: FxHashSet<usize> = freed.iter().map(|code| code.address).collect();
        self.functions.remove(|function| addresses.contains(&function.address));
    }

    pub fn forget_classes(&mut self, dead: &FxHashSet<ClassRef>) {
        for class in dead {
            self.class_ids.remove(&class.id());
        }
        self.classes.remove(|class| !self.class_ids.contains(&class.id));
    }
}

impl Jit {
    /// Describes the classes of boot, which have their mirrors only at its end.
    pub(crate) fn describe_first_classes(&self, t: &Running) {
        if let Some(info) = &mut self.state.lock().debug_info {
            info.add_classes(t.vm().classes.all());
        }
    }

    pub(super) fn describe_class(&self, t: &Running, class: ClassRef) {
        if t.vm().is_booted()
            && let Some(info) = &mut self.state.lock().debug_info
        {
            info.add_classes([class]);
        }
    }

    /// Describes code that is in the cache. No safepoint.
    pub(super) fn describe_code(&self, _t: &Running, state: &mut State, all: &[Arc<Code>]) {
        let Some(info) = &mut state.debug_info else { return };
        let mut functions = Vec::new();
        for code in all.iter().filter(|code| code.life() != Life::Dead) {
            let Some(view) = self.view_at(code.address) else { continue };
            // SAFETY: the code is in the cache and not dead, and both last until the next safepoint.
            let (function, bytes) = unsafe { (function::describe(code, view), code.bytes()) };
            info.dump.iter_mut().for_each(|dump| dump.add(&function, bytes));
            functions.push(function);
        }
        info.functions.add(functions);
    }

    /// Follows a change of the option. The world is stopped.
    pub(super) fn set_debug_info(&self, t: &Running, state: &mut State, is_on: bool) -> io::Result<()> {
        if !is_on {
            self.end_debug_info(state);
        } else if state.debug_info.is_none() {
            state.debug_info.insert(DebugInfo::open(&self.cache)?).add_classes(t.vm().classes.all());
            self.describe_code(t, state, &self.all_code());
        }
        Ok(())
    }

    pub(super) fn end_debug_info(&self, state: &mut State) {
        // gdb takes its breakpoints out as the entries go, so the code must be writable until then.
        state.debug_info = None;
        // Taking a permission away does not fail.
        let _ = self.cache.set_patchable(false);
    }

    /// A child has a copy of gdb's list already, but needs its own file for `perf`.
    pub(super) fn describe_to_child(&self, state: &mut State) {
        let Some(info) = &mut state.debug_info else { return };
        info.dump = JitDump::open().ok();
        let Some(dump) = &mut info.dump else { return };
        for function in info.functions.items() {
            if let Some(code) = self.cache.lookup(function.address) {
                // SAFETY: it is in the cache, and there is no other thread to free it.
                dump.add(function, unsafe { code.bytes() });
            }
        }
    }
}
