//! Classes that the host defines. They have no code: each method is the host's.

use bytecode::{
    Access, ClassBody, ClassDef, ClassError, Code, FieldDef, Format, Hierarchy, Hints, MemberRef, MethodDef,
};

use super::{Definition, Hidden, define, load_type};
use crate::metadata::{ClassRef, LoaderRef, MethodRef, Stub};
use crate::program::instr;
use crate::runtime::{JResult, Running};

/// The `long` field by which an instance of a host's class names the host's object.
pub const PEER: &str = "<peer>";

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

pub fn define_class(t: &Running, class: HostClass) -> JResult<ClassRef> {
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
    let how = if class.kind == HostClassKind::Hidden { hidden_in(class.loader) } else { Definition::new(class.loader) };
    let defined = define(t, definition, how)?;
    defined.methods.iter().for_each(|method| method.start.set(&instr::INTERCEPTED));
    if matches!(class.kind, HostClassKind::Stub | HostClassKind::StubInterface) {
        defined.stub.get_or_init(Stub::default);
    }
    Ok(defined)
}

/// A method for `intercept::call_from`, in a new class of `loader` that stack traces leave out.
pub fn define_caller(t: &Running, name: &str, loader: LoaderRef) -> JResult<MethodRef> {
    let mut definition = empty_class(name, "java/lang/Object");
    let access = Access::PRIVATE | Access::STATIC | Access::NATIVE;
    definition.methods.push(MethodDef { name: "call".into(), descriptor: "()V".into(), access, hints: Hints::empty() });
    Ok(define(t, definition, hidden_in(loader))?.method_named("call()V"))
}

/// If `named` lacks the static field, asks the host whether a stub that it inherits from has it.
pub(crate) fn supply_stub_field(t: &Running, named: ClassRef, member: &MemberRef) -> JResult<()> {
    for (class, stub) in named.stubs() {
        if named.find_field(&member.name, &member.descriptor).is_some() {
            break;
        }
        let ty = load_type(t, class.loader, &member.descriptor)?;
        let Some(value) = t.vm().config.host.stub_field(t, class, &member.name, ty)? else { continue };
        let mut definition = empty_class(&class.name, "java/lang/Object");
        definition.fields.push(field(&member.name, &member.descriptor, Access::PUBLIC | Access::STATIC));
        let holder = define(t, definition, hidden_in(class.loader))?;
        let field = holder.field_named(&member.name);
        t.mirror(holder).store(&field, value);
        stub.fields.lock().push(field);
    }
    Ok(())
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

struct NoBody;

impl ClassBody for NoBody {
    fn verify(&self, _: &ClassDef, _: &mut dyn Hierarchy) -> Result<(), ClassError> {
        Ok(())
    }

    fn translate(&self, class: &ClassDef, _: usize, _: &mut dyn Hierarchy) -> Result<Code, ClassError> {
        Err(ClassError::Verify(format!("{} has no code", class.name)))
    }
}
