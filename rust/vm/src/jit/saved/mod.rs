//! Profiles that outlast a run: taking them out of the VM by name, and precompiling from them.
//!
//! The files are the host's business. Only classes that are never unloaded take part, so nothing here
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
use crate::metadata::{Class, ClassRef, MethodRef};
use crate::runtime::{JResult, Running};

/// The bits of a saved method's `flags`, as ART has them.
const HOT: u8 = 1;
const STARTUP: u8 = 2;
const POST_STARTUP: u8 = 4;

/// Stands between the name of a class and the method and operation for which a class was generated.
const SITE_CLASS: &str = "$$Site$";

/// How many classes a file keeps of a site, whatever the size of the inline caches.
pub const SAVED_ROWS: usize = 5;
/// In place of the class of a value that has had several.
pub const MANY_CLASSES: &str = "*";

/// What one place in a method has seen. docs/profiles.md says what each kind of site keeps in each field.
#[derive(Default)]
pub struct SavedSite {
    pub counts: Vec<u32>,
    /// Sorted by class.
    pub rows: Vec<SavedRow>,
    /// How often the class was none of the rows.
    pub overflow: u32,
    pub null_seen: bool,
    /// Whether ART saw a class that it could not name.
    pub missing_types: bool,
    pub values: Vec<SavedValue>,
}

/// How often a receiver, or the operand of a type check, was of one class.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SavedRow {
    pub class: String,
    pub count: u32,
}

/// What a parameter, an argument or a result has been.
pub struct SavedValue {
    /// Its one class, [`MANY_CLASSES`], or empty if it has had none.
    pub class: String,
    pub null_seen: bool,
}

pub struct SavedClass {
    pub name: String,
    /// Known only in a profile that this VM exported.
    pub is_library: bool,
}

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
    pub classes: Vec<SavedClass>,
}

impl SavedProfile {
    /// Puts the hot methods of `order` first, and then the others, the busiest first.
    pub fn arrange(mut methods: Vec<SavedMethod>, order: &[String], mut classes: Vec<String>) -> SavedProfile {
        let ranks = FxHashMap::from_iter(order.iter().enumerate().rev().map(|(rank, name)| (&**name, rank)));
        let rank = |method: &SavedMethod| ranks.get(&*method.name).copied().filter(|_| method.flags & HOT != 0);
        methods.sort_by(|one, other| one.name.cmp(&other.name));
        methods.sort_by_cached_key(|method| {
            let samples =
                method.sites.iter().map(|(_, site)| site.counts.iter().copied().map(u64::from).sum::<u64>()).max();
            (rank(method).unwrap_or(usize::MAX), Reverse(samples))
        });
        let ordered = methods.iter().take_while(|method| rank(method).is_some()).count();
        classes.sort();
        let classes = classes.into_iter().map(|name| SavedClass { name, is_library: false });
        SavedProfile { methods, ordered, classes: classes.collect() }
    }
}

/// What is read without the driver's lock.
pub(super) struct Switches {
    is_starting: AtomicBool,
    /// Whether any method has ever waited for a class.
    has_waited: AtomicBool,
    pub has_image: AtomicBool,
    /// Whether the image came with code from an earlier run.
    pub has_inherited_code: AtomicBool,
    /// Whether the profile that goes with that code is still being brought in.
    pub is_profile_pending: AtomicBool,
}

impl Default for Switches {
    fn default() -> Switches {
        Switches {
            is_starting: AtomicBool::new(true),
            has_waited: AtomicBool::new(false),
            has_image: AtomicBool::new(false),
            has_inherited_code: AtomicBool::new(false),
            is_profile_pending: AtomicBool::new(false),
        }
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
            startup_time: Duration::MAX,
        }
    }
}

impl Saved {
    fn is_startup_over(&self) -> bool {
        self.started.elapsed() >= self.startup_time
    }
}

impl Jit {
    /// Has start-up end after this long. Otherwise only [`Jit::boot_completed`] ends it.
    pub fn set_startup_time(&self, time: Duration) {
        self.state.lock().saved.startup_time = time;
    }

    /// Ends start-up, and lets the rest of the saved profiles be compiled.
    pub fn boot_completed(&self, t: &Running) -> JResult<()> {
        self.end_startup(t, None);
        self.release_precompiles(t);
        self.restore_all(t)
    }

    /// Ends start-up if its time is over. The call of `entered` that is just beginning is not part of it.
    pub(super) fn watch_startup(&self, t: &Running, entered: Option<MethodRef>) {
        if self.saved.is_starting.load(Relaxed) && self.state.lock().saved.is_startup_over() {
            self.end_startup(t, entered);
        }
    }

    /// Notes every method's hotness, which costs running methods nothing: what has any ran during
    /// start-up, and what gains more runs after it.
    fn end_startup(&self, t: &Running, entered: Option<MethodRef>) {
        if self.saved.is_starting.swap(false, Relaxed) {
            t.vm().classes.for_each_method(|method| {
                let is_entered = entered == Some(MethodRef::new(method));
                method.counters.at_startup.store(method.hotness().saturating_sub(is_entered.into()), Relaxed);
            });
        }
    }
}

/// Whether another run can load the class by its name. One that is made at run time has a name by chance.
pub(super) fn has_lasting_name(class: &Class) -> bool {
    let innermost = class.innermost();
    let is_proxy = innermost.superclass.is_some_and(|parent| &*parent.name == "java/lang/reflect/Proxy");
    let is_generated = innermost.definition().is_some_and(|definition| definition.format == Format::Generated);
    let is_made_at_run_time = innermost.is_hidden || is_proxy || is_generated;
    !class.is_unloadable() && !is_made_at_run_time
}
