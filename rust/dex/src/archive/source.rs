//! The bytes of a zip file, in memory or on disk.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use bytecode::Bytes;

/// Where bytes come from. A file is copied and never mapped, so whatever happens to it later harms no one.
pub enum Source {
    Memory(Bytes),
    File(File),
}

impl Source {
    pub(crate) fn size(&self) -> io::Result<u64> {
        match self {
            Source::Memory(bytes) => Ok(bytes.len() as u64),
            Source::File(file) => Ok(file.metadata()?.len()),
        }
    }

    /// Up to `count` bytes: fewer only at the end.
    pub(crate) fn read_up_to(&self, start: u64, count: u64) -> io::Result<Bytes> {
        let size = self.size()?;
        let start = start.min(size);
        let count = count.min(size - start);
        match self {
            Source::Memory(bytes) => {
                bytes.slice(start as usize..(start + count) as usize).ok_or_else(|| damaged("it ends early"))
            }
            Source::File(file) => {
                let mut contents = Vec::new();
                contents.try_reserve_exact(count as usize)?;
                contents.resize(count as usize, 0);
                // Threads and forked children share the file's own position.
                file.read_exact_at(&mut contents, start)?;
                Ok(Bytes::new(contents))
            }
        }
    }

    pub(super) fn read(&self, start: u64, count: u64) -> io::Result<Bytes> {
        let bytes = self.read_up_to(start, count)?;
        if bytes.len() as u64 == count { Ok(bytes) } else { Err(damaged("it ends early")) }
    }

    pub(super) fn has_at(&self, start: u64, signature: &[u8]) -> io::Result<bool> {
        Ok(*self.read_up_to(start, signature.len() as u64)? == *signature)
    }
}

pub(super) fn damaged(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}
