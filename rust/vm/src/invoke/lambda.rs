//! Lambdas and method references, as `LambdaMetafactory` specifies them: one hidden class for each
//! site, with a field for each captured value, and one instance if there are none.

use bytecode::{
    Access, Bootstrap, Constant, FieldDef, Hints, InvokeKind, MemberRef, Name, Op, Type, class_descriptor, class_name,
    parameters, result,
};

use super::assembler::{Assembler, Local, SiteClass, member, text};
use super::convert::Types;
use crate::class::constant::{self, kind};
use crate::class::{self, instance, library};
use crate::keep;
use crate::metadata::{ClassRef, MethodRef, Target, link_call};
use crate::runtime::{JResult, Running};

const SERIALIZABLE: &str = "java/io/Serializable";

/// The flags of `altMetafactory`.
const IS_SERIALIZABLE: i32 = 1;
const HAS_MARKERS: i32 = 2;
const HAS_BRIDGES: i32 = 4;

/// What a site asks for.
struct Lambda<'a> {
    site: &'a Bootstrap,
    /// The generated class.
    name: Name,
    /// The functional interface, and then any others.
    interfaces: Vec<Name>,
    /// The descriptor of the interface's method, and then those of its bridges.
    descriptors: Vec<&'a Name>,
    /// The same method's descriptor with its type variables filled in.
    dynamic: &'a str,
    kind: u8,
    implementation: &'a MemberRef,
    is_serializable: bool,
}

/// Links `metafactory`, or `altMetafactory`, which `has_flags`.
pub fn link(t: &Running, caller: ClassRef, site: &Bootstrap, has_flags: bool) -> JResult<Option<Target>> {
    let Some(mut lambda) = Lambda::parse(caller, site, has_flags) else { return Ok(None) };
    let Some((named, method)) = lambda.resolve(t, caller)? else { return Ok(None) };
    let mut inherits_serializable = false;
    let serializable = library::class(t, SERIALIZABLE)?;
    for name in &lambda.interfaces {
        let interface = class::resolve(t, caller, name)?;
        if !interface.is_interface() {
            return Ok(None);
        }
        inherits_serializable |= interface.is_subtype_of(&serializable);
    }
    if !lambda.has_sound_types(Types { t, caller })? {
        return Ok(None);
    }
    if lambda.is_serializable && !inherits_serializable {
        lambda.interfaces.push(SERIALIZABLE.into());
    }

    let mut class = SiteClass::new(caller, "Lambda", lambda.factory());
    class.fields.extend(lambda.captures().map(|MemberRef { name, descriptor, .. }| FieldDef {
        name,
        descriptor,
        access: Access::PRIVATE | Access::FINAL,
        hints: Hints::empty(),
        initial: None,
    }));
    class.methods.extend((0..lambda.descriptors.len()).map(|index| lambda.forwarder(index, named)));
    if lambda.is_serializable {
        class.methods.push(lambda.write_replace(caller, named, method));
    } else if inherits_serializable {
        class.methods.push(refusal("writeObject", "(Ljava/io/ObjectOutputStream;)V"));
        class.methods.push(refusal("readObject", "(Ljava/io/ObjectInputStream;)V"));
    }
    class.interfaces = lambda.interfaces;

    let mut target = class.define_beside(t, caller)?;
    if target.named.fields.is_empty() {
        target.appendix = Some(keep::with_class(t, caller, Some(instance::new(t, target.named)?))?);
    }
    Ok(Some(target))
}

/// Takes a count and that many constants from the front of `rest`.
fn counted<'a>(rest: &mut &'a [Constant]) -> Option<&'a [Constant]> {
    let &Constant::Int(count) = rest.split_off_first()? else { return None };
    rest.split_off(..usize::try_from(count).ok()?)
}

