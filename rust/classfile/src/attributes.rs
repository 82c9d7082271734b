//! The attributes that are read on demand: a method's code, and what reflection reports (JVMS 4.7).

use std::ops::Range;

use bytecode::{Declaration, Hints, Metadata};

use crate::pool::Pool;
use crate::reader::{Reader, malformed};
use crate::{ClassFile, Result};

/// Steps over an attribute table, and hands `visit` each attribute that exists in version `major`.
pub fn for_each_attribute<'a>(
    pool: &Pool,
    major: u16,
    reader: &mut Reader<'a>,
    mut visit: impl FnMut(&[u8], Reader<'a>) -> Result<()>,
) -> Result<()> {
    for _ in 0..reader.u16()? {
        let name = pool.raw(reader.u16()?)?;
        let length = reader.u32()?;
        let contents = reader.part(length as usize)?;
        if major >= 61 || major >= introduced(name) {
            visit(name, contents)?;
        }
    }
    Ok(())
}

fn introduced(attribute: &[u8]) -> u16 {
    match attribute {
        b"PermittedSubclasses" => 61,
        b"Record" => 60,
        b"NestHost" | b"NestMembers" => 55,
        b"BootstrapMethods" => 51,
        b"StackMapTable" => 50,
        b"Signature" | b"EnclosingMethod" | b"AnnotationDefault" | b"LocalVariableTypeTable" => 49,
        _ if attribute.starts_with(b"Runtime") => 49,
        _ => 0,
    }
}

/// The hints among the annotations of a member. Damage only ends the search: it is for reflection to report.
pub fn hints(pool: &Pool, mut annotations: Reader) -> Hints {
    let mut hints = Hints::empty();
    let _ = annotations.list(|reader| {
        hints |= match pool.raw(reader.u16()?)? {
            b"Ljdk/internal/reflect/CallerSensitive;" => Hints::CALLER_SENSITIVE,
            b"Ljdk/internal/vm/annotation/ForceInline;" => Hints::FORCE_INLINE,
            b"Ljdk/internal/vm/annotation/DontInline;" => Hints::DONT_INLINE,
            b"Ljdk/internal/vm/annotation/Hidden;" => Hints::HIDDEN,
            b"Ljdk/internal/vm/annotation/Stable;" => Hints::STABLE,
            b"Ljava/lang/invoke/LambdaForm$Compiled;" => Hints::LAMBDA_FORM,
            _ => Hints::empty(),
        };
        skip_elements(reader, true, 0)
    });
    hints
}

fn skip_elements(reader: &mut Reader, named: bool, depth: usize) -> Result<()> {
    if depth > 64 {
        return malformed("Annotations are nested too deeply");
    }
    for _ in 0..reader.u16()? {
        reader.take(if named { 2 } else { 0 })?;
        match reader.u8()? {
            b'[' => skip_elements(reader, false, depth + 1)?,
            b'@' => reader.u16().and_then(|_| skip_elements(reader, true, depth + 1))?,
            kind => _ = reader.take(if kind == b'e' { 4 } else { 2 })?,
        }
    }
    Ok(())
}

/// A row of the exception table. `class` is a pool index, or 0 to catch everything.
#[derive(Clone, Copy)]
pub struct Catch {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    pub class: u16,
}

impl Catch {
    pub fn covers(&self, offset: u32) -> bool {
        (self.start..self.end).contains(&offset)
    }
}

/// A row of the `LocalVariableTable`.
pub struct Variable<'a> {
    pub scope: Range<u32>,
    pub name: &'a str,
    pub descriptor: &'a str,
    pub slot: u16,
}

/// The `Code` attribute.
pub struct Body<'a> {
    pub max_stack: usize,
    pub max_locals: usize,
    pub code: &'a [u8],
    pub catches: Vec<Catch>,
    /// The position of the attribute's own attributes.
    pub attributes: usize,
}

impl<'a> Body<'a> {
    pub fn read(reader: &mut Reader<'a>) -> Result<Body<'a>> {
        let max_stack = reader.u16()?.into();
        let max_locals = reader.u16()?.into();
        let length = reader.u32()?;
        if !(1..=0xffff).contains(&length) {
            return malformed(format!("Invalid method Code length {length}"));
        }
        let code = reader.take(length as usize)?;
        let catches = reader.list(|reader| {
            let start = reader.u16()?.into();
            let end = reader.u16()?.into();
            let target = reader.u16()?.into();
            if start >= end || end > length || target >= length {
                return malformed("Illegal exception table range");
            }
            Ok(Catch { start, end, target, class: reader.u16()? })
        })?;
        Ok(Body { max_stack, max_locals, code, catches, attributes: reader.position })
    }
}

impl ClassFile {
    /// Visits the attribute table at `position`.
    pub(crate) fn attributes<'a>(
        &'a self,
        position: usize,
        visit: impl FnMut(&[u8], Reader<'a>) -> Result<()>,
    ) -> Result<()> {
        for_each_attribute(&self.pool, self.major, &mut self.pool.reader(position), visit)
    }

    pub(crate) fn attribute(&self, position: usize, wanted: &[u8]) -> Result<Option<Reader<'_>>> {
        let mut found = None;
        self.attributes(position, |name, contents| {
            if name == wanted {
                found = Some(contents);
            }
            Ok(())
        })?;
        Ok(found)
    }

    pub(crate) fn body(&self, method: usize) -> Result<Body<'_>> {
        match self.methods.get(method).map(|&position| self.attribute(position, b"Code")).transpose()?.flatten() {
            Some(mut reader) => Body::read(&mut reader),
            None => malformed("Absent Code attribute in method that is not native or abstract"),
        }
    }

    pub(crate) fn lines(&self, body: &Body) -> Result<Vec<(u32, u32)>> {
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

    pub(crate) fn variables(&self, body: &Body) -> Result<Vec<Variable<'_>>> {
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

    pub(crate) fn read_metadata(&self, declaration: Declaration) -> Result<Metadata> {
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
