//! Allocation: from the thread's buffer, then from the heap, then after ever harder collections.

use std::sync::atomic::Ordering;

use bytecode::Type;
use heap::Collection;
use layout::object::{CLASS_OFFSET, ELEMENTS_OFFSET, HEADER_SIZE, LENGTH_OFFSET, MAX_SMALL_SIZE, array_size};
use layout::{ClassId, Ref};

use super::{Obj, Value};
use crate::{ClassRef, JResult, Requests, Thread, Thrown, args};

/// As in HotSpot, the last two lengths are refused whatever the heap's size.
const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;
/// Under stress, a thread collects about once in this many bytes of allocation.
const STRESS_INTERVAL: usize = 24 << 10;

impl Thread {
    /// Zeroed memory from the thread's buffer.
    #[inline]
    pub(crate) fn bump(&self, size: usize) -> Option<Ref> {
        let tlab = &self.info.tlab;
        let top = tlab.top.get();
        (size <= tlab.end.get() - top).then(|| {
            tlab.top.set(top + size);
            Ref(top)
        })
    }

    fn refill(&self, size: usize, overdraw: bool) -> Option<Ref> {
        let tlab = &self.info.tlab;
        let memory = self.vm.heap.refill(tlab, size, overdraw)?;
        if self.is_under_gc_stress() {
            tlab.end.set(tlab.end.get().min(tlab.top.get() + self.random() as usize % STRESS_INTERVAL / 8 * 16));
        }
        Some(memory)
    }

    /// Young memory without a safepoint. If a collection is due, the thread's next poll makes it.
    pub(crate) fn overdraw(&self, size: usize) -> Ref {
        self.bump(size).unwrap_or_else(|| {
            let memory = self.refill(size, true).expect("the nursery's reserve outlasts the way to the next poll");
            if self.vm.heap.wants_collection() || self.is_stress_collection_due() {
                self.request(Requests::COLLECT);
            }
            memory
        })
    }

    #[cold]
    fn allocate_slowly(&self, attempt: impl Fn() -> Option<Ref>) -> JResult<Ref> {
        if let Some(memory) = self.allocate_by_collecting(&attempt) {
            return Ok(memory);
        }
        let has_room = self.reclaim_from_host() && !self.collect(Collection::Last);
        has_room.then(|| self.allocate_by_collecting(&attempt)).flatten().ok_or_else(|| self.throw_heap_exhausted())
    }

    /// Gives nothing if the heap is exhausted.
    fn allocate_by_collecting(&self, attempt: &dyn Fn() -> Option<Ref>) -> Option<Ref> {
        if self.stop_awaiting_allocation() && self.collect(Collection::Last) {
            return None;
        }
        if self.is_stress_collection_due() {
            self.collect_garbage();
        }
        loop {
            if let Some(memory) = attempt() {
                return Some(memory);
            }
            if self.collect_garbage() {
                return None;
            }
            for collection in [Collection::Full, Collection::Last] {
                if let Some(memory) = attempt() {
                    return Some(memory);
                }
                self.collect(collection);
            }
            // Other threads may have used up the nursery again, which is no lack of memory.
            match attempt() {
                Some(memory) => return Some(memory),
                None if self.refill(HEADER_SIZE, false).is_some() => return None,
                None => {}
            }
        }
    }

    /// Throws an `OutOfMemoryError` with a stack trace. The collection that failed has emptied the nursery,
    /// so there is room for one as a rule. If not, the error is the shared one, which has none.
    fn throw_heap_exhausted(&self) -> Thrown {
        let with_trace = |t: &Thread| {
            let _ = t.throw_out_of_memory();
            let error = t.clone_object(t.catch()?)?;
            error.call::<Obj>("fillInStackTrace(I)Ljava/lang/Throwable;", args![0])?;
            Ok(t.throw_object(error))
        };
        // The reserve is lent only once, so an allocation that fails in here gets the shared error.
        match self.with_stack_reserve(|| self.scope(with_trace)) {
            Some(Ok(thrown) | Err(thrown)) => thrown,
            None => self.throw_out_of_memory(),
        }
    }

    /// An object with its class set and all else zero.
    #[inline]
    pub(crate) fn allocate(&self, class: ClassId, size: usize) -> JResult<Ref> {
        let object = match size {
            ..=MAX_SMALL_SIZE => self.bump(size).map_or_else(|| self.allocate_slowly(|| self.refill(size, false)), Ok),
            _ => self.allocate_slowly(|| self.vm.heap.allocate_large(size)),
        }?;
        // SAFETY: the memory is fresh and has room for a header.
        unsafe { object.at::<ClassId>(CLASS_OFFSET).write(class) };
        Ok(object)
    }

