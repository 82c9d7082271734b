//! A little-endian cursor for which running out of bytes is an error.

use bytecode::ClassError;

pub type Result<T, E = ClassError> = std::result::Result<T, E>;

#[cold]
pub fn malformed<T>(cause: impl Into<String>) -> Result<T> {
    Err(ClassError::Format(cause.into()))
}

#[cold]
pub fn reject<T>(cause: impl Into<String>) -> Result<T> {
    Err(ClassError::Verify(cause.into()))
}

#[derive(Clone)]
pub struct Reader<'a> {
    pub rest: &'a [u8],
}

impl<'a> Reader<'a> {
    /// A position past the end gives a reader whose first read fails.
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Reader { rest: bytes.get(position..).unwrap_or_default() }
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).map_or_else(|| malformed("an item runs past the end of its DEX section"), Ok)
    }

    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.take(2).map(|bytes| u16::from_le_bytes([bytes[0], bytes[1]]))
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.take(4).map(|bytes| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
    }

    /// A LEB128 number, with how many of its upper bits the encoding left out.
    fn leb(&mut self) -> Result<(u32, u32)> {
        let mut value = 0;
        for shift in (0..35).step_by(7) {
            let byte = self.u8()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((value, 25u32.saturating_sub(shift)));
            }
        }
        malformed("a LEB128 number is too long")
    }

    pub fn unsigned(&mut self) -> Result<u32> {
        self.leb().map(|(value, _)| value)
    }

    pub fn signed(&mut self) -> Result<i32> {
        self.leb().map(|(value, unused)| (value << unused) as i32 >> unused)
    }

    /// Reads `count` items, each of which takes at least a byte.
    pub fn list<T>(&mut self, count: u32, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..count).map(|_| item(self)).collect()
    }
}
