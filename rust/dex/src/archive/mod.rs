//! Zip files, read as Android reads them.
//!
//! A device looks only at an entry's name, method, sizes and offset. Packers fill the other fields with lies,
//! such as a claim of encryption, precisely because they stop the usual zip libraries. So this reader takes no
//! notice of those fields, and [`repair`] rewrites them for readers that do.

mod entry;
mod repair;
mod source;

use std::io::{self, Read};

use bytecode::Bytes;
use flate2::bufread::DeflateDecoder;

pub use entry::Entry;
use entry::{DEFLATED, RECORD, STORED, number};
pub use source::Source;
use source::damaged;

const END: &[u8] = b"PK\x05\x06";
const END_SIZE: usize = 22;
const LONG_END: &[u8] = b"PK\x06\x06";
const LONG_END_SIZE: u64 = 56;
const LOCATOR: &[u8] = b"PK\x06\x07";
const LOCATOR_SIZE: u64 = 20;
const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
const LOCAL_HEADER_SIZE: u64 = 30;

/// How much of an entry has to inflate to show that it is deflated.
const SAMPLE: u64 = 4 << 10;

pub struct Archive {
    source: Source,
    directory: Bytes,
    /// How many bytes, such as a script that launches a JAR, come before what the offsets count from.
    pub prefix: u64,
    /// Whether the end record leaves bytes unaccounted for, or miscounts the entries.
    has_odd_end: bool,
}

/// What an end record leads to.
struct Directory {
    records: Bytes,
    prefix: u64,
    has_odd_end: bool,
}

impl Archive {
    /// Reads the central directory. A malformed one is an error of the kind `InvalidData`.
    pub fn open(source: Source) -> io::Result<Archive> {
        let tail_start = source.size()?.saturating_sub((END_SIZE + usize::from(u16::MAX)) as u64);
        let tail = source.read_up_to(tail_start, u64::MAX)?;
        // A comment may hold the signature too.
        for (place, end) in tail.windows(END_SIZE).enumerate().rev().filter(|(_, end)| end.starts_with(END)) {
            let is_last = place + END_SIZE + number(end, 20..22) as usize == tail.len();
            if let Some(Directory { records, prefix, has_odd_end }) =
                read_directory(&source, end, tail_start + place as u64)?
                && (is_last || !records.is_empty())
            {
                return Ok(Archive { source, directory: records, prefix, has_odd_end });
            }
        }
        Err(damaged("it has no whole central directory"))
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let mut rest = &self.directory[..];
        std::iter::from_fn(move || Entry::take(&mut rest))
    }

    /// The last entry of this name.
    pub fn find(&self, name: &str) -> Option<Entry<'_>> {
        self.entries().filter(|entry| entry.name == name.as_bytes()).last()
    }

    /// Unpacks an entry. Its size is believed only up to a point, and its checksum is left to the caller.
    pub fn read(&self, entry: Entry) -> io::Result<Bytes> {
        let start = self.data_start(entry)?;
        let extent = entry.extent();
        if !self.is_deflated(entry)? {
            return self.source.read(start, extent.size);
        }
        let packed = self.source.read_up_to(start, extent.packed_size)?;
        let mut contents = Vec::new();
        contents.try_reserve_exact(extent.size.min(64 << 20) as usize)?;
        let size = DeflateDecoder::new(&packed[..]).take(extent.size.saturating_add(1)).read_to_end(&mut contents)?;
        if size as u64 != extent.size {
            return Err(damaged(format!("it does not have the {} bytes that it claims", extent.size)));
        }
        Ok(Bytes::new(contents))
    }

    fn data_start(&self, entry: Entry) -> io::Result<u64> {
        let start = self.prefix.saturating_add(entry.extent().offset);
        let header = self.source.read(start, LOCAL_HEADER_SIZE)?;
        if !header.starts_with(LOCAL_HEADER) {
            return Err(damaged("it has no local header"));
        }
        Ok(start + LOCAL_HEADER_SIZE + number(&header, 26..28) + number(&header, 28..30))
    }

    /// An entry of an unknown method is really of one of the two that a device has. Its data tells which.
    fn is_deflated(&self, entry: Entry) -> io::Result<bool> {
        if let method @ (STORED | DEFLATED) = entry.method() {
            return Ok(method == DEFLATED);
        }
        let packed = self.source.read_up_to(self.data_start(entry)?, 2 * SAMPLE)?;
        let inflated = io::copy(&mut DeflateDecoder::new(&packed[..]).take(SAMPLE), &mut io::sink());
        Ok(inflated.is_ok_and(|count| count == entry.size().min(SAMPLE)))
    }

    /// Whether Java's zip reader would refuse or misread what a device reads.
    pub fn has_lies(&self) -> bool {
        self.has_odd_end || self.entries().any(|entry| !repair::is_plain(entry))
    }

    /// The central directory, with every entry described as a device reads it.
    pub fn repaired_directory(&self) -> Vec<u8> {
        let mut directory = Vec::with_capacity(self.directory.len());
        for entry in self.entries() {
            if repair::is_plain(entry) {
                directory.extend([entry.header, entry.name, entry.extra, entry.comment].concat());
            } else {
                // An entry with no data to look at fails when it is read, whatever its method.
                repair::write_plainly(entry, self.is_deflated(entry).unwrap_or(true), &mut directory);
            }
        }
        directory
    }
}

/// The whole records of the directory that the end record at `place` describes.
fn read_directory(source: &Source, end: &[u8], mut place: u64) -> io::Result<Option<Directory>> {
    let mut count = number(end, 10..12);
    let mut size = number(end, 12..16);
    let mut offset = number(end, 16..20);
    if let Some((start, long)) = read_long_end(source, place)? {
        count = number(&long, 32..40);
        size = number(&long, 40..48);
        offset = number(&long, 48..56);
        place = start;
    }
    let Some(slack) = place.checked_sub(size).and_then(|start| start.checked_sub(offset)) else { return Ok(None) };
    // To Java the slack is a prefix. To a device it is a gap before the end record.
    for prefix in [slack, 0] {
        if size == 0 || source.has_at(prefix + offset, RECORD)? {
            let directory = source.read(prefix + offset, size)?;
            let mut rest = &directory[..];
            let mut found = 0;
            let mut length = 0;
            while Entry::take(&mut rest).is_some() {
                found += 1;
                length = directory.len() - rest.len();
            }
            if found >= count || length == directory.len() {
                let has_odd_end = prefix != slack || length != directory.len() || found < count;
                return Ok(directory.slice(0..length).map(|records| Directory { records, prefix, has_odd_end }));
            }
        }
    }
    Ok(None)
}

/// The zip64 end record that belongs to the end record at `place`, if there is one, and where it is.
fn read_long_end(source: &Source, place: u64) -> io::Result<Option<(u64, Bytes)>> {
    let Some(usual) = place.checked_sub(LOCATOR_SIZE + LONG_END_SIZE) else { return Ok(None) };
    let locator = source.read(place - LOCATOR_SIZE, LOCATOR_SIZE)?;
    if locator.starts_with(LOCATOR) {
        for start in [number(&locator, 8..16), usual] {
            if source.has_at(start, LONG_END)? {
                return Ok(Some((start, source.read(start, LONG_END_SIZE)?)));
            }
        }
    }
    Ok(None)
}
