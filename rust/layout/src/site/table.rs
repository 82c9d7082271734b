//! The packed form of a compiled method's sites.
//!
//! A count and a sorted index of 32-bit pairs (return offset, record offset) come first. A record is
//! variable-length integers: what to do on a throw, the frames from the innermost out, and the
//! references; then the serialised state. Every exception and collection reads the first three, so
//! they are read in place.

use super::record::{OnThrow, Position, Site, Slot, State};

const ON_THROW: [OnThrow; 3] = [OnThrow::Unwind, OnThrow::Catch, OnThrow::Deoptimize];
const MORE: u8 = 0x80;

fn write_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= u32::from(MORE) {
        bytes.push(number as u8 | MORE);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
fn read_number(bytes: &mut &[u8]) -> u32 {
    let mut number = 0;
    let mut shift = 0;
    while let Some(&byte) = bytes.split_off_first() {
        number |= u32::from(byte & !MORE) << shift;
        if byte < MORE {
            break;
        }
        shift += 7;
    }
    number
}

/// Packs sites, sorted by the offset of their return address, for [`SiteTable`].
pub fn encode(sites: &[(u32, Site, State)]) -> Vec<u8> {
    let mut index = vec![sites.len() as u32];
    let mut records = Vec::new();
    for (offset, site, state) in sites {
        index.extend([*offset, records.len() as u32]);
        let frames = site.frames.iter().rev().flat_map(|frame| [frame.method, frame.pc]);
        let numbers = [site.on_throw as u32, site.frames.len() as u32].into_iter().chain(frames);
        let numbers = numbers.chain([site.references.len() as u32]).chain(site.references.iter().copied());
        numbers.for_each(|number| write_number(&mut records, number));
        records = postcard::to_extend(state, records).expect("a vector takes any length");
    }
    index.into_iter().flat_map(u32::to_le_bytes).chain(records).collect()
}

/// A view of the bytes that [`encode`] made.
#[derive(Clone, Copy)]
pub struct SiteTable<'a>(pub &'a [u8]);

impl<'a> SiteTable<'a> {
    /// The rows of the index, and the records.
    #[inline]
    fn parts(&self) -> Option<(&'a [[u8; 8]], &'a [u8])> {
        let (count, rest) = self.0.split_first_chunk()?;
        let (index, records) = rest.split_at(8 * u32::from_le_bytes(*count) as usize);
        Some((index.as_chunks().0, records))
    }

    /// Every site in order, with the offset of its return address.
    pub fn iter(&self) -> impl Iterator<Item = (u32, SiteView<'a>)> + use<'a> {
        let (rows, records) = self.parts().unwrap_or_default();
        let rows = rows.iter().map(|&row| u64::from_le_bytes(row));
        rows.map(|row| (row as u32, SiteView(&records[(row >> 32) as usize..])))
    }

    #[inline]
    pub fn site(&self, return_offset: u32) -> Option<SiteView<'a>> {
        let (rows, records) = self.parts()?;
        let row = rows.binary_search_by_key(&return_offset, |row| u64::from_le_bytes(*row) as u32).ok()?;
        Some(SiteView(&records[(u64::from_le_bytes(rows[row]) >> 32) as usize..]))
    }
}

/// A view of one record.
#[derive(Clone, Copy)]
pub struct SiteView<'a>(&'a [u8]);

impl<'a> SiteView<'a> {
    #[inline]
    pub fn on_throw(self) -> OnThrow {
        ON_THROW[usize::from(self.0[0])]
    }

    /// The innermost first.
    #[inline]
    pub fn frames(self) -> impl Iterator<Item = Position> + 'a {
        let mut bytes = &self.0[1..];
        (0..read_number(&mut bytes))
            .map(move |_| Position { method: read_number(&mut bytes), pc: read_number(&mut bytes) })
    }

    #[inline]
    pub fn references(self) -> impl Iterator<Item = Slot> + 'a {
        let mut bytes = after_list(&self.0[1..], 2);
        (0..read_number(&mut bytes)).map(move |_| read_number(&mut bytes))
    }

    pub fn state(self) -> State {
        postcard::from_bytes(after_list(after_list(&self.0[1..], 2), 1)).expect("the state was serialised here")
    }
}

/// Steps over a count and that many items of `width` numbers.
#[inline]
fn after_list(mut bytes: &[u8], width: u32) -> &[u8] {
    (0..read_number(&mut bytes) * width).for_each(|_| _ = read_number(&mut bytes));
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::site::record::{Location, Resume};

    #[test]
    fn a_site_reads_back() {
        let frames = [Position { method: 0, pc: 70_000 }, Position { method: 200, pc: 3 }];
        let site = Site { on_throw: OnThrow::Deoptimize, references: [2, 128][..].into(), frames: frames[..].into() };
        let state =
            State { resume: Resume::After, registers: vec![vec![(1, Location::Slot(2))], vec![]], objects: vec![] };
        let bytes = encode(&[(5, site.clone(), state.clone()), (900, site, state.clone())]);

        let view = SiteTable(&bytes).site(900).unwrap();
        assert_eq!(view.on_throw(), OnThrow::Deoptimize);
        assert_eq!(Vec::from_iter(view.frames()), [frames[1], frames[0]]);
        assert_eq!(Vec::from_iter(view.references()), [2, 128]);
        assert_eq!(view.state(), state);
        assert!(SiteTable(&bytes).site(6).is_none());
    }
}
