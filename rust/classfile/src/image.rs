//! The JDK's `lib/modules` file (jimage): a perfect hash table from `/module/path` to contents.
//!
//! Opening reads only the header, and a look-up touches only the pages that it needs.

use bytecode::Bytes;

const MAGIC: u32 = 0xCAFE_DADA;
const VERSION: u32 = 0x1_0000;
const HEADER_SIZE: usize = 28;
const HASH_MULTIPLIER: u32 = 0x0100_0193;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImageError {
    #[error("not a jimage file")]
    NotAnImage,
    #[error("unsupported jimage version {}.{}", .0 >> 16, .0 & 0xffff)]
    Version(u32),
    #[error("the jimage file is truncated or has no java.base")]
    Incomplete,
    #[error("the jimage file is compressed; link it without --compress")]
    Compressed,
}

#[derive(Clone)]
pub struct Image {
    bytes: Bytes,
    slots: usize,
    locations: usize,
    strings: usize,
    contents: usize,
}

/// Where a resource lies among the contents.
struct Location {
    offset: usize,
    size: usize,
    compressed: bool,
}

fn word(bytes: &[u8], position: usize) -> Option<u32> {
    bytes.get(position..)?.first_chunk().copied().map(u32::from_ne_bytes)
}

fn hash(key: &[&str], seed: u32) -> usize {
    let step = |hash: u32, byte: u8| hash.wrapping_mul(HASH_MULTIPLIER) ^ u32::from(byte);
    (key.iter().fold(seed, |hash, part| part.bytes().fold(hash, step)) & 0x7fff_ffff) as usize
}

impl Image {
    pub fn new(bytes: Bytes) -> Result<Image, ImageError> {
        let field = |index: usize| word(&bytes, 4 * index).ok_or(ImageError::NotAnImage);
        match (field(0)?, field(1)?) {
            (MAGIC, VERSION) => {}
            (MAGIC, version) => return Err(ImageError::Version(version)),
            _ => return Err(ImageError::NotAnImage),
        }
        let slots = field(4)? as usize;
        let locations = HEADER_SIZE + 8 * slots;
        let strings = locations + field(5)? as usize;
        let contents = strings + field(6)? as usize;
        let image = Image { bytes, slots, locations, strings, contents };
        match image.find(&["/java.base/java/lang/Object.class"]) {
            Some(location) if location.compressed => Err(ImageError::Compressed),
            Some(location) if image.read(&location).is_some() => Ok(image),
            _ => Err(ImageError::Incomplete),
        }
    }

    pub fn resource(&self, module: &str, path: &str) -> Option<Bytes> {
        self.read(&self.find(&["/", module, "/", path])?)
    }

    /// The module that holds the classes of a package, which is written with slashes.
    pub fn module_of(&self, package: &str) -> Option<&str> {
        let candidates = self.resource("packages", &package.replace('/', "."))?;
        let owner = candidates.chunks_exact(8).find(|pair| word(pair, 0) == Some(0))?;
        str::from_utf8(self.string(word(owner, 4)? as usize)?).ok()
    }

    /// The module and the class file of a class.
    pub fn class(&self, name: &str) -> Option<(&str, Bytes)> {
        let module = self.module_of(name.rsplit_once('/')?.0)?;
        Some((module, self.read(&self.find(&["/", module, "/", name, ".class"])?)?))
    }

    /// The internal name of every class, in no particular order.
    pub fn class_names(&self) -> impl Iterator<Item = String> {
        (0..self.slots).filter_map(|slot| {
            let path = String::from_utf8(self.slot(slot)?.0).ok()?;
            let (module, name) = path.strip_prefix('/')?.strip_suffix(".class")?.split_once('/')?;
            (name.contains('/') && !matches!(module, "modules" | "packages")).then(|| name.to_owned())
        })
    }

    fn read(&self, location: &Location) -> Option<Bytes> {
        let start = self.contents.checked_add(location.offset).filter(|_| !location.compressed)?;
        self.bytes.slice(start..start.checked_add(location.size)?)
    }

    fn string(&self, offset: usize) -> Option<&[u8]> {
        self.bytes.get(self.strings..self.contents)?.get(offset..)?.split(|&byte| byte == 0).next()
    }

    /// Looks up the path that the parts of `key` spell.
    fn find(&self, key: &[&str]) -> Option<Location> {
        let bucket = hash(key, HASH_MULTIPLIER).checked_rem(self.slots)?;
        let slot = match word(&self.bytes, HEADER_SIZE + 4 * bucket)? as i32 {
            0 => return None,
            direct @ ..0 => !direct as usize,
            seed => hash(key, seed as u32) % self.slots,
        };
        // An absent key can land on another's slot.
        let (path, location) = self.slot(slot)?;
        key.iter().flat_map(|part| part.bytes()).eq(path).then_some(location)
    }

    fn slot(&self, slot: usize) -> Option<(Vec<u8>, Location)> {
        let start = word(&self.bytes, HEADER_SIZE + 4 * (self.slots + slot))? as usize;
        let mut rest = self.bytes.get(self.locations + start..self.strings)?;
        let mut values = [0; 8];
        while let (&head @ 8.., tail) = rest.split_first()? {
            let (value, tail) = tail.split_at_checked(usize::from(head & 7) + 1)?;
            *values.get_mut(usize::from(head >> 3))? = value.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
            rest = tail;
        }
        let [_, module, parent, base, extension, offset, compressed, size] = values;
        let mut path = Vec::with_capacity(128);
        for (before, part, after) in [("/", module, "/"), ("", parent, "/"), ("", base, ""), (".", extension, "")] {
            if let text @ [_, ..] = self.string(part)? {
                [before.as_bytes(), text, after.as_bytes()].iter().for_each(|piece| path.extend_from_slice(piece));
            }
        }
        Some((path, Location { offset, size, compressed: compressed != 0 }))
    }
}
