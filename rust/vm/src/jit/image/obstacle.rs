//! Why saved code was not used, in plain words.

use bytecode::Pc;
use compiler::env::ObjectId;
use compiler::transcript::{Obstacle, Problem, Question};
use layout::class::MethodId;

use crate::jit::env::Compilation;
use crate::runtime::Running;

/// Completes "its saved code was not used, because".
pub fn describe(t: &Running, env: &Compilation, obstacle: &Obstacle) -> String {
    use Question::*;
    let Obstacle::At(question, problem) = obstacle else { return "it could not be read".to_owned() };
    let class = |id| env.class_ref(id).java_name();
    let method = |id| env.method_ref(id).to_string();
    let place = |id: MethodId, pc: Pc| format!("offset {} of {}", env.method_ref(id).source_offset(pc), method(id));
    let is_missing = *problem == Problem::NotYet;
    match *question {
        IsInitialized(id) => format!("{} was not initialised yet", class(id)),
        ClassWithKey(_) => "a class that it expects to meet was not loaded yet".to_owned(),
        FindClass(_, ref name) if is_missing => format!("{} was not loaded yet", name.replace('/', ".")),
        FindClass(_, ref name) => format!("{} is another class", name.replace('/', ".")),
        Class(id) | Mirror(id) | InstanceFields(id) | IsSubtype(id, _) if is_missing => {
            format!("a class that {} uses was not loaded yet", class(id))
        }
        Class(id) | Mirror(id) | InstanceFields(id) | IsSubtype(id, _) => format!("{} has changed", class(id)),
        Method(id) => format!("{} has changed, or is hooked, traced, pinned or excluded", method(id)),
        CurrentBody(id) => format!("an agent has redefined {}", method(id)),
        Body(id) if is_missing => format!("{} was not verified yet", method(id)),
        Body(id) => format!("{} has changed", method(id)),
        ResolvedField(id, pc) | ResolvedCall(id, pc) if is_missing => format!("{} was not linked yet", place(id, pc)),
        ResolvedField(id, pc) | ResolvedCall(id, pc) => format!("what {} refers to has changed", place(id, pc)),
        ResolvedClass(id, _) if is_missing => format!("a class that {} names was not loaded yet", method(id)),
        ResolvedConstant(id, _) if is_missing => format!("a constant of {} was not loaded yet", method(id)),
        ResolvedClass(id, _) | ResolvedConstant(id, _) => format!("a constant of {} has changed", method(id)),
        Select(id, receiver) => format!("{} has another implementation of {}", class(receiver), method(id)),
        UniqueTarget(id, _) => {
            format!("the loaded implementations of {} are not the one that it relies on", method(id))
        }
        UniqueSubtype(id) => format!("the loaded subtypes of {} are not the one that it relies on", class(id)),
        Read(object, offset, _) | ReadStable(object, offset, _) => {
            let state = if is_missing { "was not set yet" } else { "has another value" };
            format!("{} {state}", field(t, env, object, offset))
        }
        ClassOf(object) | MirroredClass(object) | ArrayLength(object) | LinkerTarget(_, object) => {
            format!("a constant, now a {}, is not what it was", env.object(t, object).class().java_name())
        }
        CallSiteTarget(_) => "a call site has another target".to_owned(),
    }
}

fn field(t: &Running, env: &Compilation, object: ObjectId, offset: u32) -> String {
    let object = env.object(t, object);
    let class = object.class();
    let mirrored = object.as_class();
    let statics = mirrored.iter().flat_map(|class| &class.fields).filter(|field| field.is_static());
    match class.instance_fields().chain(statics).find(|field| field.offset() == offset as usize) {
        Some(field) => format!("{}.{}", field.holder.java_name(), field.name),
        None => format!("an element of a constant {}", bytecode::source_name(&class.descriptor())),
    }
}
