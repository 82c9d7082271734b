//! Our own format of profile, which docs/profiles.md describes: a line with the version, then JSON in a zlib stream.
//!
//! A struct here goes to and from Python as a dict of its fields, but for [`Method`], which is a pair. Where the JSON
//! has an array, its fields are in that order.

use std::collections::HashSet;
use std::fmt;
use std::io::{Read, Write};

use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;
use pyo3::{FromPyObject, IntoPyObject};
use serde::Deserialize;

use super::json::{Object, Plain, Row, ToJson, in_order};
use super::sites::Sites;
use super::text::Text;

pub const MAGIC: &[u8] = b"tierup profile ";
pub const VERSION: u32 = 1;
/// The key of the class library's section.
pub const LIBRARY: &str = "modules";
/// The limit on a file, and on its contents once inflated.
pub const MAX_BYTES: usize = 32 << 20;
/// The limit on methods, classes and sites together.
pub const MAX_ENTRIES: usize = 1_000_000;

/// How many entries a section counts for.
const SECTION_ENTRIES: usize = 1000;
/// No entry has more brackets than this, or more quotation marks, on average.
const MARKS_PER_ENTRY: usize = 8;
/// A DEX file has at most this many methods, and as many types.
const MAX_IDS: u32 = 1 << 16;
/// Hot, startup and post-startup.
const ALL_FLAGS: u8 = 0b111;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("its first line is truncated or damaged")]
    FirstLine,
    #[error("it has version {0}, and this release reads version {VERSION}")]
    Version(u32),
    #[error("its compressed data is truncated or damaged ({0})")]
    Compression(String),
    #[error("it inflates to more than the limit of {} MB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it has more than the limit of {},000,000 entries", MAX_ENTRIES / 1_000_000)]
    TooManyEntries,
    #[error("its contents are malformed ({0})")]
    Malformed(String),
}

#[derive(Deserialize, IntoPyObject, FromPyObject)]
#[pyo3(from_item_all)]
pub struct Document {
    #[serde(deserialize_with = "in_order")]
    pub containers: Vec<(Text, Section)>,
    /// Key and method, in the order of compilation.
    pub order: Vec<(Text, Text)>,
}

/// One container's share of a profile.
#[derive(Deserialize, IntoPyObject, FromPyObject)]
#[pyo3(from_item_all)]
pub struct Section {
    pub checksum: Option<u32>,
    #[serde(deserialize_with = "in_order")]
    pub class_checksums: Vec<(Text, u32)>,
    pub classes: Vec<Text>,
    #[serde(deserialize_with = "in_order")]
    pub methods: Vec<(Text, Method)>,
    method_ids: u32,
    type_ids: u32,
    class_defs: Vec<u16>,
}

/// Its flags and its sites.
#[derive(Deserialize, IntoPyObject, FromPyObject)]
pub struct Method(pub u8, pub Sites);

impl Document {
    pub fn read(file: &[u8]) -> Result<Document, ReadError> {
        let json = inflate(body(file)?)?;
        // This bounds the parser's memory before it runs.
        let count = |marks: &[u8]| json.bytes().filter(|byte| marks.contains(byte)).count();
        if count(b"[{").max(count(b"\"")) > MARKS_PER_ENTRY * MAX_ENTRIES {
            return Err(ReadError::TooManyEntries);
        }
        let document: Document = serde_json::from_str(&json).map_err(malformed)?;
        if document.containers.iter().map(|(_, section)| section.entries()).sum::<usize>() > MAX_ENTRIES {
            return Err(ReadError::TooManyEntries);
        }
        document.containers.iter().try_for_each(|(_, section)| section.check())?;
        document.check_order()?;
        Ok(document)
    }

    pub fn write(&self) -> Vec<u8> {
        let mut json = Vec::new();
        Object::<_, &dyn ToJson>(&[("containers", &Object(&self.containers)), ("order", &self.order)]).write(&mut json);
        let first_line = [MAGIC, format!("{VERSION}\n").as_bytes()].concat();
        // A program's exit waits for this.
        let mut stream = ZlibEncoder::new(first_line, Compression::fast());
        stream.write_all(&json).and_then(|()| stream.finish()).expect("a vector takes any bytes")
    }

    fn check_order(&self) -> Result<(), ReadError> {
        let mut absent = HashSet::<_>::from_iter(self.order.iter().map(|(key, method)| (key, method)));
        for (key, section) in &self.containers {
            for (method, _) in &section.methods {
                absent.remove(&(key, method));
            }
        }
        if absent.is_empty() { Ok(()) } else { Err(malformed("the order names an absent method")) }
    }
}

impl Section {
    fn entries(&self) -> usize {
        let sites: usize = self.methods.iter().map(|(_, Method(_, sites))| sites.__len__()).sum();
        SECTION_ENTRIES + self.classes.len() + self.methods.len() + sites
    }

    fn check(&self) -> Result<(), ReadError> {
        if self.method_ids.max(self.type_ids) > MAX_IDS {
            return Err(malformed(format!("a DEX file has more than {MAX_IDS} methods or types")));
        }
        match self.methods.iter().find(|(_, Method(flags, _))| flags & !ALL_FLAGS != 0) {
            Some((_, Method(flags, _))) => Err(malformed(format!("a method has the unknown flags {flags}"))),
            None => Ok(()),
        }
    }
}

impl ToJson for Section {
    fn write(&self, json: &mut Vec<u8>) {
        Object::<_, &dyn ToJson>(&[
            ("checksum", &Plain(&self.checksum)),
            ("class_checksums", &Object(&self.class_checksums)),
            ("method_ids", &self.method_ids),
            ("type_ids", &self.type_ids),
            ("class_defs", &Plain(&self.class_defs)),
            ("classes", &self.classes),
            ("methods", &Object(&self.methods)),
        ])
        .write(json);
    }
}

impl ToJson for Method {
    fn write(&self, json: &mut Vec<u8>) {
        Row(&[&Plain(&self.0), &self.1]).write(json);
    }
}

fn malformed(cause: impl fmt::Display) -> ReadError {
    // The parser quotes what it found, which may be megabytes.
    ReadError::Malformed(format!("{:.200}", cause.to_string()))
}

/// What follows the first line.
fn body(file: &[u8]) -> Result<&[u8], ReadError> {
    let rest = file.strip_prefix(MAGIC).ok_or(ReadError::FirstLine)?;
    let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let body = rest.strip_prefix(b"\n").ok_or(ReadError::FirstLine)?;
    match String::from_utf8_lossy(digits).parse() {
        Ok(VERSION) => Ok(body),
        Ok(other) => Err(ReadError::Version(other)),
        Err(_) => Err(ReadError::FirstLine),
    }
}

fn inflate(body: &[u8]) -> Result<String, ReadError> {
    let mut stream = ZlibDecoder::new(body);
    let mut json = Vec::new();
    let outcome = stream.by_ref().take(MAX_BYTES as u64 + 1).read_to_end(&mut json);
    if outcome.map_err(|error| ReadError::Compression(error.to_string()))? > MAX_BYTES {
        return Err(ReadError::TooLarge);
    }
    match stream.get_ref().len() {
        0 => String::from_utf8(json).map_err(malformed),
        extra => Err(ReadError::Compression(format!("it has {extra} bytes too many"))),
    }
}
