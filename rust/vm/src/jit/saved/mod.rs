//! Profiles that outlast a run: taking them out of the VM by name, and precompiling from them.
//!
//! The files are Python's business. Only classes that are never unloaded take part, so nothing here
//! is weak. A saved profile reaches the compiler only as counts and as guarded guesses, which is why
//! a wrong one can cost time but not correctness.

mod export;
mod import;
mod news;
mod precompile;
mod sites;

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bytecode::Format;
use compiler::profile::MethodProfile;
use rustc_hash::FxHashMap;

pub(super) use self::sites::combine;
use super::Jit;
use crate::{Class, ClassRef, MethodRef, Thread};

const HOT: u8 = 1;
const STARTUP: u8 = 2;
const POST_STARTUP: u8 = 4;

/// Stands between the name of a class and the method and operation for which a class was generated.
const SITE_CLASS: &str = "$$Site$";

/// Whether another run can load the class by its name. One that is made at run time has a name by chance.
fn has_lasting_name(class: &Class) -> bool {
    let innermost = class.innermost();
    let is_proxy = innermost.superclass.is_some_and(|parent| &*parent.name == "java/lang/reflect/Proxy");
    !(class.is_unloadable()
        || innermost.is_hidden
        || is_proxy
        || innermost.definition().is_some_and(|it| it.format == Format::Generated))
}

/// Counts, rows of class and count, overflow, null seen, missing types, and values (a class and null
/// seen), as docs/profiles.md has them.
pub type SavedSite = (Vec<u32>, Vec<(String, u32)>, u32, bool, bool, Vec<(String, bool)>);

pub struct SavedMethod {
    /// `a.B.m(I)V`.
    pub name: String,
    pub flags: u8,
    /// By place, such as `call@12`.
    pub sites: Vec<(String, SavedSite)>,
}

impl SavedMethod {
    fn class(&self) -> &str {
        self.name.split_once('(').and_then(|(name, _)| name.rsplit_once('.')).map_or("", |(class, _)| class)
    }
}

pub struct SavedProfile {
    /// The first `ordered` are in the order of their compilation.
    pub methods: Vec<SavedMethod>,
    pub ordered: usize,
    /// Each with whether it is the class library's.
    pub classes: Vec<(String, bool)>,
}

impl SavedProfile {
    /// Puts the hot methods of `order` first, and then the others, the busiest first.
    pub fn arrange(mut methods: Vec<SavedMethod>, order: &[String], mut classes: Vec<String>) -> SavedProfile {
        let ranks = FxHashMap::from_iter(order.iter().enumerate().rev().map(|(rank, name)| (&**name, rank)));
        let rank = |method: &SavedMethod| ranks.get(&*method.name).copied().filter(|_| method.flags & HOT != 0);
        methods.sort_by(|one, other| one.name.cmp(&other.name));
        methods.sort_by_cached_key(|method| {
            let samples = method.sites.iter().map(|(_, site)| site.0.iter().copied().map(u64::from).sum::<u64>()).max();
            (rank(method).unwrap_or(usize::MAX), Reverse(samples))
        });
        let ordered = methods.iter().take_while(|method| rank(method).is_some()).count();
        classes.sort();
        SavedProfile { methods, ordered, classes: classes.into_iter().map(|name| (name, false)).collect() }
    }
}

/// What is read without the driver's lock.
pub(super) struct Switches {
    is_starting: AtomicBool,
    /// Whether any method has ever waited for a class.
    has_waited: AtomicBool,
}

impl Default for Switches {
    fn default() -> Switches {
        Switches { is_starting: AtomicBool::new(true), has_waited: AtomicBool::new(false) }
    }
}

pub(super) struct Saved {
    pub profiles: FxHashMap<MethodRef, Arc<MethodProfile>>,
    /// Under a class that is not yet initialised, the methods that wait for it, and what else they wait for.
    waiting: FxHashMap<ClassRef, Vec<(MethodRef, Vec<ClassRef>)>>,
    /// What is precompiled once the program proper has begun. `None` from then on.
    held: Option<Vec<MethodRef>>,
    started: Instant,
    startup_time: Duration,
}

impl Default for Saved {
    fn default() -> Saved {
        Saved {
            profiles: FxHashMap::default(),
            waiting: FxHashMap::default(),
            held: Some(Vec::new()),
            started: Instant::now(),
            startup_time: Duration::from_secs(5),
        }
    }
}

impl Saved {
    fn is_startup_over(&self) -> bool {
        self.started.elapsed() >= self.startup_time
    }
}

impl Jit {
    /// Sets how long start-up lasts if [`Jit::boot_completed`] does not end it.
    pub fn set_startup_time(&self, time: Duration) {
        self.state.lock().saved.startup_time = time;
    }

    /// Ends start-up, and lets the rest of the saved profiles be compiled.
    pub fn boot_completed(&self, t: &Thread) {
        self.end_startup(t, None);
        self.release_precompiles(t);
    }

    /// Ends start-up if its time is over. The call of `entered` that is just beginning is not part of it.
    pub(super) fn watch_startup(&self, t: &Thread, entered: Option<MethodRef>) {
        if self.saved.is_starting.load(Relaxed) && self.state.lock().saved.is_startup_over() {
            self.end_startup(t, entered);
        }
    }

    /// Notes every method's hotness, which costs running methods nothing: what has any ran during
    /// start-up, and what gains more runs after it.
    fn end_startup(&self, t: &Thread, entered: Option<MethodRef>) {
        if self.saved.is_starting.swap(false, Relaxed) {
            for method in t.vm.classes.all().into_iter().flat_map(|class| &class.get().methods) {
                let is_entered = entered == Some(MethodRef::new(method));
                method.jit.at_startup.store(method.hotness().saturating_sub(is_entered.into()), Relaxed);
            }
        }
    }
}
