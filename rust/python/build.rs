//! Options for linking the extension.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Boot snapshots are keyed by the extension's build id, which not every linker adds unasked.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id=sha1");
    // Every JIT exports gdb's list under the same name. This keeps ours from using that of another in the process.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
}
