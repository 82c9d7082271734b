//! Writes the register code and the hidden classes that stand in for a call site's bootstrap method.
//!
//! Generated code is neither verified nor checked for access. Whoever generates it has checked its
//! ingredients as the calling class, and names only classes that the chosen loader can see.

use bytecode::{
    Access, BinaryOp, ClassBody, ClassDef, ClassError, Code, Condition, Constant, FieldDef, Format, Handler, Hierarchy,
    Hints, Index, InvokeKind, Kind, MemberRef, MethodDef, Name, Op, Operand, Pc, Reg, SwitchTable, Type,
};
use smallvec::SmallVec;

use crate::class::{self, Definition, Hidden};
use crate::metadata::{ClassRef, MethodRef, Target, split_signature};
use crate::runtime::{JResult, Running};

pub const OBJECT: &str = "java/lang/Object";
pub const STRING: &str = "java/lang/String";

/// The static method that a call site calls. Reflection does not list names in angle brackets.
const ENTRY: &str = "<call site>";

/// A register with what it holds.
#[derive(Clone, Copy)]
pub struct Local {
    pub kind: Kind,
    pub reg: Reg,
}

impl From<Local> for Operand {
    fn from(local: Local) -> Operand {
        Operand::Reg(local.reg)
    }
}

#[derive(Clone, Copy)]
pub struct Label(Pc);

/// A reference to `name(parameters)result`, or to the field `name:descriptor`.
pub fn member(class: &str, signature: &str) -> MemberRef {
    let (name, descriptor) = signature.split_once(':').unwrap_or_else(|| split_signature(signature));
    MemberRef { class: class.into(), name: name.into(), descriptor: descriptor.into(), interface: None }
}

pub fn text(text: &str) -> Constant {
    Constant::String(text.encode_utf16().collect())
}

fn kind_of(descriptor: &str) -> Option<Kind> {
    Type::of(descriptor).map(Type::kind)
}

fn add<T>(table: &mut Vec<T>, entry: T) -> Index {
    table.push(entry);
    table.len() as Index - 1
}

/// One method under construction.
pub struct Assembler {
    definition: MethodDef,
    code: Code,
    labels: Vec<Pc>,
}

impl Assembler {
    /// Starts a method, and gives its arguments, the receiver first.
    pub fn new(name: &str, descriptor: &str, access: Access) -> (Assembler, Vec<Local>) {
        let definition = MethodDef { name: name.into(), descriptor: descriptor.into(), access, hints: Hints::empty() };
        let arguments: Vec<_> = definition.argument_kinds().zip(0..).map(|(kind, reg)| Local { kind, reg }).collect();
        let code = Code { registers: arguments.len() as u16, ..Code::default() };
        (Assembler { definition, code, labels: Vec::new() }, arguments)
    }

    /// Starts the method that the call site will call.
    pub fn entry(descriptor: &str) -> (Assembler, Vec<Local>) {
        Assembler::new(ENTRY, descriptor, Access::PRIVATE | Access::STATIC | Access::SYNTHETIC)
    }

    /// Marks the method as mere glue, which should cost its callers nothing.
    pub fn force_inline(&mut self) {
        self.definition.hints |= Hints::FORCE_INLINE;
    }

    pub fn emit(&mut self, op: Op) {
        self.code.ops.push(op);
    }

    /// Emits an operation that writes a new register.
    pub fn define(&mut self, kind: Kind, op: impl FnOnce(Reg) -> Op) -> Local {
        let local = self.local(kind);
        self.emit(op(local.reg));
        local
    }

    fn local(&mut self, kind: Kind) -> Local {
        self.code.registers += 1;
        Local { kind, reg: self.code.registers - 1 }
    }

    /// Runs `work`, and then reuses the registers that it made, which keeps frames small.
    pub fn scope(&mut self, work: impl FnOnce(&mut Assembler)) {
        let registers = self.code.registers;
        work(self);
        self.code.registers = registers;
    }

    /// Emits `body`, which must not fall through. What follows handles all that it throws.
    pub fn catching(&mut self, body: impl FnOnce(&mut Assembler)) -> Local {
        let start = self.code.ops.len() as Pc;
        let handler = self.label();
        let thrown = self.local(Kind::Ref);
        body(self);
        let end = self.code.ops.len() as Pc;
        self.code.handlers.push(Handler { start, end, target: handler.0, class: None, exception: Some(thrown.reg) });
        self.bind(handler);
        thrown
    }

    pub fn label(&mut self) -> Label {
        Label(add(&mut self.labels, Pc::MAX))
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.code.ops.len() as Pc;
    }

    pub fn goto(&mut self, label: Label) {
        self.emit(Op::Goto { target: label.0 });
    }

    pub fn branch(&mut self, condition: Condition, lhs: Local, rhs: impl Into<Operand>, label: Label) {
        self.emit(Op::Branch { condition, kind: lhs.kind, lhs: lhs.reg, rhs: rhs.into(), target: label.0 });
    }

