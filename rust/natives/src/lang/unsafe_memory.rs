//! `Unsafe`'s memory outside the heap, and its bulk operations. What Java does not free goes with the VM.

use layout::Ref;
use rustc_hash::FxHashSet;
use vm::native::Binding;
use vm::{JResult, Lock, Obj, Running, array, leaves, natives};

use super::illegal_argument;
use crate::system::faults::is_cut_short;

pub static NATIVES: &[Binding] = natives!("jdk/internal/misc/Unsafe" {
    "allocateMemory0(J)J" => |t: &Running, (), size| reallocate(t, (), 0, size),
    "reallocateMemory0(JJ)J" => reallocate,
    "freeMemory0(J)V" => free,
    "getLoadAverage0([DI)I" => load_average,
});

pub static LEAVES: &[Binding] = leaves!("jdk/internal/misc/Unsafe" {
    "setMemory0(Ljava/lang/Object;JJB)V" => fill,
    "copyMemory0(Ljava/lang/Object;JLjava/lang/Object;JJ)V" => copy,
    "copySwapMemory0(Ljava/lang/Object;JLjava/lang/Object;JJJ)V" => copy_swapped,
});

/// The addresses that Java has from `malloc`.
#[derive(Default)]
struct Blocks(Lock<FxHashSet<i64>>);

impl Drop for Blocks {
    fn drop(&mut self) {
        // SAFETY: each is from `malloc`, and the VM that used it is gone.
        self.0.lock().drain().for_each(|address| unsafe { libc::free(address as *mut _) });
    }
}

impl Blocks {
    /// Takes a block, or null, out of the table.
    fn release(&self, t: &Running, address: i64) -> JResult<*mut libc::c_void> {
        if address != 0 && !self.0.lock().remove(&address) {
            return Err(illegal_argument(t, format!("{address:#x} is not the address of allocated memory")));
        }
        Ok(address as *mut _)
    }
}

/// Gives 0 if there is no memory. The library never asks for none.
fn reallocate(t: &Running, _this: (), address: i64, size: i64) -> JResult<i64> {
    let blocks = t.vm().extension::<Blocks>();
    // SAFETY: the block is null or from `malloc`.
    let moved = unsafe { libc::realloc(blocks.release(t, address)?, size as usize) } as i64;
    blocks.0.lock().extend([moved, address].into_iter().find(|&block| block != 0));
    Ok(moved)
}

fn free(t: &Running, _this: (), address: i64) -> JResult<()> {
    // SAFETY: the block is null or from `malloc`.
    t.vm().extension::<Blocks>().release(t, address).map(|block| unsafe { libc::free(block) })
}

fn load_average(t: &Running, _this: (), averages: Obj, count: i32) -> JResult<i32> {
    let mut values = [0.0; 3];
    // SAFETY: there is room for three.
    let count = unsafe { libc::getloadavg(values.as_mut_ptr(), count.min(3)) };
    array::write(t, averages, 0, &values[..count.max(0) as usize]).map(|()| count)
}

extern "C" fn fill(_: Ref, base: Ref, offset: usize, size: usize, value: i32) {
    // SAFETY: the caller answers for the range.
    if unsafe { is_cut_short(base.at(offset), size) } {
        return;
    }
    // SAFETY: the caller answers for the range.
    unsafe { base.at::<u8>(offset).write_bytes(value as u8, size) }
}

extern "C" fn copy(_: Ref, source: Ref, from: usize, target: Ref, to: usize, size: usize) {
    // SAFETY: the caller answers for the ranges.
    unsafe { copy_if_whole(source.at(from), target.at(to), size) };
}

/// Copies nothing if either range runs past the end of a mapped file.
///
/// # Safety
/// Each range is memory that Java may use.
unsafe fn copy_if_whole(source: *const u8, target: *mut u8, size: usize) -> bool {
    // SAFETY: passed on.
    unsafe {
        let is_whole = !is_cut_short(source, size) && !is_cut_short(target, size);
        if is_whole {
            target.copy_from(source, size);
        }
        is_whole
    }
}

extern "C" fn copy_swapped(_: Ref, source: Ref, from: usize, target: Ref, to: usize, size: usize, width: usize) {
    fn swap<const WIDTH: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<WIDTH>().0.iter_mut().for_each(|element| element.reverse());
    }
    // SAFETY: the caller answers for the ranges.
    if !unsafe { copy_if_whole(source.at(from), target.at(to), size) } {
        return;
    }
    // SAFETY: the caller answers for the range.
    let bytes = unsafe { std::slice::from_raw_parts_mut(target.at(to), size) };
    match width {
        2 => swap::<2>(bytes),
        4 => swap::<4>(bytes),
        _ => swap::<8>(bytes),
    }
}
