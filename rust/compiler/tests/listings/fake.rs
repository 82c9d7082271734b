//! A VM with one class of objects, one of arrays, and the static methods that a test gives it.

use std::sync::Arc;

use bytecode::{Access, Code, Hints, Kind, Name, Op, Pc, Type};
use layout::ClassId;
use layout::call::Addresses;
use layout::class::MethodId;
use layout::site::Reason;
use tierup_compiler::Compiler;
use tierup_compiler::env::*;
use tierup_compiler::profile::{MethodProfile, SiteProfile};
use tierup_compiler::request::{Compiled, Request, Stage, Tier};

/// Has one `int` field, which every field operation means.
const CELL: ClassId = ClassId(64);
const INTS: ClassId = ClassId(128);

struct Method {
    descriptor: &'static str,
    body: Option<Arc<Body>>,
    profile: Option<Arc<MethodProfile>>,
}

/// An `Invoke` names its method by the order in which they were added.
#[derive(Default)]
pub struct Vm {
    methods: Vec<Method>,
    pub trapped: Vec<Reason>,
    /// Makes the field a `long`, which fills its word.
    pub has_wide_field: bool,
}

pub fn code(ops: Vec<Op>) -> Code {
    Code { registers: 8, ops, ..Code::default() }
}

pub fn request() -> Request {
    let method = MethodId(0);
    let tier = Tier::Optimized;
    Request {
        method,
        tier,
        osr: None,
        disabled_passes: Vec::new(),
        check: true,
        listing: Some(Stage::Ir),
        is_lean: false,
        is_saved: false,
        has_threads: false,
    }
}

impl Vm {
    pub fn with(descriptor: &'static str, code: Code) -> Vm {
        Vm::default().and(descriptor, Some(code))
    }

    pub fn and(mut self, descriptor: &'static str, code: Option<Code>) -> Vm {
        self.methods.push(Method { descriptor, body: code.map(|code| Arc::new(Body::new(code))), profile: None });
        self
    }

    /// Gives the last method a profile of one branch.
    pub fn branch(mut self, pc: Pc, taken: u32, not_taken: u32) -> Vm {
        let sites = [(pc, SiteProfile::Branch { taken, not_taken })].into_iter().collect();
        self.methods.last_mut().unwrap().profile =
            Some(Arc::new(MethodProfile { entries: 1, sites, ..Default::default() }));
        self
    }

    pub fn compile(&self, request: &Request) -> Compiled {
        Compiler::new().compile(self, request).unwrap_or_else(|refusal| panic!("{refusal}"))
    }

    /// The first method's IR, with the named passes off.
    pub fn ir_without(&self, passes: &[&str]) -> String {
        let disabled_passes = passes.iter().map(ToString::to_string).collect();
        self.compile(&Request { disabled_passes, ..request() }).report.listing.unwrap()
    }

    pub fn ir(&self) -> String {
        self.ir_without(&[])
    }
}

fn field() -> FieldFacts {
    FieldFacts {
        holder: CELL,
        offset: 8,
        ty: Type::Int,
        class: None,
        is_volatile: false,
        is_final: false,
        is_constant: false,
        is_stable: false,
        is_call_site_target: false,
    }
}

impl Env for Vm {
    fn addresses(&self) -> Addresses {
        Addresses {
            class_base: 1 << 40,
            card_base: 2 << 40,
            runtime_stub: 3 << 40,
            integer_runtime_stub: 5 << 40,
            copy_references: 4 << 40,
            countdown_offset: 64,
        }
    }

    fn class(&self, class: ClassId) -> ClassFacts {
        ClassFacts {
            name: if class == CELL { "Cell" } else { "[I" }.into(),
            superclass: None,
            is_interface: false,
            is_exact: true,
            is_primitive: false,
            subtype_test: SubtypeTest::Display(1),
            element: (class == INTS).then_some((Type::Int, ClassId(192))),
            is_reference: false,
            instance_size: (class == CELL).then_some(16),
            needs_exact_card: false,
        }
    }

