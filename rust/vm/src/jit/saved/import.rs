//! Brings a saved profile into the VM.
//!
//! The compiler resolves nothing itself, so this does ahead of time what the saved run had done by the time
//! that it compiled: it loads classes, interns strings and links call sites. It leaves alone whatever
//! would run the program's own code, and skips whatever fails.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytecode::{Bootstrap, Constant, Op, Pc};
use compiler::profile::{MethodProfile, SiteProfile};
use layout::site::Reason;
use rustc_hash::FxHashMap;

use super::{HOT, MANY_CLASSES, SITE_CLASS, SavedClass, SavedMethod, SavedProfile, sites};
use crate::class::{self, library};
use crate::jit::Jit;
use crate::jit::hotness::LONG_CALL;
use crate::jit::record::Loops;
use crate::metadata::{ClassRef, LoaderRef, MethodRef};
use crate::resolve;
use crate::runtime::{JResult, Running, Tiering};

struct Importer<'t> {
    t: &'t Running,
    loader: LoaderRef,
    classes: FxHashMap<String, Option<ClassRef>>,
    /// The methods that ran, by class. Verifying other classes would only load more that the program never uses.
    used: FxHashMap<&'t str, Vec<&'t SavedMethod>>,
}

impl Jit {
    /// Has the compiler use a saved profile from now on, and precompiles its hot methods. Returns how many
    /// are queued or waiting. If the profile has an order, methods outside it are held until
    /// [`Jit::main_begins`] or [`Jit::boot_completed`].
    pub fn import_profile(&self, t: &Running, profile: &SavedProfile) -> JResult<usize> {
        let outcome = if self.options().enabled { self.import(t, profile) } else { Ok(0) };
        if self.saved.is_profile_pending.swap(false, Relaxed) {
            self.pool.set_respite(None);
        }
        outcome
    }

    fn import(&self, t: &Running, profile: &SavedProfile) -> JResult<usize> {
        let mut used = FxHashMap::<_, Vec<_>>::default();
        profile.methods.iter().for_each(|method| used.entry(method.class()).or_default().push(method));
        let mut importer = Importer { t, loader: library::system_loader(t)?, classes: FxHashMap::default(), used };
        self.in_order_of_use(&profile.classes).into_iter().try_for_each(|class| importer.load_ahead(&class.name))?;
        let mut wanted = Vec::new();
        for (index, saved) in profile.methods.iter().enumerate().filter(|(_, saved)| saved.flags & HOT != 0) {
            let Some(method) = importer.method(&saved.name)? else { continue };
            if let Some(restored) = importer.prepare(method, saved)? {
                let mut state = self.state.lock();
                state.record(method).saved_loops = (index < profile.ordered).then(|| loops_of(&restored));
                state.saved.profiles.insert(method, Arc::new(restored));
                drop(state);
                self.restore_traps(method, saved);
            }
            if &*method.name != "<clinit>" {
                wanted.push((method, profile.ordered > 0 && index >= profile.ordered));
            }
        }
        // Only now, since a method's code depends on the profiles of all that it inlines.
        let scheduled = wanted.into_iter().filter(|&(method, may_hold)| self.schedule(t, method, may_hold)).count();
        // Precompiling comes after all other work of the compiler's threads, and restoring is too quick to wait for that.
        self.restore_all(t)?;
        Ok(scheduled)
    }

    /// A thread that loads ahead spares the program only what it gets to first.
    fn in_order_of_use<'p>(&self, classes: &'p [SavedClass]) -> Vec<&'p SavedClass> {
        let mut classes = Vec::from_iter(classes);
        if let Some(image) = &self.state.lock().image {
            classes.sort_by_cached_key(|class| image.rank_of(&class.name.replace('.', "/")).unwrap_or(usize::MAX));
        }
        classes
    }

    fn restore_traps(&self, method: MethodRef, saved: &SavedMethod) {
        for (kind, offset) in saved.sites.iter().filter_map(|(place, _)| place.split_once('@')) {
            let Some(&reason) = Reason::ALL.iter().find(|reason| reason.name() == kind) else { continue };
            let offsets = (0..).zip(method.code().map_or(&[][..], |code| &code.offsets));
            offsets.filter(|(_, at)| offset.parse() == Ok(**at)).for_each(|(pc, _)| self.note_trap(method, pc, reason));
        }
    }
}

