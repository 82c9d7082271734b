//! Reads one class definition and checks its declarations.

use std::sync::Arc;

use bytecode::{
    Access, ClassBody, ClassDef, Code, Constant, Declaration, FieldDef, Format, Hierarchy, Hints, MemberRef, Metadata,
    MethodDef, Name, Type,
};
use rustc_hash::FxHashSet;

use crate::annotations::{self, Directory, Pool};
use crate::code::CodeItem;
use crate::file::{DexFile, Section};
use crate::reader::{Reader, Result, malformed};
use crate::value::{Value, read_array};

const NO_INDEX: u32 = u32::MAX;
const CLASS_FLAGS: u32 = 0x7611;
const FIELD_FLAGS: u32 = 0x50df;
const METHOD_FLAGS: u32 = 0x1dff;
/// The method locks by its own instructions, and only reflection needs to know.
const DECLARED_SYNCHRONIZED: u32 = 0x2_0000;

/// Where the rest of a class is in its file.
struct DexClass {
    file: Arc<DexFile>,
    /// The offset of the annotations directory, or 0.
    annotations: u32,
    /// The index of each field in the file's table.
    fields: Vec<u32>,
    methods: Vec<DexMethod>,
    pool: Pool,
}

struct DexMethod {
    /// In the file's table.
    index: u32,
    /// The offset of its code, or 0.
    code: u32,
}

/// Reads the class with this internal name, if the file defines it.
pub fn find_class(file: &Arc<DexFile>, name: &str) -> Option<Result<ClassDef>> {
    let class = read(file, file.class_index(name)?);
    Some(class.or_else(|error| malformed(format!("{error} in DEX class {name}"))))
}

fn read(file: &Arc<DexFile>, index: u32) -> Result<ClassDef> {
    let mut entry = file.entry(Section::Class, index)?;
    let name = file.class_name(entry.u32()?)?;
    let flags = entry.u32()?;
    let superclass = file.class_name(entry.u32()?)?;
    let interfaces = file.type_list(entry.u32()?)?.into_iter().map(|index| file.class_name(index));
    let interfaces: Vec<Name> = interfaces.collect::<Result<_>>()?;
    let source_file =
        Some(entry.u32()?).filter(|&index| index != NO_INDEX).map(|index| file.name(index)).transpose()?;
    let annotations = entry.u32()?;
    let data = entry.u32()?;
    let initial_values = entry.u32()?;

    let mut body =
        DexClass { file: file.clone(), annotations, fields: Vec::new(), methods: Vec::new(), pool: Pool::default() };
    let (mut fields, methods) = if data == 0 { Default::default() } else { body.read_members(&name, file.at(data))? };
    if initial_values != 0 {
        let statics = fields.iter_mut().filter(|field| field.access.contains(Access::STATIC));
        for (field, value) in statics.zip(read_array(&mut file.at(initial_values), 0)?) {
            field.initial = initial_value(file, field, &value)?;
        }
    }
    let access = Access::from_bits_retain((flags & CLASS_FLAGS) as u16);
    let set = body.directory().of_class()?;
    let class = ClassDef {
        format: Format::Dex,
        access: access | if access.contains(Access::INTERFACE) { Access::ABSTRACT } else { Access::SUPER },
        superclass: Some(superclass),
        interfaces,
        fields,
        methods,
        source_file,
        relations: set.relations(&name)?,
        record_components: set.record_components()?,
        name,
        body: Box::new(body),
    };
    check(&class).map(|()| class)
}

fn initial_value(file: &DexFile, field: &FieldDef, value: &Value) -> Result<Option<Constant>> {
    let class = bytecode::class_name(&field.descriptor);
    let is_one_of = |classes: &[&str]| class == "java/lang/Object" || classes.contains(&class);
    let fits = match *value {
        Value::Null if Type::of(&field.descriptor) == Some(Type::Ref) => return Ok(None),
        Value::Number(ty, _) => Type::of(&field.descriptor) == Some(ty),
        Value::String(_) => {
            is_one_of(&["java/lang/String", "java/lang/CharSequence", "java/lang/Comparable", "java/io/Serializable"])
        }
        Value::Type(_) => is_one_of(&["java/lang/Class", "java/lang/reflect/Type", "java/io/Serializable"]),
        Value::MethodType(_) => is_one_of(&["java/lang/invoke/MethodType"]),
        Value::MethodHandle(_) => is_one_of(&["java/lang/invoke/MethodHandle"]),
        _ => false,
    };
    if fits {
        value.constant(file).map(Some)
    } else {
        malformed(format!("field {} has an initial value of another type", field.name))
    }
}

