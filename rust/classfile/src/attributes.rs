//! The attributes that are read on demand: a method's code, and what reflection reports (JVMS 4.7).

use std::ops::Range;

use bytecode::Hints;

use crate::pool::Pool;
use crate::reader::{Reader, Result, malformed};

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
