//! How well an argument fits a Java type.
//!
//! A Python value has the type of the Java literal that spells it: `int` (or `long`), `double`,
//! `boolean` or `String`. A list is an `ArrayList`, a set a `LinkedHashSet`, a dict a `LinkedHashMap`
//! and a buffer an array. Java's own conversions apply to those, and then a few looser ones.

use std::borrow::Borrow;
use std::sync::atomic::Ordering::Relaxed;

use bytecode::Type;
use vm::{Class, ClassRef, JResult, Running, library};

use super::forms::Form;
use super::numbers::Numbers;
use super::{Argument, Convertible};
use crate::boxes::wrapper;
use crate::bridge::Bridge;
use crate::callable::Callable;
use crate::generic::{Generic, unboxed_type};
use crate::inheritance::functional_method;

pub const BIG_DECIMAL: &str = "java/math/BigDecimal";
pub const BIG_INTEGER: &str = "java/math/BigInteger";
pub const LIST: &str = "java/util/ArrayList";
pub const LINKED_LIST: &str = "java/util/LinkedList";
pub const SET: &str = "java/util/LinkedHashSet";
pub const MAP: &str = "java/util/LinkedHashMap";

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// By subtyping or widening.
    Strict,
    /// Also a list for an array.
    Boxed,
    /// A list for an array of boxes, or a box from Java for what only its plain value fits.
    BoxedElements,
    /// By a conversion that Java would want spelled out, such as a small integer for a `byte`.
    Loose,
    /// The right type, but out of range.
    Overflow,
    Never,
}

/// How a value counts that came from Java as a box.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Boxes {
    /// As a literal of the box's primitive type.
    Typed,
    /// As the plain value.
    Plain,
}

/// Whether Java converts between the two primitive types without a cast (JLS 5.1.2).
fn widens(from: Type, to: Type) -> bool {
    match (from, to) {
        _ if from == to => true,
        (Type::Boolean, _) | (_, Type::Char) | (Type::Char, Type::Short) => false,
        _ => from < to,
    }
}

/// Subtyping as Java has it, between primitive types too (JLS 4.10).
pub fn is_subtype(class: &Class, other: &Class) -> bool {
    match (class.ty(), other.ty()) {
        (Some(Type::Ref), Some(Type::Ref)) => class.is_subtype_of(other),
        (Some(from), Some(to)) => to != Type::Ref && widens(from, to),
        _ => false,
    }
}

