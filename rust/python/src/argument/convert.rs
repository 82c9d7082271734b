//! Makes the Java value for an argument that fits its target.

use std::sync::atomic::Ordering::Relaxed;

use bytecode::Type;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::types::PyAnyMethods;
use vm::{ClassRef, Collection, JResult, Obj, Running, Value, args, array, call, gc, library, string};

use super::copies::{Copies, Made, Origin, java_length};
use super::fit::{BIG_DECIMAL, BIG_INTEGER, Boxes, Fit, LIST, MAP, SET, collection_for};
use super::forms::Form;
use super::numbers::Numbers;
use super::{Argument, Convertible, Matrix};
use crate::boxes::wrapper;
use crate::bridge::Bridge;
use crate::failure::{Failure, Outcome};
use crate::generic::{Generic, unboxed_type};
use crate::machine::raise;
use crate::upcall::Upcall;

const HUGE_COPY: usize = 4 << 20;

impl Argument {
    /// Raises unless it fits. `place` says what it is for.
    pub fn check(&self, t: &Running, target: &Generic, place: impl FnOnce() -> String) -> Outcome<()> {
        let error = match self.fit(t, target, Boxes::Typed)? {
            Fit::Never => {
                PyTypeError::new_err(format!("{} must be {}, not {}", place(), target.source_name(), self.describe()))
            }
            Fit::Overflow => {
                PyOverflowError::new_err(format!("{} is out of range for {}", place(), target.source_name()))
            }
            _ => return Ok(()),
        };
        Err(error.into())
    }