impl Importer<'_> {
    /// Loads a class, and does what the first calls of its methods would.
    fn load_ahead(&mut self, class: &str) -> JResult<()> {
        self.class(class)?;
        for saved in self.used.get(class).cloned().unwrap_or_default() {
            if let Some(method) = self.method(&saved.name)?.filter(|_| saved.flags & HOT != 0) {
                self.intern_strings(method)?;
            }
        }
        self.t.poll()
    }

    fn intern_strings(&mut self, method: MethodRef) -> JResult<()> {
        let translation = class::translate(self.t, &method)?;
        let constants = (0..).zip(&translation.body.code.constants);
        for (index, _) in constants.filter(|(_, constant)| matches!(constant, Constant::String(_))) {
            attempt(self.t, |t| resolve::constant(t, translation, index))?;
        }
        Ok(())
    }

    fn class(&mut self, name: &str) -> JResult<Option<ClassRef>> {
        if let Some(&known) = self.classes.get(name) {
            return Ok(known);
        }
        let found = match name.split_once(SITE_CLASS) {
            Some((host, site)) => self.site_class(host, site)?,
            None => attempt(self.t, |t| {
                let class = class::find(t, self.loader, &name.replace('.', "/"))?;
                if class.is_library || self.used.contains_key(name) {
                    if is_inert(class) { class::initialize(t, class) } else { class::link(t, class) }?;
                }
                Ok(class)
            })?,
        };
        let found = found.filter(|class| !class.is_unloadable());
        self.classes.insert(name.to_owned(), found);
        Ok(found)
    }

    fn site_class(&mut self, host: &str, site: &str) -> JResult<Option<ClassRef>> {
        let place = site.split_once('$').and_then(|(method, pc)| method.parse::<usize>().ok().zip(pc.parse().ok()));
        let Some((host, (index, pc))) = self.class(host)?.zip(place) else { return Ok(None) };
        host.methods.get(index).map_or(Ok(None), |method| self.link(MethodRef::new(method), pc))
    }

    fn method(&mut self, name: &str) -> JResult<Option<MethodRef>> {
        let (qualified, descriptor) = name.split_at(name.find('(').unwrap_or(0));
        let Some((class, name)) = qualified.rsplit_once('.') else { return Ok(None) };
        let method = self.class(class)?.and_then(|class| class.declared_method(name, descriptor));
        let Some(method) = method.filter(|method| !method.is_native() && !method.is_abstract()) else {
            return Ok(None);
        };
        attempt(self.t, |t| class::translate(t, &method).map(|_| method))
    }

    /// Links a call site that only the VM or the library has a say in. Returns the class of its target.
    fn link(&mut self, method: MethodRef, pc: Pc) -> JResult<Option<ClassRef>> {
        let Some(translation) = attempt(self.t, |t| class::translate(t, &method))? else { return Ok(None) };
        let code = &translation.body.code;
        let is_harmless = match code.ops.get(pc as usize) {
            Some(&Op::Invoke { method, .. }) => {
                matches!(
                    &*code.methods[method as usize].class,
                    "java/lang/invoke/VarHandle" | "java/lang/invoke/MethodHandle"
                )
            }
            Some(&Op::InvokeDynamic { site, .. }) => {
                let site = &code.call_sites[site as usize];
                let Constant::MethodHandle { member, .. } = &site.method else { return Ok(None) };
                match (&*member.class, &*member.name) {
                    // Linking initialises the lambda's class, and with it some interfaces.
                    ("java/lang/invoke/LambdaMetafactory", "metafactory" | "altMetafactory") => {
                        self.has_inert_interfaces(site)?
                    }
                    ("java/lang/invoke/StringConcatFactory" | "java/lang/runtime/ObjectMethods", _) => true,
                    (class, name) => (class, name) == ("java/lang/runtime/SwitchBootstraps", "typeSwitch"),
                }
            }
            _ => false,
        };
        if !is_harmless {
            return Ok(None);
        }
        attempt(self.t, |t| Ok(resolve::call(t, translation, pc)?.named))
    }

    fn has_inert_interfaces(&mut self, lambda: &Bootstrap) -> JResult<bool> {
        let functional = bytecode::class_name(bytecode::result(&lambda.descriptor));
        let markers =
            lambda.arguments.iter().filter_map(|it| if let Constant::Class(name) = it { Some(&**name) } else { None });
        for interface in markers.chain([functional]) {
            if !self.class(&interface.replace('/', "."))?.is_some_and(is_inert) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Resolves what the method's code needs, and returns its profile if the saved one has any sites.
    fn prepare(&mut self, method: MethodRef, saved: &SavedMethod) -> JResult<Option<MethodProfile>> {
        self.intern_strings(method)?;
        let code = &class::translate(self.t, &method)?.body.code;
        if saved.sites.is_empty() {
            return Ok(None);
        }
        for (_, site) in &saved.sites {
            let names = site.rows.iter().map(|row| &row.class).chain(site.values.iter().map(|value| &value.class));
            names
                .filter(|name| !matches!(&name[..], "" | MANY_CLASSES))
                .try_for_each(|name| self.class(name).map(drop))?;
        }
        let profile = sites::restore(code, &saved.sites, &|name| Some((*self.classes.get(name)?)?.id()));
        for (&pc, _) in profile.sites.iter().filter(|(_, site)| matches!(site, SiteProfile::Call { count: 1.., .. })) {
            self.link(method, pc)?;
        }
        Ok(Some(profile))
    }
}

/// Runs `work`, and drops what it throws, unless that is an abort.
fn attempt<R>(t: &Running, work: impl FnOnce(&Running) -> JResult<R>) -> JResult<Option<R>> {
    t.scope(|t| work(t).map(Some).or_else(|_| t.catch().map(|_| None)))
}

/// Whether initialising the class would run no code, so that nobody can tell when it happens.
fn is_inert(class: ClassRef) -> bool {
    let mut all = class.lineage().chain(class.all_interfaces.iter().copied());
    all.all(|class| class.is_initialized() || class.declared_method("<clinit>", "()V").is_none())
}

fn loops_of(profile: &MethodProfile) -> Loops {
    let is_busy = |site: &SiteProfile| match *site {
        SiteProfile::Branch { taken, not_taken } => taken.max(not_taken) / LONG_CALL >= profile.entries,
        _ => false,
    };
    if profile.sites.values().any(is_busy) { Loops::Long } else { Loops::Short }
}
