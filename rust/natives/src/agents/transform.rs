//! Passing a class file through the transformers of all agents.

use bytecode::Bytes;
use vm::{ClassRef, JResult, LoaderRef, Obj, Running, args, array, call, class, library, package_of, string};

use super::{Agent, Transformers};

/// The class whose file it is.
pub struct Subject<'a> {
    /// In internal form. Whoever defines a class need not say.
    pub name: Option<&'a str>,
    pub loader: LoaderRef,
    pub protection_domain: Option<Obj<'a>>,
}

#[derive(Clone, Copy)]
pub enum Occasion {
    Loading,
    Redefining(ClassRef),
    /// The file has been through the plain transformers already.
    Retransforming(ClassRef),
}

pub struct Transformed {
    pub file: Bytes,
    /// The file as it was before the retransforming transformers.
    pub base_file: Bytes,
    /// Whether any transformer gave a file.
    pub is_changed: bool,
}

impl Transformed {
    pub(super) fn untouched(file: Bytes) -> Transformed {
        Transformed { base_file: file.clone(), file, is_changed: false }
    }
}

/// What a transformer throws is dropped, and the file goes on as it was.
pub fn transform(t: &Running, subject: &Subject, occasion: Occasion, file: Bytes) -> JResult<Transformed> {
    let mut outcome = Transformed::untouched(file);
    // The VM also loads classes on threads of its own, and while it throws. No Java can run there.
    if t.has_exception() || t.scope(|t| t.object().is_none()) {
        return Ok(outcome);
    }
    let lists = match occasion {
        Occasion::Retransforming(_) => &[Transformers::Retransforming][..],
        _ => &[Transformers::Plain, Transformers::Retransforming],
    };
    let agents = Agent::all(t);
    for &list in lists {
        outcome.base_file = outcome.file.clone();
        for agent in agents.iter().filter(|agent| agent.has_transformers(list)) {
            let Some(_inside) = Inside::enter(t, agent) else { continue };
            let attempt = |t: &Running| {
                call_transformers(t, agent, list, subject, occasion, &outcome.file).or_else(|_| t.catch().map(|_| None))
            };
            if let Some(file) = t.scope(attempt)? {
                outcome.file = file;
                outcome.is_changed = true;
            }
        }
    }
    Ok(outcome)
}

fn call_transformers(
    t: &Running,
    agent: &Agent,
    list: Transformers,
    subject: &Subject,
    occasion: Occasion,
    file: &[u8],
) -> JResult<Option<Bytes>> {
    const TRANSFORM: &str = "transform(Ljava/lang/Module;Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/lang/Class;\
                             Ljava/security/ProtectionDomain;[BZ)[B";
    let module = subject.name.and_then(|name| class::named_module(t, subject.loader, package_of(name)));
    let redefined = match occasion {
        Occasion::Loading => None,
        Occasion::Redefining(class) | Occasion::Retransforming(class) => Some(t.mirror(class)),
    };
    let arguments = args![
        module,
        t.loader_object(subject.loader),
        subject.name.map(|name| string::new(t, name)).transpose()?,
        redefined,
        subject.protection_domain,
        array::of(t, file)?,
        list == Transformers::Retransforming,
    ];
    let instrumentation = t.root(agent.instrumentation).expect("an agent has its object");
    let Some(result) = call::on::<Option<Obj>>(t, instrumentation, TRANSFORM, arguments)? else { return Ok(None) };
    // The new code may call the agent's own classes, which are in unnamed modules.
    if let Some(module) = module {
        let signature = "transformedByAgent(Ljava/lang/Module;)V";
        library::call_static::<()>(t, "jdk/internal/module/Modules", signature, args![module])?;
    }
    Ok(Some(Bytes::new(result.to_vec::<u8>())))
}

/// Marks a thread as inside an agent's transformers, until it is dropped.
struct Inside<'a> {
    agent: &'a Agent,
    thread: u32,
}

impl Inside<'_> {
    /// `None` if the thread is inside already.
    fn enter<'a>(t: &Running, agent: &'a Agent) -> Option<Inside<'a>> {
        let mut threads = agent.busy_threads.lock();
        if threads.contains(&t.id()) {
            return None;
        }
        threads.push(t.id());
        Some(Inside { agent, thread: t.id() })
    }
}

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        self.agent.busy_threads.lock().retain(|&thread| thread != self.thread);
    }
}
