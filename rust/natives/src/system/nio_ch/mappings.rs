//! Mapped files. A mapping that Java has not released goes with the VM.

use std::ffi::c_void;

use rustc_hash::FxHashMap;
use rustix::io::Errno;
use rustix::mm::{self, Advice, MapFlags, MsyncFlags, ProtFlags};
use vm::native::Binding;
use vm::{JResult, Lock, Running, natives};

use crate::system::descriptor::Fd;
use crate::system::faults::Guard;
use crate::system::os::{Address, checked, io};

pub static NATIVES: &[Binding] = natives!(
    "sun/nio/ch/UnixFileDispatcherImpl" {
        "allocationGranularity0()J" => |_: &Running| Ok(rustix::param::page_size() as i64),
        "map0(Ljava/io/FileDescriptor;IJJZ)J" => map,
        "unmap0(JJ)I" => unmap,
    }
    "java/nio/MappedMemoryUtils" {
        "isLoaded0(JJJ)Z" => is_resident,
        "load0(JJ)V" => |t: &Running, start: Address, length: i64| advise(t, start, length, Advice::WillNeed),
        "unload0(JJ)V" => |t: &Running, start: Address, length: i64| advise(t, start, length, Advice::DontNeed),
        "force0(Ljava/io/FileDescriptor;JJ)V" => force,
    }
);

/// By address.
#[derive(Default)]
struct Mappings(Lock<FxHashMap<usize, Mapping>>);

struct Mapping {
    start: usize,
    length: usize,
    guard: Option<Guard>,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // First, since another mapping may get these addresses at once.
        self.guard = None;
        // SAFETY: the library has released its buffer, or the VM is gone.
        let _ = unsafe { mm::munmap(self.start as *mut c_void, self.length) };
    }
}

fn map(t: &Running, fd: Fd, mode: i32, position: i64, length: i64, is_synchronous: bool) -> JResult<i64> {
    const READ_ONLY: i32 = 0;
    const PRIVATE: i32 = 2;
    let protection = if mode == READ_ONLY { ProtFlags::READ } else { ProtFlags::READ | ProtFlags::WRITE };
    let flags = match mode {
        PRIVATE => MapFlags::PRIVATE,
        _ if is_synchronous => MapFlags::SHARED_VALIDATE | MapFlags::SYNC,
        _ => MapFlags::SHARED,
    };
    let length = length as usize;
    // SAFETY: the system chooses the address, so nothing is replaced.
    let mapped =
        fd.call(t, |fd| unsafe { mm::mmap(std::ptr::null_mut(), length, protection, flags, fd, position as u64) });
    if mapped == Err(Errno::NOMEM) {
        // The library collects garbage and tries once more.
        return Err(t.throw("java/lang/OutOfMemoryError", "Map failed"));
    }
    let start = io(t, || Ok(mapped? as usize))?;
    let guard = Some(Guard::new(t.vm(), start..(start + length).next_multiple_of(rustix::param::page_size())));
    t.vm().extension::<Mappings>().0.lock().insert(start, Mapping { start, length, guard });
    Ok(start as i64)
}

fn unmap(t: &Running, start: i64) -> JResult<i32> {
    let mapping = t.vm().extension::<Mappings>().0.lock().remove(&(start as usize));
    io(t, || Ok(mapping.map(|_| 0).ok_or(Errno::INVAL)?))
}

fn is_resident(t: &Running, start: Address, length: i64, pages: i64) -> JResult<bool> {
    let mut states = vec![0_u8; pages as usize];
    // SAFETY: there is a byte for each page of the range.
    io(t, || Ok(checked(unsafe { libc::mincore(start.pointer(), length as usize, states.as_mut_ptr()) })?))?;
    Ok(states.iter().all(|state| state & 1 != 0))
}

fn advise(t: &Running, start: Address, length: i64, advice: Advice) -> JResult<()> {
    // SAFETY: the range is within a mapping, and this advice changes no contents.
    io(t, || Ok(t.waiting(|| unsafe { mm::madvise(start.pointer(), length as usize, advice) })?))
}

fn force(t: &Running, (): (), start: Address, length: i64) -> JResult<()> {
    // SAFETY: the range is within a mapping.
    io(t, || Ok(t.waiting(|| unsafe { mm::msync(start.pointer(), length as usize, MsyncFlags::SYNC) })?))
}
