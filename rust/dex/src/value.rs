//! Encoded values, which make up static initial values, call sites and annotations.

use std::sync::Arc;

use bytecode::{Bootstrap, Constant, Type};

use crate::file::{DexFile, Section};
use crate::reader::{Reader, Result, malformed};

const MAX_NESTING: usize = 64;

/// Numbers other than `Number`'s are indexes into the file's tables.
#[derive(Clone, Debug)]
pub enum Value {
    /// The bits of a primitive value, extended as Java extends it.
    Number(Type, u64),
    MethodType(u32),
    MethodHandle(u32),
    String(u32),
    Type(u32),
    /// An enum constant, or a field.
    Field(u32),
    Method(u32),
    Array(Vec<Value>),
    Annotation(Annotation),
    Null,
}

#[derive(Clone, Debug)]
pub struct Annotation {
    pub class: u32,
    /// The string index of each element's name, and its value.
    pub elements: Vec<(u32, Value)>,
}

impl Annotation {
    pub fn read(reader: &mut Reader, depth: usize) -> Result<Annotation> {
        let class = reader.unsigned()?;
        let count = reader.unsigned()?;
        let elements = reader.list(count, |reader| Ok((reader.unsigned()?, Value::read(reader, depth + 1)?)))?;
        Ok(Annotation { class, elements })
    }
}

pub fn read_array(reader: &mut Reader, depth: usize) -> Result<Vec<Value>> {
    let count = reader.unsigned()?;
    reader.list(count, |reader| Value::read(reader, depth + 1))
}

pub fn number(ty: Type, bits: u64) -> Constant {
    match ty {
        Type::Long => Constant::Long(bits as i64),
        Type::Float => Constant::Float(f32::from_bits(bits as u32)),
        Type::Double => Constant::Double(f64::from_bits(bits)),
        _ => Constant::Int(bits as i32),
    }
}

impl Value {
    fn read(reader: &mut Reader, depth: usize) -> Result<Value> {
        if depth > MAX_NESTING {
            return malformed("encoded values are nested too deeply");
        }
        let head = reader.u8()?;
        let form = head & 0x1f;
        let size = usize::from(head >> 5) + 1;
        let ty = match form {
            0x00 => Type::Byte,
            0x02 => Type::Short,
            0x03 => Type::Char,
            0x04 | 0x15..=0x1b => Type::Int,
            0x06 => Type::Long,
            0x10 => Type::Float,
            0x11 => Type::Double,
            0x1c => return read_array(reader, depth).map(Value::Array),
            0x1d => return Annotation::read(reader, depth).map(Value::Annotation),
            0x1e => return Ok(Value::Null),
            0x1f => return Ok(Value::Number(Type::Boolean, u64::from(size > 1))),
            _ => return malformed(format!("unknown encoded value type {form:#x}")),
        };
        if size > ty.size() {
            return malformed("an encoded value is too wide for its type");
        }
        let bits = reader.take(size)?.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let index = bits as u32;
        let unused = 64 - 8 * size;
        Ok(match form {
            0x03 => Value::Number(ty, bits),
            // A floating-point number leaves out its low bytes, an integer its high ones.
            0x10 | 0x11 => Value::Number(ty, bits << (8 * (ty.size() - size))),
            0x15 => Value::MethodType(index),
            0x16 => Value::MethodHandle(index),
            0x17 => Value::String(index),
            0x18 => Value::Type(index),
            0x19 | 0x1b => Value::Field(index),
            0x1a => Value::Method(index),
            _ => Value::Number(ty, ((bits << unused) as i64 >> unused) as u64),
        })
    }

    /// The elements of an array. Any other value has none.
    pub fn items(&self) -> &[Value] {
        if let Value::Array(items) = self { items } else { &[] }
    }

    pub fn constant(&self, file: &DexFile) -> Result<Constant> {
        match *self {
            Value::Number(ty, bits) => Ok(number(ty, bits)),
            Value::MethodType(index) => file.prototype(index).map(Constant::MethodType),
            Value::MethodHandle(index) => file.method_handle(index),
            Value::String(index) => file.string(index),
            Value::Type(index) => class_constant(file, index),
            _ => malformed("an encoded value is not a constant"),
        }
    }
}

/// The `Class` object of a type. Unlike a class file, DEX can name a primitive type's directly.
fn class_constant(file: &DexFile, index: u32) -> Result<Constant> {
    let descriptor = file.name(file.descriptor_index(index)?)?;
    if descriptor.len() > 1 {
        return file.class_name(index).map(Constant::Class);
    }
    let signature = "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/Class;)Ljava/lang/Class;";
    let class = "java/lang/invoke/ConstantBootstraps".into();
    let name = "primitiveClass".into();
    let member = bytecode::MemberRef { class, name, descriptor: signature.into(), interface: Some(false) };
    let method = Constant::MethodHandle { kind: 6, member };
    let bootstrap =
        Bootstrap { method, arguments: Vec::new(), name: descriptor, descriptor: "Ljava/lang/Class;".into() };
    Ok(Constant::Dynamic { key: index, bootstrap: Arc::new(bootstrap) })
}

pub fn call_site(file: &DexFile, index: u32) -> Result<Arc<Bootstrap>> {
    let values = read_array(&mut file.at(file.entry(Section::CallSite, index)?.u32()?), 0)?;
    let [Value::MethodHandle(method), Value::String(name), Value::MethodType(descriptor), ref rest @ ..] = values[..]
    else {
        return malformed(format!("call site {index} does not start with a handle, a name and a type"));
    };
    Ok(Arc::new(Bootstrap {
        method: file.method_handle(method)?,
        arguments: rest.iter().map(|argument| argument.constant(file)).collect::<Result<_>>()?,
        name: file.name(name)?,
        descriptor: file.prototype(descriptor)?,
    }))
}
