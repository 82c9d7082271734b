//! The base class of the proxies of arrays, which read their elements and export their memory.
//!
//! Storing an element converts a Python value, and so is the job of `elements`.

use std::ffi::{CStr, c_int};

use bytecode::Type;
use layout::object::ELEMENTS_OFFSET;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyBufferError, PyIndexError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use vm::{Collection, Obj, Running, gc};

use crate::failure::Outcome;
use crate::item::Item;
use crate::object::Object;
use crate::rows;

#[pyclass(frozen, subclass, extends = Object, module = "tierup._core")]
pub struct Array;

/// What an exported buffer points to and keeps alive, even after the VM is closed.
struct Export {
    address: usize,
    length: isize,
    element_size: isize,
    format: &'static CStr,
    _pages: Box<dyn Send>,
}

/// Where an index, which may count from the end, lies in the array.
pub fn position(array: Obj, index: isize) -> Outcome<usize> {
    let position = if index < 0 { index + array.length() as isize } else { index } as usize;
    if position < array.length() {
        Ok(position)
    } else {
        Err(PyIndexError::new_err("Java array index out of range").into())
    }
}

fn primitive_type(array: Obj) -> Option<Type> {
    array.class().element_type().filter(|&ty| ty != Type::Ref)
}

fn export(t: &Running, array: Obj) -> Outcome<Export> {
    let ty = primitive_type(array)
        .ok_or_else(|| PyBufferError::new_err("only arrays of a primitive type export a buffer"))?;
    let heap = &t.vm().heap;
    for collection in [Collection::Young, Collection::Full, Collection::Last] {
        if heap.can_stay(array.raw()) {
            break;
        }
        // SAFETY: the handle is current, and its array is of a primitive type. One that has a view can stay.
        unsafe { heap.pin_with_neighbours(array.raw()) };
        let would_move_it = heap.is_young(array.raw()) || !matches!(collection, Collection::Young);
        if would_move_it {
            gc::collect(t, collection);
        }
    }
    if !heap.can_stay(array.raw()) {
        return Err(t.throw_out_of_memory().into());
    }
    Ok(Export {
        address: array.raw().0 + ELEMENTS_OFFSET,
        length: array.length() as isize,
        element_size: ty.size() as isize,
        format: [c"?", c"b", c"H", c"h", c"i", c"q", c"f", c"d"][ty as usize],
        // SAFETY: the handle is current, and its array is of a primitive type.
        _pages: Box::new(unsafe { heap.keep_pages(array.raw()) }),
    })
}

#[pymethods]
impl Array {
    #[new]
    #[pyo3(signature = (*_args))]
    fn new(_args: &Bound<PyTuple>) -> PyClassInitializer<Array> {
        PyClassInitializer::from(Object::default()).add_subclass(Array)
    }

    fn __len__(slf: &Bound<Self>) -> PyResult<usize> {
        slf.as_super().get().with(slf.py(), |_, array| Ok(array.length()))
    }

    fn _get<'py>(slf: &Bound<'py, Self>, index: isize) -> PyResult<Bound<'py, PyAny>> {
        let object = slf.as_super().get();
        let read = |t: &Running, array: Obj| {
            Ok(Item::new(t, array.class().element_type(), array.element(position(array, index)?)))
        };
        object.with(slf.py(), read)?.into_python(object.proxy()?.machine.bind(slf.py()))
    }

    /// The elements from `start` to `stop`, as far as there are any.
    fn _slice<'py>(slf: &Bound<'py, Self>, start: usize, stop: usize) -> PyResult<Bound<'py, PyList>> {
        let py = slf.py();
        let object = slf.as_super().get();
        let items = object.with(py, |t, array| {
            let ty = array.class().element_type();
            let read = |index| t.scope(|t| Item::new(t, ty, t.local(array).element(index)));
            Ok(Vec::from_iter((start..stop.min(array.length())).map(read)))
        })?;
        let machine = object.proxy()?.machine.bind(py);
        PyList::new(py, items.into_iter().map(|item| item.into_python(machine)).collect::<PyResult<Vec<_>>>()?)
    }

    /// A copy of a primitive array's memory, which unlike a buffer needs no collection to pin it.
    fn __bytes__(slf: &Bound<Self>) -> PyResult<Vec<u8>> {
        slf.as_super().get().with(slf.py(), |_, array| {
            let ty = primitive_type(array).ok_or_else(|| PyTypeError::new_err("an array of objects has no bytes"))?;
            let size = ty.size() * array.length();
            // SAFETY: these are the array's elements, and there is no safepoint during the copy.
            Ok(unsafe { std::slice::from_raw_parts(array.raw().at(ELEMENTS_OFFSET), size) }.to_vec())
        })
    }

    /// Fills a buffer of the array's dimensions and element size. Returns whether the array has the buffer's shape.
    fn _copy_to(slf: &Bound<Self>, target: &Bound<PyAny>) -> PyResult<bool> {
        let buffer = PyUntypedBuffer::get(target)?;
        if buffer.readonly() || !buffer.is_c_contiguous() {
            return Err(PyBufferError::new_err("the buffer must be writable and contiguous"));
        }
        slf.as_super().get().with(slf.py(), |t, array| {
            let is_whole =
                |rows: &Vec<*const [u8]>| rows.iter().map(|row| row.len()).sum::<usize>() == buffer.len_bytes();
            let Some(rows) = rows::of(t, array, buffer.shape()).filter(is_whole) else { return Ok(false) };
            let mut next = buffer.buf_ptr().cast::<u8>();
            for row in rows {
                // SAFETY: there has been no safepoint, and the buffer is as long as all the rows.
                unsafe {
                    next.copy_from(row.cast(), row.len());
                    next = next.add(row.len());
                }
            }
            Ok(true)
        })
    }

    unsafe fn __getbuffer__(slf: Bound<Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let export = Box::leak(Box::new(slf.as_super().get().with(slf.py(), export)?));
        let wants = |flag| flags & flag == flag;
        // SAFETY: Python passes a view to fill in. What it points to lives until `__releasebuffer__`.
        unsafe {
            view.write(ffi::Py_buffer {
                buf: export.address as *mut _,
                obj: slf.into_ptr(),
                len: export.length * export.element_size,
                itemsize: export.element_size,
                ndim: 1,
                format: if wants(ffi::PyBUF_FORMAT) { export.format.as_ptr().cast_mut() } else { std::ptr::null_mut() },
                shape: if wants(ffi::PyBUF_ND) { &raw mut export.length } else { std::ptr::null_mut() },
                strides: if wants(ffi::PyBUF_STRIDES) { &raw mut export.element_size } else { std::ptr::null_mut() },
                internal: std::ptr::from_mut(export).cast(),
                ..ffi::Py_buffer::new()
            });
        }
        Ok(())
    }

    unsafe fn __releasebuffer__(&self, view: *mut ffi::Py_buffer) {
        // SAFETY: `__getbuffer__` leaked it.
        drop(unsafe { Box::from_raw((*view).internal.cast::<Export>()) });
    }
}