    /// Jumps on zero, false or null.
    pub fn if_zero(&mut self, value: Local, label: Label) {
        self.branch(Condition::Eq, value, Operand::Imm(0), label);
    }

    pub fn if_not_zero(&mut self, value: Local, label: Label) {
        self.branch(Condition::Ne, value, Operand::Imm(0), label);
    }

    /// Jumps to the label at `index`.
    pub fn switch(&mut self, index: Local, labels: &[Label], default: Label) {
        let cases = (0..).zip(labels.iter().map(|label| label.0)).collect();
        let table = add(&mut self.code.switches, SwitchTable { cases, default: default.0 });
        self.emit(Op::Switch { src: index.reg, table });
    }

    pub fn ret(&mut self, value: Option<Local>) {
        self.emit(Op::Return { value: value.map(|value| (value.kind, value.reg)) });
    }

    pub fn return_int(&mut self, value: i32) {
        self.scope(|a| {
            let value = a.int(value);
            a.ret(Some(value));
        });
    }

    pub fn int(&mut self, value: i32) -> Local {
        self.define(Kind::Int, |dst| Op::Const { kind: Kind::Int, dst, bits: u64::from(value as u32) })
    }

    /// A string or a class.
    pub fn constant(&mut self, constant: Constant) -> Local {
        let constant = add(&mut self.code.constants, constant);
        self.define(Kind::Ref, |dst| Op::LoadConstant { kind: Kind::Ref, dst, constant })
    }

    pub fn assign(&mut self, to: Local, from: Local) {
        self.emit(Op::Move { kind: to.kind, dst: to.reg, src: from.reg });
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: Local, rhs: impl Into<Operand>) -> Local {
        self.define(lhs.kind, |dst| Op::Binary { op, kind: lhs.kind, dst, lhs: lhs.reg, rhs: rhs.into() })
    }

    /// `local op= rhs`.
    pub fn update(&mut self, op: BinaryOp, local: Local, rhs: impl Into<Operand>) {
        self.emit(Op::Binary { op, kind: local.kind, dst: local.reg, lhs: local.reg, rhs: rhs.into() });
    }

    /// Converts a number to the kind of `to`.
    pub fn convert(&mut self, value: Local, to: Type) -> Local {
        if value.kind == to.kind() {
            return value;
        }
        self.define(to.kind(), |dst| Op::Convert { from: value.kind, to, dst, src: value.reg })
    }

    pub fn new_object(&mut self, class: &str) -> Local {
        let class = add(&mut self.code.classes, class.into());
        self.define(Kind::Ref, |dst| Op::New { dst, class })
    }

    /// Allocates an object and runs the constructor that `constructor` names.
    pub fn construct(&mut self, constructor: MemberRef, arguments: &[Local]) -> Local {
        let object = self.new_object(&constructor.class);
        self.invoke(InvokeKind::Special, constructor, &[&[object], arguments].concat());
        object
    }

    pub fn new_array(&mut self, class: &str, length: Local) -> Local {
        let class = add(&mut self.code.classes, class.into());
        self.define(Kind::Ref, |dst| Op::NewArray { dst, class, length: length.reg })
    }

    pub fn set_element(&mut self, element: Type, array: Local, index: Local, value: Local) {
        self.emit(Op::ArrayStore { element, src: value.reg, array: array.reg, index: index.reg });
    }

    pub fn cast(&mut self, value: Local, class: &str) {
        if class != OBJECT {
            let class = add(&mut self.code.classes, class.into());
            self.emit(Op::CheckCast { src: value.reg, class });
        }
    }

    pub fn if_not_instance(&mut self, value: Local, class: &str, label: Label) {
        let class = add(&mut self.code.classes, class.into());
        self.scope(|a| {
            let is_instance = a.define(Kind::Int, |dst| Op::InstanceOf { dst, src: value.reg, class });
            a.if_zero(is_instance, label);
        });
    }

    pub fn get_field(&mut self, object: Local, field: MemberRef) -> Local {
        let kind = kind_of(&field.descriptor).unwrap_or(Kind::Ref);
        let field = add(&mut self.code.fields, field);
        self.define(kind, |dst| Op::GetField { kind, dst, object: object.reg, field })
    }

    pub fn put_field(&mut self, object: Local, field: MemberRef, value: Local) {
        let field = add(&mut self.code.fields, field);
        self.emit(Op::PutField { kind: value.kind, src: value.reg, object: object.reg, field });
    }

    pub fn invoke(&mut self, kind: InvokeKind, method: MemberRef, arguments: &[Local]) -> Option<Local> {
        let result = kind_of(bytecode::result(&method.descriptor)).map(|kind| self.local(kind));
        let args = self.code.add_args(arguments.iter().map(|local| (local.kind, local.reg)));
        let method = add(&mut self.code.methods, method);
        self.emit(Op::Invoke { kind, method, args, result: result.map(|local| (local.kind, local.reg)) });
        result
    }

