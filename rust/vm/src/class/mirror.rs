//! The `java.lang.Class` of each class. A mirror never moves, and holds its class's static fields.

use std::sync::atomic::Ordering;

use bytecode::Access;
use layout::object::{ALIGNMENT, HEADER_SIZE, MirrorInfo};

use super::{Class, ClassRef, Definition};
use crate::{JResult, Obj, Thread};

impl Class {
    /// What `Class.getModifiers` returns.
    pub fn modifiers(&self) -> Access {
        if self.is_array() {
            let visibility = Access::PUBLIC | Access::PRIVATE | Access::PROTECTED;
            return (self.innermost().modifiers() & visibility) | Access::ABSTRACT | Access::FINAL;
        }
        let as_member = self.definition().and_then(|definition| {
            definition.relations.inner_classes.iter().find(|entry| entry.inner == definition.name)
        });
        as_member.map_or(self.access, |entry| entry.access) - Access::SUPER
    }

    fn home_package(&self) -> &str {
        if self.innermost().is_primitive() { "java/lang" } else { self.package() }
    }

    /// The `Module`, once the module system has made it.
    pub fn module<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        self.loader.module_of(t, self.home_package()).or_else(|| match self.loader.object(t) {
            Some(loader) => loader.get("unnamedModule"),
            // Until `java.base` is defined, every class is waiting for it.
            None => self.loader.module_of(t, "java/lang").and(self.loader.unnamed_module.get())?.get(t),
        })
    }
}

impl<'t> Obj<'t> {
    /// The class that this `java.lang.Class` stands for; `None` for any other object.
    #[inline]
    pub fn as_class(self) -> Option<ClassRef> {
        let t = self.thread();
        // SAFETY: a mirror has a `MirrorInfo`, and keeps its class loaded.
        (self.class() == t.vm.known().class)
            .then(|| unsafe { t.class_by_id((*self.raw().at::<MirrorInfo>(HEADER_SIZE)).class) })
    }
}

impl Thread {
    pub(super) fn create_mirror(&self, class: ClassRef, how: &Definition) -> JResult<Obj<'_>> {
        let size = self.vm.classes.mirror_size.load(Ordering::Relaxed) as usize + class.statics.words * ALIGNMENT;
        // The library counts on waiting and reference processing to need no memory, and they load
        // classes. Its classes are finite, so their mirrors may pass the heap's maximum.
        let overdraw = class.loader.is_boot() && !class.is_hidden;
        let mirror = self.new_pinned(self.vm.known().class, size, overdraw)?;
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
        mirror.set("classLoader", class.loader.object(self));
        mirror.set("module", class.module(self));
        mirror.set("protectionDomain", how.protection_domain);
        mirror.set("classData", how.hidden.and_then(|hidden| hidden.class_data));
        Ok(mirror)
    }

    /// Creates the mirrors of the classes that were loaded before `Class`.
    pub(crate) fn create_first_mirrors(&self) -> JResult<()> {
        let how = Definition::new(self.vm.classes.boot_loader());
        self.vm.classes.all().into_iter().try_for_each(|class| self.create_mirror(class, &how).map(drop))
    }

    /// Gives a module to the classes that were loaded before theirs was defined.
    pub(crate) fn fill_in_modules(&self) {
        let offset = self.vm.known().class.field_named("module").offset();
        let unnamed = self.vm.classes.boot_loader().unnamed_module.get().and_then(|root| root.get(self)).map(Obj::raw);
        for class in self.vm.classes.all() {
            // SAFETY: the offset is that of a reference field of every mirror.
            let module = unsafe { *class.mirror_address().at::<layout::Ref>(offset) };
            if module.is_null() || Some(module) == unnamed {
                self.scope(|t| class.mirror(t).set("module", class.module(t)));
            }
        }
    }

    pub fn set_boot_unnamed_module(&self, module: Obj) -> JResult<()> {
        let boot = self.vm.classes.boot_loader();
        let root = boot.keep(self, Some(module))?;
        boot.unnamed_module.get_or_init(|| root);
        Ok(())
    }
}
