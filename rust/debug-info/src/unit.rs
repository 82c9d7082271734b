//! A DWARF compilation unit in the making, and Java's types in it.
//!
//! gdb knows no Java, so units claim to be C. An object is a structure with its class's name, and a reference is a
//! pointer to one. A unit only declares the classes that it mentions: gdb finds their fields by name, in whichever
//! file has them.

use bytecode::Type;
use gimli::write::{self, AttributeValue, Expression, LineProgram, UnitEntryId};
use gimli::{DwAt, DwTag, Encoding, Format, constants as dw};
use layout::object::{CLASS_OFFSET, ELEMENTS_OFFSET, LENGTH_OFFSET, STATUS_OFFSET};
use rustc_hash::FxHashMap;

use crate::description::printable;

pub const ENCODING: Encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 4 };

pub type Attribute = (DwAt, AttributeValue);

pub fn name(name: &str) -> Attribute {
    (dw::DW_AT_name, AttributeValue::String(printable(name)))
}

pub fn of_type(ty: UnitEntryId) -> Attribute {
    (dw::DW_AT_type, AttributeValue::UnitRef(ty))
}

pub fn number(attribute: DwAt, value: usize) -> Attribute {
    (attribute, AttributeValue::Udata(value as u64))
}

pub fn flag(attribute: DwAt) -> Attribute {
    (attribute, AttributeValue::FlagPresent)
}

pub fn expression(attribute: DwAt, build: impl FnOnce(&mut Expression)) -> Attribute {
    let mut expression = Expression::new();
    build(&mut expression);
    (attribute, AttributeValue::Exprloc(expression))
}

pub struct Unit {
    pub dwarf: write::Unit,
    /// By descriptor.
    types: FxHashMap<String, UnitEntryId>,
}

impl Unit {
    pub fn new(file: &str, lines: LineProgram) -> Unit {
        let mut unit = Unit { dwarf: write::Unit::new(ENCODING, lines), types: FxHashMap::default() };
        let producer = (dw::DW_AT_producer, AttributeValue::String("tierup".into()));
        unit.set(unit.root(), [name(file), producer, (dw::DW_AT_language, AttributeValue::Language(dw::DW_LANG_C99))]);
        unit
    }

    pub fn root(&self) -> UnitEntryId {
        self.dwarf.root()
    }

    pub fn add(&mut self, parent: UnitEntryId, tag: DwTag, all: impl IntoIterator<Item = Attribute>) -> UnitEntryId {
        let entry = self.dwarf.add(parent, tag);
        self.set(entry, all);
        entry
    }

    pub fn set(&mut self, entry: UnitEntryId, all: impl IntoIterator<Item = Attribute>) {
        all.into_iter().for_each(|(attribute, value)| self.dwarf.get_mut(entry).set(attribute, value));
    }

    /// The type of a variable or a field.
    pub fn value_type(&mut self, descriptor: &str) -> UnitEntryId {
        if let Some(&known) = self.types.get(descriptor) {
            return known;
        }
        let entry = self.new_value_type(descriptor);
        self.types.insert(descriptor.to_owned(), entry);
        entry
    }

    /// The primitives have JNI's names, since Java's own mean other types in C. gdb knows UTF-16 by one name only.
    fn new_value_type(&mut self, descriptor: &str) -> UnitEntryId {
        let ty = Type::of(descriptor).unwrap_or(Type::Ref);
        let size = number(dw::DW_AT_byte_size, ty.size());
        let (title, encoding) = match ty {
            Type::Boolean => ("jboolean", dw::DW_ATE_boolean),
            Type::Byte => ("jbyte", dw::DW_ATE_signed_char),
            Type::Char => ("char16_t", dw::DW_ATE_UTF),
            Type::Short => ("jshort", dw::DW_ATE_signed),
            Type::Int => ("jint", dw::DW_ATE_signed),
            Type::Long => ("jlong", dw::DW_ATE_signed),
            Type::Float => ("jfloat", dw::DW_ATE_float),
            Type::Double => ("jdouble", dw::DW_ATE_float),
            Type::Ref => {
                let target = self.referent(descriptor);
                return self.add(self.root(), dw::DW_TAG_pointer_type, [of_type(target), size]);
            }
        };
        let encoding = (dw::DW_AT_encoding, AttributeValue::Encoding(encoding));
        self.add(self.root(), dw::DW_TAG_base_type, [name(title), encoding, size])
    }

    fn referent(&mut self, descriptor: &str) -> UnitEntryId {
        let title = bytecode::source_name(descriptor);
        match descriptor.strip_prefix('[') {
            Some(element) => self.array(&title, element),
            None => self.add(self.root(), dw::DW_TAG_structure_type, [name(&title), flag(dw::DW_AT_declaration)]),
        }
    }

    /// Starts the structure for a class's instances, with their header.
    pub fn object(&mut self, title: &str, size: usize) -> UnitEntryId {
        let object = self.add(self.root(), dw::DW_TAG_structure_type, [name(title), number(dw::DW_AT_byte_size, size)]);
        // This lets users leave out `struct`.
        self.add(self.root(), dw::DW_TAG_typedef, [name(title), of_type(object)]);
        let int = self.value_type("I");
        self.member(object, "_status", int, STATUS_OFFSET);
        self.member(object, "_class", int, CLASS_OFFSET);
        object
    }

    pub fn member(&mut self, object: UnitEntryId, title: &str, ty: UnitEntryId, offset: usize) {
        self.add(object, dw::DW_TAG_member, [name(title), of_type(ty), number(dw::DW_AT_data_member_location, offset)]);
    }

    fn array(&mut self, title: &str, element: &str) -> UnitEntryId {
        let int = self.value_type("I");
        let element = self.value_type(element);
        let elements = self.add(self.root(), dw::DW_TAG_array_type, [of_type(element)]);
        let count = expression(dw::DW_AT_count, |count| {
            count.op(dw::DW_OP_push_object_address);
            count.op_constu((ELEMENTS_OFFSET - LENGTH_OFFSET) as u64);
            count.op(dw::DW_OP_minus);
            count.op_deref_size(size_of::<u32>() as u8);
        });
        self.add(elements, dw::DW_TAG_subrange_type, [of_type(int), count]);
        let array = self.object(title, ELEMENTS_OFFSET);
        self.member(array, "length", int, LENGTH_OFFSET);
        self.member(array, "elements", elements, ELEMENTS_OFFSET);
        array
    }
}
