//! The resources of an APK whose zip directory lies, which the library's `ZipFile` would refuse.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};

use dex::{Archive, Container, Source};
use vm::native::Binding;
use vm::{JResult, Obj, Running, args, array, intercept, natives};

static INTERCEPTS: &[Binding] = natives!("java/util/zip/ZipFile$Source" {
    "initCEN(ILjava/util/zip/ZipCoder;)V" => index_directory,
});

/// The count of entries with which the library says that it has yet to read the directory.
const UNREAD: i32 = -1;

#[derive(Default)]
struct IsRepairing(AtomicBool);

/// Sees to it that Java can read the zip that `container` came from.
pub fn make_readable(t: &Running, container: &Container) -> JResult<()> {
    let is_repairing = &t.vm().extension::<IsRepairing>().0;
    if container.has_lies && !is_repairing.load(Ordering::Acquire) {
        intercept::bind(t, &INTERCEPTS[0])?;
        is_repairing.store(true, Ordering::Release);
    }
    Ok(())
}

/// Gives the library a true directory to index, in place of the one that it would read.
fn index_directory(t: &Running, this: Obj, mut count: i32, coder: Obj) -> JResult<()> {
    let path = this.get::<Option<Obj>>("zfile").and_then(|file| file.get::<Option<Obj>>("path")).map(Obj::text);
    if let Some(path) = path.filter(|_| count == UNREAD)
        && let Some((archive, directory)) = t.blocked(|| repair(&path))
    {
        this.set("cen", array::of(t, &directory)?);
        this.set("locpos", archive.prefix as i64);
        count = archive.entries().count() as i32;
    }
    intercept::call_body(t, &INTERCEPTS[0], args![this, count, coder])
}

/// `None` for any file but an APK that lies. The library judges those, and words their errors.
fn repair(path: &str) -> Option<(Archive, Vec<u8>)> {
    let archive = Archive::open(Source::File(File::open(path).ok()?)).ok()?;
    let directory =
        (archive.find("classes.dex").is_some() && archive.has_lies()).then(|| archive.repaired_directory())?;
    Some((archive, directory))
}
