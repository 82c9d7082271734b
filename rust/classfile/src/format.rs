//! Format checking (JVMS 4.8): what a class file must satisfy before its code is even looked at.
//!
//! After it, every name and descriptor is well formed and every pool reference has the right tag.
//! Old versions get the allowances that HotSpot gives them.

use bytecode::{
    Access, Constant, Declaration, FieldDef, Kind, MethodDef, Name, Relations, Type, is_class_name,
    is_field_descriptor, is_method_descriptor, is_method_name, is_simple_name,
};
use rustc_hash::FxHashSet;

use crate::attributes::{Body, for_each_attribute};

use crate::file::ClassFile;
use crate::pool::tag;
use crate::reader::{Reader, Result, malformed};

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

const VISIBILITY: Access = Access::PUBLIC.union(Access::PRIVATE).union(Access::PROTECTED);

/// The attributes that a declaration may have only once.
const SINGLE: [&str; 17] = [
    "AnnotationDefault",
    "BootstrapMethods",
    "Code",
    "ConstantValue",
    "EnclosingMethod",
    "InnerClasses",
    "MethodParameters",
    "NestHost",
    "NestMembers",
    "PermittedSubclasses",
    "Record",
    "RuntimeVisibleAnnotations",
    "RuntimeVisibleParameterAnnotations",
    "RuntimeVisibleTypeAnnotations",
    "Signature",
    "SourceFile",
    "StackMapTable",
];

macro_rules! require {
    ($condition:expr, $($cause:tt)+) => {
        if !$condition {
            return malformed(format!($($cause)+));
        }
    };
}

fn check_field_signature(name: &str, descriptor: &str) -> Result<()> {
    require!(is_simple_name(name), "Illegal field name {name:?}");
    require!(is_field_descriptor(descriptor), "Field {name:?} has illegal signature {descriptor:?}");
    Ok(())
}

fn check_method_signature(name: &str, descriptor: &str) -> Result<()> {
    require!(is_method_name(name), "Illegal method name {name:?}");
    let is_legal = is_method_descriptor(descriptor) && (!name.starts_with('<') || bytecode::result(descriptor) == "V");
    require!(is_legal, "Method {name:?} has illegal signature {descriptor:?}");
    Ok(())
}

pub fn check(file: &ClassFile, class: &Declarations) -> Result<()> {
    Checker { file }.check_all(class)
}

struct Checker<'a> {
    file: &'a ClassFile,
}

