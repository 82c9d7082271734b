//! Class files up to Java 25 and the jimage that holds the class library: parsing, verification and
//! translation to register code.
//!
//! Parsing reads only the declarations. Everything else stays in the file's bytes until the VM asks
//! for it. No input makes this crate panic.

#![forbid(unsafe_code)]

mod attributes;
mod format;
mod image;
mod instruction;
mod null_message;
mod parse;
mod pool;
mod reader;
mod subroutines;
mod translate;
mod verify;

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
    fn verify(&self, class: &ClassDef, hierarchy: &mut dyn Hierarchy) -> Result<()> {
        if self.trusted { Ok(()) } else { verify::verify(self, class, hierarchy) }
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

    fn explain_null(&self, class: &ClassDef, method: usize, offset: u32) -> Option<String> {
        null_message::explain(self, class.methods.get(method)?, method, offset)
    }
}
