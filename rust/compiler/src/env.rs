//! The compiler's read-only view of the VM.
//!
//! No question loads or initialises a class or runs Java. Every id that an answer contains stays
//! valid until the compilation ends. A new question on which code relies also needs a place in `transcript`.

use std::sync::{Arc, OnceLock};

use bytecode::{Access, Code, Hints, Kind, Liveness, Name, Pc, Type};
use layout::ClassId;
use layout::call::{Addresses, LeafLimit};
use layout::class::MethodId;
use layout::site::Reason;
use serde::{Deserialize, Serialize};

use crate::probes::Probes;
use crate::profile::MethodProfile;

/// An object that the compilation knows. Two ids are equal exactly if the objects are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ObjectId(pub u32);

/// What a class is likely to be found by in another run. Several classes may have the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClassKey {
    /// For an array, of its innermost class.
    pub digest: u64,
    pub dimensions: u8,
}

/// A class's name without the number that a hidden class gets in each run.
pub fn lasting_name(name: &str) -> &str {
    const SUFFIX: &str = "+0x0123456789abcdef";
    let parts = name.split_at_checked(name.len().wrapping_sub(SUFFIX.len()));
    parts.filter(|(_, suffix)| suffix.starts_with("+0x")).map_or(name, |(lasting, _)| lasting)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// The bits of a number as a register holds it: narrow types are extended to an `Int`, and
    /// 32-bit kinds are zero-extended from there.
    Number(u64),
    Null,
    Object(ObjectId),
}

/// How to test for a subtype of a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubtypeTest {
    /// The class is at this depth in the display (the list of superclasses) of each of its subtypes.
    Display(usize),
    /// Look in the interface table.
    Interface,
    /// Compare the ids, and then ask the runtime.
    Runtime,
}

#[derive(Clone, Debug)]
pub struct ClassFacts {
    /// In internal form.
    pub name: Name,
    pub superclass: Option<ClassId>,
    pub is_interface: bool,
    /// Whether it can have no subtype: a final class, or an array of primitives or of such a class.
    pub is_exact: bool,
    pub is_primitive: bool,
    pub subtype_test: SubtypeTest,
    /// For an array: the type of its elements, and their class.
    pub element: Option<(Type, ClassId)>,
    /// Whether the collector hands instances to the program, so that one may turn up though it never escaped.
    pub is_reference: bool,
    /// The size of an instance if it may be allocated inline. `None` for arrays,
    /// abstract classes, and classes with finalizers.
    pub instance_size: Option<u32>,
    /// Whether the write barrier for one of its fields must mark the card of the field itself. Otherwise that of the
    /// object's start will do, which saves an addition.
    pub needs_exact_card: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldFacts {
    pub holder: ClassId,
    /// From the instance, or for a static field from the holder's mirror.
    pub offset: u32,
    pub ty: Type,
    /// The declared class of a reference field, if it is loaded. An interface proves nothing.
    pub class: Option<ClassId>,
    pub is_volatile: bool,
    pub is_final: bool,
    /// Whether a read from a known, constructed object (or an initialised class) may be folded.
    pub is_constant: bool,
    /// `@Stable`: a value other than zero may be folded, and so may such elements of an array.
    pub is_stable: bool,
    /// Whether it is the target of a `CallSite`; see [`Env::call_site_target`].
    pub is_call_site_target: bool,
}

/// A method's register code.
pub struct Body {
    pub code: Code,
    liveness: OnceLock<Liveness>,
    digest: OnceLock<u64>,
}

impl Body {
    pub fn new(code: Code) -> Body {
        Body { code, liveness: OnceLock::new(), digest: OnceLock::new() }
    }

    pub fn digest(&self) -> u64 {
        *self.digest.get_or_init(|| bytecode::digest(&self.code))
    }

