//! Python values on their way to Java, in a form that can be read without the GIL.
//!
//! An argument goes through four steps, each of which recurses into the elements of a container:
//! 1. This file reads it from Python, in the Python phase.
//! 2. `fit` says how well it suits a Java type, so that an overload can be chosen.
//! 3. `convert` makes the Java value.
//! 4. `copies` brings back what Java wrote to the copy of a mutable one.

pub mod convert;
mod copies;
pub mod fit;
mod forms;
mod numbers;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use bytecode::Type;
use pyo3::exceptions::{PyRecursionError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyMapping, PySequence, PyString, PyTuple, PyType};
use pyo3::{ffi, intern};
use smallvec::SmallVec;

pub use self::copies::Copies;
use self::forms::Form;
use self::numbers::{Numbers, viewed_array};
use crate::callable::Callable;
use crate::machine::Machine;
use crate::object::Object;
use crate::{boxes, in_place};

/// Java arrays have at most this many dimensions, and a list that holds itself has more.
const DEEPEST_NESTING: usize = 255;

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
    /// A number or a character that came from Java as a box of this type, with its plain value.
    Boxed(Type, Box<Argument>),
    Numbers(Box<Numbers>),
    Matrix(Box<Matrix>),
    List(Container),
    Set(Container),
    /// Keys and values in turn.
    Map(Container),
    Callable(Box<Callable>),
    Convertible(Box<Convertible>),
    /// Nothing that Java takes, by the name of its type.
    Other(String),
}

/// A buffer of several dimensions, whose rows are laid out as Java arrays.
pub struct Matrix {
    pub numbers: Numbers,
    pub object: Py<PyAny>,
    /// Its nested lists, which are made only for a target that is no array of its own type.
    pub listed: OnceLock<Argument>,
}

/// A value of which Python code makes the Java object, such as a date or a file.
pub struct Convertible {
    pub object: Py<PyAny>,
    pub forms: Vec<Form>,
    /// What it is without those forms.
    pub plain: Argument,
}

pub struct Container {
    pub elements: Vec<Argument>,
    /// `None` if the Python object is immutable.
    pub source: Option<Box<Source>>,
}

/// A mutable Python container, to which Java's changes go back.
pub struct Source {
    pub object: Py<PyAny>,
    /// What it held before the call.
    pub elements: Py<PyTuple>,
    /// The buffer, such as a matrix, whose `tolist` made the object.
    pub table: Option<Py<PyAny>>,
}

/// The UTF-16 code units of any string.
pub fn units(text: &Bound<PyString>) -> PyResult<Vec<u16>> {
    let bytes = text.call_method1(intern!(text.py(), "encode"), ("utf-16-le", "surrogatepass"))?;
    Ok(bytes.cast::<PyBytes>()?.as_bytes().as_chunks().0.iter().copied().map(u16::from_le_bytes).collect())
}

fn to_tuple<'py>(values: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyTuple>> {
    // SAFETY: the object is alive, and the result is a new reference.
    Ok(unsafe { Bound::from_owned_ptr_or_err(values.py(), ffi::PySequence_Tuple(values.as_ptr())) }?.cast_into()?)
}

/// The value of an `int`, if it is in range.
#[inline]
pub fn as_long(integer: &Bound<PyAny>) -> Option<i64> {
    let mut overflow = 0;
    // SAFETY: the object is alive.
    let number = unsafe { ffi::PyLong_AsLongLongAndOverflow(integer.as_ptr(), &mut overflow) };
    (overflow == 0).then_some(number)
}

impl Argument {
    #[inline]
    pub fn new(value: &Bound<PyAny>, machine: &Py<Machine>) -> PyResult<Argument> {
        Argument::nested(value, machine, 0)
    }

    /// A plain number, a string or a proxy is written straight to its place.
    #[inline(always)]
    pub fn push(arguments: &mut Arguments, value: &Bound<PyAny>, machine: &Py<Machine>) -> PyResult<()> {
        if value.is_exact_instance_of::<PyInt>()
            && let Some(number) = as_long(value)
        {
            in_place::push(arguments, || Argument::Int(number));
        } else if let Ok(number) = value.cast_exact::<PyFloat>() {
            in_place::push(arguments, || Argument::Float(number.value()));
        } else if let Ok(text) = value.cast_exact::<PyString>()
            && let Ok(text) = text.clone().try_into()
        {
            in_place::push(arguments, || Argument::Text(text));
        } else if let Ok(object) = value.cast::<Object>() {
            Argument::check_owner(object, machine)?;
            in_place::push(arguments, || Argument::Object(object.clone().unbind()));
        } else {
            arguments.push(Argument::new(value, machine)?);
        }
        Ok(())
    }

