//! The header of a DEX file and its tables of identifiers.
//!
//! Every accessor checks its index and what it decodes. The checksum and the signature are not
//! checked: people patch files by hand, and computing them would slow every start.

use std::sync::Arc;

use bytecode::{Bytes, Constant, MemberRef, Name};
use rustc_hash::FxHashMap;

use crate::reader::{Reader, Result, malformed};

const HEADER_SIZE: usize = 0x70;
const LITTLE_ENDIAN: u32 = 0x1234_5678;
const CALL_SITE_SECTION: u16 = 7;
const METHOD_HANDLE_SECTION: u16 = 8;

/// Why a file cannot be opened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DexError {
    #[error("not a DEX file")]
    NotDex,
    #[error("unknown DEX version {0}; the supported ones are 035 and 037 to 041")]
    Version(String),
    #[error("truncated DEX file: it has {actual} bytes and needs {expected}")]
    Truncated { actual: usize, expected: usize },
    #[error("damaged DEX file: {0}")]
    Damaged(#[from] bytecode::ClassError),
}

#[derive(Clone, Copy)]
pub(crate) enum Section {
    String,
    Type,
    Prototype,
    Field,
    Method,
    Class,
    CallSite,
    MethodHandle,
}

impl Section {
    /// The name and the size of an entry.
    const ENTRIES: [(&str, usize); 8] = [
        ("string", 4),
        ("type", 4),
        ("prototype", 12),
        ("field", 8),
        ("method", 8),
        ("class", 32),
        ("call site", 4),
        ("method handle", 8),
    ];
}

pub struct DexFile {
    /// The whole container, since offsets count from its start.
    bytes: Bytes,
    header: usize,
    /// The count and the offset of each [`Section`].
    sections: [(u32, u32); 8],
    classes: FxHashMap<Name, u32>,
}

impl DexFile {
    /// Opens a file. From version 041 on, one file can hold several.
    pub fn parse(bytes: Bytes) -> Result<Vec<Arc<DexFile>>, DexError> {
        let mut files = Vec::new();
        let mut header = 0;
        loop {
            let (end, container_end) = Self::extent(&bytes, header)?;
            files.push(Arc::new(Self::open(bytes.clone(), header)?));
            if end >= container_end {
                return Ok(files);
            }
            header = end;
        }
    }

    /// Checks the header at `header`, and returns where its file and its container end.
    fn extent(bytes: &[u8], header: usize) -> Result<(usize, usize), DexError> {
        let need = |expected: usize| match bytes.len() {
            actual if actual < expected => Err(DexError::Truncated { actual, expected }),
            _ => Ok(()),
        };
        let word = |offset: usize| Reader::new(bytes, header + offset).u32();
        if !Reader::new(bytes, header).rest.starts_with(b"dex\n") {
            return Err(DexError::NotDex);
        }
        need(header + HEADER_SIZE)?;
        let end = header + word(32)? as usize;
        let container_end = match &bytes[header + 4..header + 7] {
            b"035" | b"037" | b"038" | b"039" | b"040" => end,
            b"041" => end.max(word(HEADER_SIZE)? as usize),
            other => return Err(DexError::Version(other.escape_ascii().to_string())),
        };
        if word(40)? != LITTLE_ENDIAN || end < header + HEADER_SIZE {
            malformed("the header has a wrong byte order or file size")?;
        }
        need(container_end).map(|()| (end, container_end))
    }

    fn open(bytes: Bytes, header: usize) -> Result<DexFile> {
        let mut reader = Reader::new(&bytes, header + 52);
        let mut map = Reader::new(&bytes, reader.u32()? as usize);
        let mut sections = [(0, 0); 8];
        for section in &mut sections[..Section::CallSite as usize] {
            *section = (reader.u32()?, reader.u32()?);
        }
        for _ in 0..map.u32()? {
            match (map.u32()? as u16, (map.u32()?, map.u32()?)) {
                (CALL_SITE_SECTION, section) => sections[Section::CallSite as usize] = section,
                (METHOD_HANDLE_SECTION, section) => sections[Section::MethodHandle as usize] = section,
                _ => {}
            }
        }
        for (&(count, offset), (name, size)) in sections.iter().zip(Section::ENTRIES) {
            if offset as usize + count as usize * size > bytes.len() {
                return malformed(format!("the {name} table lies outside the file"));
            }
        }
        let mut file = DexFile { bytes, header, sections, classes: FxHashMap::default() };
        // In reverse, so that the first definition of a name wins.
        let names = (0..file.count(Section::Class)).rev().map(|index| {
            let descriptor = file.raw_string(file.descriptor_index(file.entry(Section::Class, index)?.u32()?)?)?;
            let name = descriptor.strip_prefix(b"L").and_then(|name| name.strip_suffix(b";"));
            name.and_then(bytecode::decode_name)
                .map_or_else(|| malformed("a class has no valid name"), |name| Ok((name, index)))
        });
        file.classes = names.collect::<Result<_>>()?;
        Ok(file)
    }

    /// The index in the table of classes of the one with this internal name.
    pub(crate) fn class_index(&self, name: &str) -> Option<u32> {
        self.classes.get(name).copied()
    }

    pub fn has_class(&self, name: &str) -> bool {
        self.classes.contains_key(name)
    }

    /// The internal names of the classes that the file defines, in no particular order.
    pub fn class_names(&self) -> impl Iterator<Item = &str> {
        self.classes.keys().map(|name| &**name)
    }

