//! The functions or the classes of one VM that gdb knows of.
//!
//! For each file that it is given, gdb does work in proportion to the number that it has. So an item starts in a file
//! of its own, and small files are merged from time to time. Removing an item rewrites its file.
//!
//! gdb looks for its breakpoints anew whenever a file is added, and never when one goes. So a file always goes just
//! before its successor comes: then gdb never misses code that still exists, and takes its breakpoints out of code that
//! is about to be freed.

use crate::description::{Class, Function};
use crate::elf::Image;
use crate::gdb::Registration;
use crate::{classes, functions};

/// Files with fewer items than this are merged once they have as many together.
const FULL_FILE: usize = 64;

pub struct Catalog<T> {
    files: Vec<File<T>>,
    describe: fn(&mut Image, &T),
}

struct File<T> {
    items: Vec<T>,
    _registration: Option<Registration>,
}

impl Default for Catalog<Function> {
    fn default() -> Self {
        Catalog { files: Vec::new(), describe: functions::add }
    }
}

impl Default for Catalog<Class> {
    fn default() -> Self {
        Catalog { files: Vec::new(), describe: classes::add }
    }
}

impl<T> Drop for Catalog<T> {
    fn drop(&mut self) {
        self.files.clear();
        // A file with nothing in it is enough to make gdb look for its breakpoints.
        self.register(Vec::new());
    }
}

impl<T> Catalog<T> {
    pub fn add(&mut self, items: impl IntoIterator<Item = T>) {
        let mut items = items.into_iter().peekable();
        while items.peek().is_some() {
            let mut batch = Vec::from_iter(items.by_ref().take(FULL_FILE));
            let is_small = |file: &File<T>| file.items.len() < FULL_FILE;
            let loose: usize = self.files.iter().filter(|file| is_small(file)).map(|file| file.items.len()).sum();
            if loose + batch.len() >= FULL_FILE {
                batch.extend(self.files.extract_if(.., |file| is_small(file)).flat_map(|file| file.items));
            }
            let file = self.register(batch);
            self.files.push(file);
        }
    }

    pub fn remove(&mut self, is_gone: impl Fn(&T) -> bool) {
        for file in std::mem::take(&mut self.files) {
            let file = if file.items.iter().any(&is_gone) {
                let File { mut items, _registration: registration } = file;
                drop(registration);
                items.retain(|item| !is_gone(item));
                self.register(items)
            } else {
                file
            };
            self.files.extend(Some(file).filter(|file| !file.items.is_empty()));
        }
    }

    pub fn items(&self) -> impl Iterator<Item = &T> {
        self.files.iter().flat_map(|file| &file.items)
    }

    fn register(&self, items: Vec<T>) -> File<T> {
        let mut image = Image::default();
        items.iter().for_each(|item| (self.describe)(&mut image, item));
        let bytes = image.write();
        // It would be a fault of this crate's, and no reason to end the program.
        debug_assert!(bytes.is_ok(), "{bytes:?}");
        File { items, _registration: bytes.ok().map(Registration::new) }
    }
}
