//! Reads the declarations of a class file (JVMS 4.1), which is all that loading needs.

use bytecode::{
    Access, Bytes, ClassDef, ClassError, EnclosingMethod, FieldDef, Format, Hints, InnerClass, MethodDef, Name,
    Relations,
};

use crate::attributes::{for_each_attribute, hints};
use crate::pool::Pool;
use crate::reader::{Reader, malformed};
use crate::{ClassFile, Result};

/// The class file version of Java 25.
const NEWEST: u16 = 69;

const CLASS_FLAGS: u16 = 0x7631;
const INNER_CLASS_FLAGS: u16 = 0x763f;
const FIELD_FLAGS: u16 = 0x50df;
const METHOD_FLAGS: u16 = 0x1dff;
const MODULE_FLAG: u16 = 0x8000;

/// Parses a class file. A `trusted` one, from the boot image, is neither checked nor verified.
pub fn parse(bytes: Bytes, trusted: bool) -> Result<ClassDef> {
    let mut reader = Reader::new(&bytes, 0);
    let magic = reader.u32()?;
    if magic != 0xCAFE_BABE {
        return malformed(format!("Incompatible magic value {magic}"));
    }
    let minor = reader.u16()?;
    let major = reader.u16()?;
    check_version(major, minor, trusted)?;
    let pool = Pool::read(&bytes, &mut reader)?;
    let (fields, methods, record_components) = Default::default();
    let mut file = ClassFile { pool, major, trusted, class: 0, fields, methods, record_components };

    let flags = reader.u16()?;
    if flags & MODULE_FLAG != 0 && major >= 53 {
        return malformed("A module descriptor is not a class");
    }
    let name = file.pool.class(reader.u16()?)?.clone();
    let superclass = file.pool.optional_class(reader.u16()?)?;
    let interfaces = file.classes(&mut reader)?;
    let fields = reader.list(|reader| file.field(reader))?;
    let methods = reader.list(|reader| file.method(reader))?;
    let extras = file.class_attributes(&mut reader)?;
    if !reader.range().is_empty() {
        return malformed(format!("Extra bytes at the end of class file {name}"));
    }
    let access = class_access(flags & CLASS_FLAGS, major);
    let class = Declarations { name, access, superclass, interfaces, fields, methods, ..extras };
    if !trusted {
        file.check_format(&class).or_else(|error| malformed(format!("{error} in class file {}", class.name)))?;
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

/// A definition that does not own its file yet, so that the two can be checked together.
#[derive(Default)]
pub struct Declarations {
    pub name: Name,
    pub access: Access,
    pub superclass: Option<Name>,
    pub interfaces: Vec<Name>,
    pub fields: Vec<FieldDef>,
    pub methods: Vec<MethodDef>,
    pub source_file: Option<Name>,
    pub relations: Relations,
    pub record_components: Option<Vec<(Name, Name)>>,
}

impl ClassFile {
    fn classes(&self, reader: &mut Reader) -> Result<Vec<Name>> {
        reader.list(|reader| self.pool.class(reader.u16()?).cloned())
    }

    fn name_and_descriptor(&self, reader: &mut Reader) -> Result<(Name, Name)> {
        Ok((self.pool.name(reader.u16()?)?.clone(), self.pool.name(reader.u16()?)?.clone()))
    }

    fn field(&mut self, reader: &mut Reader) -> Result<FieldDef> {
        let access = Access::from_bits_retain(reader.u16()? & FIELD_FLAGS);
        let (name, descriptor) = self.name_and_descriptor(reader)?;
        let mut field = FieldDef { name, descriptor, access, hints: Hints::empty(), initial: None };
        self.fields.push(reader.position);
        for_each_attribute(&self.pool, self.major, reader, |name, mut contents| {
            match name {
                b"ConstantValue" if access.contains(Access::STATIC) => {
                    field.initial = Some(self.pool.constant(contents.u16()?)?);
                }
                b"RuntimeVisibleAnnotations" => field.hints = hints(&self.pool, contents),
                _ => {}
            }
            Ok(())
        })?;
        Ok(field)
    }

    fn method(&mut self, reader: &mut Reader) -> Result<MethodDef> {
        let mut access = Access::from_bits_retain(reader.u16()? & METHOD_FLAGS);
        let (name, descriptor) = self.name_and_descriptor(reader)?;
        if &*name == "<clinit>" {
            // Its other flags mean nothing, and before Java 7 neither did this one.
            access = if self.major < 51 { Access::STATIC } else { access & Access::STATIC };
        }
        let mut method = MethodDef { name, descriptor, access, hints: Hints::empty() };
        self.methods.push(reader.position);
        for_each_attribute(&self.pool, self.major, reader, |name, contents| {
            if name == b"RuntimeVisibleAnnotations" {
                method.hints = hints(&self.pool, contents);
            }
            Ok(())
        })?;
        Ok(method)
    }

    fn class_attributes(&mut self, reader: &mut Reader) -> Result<Declarations> {
        self.class = reader.position;
        let pool = &self.pool;
        let mut extras = Declarations::default();
        let mut bootstraps = Vec::new();
        let mut components = Vec::new();
        for_each_attribute(pool, self.major, reader, |name, mut reader| {
            let relations = &mut extras.relations;
            match name {
                b"SourceFile" => extras.source_file = Some(pool.name(reader.u16()?)?.clone()),
                b"NestHost" => relations.nest_host = Some(pool.class(reader.u16()?)?.clone()),
                b"NestMembers" => relations.nest_members = self.classes(&mut reader)?,
                b"PermittedSubclasses" => relations.permitted_subclasses = Some(self.classes(&mut reader)?),
                b"InnerClasses" => relations.inner_classes = reader.list(|reader| self.inner_class(reader))?,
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
                        let component = self.name_and_descriptor(reader)?;
                        components.push(reader.position);
                        for_each_attribute(pool, self.major, reader, |_, _| Ok(())).map(|()| component)
                    })?);
                }
                _ => return Ok(()),
            }
            // Compilers older than Java 5 left stray bytes in `InnerClasses`.
            if !reader.range().is_empty() && (self.major >= 49 || name != b"InnerClasses") {
                return malformed(format!("Wrong {} attribute length", name.escape_ascii()));
            }
            Ok(())
        })?;
        self.pool.bootstraps = bootstraps;
        self.record_components = components;
        Ok(extras)
    }

    fn inner_class(&self, reader: &mut Reader) -> Result<InnerClass> {
        Ok(InnerClass {
            inner: self.pool.class(reader.u16()?)?.clone(),
            outer: self.pool.optional_class(reader.u16()?)?,
            simple_name: self.pool.optional_name(reader.u16()?)?,
            access: class_access(reader.u16()? & INNER_CLASS_FLAGS, self.major),
        })
    }
}
