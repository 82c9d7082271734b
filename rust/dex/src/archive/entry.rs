//! A record of the central directory, read without trusting the fields that a device ignores.

use std::ops::Range;

pub const RECORD: &[u8] = b"PK\x01\x02";
pub const RECORD_SIZE: usize = 46;
/// The tag of the extra field that holds sizes and offsets of 64 bits, and what stands in for each of them.
pub const ZIP64: u64 = 1;
pub const IN_ZIP64: u64 = u32::MAX as u64;
pub const STORED: u64 = 0;
pub const DEFLATED: u64 = 8;

/// The little-endian number in `bytes[range]`, which the caller knows to be there.
pub(super) fn number(bytes: &[u8], range: Range<usize>) -> u64 {
    bytes[range].iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

/// A record of the central directory.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub(super) header: &'a [u8],
    pub name: &'a [u8],
    pub(super) extra: &'a [u8],
    pub(super) comment: &'a [u8],
}

/// How large an entry is, and where its local header is.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) size: u64,
    pub(super) packed_size: u64,
    pub(super) offset: u64,
}

impl<'a> Entry<'a> {
    /// Takes a record off the front of `rest`.
    pub(super) fn take(rest: &mut &'a [u8]) -> Option<Entry<'a>> {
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

    pub(super) fn method(&self) -> u64 {
        number(self.header, 10..12)
    }

    /// The tag and the contents of each extra field, up to the first that does not fit.
    pub(super) fn extra_fields(&self) -> impl Iterator<Item = (u64, &'a [u8])> + use<'a> {
        let mut rest = self.extra;
        std::iter::from_fn(move || {
            let head = rest.split_off(..4)?;
            Some((number(head, 0..2), rest.split_off(..number(head, 2..4) as usize)?))
        })
    }

    pub(super) fn extent(&self) -> Extent {
        let mut long = self.extra_fields().find(|field| field.0 == ZIP64).map_or(&[][..], |field| field.1);
        let mut field = |range| match number(self.header, range) {
            IN_ZIP64 => long.split_off(..8).map_or(IN_ZIP64, |bytes| number(bytes, 0..8)),
            short => short,
        };
        Extent { size: field(24..28), packed_size: field(20..24), offset: field(42..46) }
    }
}
