//! The base classes of all proxies: objects, and arrays, which export their memory.

use std::ffi::{CStr, c_int};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;

use bytecode::Type;
use layout::object::ELEMENTS_OFFSET;
use pyo3::exceptions::{PyBufferError, PyIndexError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use pyo3::{PyTraverseError, PyVisit, ffi};
use vm::{ClassRef, Collection, Global, Obj, Thread};

use crate::argument::Argument;
use crate::class::Class;
use crate::failure::Outcome;
use crate::generic::Generic;
use crate::item::Item;
use crate::machine::{Enter, Machine};

/// A Java object that outlives its Java phase.
pub struct Reference {
    global: Global,
    /// To be followed only in a Java phase.
    pub class: ClassRef,
    /// The type that it was declared with where Python got it, if that says what its elements should be.
    pub declared: Option<Generic>,
    /// For `keys`: one more than the `Type` of the first key that it was seen to hold, or zero.
    pub key_type: AtomicU8,
}

impl Reference {
    pub fn new(object: Obj) -> Reference {
        Reference { global: Global::new(object), class: object.class(), declared: None, key_type: AtomicU8::new(0) }
    }

    #[inline]
    pub fn get<'t>(&self, t: &'t Thread) -> Obj<'t> {
        self.global.get(t)
    }
}

pub struct Proxy {
    pub machine: Py<Machine>,
    pub reference: Reference,
}

/// It is empty from `__new__` until `__init__` has run a constructor.
#[pyclass(frozen, subclass, module = "tierup._core")]
#[derive(Default)]
pub struct Object(OnceLock<Proxy>);

impl Object {
    #[inline]
    pub fn proxy(&self) -> PyResult<&Proxy> {
        self.0.get().ok_or_else(|| PyTypeError::new_err("the Java object has not been constructed"))
    }

    /// For an object that has become an `Argument`.
    #[inline]
    pub fn reference(&self) -> &Reference {
        &self.0.get().expect("an argument has been constructed").reference
    }

    pub fn global(&self) -> Option<&Global> {
        self.0.get().map(|proxy| &proxy.reference.global)
    }

    pub fn fill(&self, machine: Py<Machine>, reference: Reference) -> PyResult<()> {
        self.0
            .set(Proxy { machine, reference })
            .map_err(|_| PyTypeError::new_err("the Java object is already constructed"))
    }

    /// A new proxy, of the Python class that stands for the object's class.
    pub fn wrap<'py>(machine: &Bound<'py, Machine>, reference: Reference) -> PyResult<Bound<'py, PyAny>> {
        let (py, owned) = (machine.py(), machine.clone().unbind());
        let class = match machine.get().proxy_class(py, reference.class) {
            Some(class) => class,
            None => {
                let kept = owned.inspect(py, |t| Ok(Class::keep(t, reference.class)))?;
                Class::proxy_class(&Bound::new(py, Class::new(owned.clone_ref(py), kept))?)?
            }
        };
        // SAFETY: every heap type has this slot, of this signature, and it returns a new reference.
        let proxy = unsafe {
            let new: ffi::newfunc = std::mem::transmute(ffi::PyType_GetSlot(class.as_type_ptr(), ffi::Py_tp_new));
            Bound::from_owned_ptr_or_err(
                py,
                new(class.as_type_ptr(), PyTuple::empty(py).as_ptr(), std::ptr::null_mut()),
            )?
        };
        proxy.cast::<Object>()?.get().fill(owned, reference)?;
        Ok(proxy)
    }

    /// Runs a Java phase with the object.
    fn with<R>(&self, py: Python, work: impl FnOnce(Obj) -> Outcome<R>) -> PyResult<R> {
        let Proxy { machine, reference } = self.proxy()?;
        machine.enter(py, |t| work(reference.get(t)))
    }
}

