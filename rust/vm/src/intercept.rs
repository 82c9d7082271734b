//! Methods that the host runs: hooked and traced ones, and those of classes that it defines.
//!
//! An intercepted method starts at a stand-in that calls [`crate::Host::intercept`], and is never
//! compiled or inlined. Its own body lives on in a copy, which stack traces show in its place.

use std::sync::atomic::Ordering;

use bytecode::{
    Access, ClassBody, ClassDef, ClassError, Code, FieldDef, Format, Hierarchy, Hints, InvokeKind, MemberRef,
    MethodDef, Op, Type,
};

use crate::class::{Definition, Hidden};
use crate::jit::Hold;
use crate::{Class, ClassRef, FieldRef, JResult, LoaderRef, Lock, Method, MethodRef, Role, Thread, interpreter};

/// The `long` field by which an instance of a host's class names the host's object.
pub const PEER: &str = "<peer>";

/// Marks a class that has whatever members are asked of it. Each static field is in a class of its own.
#[derive(Default)]
pub struct Stub {
    fields: Lock<Vec<FieldRef>>,
}

/// A class whose methods are all the host's.
pub struct HostClass<'a> {
    pub name: String,
    pub loader: LoaderRef,
    pub superclass: &'a str,
    pub interfaces: Vec<ClassRef>,
    /// Names and descriptors of public instance methods.
    pub methods: Vec<(bytecode::Name, bytecode::Name)>,
    /// Names and descriptors of public instance fields.
    pub fields: Vec<(String, String)>,
    pub kind: HostClassKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HostClassKind {
    Hidden,
    Named,
    Stub,
    StubInterface,
}

struct NoBody;

impl ClassBody for NoBody {
    fn verify(&self, _: &ClassDef, _: &mut dyn Hierarchy) -> Result<(), ClassError> {
        Ok(())
    }

    fn translate(&self, class: &ClassDef, _: usize, _: &mut dyn Hierarchy) -> Result<Code, ClassError> {
        Err(ClassError::Verify(format!("{} has no code", class.name)))
    }
}

fn empty_class(name: &str, superclass: &str) -> ClassDef {
    ClassDef {
        format: Format::Generated,
        name: name.into(),
        access: Access::PUBLIC,
        superclass: Some(superclass.into()),
        interfaces: Vec::new(),
        fields: Vec::new(),
        methods: Vec::new(),
        source_file: None,
        relations: Default::default(),
        record_components: None,
        body: Box::new(NoBody),
    }
}

fn field(name: &str, descriptor: &str, access: Access) -> FieldDef {
    FieldDef { name: name.into(), descriptor: descriptor.into(), access, hints: Hints::empty(), initial: None }
}

fn hidden_in<'t>(loader: LoaderRef) -> Definition<'t> {
    Definition { hidden: Some(Hidden { is_strong: true, ..Hidden::default() }), ..Definition::new(loader) }
}

impl Thread {
    /// Sends all calls of these methods to the host, running code's too.
    pub fn start_intercepting(&self, methods: &[MethodRef], reason: Hold) {
        self.vm.jit.hold_all(self, methods, reason);
        methods.iter().for_each(|method| method.start.store(interpreter::intercepted(), Ordering::Release));
    }

    /// Undoes one [`Thread::start_intercepting`]. With `is_last`, the method runs its own body again.
    pub fn stop_intercepting(&self, method: MethodRef, reason: Hold, is_last: bool) {
        if is_last {
            method.start.store(interpreter::unprepared(), Ordering::Release);
        }
        self.vm.jit.release(self, method, reason);
    }

    /// A copy of a declared method that is not intercepted. With `is_stepped`, it reports each
    /// operation to [`crate::Host::step`].
    pub fn original(&self, method: MethodRef, is_stepped: bool) -> MethodRef {
        let index = method.index().expect("only a declared method has a body");
        let definition = &method.holder.definition().expect("only a class declares methods").methods[index];
        let copy = method.holder.synthetic_method(definition, Role::Copy { index, is_stepped });
        if is_stepped && copy.code().is_none() {
            self.vm.jit.hold(self, copy, Hold::Traced);
        }
        copy
    }

