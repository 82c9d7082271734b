//! Strings, and the weak table of interned ones.
//!
//! A string is Latin-1 whenever it fits, since the library compares coders before contents.

use std::sync::Arc;

use bytecode::Type;
use heap::Heap;
use layout::Ref;
use rustc_hash::FxHashMap;

use super::{Obj, store};
use crate::{JResult, Lock, Thread};

const LATIN1: u8 = 0;
const UTF16: u8 = 1;

#[derive(Default)]
pub(crate) struct Interned(Lock<Tables>);

/// Strings are apart while they are young, so that a young collection visits only those.
#[derive(Default)]
struct Tables {
    young: FxHashMap<Arc<[u16]>, Ref>,
    old: FxHashMap<Arc<[u16]>, Ref>,
}

impl Interned {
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

impl Thread {
    pub fn string(&self, text: &str) -> JResult<Obj<'_>> {
        if text.is_ascii() {
            return self.coded_string(text.as_bytes(), LATIN1);
        }
        self.utf16_string(&Vec::from_iter(text.encode_utf16()))
    }

    pub fn latin1_string(&self, bytes: &[u8]) -> JResult<Obj<'_>> {
        self.coded_string(bytes, LATIN1)
    }

    pub fn utf16_string(&self, units: &[u16]) -> JResult<Obj<'_>> {
        if units.iter().all(|&unit| unit <= 0xff) {
            self.coded_string(&Vec::from_iter(units.iter().map(|&unit| unit as u8)), LATIN1)
        } else {
            self.coded_string(&Vec::from_iter(units.iter().flat_map(|unit| unit.to_ne_bytes())), UTF16)
        }
    }

    fn coded_string(&self, bytes: &[u8], coder: u8) -> JResult<Obj<'_>> {
        let known = self.vm.known();
        let value = self.primitive_array(bytes)?;
        let string = self.allocate(known.string.id(), known.string.info().instance_size as usize)?;
        // SAFETY: the string is fresh, and these are its fields.
        unsafe {
            store(self, string.at(known.string_value), Type::Ref, value.raw().0 as u64);
            string.at::<u8>(known.string_coder).write(coder);
            Ok(self.handle(string))
        }
    }

    /// The interned string with these contents, if there is one.
    pub fn find_interned(&self, units: &[u16]) -> Option<Obj<'_>> {
        let tables = self.vm.interned.0.lock();
        // SAFETY: the collector keeps the tables current.
        tables.old.get(units).or_else(|| tables.young.get(units)).map(|&string| unsafe { self.handle(string) })
    }

    pub fn intern_units(&self, units: &Arc<[u16]>) -> JResult<Obj<'_>> {
        self.find_interned(units).map_or_else(|| Ok(self.utf16_string(units)?.intern_as(units.clone())), Ok)
    }

    pub fn intern(&self, text: &str) -> JResult<Obj<'_>> {
        self.intern_units(&text.encode_utf16().collect())
    }
}

impl<'t> Obj<'t> {
    /// The bytes of a string and whether they are Latin-1, until the next safepoint.
    pub fn string_bytes(self) -> (*const [u8], bool) {
        let known = self.thread.vm.known();
        assert!(self.class() == known.string, "an object that is no string");
        // SAFETY: these are a string's fields.
        let (value, coder) = unsafe {
            (self.thread.nullable(*self.raw().at(known.string_value)), *self.raw().at::<u8>(known.string_coder))
        };
        (value.map_or(&[][..], |value| value.elements().cast_const()), coder == LATIN1)
    }

    /// The UTF-16 code units of a string.
    pub fn units(self) -> Vec<u16> {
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

    /// `String.intern`.
    pub fn intern(self) -> Obj<'t> {
        self.intern_as(self.units().into())
    }

    fn intern_as(self, units: Arc<[u16]>) -> Obj<'t> {
        let Tables { young, old } = &mut *self.thread.vm.interned.0.lock();
        let string = old.get(&units).copied().unwrap_or_else(|| *young.entry(units).or_insert(self.raw()));
        // SAFETY: the collector keeps the tables current.
        unsafe { self.thread.handle(string) }
    }
}
