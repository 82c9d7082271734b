//! Python values on their way to Java, in a form that can be read without the GIL.

use std::ffi::CStr;
use std::ops::RangeInclusive;

use bytecode::Type;
use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::exceptions::{PyRecursionError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{
    PyBool, PyBytes, PyFloat, PyInt, PyList, PyMapping, PyMemoryView, PySequence, PyString, PyTuple, PyType,
};
use pyo3::{ffi, intern};
use smallvec::SmallVec;

use crate::held::Shared;
use crate::machine::Machine;
use crate::object::{Array, Object};

/// Java arrays have at most this many dimensions, and a list that holds itself has more.
const DEEPEST_NESTING: usize = 255;

/// The flag of a Python function that has `*args`.
const CO_VARARGS: usize = 4;

pub type Arguments = SmallVec<[Argument; 4]>;

pub enum Argument {
    Null,
    Bool(bool),
    Int(i64),
    /// An integer beyond `long`, in hexadecimal.
    Huge(String),
    Float(f64),
    /// A `decimal.Decimal`, as text.
    Decimal(String),
    Text(PyBackedStr),
    /// A string with a lone surrogate.
    Units(Vec<u16>),
    Path(Vec<u16>),
    Object(Py<Object>),
    Numbers(Numbers),
    List(Vec<Argument>),
    Set(Vec<Argument>),
    /// Keys and values in turn.
    Map(Vec<Argument>),
    /// With the numbers of arguments that it takes, as far as that is known.
    Callable(Shared, RangeInclusive<usize>),
    /// Nothing that Java takes, by the name of its type.
    Other(String),
}

/// A contiguous buffer that is laid out as a Java array of `ty`.
pub struct Numbers {
    pub buffer: PyUntypedBuffer,
    pub ty: Type,
    pub is_unsigned: bool,
}

impl Numbers {
    fn java_type(format: &CStr) -> Option<(Type, bool)> {
        let foreign_order: &[u8] = if cfg!(target_endian = "little") { b">!" } else { b"<" };
        Some(match ElementType::from_format(format) {
            _ if format.to_bytes().first().is_some_and(|mark| foreign_order.contains(mark)) => return None,
            ElementType::Bool => (Type::Boolean, true),
            ElementType::UnsignedInteger { bytes: 1 } => (Type::Byte, true),
            ElementType::UnsignedInteger { bytes: 2 } => (Type::Char, true),
            ElementType::SignedInteger { bytes: 1 } => (Type::Byte, false),
            ElementType::SignedInteger { bytes: 2 } => (Type::Short, false),
            ElementType::SignedInteger { bytes: 4 } => (Type::Int, false),
            ElementType::SignedInteger { bytes: 8 } => (Type::Long, false),
            ElementType::Float { bytes: 4 } => (Type::Float, false),
            ElementType::Float { bytes: 8 } => (Type::Double, false),
            _ => return None,
        })
    }

    pub fn len(&self) -> usize {
        self.buffer.item_count()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Argument> {
        // SAFETY: the buffer is contiguous, and holds this many elements of this type.
        (0..self.len()).map(|index| unsafe {
            let at = self.buffer.buf_ptr().byte_add(index * self.ty.size());
            match self.ty {
                Type::Boolean => Argument::Bool(*at.cast::<u8>() != 0),
                Type::Byte if self.is_unsigned => Argument::Int((*at.cast::<u8>()).into()),
                Type::Byte => Argument::Int((*at.cast::<i8>()).into()),
                Type::Char => Argument::Int(at.cast::<u16>().read_unaligned().into()),
                Type::Short => Argument::Int(at.cast::<i16>().read_unaligned().into()),
                Type::Int => Argument::Int(at.cast::<i32>().read_unaligned().into()),
                Type::Long => Argument::Int(at.cast::<i64>().read_unaligned()),
                Type::Float => Argument::Float(at.cast::<f32>().read_unaligned().into()),
                _ => Argument::Float(at.cast::<f64>().read_unaligned()),
            }
        })
    }
}

/// The UTF-16 code units of any string.
pub fn units(text: &Bound<PyString>) -> PyResult<Vec<u16>> {
    let bytes = text.call_method1(intern!(text.py(), "encode"), ("utf-16-le", "surrogatepass"))?;
    Ok(bytes.cast::<PyBytes>()?.as_bytes().as_chunks().0.iter().copied().map(u16::from_le_bytes).collect())
}

/// How many positional arguments a function or method that is written in Python takes.
fn arity(function: &Bound<PyAny>) -> Option<RangeInclusive<usize>> {
    let py = function.py();
    let code = function.getattr(intern!(py, "__code__")).ok()?;
    let number = |name| code.getattr(name).ok()?.extract::<usize>().ok();
    let bound = usize::from(function.hasattr(intern!(py, "__func__")).ok()?);
    let most = number(intern!(py, "co_argcount"))?.saturating_sub(bound);
    let defaults = function.getattr(intern!(py, "__defaults__")).ok()?.len().unwrap_or(0);
    let is_variadic = number(intern!(py, "co_flags"))? & CO_VARARGS != 0;
    Some(most.saturating_sub(defaults)..=if is_variadic { usize::MAX } else { most })
}

/// The Java array of which a numpy array or a `memoryview` shows exactly the whole.
fn viewed_array<'py>(view: &Bound<'py, PyAny>, machine: &Py<Machine>) -> Option<Bound<'py, PyAny>> {
    let py = view.py();
    let exporter = |view: &Bound<'py, PyAny>| {
        let name = if view.is_instance_of::<PyMemoryView>() { intern!(py, "obj") } else { intern!(py, "base") };
        (!view.is_none() && !view.is_instance_of::<PyBytes>()).then(|| view.getattr(name).ok())?
    };
    let array =
        std::iter::successors(exporter(view), exporter).take(4).find_map(|base| base.cast_into::<Array>().ok())?;
    let shape = |view: &Bound<PyAny>| {
        let buffer = PyUntypedBuffer::get(view)
            .ok()
            .filter(|it| it.dimensions() == 1 && it.is_c_contiguous() && !it.readonly())?;
        Some((buffer.buf_ptr(), buffer.len_bytes(), Numbers::java_type(buffer.format())?.0))
    };
    (array.as_super().get().proxy().ok()?.machine.is(machine) && shape(view)? == shape(&array)?)
        .then(|| array.into_any())
}

