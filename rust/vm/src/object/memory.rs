//! Reading and writing the heap by raw addresses.
//!
//! Every access is one volatile instruction, since Java may race on the same memory. A store of a reference marks its
//! card.

use bytecode::Type;
use layout::{ClassId, ClassInfo};

use crate::metadata::ClassRef;

/// Where a VM has its class records and its card table. Each thread has a copy at hand.
#[derive(Clone, Copy)]
pub struct Bases {
    pub(crate) classes: usize,
    pub(crate) cards: usize,
}

impl Bases {
    /// # Safety
    /// `id` names a loaded class of this VM.
    #[inline]
    pub unsafe fn class_info(&self, id: ClassId) -> &ClassInfo {
        // SAFETY: an id is the offset of a record.
        unsafe { &*((self.classes + id.0 as usize) as *const ClassInfo) }
    }

    /// # Safety
    /// `id` names a loaded class of this VM.
    #[inline]
    pub unsafe fn class_by_id(&self, id: ClassId) -> ClassRef {
        // SAFETY: a record points to its class.
        unsafe { ClassRef::from_address(self.class_info(id).runtime as usize) }
    }

    /// Writes a register's value to memory, with the write barrier.
    ///
    /// # Safety
    /// `address` is writable and aligned for `ty`. For a reference, it is a slot in the heap and `bits` is current.
    #[inline]
    pub unsafe fn store(&self, address: *mut u8, ty: Type, bits: u64) {
        // SAFETY: passed on.
        unsafe {
            match ty {
                Type::Boolean => address.write_volatile(bits as u8 & 1),
                Type::Byte => address.write_volatile(bits as u8),
                Type::Char | Type::Short => address.cast::<u16>().write_volatile(bits as u16),
                Type::Int | Type::Float => address.cast::<u32>().write_volatile(bits as u32),
                Type::Long | Type::Double => address.cast::<u64>().write_volatile(bits),
                Type::Ref => {
                    address.cast::<u64>().write_volatile(bits);
                    let card = self.cards.wrapping_add(address as usize >> layout::object::CARD_SHIFT);
                    (card as *mut u8).write_volatile(layout::object::DIRTY_CARD);
                }
            }
        }
    }
}

/// Reads memory into a register's form.
///
/// # Safety
/// `address` is readable and aligned for `ty`.
#[inline]
pub unsafe fn load(address: *const u8, ty: Type) -> u64 {
    // SAFETY: passed on. The reads are volatile since Java may race on them.
    unsafe {
        match ty {
            Type::Boolean | Type::Byte => u64::from(address.cast::<i8>().read_volatile() as u32),
            Type::Char => u64::from(address.cast::<u16>().read_volatile()),
            Type::Short => u64::from(address.cast::<i16>().read_volatile() as u32),
            Type::Int | Type::Float => u64::from(address.cast::<u32>().read_volatile()),
            Type::Long | Type::Double | Type::Ref => address.cast::<u64>().read_volatile(),
        }
    }
}
