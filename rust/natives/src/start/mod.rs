//! Starting a VM from a boot snapshot, and with the machine code of an earlier run (`image`).
//!
//! A snapshot is taken of a scratch VM that knows nothing of any one program. Whatever the library
//! reads while it boots is either part of the snapshot's key, or is put right by [`adapt`]. The start
//! that takes a snapshot also restores it, so the first run is like every other.

mod cache;
mod identity;
mod image;

use std::path::Path;
use std::sync::Arc;

use vm::jit::{Bytes, Options};
use vm::{BootError, Config, JResult, Obj, Running, Stress, Thread, args, call, library, snapshot, string};

use self::cache::{Entry, Shelf};
pub use self::image::ImageFile;
use crate::lang::{management, properties, thread};
use crate::system::{is_appending, machine};

static SNAPSHOTS: Shelf = Shelf { prefix: "boot-", most_files: 16, largest_file: 16 << 20, most_bytes: u64::MAX };

/// The library's namespaces. A property in one of them may change the boot in any way, unless it is listed below.
const NAMESPACES: &[&str] =
    &["file", "java", "jdk", "line", "native", "os", "path", "stderr", "stdin", "stdout", "sun", "user"];

/// The boot only keeps their values, or what follows from them.
const KEYED: &[&str] = &[
    "file.encoding",
    "line.separator",
    "stderr.encoding",
    "stdin.encoding",
    "stdout.encoding",
    "user.country",
    "user.language",
];

/// The boot does not read them, apart from the class path.
const LATE: &[&str] =
    &["java.awt.headless", "java.class.path", "sun.java.command", "sun.java.launcher", "user.timezone"];

/// Not a seed that a program is likely to have, whose identity hashes would then repeat the boot's.
const SCRATCH_SEED: u64 = 0x6a09_e667_f3bc_c908;

fn is_late(property: &str) -> bool {
    LATE.contains(&property) || !property.split_once('.').is_some_and(|(first, _)| NAMESPACES.contains(&first))
}

/// Like [`vm::boot`], but faster if `directory` has a snapshot or can be given one.
pub fn start(config: Config, options: &Options, directory: &Path) -> Result<Arc<Thread>, BootError> {
    let restored = snapshot_for(&config, directory).and_then(|snapshot| {
        // SAFETY: the cache has checked the bytes against the key, which names the build and the library.
        unsafe { vm::restore(config.clone(), options, snapshot.as_ref(), adapt) }.ok()
    });
    restored.map_or_else(|| vm::boot(config, options), Ok)
}

fn snapshot_for(config: &Config, directory: &Path) -> Option<Bytes> {
    let early = Vec::from_iter(config.properties.iter().filter(|(name, _)| !is_late(name)).cloned());
    if config.flags.system_assertions || !early.iter().all(|(name, _)| KEYED.contains(&&**name)) {
        return None;
    }
    let home = &config.java_home;
    let key = (
        identity::of_build()?,
        home,
        identity::of_library(home)?,
        &early,
        properties::of_platform(),
        properties::library_path(),
        machine::processor_count(&config.flags),
    );
    let entry = Entry::new(&SNAPSHOTS, directory, format!("{key:?}"));
    entry.read().map(Bytes::new).or_else(|| {
        let stress = Stress::default();
        let scratch = Config { properties: early, seed: SCRATCH_SEED, stress, ..config.clone() };
        entry.write(|| Some(vec![take(scratch)?]))?.pop().map(Bytes::new)
    })
}

fn take(config: Config) -> Option<Vec<u8>> {
    let main = vm::boot(config, &Options::default()).ok()?;
    let snapshot = main.enter(|t| {
        set_working_directory(t, "").ok()?;
        application_loader(t).ok()?.set("ucp", None::<Obj>);
        snapshot::take(t)
    });
    // SAFETY: the thread has left the VM, and nobody else has it.
    unsafe { main.detach() };
    vm::close(main.vm(), vm::CLOSE_PATIENCE);
    snapshot
}

/// Gives a restored VM what is its own.
fn adapt(t: &Running) -> JResult<()> {
    set_working_directory(t, &properties::working_directory(t)?)?;
    let vm_class = library::class(t, "jdk/internal/misc/VM")?;
    library::set_static(t, vm_class, "directMemory", t.vm().heap.stats().max as i64);
    for (number, name) in (0..).zip(["in", "out", "err"]) {
        static_object(t, "java/io/FileDescriptor", name)?.set("append", is_appending(t, number));
    }
    thread::resume_ids(t)?;
    management::note_restored(t);

    let tables =
        [static_object(t, "java/lang/System", "props")?, static_object(t, "jdk/internal/misc/VM", "savedProps")?];
    let mut class_path = string::new(t, "")?;
    for (name, value) in t.vm().config.properties.iter().filter(|(name, _)| is_late(name)) {
        let key = string::new(t, name)?;
        let value = string::new(t, value)?;
        for table in tables {
            call::on::<Option<Obj>>(
                t,
                table,
                "put(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;",
                args![key, value],
            )?;
        }
        class_path = if name == "java.class.path" { value } else { class_path };
    }
    let search_path =
        library::construct(t, "jdk/internal/loader/URLClassPath", "(Ljava/lang/String;Z)V", args![class_path, false])?;
    application_loader(t)?.set("ucp", search_path);
    Ok(())
}

fn static_object<'t>(t: &'t Running, class: &str, field: &str) -> JResult<Obj<'t>> {
    library::get_static::<Option<Obj>>(t, library::class(t, class)?, field).ok_or_else(|| t.throw_null_pointer())
}

fn application_loader(t: &Running) -> JResult<Obj<'_>> {
    static_object(t, "jdk/internal/loader/ClassLoaders", "APP_LOADER")
}

/// Changes the one string that every holder of `user.dir` shares. Nothing has used it as a key.
fn set_working_directory(t: &Running, path: &str) -> JResult<()> {
    let shared = static_object(t, "jdk/internal/util/StaticProperty", "USER_DIR")?;
    let new = string::new(t, path)?;
    for field in new.class().fields.iter().filter(|field| !field.is_static()) {
        shared.store(field, new.load(field));
    }
    Ok(())
}
