//! The *image*: machine code that outlasts a run.
//!
//! Each piece of code is saved with the facts that it relies on (see `compiler::transcript`), and those alone decide
//! whether it is right for another run. So the keys here only have to find likely candidates, and a stale image can cost
//! time but not correctness. The file is the host's business.
//!
//! The image holds what the last run ended with. Code joins it when it is installed, and leaves it when a guess of its
//! own fails. What a run did not use stays for a few more, since the next one may have other work. It also has the order
//! in which classes were loaded, for the thread that loads them ahead, and what checking their files has found.

mod format;
mod keys;
mod obstacle;
mod restore;
mod setback;
mod verdicts;

use std::sync::atomic::Ordering::Relaxed;

use bytecode::Pc;
use compiler::env::ClassKey;
use compiler::request::{Request, Tier};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use self::format::Bytes;
use self::format::Contents;
use self::keys::MethodKey;
pub(super) use self::keys::class_key;
pub(super) use self::restore::Attempts;
use self::verdicts::Verdicts;
use super::respite::Respite;
use super::{Jit, State, saved};
use crate::metadata::{ClassRef, MethodRef};
use crate::runtime::Running;

/// Methods of classes that are made alike, such as lambda forms, share a key and need code of their own.
const MOST_TWINS: usize = 32;

pub(super) struct Image {
    /// Under each key, the code that was installed last comes first.
    entries: FxHashMap<MethodKey, SmallVec<[Entry; 1]>>,
    /// The class that was loaded last, by the digest of its key.
    classes: FxHashMap<u64, ClassRef>,
    /// Where each class that has a lasting name comes in the order of loading, by the same digest.
    ranks: FxHashMap<u64, usize>,
    verdicts: Verdicts,
    /// The [`super::Options::code_key`] that its code was made with, and whether that is in force.
    options: String,
    suits_options: bool,
    /// Whether the profile still describes the program. If not, only the methods that are left in it are restored, so
    /// that the others gather a new profile.
    is_profile_current: bool,
    next_serial: u32,
    is_changed: bool,
}

#[derive(Clone)]
struct Entry {
    serial: u32,
    variant: Variant,
    /// Whether its key may be that of several methods at once.
    has_twins: bool,
    /// Whether an earlier run made it. Only such code is restored.
    is_inherited: bool,
    /// How many runs have rewritten the image since one used it, this one included.
    idle_runs: u8,
    bytes: Bytes,
}

/// Which of a method's kinds of code an entry is. Lean code is kept beside the full, since it relies on far less and so can
/// be restored sooner.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Variant {
    osr: Option<Pc>,
    tier: Tier,
    is_lean: bool,
}

impl Variant {
    pub fn of(request: &Request) -> Variant {
        Variant { osr: request.osr, tier: request.tier, is_lean: request.is_lean }
    }
}

/// Leads from installed code to its entry in the image.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    key: MethodKey,
    serial: u32,
}

impl Jit {
    /// Has code saved from now on, and restores from `file`, which is what [`Jit::export_image`] gave an earlier run.
    ///
    /// # Safety
    /// That run had this build, this processor's features and the same [`super::Options::code_key`], and no byte has
    /// changed since.
    pub unsafe fn open_image(&self, t: &Running, file: Option<Bytes>) {
        let Contents { classes, verdicts, entries } = file.and_then(format::read).unwrap_or_default();
        let mut image = Image {
            next_serial: entries.len() as u32,
            entries: FxHashMap::default(),
            classes: FxHashMap::default(),
            ranks: classes.into_iter().zip(0..).collect(),
            verdicts,
            options: self.options().code_key(),
            suits_options: true,
            is_profile_current: true,
            is_changed: false,
        };
        for (key, entry) in entries {
            image.entries.entry(key).or_default().push(entry);
        }
        if !image.entries.is_empty() {
            self.saved.has_inherited_code.store(true, Relaxed);
            self.saved.is_profile_pending.store(true, Relaxed);
            self.pool.set_respite(Respite::while_loading_ahead());
        }
        self.state.lock().image = Some(Box::new(image));
        self.saved.has_image.store(true, Relaxed);
        t.vm().classes.all().into_iter().for_each(|class| self.index_class(class));
    }

    /// Says that the profile may lack what it had when the image was written.
    pub fn doubt_profile(&self) {
        self.state.lock().image.iter_mut().for_each(|image| image.is_profile_current = false);
    }

