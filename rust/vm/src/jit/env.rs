//! The compiler's view of the VM.
//!
//! The compiling thread is blocked, and runs only for the length of each answer. Every object that an
//! answer names goes into a table of roots, and so does the mirror of every class that could be
//! unloaded; that is what keeps ids valid.

use std::cell::{Cell, RefCell};
use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytecode::{Access, Constant, Hints, Kind, Name, Pc, Type};
use compiler::env::{
    Body, CallFacts, ClassFacts, ClassKey, Env, FieldFacts, Inlinable, Leaf, Linker, MethodFacts, ObjectId,
    SubtypeTest, Value,
};
use compiler::probes::Probes;
use compiler::profile::{MethodProfile, Seen, SiteProfile};
use layout::call::Addresses;
use layout::class::{MethodId, display_offset};
use layout::object::{ELEMENTS_OFFSET, MAX_SMALL_SIZE};
use layout::site::Reason;
use layout::{ClassId, Ref, Shape};
use rustc_hash::{FxHashMap, FxHashSet};

use super::call_sites::CallSite;
use super::{InlineSite, Jit, Policy, hierarchy, image, policy, saved};
use crate::metadata::{ClassRef, Classes, Field, Loaded, Method, MethodRef, Role, Target};
use crate::object::{self, Obj};
use crate::runtime::native::Function;
use crate::runtime::{Running, Thread};
use crate::sync::Lock;
use crate::{arch, class, invoke};

/// After this many of a method's compilations have failed, its code no longer leaves out untaken branches.
const FAILURES_FOR_CAUTION: u32 = 6;

pub(super) struct Compilation<'t> {
    thread: &'t Thread,
    jit: &'t Jit,
    root: MethodRef,
    policy: Arc<dyn Policy>,
    /// Whether the policy has been asked about a call, and not yet told that it was the last.
    is_inlining: Cell<bool>,
    is_cautious: bool,
    /// By `ObjectId`. The collector updates it.
    objects: Arc<Lock<Vec<Ref>>>,
    unloadable: RefCell<FxHashMap<ClassId, ObjectId>>,
    leaves: RefCell<FxHashSet<MethodId>>,
    /// The speculations that the compiler was told had never failed.
    pub guesses: RefCell<Vec<(MethodRef, Pc, Reason)>>,
    /// The call sites whose targets it was told, with those.
    targets: RefCell<FxHashMap<ObjectId, ObjectId>>,
    /// Whether to give up if the code would have to check that classes are initialised, and those classes.
    pub may_wait: bool,
    pub uninitialized: RefCell<Vec<ClassRef>>,
    /// What the code should count and profile.
    pub probes: Probes,
    profiles: RefCell<FxHashMap<MethodId, Option<Arc<MethodProfile>>>>,
}

