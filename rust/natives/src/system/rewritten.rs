//! Zip files that are rewritten in place while they are open, as a build does to a JAR.
//!
//! `ZipFile` keeps the directory that it first read, and would take whatever now lies at an entry's offset for
//! that entry. So once the file has changed, an entry is given out only if it still has its checksum.

use vm::native::Binding;
use vm::{JResult, Obj, Running, args, call, intercept, library, natives};

use super::descriptor::Fd;

pub static NATIVES: &[Binding] = natives!("java/util/zip/ZipFile" {
    "getInputStream(Ljava/util/zip/ZipEntry;)Ljava/io/InputStream;" => open_entry,
});

fn open_entry<'t>(t: &'t Running, this: Obj, entry: Option<Obj>) -> JResult<Option<Obj<'t>>> {
    let stream: Option<Obj> = intercept::call_body(t, &NATIVES[0], args![this, entry])?;
    let (Some(stream), Some(true)) = (stream, has_changed(t, this)) else { return Ok(stream) };
    let contents: JResult<Obj> = call::on(t, stream, "readAllBytes()[B", &[]);
    let contents = match contents {
        Ok(contents) => Some(contents),
        Err(_) => t.catch_only("java/io/IOException").map(|_| None)?,
    };
    call::on::<()>(t, stream, "close()V", &[])?;
    let expected = recorded_checksum(t, this, entry)?;
    match contents.filter(|contents| Some(crc32fast::hash(&contents.to_vec::<u8>()).into()) == expected) {
        Some(contents) => library::construct(t, "java/io/ByteArrayInputStream", "([B)V", args![contents]).map(Some),
        None => {
            let path = this.get::<Option<Obj>>("filePath").map(Obj::text).unwrap_or_default();
            Err(t.throw("java/util/zip/ZipException", format!("{path} has changed since it was opened")))
        }
    }
}

/// The directory's, since the caller may have made or changed `entry`.
fn recorded_checksum(t: &Running, zip: Obj, entry: Option<Obj>) -> JResult<Option<i64>> {
    let name = entry.and_then(|entry| entry.get::<Option<Obj>>("name"));
    let look_up = library::class(t, "java/util/zip/ZipFile")?
        .method_named("getEntry(Ljava/lang/String;)Ljava/util/zip/ZipEntry;");
    Ok(call::method::<Option<Obj>>(t, look_up, args![zip, name])?.map(|recorded| recorded.get("crc")))
}

/// Whether the open file differs in size or time from when its directory was read. `None` if it is closed.
fn has_changed(t: &Running, zip: Obj) -> Option<bool> {
    fn follow<'t>(start: Obj<'t>, fields: &[&str]) -> Option<Obj<'t>> {
        fields.iter().try_fold(start, |object, field| object.get(field))
    }
    let source = follow(zip, &["res", "zsrc"])?;
    let then = follow(source, &["key", "attrs", "attrs"])?;
    let descriptor = Fd(follow(source, &["zfile", "fd"])?.get("fd")).get(t).ok()?;
    let now = rustix::fs::fstat(&*descriptor).ok()?;
    let version = (now.st_size, now.st_mtime, now.st_mtime_nsec as i64);
    Some(version != (then.get("st_size"), then.get("st_mtime_sec"), then.get("st_mtime_nsec")))
}
