//! Generated code for the methods and constructors that reflection calls often.
//!
//! The library's accessor calls the VM, which costs nothing to set up and can never be inlined. Once
//! it is hot it gets a subclass that checks the arguments and makes a plain call, and leaves widening
//! and all errors to its parent. Every copy of a `Method` caches the accessor, so the object changes
//! its class in place. Code that has already seen the old class stays correct, and is merely slower.

use std::sync::atomic::{AtomicU32, Ordering};

use bytecode::{Access, Condition, InvokeKind, Kind, MemberRef, Op, Operand, Type, class_name, parameters, result};
use layout::object::CLASS_OFFSET;

use super::assembler::{Assembler, Label, Local, class_definition, member};
use crate::class::{self, Definition};
use crate::metadata::{ClassRef, MethodRef};
use crate::object::Obj;
use crate::runtime::{JResult, Running};

#[derive(Default)]
struct Serial(AtomicU32);

/// Makes `accessor`, the library's native accessor for `method`, call it directly from now on.
pub fn specialize_accessor(t: &Running, accessor: Obj, method: MethodRef) -> JResult<()> {
    // No other class can name a hidden one.
    if method.holder.is_hidden || method.is_signature_polymorphic() {
        return Ok(());
    }
    // Two threads may get here at once, so the accessor's own class may already be a generated one.
    let parent = accessor.class().field_named("<calls>").holder;
    let loader = method.holder.loader;
    // A program's own loader may refuse to look for the library's internals.
    loader.record(parent).map_err(|error| t.throw_link_error(&error))?;
    let serial = t.vm().extension::<Serial>().0.fetch_add(1, Ordering::Relaxed) + 1;
    let name = format!("jdk/internal/reflect/GeneratedAccessor{serial}").into();
    let definition = class_definition(name, &parent.name, vec![direct_call(parent, method)]);
    let class = class::define(t, definition, Definition::new(loader))?;
    class::initialize(t, class)?;
    // SAFETY: the subclass adds no field, and lives as long as the method that the accessor holds.
    unsafe { AtomicU32::from_ptr(accessor.raw().at(CLASS_OFFSET)) }.store(class.id().0, Ordering::Release);
    Ok(())
}

/// The override of `invoke` or `newInstance`.
fn direct_call(parent: ClassRef, method: MethodRef) -> Assembler {
    let (name, descriptor) = match method.is_constructor() {
        true => ("newInstance", "([Ljava/lang/Object;)Ljava/lang/Object;"),
        false => ("invoke", "(Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;"),
    };
    let (mut a, given) = Assembler::new(name, descriptor, Access::PUBLIC);
    let unusual = a.label();
    let holder = method.holder;
    let mut values = Vec::new();
    if !method.is_static() && !method.is_constructor() {
        a.if_not_instance(given[1], &holder.name, unusual);
        a.cast(given[1], &holder.name);
        values.push(given[1]);
    }
    values.extend(unpack(&mut a, given[given.len() - 1], &method.descriptor, unusual));

    let callee = member(&holder.name, &format!("{}{}", method.name, method.descriptor));
    let thrown = a.catching(|a| {
        let value = call(a, method, callee, &values).map(|value| a.boxed(value, result(&method.descriptor)));
        let value = value.unwrap_or_else(|| a.define(Kind::Ref, |dst| Op::Const { kind: Kind::Ref, dst, bits: 0 }));
        a.ret(Some(value));
    });
    let wrapper = member("java/lang/reflect/InvocationTargetException", "<init>(Ljava/lang/Throwable;)V");
    let wrapper = a.construct(wrapper, &[thrown]);
    a.emit(Op::Throw { src: wrapper.reg });

    a.bind(unusual);
    let value = a.invoke(InvokeKind::Special, member(&parent.name, &format!("{name}{descriptor}")), &given);
    a.ret(value);
    a
}

fn call(a: &mut Assembler, method: MethodRef, callee: MemberRef, values: &[Local]) -> Option<Local> {
    match () {
        () if method.is_constructor() => Some(a.construct(callee, values)),
        () if method.is_static() => a.invoke(InvokeKind::Static, callee, values),
        () if method.holder.is_interface() => a.invoke(InvokeKind::Interface, callee, values),
        () => a.invoke(InvokeKind::Virtual, callee, values),
    }
}

/// The elements of `array` as the parameters of `descriptor`, if they need no more than unboxing.
fn unpack(a: &mut Assembler, array: Local, descriptor: &str, unusual: Label) -> Vec<Local> {
    let count = parameters(descriptor).count() as i32;
    let counted = a.label();
    a.if_zero(array, if count == 0 { counted } else { unusual });
    let length = a.define(Kind::Int, |dst| Op::ArrayLength { dst, array: array.reg });
    a.branch(Condition::Ne, length, Operand::Imm(count), unusual);
    a.bind(counted);
    let element = |(parameter, index): (&str, i32)| {
        let index = a.int(index);
        let checked = a.label();
        let value =
            a.define(Kind::Ref, |dst| Op::ArrayLoad { element: Type::Ref, dst, array: array.reg, index: index.reg });
        match Type::of(parameter) {
            Some(Type::Ref) | None => {
                a.if_zero(value, checked);
                a.if_not_instance(value, class_name(parameter), unusual);
                a.bind(checked);
                a.adapt(value, Type::Ref.descriptor(), parameter)
            }
            Some(ty) => {
                a.if_not_instance(value, ty.wrapper(), unusual);
                a.cast(value, ty.wrapper());
                a.adapt(value, &bytecode::class_descriptor(ty.wrapper()), parameter)
            }
        }
    };
    parameters(descriptor).zip(0..).map(element).collect()
}
