//! How well an argument fits a Java type, and its conversion.
//!
//! A Python value has the type of the Java literal that spells it: `int` (or `long`), `double`,
//! `boolean` or `String`. A list is an `ArrayList`, a set a `LinkedHashSet`, a dict a `LinkedHashMap`
//! and a buffer an array. Java's own conversions apply to those, and then a few looser ones.

use bytecode::Type;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use vm::{Class, ClassRef, Collection, JResult, Obj, Thread, Value, args};

use crate::argument::{Argument, Numbers};
use crate::callback;
use crate::failure::Outcome;

const BIG_DECIMAL: &str = "java/math/BigDecimal";
const BIG_INTEGER: &str = "java/math/BigInteger";
const LIST: &str = "java/util/ArrayList";
const SET: &str = "java/util/LinkedHashSet";
const HUGE_COPY: usize = 4 << 20;

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// By subtyping or widening.
    Strict,
    /// Also a list for an array.
    Boxed,
    /// A list for an array of boxes.
    BoxedElements,
    /// By a conversion that Java would want spelled out, such as a small integer for a `byte`.
    Loose,
    /// The right type, but out of range.
    Overflow,
    Never,
}

fn widens(from: Type, to: Type) -> bool {
    from == to || (from != Type::Boolean && from < to && to != Type::Char && (from, to) != (Type::Char, Type::Short))
}

/// Subtyping as Java has it, between primitive types too (JLS 4.10).
pub fn is_subtype(class: &Class, other: &Class) -> bool {
    match (class.ty(), other.ty()) {
        (Some(Type::Ref), Some(Type::Ref)) => class.is_subtype_of(other),
        (Some(from), Some(to)) => to != Type::Ref && widens(from, to),
        _ => false,
    }
}

fn unboxed_type(class: &Class) -> Option<Type> {
    Type::PRIMITIVES.into_iter().find(|ty| *class.name == *ty.wrapper())
}

fn fit_if(condition: bool, fit: Fit) -> Fit {
    if condition { fit } else { Fit::Never }
}

impl Argument {
    /// The type of the literal that spells it.
    #[inline]
    fn literal_type(&self) -> Option<Type> {
        match *self {
            Argument::Bool(_) => Some(Type::Boolean),
            Argument::Int(value) if i32::try_from(value).is_ok() => Some(Type::Int),
            Argument::Int(_) | Argument::Huge(_) => Some(Type::Long),
            Argument::Float(_) => Some(Type::Double),
            _ => None,
        }
    }

    /// A number that two arguments share only if they fit each type equally well, loose fits aside.
    #[inline]
    pub fn shape(&self) -> Option<usize> {
        match self {
            Argument::Null => Some(0),
            Argument::Bool(_) => Some(1),
            &Argument::Int(value) => Some(2 + usize::from(i32::try_from(value).is_ok())),
            Argument::Float(_) => Some(4),
            Argument::Text(_) | Argument::Units(_) => Some(5),
            // A class that has had a proxy is never unloaded.
            Argument::Object(object) => Some(object.get().reference().class.address()),
            _ => None,
        }
    }

    /// The code unit of a string that has only one.
    fn as_char(&self) -> Option<u16> {
        match self {
            Argument::Text(text) => u16::try_from(text.parse::<char>().ok()?).ok(),
            Argument::Units(units) if units.len() == 1 => Some(units[0]),
            _ => None,
        }
    }

    #[inline]
    fn fit_primitive(&self, ty: Type) -> Fit {
        let narrows = |fits: bool| if fits { Fit::Loose } else { Fit::Overflow };
        match (self, ty) {
            (Argument::Huge(_), _) => fit_if(ty != Type::Boolean, Fit::Overflow),
            _ if self.literal_type().is_some_and(|own| widens(own, ty)) => Fit::Strict,
            (&Argument::Int(value), Type::Byte) => narrows(i8::try_from(value).is_ok()),
            (&Argument::Int(value), Type::Short) => narrows(i16::try_from(value).is_ok()),
            (&Argument::Int(value), Type::Char) => narrows(u16::try_from(value).is_ok()),
            (Argument::Int(_), Type::Int) => Fit::Overflow,
            (&Argument::Float(value), Type::Float) => narrows((value as f32).is_finite() == value.is_finite()),
            (Argument::Object(object), _) => {
                fit_if(unboxed_type(&object.get().reference().class).is_some_and(|own| widens(own, ty)), Fit::Boxed)
            }
            _ => fit_if(ty == Type::Char && self.as_char().is_some(), Fit::Loose),
        }
    }

    /// The class that it becomes unless the target asks for another.
    #[inline]
    fn own_class(&self, t: &Thread) -> JResult<Option<ClassRef>> {
        let name = match self {
            Argument::Object(object) => return Ok(Some(object.get().reference().class)),
            Argument::Text(_) | Argument::Units(_) => return Ok(Some(t.vm.known().string)),
            Argument::Numbers(numbers) => return Ok(Some(t.vm.known().array_of(numbers.ty))),
            Argument::List(_) => Some(LIST),
            Argument::Set(_) => Some(SET),
            Argument::Map(_) => Some("java/util/LinkedHashMap"),
            Argument::Decimal(_) => Some(BIG_DECIMAL),
            Argument::Path(_) => Some("java/nio/file/Path"),
            _ => self.literal_type().map(Type::wrapper),
        };
        name.map(|name| t.boot_class(name)).transpose()
    }