/// Checks what the VM relies on when it lays out and links a class.
fn check(class: &ClassDef) -> Result<()> {
    let is_interface = class.access.contains(Access::INTERFACE);
    let extends_array = class.superclass.iter().chain(&class.interfaces).any(|parent| parent.starts_with('['));
    let extends_object = class.superclass.as_deref() == Some("java/lang/Object");
    if extends_array || (is_interface && !extends_object) {
        return malformed("illegal superclass or interface");
    }
    let mut seen = FxHashSet::default();
    for FieldDef { name, descriptor, access, .. } in &class.fields {
        if !seen.insert((name, descriptor)) || (is_interface && !access.contains(Access::STATIC)) {
            return malformed(format!("field {name} is repeated or has illegal flags"));
        }
    }
    for MethodDef { name, descriptor, access, .. } in &class.methods {
        let is_legal = match &**name {
            "<clinit>" => access.contains(Access::STATIC) && &**descriptor == "()V",
            "<init>" => !access.intersects(Access::STATIC | Access::ABSTRACT) && !is_interface,
            _ => {
                !access.contains(Access::ABSTRACT)
                    || !access.intersects(Access::STATIC | Access::PRIVATE | Access::NATIVE)
            }
        };
        if !seen.insert((name, descriptor)) || !is_legal {
            return malformed(format!("method {name}{descriptor} is repeated or has illegal flags"));
        }
    }
    Ok(())
}

impl DexClass {
    fn directory(&self) -> Directory<'_> {
        Directory { file: &self.file, offset: self.annotations, pool: &self.pool }
    }

    fn read_members(&mut self, class: &str, mut data: Reader) -> Result<(Vec<FieldDef>, Vec<MethodDef>)> {
        let mut fields = Vec::new();
        let mut methods = Vec::new();
        let own = |member: MemberRef| match member {
            member if &*member.class == class => Ok((member.name, member.descriptor)),
            member => malformed(format!("{member} is declared outside its class")),
        };
        // Static fields, instance fields, direct methods and virtual methods.
        for (list, count) in data.list(4, Reader::unsigned)?.into_iter().enumerate() {
            let mut index = 0u32;
            for _ in 0..count {
                index = index.wrapping_add(data.unsigned()?);
                let flags = data.unsigned()?;
                let hints = Hints::empty();
                if list < 2 {
                    let (name, descriptor) = own(self.file.field(index)?)?;
                    let access = Access::from_bits_retain((flags & FIELD_FLAGS) as u16);
                    fields.push(FieldDef { name, descriptor, access, hints, initial: None });
                    self.fields.push(index);
                    continue;
                }
                let (name, descriptor) = own(self.file.method(index)?)?;
                let code = data.unsigned()?;
                let mut access = Access::from_bits_retain((flags & METHOD_FLAGS) as u16);
                if flags & DECLARED_SYNCHRONIZED != 0 {
                    access |= Access::SYNCHRONIZED;
                }
                if (code == 0) != access.intersects(Access::ABSTRACT | Access::NATIVE) {
                    return malformed(format!("the flags of method {name}{descriptor} disagree with its code"));
                }
                methods.push(MethodDef { name, descriptor, access, hints });
                self.methods.push(DexMethod { index, code });
            }
        }
        Ok((fields, methods))
    }

    fn code(&self, method: usize) -> Result<CodeItem<'_>> {
        match self.methods.get(method) {
            Some(&DexMethod { code: offset @ 1.., .. }) => CodeItem::read(&self.file, offset),
            _ => malformed("the method has no code"),
        }
    }
}

impl ClassBody for DexClass {
    /// As on Android, one bad method does not spoil its class: each is verified when it is translated.
    fn verify(&self, _: &ClassDef, _: &mut dyn Hierarchy) -> Result<()> {
        Ok(())
    }

    fn translate(&self, class: &ClassDef, method: usize, hierarchy: &mut dyn Hierarchy) -> Result<Code> {
        crate::translate::translate(&self.file, &self.code(method)?, class, &class.methods[method], hierarchy)
    }

    fn metadata(&self, declaration: Declaration) -> Metadata {
        let member = match declaration {
            Declaration::Field(index) => self.fields.get(index).copied(),
            Declaration::Method(index) => self.methods.get(index).map(|method| method.index),
            Declaration::Class | Declaration::RecordComponent(_) => None,
        };
        self.directory().metadata(declaration, member).unwrap_or_else(|_| annotations::damaged())
    }

    fn pool_entry(&self, index: u32) -> Option<Constant> {
        self.pool.get(&self.file, index)
    }

    fn explain_null(&self, _: &ClassDef, method: usize, offset: u32) -> Option<String> {
        crate::null_message::explain(&self.file, &self.code(method).ok()?, offset)
    }
}
