//! The values of a call to Python: Java's arguments on their way there, and the result on its way back.

use bytecode::Type;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;
use vm::{JResult, MethodRef, Running, Value, class};

use crate::argument::Argument;
use crate::argument::convert::receive;
use crate::item::Item;
use crate::machine::Machine;
use crate::overrides::Declared;
use crate::upcall::Upcall;

pub type Items = SmallVec<[Item; 4]>;

/// A method's arguments, the receiver first, after leaving out `skip` of them. Their proxies remember the `declared`
/// types.
#[inline(always)]
pub fn items(t: &Running, method: MethodRef, arguments: &[Value], skip: usize, declared: Option<&Declared>) -> Items {
    let receivers = usize::from(!method.is_static());
    let mut items = Items::new();
    for (index, ty) in method.parameter_types().enumerate() {
        if index >= skip {
            let remembered = || declared?.remembered.get(index.checked_sub(receivers)?)?.as_ref();
            items.push(Item::declared(t, Some(ty), arguments[index], remembered()));
        }
    }
    items
}

/// Takes the items out.
#[inline(always)]
pub fn tuple<'py>(items: &mut Items, machine: &Bound<'py, Machine>) -> PyResult<Bound<'py, PyTuple>> {
    let mut values = SmallVec::<[_; 4]>::new();
    for item in items.drain(..) {
        values.push(item.into_python(machine)?);
    }
    PyTuple::new(machine.py(), &values)
}

/// What a function returned for `method`. The result of a `void` method is not looked at.
#[inline]
pub fn returned(value: &Bound<PyAny>, method: MethodRef, machine: &Bound<Machine>) -> PyResult<Argument> {
    if method.result.is_none() { Ok(Argument::Null) } else { Argument::new(value, machine.as_unbound()) }
}

/// Converts what Python returned for `method`.
#[inline(always)]
pub fn result<'t>(
    upcall: &Upcall<'t>,
    given: Argument,
    method: MethodRef,
    declared: Option<&Declared>,
) -> JResult<Value<'t>> {
    match (&given, method.result) {
        (Argument::Null, None) => Ok(Value::Void),
        (&Argument::Bool(flag), Some(Type::Boolean)) => Ok(flag.into()),
        (&Argument::Int(number), Some(Type::Int)) if let Ok(number) = number.try_into() => Ok(Value::Int(number)),
        (&Argument::Float(number), Some(Type::Double)) => Ok(Value::Double(number)),
        _ => convert_result(upcall, given, method, declared),
    }
}

fn convert_result<'t>(
    upcall: &Upcall<'t>,
    given: Argument,
    method: MethodRef,
    declared: Option<&Declared>,
) -> JResult<Value<'t>> {
    match class::load_type(upcall.t, method.holder.loader, bytecode::result(&method.descriptor)) {
        Ok(erasure) => {
            let target = declared.map_or_else(|| erasure.into(), |declared| declared.result.within(erasure));
            receive(upcall, given, &target, || format!("the result of {}", method.name))
        }
        Err(thrown) => {
            upcall.discard(given);
            Err(thrown)
        }
    }
}