    fn is_initialized(&self, _: ClassId) -> bool {
        true
    }

    fn key_of(&self, _: ClassId) -> Option<ClassKey> {
        None
    }

    fn class_with_key(&self, _: ClassKey) -> Option<ClassId> {
        None
    }

    fn is_subtype(&self, class: ClassId, of: ClassId) -> bool {
        class == of
    }

    fn find_class(&self, _: Option<ClassId>, name: &str) -> Option<ClassId> {
        [CELL, INTS].into_iter().find(|&class| &*self.class(class).name == name)
    }

    fn mirror_address(&self, class: ClassId) -> usize {
        (4 << 40) + class.0 as usize
    }

    fn mirror(&self, class: ClassId) -> ObjectId {
        ObjectId(class.0)
    }

    fn instance_fields(&self, _: ClassId) -> Vec<(Name, FieldFacts)> {
        vec![("value".into(), field())]
    }

    fn method(&self, method: MethodId) -> MethodFacts {
        let descriptor = self.methods[method.0].descriptor;
        let kind = |ty: &str| Type::of(ty).map(Type::kind);
        MethodFacts {
            holder: CELL,
            name: format!("method{}", method.0).into(),
            descriptor: descriptor.into(),
            access: Access::STATIC,
            hints: Hints::empty(),
            is_library: false,
            parameters: bytecode::parameters(descriptor).filter_map(kind).collect::<Vec<Kind>>(),
            result: kind(bytecode::result(descriptor)),
            linker: None,
            leaf: None,
            is_fence: false,
            may_inline: true,
            compiled_size: None,
        }
    }

    fn body(&self, method: MethodId) -> Option<Arc<Body>> {
        self.methods[method.0].body.clone()
    }

    fn profile(&self, method: MethodId) -> Option<Arc<MethodProfile>> {
        self.methods[method.0].profile.clone()
    }

    fn has_trapped(&self, _: MethodId, _: Pc, reason: Reason) -> bool {
        self.trapped.contains(&reason)
    }

    fn resolved_class(&self, _: MethodId, index: u32) -> Option<ClassId> {
        [CELL, INTS].get(index as usize).copied()
    }

    fn resolved_field(&self, _: MethodId, _: Pc) -> Option<FieldFacts> {
        Some(FieldFacts { ty: if self.has_wide_field { Type::Long } else { Type::Int }, ..field() })
    }

    fn resolved_call(&self, method: MethodId, pc: Pc) -> Option<CallFacts> {
        let Op::Invoke { method: callee, .. } = self.body(method)?.code.ops[pc as usize] else { return None };
        Some(CallFacts { method: MethodId(callee as usize), dispatch: Dispatch::Static, named: CELL, appendix: None })
    }

    fn resolved_constant(&self, _: MethodId, _: u32) -> Option<Value> {
        None
    }

    fn select(&self, _: MethodId, _: ClassId) -> Option<MethodId> {
        None
    }

    fn unique_target(&self, _: MethodId, _: ClassId) -> Option<MethodId> {
        None
    }

    fn unique_subtype(&self, _: ClassId) -> Option<ClassId> {
        None
    }

    fn concrete_subtypes(&self, _: ClassId, _: usize) -> Option<Vec<ClassId>> {
        None
    }

    fn class_of(&self, _: ObjectId) -> ClassId {
        CELL
    }

    fn mirrored_class(&self, object: ObjectId) -> Option<ClassId> {
        Some(ClassId(object.0))
    }

    fn array_length(&self, _: ObjectId) -> u32 {
        0
    }

    fn read(&self, _: ObjectId, _: u32, _: Type) -> Option<Value> {
        None
    }

    fn call_site_target(&self, _: ObjectId) -> Option<ObjectId> {
        None
    }

    fn linker_target(&self, _: Linker, _: ObjectId) -> Option<CallFacts> {
        None
    }
}
