//! A method's `code_item`: its instructions, try blocks and line numbers.

use std::ops::Range;

use crate::file::DexFile;
use crate::reader::{Reader, Result, malformed};

/// Offsets into the code count 16-bit units.
pub struct CodeItem<'a> {
    pub registers: u16,
    /// How many of the last registers hold arguments.
    pub ins: u16,
    pub instructions: &'a [u8],
    /// Sorted and disjoint.
    pub tries: Vec<Try>,
    handlers: &'a [u8],
    debug_info: Option<Reader<'a>>,
}

pub struct Try {
    pub range: Range<u32>,
    handlers: u16,
}

/// The type index that a handler catches, or `None` for everything, and its offset.
pub type Catch = (Option<u32>, u32);

impl<'a> CodeItem<'a> {
    pub fn read(file: &'a DexFile, offset: u32) -> Result<CodeItem<'a>> {
        let mut reader = file.at(offset);
        let registers = reader.u16()?;
        let ins = reader.u16()?;
        let _outs = reader.u16()?;
        let count = reader.u16()?;
        let debug_info = reader.u32()?;
        let length = reader.u32()? as usize;
        let instructions = reader.take(2 * length)?;
        reader.take(if count > 0 { length % 2 * 2 } else { 0 })?;
        let tries = reader.list(count.into(), |reader| {
            let start = reader.u32()?;
            Ok(Try { range: start..start.saturating_add(reader.u16()?.into()), handlers: reader.u16()? })
        })?;
        if !tries.is_sorted_by(|a, b| a.range.end <= b.range.start) {
            return malformed("try blocks overlap");
        }
        let debug_info = (debug_info != 0).then(|| file.at(debug_info));
        Ok(CodeItem { registers, ins, instructions, tries, handlers: reader.rest, debug_info })
    }

    /// The index of the try block that covers `offset`.
    pub fn try_at(&self, offset: u32) -> Option<usize> {
        let index = self.tries.partition_point(|block| block.range.end <= offset);
        self.tries.get(index)?.range.contains(&offset).then_some(index)
    }

    pub fn catches(&self, block: &Try) -> Result<Vec<Catch>> {
        let mut reader = Reader::new(self.handlers, block.handlers.into());
        let size = reader.signed()?;
        let mut catches =
            reader.list(size.unsigned_abs(), |reader| Ok((Some(reader.unsigned()?), reader.unsigned()?)))?;
        if size <= 0 {
            catches.push((None, reader.unsigned()?));
        }
        Ok(catches)
    }

    /// Runs the debug information's state machine for its offsets and line numbers.
    pub fn lines(&self) -> Result<Vec<(u32, u32)>> {
        let Some(mut reader) = self.debug_info.clone() else { return Ok(Vec::new()) };
        let mut lines = Vec::new();
        let mut offset = 0u32;
        let mut line = reader.unsigned()?;
        let mut operands = reader.unsigned()?;
        loop {
            (0..operands).try_for_each(|_| reader.unsigned().map(drop))?;
            operands = 0;
            match reader.u8()? {
                0 => return Ok(lines),
                1 => offset = offset.saturating_add(reader.unsigned()?),
                2 => line = line.wrapping_add_signed(reader.signed()?),
                // Local variables, the prologue, the epilogue and the source file.
                other @ 3..=9 => operands = [3, 4, 1, 1, 0, 0, 1][usize::from(other - 3)],
                special => {
                    offset = offset.saturating_add(u32::from(special - 10) / 15);
                    line = line.wrapping_add_signed(i32::from(special - 10) % 15 - 4);
                    lines.push((offset, line));
                }
            }
        }
    }
}
