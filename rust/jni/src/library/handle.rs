//! The system's dynamic loader. Its calls may wait for its lock or run a library's initialisers, so callers are blocked.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_int, c_void};
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::fs::{MemfdFlags, memfd_create};
use vm::Lock;

/// The handles of the libraries whose globals some VM has used.
static CLAIMED: Lock<BTreeSet<usize>> = Lock::new(BTreeSet::new());

/// A name for a copy that no other library in the process has. It is short, so that it fits where the original's was.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Alias(u32);

impl Alias {
    pub fn new() -> Alias {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        Alias(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// The loader takes a path that it has seen before for the same library, and descriptors are used again. So each alias
    /// spells the way to its descriptor differently.
    fn path_to(self, file: &File) -> std::io::Result<PathBuf> {
        let spelling = format!("{:b}", self.0).replace('0', "//").replace('1', "./");
        // A debugger opens the path too, so it cannot be through `self`.
        let process = Path::new("/proc/self").canonicalize()?;
        Ok(format!("{}/{spelling}fd/{}", process.display(), file.as_raw_fd()).into())
    }
}

impl fmt::Display for Alias {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "~{:x}", self.0)
    }
}

/// An open library.
pub struct Handle {
    raw: NonNull<c_void>,
    /// If it is a copy.
    pub alias: Option<Alias>,
    /// Its file, if this handle has claimed it.
    claimed: Option<PathBuf>,
}

// SAFETY: the loader's handles may be used from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub fn open(path: &Path) -> Result<Handle, String> {
        Handle::open_with(path, libc::RTLD_LAZY)
    }

    /// The process's memory map shows it under the file name of `original`.
    pub fn open_copy(bytes: &[u8], alias: Alias, original: &Path) -> Result<Handle, String> {
        let write = || {
            let mut file = File::from(memfd_create(original.file_name().unwrap_or_default(), MemfdFlags::CLOEXEC)?);
            file.write_all(bytes)?;
            alias.path_to(&file).map(|path| (file, path))
        };
        let (_file, path) = write().map_err(|error| format!("cannot make a copy in memory: {error}"))?;
        // The loader prefers global symbols to the copy's own, and HotSpot makes its originals global. Preferring the copy's
        // would also bypass a replaced `malloc`, so that is done only if need be. Binding at once forestalls later ones.
        let scope = if has_global_rival() { libc::RTLD_DEEPBIND } else { 0 };
        let open = |binding| Handle::open_with(&path, binding | scope);
        let mut handle = open(libc::RTLD_NOW).or_else(|_| open(libc::RTLD_LAZY))?;
        handle.alias = Some(alias);
        Ok(handle)
    }

    fn open_with(path: &Path, mode: c_int) -> Result<Handle, String> {
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the name is a C string, and the program vouches for the library's initialisers.
        let raw = NonNull::new(unsafe { libc::dlopen(name.as_ptr(), mode) });
        raw.map(|raw| Handle { raw, alias: None, claimed: None }).ok_or_else(|| {
            // SAFETY: it gives null, or a string that holds until this thread's next call of the loader.
            let message = unsafe { NonNull::new(libc::dlerror()).map(|text| CStr::from_ptr(text.as_ptr())) };
            let message = message.unwrap_or_default().to_string_lossy();
            message.strip_prefix(&format!("{}: ", path.display())).unwrap_or(&message).to_owned()
        })
    }

    /// Returns false if the library, which is open from `path`, has been claimed before.
    pub fn claim(&mut self, path: &Path) -> bool {
        let is_first = CLAIMED.lock().insert(self.raw.addr().get());
        self.claimed = is_first.then(|| path.to_owned());
        is_first
    }

    pub fn find(&self, symbol: &str) -> Option<usize> {
        let symbol = CString::new(symbol).ok()?;
        // SAFETY: the handle is open, and the name is a C string.
        Some(unsafe { libc::dlsym(self.raw.as_ptr(), symbol.as_ptr()) } as usize).filter(|&address| address != 0)
    }
}

/// Whether another VM's runtime, or a JNI library, has its symbols in the process's global scope.
fn has_global_rival() -> bool {
    // SAFETY: the names are C strings.
    [c"JNI_CreateJavaVM", c"JNI_OnLoad"]
        .iter()
        .any(|name| !unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.is_null())
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and not used again.
        unsafe { libc::dlclose(self.raw.as_ptr()) };
        // The loader keeps some libraries regardless, with their stale globals.
        let is_gone = |path: &PathBuf| Handle::open_with(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD).is_err();
        if self.claimed.as_ref().is_some_and(is_gone) {
            CLAIMED.lock().remove(&self.raw.addr().get());
        }
    }
}
