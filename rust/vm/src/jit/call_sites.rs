//! Code that takes the target of a `CallSite` as a constant.
//!
//! Installing such code gives the site a *watch*, a number under which the code is listed. To change the target of a
//! watched site is to stop the world and give that code up, so no thread sees the old target once any has seen the
//! new. A site without a watch just takes the store. The hierarchy's lock orders that store against installing.
//!
//! A site that has spoiled a few compilations is from then on read at each call.

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use rustc_hash::FxHashMap;

use super::code::Life;
use super::{Code, Invalidation, Jit};
use crate::object::Obj;
use crate::runtime::Running;

const MOST_FAILURES: i32 = 4;

#[derive(Default)]
pub(super) struct Watches {
    dependents: FxHashMap<i64, Vec<Arc<Code>>>,
    /// The latest watch. None is 0.
    latest: i64,
}

#[derive(Clone, Copy)]
pub(super) struct CallSite<'t>(pub Obj<'t>);

impl<'t> CallSite<'t> {
    /// The target, unless it changes too often to rely on.
    pub fn steady_target(self) -> Option<Obj<'t>> {
        self.target().filter(|_| self.failures() < MOST_FAILURES)
    }

    /// Whether a compilation that relied on `target` is still right. The hierarchy's lock is held.
    pub fn confirm(self, target: Obj) -> bool {
        let is_same = self.target().is_some_and(|present| present == target);
        if !is_same {
            self.note_failure();
        }
        is_same
    }

    fn target(self) -> Option<Obj<'t>> {
        self.0.get("target")
    }

    fn watch(self) -> Option<i64> {
        Some(self.0.get("<watch>")).filter(|&watch| watch != 0)
    }

    fn failures(self) -> i32 {
        self.0.get("<failures>")
    }

    fn note_failure(self) {
        self.0.set("<failures>", self.failures().saturating_add(1));
    }
}

impl Watches {
    /// The hierarchy's lock is held, and has been since the site's target was confirmed.
    pub fn add(&mut self, site: CallSite, code: &Arc<Code>) {
        let watch = site.watch().unwrap_or_else(|| {
            self.latest += 1;
            site.0.set("<watch>", self.latest);
            self.latest
        });
        let dependents = self.dependents.entry(watch).or_default();
        dependents.retain(|code| code.life() != Life::Dead);
        dependents.push(code.clone());
    }

    /// Forgets dead code.
    pub fn prune(&mut self) {
        self.dependents.retain(|_, dependents| {
            dependents.retain(|code| code.life() != Life::Dead);
            !dependents.is_empty()
        });
    }
}

impl Jit {
    /// Sets the target of a `CallSite`, as a volatile store would. This may be a safepoint.
    pub fn retarget(&self, t: &Running, site: Obj, target: Option<Obj>) {
        let site = CallSite(site);
        let hierarchy = t.vm().classes.hierarchy.lock();
        if site.watch().is_none() || site.target() == target {
            site.0.set("target", target);
            return fence(Ordering::SeqCst);
        }
        drop(hierarchy);
        // Installing has no safepoint, so none is under way in here.
        t.stop_world(|world| {
            let dependents = site.watch().and_then(|watch| self.state.lock().watches.dependents.remove(&watch));
            let mut dependents = dependents.unwrap_or_default();
            dependents.retain(|code| code.life() != Life::Dead);
            if !dependents.is_empty() {
                site.note_failure();
                self.abandon(world, dependents, &Invalidation::Retargeted);
            }
            site.0.set("<watch>", 0_i64);
            site.0.set("target", target);
        });
    }
}
