//! The DEX files of a container: a bare DEX file, or a zip such as an APK.

use std::io;
use std::sync::Arc;

use bytecode::{Bytes, ClassDef};
use rustc_hash::FxHashMap;

use crate::archive::{Archive, Entry, Source};
use crate::class::find_class;
use crate::file::{DexError, DexFile};
use crate::reader::Result;

/// What all the DEX files of one zip may inflate to. The largest apps have a few hundred megabytes.
const MAX_INFLATED: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum ContainerError {
    #[error(transparent)]
    Dex(#[from] DexError),
    #[error("{0}: {1}")]
    Entry(String, DexError),
    #[error("truncated, damaged, or no JAR, APK or DEX file ({0})")]
    Unreadable(#[from] io::Error),
    #[error("{0} cannot be unpacked: {1}")]
    Unpack(String, io::Error),
    #[error("its DEX files inflate to more than the limit of {} MB", MAX_INFLATED >> 20)]
    TooLarge,
}

/// DEX files in the order in which they are searched.
#[derive(Clone, Default)]
pub struct Container {
    pub files: Vec<Arc<DexFile>>,
    /// Whether it holds class files, which are not for this crate to read.
    pub has_class_files: bool,
    /// Whether it is an APK whose resources Java can read only by [`Archive::repaired_directory`].
    pub has_lies: bool,
}

impl Container {
    pub fn open(bytes: Bytes) -> Result<Container, ContainerError> {
        Container::read(Source::Memory(bytes))
    }

    /// A zip's files are `classes.dex`, `classes2.dex` and so on up to the first gap, and there may be none.
    pub fn read(source: Source) -> Result<Container, ContainerError> {
        if *source.read_up_to(0, 4)? == *b"dex\n" {
            return Ok(Container { files: DexFile::parse(source.read_up_to(0, u64::MAX)?)?, ..Container::default() });
        }
        let archive = Archive::open(source)?;
        let is_dex = |entry: &Entry| entry.name.starts_with(b"classes") && entry.name.ends_with(b".dex");
        let entries: FxHashMap<_, _> = archive.entries().filter(is_dex).map(|entry| (entry.name, entry)).collect();
        let mut files = Vec::new();
        let mut allowance = MAX_INFLATED;
        for number in 1.. {
            let name = if number == 1 { "classes.dex".to_owned() } else { format!("classes{number}.dex") };
            let Some(&entry) = entries.get(name.as_bytes()) else { break };
            allowance = allowance.checked_sub(entry.size()).ok_or(ContainerError::TooLarge)?;
            let contents = unpack(&archive, entry).map_err(|error| ContainerError::Unpack(name.clone(), error))?;
            files.extend(DexFile::parse(contents).map_err(|error| ContainerError::Entry(name, error))?);
        }
        let has_class_files = archive.entries().any(|entry| entry.name.ends_with(b".class"));
        let has_lies = !files.is_empty() && archive.has_lies();
        Ok(Container { files, has_class_files, has_lies })
    }

    pub fn has_class(&self, name: &str) -> bool {
        self.files.iter().any(|file| file.has_class(name))
    }

    /// The first definition of the class with this internal name.
    pub fn find_class(&self, name: &str) -> Option<Result<ClassDef>> {
        self.files.iter().find_map(|file| find_class(file, name))
    }
}

fn unpack(archive: &Archive, entry: Entry) -> io::Result<Bytes> {
    let contents = archive.read(entry);
    if entry.claims_encryption() && !contents.as_ref().is_ok_and(|contents| contents.starts_with(b"dex\n")) {
        return Err(io::Error::other("it is encrypted"));
    }
    let contents = contents?;
    // A packer falsifies the zip's checksum, and a patch outdates the header's. Only damage breaks both, unless
    // the entry is stored and so can be patched in place.
    if !entry.is_stored() && crc32fast::hash(&contents) != entry.crc() && !has_true_checksum(&contents) {
        return Err(io::Error::other("it is damaged, as its checksums show"));
    }
    Ok(contents)
}

/// Whether a DEX file has the Adler-32 that its header gives.
fn has_true_checksum(file: &[u8]) -> bool {
    const MODULUS: u32 = 65_521;
    let Some((header, rest)) = file.split_first_chunk::<12>() else { return false };
    let (low, high) = rest.iter().fold((1, 0), |(low, high), &byte| {
        let low = (low + u32::from(byte)) % MODULUS;
        (low, (high + low) % MODULUS)
    });
    header[8..] == (high << 16 | low).to_le_bytes()
}
