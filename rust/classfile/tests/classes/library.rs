//! The whole class library goes through the front end.

use bytecode::{Bytes, ClassError, Hints};
use tierup_classfile::{Image, ImageError};

use crate::support::Library;

#[test]
fn every_class_verifies_and_translates() {
    let mut library = Library::open();
    let names: Vec<String> = library.image.class_names().collect();
    assert!(names.len() > 10_000);
    for name in names {
        if let Err(error) = library.link(library.bytes(&name).expect(&name)) {
            panic!("{name}: {error}");
        }
    }
}

#[test]
fn the_image_finds_modules_and_resources() {
    let image = Library::open().image;
    assert_eq!(image.module_of("java/util/logging"), Some("java.logging"));
    assert_eq!(image.module_of("java/util"), Some("java.base"));
    assert_eq!(image.module_of("org/absent"), None);
    assert!(image.class("java/lang/Absent").is_none());
    assert_eq!(image.resource("java.base", "module-info.class").unwrap()[..2], [0xca, 0xfe]);
    assert_eq!(Image::new(Bytes::new(b"PK\x03\x04 and so on")).err(), Some(ImageError::NotAnImage));
}

#[test]
fn annotations_become_hints() {
    let class = Library::open().load("java/lang/String").unwrap();
    assert_eq!(class.fields.iter().find(|field| &*field.name == "value").unwrap().hints, Hints::STABLE);
}

#[test]
fn inference_agrees_with_the_stack_maps() {
    let mut library = Library::open();
    let mut inferred = 0;
    for name in library.image.class_names().filter(|name| name.starts_with("java/")).collect::<Vec<_>>() {
        let mut bytes = library.bytes(&name).unwrap().to_vec();
        bytes[4..8].copy_from_slice(&[0, 0, 0, 49]);
        match library.link(Bytes::new(bytes)) {
            Ok(_) => inferred += 1,
            // Version 49 has no call sites, default methods or static methods of interfaces.
            Err(ClassError::Format(_)) => {}
            Err(error) => assert!(error.to_string().ends_with("that this instruction can call"), "{error}"),
        }
    }
    assert!(inferred > 3000, "{inferred}");
}
