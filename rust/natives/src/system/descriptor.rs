//! The descriptors that one VM has open.
//!
//! Java names a descriptor by the system's number, but reaches it only through this table. A stale
//! number so never touches a file of the host or of another VM, and all close with the VM. Numbers
//! 0 to 2 mean the host's streams (see [`super::standard`]) and are never in the table.
//!
//! Whatever can block without end (a socket, pipe or device) is non-blocking to the system.
//! Blocking is done here, by [`super::wait`].

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytecode::Kind;
use rustc_hash::FxHashMap;
use rustix::event::PollFlags;
use rustix::fs::{FileType, Mode, OFlags, SeekFrom};
use rustix::io::{Errno, retry_on_intr};
use vm::{FromJava, JResult, Lock, Obj, Running, Value};

use super::os::{Failure, Outcome, checked};
use super::{descriptor_limit, standard, wait};

enum Handle {
    Owned(OwnedFd),
    /// A standard stream of the process, which stays open and keeps its mode.
    Standard(BorrowedFd<'static>),
}

pub struct Descriptor {
    fd: Handle,
    pub file_type: FileType,
    is_blocking: AtomicBool,
    /// Set once Java has begun to close it. Nothing waits for it from then on.
    is_closing: AtomicBool,
}

#[derive(Default)]
struct Descriptors(Lock<FxHashMap<i32, Arc<Descriptor>>>);

/// The number of a descriptor. As a native's argument, it is an `int` or a `FileDescriptor`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fd(pub i32);

impl<'t> FromJava<'t> for Fd {
    unsafe fn from_java(t: &'t Running, kind: Option<Kind>, bits: u64) -> JResult<Self> {
        // SAFETY: passed on.
        match unsafe { Value::from_bits(t, kind, bits) } {
            Value::Int(number) => Ok(Fd(number)),
            object => {
                object.get::<Option<Obj>>().map(|object| Fd(object.get("fd"))).ok_or_else(|| t.throw_null_pointer())
            }
        }
    }
}

/// Gives the VM a descriptor, in blocking mode, and returns its number.
pub fn adopt(t: &Running, fd: OwnedFd) -> Result<i32, Errno> {
    // The host may have closed its standard streams, whose numbers are then handed out again.
    let fd = if Fd(fd.as_raw_fd()).is_standard() { rustix::io::fcntl_dupfd_cloexec(&fd, 3)? } else { fd };
    let descriptor = Descriptor::new(Handle::Owned(fd))?;
    if !descriptor.is_stored() {
        rustix::io::ioctl_fionbio(&descriptor, true)?;
    }
    let number = descriptor.raw();
    descriptor_limit::make_room_above(t, number);
    t.vm().extension::<Descriptors>().0.lock().insert(number, Arc::new(descriptor));
    Ok(number)
}

/// Where each file that is open only for reading, as a JAR is, stood before a fork.
pub struct Offsets(Vec<(i32, u64)>);

impl Offsets {
    pub fn read(vm: &vm::Vm) -> Offsets {
        let offset = |file: &Descriptor| {
            let is_read_only = rustix::fs::fcntl_getfl(file).ok()? & OFlags::ACCMODE == OFlags::RDONLY;
            is_read_only.then(|| Some((file.raw(), rustix::fs::tell(file).ok()?)))?
        };
        let descriptors = vm.extension::<Descriptors>();
        let descriptors = descriptors.0.lock();
        let files = descriptors.values().filter(|descriptor| descriptor.file_type == FileType::RegularFile);
        Offsets(files.filter_map(|file| offset(file)).collect())
    }

    /// Opens the files anew in the child. One that cannot be is closed, since a shared offset would give wrong bytes.
    pub fn unshare(self, t: &Running) {
        for (number, offset) in self.0 {
            let reopen = || {
                let path = format!("/proc/self/fd/{number}");
                let own = rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?;
                rustix::fs::seek(&own, SeekFrom::Start(offset))?;
                // SAFETY: the table owns `number`, which goes on naming the same file.
                checked(unsafe { libc::dup3(own.as_raw_fd(), number, libc::O_CLOEXEC) })
            };
            if reopen().is_err() {
                t.vm().extension::<Descriptors>().0.lock().remove(&number);
            }
        }
    }
}

impl Fd {
    pub fn is_standard(self) -> bool {
        (0..=2).contains(&self.0)
    }

    pub fn get(self, t: &Running) -> Result<Arc<Descriptor>, Errno> {
        if self.is_standard() {
            // A stream that the host has replaced is like a pipe.
            let stream = self.process_stream(t).ok_or(Errno::SPIPE)?;
            return Descriptor::new(Handle::Standard(stream)).map(Arc::new);
        }
        t.vm().extension::<Descriptors>().0.lock().get(&self.0).cloned().ok_or(Errno::BADF)
    }

    /// Whether this is a standard stream that the host has replaced.
    pub fn is_hosts_stream(self, t: &Running) -> bool {
        self.is_standard() && self.process_stream(t).is_none()
    }

    /// The process's own descriptor, if this is a standard stream that the host has not replaced.
    pub fn process_stream(self, t: &Running) -> Option<BorrowedFd<'static>> {
        // SAFETY: a process's standard descriptors stay open, as the standard library also assumes.
        (self.is_standard() && t.vm().config.host.is_process_stream(self.0))
            .then(|| unsafe { BorrowedFd::borrow_raw(self.0) })
    }