    pub fn define_host_class(&self, class: HostClass) -> JResult<ClassRef> {
        let mut definition = empty_class(&class.name, class.superclass);
        definition.interfaces = class.interfaces.iter().map(|interface| interface.name.clone()).collect();
        let access = Access::PUBLIC | Access::NATIVE;
        let method = |(name, descriptor)| MethodDef { name, descriptor, access, hints: Hints::empty() };
        definition.methods = class.methods.into_iter().map(method).collect();
        match class.kind {
            HostClassKind::StubInterface => definition.access |= Access::INTERFACE | Access::ABSTRACT,
            _ => definition.fields.push(field(PEER, "J", Access::PRIVATE | Access::TRANSIENT | Access::SYNTHETIC)),
        }
        definition.fields.extend(class.fields.iter().map(|(name, descriptor)| field(name, descriptor, Access::PUBLIC)));
        let how =
            if class.kind == HostClassKind::Hidden { hidden_in(class.loader) } else { Definition::new(class.loader) };
        let defined = self.define_class(definition, how)?;
        defined.methods.iter().for_each(|method| method.start.store(interpreter::intercepted(), Ordering::Release));
        if matches!(class.kind, HostClassKind::Stub | HostClassKind::StubInterface) {
            defined.stub.get_or_init(Stub::default);
        }
        Ok(defined)
    }

    /// A method for [`Thread::call_from`], in a new class of `loader` that stack traces leave out.
    pub fn define_caller(&self, name: &str, loader: LoaderRef) -> JResult<MethodRef> {
        let mut definition = empty_class(name, "java/lang/Object");
        let access = Access::PRIVATE | Access::STATIC | Access::NATIVE;
        definition.methods.push(MethodDef {
            name: "call".into(),
            descriptor: "()V".into(),
            access,
            hints: Hints::empty(),
        });
        Ok(self.define_class(definition, hidden_in(loader))?.method_named("call()V"))
    }

    /// If `named` lacks the static field, asks the host whether a stub that it inherits from has it.
    pub(crate) fn supply_stub_field(&self, named: ClassRef, member: &MemberRef) -> JResult<()> {
        for (class, stub) in named.stubs() {
            if named.find_field(&member.name, &member.descriptor).is_some() {
                break;
            }
            let ty = self.load_type(class.loader, &member.descriptor)?;
            let Some(value) = self.vm.config.host.stub_field(self, class, &member.name, ty)? else { continue };
            let mut definition = empty_class(&class.name, "java/lang/Object");
            definition.fields.push(field(&member.name, &member.descriptor, Access::PUBLIC | Access::STATIC));
            let holder = self.define_class(definition, hidden_in(class.loader))?;
            let field = holder.field_named(&member.name);
            holder.mirror(self).store(&field, value);
            stub.fields.lock().push(field);
        }
        Ok(())
    }
}

impl Class {
    pub fn is_stub(&self) -> bool {
        self.stub.get().is_some()
    }

    /// The stubs among this class and its supertypes.
    fn stubs(&self) -> impl Iterator<Item = (ClassRef, &Stub)> {
        let all = self.lineage().chain(self.all_interfaces.iter().copied());
        all.filter_map(|class| Some((class, class.get().stub.get()?)))
    }

    pub(crate) fn stub_field(&self, name: &str, descriptor: &str) -> Option<FieldRef> {
        let fields = self.stub.get()?.fields.lock();
        fields.iter().copied().find(|field| *field.name == *name && *field.descriptor == *descriptor)
    }

    /// The method of the nearest stub, for a call that resolves to nothing else.
    pub(crate) fn stub_method(&self, member: &MemberRef, kind: InvokeKind) -> Option<MethodRef> {
        let (class, _) = self.stubs().next()?;
        let access = Access::PUBLIC | Access::NATIVE;
        let access = if kind == InvokeKind::Static { access | Access::STATIC } else { access };
        let (name, descriptor) = (member.name.clone(), member.descriptor.clone());
        let method =
            class.synthetic_method(&MethodDef { name, descriptor, access, hints: Hints::empty() }, Role::Stub(kind));
        method.start.store(interpreter::intercepted(), Ordering::Release);
        Some(method)
    }
}

impl Method {
    pub(crate) fn is_stepped(&self) -> bool {
        matches!(self.role, Role::Copy { is_stepped: true, .. })
    }

    /// The type of each parameter, the receiver included.
    pub fn parameter_types(&self) -> impl Iterator<Item = Type> {
        (!self.is_static())
            .then_some(Type::Ref)
            .into_iter()
            .chain(bytecode::parameters(&self.descriptor).filter_map(Type::of))
    }
}

/// Puts a `Nop` before each operation, where the interpreter will stop to report it.
pub(crate) fn add_steps(code: &mut Code) {
    code.resolve_labels(|pc| 2 * pc);
    code.handlers.iter_mut().for_each(|handler| (handler.start, handler.end) = (2 * handler.start, 2 * handler.end));
    code.ops = code.ops.iter().flat_map(|&op| [Op::Nop, op]).collect();
    code.offsets = code.offsets.iter().flat_map(|&offset| [offset; 2]).collect();
}
