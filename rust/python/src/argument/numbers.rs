//! Python buffers that have the layout of a Java array.

use std::ffi::CStr;

use bytecode::Type;
use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView};
use pyo3::{ffi, intern};
use smallvec::SmallVec;
use vm::{ClassRef, JResult, Running, class};

use super::Argument;
use crate::array::Array;
use crate::machine::Machine;

/// A contiguous buffer whose rows are laid out as Java arrays of `ty`. Indices count through all the rows.
pub struct Numbers {
    pub buffer: PyUntypedBuffer,
    /// Where Java's changes go, unless the Python object is read-only.
    pub source: Option<Py<PyAny>>,
    /// The Python object's own buffer, if that has gaps and `buffer` is a copy.
    strided: Option<PyUntypedBuffer>,
    pub ty: Type,
    pub is_unsigned: bool,
}

impl Numbers {
    /// `None` unless the buffer has dimensions, and elements that Java has too.
    pub fn new(value: &Bound<PyAny>) -> PyResult<Option<Numbers>> {
        // A `memoryview` supplies the strides that `ctypes` leaves out.
        let buffer = PyUntypedBuffer::get(value).or_else(|_| PyUntypedBuffer::get(PyMemoryView::from(value)?.as_any()));
        let Some(buffer) = buffer.ok().filter(|buffer| buffer.dimensions() > 0) else {
            return Ok(None);
        };
        let Some((ty, is_unsigned)) = Numbers::java_type(buffer.format()) else { return Ok(None) };
        let source = (!buffer.readonly()).then(|| value.clone().unbind());
        if buffer.is_c_contiguous() {
            return Ok(Some(Numbers { buffer, source, strided: None, ty, is_unsigned }));
        }
        // SAFETY: the object exports a buffer, and the result is a new reference.
        let copy = unsafe {
            let view = ffi::PyMemoryView_GetContiguous(value.as_ptr(), ffi::PyBUF_READ, b'C' as _);
            Bound::from_owned_ptr_or_err(value.py(), view)
        };
        Ok(Some(Numbers { buffer: PyUntypedBuffer::get(&copy?)?, source, strided: Some(buffer), ty, is_unsigned }))
    }

    pub fn shape(&self) -> &[usize] {
        self.buffer.shape()
    }

    /// The element's index in each dimension.
    fn position(&self, mut index: usize) -> SmallVec<[usize; 4]> {
        let mut position = SmallVec::from_slice(self.shape());
        for place in position.iter_mut().rev() {
            (index, *place) = (index / *place, index % *place);
        }
        position
    }

    /// The class of the Java array that has its layout.
    pub fn class(&self, t: &Running) -> JResult<ClassRef> {
        self.shape()[1..].iter().try_fold(t.known().array_of(self.ty), |row, _| class::array_of(t, row))
    }

    pub fn is_strided(&self) -> bool {
        self.strided.is_some()
    }

    /// Overwrites an element of the Python object, which is writable, with `SIZE` bytes.
    #[inline]
    pub fn store<const SIZE: usize>(&self, index: usize, element: [u8; SIZE]) {
        assert!(self.source.is_some() && SIZE == self.ty.size() && index < self.len());
        let address = match &self.strided {
            Some(strided) => strided.get_ptr(&self.position(index)),
            None => self.buffer.buf_ptr().wrapping_byte_add(index * SIZE),
        };
        // SAFETY: it is the address of an element of an exported, writable buffer.
        unsafe { address.cast::<[u8; SIZE]>().write(element) };
    }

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

/// The Java array of which a numpy array or a `memoryview` shows exactly the whole.
pub fn viewed_array<'py>(view: &Bound<'py, PyAny>, machine: &Py<Machine>) -> Option<Bound<'py, PyAny>> {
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
    let is_ours = array.as_super().get().proxy().ok()?.machine.is(machine);
    (is_ours && shape(view)? == shape(&array)?).then(|| array.into_any())
}
