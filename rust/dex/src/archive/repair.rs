//! The records that an APK would have in its central directory if it told the truth.

use super::entry::{DEFLATED, Entry, IN_ZIP64, RECORD_SIZE, STORED, ZIP64, number};

/// The flags for the kinds of encryption.
const ENCRYPTED: u64 = 1 | 1 << 6 | 1 << 13;

/// Whether Java's zip reader takes the record as a device does.
pub fn is_plain(entry: Entry) -> bool {
    let extent = entry.extent();
    let long_fields = [20..24, 24..28, 42..46].into_iter().filter(|at| number(entry.header, at.clone()) == IN_ZIP64);
    let long_size = 8 * long_fields.count();
    let has_true_method = entry.method() == DEFLATED || (entry.is_stored() && extent.size == extent.packed_size);
    let has_whole_extra = entry.extra.len() < entry.extra_fields().map(|field| 4 + field.1.len()).sum::<usize>() + 4;
    let has_true_zip64 = entry.extra_fields().find(|field| field.0 == ZIP64).map_or(0, |it| it.1.len()) == long_size;
    let size = RECORD_SIZE + entry.name.len() + entry.extra.len() + entry.comment.len();
    number(entry.header, 8..10) & ENCRYPTED == 0
        && number(entry.header, 34..36) == 0
        && has_true_method
        && has_whole_extra
        && has_true_zip64
        && size <= usize::from(u16::MAX)
        && str::from_utf8(entry.comment).is_ok()
}

/// Appends its record, without the comment and the extra fields.
pub fn write_plainly(entry: Entry, is_deflated: bool, directory: &mut Vec<u8>) {
    let extent = entry.extent();
    let mut header = entry.header.to_vec();
    let mut set = |at: std::ops::Range<usize>, value: u64| {
        header[at.clone()].copy_from_slice(&value.to_le_bytes()[..at.len()]);
    };
    let packed_size = if is_deflated { extent.packed_size } else { extent.size };
    let mut long = Vec::new();
    for (at, value) in [(24..28, extent.size), (20..24, packed_size), (42..46, extent.offset)] {
        set(at, value.min(IN_ZIP64));
        if value >= IN_ZIP64 {
            long.extend(value.to_le_bytes());
        }
    }
    let extra = match long.len() as u16 {
        0 => Vec::new(),
        size => [&(ZIP64 as u16).to_le_bytes()[..], &size.to_le_bytes(), &long].concat(),
    };
    set(8..10, number(entry.header, 8..10) & !ENCRYPTED);
    set(10..12, if is_deflated { DEFLATED } else { STORED });
    set(30..32, extra.len() as u64);
    // The comment's length, and the number of the disk.
    set(32..36, 0);
    directory.extend([&header[..], entry.name, &extra].concat());
}