    pub fn liveness(&self) -> &Liveness {
        self.liveness.get_or_init(|| Liveness::new(&self.code))
    }
}

/// The methods through which method handles call. They have no body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Linker {
    /// Calls the form of the handle that is its first argument, with all arguments.
    InvokeBasic,
    /// Calls the `MemberName` that is its last argument, with the others.
    LinkTo,
}

/// An `extern "C"` function with a method's arguments (the receiver is not null) and result,
/// which neither throws nor reaches a safepoint. It may read and write primitive arrays.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub address: usize,
    /// Past it, the method must be called through its entry point.
    pub limit: Option<LeafLimit>,
}

#[derive(Clone, Debug)]
pub struct MethodFacts {
    pub holder: ClassId,
    pub name: Name,
    pub descriptor: Name,
    pub access: Access,
    pub hints: Hints,
    /// Whether the class library declares it, so that its name may select an intrinsic.
    pub is_library: bool,
    /// The receiver included.
    pub parameters: Vec<Kind>,
    pub result: Option<Kind>,
    pub linker: Option<Linker>,
    pub leaf: Option<Leaf>,
    /// Whether its leaf does more than leaves may: it reaches fields, or orders memory. No access moves across a call
    /// of it.
    pub is_fence: bool,
    /// False while the method is excluded, pinned to the interpreter, traced or hooked. It must
    /// then be called through its entry point.
    pub may_inline: bool,
    /// The size of its current compiled code, if any.
    pub compiled_size: Option<u32>,
}

