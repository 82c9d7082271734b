//! The files that hold snapshots and images. Any trouble with them is a miss, never an error.
//!
//! A file is its key, its contents, and a CRC-32 of both. It appears by a rename, so it is never seen half written. It is
//! trusted as code is, so only the user's own files are read.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use memmap2::{MmapMut, MmapOptions};

/// A file's time tells when it was last used, to within this.
const STAMP_PERIOD: Duration = Duration::from_secs(60 * 60);

/// One kind of file, and its limits. A directory keeps those that were used last.
pub struct Shelf {
    pub prefix: &'static str,
    pub most_files: usize,
    pub largest_file: u64,
    pub most_bytes: u64,
}

pub struct Entry {
    shelf: &'static Shelf,
    directory: PathBuf,
    path: PathBuf,
    key: String,
}

pub struct Contents {
    file: MmapMut,
    start: usize,
}

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        &self.file[self.start..self.file.len() - size_of::<u32>()]
    }
}

impl Entry {
    pub fn new(shelf: &'static Shelf, directory: &Path, key: String) -> Entry {
        let path = directory.join(format!("{}{:08x}", shelf.prefix, crc32fast::hash(key.as_bytes())));
        Entry { shelf, directory: directory.to_owned(), path, key: key + "\n" }
    }

    pub fn read(&self) -> Option<Contents> {
        // Opening a pipe would wait for a writer.
        let mut source = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&self.path).ok()?;
        let status = source.metadata().ok()?;
        let is_private = status.uid() == rustix::process::geteuid().as_raw() && status.mode() & 0o022 == 0;
        if !status.is_file() || !is_private || status.len() > self.shelf.largest_file {
            return None;
        }
        // An image has megabytes, and taking their pages one by one would cost more than reading it.
        let mut file = MmapOptions::new().len(status.len() as usize).populate().map_anon().ok()?;
        source.read_exact(&mut file).ok()?;
        if status.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > STAMP_PERIOD)) {
            let _ = source.set_modified(SystemTime::now());
        }
        let (checked, checksum) = file.split_last_chunk()?;
        let is_whole = checked.starts_with(self.key.as_bytes()) && crc32fast::hash(checked).to_le_bytes() == *checksum;
        is_whole.then_some(Contents { file, start: self.key.len() })
    }

    /// Writes the parts that `make` gives, and returns them. Calls it only if they are likely to be kept.
    pub fn write<Part: AsRef<[u8]>>(&self, make: impl FnOnce() -> Option<Vec<Part>>) -> Option<Vec<Part>> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory).ok()?;
        // A process id alone would repeat in each container, and meet the draft of a run that was killed.
        let moment = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
        let draft = self.path.with_extension(format!("{}{moment:09}", std::process::id()));
        let output = File::options().write(true).create_new(true).mode(0o600).open(&draft).ok()?;
        let parts = make();
        let is_written = parts.as_ref().is_some_and(|parts| self.fill(output, parts).is_ok());
        if !is_written || fs::rename(&draft, &self.path).is_err() {
            let _ = fs::remove_file(&draft);
        }
        self.prune();
        parts
    }

    fn fill(&self, output: File, parts: &[impl AsRef<[u8]>]) -> io::Result<()> {
        let parts = || std::iter::once(self.key.as_bytes()).chain(parts.iter().map(AsRef::as_ref));
        // Given blocks beforehand, ext4 does not write the file out when it is renamed, which would hold up the exit.
        let length = parts().map(<[u8]>::len).sum::<usize>();
        let _ =
            rustix::fs::fallocate(&output, rustix::fs::FallocateFlags::empty(), 0, (length + size_of::<u32>()) as u64);
        let mut output = BufWriter::with_capacity(256 << 10, output);
        let mut checksum = crc32fast::Hasher::new();
        for part in parts() {
            checksum.update(part);
            output.write_all(part)?;
        }
        output.write_all(&checksum.finalize().to_le_bytes())?;
        output.flush()
    }

    /// Also removes, in time, the drafts of processes that were killed.
    fn prune(&self) {
        let entries = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let ours = entries.filter(|entry| entry.file_name().to_str().is_some_and(|name| self.shelf.has(name)));
        let mut files = Vec::from_iter(ours.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))));
        files.sort_by_key(|(status, _)| std::cmp::Reverse(status.modified().ok()));
        let mut bytes = 0;
        for (newer, (status, path)) in files.iter().enumerate() {
            bytes += status.len();
            if newer >= self.shelf.most_files || bytes > self.shelf.most_bytes {
                let _ = fs::remove_file(path);
            }
        }
    }
}

impl Shelf {
    /// The directory may hold the user's files too.
    fn has(&self, name: &str) -> bool {
        let (stem, draft) = name.split_once('.').unwrap_or((name, "0"));
        let is_key = |digits: &str| digits.len() == 8 && u32::from_str_radix(digits, 16).is_ok();
        stem.strip_prefix(self.prefix).is_some_and(is_key) && draft.parse::<u64>().is_ok()
    }
}
