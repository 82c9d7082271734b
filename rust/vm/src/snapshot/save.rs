//! Writing a snapshot: everything that the static fields, the threads and the module tables reach.
//!
//! Weak references count as strong ones. A class that nothing refers to, and that would come out the
//! same if it were initialised again, is left out.

use std::sync::atomic::Ordering::Relaxed;

use layout::Ref;
use layout::object::status::{HASHED, TAG_MASK};
use rustc_hash::FxHashMap;

use super::{MIRROR, Writer};
use crate::gc;
use crate::metadata::{Class, ClassRef, Root};
use crate::object::Obj;
use crate::runtime::{Running, World};
use crate::threads::{self, dormant};

/// Their instances hold addresses of the process.
const UNSAVABLE: &[&str] = &["java/lang/invoke/ResolvedMethodName", "java/nio/DirectByteBuffer"];

struct Graph<'t> {
    t: &'t Running,
    objects: Vec<Ref>,
    numbers: FxHashMap<Ref, u32>,
    classes: Vec<ClassRef>,
    indexes: FxHashMap<ClassRef, u32>,
}

/// Called on the main thread, which has no frames. Gives nothing if the VM has done more than a
/// snapshot can hold.
pub fn take(t: &Running) -> Option<Vec<u8>> {
    t.stop_world(|world| {
        t.vm().monitors.deflate(true);
        let is_plain = |class: &ClassRef| class.loader.is_boot() && !class.is_hidden;
        let is_idle = world.threads.len() == 1 + dormant::all(t.vm()).len() && !gc::has_pending_references(t);
        (is_idle && t.vm().classes.all().iter().all(is_plain)).then(|| write(world))?
    })
}

fn write(world: &World) -> Option<Vec<u8>> {
    let t = world.current;
    let vm = world.current.vm();
    let mut graph = Graph {
        t,
        objects: Vec::new(),
        numbers: FxHashMap::default(),
        classes: Vec::new(),
        indexes: FxHashMap::default(),
    };
    for class in vm.classes.all().into_iter().filter(|class| has_state(class)) {
        graph.number(class.mirror_address());
    }

    let mut tables = Writer::default();
    tables.list(vm.classes.loaders(), |out, loader| {
        out.number(graph.number(t.loader_object(loader).map_or(Ref::NULL, Obj::raw)));
        let (modules, exported) = loader.packages();
        out.list(modules, |out, (package, module)| {
            out.bytes(package.as_bytes());
            out.number(graph.number(module.raw()));
        });
        out.list(exported, |out, package| out.bytes(package.as_bytes()));
    });
    let reserves = vm.collector.reserves.get()?;
    let kept = [
        threads::main_group(t)?,
        vm.classes.boot_loader().unnamed_module()?,
        reserves.out_of_memory,
        reserves.stack_overflow,
        reserves.abort,
    ];
    for root in [t.carrier().info.object.get()].into_iter().chain(kept.map(Root::raw)) {
        tables.number(graph.number(root));
    }
    tables.list(dormant::all(vm), |out, thread| out.number(graph.number(thread.carrier().info.object.get())));

    let mut objects = Writer::default();
    let mut interned = Vec::new();
    let mut count = 0;
    while let Some(&object) = graph.objects.get(count) {
        count += 1;
        t.scope(|t| {
            // SAFETY: the world is stopped, and the reference came from a root or a field.
            let object = unsafe { t.handle(object) };
            if object.class() == vm.known().string && vm.interned.find(t, &object.units()) == Some(object) {
                interned.push(count as u32);
            }
            graph.write(object, &mut objects)
        })?;
    }

    let mut out = Writer::default();
    out.list(&graph.classes, |out, class| {
        out.bytes(class.name.as_bytes());
        out.number(class.info().state.load(Relaxed).into());
        out.number(class.has_finalizer.load(Relaxed).into());
    });
    out.number(count as u32);
    out.0.extend(objects.0);
    out.list(interned, Writer::number);
    out.0.extend(tables.0);
    Some(out.0)
}

/// Whether initialising the class has done anything that would be missed.
fn has_state(class: &Class) -> bool {
    let mut fields = class.definition().into_iter().flat_map(|definition| &definition.fields);
    let has_variables = fields.any(|field| field.access.contains(bytecode::Access::STATIC) && field.initial.is_none());
    class.is_linked() && (has_variables || class.declared_method("<clinit>", "()V").is_some())
}

impl Graph<'_> {
    /// Queues the object if it is new.
    fn number(&mut self, object: Ref) -> u32 {
        if object.is_null() {
            return 0;
        }
        *self.numbers.entry(object).or_insert_with(|| {
            self.objects.push(object);
            self.objects.len() as u32
        })
    }

    /// A class brings its mirror and its supertypes, whose states go with its own.
    fn index(&mut self, class: ClassRef) -> u32 {
        if let Some(&index) = self.indexes.get(&class) {
            return index;
        }
        for &parent in class.superclass.iter().chain(&class.interfaces) {
            self.index(parent);
        }
        self.number(class.mirror_address());
        self.indexes.insert(class, self.classes.len() as u32);
        self.classes.push(class);
        self.classes.len() as u32 - 1
    }

    fn write(&mut self, object: Obj, out: &mut Writer) -> Option<()> {
        let vm = self.t.vm();
        let class = object.class();
        let start = object.raw();
        // SAFETY: a handle is current.
        let status = unsafe { start.status() }.load(Relaxed);
        // SAFETY: as above, and the world is stopped, so nothing writes the object.
        let mut memory = unsafe { std::slice::from_raw_parts(start.at::<u8>(0), vm.heap.size_of(start)) }.to_vec();
        let is_locked = status != 0 && status & TAG_MASK != HASHED;
        let has_trace =
            object.is_instance_of(&vm.known().throwable) && object.get::<Option<Obj>>("backtrace").is_some();
        if is_locked || has_trace || UNSAVABLE.contains(&&*class.name) {
            return None;
        }
        // A loader gets a new record, which has new roots.
        let is_loader = class.lineage().any(|class| &*class.name == "java/lang/ClassLoader");
        let cleared = is_loader.then(|| ["<record>", "<anchor>"].map(|name| class.field_named(name).offset()));
        let mut put = |offset: usize, word: u32| {
            *memory[offset..].first_chunk_mut().expect("a field is a word") = u64::from(word).to_ne_bytes()
        };
        cleared.into_iter().flatten().for_each(|offset| put(offset, 0));
        // SAFETY: as above.
        unsafe {
            vm.heap.for_each_slot(start, |slot| {
                let offset = slot as usize - start.0;
                if cleared.is_none_or(|cleared| !cleared.contains(&offset)) {
                    put(offset, self.number(*slot));
                }
            });
        }
        out.number(match object.as_class() {
            Some(mirrored) => MIRROR | self.index(mirrored),
            None => self.index(class),
        });
        out.bytes(&memory);
        Some(())
    }
}
