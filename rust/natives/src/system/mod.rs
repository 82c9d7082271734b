//! Natives.

pub static TABLES: &[&[vm::native::Binding]] = &[];