    /// Calls a static method of the library that has a result.
    pub fn call_static(&mut self, class: &str, signature: &str, arguments: &[Local]) -> Local {
        self.invoke(InvokeKind::Static, member(class, signature), arguments).expect("the method has a result")
    }

    /// Calls a virtual method of the library that has a result.
    pub fn call(&mut self, class: &str, signature: &str, arguments: &[Local]) -> Local {
        self.invoke(InvokeKind::Virtual, member(class, signature), arguments).expect("the method has a result")
    }

    /// Calls through a site of its own, which gives a reference.
    pub fn call_dynamic(&mut self, site: bytecode::Bootstrap, arguments: &[Local]) -> Local {
        let args = self.code.add_args(arguments.iter().map(|local| (local.kind, local.reg)));
        let site = add(&mut self.code.call_sites, site.into());
        self.define(Kind::Ref, |dst| Op::InvokeDynamic { site, args, result: Some((Kind::Ref, dst)) })
    }

    fn finish(self) -> (MethodDef, Code) {
        let Assembler { definition, mut code, labels } = self;
        code.resolve_labels(|label| labels[label as usize]);
        code.offsets = (0..code.ops.len() as u32).collect();
        let written = code.ops.iter().filter_map(Op::definition).map(|(_, reg)| reg + 1);
        code.registers = written.fold(code.registers, u16::max);
        debug_assert_eq!(code.check(&definition.argument_kinds().collect::<SmallVec<[_; 8]>>()), Ok(()));
        (definition, code)
    }
}

struct Prepared(Vec<Code>);

impl ClassBody for Prepared {
    fn verify(&self, _: &ClassDef, _: &mut dyn Hierarchy) -> Result<(), ClassError> {
        Ok(())
    }

    fn translate(&self, _: &ClassDef, method: usize, _: &mut dyn Hierarchy) -> Result<Code, ClassError> {
        Ok(self.0[method].clone())
    }

    fn digest(&self) -> Option<u64> {
        Some(bytecode::digest(&self.0))
    }
}

/// A final class with these methods and nothing else.
pub fn class_definition(name: Name, superclass: &str, methods: Vec<Assembler>) -> ClassDef {
    let (methods, bodies) = methods.into_iter().map(Assembler::finish).unzip();
    ClassDef {
        format: Format::Generated,
        name,
        access: Access::FINAL | Access::SUPER | Access::SYNTHETIC,
        superclass: Some(superclass.into()),
        interfaces: Vec::new(),
        fields: Vec::new(),
        methods,
        source_file: None,
        relations: Default::default(),
        record_components: None,
        body: Box::new(Prepared(bodies)),
    }
}

/// A hidden class that serves one call site.
pub struct SiteClass {
    pub name: Name,
    pub interfaces: Vec<Name>,
    pub fields: Vec<FieldDef>,
    /// The first is the [`Assembler::entry`].
    pub methods: Vec<Assembler>,
}

impl SiteClass {
    pub fn new(caller: ClassRef, purpose: &str, entry: Assembler) -> SiteClass {
        let name = SiteClass::name(caller, purpose);
        SiteClass { name, interfaces: Vec::new(), fields: Vec::new(), methods: vec![entry] }
    }

    pub fn name(caller: ClassRef, purpose: &str) -> Name {
        format!("{}$${purpose}", caller.name).into()
    }

    /// Defines the class as a nestmate of `caller`, so that it sees the same classes.
    pub fn define_beside(self, t: &Running, caller: ClassRef) -> JResult<Target> {
        let hidden = Hidden { nest_host: Some(class::nest_host(t, caller)?), is_strong: true, ..Hidden::default() };
        let protection_domain = t.mirror(caller).get("protectionDomain");
        self.define(t, Definition { protection_domain, ..Definition::new(caller.loader) }, hidden)
    }

    /// Defines the class in the boot loader, so that it sees the library's internals whatever the
    /// loader of `caller` would answer. It lives as long as `caller`.
    pub fn define_in_library(self, t: &Running, caller: ClassRef) -> JResult<Target> {
        let hidden = Hidden { is_strong: !caller.is_unloadable(), ..Hidden::default() };
        let target = self.define(t, Definition::new(t.vm().classes.boot_loader()), hidden)?;
        super::keep_loaded(t, caller, target.named)?;
        Ok(target)
    }

    fn define<'t>(self, t: &Running, how: Definition<'t>, hidden: Hidden<'t>) -> JResult<Target> {
        let definition = class_definition(self.name, OBJECT, self.methods);
        let definition = ClassDef { interfaces: self.interfaces, fields: self.fields, ..definition };
        let hidden = Some(Hidden { is_privileged: true, ..hidden });
        let class = class::define(t, definition, Definition { hidden, ..how })?;
        class::initialize(t, class)?;
        Ok(Target::of(MethodRef::new(&class.methods[0]), class))
    }
}