    #[inline]
    pub fn fit(&self, t: &Thread, target: ClassRef) -> JResult<Fit> {
        match (self, target.ty()) {
            (Argument::Null, ty) => Ok(fit_if(ty == Some(Type::Ref), Fit::Strict)),
            (Argument::Text(_), _) if target == t.vm.known().string => Ok(Fit::Strict),
            (_, Some(Type::Ref)) => self.fit_reference(t, target),
            (_, ty) => Ok(ty.map_or(Fit::Never, |ty| self.fit_primitive(ty))),
        }
    }

    fn fit_reference(&self, t: &Thread, target: ClassRef) -> JResult<Fit> {
        fn worst<A: std::borrow::Borrow<Argument>>(
            t: &Thread,
            mut elements: impl Iterator<Item = A>,
            target: ClassRef,
        ) -> JResult<Fit> {
            elements.try_fold(Fit::Strict, |worst, element| Ok(worst.max(element.borrow().fit(t, target)?)))
        }

        if self.own_class(t)?.is_some_and(|own| own.is_subtype_of(&target)) {
            return Ok(match self {
                Argument::Huge(_) => Fit::Overflow,
                Argument::List(elements) | Argument::Set(elements) | Argument::Map(elements) => {
                    Some(worst(t, elements.iter(), t.vm.known().object)?)
                        .filter(|&fit| fit > Fit::Loose)
                        .unwrap_or(Fit::Strict)
                }
                _ if self.literal_type().is_some() => Fit::Boxed,
                _ => Fit::Strict,
            });
        }
        Ok(match (self, target.element()) {
            (Argument::List(elements), Some(element)) => match worst(t, elements.iter(), element)? {
                Fit::Strict => Fit::Boxed,
                Fit::Boxed => Fit::BoxedElements,
                worse => worse,
            },
            (Argument::List(elements) | Argument::Set(elements), None) if collection_for(t, target)?.is_some() => {
                worst(t, elements.iter(), t.vm.known().object)?.max(Fit::Loose)
            }
            (Argument::Numbers(numbers), Some(element)) => worst(t, numbers.iter(), element)?.max(Fit::Loose),
            (Argument::Numbers(_), None) => fit_if(t.boot_class(LIST)?.is_subtype_of(&target), Fit::Loose),
            (Argument::Text(_) | Argument::Units(_), Some(element)) => {
                fit_if(element.ty() == Some(Type::Char), Fit::Loose)
            }
            (Argument::Int(_) | Argument::Huge(_), _) if &*target.name == BIG_INTEGER => Fit::Loose,
            (Argument::Path(_), _) if &*target.name == "java/io/File" => Fit::Boxed,
            (Argument::Path(_), _) => fit_if(target == t.vm.known().string, Fit::Loose),
            (Argument::Callable(_, arity), _) => match callback::functional_method(t, target) {
                Some(method) if !arity.contains(&(method.parameters.len() - 1)) => Fit::Never,
                // As for a lambda that is an expression, an interface that takes the result is preferred.
                Some(method) if method.result.is_none() => Fit::Boxed,
                found => fit_if(found.is_some(), Fit::Strict),
            },
            (Argument::Object(_), _) => Fit::Never,
            _ => unboxed_type(&target).map_or(Fit::Never, |ty| self.fit_primitive(ty).max(Fit::Loose)),
        })
    }

