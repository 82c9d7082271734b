//! Takes what this run has seen out of the VM.

use std::sync::atomic::Ordering::Relaxed;

use bytecode::Op;
use layout::ClassId;
use layout::site::Reason;
use rustc_hash::FxHashMap;

use super::{
    HOT, POST_STARTUP, SITE_CLASS, STARTUP, SavedClass, SavedMethod, SavedProfile, SavedSite, has_lasting_name, sites,
};
use crate::jit::Jit;
use crate::jit::record::Record;
use crate::metadata::{ClassRef, MethodRef};
use crate::runtime::Running;

impl Jit {
    /// A method that ran during start-up counts as hot from `hot_at_startup` samples on.
    pub fn export_profile(&self, t: &Running, hot_at_startup: Option<u16>) -> SavedProfile {
        self.export(t, hot_at_startup, true)
    }

    pub(super) fn export(&self, t: &Running, hot_at_startup: Option<u16>, with_sites: bool) -> SavedProfile {
        self.watch_startup(t, None);
        let is_starting = self.saved.is_starting.load(Relaxed);
        let mut classes = t.vm().classes.all();
        let names = lasting_names(t, &classes);
        classes.retain(|class| names.contains_key(&class.id()) && !class.is_primitive());

        let state = self.state.lock();
        let mut methods = Vec::new();
        for method in classes.iter().flat_map(|class| &class.methods).map(MethodRef::new) {
            let Some(code) = method.code() else { continue };
            let record = state.records.get(&method);
            let profile = method.profile();
            let rank = record.and_then(|record| record.rank);
            let now = method.hotness();
            let at_startup = if is_starting { now } else { method.counters.at_startup.load(Relaxed) };
            let is_hot = profile.is_some() || rank.is_some() || hot_at_startup.is_some_and(|n| at_startup >= n.max(1));
            // Compiled code does not count, so it is taken to run still.
            let ran_later = !is_starting && (now != at_startup || now == u16::MAX || rank.is_some());
            let flags =
                u8::from(is_hot) * HOT + u8::from(at_startup > 0) * STARTUP + u8::from(ran_later) * POST_STARTUP;
            if flags != 0 {
                let name = |class| names.get(&class).cloned();
                let mut sites = Vec::new();
                if with_sites {
                    sites.extend(profile.iter().flat_map(|profile| sites::save(code, &profile.copy(), &name)));
                    sites.extend(record.into_iter().flat_map(|record| traps(method, record)));
                }
                let name = format!("{}.{}{}", names[&method.holder.id()], method.name, method.descriptor);
                methods.push((rank, SavedMethod { name, flags, sites }));
            }
        }
        methods.sort_by_key(|&(rank, _)| (rank.is_none(), rank));
        let saved_class = |class: &ClassRef| SavedClass {
            name: names[&class.id()].clone(),
            is_library: class.innermost().is_library,
        };
        SavedProfile {
            ordered: methods.iter().filter(|(rank, _)| rank.is_some()).count(),
            methods: methods.into_iter().map(|(_, method)| method).collect(),
            classes: classes.iter().map(saved_class).collect(),
        }
    }
}

/// The names by which another run can find these classes. One that was generated for an
/// `invokedynamic` is named after that operation; other hidden classes have no such name.
fn lasting_names(t: &Running, classes: &[ClassRef]) -> FxHashMap<ClassId, String> {
    let mut names = FxHashMap::default();
    for class in classes.iter().filter(|class| has_lasting_name(class)) {
        names.insert(class.id(), class.java_name());
        for (index, method) in class.methods.iter().enumerate() {
            let Some(translation) = method.translation.get().filter(|it| !it.body.code.call_sites.is_empty()) else {
                continue;
            };
            let ops = (0..).zip(&translation.body.code.ops);
            for (pc, _) in ops.filter(|(_, op)| matches!(op, Op::InvokeDynamic { .. })) {
                let target = translation.peek_call(&t.vm().classes, pc);
                if let Some(site) = target.filter(|site| site.named.is_hidden && !site.named.is_unloadable()) {
                    names.insert(site.named.id(), format!("{}{SITE_CLASS}{index}${pc}", class.java_name()));
                }
            }
        }
    }
    names
}

fn traps(method: MethodRef, record: &Record) -> impl Iterator<Item = (String, SavedSite)> {
    // What was unresolved says nothing of another run.
    record.traps.iter().filter(|trap| trap.reason != Reason::Unresolved).map(move |trap| {
        let place = format!("{}@{}", trap.reason.name(), method.source_offset(trap.pc));
        (place, SavedSite { counts: vec![trap.count], ..SavedSite::default() })
    })
}
