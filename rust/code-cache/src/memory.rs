//! Address space from the operating system. All of this crate's system calls are here.

use std::ffi::CStr;
use std::io;
use std::ops::Range;

use libc::{MAP_ANONYMOUS, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED, PROT_EXEC, PROT_READ, PROT_WRITE};

// Other processors need their instruction caches flushed before new code runs.
#[cfg(not(target_arch = "x86_64"))]
compile_error!("the code cache supports x86-64 only");

pub const PAGE: usize = 4 << 10;
/// An instruction that traps, to fill freed code with.
pub const TRAP: u8 = 0xcc;

/// Private, writable memory that is zero at first and resident only where it has been written.
pub struct Mapping {
    pub start: usize,
    bytes: usize,
}

impl Mapping {
    pub fn new(bytes: usize, name: &CStr) -> io::Result<Mapping> {
        Mapping::with_sharing(bytes, MAP_PRIVATE).inspect(|mapping| mapping.set_name(0..bytes, Some(name)))
    }

    fn with_sharing(bytes: usize, sharing: i32) -> io::Result<Mapping> {
        let flags = sharing | MAP_ANONYMOUS | MAP_NORESERVE;
        // SAFETY: a new anonymous mapping at an address of the kernel's choice disturbs nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, PROT_READ | PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the advice changes no contents.
        unsafe { libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE) };
        Ok(Mapping { start: start as usize, bytes })
    }

    /// Shows the whole of `file` at `offset`, either writable or executable.
    ///
    /// # Safety
    /// What was mapped there is no longer needed, or the file holds the same.
    pub unsafe fn show(&self, offset: usize, file: &CodeFile, view: View) -> io::Result<()> {
        let Mapping { start, bytes } = file.0;
        assert!(offset + bytes <= self.bytes);
        let protection = PROT_READ | if view == View::Executable { PROT_EXEC } else { PROT_WRITE };
        let address = (self.start + offset) as *mut libc::c_void;
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: the range is inside this mapping, and the caller gives it up. Remapping none of a
        // shared mapping makes a second view of it.
        let is_shown = unsafe {
            libc::mremap(start as *mut _, 0, bytes, flags, address) == address
                && libc::mprotect(address, bytes, protection) == 0
        };
        if is_shown { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// Names a range in `/proc/self/maps`, or takes its name away. It takes a kernel with `CONFIG_ANON_VMA_NAME`, and
    /// 6.2 or later for a [`CodeFile`]. Others refuse, and nothing depends on the name.
    pub fn set_name(&self, range: Range<usize>, name: Option<&CStr>) {
        assert!(range.end <= self.bytes);
        let name = name.map_or(std::ptr::null(), CStr::as_ptr);
        let operation = libc::PR_SET_VMA_ANON_NAME as libc::c_ulong;
        // SAFETY: the kernel copies the string, and changes no contents.
        unsafe { libc::prctl(libc::PR_SET_VMA, operation, self.start + range.start, range.len(), name) };
    }

    /// Makes executable memory writable too, or undoes that.
    pub fn set_patchable(&self, range: Range<usize>, is_patchable: bool) -> io::Result<()> {
        assert!(range.end <= self.bytes);
        let protection = PROT_READ | PROT_EXEC | if is_patchable { PROT_WRITE } else { 0 };
        // SAFETY: the range is inside this mapping, and its contents do not change.
        let status = unsafe { libc::mprotect((self.start + range.start) as *mut _, range.len(), protection) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// Makes the first `bytes` inaccessible.
    ///
    /// # Safety
    /// They are never used again.
    pub unsafe fn seal(&self, bytes: usize) {
        assert!(bytes <= self.bytes);
        // SAFETY: the caller's promise.
        unsafe { libc::mprotect(self.start as *mut _, bytes, libc::PROT_NONE) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the range that `new` mapped.
        unsafe { libc::munmap(self.start as *mut _, self.bytes) };
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Writable,
    Executable,
}

/// Memory that can be mapped twice. Its mappings keep it after it is dropped.
///
/// It is anonymous rather than a `memfd`, because only then does `perf` consult the perf map.
pub struct CodeFile(Mapping);

impl CodeFile {
    pub fn new(bytes: usize, contents: &[u8]) -> io::Result<CodeFile> {
        assert!(contents.len() <= bytes);
        let mapping = Mapping::with_sharing(bytes, MAP_SHARED)?;
        // SAFETY: the mapping is new, writable and large enough.
        unsafe { std::ptr::copy_nonoverlapping(contents.as_ptr(), mapping.start as *mut u8, contents.len()) };
        Ok(CodeFile(mapping))
    }
}

#[derive(Clone, Copy)]
pub enum Backing {
    Private,
    File,
}

impl Backing {
    /// Gives back the whole pages in `range`.
    ///
    /// # Safety
    /// They are mapped writable with this backing, and their contents are no longer needed.
    pub unsafe fn release(self, range: Range<usize>) {
        let start = range.start.next_multiple_of(PAGE);
        let end = range.end / PAGE * PAGE;
        let advice = match self {
            Backing::Private => libc::MADV_DONTNEED,
            Backing::File => libc::MADV_REMOVE,
        };
        if start < end {
            // SAFETY: the caller's promise.
            unsafe { libc::madvise(start as *mut _, end - start, advice) };
        }
    }
}
