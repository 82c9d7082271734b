//! `invokedynamic`, method handles, and the constants that need them.

use bytecode::{Bootstrap, Constant, MemberRef};
use compiler::env::Linker;

use crate::class::Target;
use crate::{ClassRef, JResult, MethodRef, Obj, Thread, Thrown, Value};

fn unimplemented(t: &Thread) -> Thrown {
    t.throw("java/lang/InternalError", "java.lang.invoke is not implemented")
}

/// Links an `invokedynamic` in `caller`. The target is static, and takes the site's arguments and
/// then its appendix, if any. The caller's class must keep the target's alive.
pub(crate) fn link_call_site(t: &Thread, _caller: MethodRef, _site: &Bootstrap) -> JResult<Target> {
    Err(unimplemented(t))
}

/// Links a call of the signature-polymorphic method `declared`. The target takes the call's
/// arguments, the receiver first, and then its appendix, if any.
pub(crate) fn link_polymorphic(
    t: &Thread,
    _from: ClassRef,
    _declared: MethodRef,
    _call: &MemberRef,
) -> JResult<Target> {
    Err(unimplemented(t))
}

/// The method that a linker calls, given its first and last arguments.
pub(crate) fn linker_target(
    t: &Thread,
    _linker: Linker,
    _first: Option<Obj>,
    _last: Option<Obj>,
) -> JResult<MethodRef> {
    Err(unimplemented(t))
}

impl Thread {
    /// The value of a loadable constant of `class`.
    pub fn resolve_constant(&self, class: ClassRef, constant: &Constant) -> JResult<Value<'_>> {
        Ok(match constant {
            Constant::Int(value) => Value::Int(*value),
            Constant::Long(value) => Value::Long(*value),
            Constant::Float(value) => Value::Float(*value),
            Constant::Double(value) => Value::Double(*value),
            Constant::String(units) => self.intern_units(units)?.into(),
            Constant::Class(name) => class.resolve_class(self, name)?.mirror(self).into(),
            Constant::MethodType(_) | Constant::MethodHandle { .. } | Constant::Dynamic { .. } => {
                return Err(unimplemented(self));
            }
        })
    }
}
