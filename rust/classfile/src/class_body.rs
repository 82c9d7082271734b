//! What the VM can ask of a class file after it has loaded the declarations.

use bytecode::{Bytes, ClassBody, ClassDef, Code, Constant, Declaration, Hierarchy, Metadata, Variable};

use crate::file::ClassFile;
use crate::reader::Result;
use crate::{null_message, translate, verify};

impl ClassBody for ClassFile {
    fn verify(&self, class: &ClassDef, hierarchy: &mut dyn Hierarchy) -> Result<()> {
        match &self.verdict {
            Some(verdict) => verdict.verify(hierarchy, |hierarchy| verify::verify(self, class, hierarchy)),
            None if self.trusted => Ok(()),
            None => verify::verify(self, class, hierarchy),
        }
    }

    fn translate(&self, class: &ClassDef, method: usize, _: &mut dyn Hierarchy) -> Result<Code> {
        translate::translate(self, class, method)
    }

    fn class_file(&self) -> Option<Bytes> {
        Some(self.pool.bytes.clone())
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

    fn variables(&self, class: &ClassDef, method: usize) -> Vec<Variable> {
        translate::variables(self, class, method).unwrap_or_default()
    }
}
