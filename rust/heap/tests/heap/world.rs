//! A heap with a few classes and one mutator, standing in for the VM.

use layout::object::{CLASS_OFFSET, HEADER_SIZE, LENGTH_OFFSET, MAX_SMALL_SIZE, MirrorInfo, array_size};
use layout::thread::Tlab;
use layout::{ClassId, ClassInfo, Ref, Shape};
use tierup_heap::{Collection, Heap, Outcome, Roots};

/// Every instance has these two reference fields. A reference's `next` is the first.
pub const FIELDS: [u32; 2] = [16, 24];
pub const INSTANCE_SIZE: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Node = 1,
    Unloadable,
    Longs,
    Objects,
    Mirror,
    Soft,
    Weak,
    Final,
    Phantom,
}

impl Class {
    pub fn id(self) -> ClassId {
        ClassId(self as u32 * size_of::<ClassInfo>() as u32)
    }
}

#[derive(Default)]
pub struct Handles {
    pub strong: Vec<Ref>,
    /// A dead one becomes null.
    pub weak: Vec<Ref>,
}

impl Roots for Handles {
    fn strong(&mut self, _full: bool, visit: &mut dyn FnMut(&mut Ref)) {
        self.strong.iter_mut().for_each(&mut *visit);
        // A slot may be presented twice.
        self.strong.iter_mut().step_by(2).for_each(visit);
    }

    fn weak(&mut self, _full: bool, visit: &mut dyn FnMut(&mut Ref) -> bool) {
        // A slot may be weak and, for the time being, strong as well.
        assert!(self.strong.iter_mut().step_by(3).all(&mut *visit));
        for slot in &mut self.weak {
            if !visit(slot) {
                *slot = Ref::NULL;
            }
        }
    }

    fn after_marking(&mut self, is_live: &dyn Fn(Ref) -> bool) {
        assert!(self.strong.iter().all(|&root| root.is_null() || is_live(root)));
    }
}

pub struct World {
    pub heap: Heap,
    pub handles: Handles,
    pub classes: Vec<ClassInfo>,
    tlab: Tlab,
}

pub fn read<T: Copy>(object: Ref, offset: usize) -> T {
    // SAFETY: the tests pass current objects and offsets inside them.
    unsafe { *object.at(offset) }
}

pub fn write<T>(object: Ref, offset: usize, value: T) {
    // SAFETY: as for `read`.
    unsafe { object.at::<T>(offset).write(value) }
}

impl World {
    pub fn new(max_bytes: usize) -> World {
        use Shape::*;
        let shapes = [Instance, Instance, Instance, PrimitiveArray, ReferenceArray, Mirror];
        let shapes = shapes.into_iter().chain([SoftReference, WeakReference, FinalReference, PhantomReference]);
        let class = |(index, shape): (usize, Shape)| {
            // SAFETY: every field of a record may be zero.
            let blank: ClassInfo = unsafe { std::mem::zeroed() };
            ClassInfo {
                shape,
                element_shift: 3,
                unloadable: index == Class::Unloadable as usize,
                instance_size: INSTANCE_SIZE as u32,
                reference_offsets: const { &FIELDS }.as_ptr(),
                reference_count: if matches!(shape, PrimitiveArray | ReferenceArray) { 0 } else { 2 },
                id: ClassId((index * size_of::<ClassInfo>()) as u32),
                ..blank
            }
        };
        let classes: Vec<ClassInfo> = shapes.enumerate().map(class).collect();
        let heap = Heap::new(max_bytes, classes.as_ptr() as usize).unwrap();
        // SAFETY: the classes of references have that field.
        unsafe { heap.set_final_reference_next_offset(FIELDS[0] as usize) };
        World { heap, handles: Handles::default(), classes, tlab: Tlab::default() }
    }

    /// `length` counts an array's elements or a mirror's static references.
    pub fn try_allocate(&self, class: Class, length: usize) -> Option<Ref> {
        let size = match class {
            Class::Longs | Class::Objects => array_size(length, 3),
            Class::Mirror => INSTANCE_SIZE + 8 * length,
            _ => INSTANCE_SIZE,
        };
        let object = if class == Class::Mirror {
            self.heap.allocate_pinned(size, false)?
        } else if size > MAX_SMALL_SIZE {
            self.heap.allocate_large(size)?
        } else {
            let fits = self.tlab.top.get() + size <= self.tlab.end.get();
            let bump = || Some(Ref(self.tlab.top.replace(self.tlab.top.get() + size)));
            let object = if fits { bump() } else { self.heap.refill(&self.tlab, size, false) }?;
            (0..size).step_by(8).for_each(|offset| write(object, offset, 0_u64));
            object
        };
        assert!((0..size).step_by(8).all(|offset| read::<u64>(object, offset) == 0));
        write(object, CLASS_OFFSET, class.id());
        match class {
            Class::Longs | Class::Objects => write(object, LENGTH_OFFSET, length as u32),
            Class::Mirror => {
                let count = length as u16;
                write(
                    object,
                    HEADER_SIZE,
                    MirrorInfo { class: class.id(), static_references: count, static_words: count },
                )
            }
            _ => {}
        }
        Some(object)
    }

    pub fn store(&self, object: Ref, offset: usize, value: Ref) {
        write(object, offset, value);
        // Compiled code marks the card of a plain instance's header.
        let is_plain = read::<ClassId>(object, CLASS_OFFSET) == Class::Node.id();
        self.heap.write_barrier(object.0 + if is_plain { 0 } else { offset });
    }

    pub fn collect(&mut self, kind: Collection) -> Outcome {
        self.tlab = Tlab::default();
        // SAFETY: there is one mutator, and it keeps its references in the handles.
        unsafe { self.heap.collect(kind, &mut self.handles) }
    }

    pub fn verify(&mut self) -> Result<(), String> {
        // SAFETY: as for `collect`.
        unsafe { self.heap.verify(&mut self.handles) }
    }
}