#[pymethods]
impl Object {
    #[new]
    #[pyo3(signature = (*_args))]
    fn new(_args: &Bound<PyTuple>) -> Object {
        Object::default()
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(self.0.get().map(|proxy| &proxy.machine))
    }
}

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

fn position(array: Obj, index: isize) -> Outcome<usize> {
    let position = if index < 0 { index + array.length() as isize } else { index } as usize;
    if position < array.length() {
        Ok(position)
    } else {
        Err(PyIndexError::new_err("Java array index out of range").into())
    }
}

fn export(array: Obj) -> Outcome<Export> {
    let (t, ty) = (array.thread(), array.class().element_type().filter(|&ty| ty != Type::Ref));
    let ty = ty.ok_or_else(|| PyBufferError::new_err("only arrays of a primitive type export a buffer"))?;
    for collection in [Collection::Young, Collection::Full, Collection::Last] {
        if !t.vm.heap.can_stay(array.raw()) {
            t.vm.heap.pin_with_neighbours(array.raw());
            if t.vm.heap.is_young(array.raw()) || !matches!(collection, Collection::Young) {
                t.collect(collection);
            }
        }
    }
    if !t.vm.heap.can_stay(array.raw()) {
        return Err(t.throw_out_of_memory().into());
    }
    Ok(Export {
        address: array.raw().0 + ELEMENTS_OFFSET,
        length: array.length() as isize,
        element_size: ty.size() as isize,
        format: [c"?", c"b", c"H", c"h", c"i", c"q", c"f", c"d"][ty as usize],
        // SAFETY: the handle is current, and its array is of a primitive type.
        _pages: Box::new(unsafe { t.vm.heap.keep_pages(array.raw()) }),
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
        slf.as_super().get().with(slf.py(), |array| Ok(array.length()))
    }

    fn _get<'py>(slf: &Bound<'py, Self>, index: isize) -> PyResult<Bound<'py, PyAny>> {
        let object = slf.as_super().get();
        let read = |array: Obj| Ok(Item::new(array.class().element_type(), array.element(position(array, index)?)));
        object.with(slf.py(), read)?.into_python(object.proxy()?.machine.bind(slf.py()))
    }

    fn _set(slf: &Bound<Self>, index: isize, value: &Bound<PyAny>) -> PyResult<()> {
        let object = slf.as_super().get();
        let value = Argument::new(value, &object.proxy()?.machine)?;
        object.with(slf.py(), |array| {
            let (position, element) = (position(array, index)?, array.class().element().expect("an array"));
            array.set_element(position, value.checked(array.thread(), &element.into(), || "the element".to_owned())?);
            Ok(())
        })
    }

    /// The elements from `start` to `stop`, as far as there are any.
    fn _slice<'py>(slf: &Bound<'py, Self>, start: usize, stop: usize) -> PyResult<Bound<'py, PyList>> {
        let (py, object) = (slf.py(), slf.as_super().get());
        let items = object.with(py, |array| {
            let read = |index| array.thread().scope(|_| Item::new(array.class().element_type(), array.element(index)));
            Ok(Vec::from_iter((start..stop.min(array.length())).map(read)))
        })?;
        let machine = object.proxy()?.machine.bind(py);
        PyList::new(py, items.into_iter().map(|item| item.into_python(machine)).collect::<PyResult<Vec<_>>>()?)
    }

    /// A copy of a primitive array's memory, which unlike a buffer needs no collection to pin it.
    fn __bytes__(slf: &Bound<Self>) -> PyResult<Vec<u8>> {
        slf.as_super().get().with(slf.py(), |array| {
            let ty = array.class().element_type().filter(|&ty| ty != Type::Ref);
            let size =
                ty.ok_or_else(|| PyTypeError::new_err("an array of objects has no bytes"))?.size() * array.length();
            // SAFETY: these are the array's elements, and there is no safepoint during the copy.
            Ok(unsafe { std::slice::from_raw_parts(array.raw().at(ELEMENTS_OFFSET), size) }.to_vec())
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
