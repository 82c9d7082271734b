//! What a VM's programs may reach outside it. This guards against accidents, such as a library that
//! phones home, and is no security boundary: `Unsafe` can do anything that the process can.

use std::path::{Path, PathBuf};

use vm::{JResult, Lock, Running, Vm};

/// What is denied. Java gets a `SecurityException` for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    /// All files, but for reading the JDK and the class path.
    pub deny_files: bool,
    /// Sockets and the lookup of names.
    pub deny_network: bool,
    /// Starting and ending processes.
    pub deny_processes: bool,
    /// Loading native libraries, but for the JDK's. Each of the others implies it, since C could get round them.
    pub deny_native: bool,
}

#[derive(Default)]
struct Current {
    policy: Lock<Policy>,
    /// Resolved paths. Whatever is below one is readable too.
    readable: Lock<Vec<PathBuf>>,
}

/// The library seeds `SecureRandom` from these.
const ENTROPY: [&str; 2] = ["/dev/random", "/dev/urandom"];

impl Policy {
    /// Puts the policy in force. What is open already stays usable.
    pub fn apply(self, vm: &Vm) {
        *vm.extension::<Current>().policy.lock() = self;
        let class_path = vm.config.properties.iter().filter(|(key, _)| key == "java.class.path");
        let entries = class_path.flat_map(|(_, path)| path.split(':')).filter(|entry| !entry.is_empty());
        for path in entries.chain(ENTROPY).map(Path::new).chain([&*vm.config.java_home]) {
            Policy::allow_reading(vm, path);
        }
    }

    /// Keeps a file or directory readable, such as a new entry of the class path.
    pub fn allow_reading(vm: &Vm, path: &Path) {
        vm.extension::<Current>().readable.lock().push(resolve(path));
    }

    fn of(t: &Running) -> Policy {
        *t.vm().extension::<Current>().policy.lock()
    }
}

/// An absolute path with no links in the part that exists, and no `.` or `..`.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let existing = |prefix: &Path| Some((prefix.canonicalize().ok()?, path.strip_prefix(prefix).ok()?));
    let (mut resolved, rest) = path.ancestors().find_map(existing).unwrap_or((PathBuf::new(), &path));
    for name in rest {
        if name == ".." {
            resolved.pop();
        } else if name != "." {
            resolved.push(name);
        }
    }
    resolved
}

fn check(t: &Running, is_denied: bool, kind: &str, action: impl FnOnce() -> String) -> JResult<()> {
    if !is_denied {
        return Ok(());
    }
    Err(t.throw("java/lang/SecurityException", format!("cannot {}: this VM denies \"{kind}\"", action())))
}

pub fn check_read(t: &Running, path: &Path) -> JResult<()> {
    let is_readable = || {
        // The path as written counts too, since a JDK's files may be links to elsewhere.
        let is_plain = path.is_absolute() && path.iter().all(|name| name != "..");
        let resolved = resolve(path);
        let current = t.vm().extension::<Current>();
        let readable = current.readable.lock();
        readable.iter().any(|root| resolved.starts_with(root) || is_plain && path.starts_with(root))
    };
    check(t, Policy::of(t).deny_files && !is_readable(), "files", || format!("read {}", path.display()))
}

pub fn check_write(t: &Running, path: &Path) -> JResult<()> {
    check(t, Policy::of(t).deny_files, "files", || format!("change {}", path.display()))
}

pub fn check_network(t: &Running, action: &str) -> JResult<()> {
    check(t, Policy::of(t).deny_network, "network", || action.to_owned())
}

pub fn check_processes(t: &Running, action: &str) -> JResult<()> {
    check(t, Policy::of(t).deny_processes, "processes", || action.to_owned())
}

/// `name` is of a library that is not the JDK's.
pub fn check_library(t: &Running, name: &str) -> JResult<()> {
    check(t, Policy::of(t) != Policy::default(), "native", || format!("load {name}"))
}
