//! Class files: format checks, both verifiers and translation.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(class) = classfile::parse(bytecode::Bytes::new(data.to_vec()), false) {
        tierup_fuzz::exercise(&class);
    }
});
