//! Reading a snapshot into a VM that has only loaded its first classes. No Java runs.

use std::sync::atomic::Ordering::Relaxed;

use bytecode::Type;
use layout::Ref;
use layout::object::{CLASS_OFFSET, ELEMENTS_OFFSET, HEADER_SIZE, LENGTH_OFFSET, MirrorInfo};

use super::{MIRROR, Reader};
use crate::class::{self, library};
use crate::metadata::ClassRef;
use crate::object::{Obj, Reserves};
use crate::runtime::{JResult, Running};
use crate::{allocate, keep, string, threads};

/// # Safety
/// `bytes` are from [`super::take`], in this build and on this class library.
pub(crate) unsafe fn restore(t: &Running, bytes: &[u8]) -> JResult<()> {
    let input = &mut Reader(bytes);
    let classes = input.list(|input| restore_class(t, input)).into_iter().collect::<JResult<Vec<_>>>()?;
    let saved = input.list(|input| (input.number(), input.bytes()));
    // SAFETY: passed on.
    let objects = unsafe { restore_objects(t, &classes, &saved) }?;
    let optional = |number: u32| number.checked_sub(1).map(|index| objects[index as usize]);
    let object = |number: u32| objects[number as usize - 1];

    for number in input.list(Reader::number) {
        t.scope(|t| _ = string::intern_object(t, t.local(object(number))));
    }
    for _ in 0..input.number() {
        let loader = class::loader_of(t, optional(input.number()))?;
        let modules = input.list(|input| (input.text(), object(input.number())));
        class::restore_packages(t, loader, &modules, &input.list(Reader::text))?;
    }

    let [main, group, unnamed_module, reserves @ ..] = [(); 6].map(|()| object(input.number()));
    t.carrier().set_object(main.raw());
    main.set("eetop", i64::from(t.id()));
    threads::set_main_group(t, group)?;
    class::set_boot_unnamed_module(t, unnamed_module)?;
    class::fill_in_modules(t);
    let keep = |index: usize| keep::with_loader(t, t.vm().classes.boot_loader(), Some(reserves[index]));
    let reserves = Reserves { out_of_memory: keep(0)?, stack_overflow: keep(1)?, abort: keep(2)? };
    t.vm().collector.reserves.get_or_init(|| reserves);
    input.list(Reader::number).into_iter().try_for_each(|thread| threads::start(t, object(thread)))
}

fn restore_class(t: &Running, input: &mut Reader) -> JResult<ClassRef> {
    let name = input.text();
    let state = input.number();
    let has_finalizer = input.number();
    let class = match Type::PRIMITIVES.into_iter().find(|ty| ty.keyword() == name) {
        Some(ty) => t.known().class_of(ty),
        None if name == "void" => t.known().void,
        None => t.scope(|t| library::class(t, name))?,
    };
    class.info().state.store(state as u8, Relaxed);
    class.has_finalizer.store(has_finalizer != 0, Relaxed);
    Ok(class)
}

/// # Safety
/// Each object's memory has the layout of its class.
unsafe fn restore_objects<'t>(t: &'t Running, classes: &[ClassRef], saved: &[(u32, &[u8])]) -> JResult<Vec<Obj<'t>>> {
    // All are allocated before any is filled, since allocation may collect.
    let mut objects = Vec::with_capacity(saved.len());
    for &(index, memory) in saved {
        let class = classes[(index & !MIRROR) as usize];
        if index & MIRROR != 0 {
            objects.push(t.mirror(class));
            continue;
        }
        let object = allocate::object(t, class.id(), memory.len())?;
        // SAFETY: the object is fresh, and as large as its copy.
        unsafe {
            if class.is_array() {
                let length = &memory[LENGTH_OFFSET..ELEMENTS_OFFSET];
                object.at::<u8>(LENGTH_OFFSET).copy_from_nonoverlapping(length.as_ptr(), length.len());
            }
            objects.push(t.handle(object));
        }
    }
    let heap = &t.vm().heap;
    for (object, &(index, memory)) in objects.iter().map(|object| object.raw()).zip(saved) {
        // Class ids are this VM's own.
        let start = HEADER_SIZE + if index & MIRROR != 0 { size_of::<MirrorInfo>() } else { 0 };
        // SAFETY: the object has the size and the slots of its copy, and there is no safepoint in the loop.
        unsafe {
            assert_eq!(heap.size_of(object), memory.len(), "a class has changed its layout");
            object.at::<u8>(0).copy_from_nonoverlapping(memory.as_ptr(), CLASS_OFFSET);
            object.at::<u8>(start).copy_from_nonoverlapping(memory[start..].as_ptr(), memory.len() - start);
            heap.for_each_slot(object, |slot| {
                *slot = (*slot).0.checked_sub(1).map_or(Ref::NULL, |index| objects[index].raw());
                heap.write_barrier(slot as usize);
            });
        }
    }
    Ok(objects)
}
