//! The interpreter's handlers end in tail calls, which only an optimised build turns into jumps.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "0" || level == "1") {
        println!("cargo::error=the interpreter needs opt-level 2 or higher");
    }
}
