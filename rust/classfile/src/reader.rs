//! A big-endian cursor for which running out of bytes is an error.

use std::ops::Range;

use bytecode::ClassError;

pub type Result<T, E = ClassError> = std::result::Result<T, E>;

#[cold]
pub fn malformed<T>(cause: impl Into<String>) -> Result<T> {
    Err(ClassError::Format(cause.into()))
}

/// Positions count from the start of the file, also in a reader of one part.
#[derive(Clone)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    pub position: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Reader { bytes, position }
    }

    /// The positions that are still to be read.
    pub fn range(&self) -> Range<usize> {
        self.position..self.bytes.len()
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let Some(taken) = self.bytes.get(self.position..self.position.saturating_add(length)) else {
            return malformed("Truncated class file");
        };
        self.position += length;
        Ok(taken)
    }

    /// Steps over `length` bytes and returns a reader of just those.
    pub fn part(&mut self, length: usize) -> Result<Reader<'a>> {
        let start = self.position;
        self.take(length)?;
        Ok(Reader::new(&self.bytes[..self.position], start))
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16> {
        self.take(2).map(|bytes| u16::from_be_bytes([bytes[0], bytes[1]]))
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        self.take(4).map(|bytes| u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
    }

    pub fn u64(&mut self) -> Result<u64> {
        Ok(u64::from(self.u32()?) << 32 | u64::from(self.u32()?))
    }

    /// Reads a 16-bit count and that many items.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.u16()?;
        let mut items = Vec::with_capacity(self.range().len().min(count.into()));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }
}
