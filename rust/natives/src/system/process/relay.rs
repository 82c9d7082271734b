//! Joins a child to a standard stream of the host's that has no descriptor to inherit.
//!
//! The child gets a pipe, and the thread that awaits it copies between the two. So all its output has arrived by the
//! time that Java sees it end.

use std::os::fd::{AsFd, OwnedFd};

use rustix::event::PollFlags;
use rustix::io::{Errno, ioctl_fionbio, ioctl_fionread};
use rustix::pipe::{PipeFlags, pipe_with};
use vm::{JResult, Running};

use crate::system::os::{Failure, Outcome};
use crate::system::{standard, wait};

/// What a pipe holds.
const CHUNK: usize = 64 << 10;

#[derive(Default)]
pub struct Relay {
    input: Option<Input>,
    outputs: Vec<Output>,
}

struct Input {
    /// None once the host's input has ended.
    writing: Option<OwnedFd>,
    /// The child's end, from which what it leaves is taken back.
    reading: OwnedFd,
    unwritten: Vec<u8>,
}

struct Output {
    /// None once either side has closed.
    reading: Option<OwnedFd>,
    descriptor: i32,
}

/// A stream that fails has ended. Only an abort is passed on.
fn or_ended<T>(t: &Running, outcome: Outcome<T>) -> JResult<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(Failure::Os(_)) => Ok(None),
        Err(Failure::Thrown(_)) => t.catch().map(|_| None),
    }
}

impl Relay {
    /// Gives the child's end of a pipe to Java's descriptor 0, 1 or 2.
    pub fn connect(&mut self, descriptor: i32) -> Outcome<OwnedFd> {
        let (reading, writing) = pipe_with(PipeFlags::CLOEXEC)?;
        if descriptor == 0 {
            ioctl_fionbio(&writing, true)?;
            self.input = Some(Input { writing: Some(writing), reading: reading.try_clone()?, unwritten: Vec::new() });
            return Ok(reading);
        }
        ioctl_fionbio(&reading, true)?;
        self.outputs.push(Output { reading: Some(reading), descriptor });
        Ok(writing)
    }

    /// Copies what is ready, and says whether there was anything.
    pub fn step(&mut self, t: &Running) -> JResult<bool> {
        let mut has_copied = false;
        for output in &mut self.outputs {
            has_copied |= output.step(t)?;
        }
        // The host may wait a little for input, which must not hold up output.
        Ok(has_copied || self.input.as_mut().map_or(Ok(false), |input| input.step(t))?)
    }

    /// Called when the child has ended.
    pub fn finish(self, t: &Running) -> JResult<()> {
        self.input.into_iter().for_each(|input| input.give_back(t));
        for mut output in self.outputs {
            // One step empties the pipe, and a second finds its end.
            if output.step(t)? {
                output.step(t)?;
            }
            // The child's own children may still write. If no thread can start, they find the pipe closed.
            if output.reading.is_some() {
                let _ = vm::threads::start_helper(t.vm(), "process output", move |t| output.copy_rest(t));
            }
        }
        Ok(())
    }
}

impl Input {
    fn step(&mut self, t: &Running) -> JResult<bool> {
        if self.unwritten.is_empty() && self.writing.is_some() {
            let mut buffer = vec![0; CHUNK];
            match or_ended(t, standard::try_read(t, &mut buffer))? {
                None | Some(Some(0)) => self.writing = None,
                Some(count) => self.unwritten.extend(&buffer[..count.unwrap_or(0)]),
            }
        }
        let written = self.writing.as_ref().and_then(|pipe| rustix::io::write(pipe, &self.unwritten).ok()).unwrap_or(0);
        self.unwritten.drain(..written);
        Ok(written > 0)
    }

    fn give_back(self, t: &Running) {
        // With no writer left, the read cannot wait.
        drop(self.writing);
        let mut unread = vec![0; ioctl_fionread(&self.reading).unwrap_or(0) as usize];
        let count = t.waiting(|| rustix::io::read(&self.reading, &mut unread[..])).unwrap_or(0);
        standard::give_back(t, [&unread[..count], &self.unwritten].concat());
    }
}

impl Output {
    fn step(&mut self, t: &Running) -> JResult<bool> {
        let Some(pipe) = &self.reading else { return Ok(false) };
        let mut buffer = vec![0; CHUNK];
        let copied = match rustix::io::read(pipe, &mut buffer[..]) {
            Err(Errno::AGAIN) => return Ok(false),
            Ok(0) | Err(_) => None,
            Ok(count) => or_ended(t, standard::write(t, self.descriptor, &buffer[..count]))?,
        };
        if copied.is_none() {
            self.reading = None;
        }
        Ok(copied.is_some())
    }

    fn copy_rest(mut self, t: &Running) -> JResult<()> {
        while let Some(pipe) = &self.reading {
            or_ended(t, wait::until_ready(t, pipe.as_fd(), PollFlags::IN, None))?;
            self.step(t)?;
            t.poll()?;
        }
        Ok(())
    }
}