    #[inline]
    pub fn extend(arguments: &mut Arguments, values: &Bound<PyTuple>, machine: &Py<Machine>) -> PyResult<()> {
        values.iter_borrowed().try_for_each(|value| Argument::push(arguments, &value, machine))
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
    fn object(object: &Bound<Object>, machine: &Py<Machine>) -> PyResult<Argument> {
        Argument::check_owner(object, machine).map(|()| Argument::Object(object.clone().unbind()))
    }

    #[inline]
    fn check_owner(object: &Bound<Object>, machine: &Py<Machine>) -> PyResult<()> {
        if !object.get().proxy()?.machine.is(machine) {
            return Err(PyValueError::new_err("a Java object cannot be given to another VM than its own"));
        }
        Ok(())
    }

    #[inline]
    fn integer(value: &Bound<PyAny>) -> PyResult<Argument> {
        Ok(match as_long(value) {
            Some(number) => Argument::Int(number),
            None => Argument::Huge(value.call_method1("__format__", ("x",))?.extract()?),
        })
    }

    #[inline]
    fn text(text: &Bound<PyString>) -> PyResult<Argument> {
        text.clone().try_into().map(Argument::Text).or_else(|_| units(text).map(Argument::Units))
    }

    fn uncommon(value: &Bound<PyAny>, machine: &Py<Machine>, depth: usize) -> PyResult<Argument> {
        if let Some(object) = Object::behind(value)? {
            return Argument::object(&object, machine);
        }
        let plain = Argument::by_protocol(value, machine, depth)?;
        if !matches!(plain, Argument::Other(_)) && !machine.get().bridge.dialect.has_own_conversions.load(Relaxed) {
            return Ok(plain);
        }
        let forms = Form::all_of(value, machine.get())?;
        if forms.is_empty() {
            return Ok(plain);
        }
        Ok(Argument::Convertible(Box::new(Convertible { object: value.clone().unbind(), forms, plain })))
    }

    /// The order of the tests matters, since one object may be of several of these kinds.
    fn by_protocol(value: &Bound<PyAny>, machine: &Py<Machine>, depth: usize) -> PyResult<Argument> {
        let py = value.py();
        if depth > DEEPEST_NESTING {
            return Err(PyRecursionError::new_err("a value for Java is nested too deeply, or contains itself"));
        }
        let again = |value: Bound<PyAny>| Argument::nested(&value, machine, depth + 1);
        let container = |elements: Bound<PyTuple>, is_mutable: bool| {
            let converted = elements.iter().map(again).collect::<PyResult<_>>()?;
            let source =
                || Box::new(Source { object: value.clone().unbind(), elements: elements.unbind(), table: None });
            PyResult::Ok(Container { elements: converted, source: is_mutable.then(source) })
        };
        let all = |is_mutable: bool| container(to_tuple(value)?, is_mutable);
        let is_a = |module: &str, class: &str| value.is_instance(&py.import(module)?.getattr(class)?);
        // SAFETY: the object is alive.
        let is_buffer = unsafe { ffi::PyObject_CheckBuffer(value.as_ptr()) } != 0;
        if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            all(value.is_instance_of::<PyList>()).map(Argument::List)
        } else if let Ok(text) = value.cast::<PyString>() {
            Ok(Argument::text(text)?.marked_like(value))
        } else if value.is_instance_of::<PyInt>() {
            Ok(Argument::integer(value)?.marked_like(value))
        } else if let Ok(number) = value.cast::<PyFloat>() {
            Ok(Argument::Float(number.value()).marked_like(value))
        } else if let Some(instance) = (machine.get().seams.stub_instance)(value, machine.get())? {
            again(instance)
        } else if is_buffer {
            Argument::buffer(value, machine, depth)
        } else if let Ok(mapping) = value.cast::<PyMapping>() {
            let mut in_turn = Vec::new();
            for pair in mapping.items()? {
                let (key, value): (Bound<PyAny>, Bound<PyAny>) = pair.extract()?;
                in_turn.extend([key, value]);
            }
            let is_mutable = value.is_instance_of::<PyDict>() || is_a("collections.abc", "MutableMapping")?;
            container(PyTuple::new(py, in_turn)?, is_mutable).map(Argument::Map)
        } else if value.is_instance_of::<PyType>() && value.hasattr(intern!(py, "_java_class"))? {
            again(value.getattr(intern!(py, "class_"))?)
        } else if value.is_callable() {
            Ok(Argument::Callable(Box::new(Callable::new(value, machine.get())?)))
        } else if value.cast::<PySequence>().is_ok() {
            all(is_a("collections.abc", "MutableSequence")?).map(Argument::List)
        } else if is_a("collections.abc", "Set")? {
            all(is_a("collections.abc", "MutableSet")?).map(Argument::Set)
        } else if value.hasattr(intern!(py, "__fspath__"))? {
            units(py.import("os")?.call_method1("fsdecode", (value,))?.cast()?).map(Argument::Path)
        } else if value.hasattr(intern!(py, "__array__"))? {
            again(value.call_method0(intern!(py, "__array__"))?)
        } else if value.hasattr(intern!(py, "__index__"))? {
            again(value.call_method0(intern!(py, "__index__"))?)
        } else if is_a("collections.abc", "Collection")? {
            all(false).map(Argument::List)
        } else if is_a("decimal", "Decimal")? {
            Ok(Argument::Decimal(value.str()?.to_string()))
        } else {
            Ok(Argument::Other(value.get_type().name()?.to_string()))
        }
    }

