//! The queue from which `tierup._jit.subscriptions` takes live events. It does not keep its VM alive.

use std::sync::Arc;

use pyo3::prelude::*;

use super::reports::{self, Event};

#[pyclass(frozen, module = "tierup._core")]
pub struct Feed(pub Arc<vm::jit::Feed>);

#[pymethods]
impl Feed {
    #[new]
    fn new() -> Feed {
        Feed(Arc::default())
    }

    /// How many events it has had.
    #[getter]
    fn count(&self) -> u64 {
        self.0.count()
    }

    fn take(&self) -> Vec<Event> {
        self.0.take().into_iter().map(reports::event).collect()
    }

    /// How often `wake` has been called.
    #[getter]
    fn wakes(&self) -> u64 {
        self.0.wakes()
    }

    /// Returns once there is an event to take, or a wake after the first `wakes`.
    fn sleep(&self, py: Python, wakes: u64) {
        crate::exit::protect_thread();
        py.detach(|| self.0.sleep(wakes));
    }

    fn wake(&self) {
        self.0.wake();
    }
}
