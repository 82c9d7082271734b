//! The system's time zone, which Java needs by name.

use std::fs;
use std::path::Path;

use vm::native::Binding;
use vm::{JResult, Obj, Running, natives, string};

use super::os::os_string;

pub static NATIVES: &[Binding] = natives!("java/util/TimeZone" {
    "getSystemTimeZoneID(Ljava/lang/String;)Ljava/lang/String;" => zone_name,
    "getSystemGMTOffsetID()Ljava/lang/String;" => zone_offset,
});

/// Entries of the zone database that repeat others, under names that Java does not have.
const NOT_ZONES: [&str; 5] = ["localtime", "posix", "posixrules", "right", "ROC"];

fn zone_name(t: &Running) -> JResult<Option<Obj<'_>>> {
    let given = std::env::var("TZ").ok().filter(|zone| !zone.is_empty());
    let zone = given.or_else(|| t.waiting(|| configured_zone(Path::new("/"))));
    zone.map(|zone| os_string(t, zone.trim_start_matches(':').trim_start_matches("posix/"))).transpose()
}

/// The name of the zone in `/etc/localtime`, which is a link into the database or a copy from it.
fn configured_zone(root: &Path) -> Option<String> {
    let local = root.join("etc/localtime");
    let database = root.join("usr/share/zoneinfo");
    let name_in = |path: &Path| Some(path.to_str()?.split_once("zoneinfo/")?.1.to_owned());
    let linked = || name_in(&local.read_link().ok()?).or_else(|| name_in(&local.canonicalize().ok()?));
    linked().or_else(|| {
        let named = fs::read_to_string(root.join("etc/timezone")).ok().map(|name| name.trim().to_owned());
        let Ok(rules) = fs::read(&local) else { return named };
        let has_rules = |name: &String| is_copy(&database.join(name), &rules);
        // Many names have the same rules. `/etc/timezone` may tell which is meant, or may be left from an image.
        let likely = named.clone().into_iter().chain(["UTC".to_owned()]).find(has_rules);
        let found = || name_in(&find_copy(&database, &rules)?);
        likely.or_else(found).or_else(|| named.filter(|name| !is_utc(name)))
    })
}

/// Images say this by default, so it tells less than the offset in a file that was mounted over theirs.
fn is_utc(name: &str) -> bool {
    matches!(name, "UTC" | "Etc/UTC")
}

fn is_copy(file: &Path, rules: &[u8]) -> bool {
    let has_length = file.metadata().is_ok_and(|status| status.len() == rules.len() as u64);
    has_length && fs::read(file).is_ok_and(|contents| contents == rules)
}

/// Links are passed over, since they are the older names.
fn find_copy(directory: &Path, rules: &[u8]) -> Option<std::path::PathBuf> {
    let mut entries = Vec::from_iter(directory.read_dir().ok()?.flatten());
    entries.retain(|entry| !NOT_ZONES.iter().any(|name| entry.file_name() == *name));
    entries.sort_by_key(fs::DirEntry::file_name);
    entries.iter().find_map(|entry| match entry.file_type().ok()? {
        kind if kind.is_dir() => find_copy(&entry.path(), rules),
        kind => Some(entry.path()).filter(|file| kind.is_file() && is_copy(file, rules)),
    })
}

/// The present offset, for a zone that Java does not know by name.
fn zone_offset(t: &Running) -> JResult<Obj<'_>> {
    // SAFETY: zeros are a valid `tm`, and both pointers are to locals.
    let minutes = unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut local);
        local.tm_gmtoff / 60
    };
    let sign = if minutes < 0 { '-' } else { '+' };
    let offset = format!("GMT{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60);
    string::new(t, if minutes == 0 { "GMT" } else { &offset })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn names_a_copied_or_linked_zone() {
        let root = std::env::temp_dir().join(format!("tierup-zones-{}", std::process::id()));
        let write = |path: &str, text: &str| {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        };
        write("usr/share/zoneinfo/posixrules", "east");
        write("usr/share/zoneinfo/Etc/UTC", "zero");
        write("usr/share/zoneinfo/Europe/Oslo", "east");
        symlink("Europe/Oslo", root.join("usr/share/zoneinfo/Arctic")).unwrap();

        write("etc/localtime", "east");
        assert_eq!(configured_zone(&root).as_deref(), Some("Europe/Oslo"));
        write("etc/timezone", "Etc/UTC\n");
        assert_eq!(configured_zone(&root).as_deref(), Some("Europe/Oslo"));
        write("etc/localtime", "west");
        assert_eq!(configured_zone(&root), None);
        write("etc/timezone", "America/Lima\n");
        assert_eq!(configured_zone(&root).as_deref(), Some("America/Lima"));

        fs::remove_file(root.join("etc/localtime")).unwrap();
        symlink("../usr/share/zoneinfo/Etc/UTC", root.join("etc/static")).unwrap();
        symlink("static", root.join("etc/localtime")).unwrap();
        assert_eq!(configured_zone(&root).as_deref(), Some("Etc/UTC"));
        fs::remove_dir_all(&root).unwrap();
    }
}
