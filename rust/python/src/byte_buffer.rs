//! Direct `ByteBuffer`s over Python's memory.

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyMemoryView;
use vm::{args, call, library};

use crate::bridge::Bridge;
use crate::held::Shared;
use crate::item::Item;
use crate::machine::{Enter, Machine};

/// A direct `ByteBuffer` over a contiguous buffer, which stays exported for as long as Java can reach it.
#[pyfunction]
pub fn new_byte_buffer<'py>(machine: Bound<'py, Machine>, source: &Bound<PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let view = PyMemoryView::from(source)?.into_any();
    let buffer = PyUntypedBuffer::get(&view)?;
    if !buffer.is_c_contiguous() && !buffer.is_fortran_contiguous() {
        return Err(PyValueError::new_err("a ByteBuffer needs contiguous memory"));
    }
    let size =
        i32::try_from(buffer.len_bytes()).map_err(|_| PyValueError::new_err("a ByteBuffer holds less than 2 GiB"))?;
    let address = buffer.buf_ptr() as i64;
    let is_read_only = buffer.readonly();
    let view = Shared::new(view.unbind());
    let direct = machine.as_unbound().enter(machine.py(), |t| {
        // Slices and views of this buffer keep it alive.
        let direct = library::construct(t, "java/nio/DirectByteBuffer", "(JJ)V", args![address, i64::from(size)])?;
        Bridge::of(t).lent.add(&view);
        Bridge::of(t).held.tie(t, direct, view.clone());
        if is_read_only {
            return Ok(Item::object(call::on(t, direct, "asReadOnlyBuffer()Ljava/nio/ByteBuffer;", &[])?));
        }
        Ok(Item::object(direct))
    })?;
    direct.into_python(&machine)
}
