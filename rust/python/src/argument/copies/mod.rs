//! The mutable Python objects that a call has copied to Java, and the way back for what Java wrote to them.
//!
//! A copy is compared with how it began, and not with the Python object. So what Java left alone is never
//! written, even if a callback or another thread has changed it meanwhile. Reading the copies runs no Java
//! and reaches no safepoint, which makes it possible with an exception or an abort in flight.

mod contents;
mod memory;

use layout::Ref;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use rustc_hash::FxHashMap;
use vm::{Global, JResult, Obj, Running, instance};

use self::memory::{Memory, Reshaped};
use super::numbers::Numbers;
use super::{Argument, Source};
use crate::generic::Generic;
use crate::item::Item;
use crate::machine::Machine;

/// A mutable Python object among the arguments.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Container(&'a Source),
    Buffer(&'a Numbers, &'a Py<PyAny>),
}

impl<'a> Origin<'a> {
    pub fn of(argument: &'a Argument) -> Option<Origin<'a>> {
        match argument {
            Argument::List(it) | Argument::Set(it) | Argument::Map(it) => it.source.as_deref().map(Origin::Container),
            Argument::Numbers(numbers) => Some(Origin::Buffer(numbers, numbers.source.as_ref()?)),
            Argument::Matrix(matrix) => Some(Origin::Buffer(&matrix.numbers, matrix.numbers.source.as_ref()?)),
            _ => None,
        }
    }

    /// The object that the caller gave.
    fn given(self) -> &'a Py<PyAny> {
        match self {
            Origin::Container(source) => source.table.as_ref().unwrap_or(&source.object),
            Origin::Buffer(_, object) => object,
        }
    }
}

/// The Java copy of a Python container.
pub struct Made<'t> {
    pub object: Obj<'t>,
    /// For a collection or a map, an `Object[]` of what each Python element became.
    pub elements: Option<Obj<'t>>,
}

impl Made<'_> {
    pub fn array(object: Obj) -> Made {
        Made { object, elements: None }
    }
}

pub fn java_length(length: usize) -> i32 {
    // No array is that long, so the allocation throws.
    length.try_into().unwrap_or(i32::MAX)
}

pub struct Copies<'a> {
    is_recording: bool,
    /// Most calls copy nothing, and pay only for this word.
    record: Option<Box<Record<'a>>>,
}

#[derive(Default)]
struct Record<'a> {
    copies: Vec<JavaCopy<'a>>,
    /// The index of the first copy of each Python object, by its address.
    by_address: FxHashMap<usize, usize>,
    changes: Vec<Change>,
    /// The index of a matrix that has lost its shape.
    reshaped: Option<usize>,
}

struct JavaCopy<'a> {
    origin: Origin<'a>,
    target: Generic,
    object: Global,
    start: Start,
}

/// How a copy began.
enum Start {
    Memory(Memory),
    Objects {
        /// An `Object[]` of what each Python element became.
        elements: Global,
        /// What the copy held, if equal elements or keys made that less.
        contents: Option<Global>,
    },
}

/// All that a copy holds after Java has changed it.
struct Change {
    copy: usize,
    elements: Vec<Element>,
}

enum Element {
    /// What the Python object had at this index.
    Own(usize),
    /// The Python object of the copy with this index.
    Moved(usize),
    New(Item),
}

impl<'a> Copies<'a> {
    #[inline]
    pub fn recording() -> Copies<'a> {
        Copies { is_recording: true, record: None }
    }

    #[inline]
    pub fn ignoring() -> Copies<'a> {
        Copies { is_recording: false, record: None }
    }

    pub fn is_recording(&self) -> bool {
        self.is_recording
    }

    /// The copy of an object that the arguments hold twice, if it serves for `target` too.
    pub fn find<'t>(&self, t: &'t Running, origin: Origin, target: &Generic) -> Option<Obj<'t>> {
        let record = self.record.as_ref()?;
        let copy = &record.copies[*record.by_address.get(&origin.given().as_ptr().addr())?];
        let takes_alike = |(index, wanted): (usize, &Generic)| {
            wanted.class == t.known().object || *wanted == copy.target.argument(t, index)
        };
        let has_right_elements = target.arguments().iter().enumerate().all(takes_alike);
        Some(copy.object.get(t)).filter(|object| has_right_elements && object.is_instance_of(&target.class))
    }

    pub fn record(&mut self, t: &Running, origin: Origin<'a>, target: &Generic, made: &Made) -> JResult<()> {
        let object = made.object;
        let start = match made.elements {
            Some(elements) => {
                let is_whole = contents::count(object) == elements.length();
                let contents = if is_whole { None } else { Some(Global::new(contents::to_array(t, object)?)) };
                Start::Objects { elements: Global::new(elements), contents }
            }
            None if let Some(buffer) = origin.laid_out_like(object) => {
                Start::Memory(Memory::new(t, object, Some(buffer)))
            }
            None if object.class().element().is_some_and(|element| element.is_primitive()) => {
                Start::Memory(Memory::new(t, object, None))
            }
            None => Start::Objects { elements: Global::new(instance::copy(t, object)?), contents: None },
        };
        let record = self.record.get_or_insert_default();
        record.by_address.entry(origin.given().as_ptr().addr()).or_insert(record.copies.len());
        record.copies.push(JavaCopy { origin, target: target.clone(), object: Global::new(object), start });
        Ok(())
    }

    /// Finds what Java has changed. In the Java phase, however the call ended.
    #[inline]
    pub fn read(&mut self, t: &Running) {
        if let Some(record) = &mut self.record {
            record.read(t);
        }
    }

    /// Puts the changes into the Python objects, and returns the call's outcome, whose error comes first.
    #[inline(always)]
    pub fn write_back<T>(self, machine: &Bound<Machine>, outcome: PyResult<T>) -> PyResult<T> {
        let Some(record) = self.record else { return outcome };
        let written = record.write_back(machine);
        outcome.and_then(|result| written.map(|()| result))
    }
}

