//! Shared libraries that are opened to look up C functions. They are closed with the VM.

use std::ffi::{CString, c_void};
use std::path::Path;
use std::ptr::NonNull;

use vm::native::Binding;
use vm::{JResult, Obj, Running, natives};

use crate::system::handles::Handles;
use crate::system::policy;

pub static NATIVES: &[Binding] = natives!(
    "jdk/internal/loader/RawNativeLibraries" {
        "load0(Ljdk/internal/loader/RawNativeLibraries$RawNativeLibraryImpl;Ljava/lang/String;)Z" => open,
        "unload0(Ljava/lang/String;J)V" => |t: &Running, (): (), handle: i64| Handles::<Library>::close(t, handle),
    }
    "jdk/internal/loader/NativeLibrary" { "findEntry0(JLjava/lang/String;)J" => find }
);

struct Library(NonNull<c_void>);

// SAFETY: the dynamic loader's handles may be used from any thread.
unsafe impl Send for Library {}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and not used again.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

/// Sets the `handle` of a `NativeLibrary`, if `name` can be opened.
pub fn open(t: &Running, library: Obj, name: String) -> JResult<bool> {
    if name.contains('/') {
        policy::check_read(t, Path::new(&name))?;
    }
    let Ok(name) = CString::new(name) else { return Ok(false) };
    // SAFETY: the name is a C string, and the program vouches for the library's initialisers.
    let opened = NonNull::new(t.waiting(|| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) }));
    Ok(opened.map(|handle| library.set("handle", Handles::add(t, Library(handle)))).is_some())
}

/// Gives zero if there is no such symbol. The libraries that are built in have none.
fn find(t: &Running, handle: i64, name: String) -> JResult<i64> {
    let (Ok(library), Ok(name)) = (Handles::<Library>::get(t, handle), CString::new(name)) else { return Ok(0) };
    // SAFETY: the handle is open, and the name is a C string.
    Ok(t.waiting(|| unsafe { libc::dlsym(library.lock().0.as_ptr(), name.as_ptr()) } as i64))
}
