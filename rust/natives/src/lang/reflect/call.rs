//! Calls by reflection, and who the caller of a caller-sensitive method is.
//!
//! The library's native accessors are replaced whole, and not just their natives: that leaves one
//! frame between `Method.invoke` and its target, as in HotSpot, and the Java body hands the adapter
//! of a caller-sensitive method its arguments in the wrong order.

use std::ops::ControlFlow;

use bytecode::{Hints, Type};
use smallvec::SmallVec;
use vm::native::Binding;
use vm::{ClassRef, JResult, Method, MethodRef, Obj, Running, Value, args, call, class, library, natives};

use super::members::reflected_method;
use super::widen;
use crate::lang::{field, illegal_argument, unsafe_access};

/// Generating a direct call costs about as much as this many calls through the VM.
const HOT_CALLS: i32 = 128;

type Values<'t> = SmallVec<[Value<'t>; 8]>;

pub static NATIVES: &[Binding] = natives!(
    "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" {
        "invoke(Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;" => |t, accessor, receiver, arguments| {
            invoke(t, accessor, receiver, arguments, None)
        },
        "invoke(Ljava/lang/Object;[Ljava/lang/Object;Ljava/lang/Class;)Ljava/lang/Object;" => invoke,
    }
    "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" {
        "newInstance([Ljava/lang/Object;)Ljava/lang/Object;" => construct,
    }
    "jdk/internal/reflect/Reflection" {
        "getCallerClass()Ljava/lang/Class;" => caller_class,
        "getClassAccessFlags(Ljava/lang/Class;)I" => |t: &Running, class: ClassRef| {
            crate::lang::class::access_flags(t, class.innermost().to_ref())
        },
        "areNestMates(Ljava/lang/Class;Ljava/lang/Class;)Z" => |t: &Running, one: ClassRef, other: ClassRef| {
            Ok(class::nest_host(t, one)? == class::nest_host(t, other)?)
        },
    }
);

/// Whether a method only passes on a call by reflection or through a handle.
pub fn is_reflective(method: &Method) -> bool {
    let is_accessor = |class: ClassRef| &*class.name == "jdk/internal/reflect/MethodAccessorImpl";
    method.index().is_none()
        || method.hints.contains(Hints::LAMBDA_FORM)
        || (&*method.name, &*method.holder.name) == ("invoke", "java/lang/reflect/Method")
        || method.holder.lineage().any(is_accessor)
}

fn caller_class(t: &Running) -> JResult<Option<ClassRef>> {
    // The first two frames are this native's and that of the method that asks.
    let mut depth = 0;
    Ok(t.walk(|frame| {
        depth += 1;
        match frame.method {
            method if depth <= 2 || is_reflective(&method) => ControlFlow::Continue(()),
            method => ControlFlow::Break(method.holder),
        }
    }))
}

/// `caller` is given for a caller-sensitive method, whose adapter, if it has one, takes that last.
fn invoke<'t>(
    t: &'t Running,
    accessor: Obj,
    receiver: Option<Obj<'t>>,
    arguments: Option<Obj<'t>>,
    caller: Option<Obj<'t>>,
) -> JResult<Option<Obj<'t>>> {
    let reflected = field(t, accessor, "method")?;
    let adapter = caller.and_then(|_| accessor.get::<Option<Obj>>("csmAdapter"));
    let declared = reflected_method(adapter.unwrap_or(reflected));
    class::initialize(t, declared.holder)?;
    let receiver = (!declared.is_static()).then(|| receiver.ok_or_else(|| t.throw_null_pointer())).transpose()?;
    let method = receiver.map_or(Ok(declared), |receiver| {
        let class = receiver.class();
        class.select(&declared).filter(|_| class.is_subtype_of(&declared.holder)).ok_or_else(|| {
            let actual = class.java_name();
            let expected = declared.holder.java_name();
            illegal_argument(t, format!("object of type {actual} is not an instance of {expected}"))
        })
    })?;
    let mut values = Values::new();
    values.extend(receiver.map(Value::from));
    unpack(t, reflected, arguments, &mut values)?;
    values.extend(adapter.map(|_| caller.into()));
    if caller.is_none() {
        count_call(t, accessor, declared)?;
    }
    let result = call(t, method, &values)?;
    method.result.map_or(Ok(None), |ty| library::boxed(t, ty, result))
}

fn construct<'t>(t: &'t Running, accessor: Obj, arguments: Option<Obj<'t>>) -> JResult<Obj<'t>> {
    let reflected = field(t, accessor, "ctor")?;
    let constructor = reflected_method(reflected);
    let object = unsafe_access::allocate_instance(t, (), constructor.holder)?;
    let mut values = Values::new();
    values.push(object.into());
    unpack(t, reflected, arguments, &mut values)?;
    count_call(t, accessor, constructor)?;
    call(t, constructor, &values).map(|_| object)
}

fn count_call(t: &Running, accessor: Obj, method: MethodRef) -> JResult<()> {
    // A call through here pins a virtual thread, so the next one should not come this way.
    let before = accessor.get::<i32>("<calls>");
    let calls = before.saturating_add(1).max(if t.is_virtual() { HOT_CALLS } else { 0 });
    accessor.set("<calls>", calls);
    if before < HOT_CALLS && calls >= HOT_CALLS { vm::invoke::specialize_accessor(t, accessor, method) } else { Ok(()) }
}

/// Checks and unboxes the arguments.
fn unpack<'t>(t: &Running, reflected: Obj, arguments: Option<Obj<'t>>, values: &mut Values<'t>) -> JResult<()> {
    let types = field(t, reflected, "parameterTypes")?;
    let given = arguments.map_or(0, Obj::length);
    let expected = types.length();
    if given != expected {
        return Err(illegal_argument(t, format!("wrong number of arguments: {given} expected: {expected}")));
    }
    let Some(arguments) = arguments else { return Ok(()) };
    for index in 0..given {
        let class = types.element(index).get::<Option<Obj>>().and_then(Obj::as_class);
        let value = class.and_then(|class| convert(arguments.element(index).get(), class));
        values.push(value.ok_or_else(|| illegal_argument(t, "argument type mismatch"))?);
    }
    Ok(())
}

/// Makes the call, and wraps what it throws.
fn call<'t>(t: &'t Running, method: MethodRef, values: &[Value]) -> JResult<Value<'t>> {
    call::method(t, method, values).or_else(|_| {
        let wrapper = "java/lang/reflect/InvocationTargetException";
        Err(t.throw_object(library::construct(t, wrapper, "(Ljava/lang/Throwable;)V", args![t.catch()?])?))
    })
}

fn convert(argument: Option<Obj>, class: ClassRef) -> Option<Value> {
    match class.ty()? {
        Type::Ref => argument.is_none_or(|argument| argument.is_instance_of(&class)).then(|| argument.into()),
        wanted => argument?.unbox().and_then(|(ty, value)| widen(value, ty, wanted)),
    }
}
