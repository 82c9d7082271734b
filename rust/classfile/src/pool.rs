//! The constant pool (JVMS 4.4), indexed once and decoded on demand.
//!
//! Every accessor checks its index and tag, so a wrong reference is an error wherever it is met.

use std::sync::{Arc, OnceLock};

use bytecode::{Bootstrap, Bytes, Constant, MemberRef, Name, decode_name, decode_text};

use crate::reader::{Reader, Result, malformed};

pub mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
}

/// How deeply dynamic constants may use each other, which also ends a cycle among them.
const MAX_NESTING: usize = 100;

#[derive(Clone, Copy, Default)]
struct Entry {
    /// 0 if the index is unusable.
    tag: u8,
    /// How many texts come before it.
    texts_before: u16,
    /// Of what follows the tag.
    position: u32,
}

pub struct Pool {
    pub bytes: Bytes,
    entries: Vec<Entry>,
    /// One for each text, in order.
    names: Vec<OnceLock<Name>>,
    /// The position of each bootstrap method.
    pub bootstraps: Vec<usize>,
    /// Decoded dynamic constants by index, allocated with the first.
    dynamic: OnceLock<Vec<OnceLock<Arc<Bootstrap>>>>,
}

impl Pool {
    pub fn read(bytes: &Bytes, reader: &mut Reader) -> Result<Pool> {
        let count = usize::from(reader.u16()?);
        let mut entries = Vec::with_capacity(count);
        entries.push(Entry::default());
        let mut texts = 0;
        while entries.len() < count {
            let kind = reader.u8()?;
            entries.push(Entry { tag: kind, texts_before: texts, position: reader.position as u32 });
            texts += u16::from(kind == tag::UTF8);
            let length = match kind {
                tag::UTF8 => reader.u16()?.into(),
                tag::CLASS | tag::STRING | tag::METHOD_TYPE => 2,
                tag::METHOD_HANDLE => 3,
                tag::INTEGER | tag::FLOAT | tag::FIELD..=tag::NAME_AND_TYPE | tag::DYNAMIC | tag::INVOKE_DYNAMIC => 4,
                tag::LONG | tag::DOUBLE => {
                    entries.push(Entry::default());
                    8
                }
                _ => return malformed(format!("Unknown constant tag {kind}")),
            };
            reader.take(length)?;
        }
        if entries.len() != count {
            return malformed(format!("Illegal constant pool size {count}"));
        }
        let names = std::iter::repeat_with(OnceLock::new).take(texts.into()).collect();
        Ok(Pool { bytes: bytes.clone(), entries, names, bootstraps: Vec::new(), dynamic: OnceLock::new() })
    }

    pub fn count(&self) -> u16 {
        self.entries.len() as u16
    }

