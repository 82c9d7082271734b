//! Reads the declarations of a class file (JVMS 4.1), which is all that loading needs.

use std::sync::Arc;

use bytecode::{
    Access, Bytes, ClassDef, ClassError, EnclosingMethod, FieldDef, Format, Hints, InnerClass, MethodDef, Name,
};

use crate::attributes::{for_each_attribute, hints};
use crate::file::ClassFile;
use crate::format::{self, Declarations};
use crate::pool::Pool;
use crate::reader::{Reader, Result, malformed};
use crate::verdict::Verdict;

/// The class file version of Java 25.
const NEWEST: u16 = 69;

const CLASS_FLAGS: u16 = 0x7631;
const INNER_CLASS_FLAGS: u16 = 0x763f;
const FIELD_FLAGS: u16 = 0x50df;
const METHOD_FLAGS: u16 = 0x1dff;
const MODULE_FLAG: u16 = 0x8000;

/// Parses a class file. A `trusted` one, from the boot image, is neither checked nor verified.
pub fn parse(bytes: Bytes, trusted: bool) -> Result<ClassDef> {
    read_class(bytes, trusted, None)
}

/// Like [`parse`] for a file that is not trusted, but leaves out what `verdict` has settled, and adds to it. The verdict
/// must be for these bytes, and the class must keep its name.
pub fn parse_with_verdict(bytes: Bytes, verdict: Arc<Verdict>) -> Result<ClassDef> {
    read_class(bytes, false, Some(verdict))
}

fn read_class(bytes: Bytes, trusted: bool, verdict: Option<Arc<Verdict>>) -> Result<ClassDef> {
    let mut reader = Reader::new(&bytes, 0);
    let magic = reader.u32()?;
    if magic != 0xCAFE_BABE {
        return malformed(format!("Incompatible magic value {magic}"));
    }
    let minor = reader.u16()?;
    let major = reader.u16()?;
    check_version(major, minor, trusted)?;
    let pool = Pool::read(&bytes, &mut reader)?;
    let mut file = ClassFile {
        pool,
        major,
        trusted,
        verdict,
        class: 0,
        fields: Vec::new(),
        methods: Vec::new(),
        record_components: Vec::new(),
    };

    let flags = reader.u16()?;
    if flags & MODULE_FLAG != 0 && major >= 53 {
        return malformed("A module descriptor is not a class");
    }
    let name = file.pool.class(reader.u16()?)?.clone();
    let superclass = file.pool.optional_class(reader.u16()?)?;
    let interfaces = read_classes(&file, &mut reader)?;
    let fields = reader.list(|reader| read_field(&mut file, reader))?;
    let methods = reader.list(|reader| read_method(&mut file, reader))?;
    let extras = read_class_attributes(&mut file, &mut reader)?;
    if !reader.range().is_empty() {
        return malformed(format!("Extra bytes at the end of class file {name}"));
    }
    let access = class_access(flags & CLASS_FLAGS, major);
    let class = Declarations { name, access, superclass, interfaces, fields, methods, ..extras };
    let check =
        || format::check(&file, &class).or_else(|error| malformed(format!("{error} in class file {}", class.name)));
    match &file.verdict {
        Some(verdict) => verdict.check_format(check)?,
        None if trusted => {}
        None => check()?,
    }
    Ok(ClassDef {
        format: Format::ClassFile { major, minor },
        name: class.name,
        access,
        superclass: class.superclass,
        interfaces: class.interfaces,
        fields: class.fields,
        methods: class.methods,
        source_file: class.source_file,
        relations: class.relations,
        record_components: class.record_components,
        body: Box::new(file),
    })
}

fn check_version(major: u16, minor: u16, trusted: bool) -> Result<()> {
    let cause = match (major, minor) {
        (45..56, _) | (56..=NEWEST, 0) => return Ok(()),
        (NEWEST, 0xffff) if trusted => return Ok(()),
        (56..=NEWEST, 0xffff) => "uses preview features, which are not enabled".to_owned(),
        (..=NEWEST, _) => "is not a valid version".to_owned(),
        _ => format!("is for Java {}; the newest supported is {NEWEST}.0 (Java {})", major - 44, NEWEST - 44),
    };
    Err(ClassError::UnsupportedVersion(format!("class file version {major}.{minor} {cause}")))
}

/// Old compilers did not mark interfaces as abstract.
fn class_access(flags: u16, major: u16) -> Access {
    let access = Access::from_bits_retain(flags);
    if major < 50 && access.contains(Access::INTERFACE) { access | Access::ABSTRACT } else { access }
}

