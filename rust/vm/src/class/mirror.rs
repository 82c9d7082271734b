//! The `java.lang.Class` of each class. A mirror never moves, and holds its class's static fields.

use std::sync::atomic::Ordering;

use layout::object::{ALIGNMENT, HEADER_SIZE, MirrorInfo};

use super::{Definition, module_of};
use crate::allocate;
use crate::metadata::ClassRef;
use crate::object::Obj;
use crate::runtime::{JResult, Running};

pub(super) fn create_mirror<'t>(t: &'t Running, class: ClassRef, how: &Definition) -> JResult<Obj<'t>> {
    let size = t.vm().classes.mirror_size.load(Ordering::Relaxed) as usize + class.statics.words * ALIGNMENT;
    // The library counts on waiting and reference processing to need no memory, and they load
    // classes. Its classes are finite, so their mirrors may pass the heap's maximum.
    let overdraw = class.loader.is_boot() && !class.is_hidden;
    let mirror = allocate::pinned(t, t.known().class, size, overdraw)?;
    let info = MirrorInfo {
        class: class.id(),
        static_references: class.statics.references as u16,
        static_words: class.statics.words as u16,
    };
    // SAFETY: the object is a fresh mirror, and no other thread knows the class yet.
    unsafe {
        mirror.raw().at::<MirrorInfo>(HEADER_SIZE).write(info);
        (*class.record).mirror = mirror.raw();
    }
    mirror.set("modifiers", class.modifiers().bits());
    mirror.set("primitive", class.is_primitive());
    mirror.set("componentType", class.element());
    mirror.set("<superclass>", class.superclass.filter(|_| !class.is_interface()));
    mirror.set("classLoader", t.loader_object(class.loader));
    mirror.set("module", module_of(t, class));
    mirror.set("protectionDomain", how.protection_domain);
    mirror.set("classData", how.hidden.and_then(|hidden| hidden.class_data));
    Ok(mirror)
}

/// Creates the mirrors of the classes that were loaded before `Class`.
pub(crate) fn create_first_mirrors(t: &Running) -> JResult<()> {
    let how = Definition::new(t.vm().classes.boot_loader());
    t.vm().classes.all().into_iter().try_for_each(|class| create_mirror(t, class, &how).map(drop))
}
