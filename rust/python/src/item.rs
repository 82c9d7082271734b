//! Java values on their way to Python. An item is made in a Java phase, and becomes a Python object after it.

use std::sync::atomic::Ordering::Relaxed;

use bytecode::Type;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt};
use pyo3::{IntoPyObjectExt, ffi};
use smallvec::SmallVec;
use vm::{Obj, Running, Value};

use crate::boxes;
use crate::bridge::Bridge;
use crate::generic::Generic;
use crate::machine::Machine;
use crate::object::Object;
use crate::reference::Reference;

/// A whole word of tag keeps copies aligned.
#[repr(u64)]
pub enum Item {
    Null,
    Bool(bool),
    Int(Type, i64),
    Float(Type, f64),
    Latin1(SmallVec<[u8; 40]>),
    Utf16(Vec<u16>),
    /// A box that the plain value would not become again: an integer's or a character's, and a `Float`.
    BoxedInt(Type, i32),
    BoxedFloat(f32),
    Object(Reference),
}

impl Item {
    /// A value of type `ty`. Strings and boxes become Python's own values.
    #[inline(always)]
    pub fn new(t: &Running, ty: Option<Type>, value: Value) -> Item {
        match value {
            Value::Ref(Some(object)) => Item::of_object(t, object),
            _ => Item::primitive(ty, value),
        }
    }

    /// A value that is no object.
    #[inline]
    fn primitive(ty: Option<Type>, value: Value) -> Item {
        match (ty, value) {
            (_, Value::Void | Value::Ref(_)) => Item::Null,
            (Some(Type::Boolean), Value::Int(value)) => Item::Bool(value != 0),
            (Some(Type::Char), Value::Int(value)) => Item::Utf16(vec![value as u16]),
            (_, Value::Int(value)) => Item::Int(ty.unwrap_or(Type::Int), value.into()),
            (_, Value::Long(value)) => Item::Int(Type::Long, value),
            (_, Value::Float(value)) => Item::Float(Type::Float, value.into()),
            (_, Value::Double(value)) => Item::Float(Type::Double, value),
        }
    }

    /// Like [`Item::new`], with what a proxy should remember of its declared type.
    #[inline(always)]
    pub fn declared(t: &Running, ty: Option<Type>, value: Value, remembered: Option<&Generic>) -> Item {
        match remembered {
            Some(declared) => Item::remembering(t, ty, value, declared),
            None => Item::new(t, ty, value),
        }
    }

    fn remembering(t: &Running, ty: Option<Type>, value: Value, declared: &Generic) -> Item {
        let mut item = Item::new(t, ty, value);
        if let Item::Object(reference) = &mut item {
            reference.declared = reference.class.is_subtype_of(&declared.class).then(|| declared.clone());
        }
        item
    }

    /// The object itself, whatever its class.
    pub fn object(object: Obj) -> Item {
        Item::Object(Reference::new(object))
    }

    fn boxed(ty: Type, value: Value) -> Item {
        match (ty, value) {
            (Type::Byte | Type::Short | Type::Char, Value::Int(value)) => Item::BoxedInt(ty, value),
            (_, Value::Long(value)) => {
                i32::try_from(value).map_or(Item::Int(ty, value), |small| Item::BoxedInt(ty, small))
            }
            (_, Value::Float(value)) => Item::BoxedFloat(value),
            _ => Item::primitive(Some(ty), value),
        }
    }

    fn of_object(t: &Running, object: Obj) -> Item {
        let dialect = || &Bridge::of(t).dialect;
        if object.class() == t.known().string {
            return if dialect().keeps_strings.load(Relaxed) { Item::object(object) } else { Item::text(object) };
        }
        let unboxed = object.unbox().filter(|_| !dialect().keeps_number_types.load(Relaxed));
        unboxed.map_or_else(|| Item::object(object), |(ty, value)| Item::boxed(ty, value))
    }

    /// The plain value of a string or a box, whatever the dialect.
    pub fn value_of(t: &Running, object: Obj) -> Option<Item> {
        if object.class() == t.known().string {
            return Some(Item::text(object));
        }
        object.unbox().map(|(ty, value)| Item::primitive(Some(ty), value))
    }

    #[inline]
    fn text(object: Obj) -> Item {
        match object.string_bytes() {
            // SAFETY: there is no safepoint during the copy.
            (bytes, true) => Item::Latin1(SmallVec::from_slice(unsafe { &*bytes })),
            _ => Item::Utf16(object.units()),
        }
    }

    #[inline(never)]
    fn marked_character<'py>(unit: u16, machine: &Bound<'py, Machine>) -> PyResult<Bound<'py, PyAny>> {
        boxes::mark(Type::Char, Item::Utf16(vec![unit]).into_python(machine)?)
    }

    #[inline(always)]
    pub fn into_python<'py>(self, machine: &Bound<'py, Machine>) -> PyResult<Bound<'py, PyAny>> {
        let py = machine.py();
        let keeps_types = || machine.get().bridge.dialect.keeps_number_types.load(Relaxed);
        match self {
            Item::Null => Ok(py.None().into_bound(py)),
            Item::Bool(value) => PyBool::new(py, value).into_bound_py_any(py),
            Item::Int(ty, value) if keeps_types() => boxes::mark(ty, PyInt::new(py, value).into_any()),
            Item::Int(_, value) => Ok(PyInt::new(py, value).into_any()),
            Item::Float(Type::Float, value) if keeps_types() => {
                boxes::mark(Type::Float, PyFloat::new(py, value).into_any())
            }
            Item::Float(_, value) => Ok(PyFloat::new(py, value).into_any()),
            // SAFETY: the pointer and the length are a slice's, and the result is a new reference.
            Item::Latin1(bytes) => unsafe {
                let text = ffi::PyUnicode_DecodeLatin1(bytes.as_ptr().cast(), bytes.len() as isize, std::ptr::null());
                Bound::from_owned_ptr_or_err(py, text)
            },
            // SAFETY: the pointer and the size are a slice's, and the result is a new reference.
            Item::Utf16(units) => unsafe {
                // An explicit order keeps a leading U+FEFF.
                let mut order = if cfg!(target_endian = "little") { -1 } else { 1 };
                let start = units.as_ptr().cast();
                let size = size_of_val(&*units) as isize;
                Bound::from_owned_ptr_or_err(
                    py,
                    ffi::PyUnicode_DecodeUTF16(start, size, c"surrogatepass".as_ptr(), &mut order),
                )
            },
            Item::BoxedInt(Type::Char, value) => Item::marked_character(value as u16, machine),
            Item::BoxedInt(ty, value) => boxes::mark(ty, PyInt::new(py, value).into_any()),
            Item::BoxedFloat(value) => boxes::mark(Type::Float, PyFloat::new(py, value.into()).into_any()),
            Item::Object(reference) => Object::wrap(machine, reference),
        }
    }
}