    /// Converts it or raises, where no call follows whose writes Python should see.
    pub fn checked<'t>(&self, t: &'t Running, target: &Generic, place: impl FnOnce() -> String) -> Outcome<Value<'t>> {
        self.check(t, target, place)?;
        Ok(self.convert(t, target, &mut Copies::ignoring())?)
    }

    /// Converts an argument that fits, and tells `copies` of each mutable object that it copies.
    #[inline]
    pub fn convert<'a, 't>(&'a self, t: &'t Running, target: &Generic, copies: &mut Copies<'a>) -> JResult<Value<'t>> {
        match (self, target.class.ty()) {
            (Argument::Null, _) => Ok(Value::NULL),
            (Argument::Text(text), _) if target.class == t.known().string => string::new(t, text).map(Value::from),
            (Argument::Object(object), Some(Type::Ref)) => Ok(object.get().reference().get(t).into()),
            (Argument::Convertible(value), _) => value.convert(t, target, copies),
            (_, Some(Type::Ref) | None) => self.to_reference(t, target, copies).map(Value::from),
            (_, Some(ty)) => Ok(self.plain().to_primitive(t, ty)),
        }
    }

    #[inline]
    fn to_primitive<'t>(&self, t: &'t Running, ty: Type) -> Value<'t> {
        let integer = |value: i64| match ty {
            Type::Long => Value::Long(value),
            Type::Float => Value::Float(value as f32),
            Type::Double => Value::Double(value as f64),
            _ => Value::Int(value as i32),
        };
        let float = |value: f64| if ty == Type::Float { Value::Float(value as f32) } else { Value::Double(value) };
        match self {
            &Argument::Bool(value) => value.into(),
            &Argument::Int(value) => integer(value),
            &Argument::Float(value) => float(value),
            Argument::Object(object) => match object.get().reference().get(t).unbox().expect("only a box fits").1 {
                Value::Int(value) => integer(value.into()),
                Value::Long(value) => integer(value),
                Value::Float(value) => float(value.into()),
                same => same,
            },
            _ => self.as_char().expect("only a character fits").into(),
        }
    }

    fn to_box<'t>(&self, t: &'t Running, ty: Type) -> JResult<Obj<'t>> {
        Ok(library::boxed(t, ty, self.to_primitive(t, ty))?.expect("a box is not null"))
    }

    fn to_reference<'a, 't>(&'a self, t: &'t Running, target: &Generic, copies: &mut Copies<'a>) -> JResult<Obj<'t>> {
        match target.fallback() {
            Some(fallback) if self.fit_exactly(t, target, Boxes::Typed)? > Fit::Loose => {
                self.to_object(t, &fallback.into(), copies)
            }
            _ => self.to_object(t, target, copies),
        }
    }

    fn to_object<'a, 't>(&'a self, t: &'t Running, target: &Generic, copies: &mut Copies<'a>) -> JResult<Obj<'t>> {
        let class = target.class;
        let string = t.known().string;
        match self {
            Argument::Boxed(own, plain) if wrapper(t, *own)?.is_subtype_of(&class) => plain.to_box(t, *own),
            Argument::Boxed(_, plain) => plain.to_object(t, target, copies),
            Argument::Text(text) if class.is_array() => array::of(t, &Vec::from_iter(text.encode_utf16())),
            Argument::Units(units) if class.is_array() => array::of(t, units),
            Argument::Text(text) if string.is_subtype_of(&class) => string::new(t, text),
            Argument::Units(units) if string.is_subtype_of(&class) => string::from_utf16(t, units),
            Argument::Path(units) if class == string => string::from_utf16(t, units),
            Argument::Path(units) => {
                let path = string::from_utf16(t, units)?;
                let file = library::construct(t, "java/io/File", "(Ljava/lang/String;)V", args![path])?;
                if file.class() == class { Ok(file) } else { call::on(t, file, "toPath()Ljava/nio/file/Path;", &[]) }
            }
            Argument::Huge(digits) => {
                library::construct(t, BIG_INTEGER, "(Ljava/lang/String;I)V", args![string::new(t, digits)?, 16])
            }
            &Argument::Int(value) if &*class.name == BIG_INTEGER => {
                library::call_static(t, BIG_INTEGER, "valueOf(J)Ljava/math/BigInteger;", args![value])
            }
            Argument::Decimal(digits) => {
                library::construct(t, BIG_DECIMAL, "(Ljava/lang/String;)V", args![string::new(t, digits)?])
            }
            Argument::Callable(callable) => callable.peer(t, target),
            Argument::Matrix(matrix) if !matrix.numbers.class(t)?.is_subtype_of(&class) => {
                matrix.as_lists(t)?.to_object(t, target, copies)
            }
            Argument::Numbers(_) | Argument::Matrix(_) | Argument::List(_) | Argument::Set(_) | Argument::Map(_) => {
                let Some(origin) = Origin::of(self).filter(|_| copies.is_recording()) else {
                    return Ok(self.to_container(t, target, copies)?.object);
                };
                if let Some(known) = copies.find(t, origin, target) {
                    return Ok(known);
                }
                let made = self.to_container(t, target, copies)?;
                copies.record(t, origin, target, &made)?;
                Ok(made.object)
            }
            Argument::Int(_) if are_integers_long(t) && wrapper(t, Type::Long)?.is_subtype_of(&class) => {
                self.to_box(t, Type::Long)
            }
            _ => self.to_box(t, unboxed_type(&class).or(self.literal_type()).expect("only a primitive value fits")),
        }
    }

    fn to_container<'a, 't>(&'a self, t: &'t Running, target: &Generic, copies: &mut Copies<'a>) -> JResult<Made<'t>> {
        let class = target.class;
        let known = t.known();
        let any_array = || Generic::new(known.object_array, vec![target.argument(t, 0)]);
        match self {
            Argument::Numbers(numbers) if known.array_of(numbers.ty).is_subtype_of(&class) => {
                copy(t, numbers).map(Made::array)
            }
            Argument::Matrix(matrix) => copy(t, &matrix.numbers).map(Made::array),
            Argument::Numbers(numbers) if class.is_array() => array_of_numbers(t, target, numbers).map(Made::array),
            Argument::Numbers(numbers) => collection(t, LIST, array_of_numbers(t, &any_array(), numbers)?),
            Argument::List(list) if class.is_array() => array(t, target, &list.elements, copies).map(Made::array),
            Argument::Set(set) if library::class(t, SET)?.is_subtype_of(&class) => {
                collection(t, SET, array(t, &any_array(), &set.elements, copies)?)
            }
            Argument::List(container) | Argument::Set(container) => {
                let name = collection_for(t, class)?.expect("only a collection fits");
                collection(t, name, array(t, &any_array(), &container.elements, copies)?)
            }
            Argument::Map(pairs) => {
                let types = [target.argument(t, 0), target.argument(t, 1)];
                let elements = pairs.elements.iter().enumerate();
                map(
                    t,
                    fill(t, known.object_array, elements, |t, (index, it)| it.convert(t, &types[index % 2], copies))?,
                )
            }
            _ => unreachable!("only containers are copied"),
        }
    }
}

fn are_integers_long(t: &Running) -> bool {
    Bridge::of(t).dialect.keeps_number_types.load(Relaxed)
}

impl Matrix {
    fn as_lists(&self, t: &Running) -> JResult<&Argument> {
        if self.listed.get().is_none() {
            Upcall::begin(t).python(|machine| {
                let listed = Argument::listed(self.object.bind(machine.py()), machine.as_unbound(), 0)?;
                drop(self.listed.set(listed));
                Ok(())
            })?;
        }
        Ok(self.listed.get().expect("it has just been set"))
    }
}

impl Convertible {
    fn convert<'a, 't>(&'a self, t: &'t Running, target: &Generic, copies: &mut Copies<'a>) -> JResult<Value<'t>> {
        match (self.form_for(t, target, Boxes::Typed)?, target.fallback()) {
            ((_, Some(form)), _) => self.make(t, form),
            ((fit, None), Some(fallback)) if fit > Fit::Loose => self.convert(t, &fallback.into(), copies),
            _ => self.plain.convert(t, target, copies),
        }
    }

    /// What Python raises crosses Java as it does from a callback, and so comes out of the call as itself.
    fn make<'t>(&self, t: &'t Running, form: &Form) -> JResult<Value<'t>> {
        let upcall = Upcall::begin(t);
        let made = upcall.python(|machine| {
            Argument::new(&form.make.bind(machine.py()).call1((&self.object,))?, machine.as_unbound())
        })?;
        receive(&upcall, made, &form.class.get().class.into(), || "the result of a conversion".to_owned())
    }
}

/// Converts what Python gave in a call from Java, and throws a `TypeError` if it does not fit.
#[inline(always)]
pub fn receive<'t>(
    upcall: &Upcall<'t>,
    given: Argument,
    target: &Generic,
    place: impl FnOnce() -> String,
) -> JResult<Value<'t>> {
    let value = if target.class.ty().is_none() { Ok(Value::Void) } else { given.checked(upcall.t, target, place) };
    let is_plain_data = matches!(given, Argument::Null | Argument::Bool(_) | Argument::Int(_) | Argument::Float(_));
    if !is_plain_data {
        upcall.discard(given);
    }
    match value {
        Ok(value) => Ok(value),
        Err(Failure::Thrown(thrown)) => Err(thrown),
        Err(failure) => upcall.python(|machine| Err(raise(machine, failure))),
    }
}