    /// The Adler-32 checksum that the header claims.
    pub fn checksum(&self) -> u32 {
        Reader::new(&self.bytes, self.header + 8).u32().unwrap_or_default()
    }

    fn count(&self, section: Section) -> u32 {
        self.sections[section as usize].0
    }

    pub(crate) fn at(&self, offset: u32) -> Reader<'_> {
        Reader::new(&self.bytes, offset as usize)
    }

    pub(crate) fn entry(&self, section: Section, index: u32) -> Result<Reader<'_>> {
        let (count, offset) = self.sections[section as usize];
        let (name, size) = Section::ENTRIES[section as usize];
        if index >= count {
            return malformed(format!("{name} index {index} is out of range"));
        }
        Ok(Reader::new(&self.bytes, offset as usize + index as usize * size))
    }

    fn raw_string(&self, index: u32) -> Result<&[u8]> {
        let mut data = self.at(self.entry(Section::String, index)?.u32()?);
        data.unsigned()?;
        data.take(data.rest.iter().position(|&byte| byte == 0).unwrap_or(usize::MAX))
    }

    pub(crate) fn name(&self, index: u32) -> Result<Name> {
        bytecode::decode_name(self.raw_string(index)?).map_or_else(|| illegal_text(index), Ok)
    }

    pub(crate) fn string(&self, index: u32) -> Result<Constant> {
        let units = bytecode::decode_text(self.raw_string(index)?);
        units.map_or_else(|| illegal_text(index), |units| Ok(Constant::String(units.into())))
    }

    /// The index of the string that spells a type.
    pub(crate) fn descriptor_index(&self, index: u32) -> Result<u32> {
        self.entry(Section::Type, index)?.u32()
    }

    /// The field descriptor of a type.
    pub(crate) fn descriptor(&self, index: u32) -> Result<Name> {
        checked(self.name(self.descriptor_index(index)?)?, bytecode::is_field_descriptor, "type")
    }

    /// The internal name of a class or an array class.
    pub(crate) fn class_name(&self, index: u32) -> Result<Name> {
        let descriptor = checked(self.descriptor(index)?, |descriptor| descriptor.len() > 1, "class")?;
        Ok(bytecode::class_name(&descriptor).into())
    }

    /// The type indexes of the list at `offset`, which is 0 for an empty one.
    pub(crate) fn type_list(&self, offset: u32) -> Result<Vec<u32>> {
        let mut reader = self.at(offset);
        let count = if offset == 0 { 0 } else { reader.u32()? };
        reader.list(count, |reader| reader.u16().map(u32::from))
    }

    /// The method descriptor of a prototype.
    pub(crate) fn prototype(&self, index: u32) -> Result<Name> {
        let mut entry = self.entry(Section::Prototype, index)?;
        let _shorty = entry.u32()?;
        let result = entry.u32()?;
        let parameters = self.type_list(entry.u32()?)?;
        if parameters.len() > 255 {
            return malformed(format!("prototype {index} has too many parameters"));
        }
        let mut text = b"(".to_vec();
        for parameter in parameters {
            text.extend(self.raw_string(self.descriptor_index(parameter)?)?);
        }
        text.push(b')');
        text.extend(self.raw_string(self.descriptor_index(result)?)?);
        checked(bytecode::decode_name(&text).unwrap_or_default(), bytecode::is_method_descriptor, "prototype")
    }

    pub(crate) fn field(&self, index: u32) -> Result<MemberRef> {
        let mut entry = self.entry(Section::Field, index)?;
        let class = self.class_name(entry.u16()?.into())?;
        let descriptor = self.descriptor(entry.u16()?.into())?;
        let name = checked(self.name(entry.u32()?)?, bytecode::is_simple_name, "field name")?;
        Ok(MemberRef { class, name, descriptor, interface: None })
    }

    pub(crate) fn method(&self, index: u32) -> Result<MemberRef> {
        let mut entry = self.entry(Section::Method, index)?;
        let class = self.class_name(entry.u16()?.into())?;
        let descriptor = self.prototype(entry.u16()?.into())?;
        let is_legal =
            |name: &str| bytecode::is_method_name(name) && (!name.starts_with('<') || descriptor.ends_with(")V"));
        let name = checked(self.name(entry.u32()?)?, is_legal, "method name")?;
        Ok(MemberRef { class, name, descriptor, interface: None })
    }

    pub(crate) fn method_handle(&self, index: u32) -> Result<Constant> {
        /// The class file's reference kind for each type of handle.
        const KINDS: [u8; 9] = [4, 2, 3, 1, 6, 5, 8, 7, 9];
        let mut entry = self.entry(Section::MethodHandle, index)?;
        let form = entry.u32()? as u16;
        let member = entry.u16()?.into();
        let Some(&kind) = KINDS.get(usize::from(form)) else { return malformed(format!("unknown handle type {form}")) };
        let member = if kind <= 4 { self.field(member)? } else { self.method(member)? };
        if kind > 4 && (&*member.name == "<clinit>" || (&*member.name == "<init>") != (kind == 8)) {
            return malformed(format!("method handle {index} cannot refer to {}", member.name));
        }
        Ok(Constant::MethodHandle { kind, member })
    }
}

fn checked(text: Name, is_legal: impl Fn(&str) -> bool, what: &str) -> Result<Name> {
    if is_legal(&text) { Ok(text) } else { malformed(format!("illegal {what} {text:?}")) }
}

fn illegal_text<T>(index: u32) -> Result<T> {
    malformed(format!("string {index} is not modified UTF-8"))
}