impl<'a> Lambda<'a> {
    fn parse(caller: ClassRef, site: &'a Bootstrap, has_flags: bool) -> Option<Lambda<'a>> {
        use Constant::{Class, Int, MethodHandle, MethodType};
        let (fixed, mut rest) = site.arguments.split_first_chunk()?;
        let [MethodType(erased), MethodHandle { kind, member }, MethodType(dynamic)] = fixed else { return None };
        let &Int(flags) = (if has_flags { rest.split_off_first()? } else { &Int(0) }) else { return None };
        let interface = Some(result(&site.descriptor)).filter(|descriptor| descriptor.starts_with('L'))?;
        let mut interfaces = vec![Name::from(class_name(interface))];
        let mut descriptors = vec![erased];
        for marker in if flags & HAS_MARKERS != 0 { counted(&mut rest)? } else { &[] } {
            let Class(name) = marker else { return None };
            if !interfaces.contains(name) {
                interfaces.push(name.clone());
            }
        }
        for bridge in if flags & HAS_BRIDGES != 0 { counted(&mut rest)? } else { &[] } {
            let MethodType(descriptor) = bridge else { return None };
            descriptors.push(Some(descriptor).filter(|descriptor| !descriptors.contains(descriptor))?);
        }
        (rest.is_empty() && bytecode::is_simple_name(&site.name) && !site.name.contains(['<', '>'])).then(|| Lambda {
            site,
            name: SiteClass::name(caller, "Lambda"),
            interfaces,
            descriptors,
            dynamic,
            kind: *kind,
            implementation: member,
            is_serializable: flags & IS_SERIALIZABLE != 0,
        })
    }

    /// The class that the implementation names and its method, if another class can call it as
    /// `caller` would.
    fn resolve(&self, t: &Running, caller: ClassRef) -> JResult<Option<(ClassRef, MethodRef)>> {
        // The library's own sites cannot fail on a missing class, so theirs are loaded when needed.
        if !caller.is_library {
            let own = [&*self.site.descriptor, self.dynamic, &self.implementation.descriptor];
            for descriptor in own.into_iter().chain(self.descriptors.iter().map(|descriptor| &***descriptor)) {
                constant::resolve_types(t, caller, descriptor)?;
            }
        }
        let named = class::resolve(t, caller, &self.implementation.class)?;
        let Some(invoke) = kind::invocation(self.kind) else { return Ok(None) };
        let Ok(Target { method, .. }) =
            class::link_member(t, caller, named, || link_call(&caller, named, self.implementation, invoke))
        else {
            return t.catch_only("java/lang/LinkageError").map(|_| None);
        };
        let is_plain = method.is_constructor() == (self.kind == kind::NEW)
            && (self.kind != kind::SPECIAL || (method.is_private() && named == caller))
            && (!method.access.contains(Access::PROTECTED) || method.holder.is_in_package_of(&caller))
            && !method.is_signature_polymorphic();
        Ok(is_plain.then_some((named, method)))
    }

    fn has_receiver(&self) -> bool {
        !matches!(self.kind, kind::STATIC | kind::NEW)
    }

    /// The implementation's parameters, the receiver first, and its result.
    fn implementation_types(&self) -> (Vec<String>, String) {
        let MemberRef { class, descriptor, .. } = self.implementation;
        let receiver = self.has_receiver().then(|| class_descriptor(class));
        let result = if self.kind == kind::NEW { class_descriptor(class) } else { result(descriptor).to_owned() };
        (receiver.into_iter().chain(parameters(descriptor).map(str::to_owned)).collect(), result)
    }

    fn has_sound_types(&self, types: Types) -> JResult<bool> {
        let (expected, produced) = self.implementation_types();
        let captured = parameters(&self.site.descriptor).count();
        let passed = parameters(self.dynamic).count();
        let returned = result(self.dynamic);
        let mut is_sound = expected.len() == captured + passed;
        let given = parameters(&self.site.descriptor).chain(parameters(self.dynamic));
        for (index, (given, expected)) in given.zip(&expected).enumerate() {
            is_sound &= match index {
                0 if self.has_receiver() => types.is_subtype(given, expected)?,
                _ if index < captured => given == expected,
                _ => types.converts(given, expected, false)?,
            };
        }
        is_sound &= returned == "V" || types.converts(&produced, returned, true)?;
        for descriptor in &self.descriptors {
            is_sound &=
                parameters(descriptor).count() == passed && types.converts(returned, result(descriptor), false)?;
            for (specific, erased) in parameters(self.dynamic).zip(parameters(descriptor)) {
                is_sound &= types.is_subtype(specific, erased)?;
            }
        }
        Ok(is_sound)
    }

    fn captures(&self) -> impl Iterator<Item = MemberRef> {
        parameters(&self.site.descriptor).zip(1..).map(|(descriptor, number): (_, u32)| MemberRef {
            class: self.name.clone(),
            name: format!("arg${number}").into(),
            descriptor: descriptor.into(),
            interface: None,
        })
    }

    /// Makes an instance, or with nothing to capture returns its appendix, the only instance.
    fn factory(&self) -> Assembler {
        let has_captures = parameters(&self.site.descriptor).next().is_some();
        let descriptor = if has_captures { &self.site.descriptor } else { "(Ljava/lang/Object;)Ljava/lang/Object;" };
        let (mut a, arguments) = Assembler::entry(descriptor);
        a.force_inline();
        let instance = if has_captures { a.new_object(&self.name) } else { arguments[0] };
        self.captures().zip(arguments).for_each(|(field, value)| a.put_field(instance, field, value));
        a.ret(Some(instance));
        a
    }

    /// The interface's method or one of its bridges.
    fn forwarder(&self, index: usize, named: ClassRef) -> Assembler {
        let descriptor = self.descriptors[index];
        let access = if index == 0 { Access::PUBLIC } else { Access::PUBLIC | Access::BRIDGE };
        let (mut a, arguments) = Assembler::new(&self.site.name, descriptor, access);
        let (expected, produced) = self.implementation_types();
        let mut values: Vec<Local> = self.captures().map(|field| a.get_field(arguments[0], field)).collect();
        for ((&argument, erased), specific) in
            arguments[1..].iter().zip(parameters(descriptor)).zip(parameters(self.dynamic))
        {
            let value = a.adapt(argument, erased, specific);
            let expected = &expected[values.len()];
            // From a reference to a reference, `has_sound_types` has shown that no cast is needed.
            let is_upcast = [specific, expected].into_iter().all(|ty| Type::of(ty) == Some(Type::Ref));
            values.push(if is_upcast { value } else { a.adapt(value, specific, expected) });
        }
        let implementation = self.implementation.clone();
        let value = match self.kind {
            kind::NEW => Some(a.construct(implementation, &values)),
            kind::STATIC => a.invoke(InvokeKind::Static, implementation, &values),
            _ if named.is_interface() => a.invoke(InvokeKind::Interface, implementation, &values),
            _ => a.invoke(InvokeKind::Virtual, implementation, &values),
        };
        let returned = result(descriptor);
        let value = value.filter(|_| returned != "V").map(|value| a.adapt(value, &produced, returned));
        a.ret(value);
        a
    }

    /// Describes the lambda to serialization, with the implementation as `MethodHandleInfo` has it.
    fn write_replace(&self, caller: ClassRef, named: ClassRef, method: MethodRef) -> Assembler {
        let holder = if method.holder.is_interface() && !named.is_interface() { named } else { method.holder };
        let kind = match self.kind {
            kind::VIRTUAL | kind::INTERFACE if holder.is_interface() => kind::INTERFACE,
            kind::INTERFACE => kind::VIRTUAL,
            other => other,
        };
        let access = Access::PRIVATE | Access::FINAL;
        let (mut a, arguments) = Assembler::new("writeReplace", "()Ljava/lang/Object;", access);
        let count = a.int(self.captures().count() as i32);
        let captured = a.new_array("[Ljava/lang/Object;", count);
        for (field, index) in self.captures().zip(0..) {
            let value = a.get_field(arguments[0], field.clone());
            let index = a.int(index);
            let value = a.boxed(value, &field.descriptor);
            a.set_element(Type::Ref, captured, index, value);
        }
        let mut values = vec![a.constant(Constant::Class(caller.name.clone()))];
        values.extend([&self.interfaces[0], &self.site.name, self.descriptors[0]].map(|name| a.constant(text(name))));
        values.push(a.int(kind.into()));
        values
            .extend([&*holder.name, &method.name, &method.descriptor, self.dynamic].map(|name| a.constant(text(name))));
        values.push(captured);
        let string = "Ljava/lang/String;";
        let signature =
            format!("<init>(Ljava/lang/Class;{}I{}[Ljava/lang/Object;)V", string.repeat(3), string.repeat(4));
        let serialized = a.construct(member("java/lang/invoke/SerializedLambda", &signature), &values);
        a.ret(Some(serialized));
        a
    }
}

/// A serialization hook of a lambda that is `Serializable` only by accident.
fn refusal(name: &str, descriptor: &str) -> Assembler {
    let (mut a, _) = Assembler::new(name, descriptor, Access::PRIVATE | Access::FINAL);
    let message = a.constant(text("Non-serializable lambda"));
    let exception = a.construct(member("java/io/NotSerializableException", "<init>(Ljava/lang/String;)V"), &[message]);
    a.emit(Op::Throw { src: exception.reg });
    a
}
