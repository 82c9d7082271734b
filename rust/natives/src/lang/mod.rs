//! `java.lang`, its subpackages but `invoke`, and the parts of `jdk.internal` that they stand on.

mod arraycopy;
mod backtrace;
mod class;
mod class_loader;
pub mod continuation;
mod intrinsics;
pub(crate) mod management;
mod misc;
mod module;
mod object;
pub(crate) mod properties;
mod reference;
mod reflect;
mod stack_walker;
pub(crate) mod system;
pub(crate) mod thread;
mod unsafe_access;
mod unsafe_memory;

use vm::native::Binding;
use vm::{JResult, Obj, Running, Thrown, instance, string};

pub(crate) use self::class::throw_not_found;
pub(crate) use self::reflect::partial;

pub static TABLES: &[&[Binding]] = &[
    arraycopy::NATIVES,
    backtrace::NATIVES,
    class::NATIVES,
    class_loader::NATIVES,
    intrinsics::arrays::LEAVES,
    intrinsics::big_integer::LEAVES,
    intrinsics::big_integer::SHORT_LEAVES,
    intrinsics::ciphers::NATIVES,
    intrinsics::ciphers::LEAVES,
    intrinsics::digests::NATIVES,
    intrinsics::math::LEAVES,
    intrinsics::sort::LEAVES,
    intrinsics::strings::LEAVES,
    management::NATIVES,
    management::allocation::NATIVES,
    management::collections::NATIVES,
    management::system::NATIVES,
    management::threads::NATIVES,
    misc::NATIVES,
    module::NATIVES,
    object::NATIVES,
    object::LEAVES,
    properties::NATIVES,
    reference::NATIVES,
    reference::LEAVES,
    reflect::array::NATIVES,
    reflect::call::NATIVES,
    reflect::members::NATIVES,
    stack_walker::NATIVES,
    system::NATIVES,
    system::LEAVES,
    thread::NATIVES,
    continuation::NATIVES,
    continuation::LEAVES,
    unsafe_access::NATIVES,
    unsafe_access::LEAVES,
    unsafe_memory::NATIVES,
    unsafe_memory::LEAVES,
];

/// For a notification that this VM has no use for.
fn ignore(_: &Running) -> JResult<()> {
    Ok(())
}

/// For a question about a feature that this VM lacks.
fn no(_: &Running) -> JResult<bool> {
    Ok(false)
}

/// A field that should not be null.
#[inline]
fn field<'t>(t: &Running, object: Obj<'t>, name: &str) -> JResult<Obj<'t>> {
    object.get::<Option<Obj>>(name).ok_or_else(|| t.throw_null_pointer())
}

fn illegal_argument(t: &Running, message: impl AsRef<str>) -> Thrown {
    t.throw("java/lang/IllegalArgumentException", message)
}

fn optional_string<'t>(t: &'t Running, text: Option<&str>) -> JResult<Option<Obj<'t>>> {
    text.map(|text| string::new(t, text)).transpose()
}

fn string_array<'t>(t: &'t Running, texts: &[impl AsRef<str>]) -> JResult<Obj<'t>> {
    instance::array(t, t.known().string, texts, |text| string::new(t, text.as_ref()))
}