    /// An object that never moves. An array's caller sets its length before the next safepoint.
    pub(crate) fn new_pinned(&self, class: ClassRef, size: usize, overdraw: bool) -> JResult<Obj<'_>> {
        let attempt = || self.vm.heap.allocate_pinned(size, overdraw);
        let object = attempt().map_or_else(|| self.allocate_slowly(attempt), Ok)?;
        // SAFETY: the memory is fresh and has room for a header.
        unsafe {
            object.at::<ClassId>(CLASS_OFFSET).write(class.id());
            Ok(self.handle(object))
        }
    }

    /// Initialises `class` and allocates an instance, without running a constructor.
    pub fn new_instance(&self, class: ClassRef) -> JResult<Obj<'_>> {
        if class.is_abstract() || class == self.vm.known().class {
            return Err(self.throw("java/lang/InstantiationError", class.java_name()));
        }
        class.initialize(self)?;
        // SAFETY: the object is fresh.
        let object = unsafe { self.handle(self.allocate(class.id(), class.info().instance_size as usize)?) };
        if class.has_finalizer.load(Ordering::Relaxed) {
            self.call_static::<()>("java/lang/ref/Finalizer", "register(Ljava/lang/Object;)V", args![object])?;
        }
        Ok(object)
    }

    /// `class` is the array's own class.
    pub fn new_array(&self, class: ClassRef, length: i32) -> JResult<Obj<'_>> {
        let size = self.checked_array_size(class, length)?;
        let array = self.allocate(class.id(), size)?;
        // SAFETY: the array is fresh and of that length.
        unsafe {
            array.at::<i32>(LENGTH_OFFSET).write(length);
            Ok(self.handle(array))
        }
    }

    /// A primitive array with a copy of `length` elements. A large one is not zeroed first.
    ///
    /// # Safety
    /// `elements` is outside the heap or pinned, and readable for that many elements of the class's type.
    pub unsafe fn copy_to_array(&self, class: ClassRef, length: i32, elements: *const u8) -> JResult<Obj<'_>> {
        let size = self.checked_array_size(class, length)?;
        let array = match size {
            ..=MAX_SMALL_SIZE => self.allocate(class.id(), size),
            _ => self.allocate_slowly(|| self.vm.heap.allocate_large_unzeroed(size)),
        }?;
        // SAFETY: the memory is fresh and of that size, and its header and padding are written too.
        unsafe {
            array.at::<u64>(size - size_of::<u64>()).write(0);
            array.at::<u8>(0).write_bytes(0, ELEMENTS_OFFSET);
            array.at::<ClassId>(CLASS_OFFSET).write(class.id());
            array.at::<i32>(LENGTH_OFFSET).write(length);
            let bytes = (length as usize) << class.info().element_shift;
            array.at::<u8>(ELEMENTS_OFFSET).copy_from_nonoverlapping(elements, bytes);
            Ok(self.handle(array))
        }
    }

    /// An array that never moves.
    pub fn new_pinned_array(&self, class: ClassRef, length: i32) -> JResult<Obj<'_>> {
        let array = self.new_pinned(class, self.checked_array_size(class, length)?, false)?;
        // SAFETY: the array is fresh and of that length.
        unsafe { array.raw().at::<i32>(LENGTH_OFFSET).write(length) };
        Ok(array)
    }

    fn checked_array_size(&self, class: ClassRef, length: i32) -> JResult<usize> {
        assert!(class.is_array(), "a class that is no array's");
        match length {
            ..0 => Err(self.throw("java/lang/NegativeArraySizeException", length.to_string())),
            0..=MAX_ARRAY_LENGTH => Ok(array_size(length as usize, class.info().element_shift)),
            _ => Err(self.throw("java/lang/OutOfMemoryError", "Requested array size exceeds VM limit")),
        }
    }

    pub fn new_multi_array(&self, class: ClassRef, lengths: &[i32]) -> JResult<Obj<'_>> {
        lengths.iter().filter(|&&length| length < 0).try_for_each(|&length| self.new_array(class, length).map(drop))?;
        if let (&[rows, columns], Some(row)) = (lengths, class.element()) {
            let (first, stride) = (self.checked_array_size(class, rows)?, self.checked_array_size(row, columns)?);
            if let Some(matrix) = self.bump(first.saturating_add(stride.saturating_mul(rows as usize))) {
                // SAFETY: the memory is fresh, young, and of the size of all the arrays together.
                unsafe {
                    let start = |array: Ref, class: ClassRef, length| {
                        array.at::<ClassId>(CLASS_OFFSET).write(class.id());
                        array.at::<i32>(LENGTH_OFFSET).write(length);
                        array
                    };
                    for index in 0..rows as usize {
                        let array = start(Ref(matrix.0 + first + index * stride), row, columns);
                        matrix.at::<Ref>(ELEMENTS_OFFSET).add(index).write(array);
                    }
                    return Ok(self.handle(start(matrix, class, rows)));
                }
            }
        }
        self.check_stacks()?;
        let array = self.new_array(class, lengths[0])?;
        if let Some(element) = class.element().filter(|_| lengths.len() > 1) {
            for index in 0..array.length() {
                self.scope(|t| t.new_multi_array(element, &lengths[1..]).map(|inner| array.set_element(index, inner)))?;
            }
        }
        Ok(array)
    }

    /// A shallow copy, as `Object.clone` makes.
    pub fn clone_object(&self, object: Obj) -> JResult<Obj<'_>> {
        let class = object.class();
        let copy =
            if class.is_array() { self.new_array(class, object.length() as i32) } else { self.new_instance(class) }?;
        // SAFETY: both objects are current, of one class and of one size.
        unsafe {
            let size = self.vm.heap.size_of(object.raw()) - HEADER_SIZE;
            copy.raw().at::<u8>(HEADER_SIZE).copy_from_nonoverlapping(object.raw().at(HEADER_SIZE), size);
            if !self.vm.heap.is_young(copy.raw()) && class.element_type().is_none_or(|ty| ty == Type::Ref) {
                self.vm.heap.write_barrier_range(copy.raw().0 + HEADER_SIZE, size);
            }
        }
        Ok(copy)
    }

    /// Boxes a value of type `ty` as `valueOf` does. A reference is returned as it is.
    pub fn boxed<'t>(&'t self, ty: Type, value: Value<'t>) -> JResult<Option<Obj<'t>>> {
        if ty == Type::Ref {
            return Ok(value.get());
        }
        self.call(self.vm.known().value_of(self, ty)?, &[value])
    }
}
