//! Address space from the operating system. All of this crate's system calls are here.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};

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
    pub fn new(bytes: usize, name: &CStr) -> io::Result<Mapping> {
        Mapping::with_sharing(bytes, MAP_PRIVATE, None).inspect(|mapping| mapping.set_name(0..bytes, Some(name)))
    }

    fn with_sharing(bytes: usize, sharing: i32, file: Option<&File>) -> io::Result<Mapping> {
        let flags = sharing | MAP_NORESERVE | if file.is_some() { 0 } else { MAP_ANONYMOUS };
        let descriptor = file.map_or(-1, File::as_raw_fd);
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0) };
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
        let bytes = file.mapping.bytes;
        assert!(offset + bytes <= self.bytes);
        let protection = PROT_READ | if view == View::Executable { PROT_EXEC } else { PROT_WRITE };
        let address = (self.start + offset) as *mut libc::c_void;
        // SAFETY: the range is inside this mapping, and the caller gives it up.
        let is_shown = unsafe {
            if let Some(descriptor) = &file.descriptor {
                libc::mmap(address, bytes, protection, MAP_SHARED | MAP_FIXED, descriptor.as_raw_fd(), 0) == address
            } else {
                file.mapping.map_again_at(address) && libc::mprotect(address, bytes, protection) == 0
            }
        };
        if is_shown { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// Remapping none of a shared mapping makes a second view of it.
    ///
    /// # Safety
    /// What is at `address`, for as many bytes as this has, is no longer needed.
    unsafe fn map_again_at(&self, address: *mut libc::c_void) -> bool {
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: the caller's promise.
        unsafe { libc::mremap(self.start as *mut _, 0, self.bytes, flags, address) == address }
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
/// It is anonymous where it can be, because only then does `perf` consult the perf map. Emulators such as QEMU cannot map
/// anonymous memory a second time, and get a `memfd`.
pub struct CodeFile {
    mapping: Mapping,
    descriptor: Option<File>,
}

impl CodeFile {
    pub fn new(bytes: usize, contents: &[u8]) -> io::Result<CodeFile> {
        let descriptor = if can_map_anonymous_memory_again()? { None } else { Some(memory_file(bytes)?) };
        CodeFile::with_descriptor(descriptor, bytes, contents)
    }

    fn with_descriptor(descriptor: Option<File>, bytes: usize, contents: &[u8]) -> io::Result<CodeFile> {
        assert!(contents.len() <= bytes);
        let mapping = Mapping::with_sharing(bytes, MAP_SHARED, descriptor.as_ref())?;
        // SAFETY: the mapping is new, writable and large enough.
        unsafe { std::ptr::copy_nonoverlapping(contents.as_ptr(), mapping.start as *mut u8, contents.len()) };
        Ok(CodeFile { mapping, descriptor })
    }
}

fn can_map_anonymous_memory_again() -> io::Result<bool> {
    let original = Mapping::with_sharing(PAGE, MAP_SHARED, None)?;
    let place = Mapping::with_sharing(PAGE, MAP_PRIVATE, None)?;
    // SAFETY: `place` is as large, and has no other use.
    Ok(unsafe { original.map_again_at(place.start as *mut _) })
}

fn memory_file(bytes: usize) -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"tierup-code".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    file.set_len(bytes as u64).map(|()| file)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_views_show_one_memory_with_or_without_a_descriptor() {
        for descriptor in [None, Some(memory_file(PAGE).unwrap())] {
            let file = CodeFile::with_descriptor(descriptor, PAGE, &[7]).unwrap();
            let views = Mapping::new(2 * PAGE, c"views").unwrap();
            // SAFETY: the mapping is new, and both of its pages are readable.
            unsafe {
                views.show(0, &file, View::Writable).unwrap();
                views.show(PAGE, &file, View::Executable).unwrap();
                drop(file);
                (views.start as *mut u8).add(1).write_volatile(8);
                assert_eq!(((views.start + PAGE) as *const [u8; 2]).read_volatile(), [7, 8]);
            }
        }
    }
}