    /// Makes a system call that may be slow but always ends.
    pub fn call<T>(self, t: &Running, mut call: impl FnMut(BorrowedFd) -> Result<T, Errno> + Send) -> Result<T, Errno> {
        let descriptor = self.get(t)?;
        t.waiting(|| retry_on_intr(|| call(descriptor.as_fd())))
    }

    /// A thread that is still using the descriptor closes it when it is done.
    pub fn close(self, t: &Running) -> Result<(), Errno> {
        if self.process_stream(t).is_some() {
            return standard::disconnect(self.0);
        }
        let Some(descriptor) = t.vm().extension::<Descriptors>().0.lock().remove(&self.0) else { return Ok(()) };
        descriptor.begin_closing();
        let Some(Descriptor { fd: Handle::Owned(fd), .. }) = Arc::into_inner(descriptor) else { return Ok(()) };
        // SAFETY: the descriptor is owned. Dropping it would hide an error of a delayed write.
        t.waiting(|| checked(unsafe { libc::close(fd.into_raw_fd()) })).map(drop)
    }

    pub fn read(self, t: &Running, buffer: &mut [u8]) -> Outcome<usize> {
        if self.0 == 0 {
            return standard::read(t, buffer);
        }
        self.get(t)?.when_ready(t, PollFlags::IN, |fd| rustix::io::read(fd, &mut *buffer))
    }

    /// Writes everything if the descriptor blocks, unless the wait is interrupted.
    pub fn write(self, t: &Running, bytes: &[u8]) -> Outcome<usize> {
        if matches!(self.0, 1 | 2) {
            return standard::write(t, self.0, bytes);
        }
        let descriptor = self.get(t)?;
        let mut written = 0;
        loop {
            let rest = &bytes[written..];
            let count = descriptor.when_ready(t, PollFlags::OUT, |fd| match descriptor.file_type {
                FileType::Socket => rustix::net::send(fd, rest, rustix::net::SendFlags::NOSIGNAL),
                _ => rustix::io::write(fd, rest),
            });
            match count {
                Ok(count) if count < rest.len() && descriptor.is_blocking() => written += count,
                Ok(count) => return Ok(written + count),
                Err(Failure::Os(_)) if written > 0 => return Ok(written),
                Err(failure) => return Err(failure),
            }
        }
    }

    /// How many bytes can be read without blocking, as far as the system knows.
    pub fn available(self, t: &Running) -> Result<i32, Errno> {
        let count = |fd: BorrowedFd| {
            let stat = rustix::fs::fstat(fd)?;
            if FileType::from_raw_mode(stat.st_mode) != FileType::RegularFile {
                return Ok(rustix::io::ioctl_fionread(fd).unwrap_or(0));
            }
            Ok((stat.st_size as u64).saturating_sub(rustix::fs::seek(fd, SeekFrom::Current(0))?))
        };
        let count = if self.is_hosts_stream(t) { Ok(0) } else { count(self.get(t)?.as_fd()) };
        count.map(|count| count.try_into().unwrap_or(i32::MAX))
    }
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match &self.fd {
            Handle::Owned(fd) => fd.as_fd(),
            Handle::Standard(fd) => *fd,
        }
    }
}

impl Descriptor {
    fn new(fd: Handle) -> Result<Descriptor, Errno> {
        let mut descriptor =
            Descriptor { fd, file_type: FileType::Unknown, is_blocking: true.into(), is_closing: false.into() };
        descriptor.file_type = FileType::from_raw_mode(rustix::fs::fstat(&descriptor)?.st_mode);
        Ok(descriptor)
    }

    pub fn raw(&self) -> i32 {
        self.as_fd().as_raw_fd()
    }

    /// Whether it is on a disk, where a call may be slow but always ends.
    pub fn is_stored(&self) -> bool {
        matches!(
            self.file_type,
            FileType::RegularFile | FileType::Directory | FileType::BlockDevice | FileType::Symlink
        )
    }

    pub fn is_blocking(&self) -> bool {
        self.is_blocking.load(Ordering::Relaxed)
    }

    pub fn set_blocking(&self, is_blocking: bool) {
        self.is_blocking.store(is_blocking, Ordering::Relaxed);
    }

    pub fn begin_closing(&self) {
        self.is_closing.store(true, Ordering::SeqCst);
    }

    /// Like [`wait::until_ready`]. It fails with `EBADF` once the descriptor is closing.
    pub fn wait(&self, t: &Running, events: PollFlags, timeout: Option<std::time::Duration>) -> Outcome<PollFlags> {
        if self.is_closing.load(Ordering::SeqCst) {
            return Err(Errno::BADF.into());
        }
        wait::until_ready(t, self.as_fd(), events, timeout)
    }

    /// Makes a system call as if the descriptor were in the mode that Java has set.
    pub fn when_ready<T>(
        &self,
        t: &Running,
        events: PollFlags,
        mut call: impl FnMut(BorrowedFd) -> Result<T, Errno> + Send,
    ) -> Outcome<T> {
        loop {
            let mut call = || retry_on_intr(|| call(self.as_fd()));
            match if self.is_stored() { t.waiting(call) } else { t.blocked(&mut call) } {
                Err(Errno::AGAIN) if self.is_blocking() => self.wait(t, events, None)?,
                result => return Ok(result?),
            };
        }
    }
}
