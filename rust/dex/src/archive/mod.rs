//! Zip files, read as Android reads them.
//!
//! A device looks only at an entry's name, method, sizes and offset. Packers fill the other fields with lies,
//! such as a claim of encryption, precisely because they stop the usual zip libraries. So this reader takes no
//! notice of those fields, and [`repair`] rewrites them for readers that do.

mod repair;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use bytecode::Bytes;
use flate2::bufread::DeflateDecoder;

const END: &[u8] = b"PK\x05\x06";
const END_SIZE: usize = 22;
const LONG_END: &[u8] = b"PK\x06\x06";
const LONG_END_SIZE: u64 = 56;
const LOCATOR: &[u8] = b"PK\x06\x07";
const LOCATOR_SIZE: u64 = 20;
const RECORD: &[u8] = b"PK\x01\x02";
const RECORD_SIZE: usize = 46;
const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
const LOCAL_HEADER_SIZE: u64 = 30;

/// The tag of the extra field that holds sizes and offsets of 64 bits, and what stands in for each of them.
const ZIP64: u64 = 1;
const IN_ZIP64: u64 = u32::MAX as u64;
const STORED: u64 = 0;
const DEFLATED: u64 = 8;
/// How much of an entry has to inflate to show that it is deflated.
const SAMPLE: u64 = 4 << 10;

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
                let mut file = file;
                let mut contents = Vec::new();
                contents.try_reserve_exact(count as usize)?;
                file.seek(SeekFrom::Start(start))?;
                file.take(count).read_to_end(&mut contents)?;
                Ok(Bytes::new(contents))
            }
        }
    }

    fn read(&self, start: u64, count: u64) -> io::Result<Bytes> {
        let bytes = self.read_up_to(start, count)?;
        if bytes.len() as u64 == count { Ok(bytes) } else { Err(damaged("it ends early")) }
    }

    fn has_at(&self, start: u64, signature: &[u8]) -> io::Result<bool> {
        Ok(*self.read_up_to(start, signature.len() as u64)? == *signature)
    }
}

fn damaged(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

/// The little-endian number in `bytes[range]`, which the caller knows to be there.
fn number(bytes: &[u8], range: Range<usize>) -> u64 {
    bytes[range].iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

/// A record of the central directory.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    header: &'a [u8],
    pub name: &'a [u8],
    extra: &'a [u8],
    comment: &'a [u8],
}

/// How large an entry is, and where its local header is.
#[derive(Clone, Copy)]
struct Extent {
    size: u64,
    packed_size: u64,
    offset: u64,
}

impl<'a> Entry<'a> {
    /// Takes a record off the front of `rest`.
    fn take(rest: &mut &'a [u8]) -> Option<Entry<'a>> {
        let header = rest.split_off(..RECORD_SIZE).filter(|header| header.starts_with(RECORD))?;
        let mut part = |length: Range<usize>| rest.split_off(..number(header, length) as usize);
        Some(Entry { header, name: part(28..30)?, extra: part(30..32)?, comment: part(32..34)? })
    }

    pub fn crc(&self) -> u32 {
        number(self.header, 16..20) as u32
    }

    /// The size that it claims to have when unpacked.
    pub fn size(&self) -> u64 {
        self.extent().size
    }

    pub fn claims_encryption(&self) -> bool {
        number(self.header, 8..10) & 1 != 0
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.method() == STORED
    }

    fn method(&self) -> u64 {
        number(self.header, 10..12)
    }

    /// The tag and the contents of each extra field, up to the first that does not fit.
    fn extra_fields(&self) -> impl Iterator<Item = (u64, &'a [u8])> + use<'a> {
        let mut rest = self.extra;
        std::iter::from_fn(move || {
            let head = rest.split_off(..4)?;
            Some((number(head, 0..2), rest.split_off(..number(head, 2..4) as usize)?))
        })
    }

    fn extent(&self) -> Extent {
        let mut long = self.extra_fields().find(|field| field.0 == ZIP64).map_or(&[][..], |field| field.1);
        let mut field = |range| match number(self.header, range) {
            IN_ZIP64 => long.split_off(..8).map_or(IN_ZIP64, |bytes| number(bytes, 0..8)),
            short => short,
        };
        Extent { size: field(24..28), packed_size: field(20..24), offset: field(42..46) }
    }
}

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
                found = found + 1;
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