impl<'a> Origin<'a> {
    /// The buffer, if this is one with the layout of the primitive array.
    fn laid_out_like(self, array: Obj) -> Option<&'a Numbers> {
        let Origin::Buffer(numbers, _) = self else { return None };
        // A matrix is copied only to an array of its own type.
        (numbers.shape().len() > 1 || array.class().element_type() == Some(numbers.ty)).then_some(numbers)
    }
}

impl Record<'_> {
    fn read(&mut self, t: &Running) {
        let mut by_object = None;
        let mut reshaped = None;
        for (index, copy) in self.copies.iter().enumerate() {
            let elements = t.scope(|t| match &copy.start {
                Start::Memory(memory) => copy.read_primitives(t, memory).unwrap_or_else(|Reshaped| {
                    reshaped = Some(index);
                    None
                }),
                Start::Objects { elements, contents } => {
                    let now = contents::of(copy.object.get(t));
                    if contents::is_array_of(contents.as_ref().unwrap_or(elements).get(t), &now) {
                        return None;
                    }
                    let by_object = by_object.get_or_insert_with(|| self.by_object(t));
                    Some(trace(t, &now, &contents::of(elements.get(t)), by_object))
                }
            });
            self.changes.extend(elements.map(|elements| Change { copy: index, elements }));
        }
        self.reshaped = reshaped;
    }

    /// The index of each copy, by its present address.
    fn by_object(&self, t: &Running) -> FxHashMap<Ref, usize> {
        self.copies.iter().enumerate().map(|(index, copy)| (t.scope(|t| copy.object.get(t).raw()), index)).collect()
    }

    fn write_back(self, machine: &Bound<Machine>) -> PyResult<()> {
        let Some(reshaped) = self.reshaped else { return self.write_changes(machine) };
        let kind = self.copies[reshaped].origin.given().bind(machine.py()).get_type().name()?;
        self.write_changes(machine)?;
        Err(PyValueError::new_err(format!("Java changed the shape of an argument, which its {kind} cannot follow")))
    }

    fn write_changes(self, machine: &Bound<Machine>) -> PyResult<()> {
        let Record { copies, changes, .. } = self;
        if changes.is_empty() {
            return Ok(());
        }
        let py = machine.py();
        let updates = PyList::empty(py);
        for Change { copy, elements } in changes {
            let (object, before) = match copies[copy].origin {
                Origin::Container(source) => (&source.object, source.elements.bind(py).clone()),
                Origin::Buffer(_, object) => (object, py.get_type::<PyTuple>().call1((object,))?.cast_into()?),
            };
            let after = elements.into_iter().map(|element| match element {
                Element::Own(index) => before.get_item(index),
                Element::Moved(other) => Ok(copies[other].origin.given().bind(py).clone()),
                Element::New(item) => item.into_python(machine),
            });
            let after = after.collect::<PyResult<Vec<_>>>()?;
            updates.append((object, before, after))?;
        }
        let tables = copies.iter().filter_map(|copy| match copy.origin {
            Origin::Container(source) => Some((source.table.as_ref()?, &source.object)),
            Origin::Buffer(..) => None,
        });
        py.import("tierup._write_back")?.call_method1("apply", (updates, Vec::from_iter(tables))).map(drop)
    }
}

impl JavaCopy<'_> {
    /// A buffer of the array's own layout is written at once, and needs nothing more.
    fn read_primitives(&self, t: &Running, memory: &Memory) -> Result<Option<Vec<Element>>, Reshaped> {
        let array = self.object.get(t);
        if let Some(numbers) = self.origin.laid_out_like(array) {
            return memory.write_changes(t, array, numbers).map(|()| None);
        }
        let element = |(index, has_changed)| match has_changed {
            true => Element::New(Item::new(t, array.class().element_type(), array.element(index))),
            false => Element::Own(index),
        };
        Ok(memory.changes(t, array).map(|changes| changes.enumerate().map(element).collect()))
    }
}

/// Says where each object that a copy holds `now` came from. All addresses are current.
fn trace(t: &Running, now: &[Ref], before: &[Ref], copies: &FxHashMap<Ref, usize>) -> Vec<Element> {
    let mut positions = None::<FxHashMap<Ref, usize>>;
    let element = |(index, object): (usize, &Ref)| {
        if before.get(index) == Some(object) {
            return Element::Own(index);
        }
        let positions = positions.get_or_insert_with(|| before.iter().copied().zip(0..).collect());
        match (positions.get(object), copies.get(object)) {
            (Some(&position), _) => Element::Own(position),
            (_, Some(&copy)) => Element::Moved(copy),
            // SAFETY: there has been no safepoint since the address was read.
            _ => Element::New(t.scope(|t| Item::new(t, None, unsafe { t.nullable(*object) }.into()))),
        }
    };
    now.iter().enumerate().map(element).collect()
}
