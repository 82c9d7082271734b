//! Where the machine code that goes with a profile is kept: in the user's cache directory, under the profile's path.

use std::path::{Path, PathBuf};

use vm::jit::{Bytes, Jit};
use vm::{Running, Vm};

use super::cache::{Entry, Shelf};
use super::identity;

static IMAGES: Shelf = Shelf { prefix: "image-", most_files: 256, largest_file: 256 << 20, most_bytes: 1 << 30 };

pub struct ImageFile {
    entry: Entry,
    profile: PathBuf,
}

impl ImageFile {
    /// Has the VM save its code, and restore what earlier runs with this profile saved. Deleting the profile starts afresh.
    pub fn open(t: &Running, directory: &Path, profile: PathBuf) -> Option<ImageFile> {
        let jit = Jit::of(t.vm());
        let home = &t.vm().config.java_home;
        let key = (
            identity::of_build()?,
            vm::jit::processor_features()?,
            home,
            identity::of_library(home)?,
            jit.options().code_key(),
            &profile,
        );
        let entry = Entry::new(&IMAGES, directory, format!("{key:?}"));
        let file = t.blocked(|| profile.exists().then(|| entry.read())?);
        // SAFETY: the cache has checked the bytes against the key, which names the build, the features and the options.
        unsafe { jit.open_image(t, file.map(Bytes::new)) };
        Some(ImageFile { entry, profile })
    }

    /// Writes the file if the VM has anything new for it.
    pub fn save(&self, vm: &Vm) {
        if self.profile.exists()
            && let Some(parts) = Jit::of(vm).export_image()
        {
            self.entry.write(|| Some(parts));
        }
    }
}