impl<'t> Compilation<'t> {
    /// `root` is the method to compile.
    pub fn new(t: &'t Running, root: MethodRef) -> Compilation<'t> {
        let objects = Arc::new(Lock::default());
        let jit = Jit::of(t.vm());
        let mut state = jit.state.lock();
        state.known_objects.push(Arc::clone(&objects));
        let is_cautious = state.record(root).failures >= FAILURES_FOR_CAUTION;
        let policy = state.policy.clone();
        drop(state);
        let compilation = Compilation {
            thread: t.thread(),
            jit,
            root,
            policy,
            is_inlining: Cell::new(false),
            is_cautious,
            objects,
            unloadable: RefCell::default(),
            leaves: RefCell::default(),
            guesses: RefCell::default(),
            targets: RefCell::default(),
            profiles: RefCell::default(),
            probes: Probes::default(),
            may_wait: false,
            uninitialized: RefCell::default(),
        };
        compilation.name_method(root);
        compilation
    }

    pub fn unloadable_mirrors(&self) -> Vec<ObjectId> {
        self.unloadable.borrow().values().copied().collect()
    }

    /// The natives that the code may call directly.
    pub fn leaves(&self) -> Vec<MethodId> {
        self.leaves.borrow().iter().copied().collect()
    }

    /// Whether `visit` accepts each call site that the code relies on, with the target that it was compiled for.
    pub fn all_call_sites(&self, t: &Running, mut visit: impl FnMut(CallSite, Obj) -> bool) -> bool {
        let mut visit = |site, target| t.scope(|t| visit(CallSite(self.object(t, site)), self.object(t, target)));
        self.targets.borrow().iter().all(|(&site, &target)| visit(site, target))
    }

    /// Holds until the next safepoint.
    pub fn address_of(&self, object: ObjectId) -> Ref {
        self.objects.lock()[object.0 as usize]
    }

    pub fn object<'s>(&self, t: &'s Running, object: ObjectId) -> Obj<'s> {
        // SAFETY: the table is a root, and the thread is running.
        unsafe { t.handle(self.address_of(object)) }
    }

    pub fn class_ref(&self, id: ClassId) -> ClassRef {
        // SAFETY: the compiler has only ids that were named to it, whose classes are kept loaded.
        unsafe { self.thread.carrier().bases.class_by_id(id) }
    }

    pub fn method_ref(&self, id: MethodId) -> MethodRef {
        // SAFETY: as for classes.
        unsafe { Method::from_id(id) }
    }

    /// To *name* something to the compiler is to give it an id that stays valid for the whole compilation. This and
    /// the other `name_` methods are called only while the thread runs.
    fn name_object(&self, object: Ref) -> ObjectId {
        let mut objects = self.objects.lock();
        let index = objects.iter().position(|&known| known == object).unwrap_or_else(|| {
            objects.push(object);
            objects.len() - 1
        });
        ObjectId(index as u32)
    }

    fn name_class(&self, class: ClassRef) -> ClassId {
        if class.is_unloadable() {
            self.unloadable.borrow_mut().entry(class.id()).or_insert_with(|| self.name_object(class.mirror_address()));
        }
        class.id()
    }

    fn name_method(&self, method: MethodRef) -> MethodId {
        self.name_class(method.holder);
        method.id()
    }

    fn name_reference(&self, object: Ref) -> Value {
        if object.is_null() { Value::Null } else { Value::Object(self.name_object(object)) }
    }

    fn name_field(&self, field: &Field) -> FieldFacts {
        let name = (field.ty == Type::Ref).then(|| bytecode::class_name(&field.descriptor));
        FieldFacts {
            holder: self.name_class(field.holder),
            offset: field.offset() as u32,
            ty: field.ty,
            class: name
                .and_then(|name| field.holder.loader.peek(&self.thread.vm().classes, name))
                .map(|class| self.name_class(class)),
            is_volatile: field.access.contains(Access::VOLATILE),
            is_final: field.access.contains(Access::FINAL),
            is_constant: is_constant(field),
            is_stable: field.hints.contains(Hints::STABLE),
            is_call_site_target: is_call_site_target(field),
        }
    }

    fn name_target(&self, target: Target) -> CallFacts {
        CallFacts {
            method: self.name_method(target.method),
            dispatch: target.dispatch,
            named: self.name_class(target.named),
            appendix: target.appendix.map(|root| self.name_object(root.raw())),
        }
    }

    fn name_profile(&self, profile: MethodProfile) -> Arc<MethodProfile> {
        let mut values = profile.parameters.to_vec();
        let mut rows = Vec::<(ClassId, u32)>::new();
        for site in profile.sites.values() {
            match site {
                SiteProfile::Call { receivers, arguments, result, .. } => {
                    rows.extend(&receivers.rows);
                    values.extend(arguments.iter().chain([result]));
                }
                SiteProfile::TypeCheck(classes) => rows.extend(&classes.rows),
                _ => {}
            }
        }
        let seen =
            values.iter().filter_map(|value| if let Seen::One(class) = value.class { Some(class) } else { None });
        for class in rows.iter().map(|row| row.0).chain(seen) {
            // A profile names only loaded classes.
            self.name_class(self.class_ref(class));
        }
        Arc::new(profile)
    }

    fn binding(&self, method: &Method) -> Option<Function> {
        let binding = self.thread.vm().bindings.in_force(method);
        // A leaf only speeds up the body that the library gave the method.
        binding.copied().filter(|function| matches!(function, Function::Native(_)) || !method.is_obsolete())
    }
}

