//! Damaged class files never cause a panic, and whatever still verifies is sound register code.

use bytecode::{Bytes, ClassError, Declaration};
use tierup_classfile::parse;

use crate::support::Library;

const SUBJECTS: [&str; 6] = [
    "java/util/StringJoiner",
    "java/util/concurrent/FutureTask",
    "java/util/Timer",
    "java/util/zip/CRC32C",
    "java/lang/Runtime$Version",
    "java/io/PushbackInputStream",
];

/// Changes a few bytes of each subject many times, and counts the mutants that verify and that do not.
fn mutate(major: Option<u8>) -> (usize, usize) {
    let mut library = Library::open();
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut counts = (0, 0);
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % below
    };
    for name in SUBJECTS {
        let mut original = library.bytes(name).unwrap().to_vec();
        original[7] = major.unwrap_or(original[7]);
        for round in 0..2000 {
            let mut bytes = original.clone();
            // Most rounds spare the pool, so that they get as far as the verifier.
            let start = if round % 4 == 0 { 0 } else { bytes.len() / 2 };
            for _ in 0..=random(2) {
                let at = start + random(bytes.len() - start);
                bytes[at] = [random(202) as u8, bytes[at].wrapping_add(1), bytes[at].wrapping_sub(1)][random(3)];
            }
            let bytes = Bytes::new(bytes);
            match library.link(bytes.clone()) {
                Ok(_) => counts.0 += 1,
                Err(ClassError::Verify(_)) => counts.1 += 1,
                Err(_) => {}
            }
            let Ok(unchecked) = parse(bytes, true) else { continue };
            for method in 0..unchecked.methods.len() {
                let _ = unchecked.body.translate(&unchecked, method, &mut library);
                unchecked.body.explain_null(&unchecked, method, random(40) as u32);
                unchecked.body.metadata(Declaration::Method(method));
            }
        }
    }
    counts
}

#[test]
fn type_checking_admits_only_sound_code() {
    let (accepted, rejected) = mutate(None);
    assert!(accepted > 500 && rejected > 500, "{accepted} accepted, {rejected} rejected");
}

#[test]
fn inference_admits_only_sound_code() {
    let (accepted, rejected) = mutate(Some(49));
    assert!(accepted > 200 && rejected > 200, "{accepted} accepted, {rejected} rejected");
}

#[test]
fn every_truncation_is_a_format_error() {
    let bytes = Library::open().bytes(SUBJECTS[0]).unwrap();
    for length in 0..bytes.len() {
        assert!(matches!(parse(bytes.slice(0..length).unwrap(), false), Err(ClassError::Format(_))), "{length}");
    }
}
