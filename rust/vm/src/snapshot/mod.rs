//! A VM that has just booted, as bytes from which another can start without running the library's
//! initialisation.
//!
//! A snapshot holds no address and no metadata. Its classes are named, and are loaded again from the
//! image; the same library and the same build lay them out in the same way. Its objects are copies
//! of their memory, with each reference replaced by an object's *number*, counted from 1. In order:
//!
//! | Part | Each item |
//! |---|---|
//! | classes | name, state, whether it has a finaliser |
//! | objects | index of its class; for a mirror, `MIRROR` and the index of the class that it stands for; memory |
//! | interned strings | number |
//! | loaders | number, or 0 for the boot loader; its packages with their modules; its exported packages |
//! | roots | the main thread and group, the boot loader's unnamed module and the reserves; then the dormant threads |
//!
//! A reader trusts the bytes, so whoever stores them must detect damage.

mod restore;
mod save;

pub(crate) use self::restore::restore;
pub use self::save::take;

/// Marks the class index of a mirror.
const MIRROR: u32 = 1 << 31;

#[derive(Default)]
struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: u32) {
        self.0.extend(number.to_ne_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u32);
        self.0.extend(bytes);
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        let items = items.into_iter();
        self.number(items.len() as u32);
        items.for_each(|item| write(self, item));
    }
}

struct Reader<'b>(&'b [u8]);

impl<'b> Reader<'b> {
    fn number(&mut self) -> u32 {
        let (number, rest) = self.0.split_first_chunk().expect("the snapshot is whole");
        self.0 = rest;
        u32::from_ne_bytes(*number)
    }

    fn bytes(&mut self) -> &'b [u8] {
        let length = self.number() as usize;
        self.0.split_off(..length).expect("the snapshot is whole")
    }

    fn text(&mut self) -> &'b str {
        str::from_utf8(self.bytes()).expect("names are text")
    }

    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.number()).map(|_| read(self)).collect()
    }
}
