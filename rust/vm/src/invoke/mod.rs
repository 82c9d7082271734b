//! `invokedynamic` and method handles.
//!
//! A call site is linked in one of two ways. The sites that `javac` emits for lambdas, string
//! concatenation, records and pattern switches get generated register code, which spares a program
//! the start-up of `java.lang.invoke` and shows the JIT plain calls. Every other site, and any of
//! those that is unusual or wrong, goes to the library, which also words the errors.

mod accessor;
mod assembler;
mod concat;
mod convert;
mod lambda;
mod linker;
mod member;
mod record;
mod switch;

use bytecode::{Bootstrap, Constant, MemberRef, Type};

pub use self::accessor::specialize_accessor;
pub use self::linker::{call_handle, constant_linker_target};
pub(crate) use self::linker::{linker_target, peek_linker};
pub use self::member::MemberName;
use crate::class::constant::{self, NATIVES, kind};
use crate::class::library;
use crate::metadata::{ClassRef, MethodRef, Target};
use crate::object::{Obj, Value};
use crate::runtime::{JResult, Running};
use crate::{args, array, keep, string};

/// The system property that, when `true`, leaves every call site to the library.
const LIBRARY_ONLY: &str = "tierup.invoke.libraryOnly";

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
pub(crate) fn link_call_site(t: &Running, caller: MethodRef, site: &Bootstrap) -> JResult<Target> {
    if let Some(target) = generate(t, caller.holder, site)? {
        return Ok(target);
    }
    let parameters = Type::Ref.descriptor().repeat(5);
    let signature = format!("linkCallSite({parameters}[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;");
    link_in_library(t, caller.holder, &signature, &constant::bootstrap_arguments(t, caller.holder, site)?)
}

/// Links a site to generated code, if it is of a form that the VM knows.
fn generate(t: &Running, caller: ClassRef, site: &Bootstrap) -> JResult<Option<Target>> {
    let Constant::MethodHandle { kind: kind::STATIC, member } = &site.method else { return Ok(None) };
    if t.vm().config.properties.iter().any(|(key, value)| key == LIBRARY_ONLY && value == "true") {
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
pub(crate) fn link_polymorphic(t: &Running, from: ClassRef, declared: MethodRef, call: &MemberRef) -> JResult<Target> {
    if let Some(target) = linker::target_for(t, declared, &call.descriptor)? {
        return Ok(target);
    }
    let signature = "linkMethod(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;\
                     [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
    let name = string::intern(t, &call.name)?;
    let ty = constant::method_type(t, from, &call.descriptor)?;
    let arguments = args![t.mirror(from), i32::from(kind::VIRTUAL), t.mirror(declared.holder), name, ty];
    link_in_library(t, from, signature, arguments)
}

/// Calls a method of `MethodHandleNatives` that returns an adapter and leaves an appendix in the
/// array that it takes after `arguments`.
fn link_in_library(t: &Running, from: ClassRef, signature: &str, arguments: &[Value]) -> JResult<Target> {
    let cell = array::new(t, t.known().object_array, 1)?;
    let adapter = MemberName(library::call_static(t, NATIVES, signature, &[arguments, args![cell]].concat())?);
    let method = adapter.method().expect("the library resolves its adapters");
    keep_loaded(t, from, method.holder)?;
    let appendix =
        cell.element(0).get::<Option<Obj>>().map(|appendix| keep::with_class(t, from, Some(appendix))).transpose()?;
    Ok(Target { appendix, ..Target::of(method, method.holder) })
}

fn keep_loaded(t: &Running, user: ClassRef, used: ClassRef) -> JResult<()> {
    if used.is_unloadable() {
        keep::with_class(t, user, Some(t.mirror(used)))?;
    }
    Ok(())
}