impl Drop for Compilation<'_> {
    fn drop(&mut self) {
        self.jit.state.lock().known_objects.retain(|objects| !Arc::ptr_eq(objects, &self.objects));
    }
}

impl Env for Compilation<'_> {
    fn addresses(&self) -> Addresses {
        let bases = self.thread.vm().bases();
        Addresses {
            class_base: bases.classes,
            card_base: bases.cards,
            runtime_stub: arch::runtime_entry(),
            integer_runtime_stub: arch::integer_runtime_entry(),
            copy_references: arch::copy_references as *const () as usize,
            countdown_offset: offset_of!(Method, counters.countdown),
        }
    }

    fn probes(&self) -> Option<&Probes> {
        Some(&self.probes)
    }

    fn class(&self, class: ClassId) -> ClassFacts {
        let class = self.class_ref(class);
        let info = class.info();
        let is_final = class.innermost().is_primitive() || class.innermost().access.contains(Access::FINAL);
        let is_reference = matches!(info.shape, Shape::SoftReference | Shape::WeakReference | Shape::PhantomReference);
        let is_plain = (info.shape == Shape::Instance || is_reference)
            && !class.is_abstract()
            && !may_have_finalizer(class)
            && info.instance_size as usize <= MAX_SMALL_SIZE;
        let subtype_test = if class.is_in_displays() {
            SubtypeTest::Display((info.check_offset as usize - display_offset(0)) / size_of::<ClassId>())
        } else if class.is_interface() {
            SubtypeTest::Interface
        } else {
            SubtypeTest::Runtime
        };
        self.thread.enter(|_| ClassFacts {
            name: class.name.clone(),
            superclass: class.superclass.map(|superclass| self.name_class(superclass)),
            is_interface: class.is_interface(),
            is_exact: is_final,
            is_primitive: class.is_primitive(),
            subtype_test,
            element: class.element_type().zip(class.element().map(|element| self.name_class(element))),
            is_reference,
            instance_size: is_plain.then_some(info.instance_size),
            needs_exact_card: info.shape == Shape::Mirror,
        })
    }

    fn is_initialized(&self, class: ClassId) -> bool {
        self.class_ref(class).is_initialized()
    }

    fn is_subtype(&self, class: ClassId, of: ClassId) -> bool {
        self.class_ref(class).is_subtype_of(&self.class_ref(of))
    }

    fn find_class(&self, from: Option<ClassId>, name: &str) -> Option<ClassId> {
        let loader = from.map_or(self.thread.vm().classes.boot_loader(), |from| self.class_ref(from).loader);
        self.thread.enter(|t| loader.peek(&t.vm().classes, name).map(|class| self.name_class(class)))
    }

    fn key_of(&self, class: ClassId) -> Option<ClassKey> {
        Some(image::class_key(&self.class_ref(class)))
    }

    fn class_with_key(&self, key: ClassKey) -> Option<ClassId> {
        self.thread.enter(|_| {
            let class = self.jit.state.lock().image.as_ref()?.class_with_key(key)?;
            Some(self.name_class(class))
        })
    }

    fn mirror_address(&self, class: ClassId) -> usize {
        self.class_ref(class).mirror_address().0
    }

    fn mirror(&self, class: ClassId) -> ObjectId {
        self.thread.enter(|_| self.name_object(self.class_ref(class).mirror_address()))
    }

    fn instance_fields(&self, class: ClassId) -> Vec<(Name, FieldFacts)> {
        let class = self.class_ref(class);
        let fields = class.instance_fields();
        self.thread.enter(|_| fields.map(|field| (field.name.clone(), self.name_field(field))).collect())
    }

    fn method(&self, id: MethodId) -> MethodFacts {
        let method = self.method_ref(id);
        let state = self.jit.state.lock();
        let may_inline = state.restriction(method).is_none();
        let code = state.records.get(&method).and_then(|record| record.code.as_ref());
        let compiled_size = code.filter(|code| !code.is_counting()).map(|code| code.size as u32);
        drop(state);
        let leaf = match self.binding(&method) {
            Some(Function::Leaf(address)) if may_inline => Some(Leaf { address: address(), limit: None }),
            Some(Function::ShortLeaf(short)) if may_inline => {
                Some(Leaf { address: (short.leaf)(), limit: Some(short.limit) })
            }
            _ => None,
        };
        self.leaves.borrow_mut().extend(leaf.map(|_| id));
        let holder = &*method.holder.name;
        let is_fence = leaf.is_some() && (holder == "jdk/internal/misc/Unsafe" || holder.starts_with("java/lang/ref/"));
        MethodFacts {
            holder: method.holder.id(),
            name: method.name.clone(),
            descriptor: method.descriptor.clone(),
            access: method.access,
            hints: method.hints,
            is_library: method.holder.is_library && method.declared() == method,
            parameters: method.parameters.to_vec(),
            result: method.result.map(Type::kind),
            linker: if let Role::Linker(linker) = method.role { Some(linker) } else { None },
            leaf,
            is_fence,
            may_inline,
            compiled_size,
        }
    }

    fn current_body(&self, method: MethodId) -> MethodId {
        let method = self.method_ref(method);
        let is_wrapped = || matches!(self.binding(&method), Some(Function::Native(_))) && !method.is_native();
        if method.is_obsolete() && !is_wrapped() { method.current().id() } else { method.id() }
    }

    fn body(&self, method: MethodId) -> Option<Arc<Body>> {
        let method = self.method_ref(method);
        // An obsolete body is compiled only for a frame that is still in one of its loops.
        if self.binding(&method).is_some() || (method.is_obsolete() && method != self.root) {
            return None;
        }
        self.thread.enter(|t| Some(class::translate_without_loading(t, &method)?.body.clone()))
    }

    fn profile(&self, method: MethodId) -> Option<Arc<MethodProfile>> {
        let copy = || {
            let method = self.method_ref(method);
            let saved = self.jit.state.lock().saved.profiles.get(&method).cloned();
            self.thread.enter(|_| match (method.profile().map(|live| live.copy()), saved) {
                (Some(live), Some(saved)) => Some(self.name_profile(saved::combine(live, &saved))),
                (live, saved) => live.map(|live| self.name_profile(live)).or(saved),
            })
        };
        self.profiles.borrow_mut().entry(method).or_insert_with(copy).clone()
    }

    fn has_trapped(&self, method: MethodId, pc: Pc, reason: Reason) -> bool {
        if self.is_cautious && reason == Reason::UntakenBranch {
            return true;
        }
        let method = self.method_ref(method);
        let has_trapped = self.jit.state.lock().has_trapped(method, pc, reason);
        self.guesses.borrow_mut().extend((!has_trapped).then_some((method, pc, reason)));
        has_trapped
    }

    fn resolved_class(&self, method: MethodId, index: u32) -> Option<ClassId> {
        let method = self.method_ref(method);
        self.thread.enter(|t| Some(self.name_class(method.translation.get()?.peek_class(&t.vm().classes, index)?)))
    }

    fn resolved_field(&self, method: MethodId, pc: Pc) -> Option<FieldFacts> {
        let method = self.method_ref(method);
        self.thread.enter(|t| Some(self.name_field(&*method.translation.get()?.peek_field(&t.vm().classes, pc)?)))
    }

    fn resolved_call(&self, method: MethodId, pc: Pc) -> Option<CallFacts> {
        let method = self.method_ref(method);
        let translation = method.translation.get()?;
        self.thread.enter(|t| {
            let target =
                translation.peek_call(&t.vm().classes, pc).or_else(|| invoke::peek_linker(t, translation, pc))?;
            Some(self.name_target(target))
        })
    }

    fn resolved_constant(&self, method: MethodId, index: u32) -> Option<Value> {
        self.thread.enter(|t| match peek_constant(&t.vm().classes, self.method_ref(method), index)? {
            Peeked::Number(bits) => Some(Value::Number(bits)),
            Peeked::Reference(object) => Some(self.name_reference(object)),
        })
    }

    fn select(&self, method: MethodId, receiver: ClassId) -> Option<MethodId> {
        let target = hierarchy::select(&self.method_ref(method), self.class_ref(receiver))?;
        Some(self.thread.enter(|_| self.name_method(target)))
    }

    fn unique_target(&self, method: MethodId, receiver: ClassId) -> Option<MethodId> {
        let method = self.method_ref(method);
        let receiver = self.class_ref(receiver);
        self.thread.enter(|_| Some(self.name_method(hierarchy::unique_target(&method, receiver)?)))
    }

    fn unique_subtype(&self, class: ClassId) -> Option<ClassId> {
        self.thread.enter(|_| Some(self.name_class(hierarchy::unique_subtype(self.class_ref(class))?)))
    }

    fn concrete_subtypes(&self, class: ClassId, most: usize) -> Option<Vec<ClassId>> {
        let name_all = |classes: Vec<_>| classes.into_iter().map(|class| self.name_class(class)).collect();
        self.thread.enter(|_| hierarchy::concrete_subtypes(self.class_ref(class), most).map(name_all))
    }

    fn class_of(&self, object: ObjectId) -> ClassId {
        self.thread.enter(|t| self.name_class(self.object(t, object).class()))
    }

    fn mirrored_class(&self, object: ObjectId) -> Option<ClassId> {
        self.thread.enter(|t| Some(self.name_class(self.object(t, object).as_class()?)))
    }

    fn array_length(&self, array: ObjectId) -> u32 {
        self.thread.enter(|t| self.object(t, array).length() as u32)
    }

    fn read(&self, object: ObjectId, offset: u32, ty: Type) -> Option<Value> {
        let offset = offset as usize;
        let fits = |actual: Type| actual == ty || (actual, ty) == (Type::Boolean, Type::Byte);
        self.thread.enter(|t| {
            let object = self.object(t, object);
            let is_there = if let Some(element) = object.class().element_type() {
                let elements = ELEMENTS_OFFSET..ELEMENTS_OFFSET + object.length() * ty.size();
                fits(element) && elements.contains(&offset) && offset.is_multiple_of(ty.size())
            } else {
                let class = object.class();
                let mirrored = object.as_class();
                let statics = mirrored.iter().flat_map(|class| &class.fields).filter(|field| field.is_static());
                let mut fields = class.instance_fields().chain(statics);
                fields.any(|field| field.offset() == offset && fits(field.ty))
            };
            // SAFETY: a field or an element of that type is at the offset.
            let bits = is_there.then(|| unsafe { object::load(object.raw().at(offset), ty) })?;
            Some(match ty.kind() {
                Kind::Ref => self.name_reference(Ref(bits as usize)),
                Kind::Int | Kind::Float => Value::Number(u64::from(bits as u32)),
                Kind::Long | Kind::Double => Value::Number(bits),
            })
        })
    }

    fn call_site_target(&self, site: ObjectId) -> Option<ObjectId> {
        let mut targets = self.targets.borrow_mut();
        let read = |t: &Running| {
            let site = Some(self.object(t, site)).filter(|site| site.class().lineage().any(is_call_site))?;
            Some(self.name_object(CallSite(site).steady_target()?.raw()))
        };
        let target = targets.get(&site).copied().or_else(|| self.thread.enter(read))?;
        targets.insert(site, target);
        Some(target)
    }

    fn should_inline(&self, call: &Inlinable) -> bool {
        let caller = self.method_ref(call.caller);
        let site = InlineSite {
            root: self.root,
            caller,
            callee: self.method_ref(call.callee),
            offset: caller.source_offset(call.pc),
            depth: call.depth,
            frequency: call.frequency,
            graph_size: call.graph_size,
            default: call.default,
            reason: call.reason,
        };
        self.is_inlining.set(true);
        self.thread.enter(|t| if policy::can_ask_host(t) { self.policy.inline(t, &site) } else { site.default })
    }

    fn end_inlining(&self) {
        if self.is_inlining.take() {
            self.thread.enter(|t| self.policy.end_inlining(t));
        }
    }

    fn note_uninitialized(&self, class: ClassId) {
        let class = Some(self.class_ref(class)).filter(|class| self.may_wait && !class.is_unloadable());
        self.uninitialized.borrow_mut().extend(class);
    }

    fn is_premature(&self) -> bool {
        !self.uninitialized.borrow().is_empty()
    }

    fn linker_target(&self, linker: Linker, object: ObjectId) -> Option<CallFacts> {
        self.thread
            .enter(|t| Some(self.name_target(invoke::constant_linker_target(t, linker, self.object(t, object))?)))
    }
}

