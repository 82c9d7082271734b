//! The files that hold snapshots. Any trouble with them is a miss, never an error.
//!
//! A file is its key, a snapshot, and a CRC-32 of both. It appears by a rename, so it is never seen
//! half written. A snapshot is trusted as code is, so only the user's own files are read.

use std::fs::{self, DirBuilder, File};
use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = "boot-";
/// How many files a directory keeps, the newest first.
const KEPT: usize = 16;
const LARGEST: u64 = 16 << 20;

pub struct Entry<'d> {
    directory: &'d Path,
    path: PathBuf,
    key: String,
}

pub struct Contents {
    file: Vec<u8>,
    start: usize,
}

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        &self.file[self.start..self.file.len() - size_of::<u32>()]
    }
}

impl<'d> Entry<'d> {
    pub fn new(directory: &'d Path, key: String) -> Entry<'d> {
        let path = directory.join(format!("{PREFIX}{:08x}", crc32fast::hash(key.as_bytes())));
        Entry { directory, path, key: key + "\n" }
    }

    pub fn read(&self) -> Option<Contents> {
        // Opening a pipe would wait for a writer.
        let mut source = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&self.path).ok()?;
        let status = source.metadata().ok()?;
        let is_private = status.uid() == rustix::process::geteuid().as_raw() && status.mode() & 0o022 == 0;
        let mut file = Vec::new();
        (status.is_file() && is_private && status.len() <= LARGEST).then(|| source.read_to_end(&mut file).ok())??;
        let (checked, checksum) = file.split_last_chunk()?;
        let is_whole = checked.starts_with(self.key.as_bytes()) && crc32fast::hash(checked).to_le_bytes() == *checksum;
        is_whole.then_some(Contents { file, start: self.key.len() })
    }

    /// Calls `take` only if its result is likely to be kept.
    pub fn write(&self, take: impl FnOnce() -> Option<Vec<u8>>) -> Option<Contents> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.directory).ok()?;
        // SAFETY: it has no preconditions.
        let draft = self.path.with_extension(unsafe { libc::gettid() }.to_string());
        let mut output = File::options().write(true).create_new(true).mode(0o600).open(&draft).ok()?;
        let file = take().map(|snapshot| {
            let mut file = [self.key.as_bytes(), &snapshot].concat();
            file.extend(crc32fast::hash(&file).to_le_bytes());
            file
        });
        let is_written = file.as_ref().is_some_and(|file| output.write_all(file).is_ok());
        if !is_written || fs::rename(&draft, &self.path).is_err() {
            let _ = fs::remove_file(&draft);
        }
        self.prune();
        Some(Contents { file: file?, start: self.key.len() })
    }

    /// Also removes, in time, the drafts of processes that were killed.
    fn prune(&self) {
        let entries = fs::read_dir(self.directory).into_iter().flatten().flatten();
        let ours = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_our_name));
        let mut files =
            Vec::from_iter(ours.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))));
        files.sort();
        for (_, path) in files.iter().rev().skip(KEPT) {
            let _ = fs::remove_file(path);
        }
    }
}

/// The directory may hold the user's files too.
fn is_our_name(name: &str) -> bool {
    let (stem, thread) = name.split_once('.').unwrap_or((name, "0"));
    let is_key = |digits: &str| digits.len() == 8 && u32::from_str_radix(digits, 16).is_ok();
    stem.strip_prefix(PREFIX).is_some_and(is_key) && thread.parse::<u32>().is_ok()
}