/// How a call finds its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// No receiver. The method's class must be initialised first.
    Static,
    /// The receiver must not be null.
    Direct,
    /// Through this entry of the virtual table.
    Virtual(u32),
    /// Through this entry of the block for the interface that declares the method. A receiver
    /// without that interface is left to the interpreter.
    Interface(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallFacts {
    pub method: MethodId,
    pub dispatch: Dispatch,
    /// The class that the call names, which is the method's holder or a subtype of it.
    pub named: ClassId,
    /// An extra last argument, for dynamic call sites and signature-polymorphic methods.
    pub appendix: Option<ObjectId>,
}

/// A call that it is legal to inline, with what the compiler's own rules make of it.
#[derive(Clone, Copy, Debug)]
pub struct Inlinable {
    pub caller: MethodId,
    pub pc: Pc,
    pub callee: MethodId,
    /// How many inlined calls it is in.
    pub depth: u32,
    /// How often it runs for each entry of the compiled method.
    pub frequency: f32,
    /// In nodes, so far.
    pub graph_size: usize,
    pub default: bool,
    /// Of the default, in plain words.
    pub reason: &'static str,
}

pub trait Env {
    fn addresses(&self) -> Addresses;
    fn probes(&self) -> Option<&Probes> {
        None
    }

    /// The method whose code a call of this one runs, which is another once an agent has redefined it. A real call
    /// still goes to the first, whose entry point follows later changes.
    fn current_body(&self, method: MethodId) -> MethodId {
        method
    }

    fn class(&self, class: ClassId) -> ClassFacts;
    fn is_initialized(&self, class: ClassId) -> bool;
    fn is_subtype(&self, class: ClassId, of: ClassId) -> bool;
    /// A loaded class or array class, as the loader of `from` sees it, or else the boot loader.
    fn find_class(&self, from: Option<ClassId>, name: &str) -> Option<ClassId>;
    /// `None` if this VM saves no code.
    fn key_of(&self, class: ClassId) -> Option<ClassKey>;
    /// The loaded class that is likeliest to be meant.
    fn class_with_key(&self, key: ClassKey) -> Option<ClassId>;
    /// The address of a class's mirror, which never moves.
    fn mirror_address(&self, class: ClassId) -> usize;
    fn mirror(&self, class: ClassId) -> ObjectId;
    /// The instance fields of a class, inherited and hidden ones included, with their names.
    fn instance_fields(&self, class: ClassId) -> Vec<(Name, FieldFacts)>;

    fn method(&self, method: MethodId) -> MethodFacts;
    /// `None` if the method is native or abstract, or cannot be translated without loading a class.
    fn body(&self, method: MethodId) -> Option<Arc<Body>>;
    /// The same copy for the whole compilation.
    fn profile(&self, method: MethodId) -> Option<Arc<MethodProfile>>;
    /// Whether a speculation of this kind has failed at the operation, or too often in its method.
    fn has_trapped(&self, method: MethodId, pc: Pc, reason: Reason) -> bool;

    /// The meaning of an entry in the method's `Code::classes`. Here and in the next three, `None`
    /// means that the interpreter has to resolve it, or to throw.
    fn resolved_class(&self, method: MethodId, index: u32) -> Option<ClassId>;
    /// The field that the operation at `pc` accesses.
    fn resolved_field(&self, method: MethodId, pc: Pc) -> Option<FieldFacts>;
    /// The target of the `Invoke` or `InvokeDynamic` at `pc`.
    fn resolved_call(&self, method: MethodId, pc: Pc) -> Option<CallFacts>;
    fn resolved_constant(&self, method: MethodId, index: u32) -> Option<Value>;

    /// What a virtual or interface call of `method` runs for an instance of exactly `receiver`, if
    /// that is no error.
    fn select(&self, method: MethodId, receiver: ClassId) -> Option<MethodId>;
    /// The only target of `method` among the loaded subtypes of `receiver`. Code that relies on it
    /// must list [`crate::request::Assumption::UniqueTarget`].
    fn unique_target(&self, method: MethodId, receiver: ClassId) -> Option<MethodId>;
    /// The only concrete class among the loaded subtypes of `class`, itself included. Code that
    /// relies on it must list [`crate::request::Assumption::UniqueSubtype`].
    fn unique_subtype(&self, class: ClassId) -> Option<ClassId>;
    /// All the concrete classes among those subtypes, if they are no more than `most`. As with a profile, code must not rely
    /// on the answer.
    fn concrete_subtypes(&self, class: ClassId, most: usize) -> Option<Vec<ClassId>>;

    fn class_of(&self, object: ObjectId) -> ClassId;
    /// The class that a `java.lang.Class` stands for.
    fn mirrored_class(&self, object: ObjectId) -> Option<ClassId>;
    fn array_length(&self, array: ObjectId) -> u32;
    /// The present value at a byte offset. `None` if no field or element of that type is there.
    fn read(&self, object: ObjectId, offset: u32, ty: Type) -> Option<Value>;
    /// The same for a place that is set only once, if it has been.
    fn read_stable(&self, object: ObjectId, offset: u32, ty: Type) -> Option<Value> {
        self.read(object, offset, ty).filter(|value| !matches!(value, Value::Null | Value::Number(0)))
    }
    /// Whether a counter in an `int[]` may be above zero. As with a profile, code must not rely on the answer.
    fn has_counted(&self, counters: ObjectId, offset: u32) -> bool {
        self.read(counters, offset, Type::Int) != Some(Value::Number(0))
    }
    /// Where a linker goes when its handle or `MemberName` is `object`.
    fn linker_target(&self, linker: Linker, object: ObjectId) -> Option<CallFacts>;

    /// The present target of a `CallSite`, unless that changes too often to rely on. The VM remembers that it has
    /// answered, and gives the code up before the site gets another target.
    fn call_site_target(&self, site: ObjectId) -> Option<ObjectId>;

    /// Has the last word on a call. It may be asked about one call more than once, and need not answer the same.
    fn should_inline(&self, call: &Inlinable) -> bool {
        call.default
    }
    /// [`Env::should_inline`] will not be asked again.
    fn end_inlining(&self) {}

    /// The code will have to check that `class` is initialised.
    fn note_uninitialized(&self, _class: ClassId) {}
    /// Asked once the graph is built: whether the VM would rather compile again later.
    fn is_premature(&self) -> bool {
        false
    }
}
