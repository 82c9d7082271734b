//! The parts of classes and methods that compiled code and the collector read.
//!
//! Each VM has one class space. A class's record there is a [`ClassInfo`], then its virtual table,
//! then one block of methods for each interface. Every table entry is the address of a
//! [`MethodInfo`]. A record does not change once the class can have instances.

use std::mem::offset_of;
use std::sync::atomic::{AtomicU8, AtomicUsize};

use serde::{Deserialize, Serialize};

pub use crate::object::ClassId;
use crate::object::Ref;

/// The address of a method's [`MethodInfo`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(transparent)]
pub struct MethodId(pub usize);

/// How the collector sizes and scans an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Shape {
    Instance,
    PrimitiveArray,
    ReferenceArray,
    /// An instance followed by static fields; see [`crate::object::MirrorInfo`].
    Mirror,
    SoftReference,
    WeakReference,
    /// A `FinalReference`: its referent is kept alive when it is enqueued.
    FinalReference,
    PhantomReference,
}

/// How many levels of superclasses a subtype check finds with one load.
pub const DISPLAY_SIZE: usize = 8;

/// The value of [`ClassInfo::state`] once the class's initialiser has completed.
pub const INITIALIZED: u8 = 4;

/// A row of a class's interface table. An unused row is all zeros.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct InterfaceRow {
    pub interface: ClassId,
    /// The byte offset, from the implementing class's record, of its methods for `interface`.
    pub methods: u32,
}

#[repr(C)]
pub struct ClassInfo {
    pub shape: Shape,
    /// For arrays: the logarithm of the element size.
    pub element_shift: u8,
    pub state: AtomicU8,
    /// Whether the class can be unloaded. Its instances then keep its mirror alive.
    pub unloadable: bool,
    /// For other than arrays: the size in bytes, header included, a multiple of 8.
    pub instance_size: u32,
    /// The byte offsets of an instance's reference fields, ascending.
    pub reference_offsets: *const u32,
    pub reference_count: u32,
    /// For arrays: the class of the elements.
    pub element: ClassId,
    /// The `java.lang.Class`, which never moves.
    pub mirror: Ref,
    /// The superclass at each depth, this class included; then zeros.
    pub display: [ClassId; DISPLAY_SIZE],
    /// A perfect hash table of all the class's interfaces; see [`interface_row`].
    pub interfaces: *const InterfaceRow,
    pub interface_multiplier: u32,
    pub interface_shift: u32,
    /// Where a subclass's record holds this class's id, if it is in displays. Otherwise the offset
    /// of `id`, so that the same comparison accepts just this class and a miss needs the full check.
    pub check_offset: u32,
    pub id: ClassId,
    /// The runtime's own description of the class.
    pub runtime: *const (),
}

pub const VTABLE_OFFSET: usize = size_of::<ClassInfo>();

/// The offset in a class's record of its superclass at `depth`.
pub const fn display_offset(depth: usize) -> usize {
    offset_of!(ClassInfo, display) + depth * size_of::<ClassId>()
}

/// The only row of an interface table that can hold `interface`. `shift` is in 1..=31.
#[inline]
pub const fn interface_row(interface: ClassId, multiplier: u32, shift: u32) -> usize {
    (interface.0.wrapping_mul(multiplier) >> shift) as usize
}

/// The start of every method.
#[repr(C)]
pub struct MethodInfo {
    /// Where a call goes: compiled code, or a stub that enters the interpreter. Never null.
    pub entry: AtomicUsize,
}
