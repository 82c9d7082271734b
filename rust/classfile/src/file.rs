//! A parsed class file. It keeps only where each declaration's attributes start, and reads them on demand.

use std::sync::Arc;

use bytecode::{Declaration, Metadata};

use crate::attributes::{Body, Variable, for_each_attribute};
use crate::pool::Pool;
use crate::reader::{Reader, Result, malformed};
use crate::verdict::Verdict;

pub struct ClassFile {
    pub pool: Pool,
    pub major: u16,
    /// Whether it is from the boot image, and so is neither checked nor verified.
    pub trusted: bool,
    pub verdict: Option<Arc<Verdict>>,
    /// Where the attribute table starts: of the class itself, and of each of its members.
    pub class: usize,
    pub fields: Vec<usize>,
    pub methods: Vec<usize>,
    pub record_components: Vec<usize>,
}

impl ClassFile {
    /// Visits the attribute table at `position`.
    pub fn attributes<'a>(&'a self, position: usize, visit: impl FnMut(&[u8], Reader<'a>) -> Result<()>) -> Result<()> {
        for_each_attribute(&self.pool, self.major, &mut self.pool.reader(position), visit)
    }

    pub fn attribute(&self, position: usize, wanted: &[u8]) -> Result<Option<Reader<'_>>> {
        let mut found = None;
        self.attributes(position, |name, contents| {
            if name == wanted {
                found = Some(contents);
            }
            Ok(())
        })?;
        Ok(found)
    }

    pub fn body(&self, method: usize) -> Result<Body<'_>> {
        match self.methods.get(method).map(|&position| self.attribute(position, b"Code")).transpose()?.flatten() {
            Some(mut reader) => Body::read(&mut reader),
            None => malformed("Absent Code attribute in method that is not native or abstract"),
        }
    }

    pub fn lines(&self, body: &Body) -> Result<Vec<(u32, u32)>> {
        let mut lines = Vec::new();
        self.attributes(body.attributes, |name, mut reader| {
            if name == b"LineNumberTable" {
                lines.extend(reader.list(|reader| Ok((u32::from(reader.u16()?), u32::from(reader.u16()?))))?);
            }
            Ok(())
        })?;
        lines.sort_by_key(|&(offset, _)| offset);
        Ok(lines)
    }

    pub fn variables(&self, body: &Body) -> Result<Vec<Variable<'_>>> {
        let mut variables = Vec::new();
        self.attributes(body.attributes, |name, mut reader| {
            if name == b"LocalVariableTable" {
                variables.extend(reader.list(|reader| {
                    let start = u32::from(reader.u16()?);
                    let length = u32::from(reader.u16()?);
                    let name = self.pool.name(reader.u16()?)?;
                    let descriptor = self.pool.name(reader.u16()?)?;
                    Ok(Variable { scope: start..start + length, name, descriptor, slot: reader.u16()? })
                })?);
            }
            Ok(())
        })?;
        Ok(variables)
    }

    pub fn read_metadata(&self, declaration: Declaration) -> Result<Metadata> {
        let position = match declaration {
            Declaration::Class => Some(&self.class),
            Declaration::Field(index) => self.fields.get(index),
            Declaration::Method(index) => self.methods.get(index),
            Declaration::RecordComponent(index) => self.record_components.get(index),
        };
        let pool = &self.pool;
        let mut metadata = Metadata::default();
        let Some(&position) = position else { return Ok(metadata) };
        let is_method = matches!(declaration, Declaration::Method(_));
        self.attributes(position, |name, mut reader| {
            let whole = || pool.bytes.slice(reader.range());
            match name {
                b"Signature" => metadata.signature = Some(pool.name(reader.u16()?)?.clone()),
                b"RuntimeVisibleAnnotations" => metadata.annotations = whole(),
                b"RuntimeVisibleTypeAnnotations" => metadata.type_annotations = whole(),
                _ if !is_method => {}
                b"RuntimeVisibleParameterAnnotations" => metadata.parameter_annotations = whole(),
                b"AnnotationDefault" => metadata.annotation_default = whole(),
                b"Exceptions" => metadata.exceptions = reader.list(|reader| pool.class(reader.u16()?).cloned())?,
                b"MethodParameters" => {
                    let mut parameters = Vec::new();
                    for _ in 0..reader.u8()? {
                        let index = reader.u16()?;
                        // It is no format error: reflection reports it. 0 means no name.
                        metadata.has_bad_parameter_name |= index != 0 && pool.name(index).is_err();
                        parameters.push((pool.name(index).ok().cloned(), reader.u16()?));
                    }
                    metadata.parameters = Some(parameters);
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(metadata)
    }
}
