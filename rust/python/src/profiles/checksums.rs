//! The sums by which a profile knows that a JAR or a class file is still the one that it describes.
//!
//! Saved profiles hold these numbers, so they are part of the format.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use dex::{Archive, Source};
use rustc_hash::FxHashMap;
use zip::ZipArchive;

/// The CRC-32 of a sorted list of the entries' names and CRCs, which repacking does not change.
pub fn of_jar(path: &Path) -> io::Result<u32> {
    let mut lines = Vec::from_iter(crcs_by_name(path)?.into_iter().map(|(name, crc)| format!("{name} {crc:08x}\n")));
    lines.sort_unstable();
    Ok(crc32fast::hash(lines.concat().as_bytes()))
}

/// Of two entries with one name, the last counts.
fn crcs_by_name(path: &Path) -> io::Result<FxHashMap<String, u32>> {
    let archive = Archive::open(Source::File(File::open(path)?))?;
    if archive.entries().all(|entry| entry.name.is_ascii()) {
        return Ok(archive.entries().map(|entry| (String::from_utf8_lossy(entry.name).into(), entry.crc())).collect());
    }
    // Any other name may be in code page 437. The `zip` crate decodes that, but visits every entry's own header.
    let mut archive = ZipArchive::new(BufReader::new(File::open(path)?))?;
    let count = archive.len();
    let named_crc = |index| {
        let entry = archive.by_index_raw(index)?;
        Ok((entry.name().to_owned(), entry.crc32()))
    };
    (0..count).map(named_crc).collect()
}

/// The CRC-32 of the file of the class `a.B` in a directory, if there is one.
pub fn of_class(directory: &Path, class: &str) -> io::Result<Option<u32>> {
    let path = directory.join(format!("{}.class", class.replace('.', "/").trim_start_matches('/')));
    path.is_file().then(|| std::fs::read(path).map(|bytes| crc32fast::hash(&bytes))).transpose()
}
