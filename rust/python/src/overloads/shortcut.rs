//! The shortest way through a call whose arguments are a few numbers or proxies, and whose result is a number or nothing.
//!
//! It is a cache of one choice among overloads, which makes neither `Argument`s nor an `Item`. It applies only to values of
//! the shapes that the choice was made for, so a call does the same with it as without.

use bytecode::{Kind, Type};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt};
use vm::{ClassRef, FromJava, JResult, Running, Value};

use crate::argument::{Argument, as_long};
use crate::candidate::{Candidate, Match};
use crate::machine::{Enter, Machine};
use crate::object::Object;
use crate::reference::Reference;

const MOST_PARAMETERS: usize = 4;

pub struct Shortcut {
    /// Of the candidate, among those that it was chosen from.
    pub index: usize,
    /// The receiver included.
    parameters: Box<[Parameter]>,
    result: Option<Type>,
}

/// The shape of an argument, with the type that it becomes.
#[derive(Clone, Copy)]
enum Parameter {
    Int,
    /// An integer that would fit an `int`, for a `long`.
    SmallLong,
    LargeLong,
    Double,
    Boolean,
    /// A class that outlasts the shortcut, so that its address identifies it.
    Instance(ClassRef),
}

/// An argument that has been read. The caller keeps its proxy alive.
#[derive(Clone, Copy)]
union Word<'a> {
    integer: i64,
    double: f64,
    reference: &'a Reference,
}

/// A result of any primitive type.
struct Bits(u64);

impl FromJava<'_> for Bits {
    #[inline]
    unsafe fn from_java(_: &Running, _: Option<Kind>, bits: u64) -> JResult<Bits> {
        Ok(Bits(bits))
    }
}

impl Parameter {
    fn new(argument: &Argument, ty: Type, owner: ClassRef) -> Option<Parameter> {
        match (argument, ty) {
            (Argument::Int(_), Type::Int) => Some(Parameter::Int),
            (&Argument::Int(number), Type::Long) if i32::try_from(number).is_ok() => Some(Parameter::SmallLong),
            (Argument::Int(_), Type::Long) => Some(Parameter::LargeLong),
            (Argument::Float(_), Type::Double) => Some(Parameter::Double),
            (Argument::Bool(_), Type::Boolean) => Some(Parameter::Boolean),
            (Argument::Object(object), Type::Ref) => {
                let class = object.get().reference().class;
                (class == owner || !class.is_unloadable()).then_some(Parameter::Instance(class))
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn read<'a>(self, value: Borrowed<'a, '_, PyAny>, machine: &Py<Machine>) -> Option<Word<'a>> {
        let integer = |is_small: bool| {
            let integer = value.is_exact_instance_of::<PyInt>().then(|| as_long(&value))??;
            (i32::try_from(integer).is_ok() == is_small).then_some(Word { integer })
        };
        match self {
            Parameter::Int | Parameter::SmallLong => integer(true),
            Parameter::LargeLong => integer(false),
            Parameter::Double => Some(Word { double: value.cast_exact::<PyFloat>().ok()?.value() }),
            Parameter::Boolean => Some(Word { integer: value.cast_exact::<PyBool>().ok()?.is_true().into() }),
            Parameter::Instance(class) => {
                let proxy = value.cast::<Object>().ok()?.get().proxy().ok()?;
                (proxy.reference.class == class && proxy.machine.is(machine))
                    .then_some(Word { reference: &proxy.reference })
            }
        }
    }

    /// # Safety
    /// `word` is what this parameter has read.
    #[inline(always)]
    unsafe fn value<'t>(self, t: &'t Running, word: Word) -> Value<'t> {
        // SAFETY: each arm takes the field that `read` has written.
        unsafe {
            match self {
                Parameter::Int | Parameter::Boolean => Value::Int(word.integer as i32),
                Parameter::SmallLong | Parameter::LargeLong => Value::Long(word.integer),
                Parameter::Double => Value::Double(word.double),
                Parameter::Instance(_) => word.reference.get(t).into(),
            }
        }
    }
}

impl Shortcut {
    /// For a match that the shapes of the arguments have settled, if the call is plain enough. In a Java phase.
    pub fn new(found: &Match, index: usize, arguments: &[Argument], owner: ClassRef) -> Option<Shortcut> {
        let result = found.candidate.method.result;
        let has_plain_result = !matches!(result, Some(Type::Ref | Type::Char));
        if !has_plain_result || !found.is_plain() || arguments.len() > MOST_PARAMETERS {
            return None;
        }
        let pairs = arguments.iter().zip(&found.types.parameters);
        let parameters = pairs.map(|(argument, parameter)| Parameter::new(argument, parameter.class.ty()?, owner));
        Some(Shortcut { index, parameters: parameters.collect::<Option<_>>()?, result })
    }

    /// Makes the call, unless the values have other shapes.
    #[inline(always)]
    pub fn call<'a, 'py>(
        &self,
        py: Python<'py>,
        machine: &Py<Machine>,
        candidate: &Candidate,
        given: impl ExactSizeIterator<Item = Borrowed<'a, 'py, PyAny>>,
    ) -> Option<PyResult<Bound<'py, PyAny>>> {
        if given.len() != self.parameters.len() {
            return None;
        }
        let mut words = [Word { integer: 0 }; MOST_PARAMETERS];
        for ((word, parameter), value) in words.iter_mut().zip(&self.parameters).zip(given) {
            *word = parameter.read(value, machine)?;
        }
        let outcome = machine.enter(py, |t| {
            let mut values = [Value::Void; MOST_PARAMETERS];
            for ((value, parameter), &word) in values.iter_mut().zip(&self.parameters).zip(&words) {
                // SAFETY: they were paired in the same way above.
                *value = unsafe { parameter.value(t, word) };
            }
            Ok(candidate.call_plainly::<Bits>(t, &values[..self.parameters.len()])?.0)
        });
        Some(outcome.map(|bits| self.to_python(py, bits)))
    }

    #[inline(always)]
    fn to_python<'py>(&self, py: Python<'py>, bits: u64) -> Bound<'py, PyAny> {
        match self.result {
            None => py.None().into_bound(py),
            Some(Type::Boolean) => PyBool::new(py, bits as i32 != 0).to_owned().into_any(),
            Some(Type::Long) => PyInt::new(py, bits as i64).into_any(),
            Some(Type::Float) => PyFloat::new(py, f32::from_bits(bits as u32).into()).into_any(),
            Some(Type::Double) => PyFloat::new(py, f64::from_bits(bits)).into_any(),
            Some(_) => PyInt::new(py, bits as i32).into_any(),
        }
    }
}
