//! The agents of a VM, and their part in loading classes. `instrument` starts them, and has their natives.
//!
//! Until the first agent starts, loading pays one test of `Vm::boot_search` and nothing else.

pub mod boot_path;
mod transform;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytecode::Bytes;
use vm::class::{self, Definition};
use vm::{ClassRef, JResult, Lock, Obj, Root, Running, keep, library};

pub use self::transform::{Occasion, Subject, Transformed, transform};

/// An agent has two lists of transformers. All agents' plain ones run before any agent's retransforming ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transformers {
    Plain,
    Retransforming,
}

/// What the VM knows of one of those lists.
#[derive(Default)]
struct List {
    is_in_use: AtomicBool,
    native_prefixes: Lock<Vec<String>>,
}

pub struct Agent {
    pub jar: String,
    pub can_retransform: bool,
    /// Its `InstrumentationImpl`, which has the transformers.
    instrumentation: Root,
    /// By `Transformers`.
    lists: [List; 2],
    /// The ids of the threads that are inside its transformers. What those load does not pass through them again.
    busy_threads: Lock<Vec<u32>>,
}

/// In the order of their start. An agent lasts as long as its VM.
#[derive(Default)]
struct Agents(Lock<Vec<Arc<Agent>>>);

impl Agent {
    /// Adds an agent, and gives its `InstrumentationImpl` the number by which [`Agent::numbered`] finds it.
    pub fn register(t: &Running, jar: String, can_retransform: bool, object: Obj) -> JResult<()> {
        let instrumentation = keep::with_loader(t, t.vm().classes.boot_loader(), Some(object))?;
        let agent =
            Agent { jar, can_retransform, instrumentation, lists: Default::default(), busy_threads: Lock::default() };
        let agents = t.vm().extension::<Agents>();
        let mut all = agents.0.lock();
        object.set("mNativeAgent", all.len() as i64);
        all.push(Arc::new(agent));
        t.vm().boot_search.get_or_init(|| search_boot_loader);
        Ok(())
    }

    pub fn numbered(t: &Running, number: i64) -> Arc<Agent> {
        t.vm().extension::<Agents>().0.lock()[number as usize].clone()
    }

    fn all(t: &Running) -> Vec<Arc<Agent>> {
        if t.vm().boot_search.get().is_none() { Vec::new() } else { t.vm().extension::<Agents>().0.lock().clone() }
    }

    pub fn set_has_transformers(&self, list: Transformers, has_any: bool) {
        self.lists[list as usize].is_in_use.store(has_any, Ordering::Release);
    }

    fn has_transformers(&self, list: Transformers) -> bool {
        self.lists[list as usize].is_in_use.load(Ordering::Acquire)
    }

    pub fn set_native_prefixes(&self, t: &Running, list: Transformers, prefixes: Vec<String>) {
        *self.lists[list as usize].native_prefixes.lock() = prefixes;
        let mut in_order = t.vm().classes.native_prefixes.lock();
        in_order.clear();
        for list in [Transformers::Plain, Transformers::Retransforming] {
            for agent in Agent::all(t) {
                in_order.extend_from_slice(&agent.lists[list as usize].native_prefixes.lock());
            }
        }
    }
}

/// Lets the agents transform a class file that is about to be defined, and has `define` define what comes of it.
pub fn define_transformed<'t>(
    t: &Running,
    name: Option<&str>,
    file: Bytes,
    how: Definition<'t>,
    define: impl FnOnce(Transformed, Definition<'t>) -> JResult<ClassRef>,
) -> JResult<ClassRef> {
    // No one can name a hidden class, and agents are not shown them.
    if t.vm().boot_search.get().is_none() || how.hidden.is_some() {
        return define(Transformed::untouched(file), how);
    }
    let subject = Subject { name, loader: how.loader, protection_domain: how.protection_domain };
    let transformed = transform(t, &subject, Occasion::Loading, file)?;
    let base_file = transformed.is_changed.then(|| transformed.base_file.clone());
    let class = define(transformed, how)?;
    base_file.into_iter().for_each(|file| class.set_base_file(file));
    Ok(class)
}

fn search_boot_loader(t: &Running, name: &str) -> JResult<Option<ClassRef>> {
    let boot = t.vm().classes.boot_loader();
    let (file, source) = match library::class_file(t, name) {
        Some(file) => (file, None),
        None => match boot_path::find(t, name) {
            Some((file, path)) => (file, Some(path)),
            None => return Ok(None),
        },
    };
    let define = |transformed: Transformed, how: Definition| {
        let is_trusted = how.source.is_none() && !transformed.is_changed;
        let parsed =
            classfile::parse(transformed.file, is_trusted).map_err(|error| class::throw_error(t, name, error))?;
        if *parsed.name != *name {
            return Err(t.throw("java/lang/NoClassDefFoundError", format!("{name} (wrong name: {})", parsed.name)));
        }
        class::define(t, parsed, how)
    };
    // A stop inside a transformer would look like a failure of the library's class.
    let how = Definition { source, ..Definition::new(boot) };
    t.uninterrupted(true, || define_transformed(t, Some(name), file, how, define)).map(Some)
}
