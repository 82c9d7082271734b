//! Address space from the operating system. All of this crate's system calls are here.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;

use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED, PROT_EXEC, PROT_READ, PROT_WRITE};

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
    pub fn new(bytes: usize) -> io::Result<Mapping> {
        let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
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
        assert!(offset + file.bytes <= self.bytes);
        let protection = PROT_READ | if view == View::Executable { PROT_EXEC } else { PROT_WRITE };
        let (address, descriptor) = ((self.start + offset) as *mut _, file.file.as_raw_fd());
        // SAFETY: the range is inside this mapping, and the caller gives it up.
        match unsafe { libc::mmap(address, file.bytes, protection, MAP_SHARED | MAP_FIXED, descriptor, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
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
pub struct CodeFile {
    file: File,
    bytes: usize,
}

impl CodeFile {
    pub fn new(bytes: usize, contents: &[u8]) -> io::Result<CodeFile> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"tierup-code".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        let file = unsafe { File::from_raw_fd(descriptor) };
        file.set_len(bytes as u64)?;
        file.write_all_at(contents, 0)?;
        Ok(CodeFile { file, bytes })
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
        let (start, end) = (range.start.next_multiple_of(PAGE), range.end / PAGE * PAGE);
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
