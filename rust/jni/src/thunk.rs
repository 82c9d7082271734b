//! Function pointers for C that lead to Rust values.
//!
//! Thunks come in pairs of pages. The first has their code, which is written once. The second has each one's target at the
//! same offset. So no code is ever writable, and a fork needs no care.

use std::marker::PhantomData;

use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use vm::{JResult, Lock, Running};

use crate::x86_64::{self, Incoming, THUNK_SIZE, Target};

const PAGE: usize = 4096;

/// The addresses of the unused thunks. Only running threads take the lock, so none holds it during a fork.
static UNUSED: Lock<Vec<usize>> = Lock::new(Vec::new());

pub trait Callee: Send + Sync + 'static {
    /// It must set a result, and must not panic.
    ///
    /// # Safety
    /// C has passed the arguments that this callee stands for.
    unsafe fn call(&self, call: &mut Incoming);
}

/// It owns its callee. Unless it is freed, both last as long as the process.
pub struct Thunk<T> {
    address: usize,
    callee: PhantomData<T>,
}

impl<T: Callee> Thunk<T> {
    pub fn new(t: &Running, callee: T) -> JResult<Thunk<T>> {
        let address = take_unused()
            .map_err(|error| t.throw("java/lang/OutOfMemoryError", format!("no memory for calls from C: {error}")))?;
        let thunk = Thunk { address, callee: PhantomData };
        let context = Box::into_raw(Box::new(callee)).cast_const().cast();
        // SAFETY: nobody else has this thunk.
        unsafe { thunk.target().write(Target { context, handler: handle::<T> }) };
        Ok(thunk)
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// # Safety
    /// C does not call it again.
    pub unsafe fn free(self, _: &Running) {
        // SAFETY: the context is the box that `new` made.
        drop(unsafe { Box::<T>::from_raw((*self.target()).context.cast_mut().cast()) });
        UNUSED.lock().push(self.address);
    }

    fn target(&self) -> *mut Target {
        (self.address + PAGE) as *mut Target
    }
}

/// # Safety
/// Only `x86_64::entry` calls it, for a thunk of a `T`.
unsafe extern "C" fn handle<T: Callee>(context: *const (), call: *mut Incoming) {
    // SAFETY: the thunk owns its callee, and C vouches for the arguments.
    unsafe { (*context.cast::<T>()).call(&mut *call) }
}

fn take_unused() -> rustix::io::Result<usize> {
    let mut unused = UNUSED.lock();
    if unused.is_empty() {
        unused.extend(new_page()?.rev());
    }
    Ok(unused.pop().expect("a page has thunks"))
}

/// Gives the addresses of its thunks. The first place has none, since its target's place holds the address of the entry.
fn new_page() -> rustix::io::Result<impl DoubleEndedIterator<Item = usize>> {
    let offsets = (THUNK_SIZE..PAGE).step_by(THUNK_SIZE);
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: the mapping is new, and all that is written lies in it.
    unsafe {
        let page = mm::mmap_anonymous(std::ptr::null_mut(), 2 * PAGE, access, MapFlags::PRIVATE)?;
        for offset in offsets.clone() {
            page.byte_add(offset).cast::<[u8; THUNK_SIZE]>().write(x86_64::thunk_code(PAGE, PAGE - offset));
        }
        page.byte_add(PAGE).cast::<*const ()>().write(x86_64::entry as *const ());
        mm::mprotect(page, PAGE, MprotectFlags::READ | MprotectFlags::EXEC)?;
        Ok(offsets.map(move |offset| page as usize + offset))
    }
}
