//! The system properties that the library starts with. Text is UTF-8 whatever the locale.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use vm::native::Binding;
use vm::{JResult, Obj, Running, array, class, library, natives, string};

use super::string_array;
use crate::system::directory;

pub static NATIVES: &[Binding] = natives!("jdk/internal/util/SystemProps$Raw" {
    "vmProperties()[Ljava/lang/String;" => vm_properties,
    "platformProperties()[Ljava/lang/String;" => platform_properties,
});

/// Keys and values in turn. A later one wins, so the user's come last.
fn vm_properties(t: &Running) -> JResult<Obj<'_>> {
    let home = t.vm().config.java_home.to_string_lossy();
    let libraries = format!("{home}/lib");
    let defaults = [
        ("java.home", &*home),
        ("java.class.path", ""),
        ("java.library.path", &library_path()),
        ("sun.boot.library.path", &libraries),
        ("java.vm.name", "tierup"),
        ("java.vm.vendor", "tierup"),
        ("java.vm.version", env!("CARGO_PKG_VERSION")),
        ("java.vm.info", "mixed mode"),
        ("java.vm.specification.name", "Java Virtual Machine Specification"),
        ("java.vm.specification.vendor", "Oracle Corporation"),
        ("java.vm.specification.version", "25"),
        ("jdk.debug", "release"),
        ("sun.management.compiler", "tierup on Cranelift"),
        // Otherwise a library that wants its own agent starts a second JVM, to attach to this one from outside.
        ("jdk.attach.allowAttachSelf", "true"),
        // Reflection through method handles costs a million bytecodes before its first call.
        ("jdk.reflect.useNativeAccessorOnly", "true"),
    ];
    let given = t.vm().config.properties.iter().map(|(key, value)| (&**key, &**value));
    string_array(t, &Vec::from_iter(defaults.into_iter().chain(given).flat_map(<[&str; 2]>::from)))
}

/// Where `System.loadLibrary` looks, unless the property is given.
pub fn library_path() -> String {
    const SYSTEM: &str = "/usr/java/packages/lib:/usr/lib64:/lib64:/lib:/usr/lib";
    std::env::var("LD_LIBRARY_PATH").map_or(SYSTEM.to_owned(), |first| format!("{first}:{SYSTEM}"))
}

pub fn working_directory(t: &Running) -> JResult<String> {
    let fail = |error| t.throw("java/lang/Error", format!("Could not determine current working directory: {error}"));
    Ok(directory::at_start(t).map_err(fail)?.to_string_lossy().into_owned())
}

/// An array with each value at the index that the library's constant `_NAME_NDX` gives.
fn platform_properties(t: &Running) -> JResult<Obj<'_>> {
    let class = library::class(t, "jdk/internal/util/SystemProps$Raw")?;
    let array = array::new(t, class::array_of(t, t.known().string)?, library::get_static(t, class, "FIXED_LENGTH"))?;
    let values = of_platform().into_iter().chain([("user_dir", working_directory(t)?)]);
    for (name, value) in values.filter(|(_, value)| !value.is_empty()) {
        array.set_element(
            library::get_static::<i32>(t, class, &format!("_{name}_NDX")) as usize,
            string::new(t, &value)?,
        );
    }
    Ok(array)
}

/// All but the working directory.
pub fn of_platform() -> Vec<(&'static str, String)> {
    let (system, release) = operating_system();
    let (user, home) = account();
    let display = locale("LC_MESSAGES");
    let format = locale("LC_CTYPE");
    let is_little_endian = cfg!(target_endian = "little");
    let values = [
        ("display_language", &*display.0),
        ("display_country", &display.1),
        ("format_language", &format.0),
        ("format_country", &format.1),
        ("file_separator", "/"),
        ("path_separator", ":"),
        ("line_separator", "\n"),
        ("java_io_tmpdir", "/tmp"),
        ("native_encoding", "UTF-8"),
        ("sun_jnu_encoding", "UTF-8"),
        ("os_arch", if cfg!(target_arch = "x86_64") { "amd64" } else { std::env::consts::ARCH }),
        ("os_name", &system),
        ("os_version", &release),
        ("sun_arch_data_model", "64"),
        ("sun_cpu_endian", if is_little_endian { "little" } else { "big" }),
        ("sun_io_unicode_encoding", if is_little_endian { "UnicodeLittle" } else { "UnicodeBig" }),
        ("user_home", &home),
        ("user_name", &user),
    ];
    values.map(|(name, value)| (name, value.to_owned())).into()
}

/// The language and country that the environment sets for a category.
fn locale(category: &str) -> (String, String) {
    let setting = ["LC_ALL", category, "LANG"].into_iter().flat_map(std::env::var).find(|value| !value.is_empty());
    let usable = setting.filter(|setting| setting == "C.UTF-8" || is_locale_installed());
    let (language, country) = parse_locale(usable.as_deref().unwrap_or("C"));
    (language.to_owned(), country.to_owned())
}

/// Whether the system has all that the environment names. If not, a C program stays in the locale `C`.
fn is_locale_installed() -> bool {
    // SAFETY: the name is a C string, and the new locale is freed without being used.
    unsafe {
        let locale = libc::newlocale(libc::LC_ALL_MASK, c"".as_ptr(), std::ptr::null_mut());
        if !locale.is_null() {
            libc::freelocale(locale);
        }
        !locale.is_null()
    }
}

/// Splits `language[_COUNTRY][.encoding][@variant]`.
fn parse_locale(setting: &str) -> (&str, &str) {
    if matches!(setting, "C" | "POSIX") {
        return ("en", "US");
    }
    match setting.split(['.', '@']).next() {
        None | Some("" | "C" | "POSIX") => ("en", ""),
        Some(name) => name.split_once('_').unwrap_or((name, "")),
    }
}

/// # Safety
/// `text` is a C string.
unsafe fn owned(text: *const c_char) -> String {
    // SAFETY: passed on.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// Its name and release.
fn operating_system() -> (String, String) {
    let mut names = MaybeUninit::<libc::utsname>::zeroed();
    // SAFETY: the record is writable, and holds C strings whether or not the call fills it.
    unsafe {
        libc::uname(names.as_mut_ptr());
        let names = names.assume_init_ref();
        (owned(names.sysname.as_ptr()), owned(names.release.as_ptr()))
    }
}

/// The user's name and home directory.
fn account() -> (String, String) {
    let mut entry = MaybeUninit::<libc::passwd>::uninit();
    let mut found = std::ptr::null_mut();
    let mut buffer = [0; 4096];
    // SAFETY: the buffers are writable, and `found` is null or points to the filled entry.
    let listed = unsafe {
        libc::getpwuid_r(libc::getuid(), entry.as_mut_ptr(), buffer.as_mut_ptr(), buffer.len(), &mut found);
        found.as_ref().map(|entry| (owned(entry.pw_name), owned(entry.pw_dir)))
    };
    listed.unwrap_or_else(|| ("?".to_owned(), std::env::var("HOME").unwrap_or_else(|_| "?".to_owned())))
}

#[cfg(test)]
mod tests {
    use super::parse_locale;

    #[test]
    fn parses_locale_settings() {
        assert_eq!(parse_locale("de_AT.UTF-8@euro"), ("de", "AT"));
        assert_eq!(parse_locale("fr"), ("fr", ""));
        assert_eq!(parse_locale("C.UTF-8"), ("en", ""));
        assert_eq!(parse_locale("POSIX"), ("en", "US"));
    }
}