impl Checker<'_> {
    fn check_all(&self, class: &Declarations) -> Result<()> {
        (1..self.file.pool.count()).try_for_each(|index| self.check_entry(index))?;
        self.file
            .pool
            .bootstraps
            .iter()
            .try_for_each(|&position| self.check_bootstrap(self.file.pool.reader(position)))?;
        self.check_class(class)?;
        let is_interface = class.access.contains(Access::INTERFACE);
        let mut seen = FxHashSet::default();
        for (index, field @ FieldDef { name, descriptor, .. }) in class.fields.iter().enumerate() {
            self.check_field(field, is_interface)?;
            require!(seen.insert((name, descriptor)), "Duplicate field name {name:?} with signature {descriptor:?}");
            self.check_attributes(self.file.fields[index], Declaration::Field(index))?;
        }
        for (index, method @ MethodDef { name, descriptor, .. }) in class.methods.iter().enumerate() {
            self.check_method(index, method, is_interface)?;
            require!(seen.insert((name, descriptor)), "Duplicate method name {name:?} with signature {descriptor:?}");
            self.check_attributes(self.file.methods[index], Declaration::Method(index))?;
        }
        for (index, (name, descriptor)) in class.record_components.iter().flatten().enumerate() {
            check_field_signature(name, descriptor)?;
            self.check_attributes(self.file.record_components[index], Declaration::RecordComponent(index))?;
        }
        self.check_attributes(self.file.class, Declaration::Class)
    }

    /// `set` from version `major` on, and nothing before.
    fn since(&self, major: u16, set: Access) -> Access {
        if self.file.major >= major { set } else { Access::empty() }
    }

    fn check_entry(&self, index: u16) -> Result<()> {
        let pool = &self.file.pool;
        let kind = self.file.pool.tag(index);
        let introduced = match kind {
            tag::DYNAMIC => 55,
            tag::METHOD_HANDLE.. => 51,
            _ => 0,
        };
        require!(self.file.major >= introduced, "Class file version does not support constant tag {kind}");
        let mut entry = pool.entry(index, &[kind])?;
        match kind {
            tag::UTF8 => {
                let text = pool.raw(index)?;
                let is_legal = (text.is_ascii() && !text.contains(&0)) || bytecode::decode_text(text).is_some();
                require!(is_legal, "Illegal UTF8 string in constant pool");
            }
            tag::CLASS => {
                let name = pool.class(index)?;
                let is_legal = if name.starts_with('[') { is_field_descriptor(name) } else { is_class_name(name) };
                require!(is_legal, "Illegal class name {name:?}");
            }
            tag::STRING => _ = pool.raw(entry.u16()?)?,
            tag::NAME_AND_TYPE => _ = pool.name_and_type(index)?,
            tag::METHOD_TYPE => check_method_signature("type", pool.name(entry.u16()?)?)?,
            tag::FIELD | tag::METHOD | tag::INTERFACE_METHOD | tag::DYNAMIC | tag::INVOKE_DYNAMIC => {
                let first = entry.u16()?;
                let (name, descriptor) = pool.signature(index)?;
                match kind {
                    tag::FIELD | tag::DYNAMIC => check_field_signature(name, descriptor)?,
                    _ => check_method_signature(name, descriptor)?,
                }
                require!(
                    kind != tag::METHOD || &**name != "<clinit>",
                    "Bad method name at constant pool index {index}"
                );
                if kind < tag::DYNAMIC {
                    pool.class(first)?;
                } else {
                    let is_present = usize::from(first) < pool.bootstraps.len();
                    require!(is_present, "Missing bootstrap method for constant pool index {index}");
                }
            }
            tag::METHOD_HANDLE => {
                let reference = entry.u8()?;
                let member = entry.u16()?;
                let is_legal = match (reference, pool.tag(member)) {
                    (1..=4, tag::FIELD) => return Ok(()),
                    (5..=8, tag::METHOD) | (9, tag::INTERFACE_METHOD) => true,
                    (6 | 7, tag::INTERFACE_METHOD) => self.file.major >= 52,
                    _ => false,
                };
                let is_legal = is_legal && pool.signature(member)?.0.starts_with('<') == (reference == 8);
                require!(is_legal, "Bad method handle at constant pool index {index}");
            }
            _ => {}
        }
        Ok(())
    }

    fn check_bootstrap(&self, mut reader: Reader) -> Result<()> {
        self.file.pool.entry(reader.u16()?, &[tag::METHOD_HANDLE])?;
        for argument in reader.list(Reader::u16)? {
            let is_loadable =
                matches!(self.file.pool.tag(argument), tag::INTEGER..=tag::STRING | tag::METHOD_HANDLE..=tag::DYNAMIC);
            require!(is_loadable, "Bootstrap argument {argument} is not a loadable constant");
        }
        Ok(())
    }

    fn check_class_flags(&self, access: Access) -> Result<()> {
        let is_legal = if access.contains(Access::INTERFACE) {
            access.contains(Access::ABSTRACT)
                && !access.intersects(Access::FINAL | self.since(49, Access::SUPER | Access::ENUM))
        } else {
            !access.contains(Access::ABSTRACT | Access::FINAL) && !access.intersects(self.since(49, Access::ANNOTATION))
        };
        require!(is_legal, "Illegal class modifiers {:#x}", access.bits());
        Ok(())
    }

    fn check_class(&self, class: &Declarations) -> Result<()> {
        self.check_class_flags(class.access)?;
        for name in class.superclass.iter().chain(&class.interfaces).chain([&class.name]) {
            require!(!name.starts_with('['), "Array class {name:?} cannot be defined, extended or implemented");
        }
        let is_legal = match class.superclass.as_deref() {
            Some(parent) => parent == "java/lang/Object" || !class.access.contains(Access::INTERFACE),
            None => &*class.name == "java/lang/Object",
        };
        require!(is_legal, "Invalid superclass");
        let mut seen = FxHashSet::default();
        for name in &class.interfaces {
            require!(seen.insert(name), "Duplicate interface name {name:?}");
        }
        let relations = &class.relations;
        for entry in &relations.inner_classes {
            self.check_class_flags(entry.access)?;
            require!(entry.outer.as_ref() != Some(&entry.inner), "Class is both outer and inner class");
        }
        let is_both = relations.nest_host.is_some() && !relations.nest_members.is_empty();
        require!(!is_both, "Conflicting NestHost and NestMembers attributes");
        let is_both = relations.permitted_subclasses.is_some() && class.access.contains(Access::FINAL);
        require!(!is_both, "PermittedSubclasses attribute in final class");
        Ok(())
    }

    fn check_field(&self, field: &FieldDef, in_interface: bool) -> Result<()> {
        let FieldDef { name, descriptor, access, .. } = field;
        check_field_signature(name, descriptor)?;
        let suits_interface = access.contains(Access::PUBLIC | Access::STATIC | Access::FINAL)
            && !access.intersects(Access::TRANSIENT | self.since(49, Access::ENUM));
        let is_legal = (suits_interface || !in_interface)
            && (*access & VISIBILITY).bits().count_ones() < 2
            && !access.contains(Access::FINAL | Access::VOLATILE);
        require!(is_legal, "Field {name} has illegal modifiers {:#x}", access.bits());
        let is_consistent = match (&field.initial, Type::of(descriptor).map(Type::kind)) {
            (Some(Constant::String(_)), _) => &**descriptor == "Ljava/lang/String;",
            (None, _)
            | (Some(Constant::Int(_)), Some(Kind::Int))
            | (Some(Constant::Long(_)), Some(Kind::Long))
            | (Some(Constant::Float(_)), Some(Kind::Float))
            | (Some(Constant::Double(_)), Some(Kind::Double)) => true,
            _ => false,
        };
        require!(is_consistent, "Inconsistent constant value type of field {name}");
        Ok(())
    }

    fn has_legal_flags(&self, method: &MethodDef, in_interface: bool) -> bool {
        let access = method.access;
        let mut required = Access::empty();
        let mut forbidden = Access::empty();
        if access.contains(Access::ABSTRACT) {
            let strict = if self.file.major < 61 { Access::STRICT } else { Access::empty() };
            forbidden |= Access::FINAL | Access::NATIVE | Access::PRIVATE | Access::STATIC;
            forbidden |= self.since(49, Access::SYNCHRONIZED | strict);
        }
        if in_interface {
            forbidden |= Access::FINAL | Access::NATIVE | self.since(49, Access::PROTECTED | Access::SYNCHRONIZED);
            if self.file.major < 52 {
                required = Access::PUBLIC | Access::ABSTRACT;
            } else if !access.contains(Access::PRIVATE) {
                required = Access::PUBLIC;
            }
        }
        match &*method.name {
            "<clinit>" => {
                return access.contains(Access::STATIC) && (self.file.major < 51 || &*method.descriptor == "()V");
            }
            "<init>" if in_interface => return false,
            "<init>" => {
                forbidden |= Access::STATIC | Access::FINAL | Access::SYNCHRONIZED | Access::NATIVE | Access::ABSTRACT;
                forbidden |= self.since(49, Access::BRIDGE);
            }
            _ => {}
        }
        access.contains(required) && !access.intersects(forbidden) && (access & VISIBILITY).bits().count_ones() < 2
    }

    fn check_method(&self, index: usize, method: &MethodDef, in_interface: bool) -> Result<()> {
        let MethodDef { name, descriptor, access, .. } = method;
        check_method_signature(name, descriptor)?;
        require!(
            self.has_legal_flags(method, in_interface),
            "Method {name} has illegal modifiers {:#x}",
            access.bits()
        );
        let slots: usize = method.argument_kinds().map(Kind::width).sum();
        require!(slots <= 255, "Too many arguments in the signature of method {name}");
        match (
            self.file.attribute(self.file.methods[index], b"Code")?,
            access.intersects(Access::ABSTRACT | Access::NATIVE),
        ) {
            (None, true) => Ok(()),
            (None, false) => malformed(format!("Absent Code attribute in method {name}")),
            (Some(_), true) => malformed(format!("Code attribute in native or abstract method {name}")),
            (Some(reader), false) => self.check_code(reader, name, slots),
        }
    }

    fn check_code(&self, mut reader: Reader, name: &str, argument_slots: usize) -> Result<()> {
        let body = Body::read(&mut reader)?;
        require!(argument_slots <= body.max_locals, "Arguments can't fit into locals in method {name}");
        body.catches
            .iter()
            .filter(|catch| catch.class != 0)
            .try_for_each(|catch| self.file.pool.class(catch.class).map(drop))?;
        for_each_attribute(&self.file.pool, self.file.major, &mut reader, |_, _| Ok(()))?;
        require!(reader.range().is_empty(), "Wrong Code attribute length in method {name}");
        self.check_table(body.attributes)?;
        let is_inside = self.file.lines(&body)?.last().is_none_or(|&(offset, _)| (offset as usize) < body.code.len());
        require!(is_inside, "Invalid pc in LineNumberTable of method {name}");
        for variable in self.file.variables(&body)? {
            check_field_signature(variable.name, variable.descriptor)?;
            let width = Type::of(variable.descriptor).map_or(1, |ty| ty.kind().width());
            let is_inside = (variable.scope.start as usize) < body.code.len()
                && variable.scope.end as usize <= body.code.len()
                && usize::from(variable.slot) + width <= body.max_locals;
            require!(is_inside, "Invalid range or index in LocalVariableTable of method {name}");
        }
        Ok(())
    }

    /// Checks the attribute table at `position` for repeats and for wrong sizes.
    fn check_table(&self, position: usize) -> Result<()> {
        let mut seen = 0u32;
        self.file.attributes(position, |name, mut contents| {
            let shown = name.escape_ascii();
            if let Ok(index) = SINGLE.binary_search_by(|single| single.as_bytes().cmp(name)) {
                require!(seen & 1 << index == 0, "Multiple {shown} attributes");
                seen |= 1 << index;
            }
            let length = contents.range().len();
            let expected = match name {
                b"Signature" | b"ConstantValue" => 2,
                b"Synthetic" | b"Deprecated" => 0,
                b"Exceptions" => 2 + 2 * usize::from(contents.u16()?),
                b"LineNumberTable" => 2 + 4 * usize::from(contents.u16()?),
                b"LocalVariableTable" => 2 + 10 * usize::from(contents.u16()?),
                b"MethodParameters" => 1 + 4 * usize::from(contents.u8()?),
                _ => length,
            };
            require!(length == expected, "Wrong {shown} attribute length");
            Ok(())
        })
    }

    fn check_attributes(&self, position: usize, declaration: Declaration) -> Result<()> {
        self.check_table(position)?;
        self.file.read_metadata(declaration).map(drop)
    }
}
