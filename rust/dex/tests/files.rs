//! Whole DEX files go through the front end, sound and damaged.
//!
//! `TIERUP_JAVA_HOME` names the runtime that supplies the class library. `TIERUP_DEX_FILES` may list
//! more containers, separated by colons, all of whose methods must verify.

use std::collections::HashMap;

use bytecode::{Access, Bytes, ClassError, ClassFacts, Code, Declaration, Hierarchy};
use classfile::Image;
use tierup_dex::{Container, DexError, DexFile};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/dex/built");

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{FIXTURES}/{name}")).unwrap()
}

struct World {
    image: Image,
    container: Container,
    facts: HashMap<String, Result<ClassFacts, ClassError>>,
}

impl Hierarchy for World {
    fn class(&mut self, name: &str) -> Result<ClassFacts, ClassError> {
        let load = || {
            let in_library = self.image.class(name).map(|(_, bytes)| classfile::parse(bytes, true));
            let class = in_library.or_else(|| self.container.find_class(name)).and_then(Result::ok);
            let class = class.ok_or(ClassError::Missing(name.into()))?;
            Ok(ClassFacts { superclass: class.superclass, is_interface: class.access.contains(Access::INTERFACE) })
        };
        self.facts.entry(name.to_owned()).or_insert_with(load).clone()
    }

    fn is_foreign_protected(&mut self, _: &str, _: &str, _: &str) -> Result<bool, ClassError> {
        panic!("ART's verifier has no such rule")
    }
}

impl World {
    fn new() -> World {
        let home = std::env::var("TIERUP_JAVA_HOME").expect("TIERUP_JAVA_HOME must name a Java 25 runtime");
        let image = Image::new(Bytes::new(std::fs::read(format!("{home}/lib/modules")).unwrap())).unwrap();
        World { image, container: Container::default(), facts: HashMap::new() }
    }

    /// Translates every method, and panics if a result breaks the rules of register code.
    fn translate(&mut self, container: Container) -> Vec<(String, Result<Code, ClassError>)> {
        self.container = container.clone();
        let mut outcomes = Vec::new();
        for name in container.files.iter().flat_map(|file| file.class_names()) {
            let class = match container.find_class(name).unwrap() {
                Ok(class) => class,
                Err(error) => {
                    outcomes.push((name.to_owned(), Err(error)));
                    continue;
                }
            };
            class.body.metadata(Declaration::Class);
            for (index, method) in class.methods.iter().enumerate() {
                class.body.metadata(Declaration::Method(index));
                class.body.explain_null(&class, index, 2);
                if !method.access.intersects(Access::ABSTRACT | Access::NATIVE) {
                    let outcome = class.body.translate(&class, index, self);
                    let name = format!("{name}.{}", method.name);
                    if let Ok(code) = &outcome {
                        let kinds: Vec<_> = method.argument_kinds().collect();
                        code.check(&kinds).unwrap_or_else(|fault| panic!("{name}: {fault}\n{code}"));
                    }
                    outcomes.push((name, outcome));
                }
            }
        }
        outcomes
    }
}

fn open(bytes: Vec<u8>) -> Container {
    Container::open(Bytes::new(bytes)).unwrap()
}

#[test]
fn everything_that_d8_writes_verifies() {
    let more = std::env::var("TIERUP_DEX_FILES").unwrap_or_default();
    let own = ["corpus.zip", "corpus-desugared.zip", "app.dex"].map(|name| format!("{FIXTURES}/{name}"));
    for path in own.iter().map(String::as_str).chain(more.split_terminator(':')) {
        let outcomes = World::new().translate(open(std::fs::read(path).unwrap()));
        let errors: Vec<_> = outcomes.iter().filter_map(|(_, outcome)| outcome.as_ref().err()).collect();
        println!("{path}: {} methods", outcomes.len());
        assert!(outcomes.len() > 10 && errors.is_empty(), "{path}: {errors:#?}");
    }
}

