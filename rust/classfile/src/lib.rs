//! Class files up to Java 25 and the jimage that holds the class library: parsing, verification and
//! translation to register code.
//!
//! Parsing reads only the declarations. Everything else stays in the file's bytes until the VM asks
//! for it. No input makes this crate panic.

#![forbid(unsafe_code)]

mod attributes;
mod image;
mod instruction;
mod parse;
mod pool;
mod reader;
mod subroutines;
mod translate;

use bytecode::{ClassBody, ClassDef, ClassError, Code, Constant, Declaration, Hierarchy, Metadata};

pub use image::{Image, ImageError};
pub use parse::parse;

type Result<T, E = ClassError> = std::result::Result<T, E>;

/// A parsed file: its pool, and where the attributes of each declaration start.
struct ClassFile {
    pool: pool::Pool,
    major: u16,
    trusted: bool,
    class: usize,
    fields: Vec<usize>,
    methods: Vec<usize>,
    record_components: Vec<usize>,
}

impl ClassBody for ClassFile {
    fn verify(&self, _class: &ClassDef, _hierarchy: &mut dyn Hierarchy) -> Result<()> {
        Ok(())
    }

    fn translate(&self, class: &ClassDef, method: usize, _: &mut dyn Hierarchy) -> Result<Code> {
        translate::translate(self, class, method)
    }

    fn metadata(&self, declaration: Declaration) -> Metadata {
        // The format checks have read the same attributes, so this cannot fail.
        self.read_metadata(declaration).unwrap_or_default()
    }

    fn pool_entry(&self, index: u32) -> Option<Constant> {
        let index = u16::try_from(index).ok()?;
        self.pool.string(index).or_else(|_| self.pool.constant(index)).ok()
    }
}