    pub fn reader(&self, position: usize) -> Reader<'_> {
        Reader::new(&self.bytes, position)
    }

    /// The tag of an entry, or 0 if there is none.
    pub fn tag(&self, index: u16) -> u8 {
        self.entries.get(usize::from(index)).map_or(0, |entry| entry.tag)
    }

    /// The contents of an entry that must have one of `tags`.
    pub fn entry(&self, index: u16, tags: &[u8]) -> Result<Reader<'_>> {
        match self.entries.get(usize::from(index)) {
            Some(entry) if tags.contains(&entry.tag) => Ok(self.reader(entry.position as usize)),
            _ => malformed(format!("Invalid constant pool index {index}")),
        }
    }

    /// Text, still encoded.
    pub fn raw(&self, index: u16) -> Result<&[u8]> {
        let mut entry = self.entry(index, &[tag::UTF8])?;
        let length = entry.u16()?;
        entry.take(length.into())
    }

    pub fn name(&self, index: u16) -> Result<&Name> {
        let Some(entry) = self.entries.get(usize::from(index)).filter(|entry| entry.tag == tag::UTF8) else {
            return malformed(format!("Invalid constant pool index {index}"));
        };
        let cached = &self.names[usize::from(entry.texts_before)];
        if let Some(known) = cached.get() {
            return Ok(known);
        }
        let Some(name) = decode_name(self.raw(index)?) else { return illegal_text() };
        Ok(cached.get_or_init(|| name))
    }

    pub fn string(&self, index: u16) -> Result<Constant> {
        decode_text(self.raw(index)?).map_or_else(illegal_text, |units| Ok(Constant::String(units.into())))
    }

    pub fn class(&self, index: u16) -> Result<&Name> {
        self.name(self.entry(index, &[tag::CLASS])?.u16()?)
    }

    pub fn optional_name(&self, index: u16) -> Result<Option<Name>> {
        (index != 0).then(|| self.name(index).cloned()).transpose()
    }

    pub fn optional_class(&self, index: u16) -> Result<Option<Name>> {
        (index != 0).then(|| self.class(index).cloned()).transpose()
    }

    pub fn name_and_type(&self, index: u16) -> Result<(&Name, &Name)> {
        let mut entry = self.entry(index, &[tag::NAME_AND_TYPE])?;
        Ok((self.name(entry.u16()?)?, self.name(entry.u16()?)?))
    }

    /// The name and descriptor of a member reference, a dynamic constant or a call site.
    pub fn signature(&self, index: u16) -> Result<(&Name, &Name)> {
        let tags = [tag::METHOD, tag::FIELD, tag::INTERFACE_METHOD, tag::DYNAMIC, tag::INVOKE_DYNAMIC];
        self.name_and_type(self.entry(index, &tags)?.u32()? as u16)
    }

    /// The class of a member reference.
    pub fn owner(&self, index: u16) -> Result<&Name> {
        self.class(self.entry(index, &[tag::METHOD, tag::FIELD, tag::INTERFACE_METHOD])?.u16()?)
    }

    pub fn member(&self, index: u16) -> Result<MemberRef> {
        let class = self.owner(index)?.clone();
        let (name, descriptor) = self.signature(index)?;
        let interface = (self.tag(index) != tag::FIELD).then(|| self.tag(index) == tag::INTERFACE_METHOD);
        Ok(MemberRef { class, name: name.clone(), descriptor: descriptor.clone(), interface })
    }

    pub fn constant(&self, index: u16) -> Result<Constant> {
        self.nested_constant(index, 0)
    }

    pub fn call_site(&self, index: u16) -> Result<Arc<Bootstrap>> {
        self.bootstrap(index, tag::INVOKE_DYNAMIC, 0)
    }

    fn nested_constant(&self, index: u16, depth: usize) -> Result<Constant> {
        let kind = self.tag(index);
        let mut entry = self.entry(index, &[kind])?;
        Ok(match kind {
            tag::INTEGER => Constant::Int(entry.u32()? as i32),
            tag::FLOAT => Constant::Float(f32::from_bits(entry.u32()?)),
            tag::LONG => Constant::Long(entry.u64()? as i64),
            tag::DOUBLE => Constant::Double(f64::from_bits(entry.u64()?)),
            tag::STRING => self.string(entry.u16()?)?,
            tag::CLASS => Constant::Class(self.name(entry.u16()?)?.clone()),
            tag::METHOD_TYPE => Constant::MethodType(self.name(entry.u16()?)?.clone()),
            tag::METHOD_HANDLE => Constant::MethodHandle { kind: entry.u8()?, member: self.member(entry.u16()?)? },
            tag::DYNAMIC => {
                let known = &self.dynamic.get_or_init(|| vec![OnceLock::new(); self.entries.len()])[usize::from(index)];
                let bootstrap = known.get().cloned().map_or_else(|| self.bootstrap(index, kind, depth), Ok)?;
                Constant::Dynamic { key: index.into(), bootstrap: known.get_or_init(|| bootstrap).clone() }
            }
            _ => return malformed(format!("Constant pool index {index} is not a loadable constant")),
        })
    }

    fn bootstrap(&self, index: u16, kind: u8, depth: usize) -> Result<Arc<Bootstrap>> {
        if depth > MAX_NESTING {
            return malformed(format!("Dynamic constant {index} depends on itself or is nested too deeply"));
        }
        let Some(&position) = self.bootstraps.get(usize::from(self.entry(index, &[kind])?.u16()?)) else {
            return malformed(format!("Missing bootstrap method for constant pool index {index}"));
        };
        let mut reader = self.reader(position);
        let method = self.nested_constant(reader.u16()?, depth + 1)?;
        let arguments = reader.list(|reader| self.nested_constant(reader.u16()?, depth + 1))?;
        let (name, descriptor) = self.signature(index)?;
        Ok(Arc::new(Bootstrap { method, arguments, name: name.clone(), descriptor: descriptor.clone() }))
    }
}

fn illegal_text<T>() -> Result<T> {
    malformed("Illegal UTF8 string in constant pool")
}