    /// A view of a Java array is that array. A buffer whose elements Java has no type for goes as its lists.
    fn buffer(value: &Bound<PyAny>, machine: &Py<Machine>, depth: usize) -> PyResult<Argument> {
        let again = |value: Bound<PyAny>| Argument::nested(&value, machine, depth + 1);
        if let Some(array) = viewed_array(value, machine) {
            return again(array);
        }
        // A `numpy.datetime64` or `timedelta64` exports its eight bytes as if they were elements.
        let is_scalar = |numbers: &Numbers| {
            let may_be = numbers.ty == Type::Byte && numbers.len() == 8 && numbers.source.is_none();
            may_be && value.getattr(intern!(value.py(), "ndim")).is_ok_and(|count| count.eq(0).unwrap_or(false))
        };
        match Numbers::new(value)?.filter(|numbers| !is_scalar(numbers)) {
            Some(numbers) if numbers.shape().len() == 1 => Ok(Argument::Numbers(Box::new(numbers))),
            Some(numbers) => {
                let matrix = Matrix { numbers, object: value.clone().unbind(), listed: OnceLock::new() };
                Ok(Argument::Matrix(Box::new(matrix)))
            }
            None => Argument::listed(value, machine, depth),
        }
    }

    /// A buffer as nested lists.
    fn listed(value: &Bound<PyAny>, machine: &Py<Machine>, depth: usize) -> PyResult<Argument> {
        let mut listed = Argument::nested(&value.call_method0(intern!(value.py(), "tolist"))?, machine, depth + 1)?;
        if let Argument::List(Container { source: Some(source), .. }) = &mut listed {
            source.table = Some(value.clone().unbind());
        }
        Ok(listed)
    }

    /// As a box, if `value` is one from Java. Python code can make those with any value, too.
    fn marked_like(self, value: &Bound<PyAny>) -> Argument {
        match boxes::mark_of(value) {
            Some(Type::Boolean) => Argument::Bool(!matches!(self, Argument::Int(0))),
            Some(ty) if self.is_exactly(ty) && (ty == Type::Int || self.literal_type() != Some(ty)) => {
                Argument::Boxed(ty, Box::new(self))
            }
            _ => self,
        }
    }

    /// Whether it is a plain value that a primitive type of its own kind holds without loss.
    pub fn is_exactly(&self, ty: Type) -> bool {
        match (self, ty) {
            (&Argument::Int(value), Type::Byte) => i8::try_from(value).is_ok(),
            (&Argument::Int(value), Type::Short) => i16::try_from(value).is_ok(),
            (&Argument::Int(value), Type::Int) => i32::try_from(value).is_ok(),
            (Argument::Int(_), Type::Long) | (Argument::Float(_), Type::Double) => true,
            (&Argument::Float(value), Type::Float) => f64::from(value as f32) == value || value.is_nan(),
            _ => ty == Type::Char && self.as_char().is_some(),
        }
    }

    /// Without the type of the box that it came as.
    #[inline]
    pub fn plain(&self) -> &Argument {
        if let Argument::Boxed(_, plain) = self { plain } else { self }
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
            Argument::Matrix(matrix) => {
                format!("buffer of {}{}", matrix.numbers.ty.keyword(), "[]".repeat(matrix.numbers.shape().len() - 1))
            }
            Argument::Boxed(_, plain) => plain.describe(),
            Argument::Convertible(value) => value.plain.describe(),
            Argument::List(list) => of("list", &list.elements),
            Argument::Set(set) => of("set", &set.elements),
            Argument::Map(_) => "dict".to_owned(),
            Argument::Callable(callable) => match &callable.arity {
                Some(arity) if arity.start() == arity.end() => format!("callable of {} arguments", arity.end()),
                _ => "callable".to_owned(),
            },
            Argument::Other(name) => name.clone(),
        }
    }
}
