//! Critical access, which holds up no collection.
//!
//! A large array never moves, so C gets its address. For a small one it gets a [`StandIn`]. Libraries take critical access
//! to be direct, so a stand-in acts as much like that as it can: a thread has one for each array, and its release writes
//! back just the bytes that C has changed, whatever the mode. What other threads wrote elsewhere in the array stays.

use vm::{Global, Obj, Running};

use super::{arrays, strings};
use crate::check::{self, Outcome, misuse};
use crate::convert::Text;
use crate::pointer::Pointer;
use crate::thread_state::{StandIn, ThreadState};

const WORD: usize = size_of::<u64>();

pub fn get_array(t: &Running, array: Obj, is_copy: Pointer<u8>) -> Outcome<usize> {
    let elements = words(array)?;
    let state = ThreadState::of(t);
    state.critical_depth.update(|depth| depth + 1);
    is_copy.write(false.into());
    if t.vm().heap.is_pinned(array.raw()) {
        return Ok(elements.addr());
    }
    let mut stand_ins = state.stand_ins.borrow_mut();
    let index = stand_ins.iter().position(|stand_in| stand_in.array.get(t) == array).unwrap_or_else(|| {
        // SAFETY: there is no safepoint during the copy.
        let elements = unsafe { &*elements };
        // The last word gives even an empty array an address of its own.
        stand_ins.push(StandIn { array: Global::new(array), words: [elements, elements, &[0]].concat(), uses: 0 });
        stand_ins.len() - 1
    });
    stand_ins[index].uses += 1;
    Ok(stand_ins[index].words.as_mut_ptr() as usize)
}

pub fn release_array(t: &Running, array: Obj, address: usize) -> Outcome<()> {
    let elements = words(array)?;
    let state = leave(t)?;
    let mut stand_ins = state.stand_ins.borrow_mut();
    // HotSpot ignores the address, so libraries pass ones that they have advanced.
    let Some(index) = stand_ins.iter().position(|stand_in| stand_in.array.get(t) == array) else {
        let is_direct = t.vm().heap.is_pinned(array.raw()) && address == elements.addr();
        return if is_direct || !check::is_on(t) {
            Ok(())
        } else {
            Err(misuse("there is no such access to this array"))
        };
    };
    let stand_in = &mut stand_ins[index];
    let (current, original) = stand_in.words.split_at_mut(elements.len());
    let original = &mut original[..elements.len()];
    if current != original {
        // SAFETY: there is no safepoint during the copy.
        write_changes(unsafe { &mut *elements }, current, original);
    }
    stand_in.uses -= 1;
    if stand_in.uses == 0 {
        stand_ins.swap_remove(index);
    }
    Ok(())
}

pub fn get_string(t: &Running, string: Text, is_copy: Pointer<u8>) -> Outcome<usize> {
    strings::copy_units(t, string, is_copy).inspect(|_| ThreadState::of(t).critical_depth.update(|depth| depth + 1))
}

pub fn release_string(t: &Running, (): (), copy: Pointer<u8>) -> Outcome<()> {
    leave(t).and_then(|_| copy.release(t))
}

fn leave(t: &Running) -> Outcome<&ThreadState> {
    let state = ThreadState::of(t);
    match state.critical_depth.get().checked_sub(1) {
        None if check::is_on(t) => return Err(misuse("the thread has no critical access")),
        depth => state.critical_depth.set(depth.unwrap_or(0)),
    }
    Ok(state)
}

/// An array's elements with the padding after them, until the next safepoint.
fn words(array: Obj) -> Outcome<*mut [u64]> {
    let bytes = arrays::bytes(array)?;
    Ok(std::ptr::slice_from_raw_parts_mut(bytes.cast(), bytes.len().div_ceil(WORD)))
}

/// Also brings `original` up to date.
fn write_changes(array: &mut [u64], current: &[u64], original: &mut [u64]) {
    for ((word, &new), old) in array.iter_mut().zip(current).zip(original) {
        let changes = (new ^ std::mem::replace(old, new)).to_ne_bytes();
        if changes == [0; WORD] {
            continue;
        }
        if !changes.contains(&0) {
            *word = new;
            continue;
        }
        for index in (0..WORD).filter(|&index| changes[index] != 0) {
            // SAFETY: the byte is in the word. The write is volatile, so that it touches no other.
            unsafe { std::ptr::from_mut(word).cast::<u8>().add(index).write_volatile(new.to_ne_bytes()[index]) };
        }
    }
}