impl Argument {
    #[inline]
    pub fn new(value: &Bound<PyAny>, machine: &Py<Machine>) -> PyResult<Argument> {
        Argument::nested(value, machine, 0)
    }

    #[inline]
    pub fn extend(arguments: &mut Arguments, values: &Bound<PyTuple>, machine: &Py<Machine>) -> PyResult<()> {
        values.iter_borrowed().try_for_each(|value| Argument::new(&value, machine).map(|new| arguments.push(new)))
    }

    #[inline]
    fn nested(value: &Bound<PyAny>, machine: &Py<Machine>, depth: usize) -> PyResult<Argument> {
        if value.is_exact_instance_of::<PyInt>() {
            Argument::integer(value)
        } else if let Ok(text) = value.cast_exact::<PyString>() {
            Argument::text(text)
        } else if let Ok(number) = value.cast_exact::<PyFloat>() {
            Ok(Argument::Float(number.value()))
        } else if value.is_none() {
            Ok(Argument::Null)
        } else if let Ok(flag) = value.cast_exact::<PyBool>() {
            Ok(Argument::Bool(flag.is_true()))
        } else if let Ok(object) = value.cast::<Object>() {
            Argument::object(object, machine)
        } else {
            Argument::uncommon(value, machine, depth)
        }
    }

    #[inline]
    pub fn object(object: &Bound<Object>, machine: &Py<Machine>) -> PyResult<Argument> {
        if !object.get().proxy()?.machine.is(machine) {
            return Err(PyValueError::new_err("a Java object cannot be given to another VM than its own"));
        }
        Ok(Argument::Object(object.clone().unbind()))
    }

    #[inline]
    fn integer(value: &Bound<PyAny>) -> PyResult<Argument> {
        let mut overflow = 0;
        // SAFETY: the object is an `int`, so the call cannot fail.
        let number = unsafe { ffi::PyLong_AsLongLongAndOverflow(value.as_ptr(), &mut overflow) };
        Ok(if overflow == 0 {
            Argument::Int(number)
        } else {
            Argument::Huge(value.call_method1("__format__", ("x",))?.extract()?)
        })
    }

    #[inline]
    fn text(text: &Bound<PyString>) -> PyResult<Argument> {
        text.clone().try_into().map(Argument::Text).or_else(|_| units(text).map(Argument::Units))
    }

