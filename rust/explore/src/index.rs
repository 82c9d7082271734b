//! The entries of a class path, and where each of its classes is. The first entry that has a class wins.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytecode::{Access, Bytes, ClassDef, ClassError, ClassFacts, Code, Hierarchy, MethodDef, Name};
use dex::{Archive, Container, DexFile, Entry, Source};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct ClassPath(Vec<Part>);

enum Part {
    Dex(Arc<DexFile>),
    Jar(Archive),
    /// A file in a directory, with its name from the directory's root.
    File(String, PathBuf),
}

impl ClassPath {
    /// Appends a directory, a JAR, an APK or a DEX file.
    pub fn add(&mut self, path: &Path) -> io::Result<()> {
        if path.is_dir() {
            return self.add_directory(path, "");
        }
        let container = Container::read(Source::File(File::open(path)?));
        let container = container.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
        if container.has_class_files {
            self.0.push(Part::Jar(Archive::open(Source::File(File::open(path)?))?));
        }
        self.0.extend(container.files.into_iter().map(Part::Dex));
        Ok(())
    }

    fn add_directory(&mut self, path: &Path, prefix: &str) -> io::Result<()> {
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            if entry.file_type()?.is_dir() {
                self.add_directory(&entry.path(), &format!("{name}/"))?;
            } else if class_in(&name).is_some() {
                self.0.push(Part::File(name, entry.path()));
            }
        }
        Ok(())
    }

    pub fn index(&self) -> Index<'_> {
        let mut places = BTreeMap::new();
        for part in self.0.iter().rev() {
            match part {
                Part::Dex(file) => places.extend(file.class_names().map(|name| (name, Place::Dex(file)))),
                Part::Jar(archive) => places.extend(archive.entries().filter_map(|entry| {
                    Some((class_in(str::from_utf8(entry.name).ok()?)?, Place::Jar(archive, entry)))
                })),
                Part::File(name, path) => places.extend(class_in(name).map(|name| (name, Place::File(path)))),
            }
        }
        Index { class_path: self, places, facts: RefCell::default() }
    }
}

/// The class that a loader would look for in the file of this name.
fn class_in(file_name: &str) -> Option<&str> {
    file_name.strip_suffix(".class").filter(|name| !name.starts_with("META-INF/") && *name != "module-info")
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Dex(&'a Arc<DexFile>),
    Jar(&'a Archive, Entry<'a>),
    File(&'a Path),
}

/// Classes go by their internal names.
pub struct Index<'a> {
    class_path: &'a ClassPath,
    places: BTreeMap<&'a str, Place<'a>>,
    /// What verifiers have been told.
    facts: RefCell<FxHashMap<Name, ClassFacts>>,
}

impl<'a> Index<'a> {
    /// In order.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.places.keys().copied()
    }

    pub(crate) fn dex_files(&self) -> impl Iterator<Item = &'a DexFile> {
        self.class_path.0.iter().filter_map(|part| if let Part::Dex(file) = part { Some(&**file) } else { None })
    }

    pub(crate) fn is_dex(&self, name: &str) -> bool {
        matches!(self.places.get(name), Some(Place::Dex(_)))
    }

    pub(crate) fn read(&self, name: &str) -> Result<ClassDef, ClassError> {
        let missing = || ClassError::Missing(name.into());
        let file = match *self.places.get(name).ok_or_else(missing)? {
            Place::Dex(file) => return dex::find_class(file, name).ok_or_else(missing)?,
            Place::Jar(archive, entry) => archive.read(entry),
            Place::File(path) => fs::read(path).map(Bytes::new),
        };
        classfile::parse(file.map_err(|error| ClassError::Format(error.to_string()))?, false)
    }

    /// Like [`Index::read`], and adds to `faults` why the class cannot be read.
    pub(crate) fn class(&self, name: &str, faults: &mut Vec<String>) -> Option<ClassDef> {
        self.read(name).map_err(|error| faults.push(format!("{}: {error}", name.replace('/', ".")))).ok()
    }

    /// Visits the code of each method of a class, and adds to `faults` what does not verify.
    pub(crate) fn for_each_body(
        &self,
        class: &ClassDef,
        faults: &mut Vec<String>,
        mut visit: impl FnMut(&MethodDef, Code),
    ) {
        let hierarchy = &mut Lenient(self);
        if let Err(error) = class.body.verify(class, hierarchy) {
            return faults.push(error.to_string());
        }
        for (index, method) in class.methods.iter().enumerate().filter(|(_, method)| method.has_code()) {
            match class.body.translate(class, index, hierarchy) {
                Ok(code) => visit(method, code),
                Err(error) => faults.push(error.to_string()),
            }
        }
    }
}

/// Answers a verifier from the class path alone. Any other class passes for an interface, which takes every reference.
struct Lenient<'a>(&'a Index<'a>);

impl Hierarchy for Lenient<'_> {
    fn class(&mut self, name: &str) -> Result<ClassFacts, ClassError> {
        let read = || match self.0.read(name) {
            Ok(class) => {
                ClassFacts { superclass: class.superclass, is_interface: class.access.contains(Access::INTERFACE) }
            }
            Err(_) => ClassFacts { superclass: None, is_interface: true },
        };
        Ok(self.0.facts.borrow_mut().entry(name.into()).or_insert_with(read).clone())
    }

    fn is_foreign_protected(&mut self, _: &str, _: &str, _: &str) -> Result<bool, ClassError> {
        Ok(false)
    }
}
