//! Reading strings, and the weak table of interned ones.
//!
//! A string is Latin-1 whenever it fits, since the library compares coders before contents.

use std::borrow::Borrow;
use std::sync::Arc;

use heap::Heap;
use layout::Ref;
use layout::object::ELEMENTS_OFFSET;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Obj, Scope};
use crate::sync::Lock;

/// The values of a string's `coder`.
pub(crate) const LATIN1: u8 = 0;
pub(crate) const UTF16: u8 = 1;

#[derive(Default)]
pub(crate) struct Interned(Lock<Tables>);

/// Strings are apart while they are young, so that a young collection visits only those.
#[derive(Default)]
struct Tables {
    young: FxHashMap<Arc<[u16]>, Ref>,
    old: FxHashMap<Arc<[u16]>, Ref>,
}

impl Interned {
    /// The interned string with these contents, if there is one.
    pub fn find<'t>(&self, scope: &'t Scope, units: &[u16]) -> Option<Obj<'t>> {
        let tables = self.0.lock();
        // SAFETY: the collector keeps the tables current.
        tables.old.get(units).or_else(|| tables.young.get(units)).map(|&string| unsafe { scope.handle(string) })
    }

    /// The interned string with the contents of `string`, which are `units`. That is `string` if there was none.
    pub fn add<'t>(&self, string: Obj<'t>, units: impl Borrow<[u16]> + Into<Arc<[u16]>>) -> Obj<'t> {
        let Tables { young, old } = &mut *self.0.lock();
        let known = old.get(units.borrow()).or_else(|| young.get(units.borrow())).copied();
        let interned = known.unwrap_or_else(|| *young.entry(units.into()).or_insert(string.raw()));
        // SAFETY: the collector keeps the tables current.
        unsafe { string.scope.handle(interned) }
    }

    pub fn visit(&self, full: bool, visit: &mut dyn FnMut(&mut Ref) -> bool) {
        let mut tables = self.0.lock();
        tables.young.retain(|_, string| visit(string));
        if full {
            tables.old.retain(|_, string| visit(string));
        }
    }

    /// Sorts the strings by where a collection has left them.
    pub fn after_collection(&self, heap: &Heap, full: bool) {
        let Tables { young, old } = &mut *self.0.lock();
        old.extend(young.extract_if(|_, string| !heap.is_young(*string)));
        young.shrink_to(2 * young.len());
        if full {
            young.extend(old.extract_if(|_, string| heap.is_young(*string)));
        }
    }
}

impl<'t> Obj<'t> {
    /// The bytes of a string and whether they are Latin-1, until the next safepoint.
    pub fn string_bytes(self) -> (*const [u8], bool) {
        let known = self.scope.known();
        assert!(self.class() == known.string, "an object that is no string");
        // SAFETY: these are a string's fields.
        unsafe {
            let is_latin1 = *self.raw().at::<u8>(known.string_coder) == LATIN1;
            let value: Ref = *self.raw().at(known.string_value);
            let length = if value.is_null() { 0 } else { value.length() };
            (std::ptr::slice_from_raw_parts(value.at(ELEMENTS_OFFSET), length), is_latin1)
        }
    }

    /// The UTF-16 code units of a string.
    pub fn units(self) -> Vec<u16> {
        self.collect_units()
    }

    /// The same, without allocating for a short string.
    pub fn short_units(self) -> SmallVec<[u16; 64]> {
        self.collect_units()
    }

    fn collect_units<Units: FromIterator<u16>>(self) -> Units {
        let (bytes, is_latin1) = self.string_bytes();
        // SAFETY: there is no safepoint during the copy.
        let bytes = unsafe { &*bytes };
        if is_latin1 {
            bytes.iter().copied().map(u16::from).collect()
        } else {
            bytes.as_chunks().0.iter().copied().map(u16::from_ne_bytes).collect()
        }
    }

    /// The contents of a string, with U+FFFD for a lone surrogate.
    pub fn text(self) -> String {
        String::from_utf16_lossy(&self.units())
    }
}
