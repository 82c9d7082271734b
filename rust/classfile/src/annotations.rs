//! Moves annotations to another constant pool (JVMS 4.7.16 to 4.7.22).
//!
//! Only reflection checks annotations, so they may be malformed. What follows the first fault is left as it is, for
//! reflection to report.

use bytecode::{Bytes, Metadata};

use crate::reader::{Reader, Result, malformed};

const MAX_DEPTH: u32 = 64;

/// Replaces each pool index in a declaration's annotations by what `renumber` gives for it.
pub fn renumber_annotations(metadata: &mut Metadata, renumber: &mut dyn FnMut(u16) -> u16) {
    let mut rewrite = |attribute: &mut Option<Bytes>, walk: fn(&mut Walk) -> Result<()>| {
        let Some(original) = attribute.take() else { return };
        let mut rewriting = Walk { reader: Reader::new(&original, 0), copy: original.to_vec(), renumber };
        let _ = walk(&mut rewriting);
        *attribute = Some(Bytes::new(rewriting.copy));
    };
    rewrite(&mut metadata.annotations, |walk| walk.annotations());
    rewrite(&mut metadata.annotation_default, |walk| walk.value(0));
    rewrite(&mut metadata.parameter_annotations, |walk| (0..walk.reader.u8()?).try_for_each(|_| walk.annotations()));
    rewrite(&mut metadata.type_annotations, |walk| (0..walk.reader.u16()?).try_for_each(|_| walk.type_annotation()));
}

struct Walk<'a> {
    reader: Reader<'a>,
    copy: Vec<u8>,
    renumber: &'a mut dyn FnMut(u16) -> u16,
}

impl Walk<'_> {
    fn index(&mut self) -> Result<()> {
        let start = self.reader.position;
        let index = (self.renumber)(self.reader.u16()?);
        self.copy[start..self.reader.position].copy_from_slice(&index.to_be_bytes());
        Ok(())
    }

    fn annotations(&mut self) -> Result<()> {
        (0..self.reader.u16()?).try_for_each(|_| self.annotation(0))
    }

    fn annotation(&mut self, depth: u32) -> Result<()> {
        self.index()?;
        (0..self.reader.u16()?).try_for_each(|_| self.index().and_then(|()| self.value(depth)))
    }

    fn value(&mut self, depth: u32) -> Result<()> {
        if depth > MAX_DEPTH {
            return malformed("Annotations are nested too deeply");
        }
        match self.reader.u8()? {
            b'[' => (0..self.reader.u16()?).try_for_each(|_| self.value(depth + 1)),
            b'@' => self.annotation(depth + 1),
            b'e' => self.index().and_then(|()| self.index()),
            _ => self.index(),
        }
    }

    /// The targets inside code are left out, since no declaration has them.
    fn type_annotation(&mut self) -> Result<()> {
        let target_size = match self.reader.u8()? {
            0x13..=0x15 => 0,
            0x00 | 0x01 | 0x16 => 1,
            0x10..=0x12 | 0x17 => 2,
            kind => return malformed(format!("Unknown target of a type annotation {kind}")),
        };
        self.reader.take(target_size)?;
        let path_length = self.reader.u8()?;
        self.reader.take(2 * usize::from(path_length))?;
        self.annotation(0)
    }
}