fn fill<E>(
    t: &Running,
    class: ClassRef,
    elements: impl ExactSizeIterator<Item = E>,
    mut convert: impl for<'s> FnMut(&'s Running, E) -> JResult<Value<'s>>,
) -> JResult<Obj<'_>> {
    let array = array::new(t, class, java_length(elements.len()))?;
    for (index, element) in elements.enumerate() {
        t.scope(|t| convert(t, element).map(|value| array.set_element(index, value)))?;
    }
    Ok(array)
}

/// An array of this type, from elements that fit.
pub fn array<'a, 't>(
    t: &'t Running,
    ty: &Generic,
    elements: &'a [Argument],
    copies: &mut Copies<'a>,
) -> JResult<Obj<'t>> {
    let target = ty.element().expect("an array type");
    fill(t, ty.class, elements.iter(), |t, element| element.convert(t, &target, copies))
}

fn array_of_numbers<'t>(t: &'t Running, ty: &Generic, numbers: &Numbers) -> JResult<Obj<'t>> {
    let target = ty.element().expect("an array type");
    fill(t, ty.class, numbers.iter(), |t, number| number.convert(t, &target, &mut Copies::ignoring()))
}

fn copy<'t>(t: &'t Running, numbers: &Numbers) -> JResult<Obj<'t>> {
    // That costs little beside the copy, which can then go where the last one went, in memory still cached.
    if numbers.buffer.len_bytes() >= HUGE_COPY {
        gc::collect(t, Collection::Young);
    }
    copy_rows(t, numbers, numbers.class(t)?, numbers.shape(), 0)
}

/// The part of this shape that is the `ordinal`th of its kind in the buffer, as an array of `class`.
fn copy_rows<'t>(
    t: &'t Running,
    numbers: &Numbers,
    class: ClassRef,
    shape: &[usize],
    ordinal: usize,
) -> JResult<Obj<'t>> {
    let (&length, inner) = shape.split_first().expect("a buffer has dimensions");
    let first = ordinal * length;
    if inner.is_empty() {
        let start = numbers.buffer.buf_ptr().wrapping_byte_add(first * numbers.ty.size());
        // SAFETY: the buffer is exported, contiguous and of this type, and has this row.
        return unsafe { array::from_memory(t, class, java_length(length), start.cast()) };
    }
    let row = class.element().expect("an array of arrays");
    fill(t, class, first..first + length, |t, ordinal| copy_rows(t, numbers, row, inner, ordinal).map(Value::from))
}

fn collection<'t>(t: &'t Running, class: &str, elements: Obj<'t>) -> JResult<Made<'t>> {
    let object = library::construct(t, class, "()V", &[])?;
    let add = object.class().method_named("add(Ljava/lang/Object;)Z");
    for index in 0..elements.length() {
        t.scope(|t| call::method::<()>(t, add, args![object, t.local(elements).element(index)]))?;
    }
    Ok(Made { object, elements: Some(elements) })
}

/// `pairs` has keys and values in turn.
fn map<'t>(t: &'t Running, pairs: Obj<'t>) -> JResult<Made<'t>> {
    let object = library::construct(t, MAP, "()V", &[])?;
    let put = object.class().method_named("put(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;");
    for key in (0..pairs.length()).step_by(2) {
        t.scope(|t| {
            let pairs = t.local(pairs);
            call::method::<()>(t, put, args![object, pairs.element(key), pairs.element(key + 1)])
        })?;
    }
    Ok(Made { object, elements: Some(pairs) })
}