    /// The parts of the image's file, if that should be written anew.
    pub fn export_image(&self) -> Option<Vec<Bytes>> {
        let mut state = self.state.lock();
        let image = state.image.as_mut().filter(|image| image.is_changed)?;
        image.is_changed = false;
        let mut kept = Vec::new();
        for (&key, entries) in &image.entries {
            let mut entries = Vec::from_iter(entries);
            entries.sort_by_key(|entry| entry.idle_runs);
            let is_superseded = |index: usize| {
                let newer = entries[..index].iter().filter(|newer| newer.variant == entries[index].variant).count();
                newer >= if entries[index].has_twins { MOST_TWINS } else { 1 }
            };
            let current = entries.iter().enumerate().filter(|&(index, _)| !is_superseded(index));
            kept.extend(current.map(|(_, entry)| (key, Entry::clone(entry))));
        }
        let mut classes = Vec::from_iter(image.ranks.keys().copied());
        classes.sort_by_cached_key(|digest| image.ranks[digest]);
        let verdicts = image.verdicts.clone();
        drop(state);
        Some(format::write(Contents { classes, verdicts, entries: kept }))
    }

    fn has_image(&self) -> bool {
        self.saved.has_image.load(Relaxed)
    }

    pub(super) fn index_class(&self, class: ClassRef) {
        if !self.has_image() || class.is_array() {
            return;
        }
        let digest = class_key(&class).digest;
        let Some(image) = &mut self.state.lock().image else { return };
        image.classes.insert(digest, class);
        if saved::has_lasting_name(&class) {
            let next = image.ranks.len();
            image.ranks.entry(digest).or_insert(next);
        }
    }
}

impl State {
    /// The image, unless the compiler would now decide otherwise than it did for the code in there.
    pub(super) fn image_in_force(&mut self) -> Option<&mut Image> {
        let is_allowed = self.options.enabled && !self.policy.steers_compiler();
        self.image.as_deref_mut().filter(|image| is_allowed && image.suits_options)
    }
}

impl Image {
    pub fn follow_options(&mut self, options: &super::Options) {
        self.suits_options = self.options == options.code_key();
    }

    pub fn class_with_key(&self, key: ClassKey) -> Option<ClassRef> {
        let latest = *self.classes.get(&key.digest)?;
        // It may have lost a race to be defined.
        let innermost = latest.loader.recorded(&latest.name).unwrap_or(latest);
        (0..key.dimensions).try_fold(innermost, |class, _| class.array.get().copied())
    }

    /// Where the class with this internal name came in the order of loading.
    pub fn rank_of(&self, name: &str) -> Option<usize> {
        self.ranks.get(&keys::digest_of_name(name)).copied()
    }

    pub fn forget_classes(&mut self, dead: &FxHashSet<ClassRef>) {
        self.classes.retain(|_, class| !dead.contains(class));
    }

    /// Takes in code that has just been compiled and installed.
    pub fn add(&mut self, method: MethodRef, variant: Variant, bytes: Vec<u8>) -> Option<Ticket> {
        let key = MethodKey::of(&method)?;
        let serial = self.next_serial;
        self.next_serial += 1;
        let has_twins = keys::may_have_twins(&method.holder);
        let entry = Entry { serial, variant, has_twins, is_inherited: false, idle_runs: 0, bytes: Bytes::new(bytes) };
        let entries = self.entries.entry(key).or_default();
        entries.insert(0, entry);
        // A long run may compile a method again and again.
        let own = entries.iter().enumerate().filter(|(_, entry)| !entry.is_inherited && entry.variant == variant);
        if let Some((oldest, _)) = { own }.nth(if has_twins { MOST_TWINS } else { 1 }) {
            entries.remove(oldest);
        }
        self.is_changed = true;
        Some(Ticket { key, serial })
    }

    /// Notes that an entry's code has been installed again.
    pub fn renew(&mut self, ticket: Ticket) {
        let Some(entries) = self.entries.get_mut(&ticket.key) else { return };
        if let Some(index) = entries.iter().position(|entry| entry.serial == ticket.serial) {
            entries[index].idle_runs = 0;
            if entries[index].has_twins {
                // The next twin is likelier to need other code.
                entries[index..].rotate_left(1);
            } else {
                entries[..=index].rotate_right(1);
            }
        }
    }

    /// Drops code whose guess has failed.
    pub fn remove(&mut self, ticket: Ticket) {
        if let Some(entries) = self.entries.get_mut(&ticket.key) {
            entries.retain(|entry| entry.serial != ticket.serial);
            self.is_changed = true;
        }
    }

    pub fn remove_lean(&mut self, ticket: Ticket) {
        if let Some(entries) = self.entries.get_mut(&ticket.key) {
            entries.retain(|entry| entry.has_twins || !entry.variant.is_lean);
        }
    }

    /// What earlier runs have left for a method, the likeliest first.
    fn inherited(&self, key: MethodKey) -> impl Iterator<Item = &Entry> {
        self.entries.get(&key).into_iter().flatten().filter(|entry| entry.is_inherited)
    }
}
