//! The jitdump file, from which `perf inject --jit` makes a library of each compiled method, with its code and lines.
//!
//! The format is in Linux's `tools/perf/Documentation/jitdump-specification.txt`. Records carry the time, so `perf`
//! tells apart methods that had the same address. All VMs of a process append to one file, each record in one write.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::description::{Function, Line, printable};
use crate::process;

const MAGIC: u32 = 0x4a69_5444;
const VERSION: u32 = 1;
const FILE_HEADER_SIZE: u32 = 40;
const RECORD_HEADER_SIZE: usize = 16;
const CODE_LOAD: u32 = 0;
const DEBUG_INFO: u32 = 2;

/// The process that last started a file. For any other, what is in its file was left by an earlier one with its id.
static STARTED_BY: AtomicU32 = AtomicU32::new(0);
/// `perf` names each library by this number.
static NEXT_INDEX: AtomicU64 = AtomicU64::new(0);

pub struct JitDump(File);

impl JitDump {
    /// Opens `jit-PID.dump` in `$JITDUMPDIR`, or else in `/tmp`.
    pub fn open() -> io::Result<JitDump> {
        let folder = std::env::var_os("JITDUMPDIR").map_or_else(|| "/tmp".into(), PathBuf::from);
        let path = folder.join(format!("jit-{}.dump", std::process::id()));
        JitDump::open_at(&path).map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}; JITDUMPDIR names another folder", path.display()))
        })
    }

    fn open_at(path: &Path) -> io::Result<JitDump> {
        let mut options = File::options();
        options.read(true).append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
        let mut file = options.open(path)?;
        let metadata = file.metadata()?;
        // SAFETY: it has no conditions.
        let user = unsafe { libc::geteuid() };
        // Anybody may create files in `/tmp`, and this one gives away the addresses of code.
        if !metadata.is_file() || metadata.uid() != user || metadata.nlink() != 1 {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is not a plain file of this user's"));
        }
        let _locked = process::lock();
        if STARTED_BY.load(Relaxed) != std::process::id() || file.metadata()?.len() == 0 {
            file.set_len(0)?;
            announce(&file)?;
            file.write_all(&file_header())?;
            STARTED_BY.store(std::process::id(), Relaxed);
        }
        Ok(JitDump(file))
    }

    pub fn add(&mut self, function: &Function, code: &[u8]) {
        // The lines have to come first.
        let records = [record(DEBUG_INFO, &lines(function)), record(CODE_LOAD, &load(function, code))];
        // A full disk costs only names in a profile.
        let _ = self.0.write_all(&records.concat());
    }
}

/// `perf` learns of the file by seeing it mapped as code. The page stays mapped, for a `perf` that attaches later.
fn announce(file: &File) -> io::Result<()> {
    let protection = libc::PROT_READ | libc::PROT_EXEC;
    // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing, and nobody reads this one.
    let page = unsafe { libc::mmap(std::ptr::null_mut(), 1, protection, libc::MAP_PRIVATE, file.as_raw_fd(), 0) };
    if page == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: a child does not use the page. It has a file of its own.
    unsafe { libc::madvise(page, 1, libc::MADV_DONTFORK) };
    Ok(())
}

/// By the clock of `perf record -k mono`.
fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn file_header() -> Vec<u8> {
    let padding = 0;
    let flags = 0;
    let words = [MAGIC, VERSION, FILE_HEADER_SIZE, libc::EM_X86_64.into(), padding, std::process::id()];
    words.into_iter().flat_map(u32::to_ne_bytes).chain([now(), flags].into_iter().flat_map(u64::to_ne_bytes)).collect()
}

fn record(kind: u32, contents: &[u8]) -> Vec<u8> {
    let size = (RECORD_HEADER_SIZE + contents.len()) as u32;
    [&kind.to_ne_bytes()[..], &size.to_ne_bytes(), &now().to_ne_bytes(), contents].concat()
}

fn load(function: &Function, code: &[u8]) -> Vec<u8> {
    // SAFETY: it has no conditions.
    let thread = unsafe { libc::gettid() } as u32;
    let address = function.address as u64;
    let mut bytes = Vec::from_iter([std::process::id(), thread].into_iter().flat_map(u32::to_ne_bytes));
    let index = NEXT_INDEX.fetch_add(1, Relaxed);
    bytes.extend([address, address, code.len() as u64, index].into_iter().flat_map(u64::to_ne_bytes));
    bytes.extend(printable(&function.symbol));
    bytes.push(0);
    bytes.extend(code);
    bytes
}

/// Each instruction gets the line of its innermost method, since the format knows nothing of inlining.
fn lines(function: &Function) -> Vec<u8> {
    // `perf` ends the table at its last row, so that one only marks the end.
    let end = function.lines.last().map(|&last| Line { start: function.size, ..last });
    let rows = Vec::from_iter(function.lines.iter().copied().chain(end));
    let mut bytes = Vec::from_iter([function.address as u64, rows.len() as u64].into_iter().flat_map(u64::to_ne_bytes));
    for line in rows {
        let discriminator = 0;
        bytes.extend((function.address as u64 + u64::from(line.start)).to_ne_bytes());
        bytes.extend([line.number.unwrap_or(0), discriminator].into_iter().flat_map(u32::to_ne_bytes));
        bytes.extend(printable(&function.scopes[line.scope].method.file));
        bytes.push(0);
    }
    bytes
}
