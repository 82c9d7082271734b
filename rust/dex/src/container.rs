//! The DEX files of a container: a bare DEX file, or a zip such as an APK.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use bytecode::{Bytes, ClassDef};
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use crate::{DexError, DexFile, Result};

/// What all the DEX files of one zip may inflate to. The largest apps have a few hundred megabytes.
const MAX_INFLATED: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum ContainerError {
    #[error(transparent)]
    Dex(#[from] DexError),
    #[error("{0}: {1}")]
    Entry(String, DexError),
    #[error("truncated, damaged, or no JAR, APK or DEX file ({0})")]
    Zip(#[from] ZipError),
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
}

impl Container {
    /// A zip's files are `classes.dex`, `classes2.dex` and so on up to the first gap, and there may
    /// be none. Those that are stored without compression are not copied.
    pub fn open(bytes: Bytes) -> Result<Container, ContainerError> {
        if bytes.starts_with(b"dex\n") {
            return Ok(Container { files: DexFile::parse(bytes)?, has_class_files: false });
        }
        let (mut archive, mut files) = (ZipArchive::new(Cursor::new(&bytes[..]))?, Vec::new());
        let mut allowance = MAX_INFLATED;
        for number in 1.. {
            let name = if number == 1 { "classes.dex".to_owned() } else { format!("classes{number}.dex") };
            let Some(index) = archive.index_for_name(&name) else { break };
            let mut entry =
                archive.by_index(index).map_err(|error| ContainerError::Unpack(name.clone(), error.into()))?;
            let start = entry.data_start().filter(|_| entry.compression() == CompressionMethod::Stored);
            let in_place =
                start.and_then(|start| bytes.slice(start as usize..start.checked_add(entry.size())? as usize));
            let contents = match in_place {
                Some(contents) => contents,
                None => {
                    allowance = allowance.checked_sub(entry.size()).ok_or(ContainerError::TooLarge)?;
                    let size = entry.size();
                    Bytes::new(inflate(&mut entry, size).map_err(|error| ContainerError::Unpack(name.clone(), error))?)
                }
            };
            files.extend(DexFile::parse(contents).map_err(|error| ContainerError::Entry(name, error))?);
        }
        Ok(Container { files, has_class_files: archive.file_names().any(|name| name.ends_with(".class")) })
    }

    pub fn has_class(&self, name: &str) -> bool {
        self.files.iter().any(|file| file.has_class(name))
    }

    /// The first definition of the class with this internal name.
    pub fn find_class(&self, name: &str) -> Option<Result<ClassDef>> {
        self.files.iter().find_map(|file| file.find_class(name))
    }
}

/// Reads an entry that claims to have `size` bytes. The claim is believed only up to a point.
fn inflate(entry: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut contents = Vec::new();
    contents.try_reserve_exact(size.min(64 << 20) as usize)?;
    if entry.take(size + 1).read_to_end(&mut contents)? as u64 != size {
        return Err(io::Error::other(format!("it does not have the {size} bytes that it claims")));
    }
    Ok(contents)
}