    /// Converts it or raises. `place` says what it is for.
    pub fn checked<'t>(&self, t: &'t Thread, target: ClassRef, place: impl FnOnce() -> String) -> Outcome<Value<'t>> {
        let expected = || bytecode::source_name(&target.descriptor());
        match self.fit(t, target)? {
            Fit::Never => {
                Err(PyTypeError::new_err(format!("{} must be {}, not {}", place(), expected(), self.describe())).into())
            }
            Fit::Overflow => {
                Err(PyOverflowError::new_err(format!("{} is out of range for {}", place(), expected())).into())
            }
            _ => Ok(self.convert(t, target)?),
        }
    }

    /// Converts an argument that fits.
    #[inline]
    pub fn convert<'t>(&self, t: &'t Thread, target: ClassRef) -> JResult<Value<'t>> {
        match (self, target.ty()) {
            (Argument::Null, _) => Ok(Value::NULL),
            (Argument::Text(text), _) if target == t.vm.known().string => t.string(text).map(Value::from),
            (_, Some(Type::Ref) | None) => self.to_object(t, target).map(Value::from),
            (_, Some(ty)) => Ok(self.to_primitive(t, ty)),
        }
    }

    #[inline]
    fn to_primitive<'t>(&self, t: &'t Thread, ty: Type) -> Value<'t> {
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

    fn to_object<'t>(&self, t: &'t Thread, target: ClassRef) -> JResult<Obj<'t>> {
        let big_integer =
            |digits: &str| t.construct(BIG_INTEGER, "(Ljava/lang/String;I)V", args![t.string(digits)?, 16]);
        let string = t.vm.known().string;
        match self {
            Argument::Object(object) => Ok(object.get().reference().get(t)),
            Argument::Text(text) if target.is_array() => t.primitive_array(&Vec::from_iter(text.encode_utf16())),
            Argument::Units(units) if target.is_array() => t.primitive_array(units),
            Argument::Text(text) if string.is_subtype_of(&target) => t.string(text),
            Argument::Units(units) if string.is_subtype_of(&target) => t.utf16_string(units),
            Argument::Path(units) if target == string => t.utf16_string(units),
            Argument::Path(units) => {
                let file = t.construct("java/io/File", "(Ljava/lang/String;)V", args![t.utf16_string(units)?])?;
                if file.class() == target { Ok(file) } else { file.call("toPath()Ljava/nio/file/Path;", &[]) }
            }
            Argument::Huge(digits) => big_integer(digits),
            &Argument::Int(value) if &*target.name == BIG_INTEGER => {
                t.call_static(BIG_INTEGER, "valueOf(J)Ljava/math/BigInteger;", args![value])
            }
            Argument::Numbers(numbers) if t.vm.known().array_of(numbers.ty).is_subtype_of(&target) => copy(t, numbers),
            Argument::Numbers(numbers) if target.is_array() => array(t, target, numbers.iter()),
            Argument::Numbers(numbers) => collection(t, LIST, &Vec::from_iter(numbers.iter())),
            Argument::List(elements) if target.is_array() => array(t, target, elements.iter()),
            Argument::Set(elements) if t.boot_class(SET)?.is_subtype_of(&target) => collection(t, SET, elements),
            Argument::List(elements) | Argument::Set(elements) => {
                collection(t, collection_for(t, target)?.expect("only a collection fits"), elements)
            }
            Argument::Decimal(digits) => t.construct(BIG_DECIMAL, "(Ljava/lang/String;)V", args![t.string(digits)?]),
            Argument::Map(pairs) => map(t, pairs),
            Argument::Callable(function, _) => callback::implement(t, &[target], function, None),
            _ => {
                let ty = unboxed_type(&target).or(self.literal_type()).expect("only a primitive value fits");
                Ok(t.boxed(ty, self.to_primitive(t, ty))?.expect("a box is not null"))
            }
        }
    }
}

/// The class that a list or a set becomes for `target`.
fn collection_for(t: &Thread, target: ClassRef) -> JResult<Option<&'static str>> {
    for name in [LIST, SET, "java/util/LinkedList"] {
        if t.boot_class(name)?.is_subtype_of(&target) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

fn java_length(length: usize) -> i32 {
    // No array is that long, so the allocation throws.
    length.try_into().unwrap_or(i32::MAX)
}

/// An array of this class, from elements that fit.
pub fn array<A: std::borrow::Borrow<Argument>>(
    t: &Thread,
    class: ClassRef,
    elements: impl ExactSizeIterator<Item = A>,
) -> JResult<Obj<'_>> {
    let (array, target) = (t.new_array(class, java_length(elements.len()))?, class.element().expect("an array class"));
    for (index, element) in elements.enumerate() {
        t.scope(|t| element.borrow().convert(t, target).map(|value| array.set_element(index, value)))?;
    }
    Ok(array)
}

fn copy<'t>(t: &'t Thread, numbers: &Numbers) -> JResult<Obj<'t>> {
    // That costs little beside the copy, which can then go where the last one went, in memory still cached.
    if numbers.buffer.len_bytes() >= HUGE_COPY {
        t.collect(Collection::Young);
    }
    let class = t.vm.known().array_of(numbers.ty);
    // SAFETY: the buffer is exported, contiguous, and of this type and length.
    unsafe { t.copy_to_array(class, java_length(numbers.len()), numbers.buffer.buf_ptr().cast()) }
}

fn collection<'t>(t: &'t Thread, class: &str, elements: &[Argument]) -> JResult<Obj<'t>> {
    let collection = t.construct(class, "()V", &[])?;
    let add = collection.class().method_named("add(Ljava/lang/Object;)Z");
    for element in elements {
        t.scope(|t| t.call::<()>(add, args![collection, element.convert(t, t.vm.known().object)?]))?;
    }
    Ok(collection)
}

fn map<'t>(t: &'t Thread, pairs: &[Argument]) -> JResult<Obj<'t>> {
    let (map, any) = (t.construct("java/util/LinkedHashMap", "()V", &[])?, t.vm.known().object);
    let put = map.class().method_named("put(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;");
    for [key, value] in pairs.as_chunks().0 {
        t.scope(|t| t.call::<()>(put, args![map, key.convert(t, any)?, value.convert(t, any)?]))?;
    }
    Ok(map)
}