#[test]
fn constants_become_immediates_or_take_the_kinds_of_their_uses() {
    let outcomes: HashMap<_, _> = World::new().translate(open(fixture("smali.dex"))).into_iter().collect();
    let text = |name: &str| {
        let code = outcomes[name].as_ref().unwrap();
        (0..code.ops.len() as u32).map(|pc| code.describe(pc)).collect::<Vec<_>>().join("; ")
    };
    assert_eq!(text("Registers.one"), "r0 = 1.0f; return r0");
    assert_eq!(text("Registers.isSmall"), "if-ge.long r0, 10 goto 8; r0 = 1; return r0; r0 = 0; return r0");
}

#[test]
fn damage_never_panics_and_what_verifies_is_sound() {
    let mut world = World::new();
    let mut state = 7u64;
    let mut rejected = 0;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % below
    };
    for original in ["app.dex", "smali.dex"].map(fixture) {
        for _ in 0..8000 {
            let mut bytes = original.clone();
            for _ in 0..=random(8) {
                let at = random(bytes.len());
                bytes[at] = [random(256) as u8, bytes[at] ^ 1 << random(8)][random(2)];
            }
            if let Ok(container) = Container::open(Bytes::new(bytes)) {
                rejected += world.translate(container).iter().filter(|(_, outcome)| outcome.is_err()).count();
            }
        }
    }
    assert!(rejected > 10_000, "{rejected}");
}

#[test]
fn the_header_is_checked_apart_from_its_checksum() {
    let original = fixture("app.dex");
    let patched = |at: usize, patch: &[u8]| {
        let mut bytes = original.clone();
        bytes[at..at + patch.len()].copy_from_slice(patch);
        DexFile::parse(Bytes::new(bytes)).map(|files| files.len())
    };
    assert_eq!(patched(8, b"any checksum"), Ok(1));
    for version in ["035", "037", "038", "039", "040"] {
        assert_eq!(patched(4, version.as_bytes()), Ok(1));
    }
    assert_eq!(patched(4, b"036"), Err(DexError::Version("036".to_owned())));
    assert_eq!(patched(0, b"PK"), Err(DexError::NotDex));
    for length in [4, 100, original.len() - 1] {
        let outcome = DexFile::parse(Bytes::new(original[..length].to_vec()));
        assert!(matches!(outcome, Err(DexError::Truncated { actual, .. }) if actual == length));
    }
}

#[test]
fn a_version_041_container_holds_several_files() {
    // Two new headers share the tables of an old file, each with a part of its classes.
    let mut bytes = fixture("app.dex");
    let word = |bytes: &[u8], at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
    let size = bytes.len() as u32;
    let classes = word(&bytes, 96);
    let class_table = word(&bytes, 100);
    // The longer header needs the room of the string table's start, so that table moves to the end.
    let strings = bytes[0x70..][..4 * word(&bytes, 56) as usize].to_vec();
    let old_header = bytes[..0x78].to_vec();
    bytes.extend([old_header, strings].concat());
    let total = bytes.len() as u32;
    for (header, file_size, count, first) in [(0, size, 1, 0), (size, total - size, classes - 1, 1)] {
        let version = u32::from_le_bytes(*b"041\0");
        let sizes = [(4, version), (32, file_size), (36, 0x78), (112, total), (116, header)];
        for (at, value) in sizes.into_iter().chain([(60, size + 0x78), (96, count), (100, class_table + 32 * first)]) {
            bytes[header as usize + at..][..4].copy_from_slice(&value.to_le_bytes());
        }
    }
    let container = open(bytes);
    assert_eq!(
        container.files.iter().map(|file| file.class_names().count() as u32).collect::<Vec<_>>(),
        [1, classes - 1]
    );
    assert!(World::new().translate(container).iter().all(|(_, outcome)| outcome.is_ok()));
}
