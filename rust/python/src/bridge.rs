//! What a VM needs of Python: polls, the GIL and the standard streams.

use std::io;
use std::sync::Arc;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use rustc_hash::FxHashMap;
use vm::{Host, JResult, Requests, Thread};

use crate::gil::{GilCell, with_gil};
use crate::guest::{Guest, current_id};
use crate::ticker::Ticker;

#[derive(Default)]
pub struct Bridge {
    pub ticker: Ticker,
    /// By OS thread.
    pub guests: GilCell<FxHashMap<usize, Arc<Guest>>>,
    /// Without streams, Java uses the process's descriptors.
    pub has_streams: bool,
    pub streams: GilCell<Option<Py<PyAny>>>,
}

impl Bridge {
    fn with_streams<R>(&self, work: impl FnOnce(&Bound<PyAny>) -> PyResult<R>) -> io::Result<R> {
        with_gil(|py| {
            let streams = self.streams.borrow(py).as_ref().map(|streams| streams.bind(py).clone());
            work(&streams.ok_or(io::ErrorKind::BrokenPipe)?).map_err(|error| {
                let message = error.to_string();
                // Java swallows a stream's errors, which must not be the fate of Ctrl-C.
                let guest = self.guests.borrow(py).get(&current_id()).cloned();
                match guest.filter(|guest| guest.is_in_call() && !error.is_instance_of::<PyException>(py)) {
                    Some(guest) => {
                        guest.set_error(py, error);
                        guest.thread.request(Requests::HOST);
                        io::ErrorKind::Interrupted.into()
                    }
                    None => io::Error::other(message),
                }
            })
        })
    }
}

impl Host for Bridge {
    fn poll(&self, t: &Thread) -> JResult<()> {
        Guest::of(t).map_or(Ok(()), |guest| guest.poll(t, self))
    }

    fn while_waiting(&self, t: &Thread, wait: &mut dyn FnMut()) {
        Guest::of(t).inspect(|guest| guest.release_gil());
        wait();
    }

    fn is_process_stream(&self, _descriptor: i32) -> bool {
        !self.has_streams
    }

    fn write(&self, descriptor: i32, mut bytes: &[u8]) -> io::Result<()> {
        if self.has_streams {
            return self.with_streams(|streams| streams.call_method1("write", (descriptor, bytes)).map(drop));
        }
        while !bytes.is_empty() {
            // SAFETY: the pointer and the length are a slice's.
            match count(unsafe { libc::write(descriptor, bytes.as_ptr().cast(), bytes.len()) }) {
                Ok(written) => bytes = &bytes[written..],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_streams {
            return self.with_streams(|streams| {
                let bytes = streams.call_method1("read", (buffer.len(),))?;
                Ok(io::Read::read(&mut bytes.cast::<PyBytes>()?.as_bytes(), buffer)?)
            });
        }
        // The wait is short, so that the thread polls for signals and for the VM's end.
        let mut input = libc::pollfd { fd: 0, events: libc::POLLIN, revents: 0 };
        // SAFETY: each pointer and length is that of a live value.
        unsafe {
            if libc::poll(&mut input, 1, 50) == 0 {
                return Err(io::ErrorKind::Interrupted.into());
            }
            count(libc::read(0, buffer.as_mut_ptr().cast(), buffer.len()))
        }
    }
}

fn count(result: isize) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}