/// What a `LoadConstant` gives, if finding out has no effect that a program could see.
pub enum Peeked {
    Number(u64),
    Reference(Ref),
}

pub fn peek_constant(classes: &Classes, method: MethodRef, index: u32) -> Option<Peeked> {
    let translation = method.translation.get()?;
    match (translation.loaded_constant(index), &translation.body.code.constants[index as usize]) {
        (Some(Loaded::Number(bits)), _) => Some(Peeked::Number(bits)),
        (Some(Loaded::Reference(root)), _) => Some(Peeked::Reference(root.raw())),
        (None, Constant::Class(name)) => {
            Some(Peeked::Reference(method.holder.peek_class(classes, name)?.mirror_address()))
        }
        (None, _) => None,
    }
}

/// A class learns that when it is initialised, and code may be compiled before.
fn may_have_finalizer(class: ClassRef) -> bool {
    let mut lineage = class.lineage();
    let decisive = lineage.find(|class| class.is_initialized() || class.declared_method("finalize", "()V").is_some());
    decisive.is_some_and(|class| !class.is_initialized() || class.has_finalizer.load(Relaxed))
}

fn is_call_site(class: ClassRef) -> bool {
    class.loader.is_boot() && &*class.name == "java/lang/invoke/CallSite"
}

fn is_call_site_target(field: &Field) -> bool {
    is_call_site(field.holder) && &*field.name == "target"
}

/// Whether a field never changes once its object is constructed, or its class initialised.
fn is_constant(field: &Field) -> bool {
    // Reflection cannot get at the final fields of these.
    const SEALED: [&str; 5] =
        ["java/lang", "java/lang/invoke", "sun/invoke/util", "jdk/internal/reflect", "jdk/internal/foreign"];
    let holder = field.holder;
    const MEMBERS: [&str; 3] = ["java/lang/reflect/Method", "java/lang/reflect/Constructor", "java/lang/reflect/Field"];
    let is_listed = || {
        SEALED.contains(&holder.package()) || MEMBERS.contains(&&*holder.name) || holder.name.contains("FieldUpdater")
    };
    let is_sealed = || field.access.contains(Access::FINAL) && holder.loader.is_boot() && is_listed();
    // The library writes these in spite of their being final.
    let is_stream = matches!((&*holder.name, &*field.name), ("java/lang/System", "in" | "out" | "err"));
    let is_rewritten = is_stream || is_call_site_target(field);
    !is_rewritten && (field.is_trusted_final() || is_sealed())
}
