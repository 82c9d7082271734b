//! A saved verdict stands in for the checks only among the classes that they saw.

use std::sync::Arc;

use bytecode::{Bytes, ClassError};
use tierup_classfile::{SavedVerdict, Verdict, parse_with_verdict};

use crate::support::Library;

/// It throws exceptions, so that verifying it asks for their superclasses.
const SUBJECT: &str = "java/util/ArrayList";

/// Loads and links a file in a run of its own, and returns the classes that were asked for.
fn link(library: &mut Library, bytes: Bytes, verdict: &Arc<Verdict>) -> Result<Vec<String>, ClassError> {
    let class = parse_with_verdict(bytes, verdict.clone())?;
    library.current = class.name.to_string();
    class.body.verify(&class, library)?;
    Ok(std::mem::take(&mut library.asked))
}

fn in_next_run(verdict: &Verdict) -> Arc<Verdict> {
    let file = postcard::to_stdvec(&verdict.save().unwrap()).unwrap();
    Arc::new(postcard::from_bytes::<SavedVerdict>(&file).unwrap().into())
}

fn replace(bytes: &[u8], from: &[u8], to: &[u8]) -> Bytes {
    let start = bytes.windows(from.len()).position(|window| window == from).unwrap();
    Bytes::new([&bytes[..start], to, &bytes[start + from.len()..]].concat())
}

#[test]
fn a_verdict_loads_the_same_classes_and_spares_both_checks() {
    let mut library = Library::open();
    let bytes = library.bytes(SUBJECT).unwrap();
    let verdict = Arc::default();
    let asked = link(&mut library, bytes.clone(), &verdict).unwrap();
    assert!(asked.iter().any(|name| name == "java/lang/IllegalArgumentException"));
    assert_eq!(link(&mut library, bytes.clone(), &in_next_run(&verdict)).unwrap(), asked);

    // Only a check that is not made can let these pass.
    let malformed = replace(&bytes, b"trimToSize", b"trim;oSize");
    let unverifiable = replace(&bytes, b"\0\x01I", b"\0\x01F");
    assert!(matches!(link(&mut library, malformed.clone(), &Arc::default()), Err(ClassError::Format(_))));
    assert!(link(&mut library, unverifiable.clone(), &Arc::default()).is_err());
    for file in [malformed, unverifiable] {
        assert!(link(&mut library, file, &in_next_run(&verdict)).is_ok());
    }
}

#[test]
fn another_superclass_elsewhere_brings_the_verifier_back() {
    let mut library = Library::open();
    let bytes = library.bytes(SUBJECT).unwrap();
    let verdict = Arc::default();
    link(&mut library, bytes.clone(), &verdict).unwrap();

    let mut changed = Library::open();
    changed.extra.insert("java/lang/IllegalArgumentException".into(), library.bytes("java/lang/String").unwrap());
    assert!(matches!(link(&mut changed, bytes, &in_next_run(&verdict)), Err(ClassError::Verify(_))));
}

#[test]
fn a_file_that_fails_leaves_no_verdict() {
    let mut library = Library::open();
    let malformed = replace(&library.bytes(SUBJECT).unwrap(), b"trimToSize", b"trim;oSize");
    let verdict = Arc::default();
    assert!(link(&mut library, malformed, &verdict).is_err());
    assert!(verdict.save().is_none());
}
