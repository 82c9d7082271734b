//! The JARs and directories that agents have appended to the boot loader's search.
//!
//! They are read without Java, since the boot loader is asked for the very classes that Java would read them with.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use bytecode::Bytes;
use dex::{Archive, Source};
use rustc_hash::FxHashSet;
use vm::{Lock, Running, class, package_of};

#[derive(Default)]
struct BootPath(Lock<Vec<Arc<Entry>>>);

struct Entry {
    path: String,
    /// `None` for a directory.
    jar: Option<Jar>,
}

struct Jar {
    archive: Archive,
    /// The boot loader is asked for nearly every class, so a miss must be quick.
    class_files: FxHashSet<Box<[u8]>>,
}

impl Entry {
    fn open(path: &str) -> io::Result<Entry> {
        let file = File::open(path)?;
        if file.metadata()?.is_dir() {
            return Ok(Entry { path: path.to_owned(), jar: None });
        }
        let archive = Archive::open(Source::File(file))?;
        let names = archive.entries().map(|entry| entry.name);
        let class_files = names.filter(|name| name.ends_with(b".class")).map(Box::from).collect();
        Ok(Entry { path: path.to_owned(), jar: Some(Jar { archive, class_files }) })
    }

    fn read(&self, name: &str) -> Option<Bytes> {
        match &self.jar {
            None => fs::read(Path::new(&self.path).join(name)).ok().map(Bytes::new),
            Some(jar) if jar.class_files.contains(name.as_bytes()) => jar.archive.read(jar.archive.find(name)?).ok(),
            Some(_) => None,
        }
    }
}

pub fn append(t: &Running, path: &str) -> io::Result<()> {
    let entry = t.blocked(|| Entry::open(path))?;
    t.vm().extension::<BootPath>().0.lock().push(Arc::new(entry));
    Ok(())
}

/// The file of the class with this internal name, and the path of the entry that has it.
pub(super) fn find(t: &Running, name: &str) -> Option<(Bytes, String)> {
    let is_in_module = || t.scope(|t| class::named_module(t, t.vm().classes.boot_loader(), package_of(name)).is_some());
    if !bytecode::is_class_name(name) || is_in_module() {
        return None;
    }
    let entries = t.vm().extension::<BootPath>().0.lock().clone();
    let file_name = format!("{name}.class");
    entries.iter().find_map(|entry| Some((entry.read(&file_name)?, entry.path.clone())))
}
