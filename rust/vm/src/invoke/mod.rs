//! `invokedynamic`, method handles, and the constants that need them.
//!
//! A call site is linked in one of two ways. The sites that `javac` emits for lambdas, string
//! concatenation, records and pattern switches get generated register code, which spares a program
//! the start-up of `java.lang.invoke` and shows the JIT plain calls. Every other site, and any of
//! those that is unusual or wrong, goes to the library, which also words the errors.

mod accessor;
mod assembler;
mod concat;
mod constant;
mod convert;
mod lambda;
mod linker;
mod member;
mod record;
mod switch;

use bytecode::{Bootstrap, Constant, MemberRef, Type};

pub use accessor::specialize_accessor;
pub use linker::constant_linker_target;
pub(crate) use linker::{HandleFields, linker_target};
pub use member::MemberName;

use crate::class::Target;
use crate::{ClassRef, JResult, MethodRef, Obj, Thread, Value, args};

const NATIVES: &str = "java/lang/invoke/MethodHandleNatives";

/// The system property that, when `true`, leaves every call site to the library.
const LIBRARY_ONLY: &str = "tierup.invoke.libraryOnly";

/// The reference kinds of JVMS 5.4.3.5.
mod kind {
    use bytecode::InvokeKind;

    pub const GET_FIELD: u8 = 1;
    pub const PUT_FIELD: u8 = 3;
    pub const VIRTUAL: u8 = 5;
    pub const STATIC: u8 = 6;
    pub const SPECIAL: u8 = 7;
    pub const NEW: u8 = 8;
    pub const INTERFACE: u8 = 9;

    /// How a method of this kind is called; `None` for the kinds of fields.
    pub fn invocation(kind: u8) -> Option<InvokeKind> {
        match kind {
            VIRTUAL => Some(InvokeKind::Virtual),
            STATIC => Some(InvokeKind::Static),
            SPECIAL | NEW => Some(InvokeKind::Special),
            INTERFACE => Some(InvokeKind::Interface),
            _ => None,
        }
    }
}

/// The signature of a call site's bootstrap method, given what follows the three usual parameters.
macro_rules! bootstrap {
    ($name:literal $(, $parameter:literal)*) => {
        concat!(
            $name,
            "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;",
            $($parameter,)*
            ")Ljava/lang/invoke/CallSite;"
        )
    };
}

const LAMBDA: &str = bootstrap!(
    "metafactory",
    "Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodHandle;Ljava/lang/invoke/MethodType;"
);
const FLAGGED_LAMBDA: &str = bootstrap!("altMetafactory", "[Ljava/lang/Object;");
const CONCAT: &str = bootstrap!("makeConcatWithConstants", "Ljava/lang/String;[Ljava/lang/Object;");
const PLAIN_CONCAT: &str = bootstrap!("makeConcat");
const TYPE_SWITCH: &str = bootstrap!("typeSwitch", "[Ljava/lang/Object;");
const ENUM_SWITCH: &str = bootstrap!("enumSwitch", "[Ljava/lang/Object;");
const RECORD: &str = "bootstrap(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;\
    Ljava/lang/invoke/TypeDescriptor;Ljava/lang/Class;Ljava/lang/String;[Ljava/lang/invoke/MethodHandle;)\
    Ljava/lang/Object;";

/// Links an `invokedynamic` in `caller`. The target is static, and takes the site's arguments and
/// then its appendix, if any. The caller's class must keep the target's alive.
pub(crate) fn link_call_site(t: &Thread, caller: MethodRef, site: &Bootstrap) -> JResult<Target> {
    if let Some(target) = generate(t, caller.holder, site)? {
        return Ok(target);
    }
    let parameters = Type::Ref.descriptor().repeat(5);
    let signature = format!("linkCallSite({parameters}[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;");
    link_in_library(t, caller.holder, &signature, &constant::bootstrap_arguments(t, caller.holder, site)?)
}

/// Links a site to generated code, if it is of a form that the VM knows.
fn generate(t: &Thread, caller: ClassRef, site: &Bootstrap) -> JResult<Option<Target>> {
    let Constant::MethodHandle { kind: kind::STATIC, member } = &site.method else { return Ok(None) };
    if t.vm.config.properties.iter().any(|(key, value)| key == LIBRARY_ONLY && value == "true") {
        return Ok(None);
    }
    let signature = [&*member.name, &member.descriptor].concat();
    match (&*member.class, &*signature) {
        (concat::FACTORY, CONCAT | PLAIN_CONCAT) => concat::link(t, caller, site, signature == CONCAT),
        // The code for the others names the caller, and no other class can name a hidden one.
        _ if caller.is_hidden => Ok(None),
        ("java/lang/invoke/LambdaMetafactory", LAMBDA | FLAGGED_LAMBDA) => {
            lambda::link(t, caller, site, signature == FLAGGED_LAMBDA)
        }
        ("java/lang/runtime/SwitchBootstraps", TYPE_SWITCH | ENUM_SWITCH) => {
            switch::link(t, caller, site, signature == ENUM_SWITCH)
        }
        ("java/lang/runtime/ObjectMethods", RECORD) => record::link(t, caller, site),
        _ => Ok(None),
    }
}

/// Links a call of the signature-polymorphic method `declared`. The target takes the call's
/// arguments, the receiver first, and then its appendix, if any.
pub(crate) fn link_polymorphic(t: &Thread, from: ClassRef, declared: MethodRef, call: &MemberRef) -> JResult<Target> {
    if let Some(target) = linker::target_for(t, declared, &call.descriptor)? {
        return Ok(target);
    }
    let signature = "linkMethod(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;\
                     [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
    let (name, ty) = (t.intern(&call.name)?, constant::method_type(t, from, &call.descriptor)?);
    let arguments = args![from.mirror(t), i32::from(kind::VIRTUAL), declared.holder.mirror(t), name, ty];
    link_in_library(t, from, signature, arguments)
}

/// Calls a method of `MethodHandleNatives` that returns an adapter and leaves an appendix in the
/// array that it takes after `arguments`.
fn link_in_library(t: &Thread, from: ClassRef, signature: &str, arguments: &[Value]) -> JResult<Target> {
    let cell = t.new_array(t.vm.known().object_array, 1)?;
    let adapter = MemberName(t.call_static(NATIVES, signature, &[arguments, args![cell]].concat())?);
    let method = adapter.method().expect("the library resolves its adapters");
    keep_loaded(t, from, method.holder)?;
    let appendix = cell.element(0).get::<Option<Obj>>().map(|appendix| from.keep(t, Some(appendix))).transpose()?;
    Ok(Target { appendix, ..Target::of(method, method.holder) })
}

fn keep_loaded(t: &Thread, user: ClassRef, used: ClassRef) -> JResult<()> {
    if used.is_unloadable() {
        user.keep(t, Some(used.mirror(t)))?;
    }
    Ok(())
}
