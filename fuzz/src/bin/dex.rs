//! DEX files and their containers: parsing, verification and translation.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(container) = dex::Container::open(bytecode::Bytes::new(data.to_vec())) else { return };
    for file in &container.files {
        let classes = file.class_names().filter_map(|name| dex::find_class(file, name)?.ok());
        classes.for_each(|class| tierup_fuzz::exercise(&class));
    }
});
