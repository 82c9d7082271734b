//! Boot snapshots are keyed by the extension's build id, which not every linker adds unasked.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id=sha1");
}
