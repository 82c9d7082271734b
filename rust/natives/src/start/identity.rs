//! What tells one build of tierup, and one class library, from another.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::time::SystemTime;

use libc::{PT_LOAD, PT_NOTE, dl_phdr_info};

/// The type and the owner of the note that holds a build id.
const BUILD_ID: &[u8] = b"\x03\0\0\0GNU\0";

pub fn of_library(java_home: &Path) -> Option<(u64, SystemTime)> {
    let status = java_home.join("lib/modules").metadata().ok()?;
    Some((status.len(), status.modified().ok()?))
}

/// The linker's hash of the running code. The file on disk might have been replaced since it was loaded.
pub fn of_build() -> Option<String> {
    let mut id: Option<String> = None;
    // SAFETY: the callback gets the address of `id`, as it expects.
    unsafe { libc::dl_iterate_phdr(Some(inspect), (&raw mut id).cast()) };
    id
}

/// # Safety
/// `module` is from the dynamic linker, and `id` points to an `Option<String>`.
unsafe extern "C" fn inspect(module: *mut dl_phdr_info, _: usize, id: *mut c_void) -> c_int {
    // SAFETY: the caller's promise.
    let (base, headers) =
        unsafe { ((*module).dlpi_addr, std::slice::from_raw_parts((*module).dlpi_phdr, (*module).dlpi_phnum.into())) };
    let segments = |kind| {
        let headers = headers.iter().filter(move |header| header.p_type == kind);
        headers.map(|header| (base + header.p_vaddr) as usize..(base + header.p_vaddr + header.p_memsz) as usize)
    };
    let is_ours = segments(PT_LOAD).any(|segment| segment.contains(&(of_build as *const () as usize)));
    if is_ours {
        // SAFETY: a module's notes are mapped, and the caller's promise covers `id`.
        unsafe {
            let mut notes =
                segments(PT_NOTE).map(|notes| std::slice::from_raw_parts(notes.start as *const u8, notes.len()));
            *id.cast::<Option<String>>() = notes.find_map(build_id);
        }
    }
    is_ours.into()
}

/// A note is the lengths of its owner and its contents, its type, its owner and its contents.
fn build_id(notes: &[u8]) -> Option<String> {
    let (before, rest) = notes.split_at(memchr::memmem::find(notes, BUILD_ID)?);
    let contents = rest[BUILD_ID.len()..].get(..u32::from_ne_bytes(*before.last_chunk()?) as usize)?;
    Some(contents.iter().map(|byte| format!("{byte:02x}")).collect())
}
