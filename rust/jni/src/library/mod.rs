//! Opening native libraries, so that no two VMs share a library's globals.
//!
//! A JNI library keeps its VM, classes and IDs in C globals, and the dynamic loader opens a file only once. So the first VM
//! to load a file *claims* it, and any other gets a *copy* in memory. A library that needs HotSpot's `libjvm.so` or
//! `libjava.so` is always copied, and the copy is edited to need [`support`] instead. Each copy has an [`Alias`], by which
//! the VM's later libraries need it. None of this shows to other code in the process, HotSpot included.

mod awt;
mod elf;
mod handle;
mod lifetime;
mod support;

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use vm::{JResult, Lock, Running, Vm, jni};

use self::elf::SharedObject;
use self::handle::{Alias, Handle};
use self::lifetime::Lifetime;
use crate::java_vm::{self, JavaVm};
use crate::table;

const HOTSPOT: [&str; 2] = ["libjvm.so", "libjava.so"];

pub struct Library {
    /// It is gone once the library has been unloaded.
    handle: Lock<Option<Arc<Handle>>>,
    lifetime: Lifetime,
}

/// A VM's copies.
#[derive(Default)]
struct Copies {
    /// By the names that their originals have for the dynamic loader.
    aliases: Lock<FxHashMap<String, Alias>>,
    support: Lock<Option<(Alias, Handle)>>,
}

/// Why a library cannot be opened.
enum Refusal {
    Because(String),
    Thrown(vm::Thrown),
}

impl From<String> for Refusal {
    fn from(cause: String) -> Refusal {
        Refusal::Because(cause)
    }
}

/// Whether a file is one of the libraries of the VM's own JDK.
pub fn is_jdks(vm: &Vm, path: &Path) -> bool {
    let same_name = path.file_name().and_then(|name| vm.config.java_home.join("lib").join(name).canonicalize().ok());
    same_name.is_some() && same_name == path.canonicalize().ok()
}

impl Library {
    /// Opens a library and runs its `JNI_OnLoad`, or throws `UnsatisfiedLinkError`.
    pub fn load(t: &Running, path: &Path) -> JResult<Library> {
        let refuse = |cause: String| t.throw("java/lang/UnsatisfiedLinkError", cause);
        let cannot_open = |cause: String| refuse(format!("{}: {cause}", path.display()));
        table::install(t)?;
        let is_jdks = is_jdks(t.vm(), path);
        let file = t.waiting(|| SharedObject::read(path)).map_err(cannot_open)?;
        let lifetime = if is_jdks { Lifetime::Vm } else { Lifetime::of(&file) };
        let handle = open_own(t, file, path).map_err(|refusal| match refusal {
            Refusal::Because(cause) => cannot_open(cause),
            Refusal::Thrown(thrown) => thrown,
        })?;
        // If it fails to start it stays open, since it may have registered natives.
        let mut library = Library::new(handle, Lifetime::Process);
        if is_jdks && path.ends_with(awt::CORE) {
            // SAFETY: it needs HotSpot's libraries and so is a copy, which is not yet listed.
            unsafe { awt::start(t, library.find(t, awt::VM_VARIABLE)) }?;
        } else if let Some(version) = library.call_hook(t, "JNI_OnLoad")?.filter(|&it| !java_vm::is_supported(it)) {
            return Err(refuse(format!("unsupported JNI version 0x{version:X} required by {}", path.display())));
        }
        library.lifetime = lifetime;
        Ok(library)
    }

    /// Opens a library only to look up its C functions. The process shares it.
    pub fn open_plain(t: &Running, name: &str) -> Option<Library> {
        let path = Path::new(name);
        t.waiting(|| Handle::open(path)).ok().map(|handle| Library::new(handle, Lifetime::Vm))
    }

    fn new(handle: Handle, lifetime: Lifetime) -> Library {
        Library { handle: Lock::new(Some(Arc::new(handle))), lifetime }
    }

    pub fn find(&self, t: &Running, symbol: &str) -> Option<usize> {
        let handle = self.handle.lock().clone()?;
        // Another thread may hold the dynamic loader's lock for long.
        t.waiting(|| handle.find(symbol))
    }

    /// Runs its `JNI_OnUnload`, and closes it.
    pub fn unload(&self, t: &Running) -> JResult<()> {
        self.call_hook(t, "JNI_OnUnload")?;
        let Some(handle) = self.handle.lock().take() else { return Ok(()) };
        t.vm().extension::<Copies>().aliases.lock().retain(|_, alias| Some(*alias) != handle.alias);
        t.waiting(|| drop(handle));
        Ok(())
    }

    /// Gives what the hook returns, if the library has it.
    fn call_hook(&self, t: &Running, name: &str) -> JResult<Option<i32>> {
        type Hook = extern "C" fn(&JavaVm, usize) -> i32;
        let Some(address) = self.find(t, name) else { return Ok(None) };
        // SAFETY: the library vouches for what it exports under this name. A hook without a result leaves garbage.
        let hook = unsafe { std::mem::transmute::<usize, Hook>(address) };
        let java_vm = JavaVm::of(t);
        jni::call_c(t, |_| Some(hook(java_vm, 0)))
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        if !self.lifetime.is_over() {
            std::mem::forget(self.handle.lock().take());
        }
    }
}

/// Opens the file or a copy of it, so that its globals are this VM's alone if it is a JNI library.
fn open_own(t: &Running, mut file: SharedObject, path: &Path) -> Result<Handle, Refusal> {
    let mut aliases = t.vm().extension::<Copies>().aliases.lock().clone();
    if file.needed().any(|name| HOTSPOT.contains(&name)) {
        let support = support_alias(t)?;
        aliases.extend(HOTSPOT.map(|name| (name.to_owned(), support)));
    }
    if !file.needed().any(|name| aliases.contains_key(name)) {
        let mut handle = t.waiting(|| Handle::open(path))?;
        let is_jni = file.mentions("Java_") || file.mentions("JNI_OnLoad");
        if !is_jni || handle.claim(path) {
            return Ok(handle);
        }
        t.waiting(|| drop(handle));
    }

    let alias = Alias::new();
    let own_name = file.own_name().map(str::to_owned);
    let handle = t.waiting(|| {
        // The copy has no directory in which to look for these. Once they are open, they are found by name.
        let neighbours = file.neighbours(path, |name| !aliases.contains_key(name));
        let _open = neighbours.iter().map(|path| Handle::open(path)).collect::<Result<Vec<_>, _>>()?;
        file.rename(|name| aliases.get(name).map(Alias::to_string), &alias.to_string())?;
        Handle::open_copy(file.bytes(), alias, path)
    })?;
    if let Some(name) = own_name {
        t.vm().extension::<Copies>().aliases.lock().insert(awt::stands_for(name), alias);
    }
    Ok(handle)
}

fn support_alias(t: &Running) -> Result<Alias, Refusal> {
    let copies = t.vm().extension::<Copies>();
    if let Some((alias, _)) = *copies.support.lock() {
        return Ok(alias);
    }
    let alias = Alias::new();
    let exports = support::exports(t).map_err(Refusal::Thrown)?;
    let bytes = elf::library_of(&alias.to_string(), &exports).map_err(|error| error.to_string())?;
    let handle = t.waiting(|| Handle::open_copy(&bytes, alias, Path::new(HOTSPOT[0])))?;
    Ok(copies.support.lock().get_or_insert((alias, handle)).0)
}
