//! Java's boxes, and the subclasses of `int`, `float` and `str` by which Python keeps their types apart.
//!
//! A box that the plain value would become again, such as an `Integer` or a large `Long`, needs none, unless the
//! `Dialect` keeps the types of all numbers.

use std::sync::OnceLock;

use bytecode::Type;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use vm::{ClassRef, JResult, Running, library};

use crate::bridge::{Bridge, Part, Slot};

const MARKED: [(Type, &str); 7] = [
    (Type::Long, "Long"),
    (Type::Int, "Integer"),
    (Type::Short, "Short"),
    (Type::Byte, "Byte"),
    (Type::Float, "Float"),
    (Type::Char, "Character"),
    (Type::Boolean, "Boolean"),
];

static CLASSES: PyOnceLock<Vec<(Type, Py<PyAny>)>> = PyOnceLock::new();

/// The class of each primitive type's boxes, once it has been needed.
#[derive(Default)]
struct Wrappers([OnceLock<ClassRef>; 8]);

impl Part for Wrappers {
    const SLOT: Slot = Slot::Wrappers;
}

/// The class of a primitive type's boxes.
pub fn wrapper(t: &Running, ty: Type) -> JResult<ClassRef> {
    let known = &Bridge::of(t).part::<Wrappers>().0[ty as usize];
    if let Some(&class) = known.get() {
        return Ok(class);
    }
    let class = library::class(t, ty.wrapper())?;
    Ok(*known.get_or_init(|| class))
}

/// A plain value as one that goes back to Java as a box of `ty`.
pub fn mark<'py>(ty: Type, plain: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = plain.py();
    let (_, class) = classes(py)?.iter().find(|(own, _)| *own == ty).expect("only these types are marked");
    class.bind(py).call1((plain,))
}

/// The type that [`mark`] gave a value, or that Python did by making one of those classes.
pub fn mark_of(value: &Bound<PyAny>) -> Option<Type> {
    let py = value.py();
    let is_its_class = |class: &Py<PyAny>| value.is_instance(class.bind(py)).unwrap_or(false);
    classes(py).ok()?.iter().find(|(_, class)| is_its_class(class)).map(|&(ty, _)| ty)
}

fn classes(py: Python<'_>) -> PyResult<&Vec<(Type, Py<PyAny>)>> {
    CLASSES.get_or_try_init(py, || {
        let module = py.import("tierup._boxes")?;
        MARKED.iter().map(|&(ty, name)| Ok((ty, module.getattr(name)?.unbind()))).collect()
    })
}
