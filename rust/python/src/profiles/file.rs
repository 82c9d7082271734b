//! The short way from a profile's file to the VM, for the usual case: a whole file in our own format,
//! whose JARs and directories are all on the class path and unchanged.
//!
//! Python's reader would cost a short run more than the profile gains. It still judges every other
//! case, so whatever is in doubt here gives `None`.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::bufread::ZlibDecoder;
use natives::android::{Archive, Source};
use serde::Deserialize;
use vm::jit::{SavedMethod, SavedProfile, SavedSite};

// These four are as in `tierup._profile`.
const HEADER: &[u8] = b"tierup profile 1\n";
const LIBRARY: &str = "modules";
const MAX_BYTES: u64 = 32 << 20;
const MAX_ENTRIES: usize = 1_000_000;

#[derive(Deserialize)]
struct Document {
    containers: BTreeMap<String, Section>,
    order: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct Section {
    checksum: Option<u32>,
    class_checksums: HashMap<String, u32>,
    classes: Vec<String>,
    methods: BTreeMap<String, (u8, BTreeMap<String, SavedSite>)>,
}

pub fn read(path: &Path, classpath: &[PathBuf]) -> Option<SavedProfile> {
    let document = parse(path)?;
    let jars = Vec::from_iter(classpath.iter().filter_map(|entry| jar_checksum(entry)));
    let is_current = |(key, section): (&String, &Section)| match section.checksum {
        Some(checksum) => jars.contains(&checksum),
        None => key == LIBRARY || classpath.iter().any(|entry| is_directory_of(entry, key, section)),
    };
    if !document.containers.iter().all(is_current) {
        return None;
    }

    let (mut methods, mut classes) = (Vec::new(), Vec::new());
    for section in document.containers.into_values() {
        classes.extend(section.classes);
        let method = |(name, (flags, sites))| SavedMethod { name, flags, sites: Vec::from_iter(sites) };
        methods.extend(section.methods.into_iter().map(method));
    }
    let entries = classes.len() + methods.iter().map(|method| 1 + method.sites.len()).sum::<usize>();
    let order = Vec::from_iter(document.order.into_iter().map(|(_, method)| method));
    (entries <= MAX_ENTRIES).then(|| SavedProfile::arrange(methods, &order, classes))
}

fn parse(path: &Path) -> Option<Document> {
    let status = path.metadata().ok()?;
    let file = (status.is_file() && status.len() <= MAX_BYTES).then(|| std::fs::read(path).ok())??;
    let (mut stream, mut text) = (ZlibDecoder::new(file.strip_prefix(HEADER)?), String::new());
    stream.by_ref().take(MAX_BYTES).read_to_string(&mut text).ok()?;
    // The parser's memory is bounded before it runs.
    let is_whole = stream.get_ref().is_empty() && text.bytes().filter(|&byte| byte == b'"').count() <= 8 * MAX_ENTRIES;
    is_whole.then(|| serde_json::from_str(&text).ok())?
}

fn jar_checksum(path: &Path) -> Option<u32> {
    let archive = Archive::open(Source::File(File::open(path).ok()?)).ok()?;
    let mut lines = Vec::from_iter(
        archive.entries().map(|entry| format!("{} {:08x}\n", String::from_utf8_lossy(entry.name), entry.crc())),
    );
    lines.sort_unstable();
    Some(crc32fast::hash(lines.concat().as_bytes()))
}

fn is_directory_of(entry: &Path, key: &str, section: &Section) -> bool {
    let is_unchanged = |(class, &checksum): (&String, &u32)| {
        let path = entry.join(format!("{}.class", class.replace('.', "/").trim_start_matches('/')));
        path.is_file() && std::fs::read(path).is_ok_and(|bytes| crc32fast::hash(&bytes) == checksum)
    };
    let is_named = std::path::absolute(entry).is_ok_and(|path| path.file_name().is_some_and(|name| name == key));
    is_named && entry.is_dir() && section.class_checksums.iter().all(is_unchanged)
}
