//! The short way from a profile's file to the VM, for the usual case: a whole file in our own format,
//! whose JARs and directories are all on the class path and unchanged.
//!
//! Importing `tierup._profile` would cost a short run more than the profile gains. It still judges every other
//! case, so whatever is in doubt here gives `None`.

use std::path::{Path, PathBuf};

use vm::jit::{SavedMethod, SavedProfile};

use super::checksums;
use super::document::{Document, LIBRARY, MAX_BYTES, Method, Section};
use super::text::Text;

pub fn read(path: &Path, classpath: &[PathBuf]) -> Option<SavedProfile> {
    path.metadata().ok().filter(|status| status.is_file() && status.len() <= MAX_BYTES as u64)?;
    let document = Document::read(&std::fs::read(path).ok()?).ok()?;
    let jars = Vec::from_iter(classpath.iter().filter_map(|entry| checksums::of_jar(entry).ok()));
    let is_current = |(key, section): &(Text, Section)| match (section.checksum, key.as_str()) {
        (Some(checksum), _) => jars.contains(&checksum),
        (None, Some(LIBRARY)) => true,
        (None, Some(key)) => classpath.iter().any(|entry| is_directory_of(entry, key, section)),
        (None, None) => false,
    };
    if !document.containers.iter().all(is_current) {
        return None;
    }

    let mut methods = Vec::new();
    let mut classes = Vec::new();
    for (_, section) in document.containers {
        classes.extend(section.classes.into_iter().map(String::from));
        methods.extend(section.methods.into_iter().map(|(name, method)| saved_method(name, method)));
    }
    let order = Vec::from_iter(document.order.into_iter().map(|(_, method)| method.into()));
    Some(SavedProfile::arrange(methods, &order, classes))
}

pub fn saved_method(name: Text, Method(flags, sites): Method) -> SavedMethod {
    SavedMethod { name: name.into(), flags, sites: sites.into() }
}

fn is_directory_of(entry: &Path, key: &str, section: &Section) -> bool {
    let is_unchanged = |(class, checksum): &(Text, u32)| {
        class.as_str().and_then(|class| checksums::of_class(entry, class).ok()?) == Some(*checksum)
    };
    let is_named = std::path::absolute(entry).is_ok_and(|path| path.file_name().is_some_and(|name| name == key));
    is_named && entry.is_dir() && section.class_checksums.iter().all(is_unchanged)
}
