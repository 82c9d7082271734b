//! The central directory that an APK would have if it told the truth.

use super::{Archive, DEFLATED, Entry, IN_ZIP64, RECORD_SIZE, STORED, ZIP64, number};

/// The flags for the kinds of encryption.
const ENCRYPTED: u64 = 1 | 1 << 6 | 1 << 13;

impl Archive {
    /// Whether Java's zip reader would refuse or misread what a device reads.
    pub fn has_lies(&self) -> bool {
        self.has_odd_end || self.entries().any(|entry| !entry.is_plain())
    }

    /// The central directory, with every entry described as a device reads it.
    pub fn repaired_directory(&self) -> Vec<u8> {
        let mut directory = Vec::with_capacity(self.directory.len());
        for entry in self.entries() {
            if entry.is_plain() {
                directory.extend([entry.header, entry.name, entry.extra, entry.comment].concat());
            } else {
                // An entry with no data to look at fails when it is read, whatever its method.
                entry.write_plainly(self.is_deflated(entry).unwrap_or(true), &mut directory);
            }
        }
        directory
    }
}

impl Entry<'_> {
    fn is_plain(&self) -> bool {
        let extent = self.extent();
        let long_fields = [20..24, 24..28, 42..46].into_iter().filter(|at| number(self.header, at.clone()) == IN_ZIP64);
        let long_size = 8 * long_fields.count();
        let has_true_method = self.method() == DEFLATED || (self.is_stored() && extent.size == extent.packed_size);
        let has_whole_extra = self.extra.len() < self.extra_fields().map(|field| 4 + field.1.len()).sum::<usize>() + 4;
        let has_true_zip64 = self.extra_fields().find(|field| field.0 == ZIP64).map_or(0, |it| it.1.len()) == long_size;
        let size = RECORD_SIZE + self.name.len() + self.extra.len() + self.comment.len();
        number(self.header, 8..10) & ENCRYPTED == 0
            && number(self.header, 34..36) == 0
            && has_true_method
            && has_whole_extra
            && has_true_zip64
            && size <= usize::from(u16::MAX)
            && str::from_utf8(self.comment).is_ok()
    }

    /// Appends its record, without the comment and the extra fields.
    fn write_plainly(&self, is_deflated: bool, directory: &mut Vec<u8>) {
        let extent = self.extent();
        let mut header = self.header.to_vec();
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
        set(8..10, number(self.header, 8..10) & !ENCRYPTED);
        set(10..12, if is_deflated { DEFLATED } else { STORED });
        set(30..32, extra.len() as u64);
        // The comment's length, and the number of the disk.
        set(32..36, 0);
        directory.extend([&header[..], self.name, &extra].concat());
    }
}
