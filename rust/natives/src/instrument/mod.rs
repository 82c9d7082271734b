//! `java.lang.instrument`: the natives of `InstrumentationImpl`, starting an agent, and a VM's attaching to itself.

mod attach;
mod search;
mod start;

use bytecode::Bytes;
use vm::native::Binding;
use vm::{ClassRef, JResult, Obj, Running, class, instance, natives, redefine, string};

use self::start::Launch;
pub use self::start::start_agent;
use crate::agents::{self, Agent, Occasion, Subject, Transformers};

pub static TABLES: &[&[Binding]] = &[NATIVES, attach::NATIVES];

/// After the receiver, each gets the number of its agent.
static NATIVES: &[Binding] = natives!("sun/instrument/InstrumentationImpl" {
    "jarFile(J)Ljava/lang/String;" => |t, (), agent| string::new(t, &Agent::numbered(t, agent).jar),
    "isRetransformClassesSupported0(J)Z" => |t, (), agent| Ok(Agent::numbered(t, agent).can_retransform),
    "setHasTransformers(JZ)V" => |t, (), agent, has_any| {
        Agent::numbered(t, agent).set_has_transformers(Transformers::Plain, has_any);
        Ok(())
    },
    "setHasRetransformableTransformers(JZ)V" => |t, (), agent, has_any| {
        Agent::numbered(t, agent).set_has_transformers(Transformers::Retransforming, has_any);
        Ok(())
    },
    "setNativeMethodPrefixes(J[Ljava/lang/String;Z)V" => set_native_prefixes,
    "isModifiableClass0(JLjava/lang/Class;)Z" => |_: &Running, (), (), class: ClassRef| {
        Ok(redefine::is_modifiable(&class))
    },
    "retransformClasses0(J[Ljava/lang/Class;)V" => retransform,
    "redefineClasses0(J[Ljava/lang/instrument/ClassDefinition;)V" => redefine_classes,
    "getAllLoadedClasses0(J)[Ljava/lang/Class;" => |t| loaded_classes(t, |_| true),
    "getInitiatedClasses0(JLjava/lang/ClassLoader;)[Ljava/lang/Class;" => initiated_classes,
    "getObjectSize0(JLjava/lang/Object;)J" => |t: &Running, (), (), object: Obj| {
        // SAFETY: a handle is current.
        Ok(unsafe { t.vm().heap.size_of(object.raw()) } as i64)
    },
    "appendToClassLoaderSearch0(JLjava/lang/String;Z)V" => |t, (), (), path: String, is_for_boot_loader| {
        if is_for_boot_loader { search::append_to_boot_loader(t, &path) } else { search::append_to_class_path(t, &path) }
    },
    "loadAgent0(Ljava/lang/String;)V" => |t, jar: String| start::start(t, &jar, None, Launch::WithItsJar),
});

fn set_native_prefixes(t: &Running, (): (), agent: i64, prefixes: Obj, is_retransforming: bool) -> JResult<()> {
    let list = if is_retransforming { Transformers::Retransforming } else { Transformers::Plain };
    let prefixes = prefixes.objects().flatten().map(Obj::text).collect();
    Agent::numbered(t, agent).set_native_prefixes(t, list, prefixes);
    Ok(())
}

fn retransform(t: &Running, (): (), (): (), classes: Obj) -> JResult<()> {
    let with_file = |mirror: Option<Obj>| {
        let class = modifiable(t, mirror)?;
        Ok((class, class.base_file().expect("a modifiable class has a file")))
    };
    let files = classes.objects().map(with_file).collect::<JResult<_>>()?;
    replace_all(t, files, Occasion::Retransforming)
}

fn redefine_classes(t: &Running, (): (), (): (), definitions: Obj) -> JResult<()> {
    let with_file = |definition: Option<Obj>| {
        let definition = definition.ok_or_else(|| t.throw_null_pointer())?;
        let file = definition.get::<Option<Obj>>("mClassFile").ok_or_else(|| t.throw_null_pointer())?;
        Ok((modifiable(t, definition.get("mClass"))?, Bytes::new(file.to_vec::<u8>())))
    };
    let files = definitions.objects().map(with_file).collect::<JResult<_>>()?;
    replace_all(t, files, Occasion::Redefining)
}

/// The handle of the mirror keeps the class loaded until the native returns.
fn modifiable(t: &Running, mirror: Option<Obj>) -> JResult<ClassRef> {
    let class = mirror.and_then(Obj::as_class).ok_or_else(|| t.throw_null_pointer())?;
    if redefine::is_modifiable(&class) {
        return Ok(class);
    }
    Err(t.throw("java/lang/instrument/UnmodifiableClassException", class.java_name()))
}

/// Transforms the files, and gives them to all of their classes or to none.
fn replace_all(t: &Running, files: Vec<(ClassRef, Bytes)>, occasion: fn(ClassRef) -> Occasion) -> JResult<()> {
    let prepare = |(class, file): (ClassRef, Bytes)| {
        t.scope(|t| {
            let protection_domain = t.mirror(class).get("protectionDomain");
            let subject = Subject { name: Some(&class.name), loader: class.loader, protection_domain };
            let transformed = agents::transform(t, &subject, occasion(class), file)?;
            redefine::prepare(t, class, transformed.file, transformed.base_file)
        })
    };
    redefine::commit(t, files.into_iter().map(prepare).collect::<JResult<_>>()?);
    Ok(())
}

fn initiated_classes<'t>(t: &'t Running, (): (), (): (), loader: Option<Obj>) -> JResult<Obj<'t>> {
    let loader = class::loader_of(t, loader)?;
    loaded_classes(t, |class| {
        let element = class.innermost();
        element.is_primitive() || loader.recorded(&element.name) == Some(element.to_ref())
    })
}

fn loaded_classes(t: &Running, is_wanted: impl Fn(ClassRef) -> bool) -> JResult<Obj<'_>> {
    // A class that lost a race for its name is in no loader's table.
    let is_usable =
        |class: ClassRef| class.is_array() || class.is_hidden || class.loader.recorded(&class.name) == Some(class);
    let classes = t.vm().classes.all().into_iter().filter(|&class| is_usable(class) && is_wanted(class));
    // The handles keep the classes from being unloaded while the array is allocated.
    let mirrors = Vec::from_iter(classes.map(|class| t.mirror(class)));
    instance::array(t, t.known().class, mirrors, Ok)
}