fn read_classes(file: &ClassFile, reader: &mut Reader) -> Result<Vec<Name>> {
    reader.list(|reader| file.pool.class(reader.u16()?).cloned())
}

fn read_name_and_descriptor(file: &ClassFile, reader: &mut Reader) -> Result<(Name, Name)> {
    Ok((file.pool.name(reader.u16()?)?.clone(), file.pool.name(reader.u16()?)?.clone()))
}

fn read_field(file: &mut ClassFile, reader: &mut Reader) -> Result<FieldDef> {
    let access = Access::from_bits_retain(reader.u16()? & FIELD_FLAGS);
    let (name, descriptor) = read_name_and_descriptor(file, reader)?;
    let mut field = FieldDef { name, descriptor, access, hints: Hints::empty(), initial: None };
    file.fields.push(reader.position);
    for_each_attribute(&file.pool, file.major, reader, |name, mut contents| {
        match name {
            b"ConstantValue" if access.contains(Access::STATIC) => {
                field.initial = Some(file.pool.constant(contents.u16()?)?);
            }
            b"RuntimeVisibleAnnotations" => field.hints = hints(&file.pool, contents),
            _ => {}
        }
        Ok(())
    })?;
    Ok(field)
}

fn read_method(file: &mut ClassFile, reader: &mut Reader) -> Result<MethodDef> {
    let mut access = Access::from_bits_retain(reader.u16()? & METHOD_FLAGS);
    let (name, descriptor) = read_name_and_descriptor(file, reader)?;
    if &*name == "<clinit>" {
        // Its other flags mean nothing, and before Java 7 neither did this one.
        access = if file.major < 51 { Access::STATIC } else { access & Access::STATIC };
    }
    let mut method = MethodDef { name, descriptor, access, hints: Hints::empty() };
    file.methods.push(reader.position);
    for_each_attribute(&file.pool, file.major, reader, |name, contents| {
        if name == b"RuntimeVisibleAnnotations" {
            method.hints = hints(&file.pool, contents);
        }
        Ok(())
    })?;
    Ok(method)
}

fn read_class_attributes(file: &mut ClassFile, reader: &mut Reader) -> Result<Declarations> {
    file.class = reader.position;
    let pool = &file.pool;
    let mut extras = Declarations::default();
    let mut bootstraps = Vec::new();
    let mut components = Vec::new();
    for_each_attribute(pool, file.major, reader, |name, mut reader| {
        let relations = &mut extras.relations;
        match name {
            b"SourceFile" => extras.source_file = Some(pool.name(reader.u16()?)?.clone()),
            b"NestHost" => relations.nest_host = Some(pool.class(reader.u16()?)?.clone()),
            b"NestMembers" => relations.nest_members = read_classes(file, &mut reader)?,
            b"PermittedSubclasses" => relations.permitted_subclasses = Some(read_classes(file, &mut reader)?),
            b"InnerClasses" => relations.inner_classes = reader.list(|reader| read_inner_class(file, reader))?,
            b"EnclosingMethod" => {
                let class = pool.class(reader.u16()?)?.clone();
                let method = reader.u16()?;
                let method = (method != 0).then(|| pool.name_and_type(method)).transpose()?;
                let method = method.map(|(name, descriptor)| (name.clone(), descriptor.clone()));
                relations.enclosing_method = Some(EnclosingMethod { class, method });
            }
            b"BootstrapMethods" => {
                bootstraps = reader.list(|reader| {
                    let position = reader.position;
                    let count = reader.u32()? as u16;
                    reader.take(2 * usize::from(count)).map(|_| position)
                })?;
            }
            b"Record" => {
                extras.record_components = Some(reader.list(|reader| {
                    let component = read_name_and_descriptor(file, reader)?;
                    components.push(reader.position);
                    for_each_attribute(pool, file.major, reader, |_, _| Ok(())).map(|()| component)
                })?);
            }
            _ => return Ok(()),
        }
        // Compilers older than Java 5 left stray bytes in `InnerClasses`.
        if !reader.range().is_empty() && (file.major >= 49 || name != b"InnerClasses") {
            return malformed(format!("Wrong {} attribute length", name.escape_ascii()));
        }
        Ok(())
    })?;
    file.pool.bootstraps = bootstraps;
    file.record_components = components;
    Ok(extras)
}

fn read_inner_class(file: &ClassFile, reader: &mut Reader) -> Result<InnerClass> {
    Ok(InnerClass {
        inner: file.pool.class(reader.u16()?)?.clone(),
        outer: file.pool.optional_class(reader.u16()?)?,
        simple_name: file.pool.optional_name(reader.u16()?)?,
        access: class_access(reader.u16()? & INNER_CLASS_FLAGS, file.major),
    })
}