    fn uncommon(value: &Bound<PyAny>, machine: &Py<Machine>, depth: usize) -> PyResult<Argument> {
        let py = value.py();
        if depth > DEEPEST_NESTING {
            return Err(PyRecursionError::new_err("a value for Java is nested too deeply, or contains itself"));
        }
        let again = |value: Bound<PyAny>| Argument::nested(&value, machine, depth + 1);
        let all = |values: &Bound<PyAny>| values.try_iter()?.map(|value| again(value?)).collect::<PyResult<Vec<_>>>();
        let is_a = |module: &str, class: &str| value.is_instance(&py.import(module)?.getattr(class)?);
        // SAFETY: the object is alive.
        let is_buffer = unsafe { ffi::PyObject_CheckBuffer(value.as_ptr()) } != 0;
        if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            all(value).map(Argument::List)
        } else if let Ok(text) = value.cast::<PyString>() {
            Argument::text(text)
        } else if value.is_instance_of::<PyInt>() {
            Argument::integer(value)
        } else if let Ok(number) = value.cast::<PyFloat>() {
            Ok(Argument::Float(number.value()))
        } else if let Some(instance) = crate::stub::instance_for(value, machine.get())? {
            again(instance)
        } else if is_buffer {
            if let Some(array) = viewed_array(value, machine) {
                return again(array);
            }
            Argument::numbers(value)?.map_or_else(|| again(value.call_method0(intern!(py, "tolist"))?), Ok)
        } else if let Ok(mapping) = value.cast::<PyMapping>() {
            let pairs = mapping.items()?.iter().map(|pair| all(&pair)).collect::<PyResult<Vec<_>>>()?;
            Ok(Argument::Map(pairs.into_iter().flatten().collect()))
        } else if value.is_instance_of::<PyType>() && value.hasattr(intern!(py, "_java_class"))? {
            again(value.getattr(intern!(py, "class_"))?)
        } else if value.is_callable() {
            Ok(Argument::Callable(Shared::new(value.clone().unbind()), arity(value).unwrap_or(0..=usize::MAX)))
        } else if value.cast::<PySequence>().is_ok() {
            all(value).map(Argument::List)
        } else if is_a("collections.abc", "Set")? {
            all(value).map(Argument::Set)
        } else if value.hasattr(intern!(py, "__fspath__"))? {
            units(py.import("os")?.call_method1("fsdecode", (value,))?.cast()?).map(Argument::Path)
        } else if value.hasattr(intern!(py, "__array__"))? {
            again(value.call_method0(intern!(py, "__array__"))?)
        } else if value.hasattr(intern!(py, "__index__"))? {
            again(value.call_method0(intern!(py, "__index__"))?)
        } else if is_a("collections.abc", "Collection")? {
            all(value).map(Argument::List)
        } else if is_a("decimal", "Decimal")? {
            Ok(Argument::Decimal(value.str()?.to_string()))
        } else {
            Ok(Argument::Other(value.get_type().name()?.to_string()))
        }
    }

    /// `None` unless the buffer has one dimension and elements that Java has too.
    fn numbers(value: &Bound<PyAny>) -> PyResult<Option<Argument>> {
        let Some(mut buffer) = PyUntypedBuffer::get(value).ok().filter(|buffer| buffer.dimensions() == 1) else {
            return Ok(None);
        };
        let Some((ty, is_unsigned)) = Numbers::java_type(buffer.format()) else { return Ok(None) };
        if !buffer.is_c_contiguous() {
            // SAFETY: the object exports a buffer, and the result is a new reference.
            let copy = unsafe {
                let view = ffi::PyMemoryView_GetContiguous(value.as_ptr(), ffi::PyBUF_READ, b'C' as _);
                Bound::from_owned_ptr_or_err(value.py(), view)
            };
            buffer = PyUntypedBuffer::get(&copy?)?;
        }
        Ok(Some(Argument::Numbers(Numbers { buffer, ty, is_unsigned })))
    }

    /// How errors name it. In a Java phase.
    pub fn describe(&self) -> String {
        let of = |container: &str, elements: &[Argument]| {
            let mut kinds: Vec<String> = elements.iter().map(Argument::describe).collect();
            kinds.sort();
            kinds.dedup();
            if kinds.is_empty() { container.to_owned() } else { format!("{container}[{}]", kinds.join(" | ")) }
        };
        match self {
            Argument::Null => "None".to_owned(),
            Argument::Bool(_) => "bool".to_owned(),
            Argument::Int(_) | Argument::Huge(_) => "int".to_owned(),
            Argument::Float(_) => "float".to_owned(),
            Argument::Decimal(_) => "Decimal".to_owned(),
            Argument::Text(_) | Argument::Units(_) => "str".to_owned(),
            Argument::Path(_) => "path".to_owned(),
            Argument::Object(object) => bytecode::source_name(&object.get().reference().class.descriptor()),
            Argument::Numbers(numbers) => format!("buffer of {}", numbers.ty.keyword()),
            Argument::List(elements) => of("list", elements),
            Argument::Set(elements) => of("set", elements),
            Argument::Map(_) => "dict".to_owned(),
            Argument::Callable(_, arity) if arity.start() == arity.end() => {
                format!("callable of {} arguments", arity.end())
            }
            Argument::Callable(..) => "callable".to_owned(),
            Argument::Other(name) => name.clone(),
        }
    }
}