/// The class that a list or a set becomes for `target`.
pub fn collection_for(t: &Running, target: ClassRef) -> JResult<Option<&'static str>> {
    for name in [LIST, SET, LINKED_LIST] {
        if library::class(t, name)?.is_subtype_of(&target) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

fn fit_if(condition: bool, fit: Fit) -> Fit {
    if condition { fit } else { Fit::Never }
}

fn worst<A: Borrow<Argument>>(
    t: &Running,
    mut elements: impl Iterator<Item = A>,
    target: &Generic,
    boxes: Boxes,
) -> JResult<Fit> {
    elements.try_fold(Fit::Strict, |worst, element| Ok(worst.max(element.borrow().fit(t, target, boxes)?)))
}

fn fit_callable(callable: &Callable, t: &Running, target: ClassRef) -> Fit {
    let Some(method) = functional_method(t, target) else {
        // Nothing says which methods a stub has.
        return fit_if(target.is_interface() && target.is_stub(), Fit::Loose);
    };
    let count = method.parameters.len() - 1;
    if callable.arity.as_ref().is_some_and(|arity| !arity.contains(&count)) {
        Fit::Never
    } else if callable.inner_arity.as_ref().is_some_and(|arity| !arity.contains(&count)) {
        Fit::Loose
    } else if method.result.is_none() {
        // As for a lambda that is an expression, an interface that takes the result is preferred.
        Fit::Boxed
    } else {
        Fit::Strict
    }
}

/// How a matrix fits as nested lists, `depth` of which are still to be matched.
fn fit_rows(t: &Running, numbers: &Numbers, depth: usize, target: &Generic, boxes: Boxes) -> JResult<Fit> {
    if depth == 0 {
        return worst(t, numbers.iter(), target, boxes);
    }
    match target.element() {
        Some(element) => fit_rows(t, numbers, depth - 1, &element, boxes),
        None if collection_for(t, target.class)?.is_some() => {
            fit_rows(t, numbers, depth - 1, &target.argument(t, 0), boxes)
        }
        None => Ok(Fit::Never),
    }
}

impl Convertible {
    /// The first form that is a `target`, with its fit, unless the plain value fits as well.
    pub fn form_for(&self, t: &Running, target: &Generic, boxes: Boxes) -> JResult<(Fit, Option<&Form>)> {
        let plain = self.plain.fit_exactly(t, target, boxes)?;
        let ranked = |form: &Form| match form.rank {
            0 => Fit::Strict,
            1 => Fit::Boxed,
            _ => Fit::Loose,
        };
        let first = self.forms.iter().find(|form| form.class.get().class.is_subtype_of(&target.class));
        Ok(first.filter(|form| ranked(form) < plain).map_or((plain, None), |form| (ranked(form), Some(form))))
    }
}

impl Argument {
    /// The type of the literal that spells it.
    #[inline]
    pub fn literal_type(&self) -> Option<Type> {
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
        const FIRST_CLASS: usize = 32;
        match self {
            Argument::Null => Some(0),
            Argument::Bool(_) => Some(1),
            &Argument::Int(value) => Some(2 + usize::from(i32::try_from(value).is_ok())),
            Argument::Float(_) => Some(4),
            Argument::Text(_) | Argument::Units(_) => Some(5),
            &Argument::Boxed(ty, _) => Some(6 + ty as usize),
            Argument::Object(object) => Some(FIRST_CLASS + object.get().reference().class.serial),
            _ => None,
        }
    }

    /// The code unit of a string that has only one.
    pub fn as_char(&self) -> Option<u16> {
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
    fn own_class(&self, t: &Running) -> JResult<Option<ClassRef>> {
        let name = match self {
            Argument::Object(object) => return Ok(Some(object.get().reference().class)),
            Argument::Text(_) | Argument::Units(_) => return Ok(Some(t.known().string)),
            Argument::Numbers(numbers) => return Ok(Some(t.known().array_of(numbers.ty))),
            Argument::Matrix(matrix) => return matrix.numbers.class(t).map(Some),
            Argument::List(_) => LIST,
            Argument::Set(_) => SET,
            Argument::Map(_) => MAP,
            Argument::Decimal(_) => BIG_DECIMAL,
            Argument::Path(_) => "java/nio/file/Path",
            _ => return self.literal_type().map(|ty| wrapper(t, ty)).transpose(),
        };
        library::class(t, name).map(Some)
    }

    #[inline]
    pub fn fit(&self, t: &Running, target: &Generic, boxes: Boxes) -> JResult<Fit> {
        let fit = self.fit_exactly(t, target, boxes)?;
        let Some(fallback) = target.fallback().filter(|_| fit != Fit::Overflow) else { return Ok(fit) };
        // A mere preference does not change the choice among overloads.
        let erased = self.fit_exactly(t, &fallback.into(), boxes)?;
        Ok(if erased <= Fit::Loose { erased } else { erased.min(fit) })
    }

    /// Without regard to the target's fallback.
    #[inline]
    pub fn fit_exactly(&self, t: &Running, target: &Generic, boxes: Boxes) -> JResult<Fit> {
        match (self, target.class.ty()) {
            (Argument::Null, ty) => Ok(fit_if(ty == Some(Type::Ref), Fit::Strict)),
            (Argument::Text(_), _) if target.class == t.known().string => Ok(Fit::Strict),
            (Argument::Boxed(own, plain), _) => plain.fit_as_box(t, *own, target, boxes),
            (Argument::Convertible(value), _) => Ok(value.form_for(t, target, boxes)?.0),
            (_, Some(Type::Ref)) => self.fit_reference(t, target, boxes),
            (_, ty) => Ok(ty.map_or(Fit::Never, |ty| self.fit_primitive(ty))),
        }
    }

    fn fit_as_box(&self, t: &Running, own: Type, target: &Generic, boxes: Boxes) -> JResult<Fit> {
        // Where boxes come as proxies, a mark is that of a primitive value.
        let is_primitive = || Bridge::of(t).dialect.keeps_number_types.load(Relaxed);
        if boxes == Boxes::Plain {
            self.fit_exactly(t, target, boxes)
        } else if target
            .class
            .ty()
            .is_some_and(|ty| ty == own || (is_primitive() && ty != Type::Ref && widens(own, ty)))
        {
            Ok(Fit::Strict)
        } else if is_subtype(&*wrapper(t, own)?, &target.class) {
            Ok(Fit::Boxed)
        } else {
            Ok(self.fit_exactly(t, target, boxes)?.max(Fit::BoxedElements))
        }
    }

    fn fit_reference(&self, t: &Running, target: &Generic, boxes: Boxes) -> JResult<Fit> {
        let class = target.class;
        if self.own_class(t)?.is_some_and(|own| own.is_subtype_of(&class)) {
            return Ok(match self {
                Argument::Huge(_) => Fit::Overflow,
                Argument::List(_) | Argument::Set(_) | Argument::Map(_) => {
                    Some(self.fit_elements(t, target, boxes)?).filter(|&fit| fit > Fit::Loose).unwrap_or(Fit::Strict)
                }
                _ if self.literal_type().is_some() => Fit::Boxed,
                _ => Fit::Strict,
            });
        }
        Ok(match (self, target.element()) {
            (Argument::List(list), Some(element)) => match worst(t, list.elements.iter(), &element, boxes)? {
                Fit::Strict => Fit::Boxed,
                Fit::Boxed => Fit::BoxedElements,
                worse => worse,
            },
            (Argument::List(_) | Argument::Set(_), None) if collection_for(t, class)?.is_some() => {
                self.fit_elements(t, target, boxes)?.max(Fit::Loose)
            }
            (Argument::Numbers(numbers), Some(element)) => worst(t, numbers.iter(), &element, boxes)?.max(Fit::Loose),
            (Argument::Numbers(_), None) if library::class(t, LIST)?.is_subtype_of(&class) => {
                self.fit_elements(t, target, boxes)?.max(Fit::Loose)
            }
            (Argument::Matrix(matrix), _) => {
                fit_rows(t, &matrix.numbers, matrix.numbers.shape().len(), target, boxes)?.max(Fit::Loose)
            }
            (Argument::Text(_) | Argument::Units(_), Some(element)) => {
                fit_if(element.class.ty() == Some(Type::Char), Fit::Loose)
            }
            (Argument::Int(_) | Argument::Huge(_), _) if &*class.name == BIG_INTEGER => Fit::Loose,
            (Argument::Path(_), _) if &*class.name == "java/io/File" => Fit::Boxed,
            (Argument::Path(_), _) => fit_if(class == t.known().string, Fit::Loose),
            (Argument::Callable(callable), _) => fit_callable(callable, t, class),
            (Argument::Object(_), _) => Fit::Never,
            _ => unboxed_type(&class).map_or(Fit::Never, |ty| self.fit_primitive(ty).max(Fit::Loose)),
        })
    }

    /// How the elements of a container fit the type arguments of a collection or a map.
    fn fit_elements(&self, t: &Running, target: &Generic, boxes: Boxes) -> JResult<Fit> {
        let first = target.argument(t, 0);
        match self {
            Argument::Numbers(numbers) => worst(t, numbers.iter(), &first, boxes),
            Argument::List(container) | Argument::Set(container) => worst(t, container.elements.iter(), &first, boxes),
            Argument::Map(map) => {
                let keys = worst(t, map.elements.iter().step_by(2), &first, boxes)?;
                Ok(keys.max(worst(t, map.elements.iter().skip(1).step_by(2), &target.argument(t, 1), boxes)?))
            }
            _ => Ok(Fit::Never),
        }
    }
}
