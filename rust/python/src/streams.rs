//! Java's standard streams: those of a `_streams.Streams`, or the process's own.
//!
//! A read, and a write to one of Python's streams, waits only briefly. It then fails with `Interrupted`, so that the
//! thread polls for budgets, signals and the VM's end.

use std::io;
use std::os::fd::RawFd;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use vm::Requests;

use crate::gil::{GilCell, with_gil};
use crate::guests::Guests;

const WAIT_MILLISECONDS: i32 = 25;
/// Python gets a copy of what is written, and may take only a part of it.
const LARGEST_WRITE: usize = 64 << 10;

/// Its methods run on a blocked thread, and take the VM's guests to tell one of them about Ctrl-C.
pub struct Streams {
    /// Otherwise Java uses the process's descriptors.
    pub are_pythons: bool,
    /// The `_streams.Streams`, until the VM is closed.
    pub object: GilCell<Option<Py<PyAny>>>,
}

impl Streams {
    pub fn new(py: Python, object: Option<Py<PyAny>>) -> Streams {
        let streams = Streams { are_pythons: object.is_some(), object: GilCell::default() };
        *streams.object.borrow(py) = object;
        streams
    }

    pub fn write(&self, guests: &Guests, descriptor: i32, bytes: &[u8]) -> io::Result<usize> {
        if !self.are_pythons {
            return write_to_process(descriptor, bytes);
        }
        let bytes = &bytes[..bytes.len().min(LARGEST_WRITE)];
        self.with_object(guests, |streams| streams.call_method1("write", (descriptor, bytes))?.extract())
    }

    pub fn read(&self, guests: &Guests, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.are_pythons {
            return read_from_process(buffer);
        }
        let count = self.with_object(guests, |streams| {
            let bytes: Option<Bound<PyBytes>> = streams.call_method1("read", (buffer.len(),))?.extract()?;
            Ok(bytes.map(|bytes| io::Read::read(&mut bytes.as_bytes(), buffer)).transpose()?)
        })?;
        count.ok_or(io::ErrorKind::Interrupted.into())
    }

    pub fn inheritable(&self, guests: &Guests, descriptor: i32) -> Option<RawFd> {
        if !self.are_pythons {
            return Some(descriptor);
        }
        self.with_object(guests, |streams| streams.call_method1("inheritable", (descriptor,))?.extract()).ok()?
    }

    fn with_object<R>(&self, guests: &Guests, work: impl FnOnce(&Bound<PyAny>) -> PyResult<R>) -> io::Result<R> {
        with_gil(|py| {
            let streams = self.object.borrow(py).as_ref().map(|streams| streams.bind(py).clone());
            work(&streams.ok_or(io::ErrorKind::BrokenPipe)?).map_err(|error| {
                let message = error.to_string();
                // Java swallows a stream's errors, which must not be the fate of Ctrl-C.
                let asks_to_stop = !error.is_instance_of::<PyException>(py);
                match guests.current(py).filter(|guest| asks_to_stop && guest.is_in_call()) {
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

/// It may block for good. The launcher, whose streams these are, can end the process from another thread.
fn write_to_process(descriptor: i32, bytes: &[u8]) -> io::Result<usize> {
    // SAFETY: the pointer and the length are a slice's.
    match count(unsafe { libc::write(descriptor, bytes.as_ptr().cast(), bytes.len()) }) {
        // Another process that shares the stream has made it non-blocking.
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => await_event(descriptor, libc::POLLOUT).map(|()| 0),
        written => written,
    }
}

fn read_from_process(buffer: &mut [u8]) -> io::Result<usize> {
    await_event(0, libc::POLLIN)?;
    // SAFETY: the pointer and the length are a slice's.
    count(unsafe { libc::read(0, buffer.as_mut_ptr().cast(), buffer.len()) })
}

fn await_event(fd: RawFd, events: i16) -> io::Result<()> {
    let mut watched = libc::pollfd { fd, events, revents: 0 };
    // SAFETY: the pointer is to one record.
    match count(unsafe { libc::poll(&mut watched, 1, WAIT_MILLISECONDS) } as isize)? {
        0 => Err(io::ErrorKind::Interrupted.into()),
        _ => Ok(()),
    }
}

fn count(result: isize) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}
