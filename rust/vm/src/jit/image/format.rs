//! The bytes of an image: the order of the classes, the verdicts on their files, a list of headings, and then the saved code
//! of each. They are only ever read by the build that wrote them, so there is no version.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::keys::MethodKey;
use super::verdicts::Verdicts;
use super::{Entry, Variant};

/// Code is dropped once this many runs have rewritten the image without using it.
pub(super) const MOST_IDLE_RUNS: u8 = 8;
/// Of the code in one image. What was used longest ago is left out first.
const MOST_BYTES: usize = 192 << 20;

/// A part of a buffer that others share.
#[derive(Clone)]
pub struct Bytes {
    buffer: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

impl Bytes {
    pub fn new(buffer: impl AsRef<[u8]> + Send + Sync + 'static) -> Bytes {
        Bytes { range: 0..buffer.as_ref().len(), buffer: Arc::new(buffer) }
    }

    /// Takes the first `length` bytes away from these.
    fn split_off(&mut self, length: usize) -> Option<Bytes> {
        let end = self.range.start.checked_add(length).filter(|&end| end <= self.range.end)?;
        let start = std::mem::replace(&mut self.range.start, end);
        Some(Bytes { buffer: self.buffer.clone(), range: start..end })
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        &(*self.buffer).as_ref()[self.range.clone()]
    }
}

#[derive(Serialize, Deserialize)]
struct Heading {
    key: MethodKey,
    variant: Variant,
    has_twins: bool,
    idle_runs: u8,
    length: usize,
}

#[derive(Default)]
pub(super) struct Contents {
    /// The digests of classes, in the order in which they were first loaded.
    pub classes: Vec<u64>,
    pub verdicts: Verdicts,
    /// As they are read, their serial numbers count from 0.
    pub entries: Vec<(MethodKey, Entry)>,
}

pub(super) fn read(mut file: Bytes) -> Option<Contents> {
    let ((classes, verdicts, headings), rest) =
        postcard::take_from_bytes::<(_, _, Vec<Heading>)>(file.as_ref()).ok()?;
    let verdicts = Verdicts::from_rows(verdicts);
    let length_of_headings = file.range.len() - rest.len();
    file.split_off(length_of_headings)?;
    let entries = (0..).zip(headings).map(|(serial, Heading { key, variant, has_twins, idle_runs, length })| {
        let bytes = file.split_off(length)?;
        Some((key, Entry { serial, variant, has_twins, is_inherited: true, idle_runs: idle_runs + 1, bytes }))
    });
    Some(Contents { classes, verdicts, entries: entries.collect::<Option<_>>()? })
}

pub(super) fn write(Contents { classes, verdicts, mut entries }: Contents) -> Vec<Bytes> {
    entries.sort_by_key(|(_, entry)| entry.idle_runs);
    let mut total = 0;
    entries.retain(|(_, entry)| {
        total += entry.bytes.range.len();
        entry.idle_runs < MOST_IDLE_RUNS && total <= MOST_BYTES
    });
    let headings = entries.iter().map(|&(key, Entry { variant, has_twins, idle_runs, ref bytes, .. })| Heading {
        key,
        variant,
        has_twins,
        idle_runs,
        length: bytes.range.len(),
    });
    let headings = postcard::to_stdvec(&(classes, verdicts.rows(), Vec::from_iter(headings)))
        .expect("a vector has room for any number");
    std::iter::once(Bytes::new(headings)).chain(entries.into_iter().map(|(_, entry)| entry.bytes)).collect()
}
