//! The JDK's `lib/modules` file: its header, its hash table and its locations.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(image) = classfile::Image::new(bytecode::Bytes::new(data.to_vec())) else { return };
    for name in image.class_names().chain(["java/lang/Absent".to_owned()]) {
        image.class(&name);
    }
    image.resource("java.base", "module-info.class");
});
