//! Linking a class, which is verifying it (JVMS 5.4.1), and translating its methods to register code.
//!
//! Both are the front end's work. It asks about other classes through a `Hierarchy`, which may load them.

use std::sync::atomic::Ordering;

use bytecode::{Access, ClassDef, ClassError, ClassFacts, Code, Hierarchy, Op};

use super::{load_named, throw_error};
use crate::metadata::state::{LINKED, LOADED};
use crate::metadata::{ClassRef, Method, Translation};
use crate::program::instr::NO_REGISTER;
use crate::runtime::{JResult, Running, Thread};

/// Verifies the class and its supertypes. Threads that race each do the work.
pub fn link(t: &Running, class: ClassRef) -> JResult<()> {
    let Some(definition) = class.definition().filter(|_| !class.is_linked()) else { return Ok(()) };
    t.check_stacks()?;
    class.superclass.iter().chain(&class.interfaces).try_for_each(|&parent| link(t, parent))?;
    if !class.loader.is_boot() {
        // A large class takes milliseconds, for which a collection should not have to wait.
        with_hierarchy(t, class, |hierarchy| t.blocked(|| definition.body.verify(definition, hierarchy)))?;
        class.constrain_overrides().map_err(|error| t.throw_link_error(&error))?;
    }
    let _ = class.info().state.compare_exchange(LOADED, LINKED, Ordering::Release, Ordering::Relaxed);
    Ok(())
}

/// Verifies another definition of a linked class.
pub(crate) fn verify_as(t: &Running, class: ClassRef, definition: &ClassDef) -> JResult<()> {
    with_hierarchy(t, class, |hierarchy| t.blocked(|| definition.body.verify(definition, hierarchy)))
}

/// Translates a method, which has a body, if that has not been done.
pub(crate) fn translate<'m>(t: &Running, method: &'m Method) -> JResult<&'m Translation> {
    if let Some(translation) = method.translation.get() {
        return Ok(translation);
    }
    link(t, method.holder)?;
    with_hierarchy(t, method.holder, |hierarchy| Ok(adopt(t, method, register_code(method, hierarchy)?)))
}

/// Like [`translate`], unless the method has no body or translating it would load a class or fail.
pub(crate) fn translate_without_loading<'m>(t: &Running, method: &'m Method) -> Option<&'m Translation> {
    if let Some(translation) = method.translation.get() {
        return Some(translation);
    }
    let is_verified = method.holder.is_linked() || method.holder.loader.is_boot();
    let mut loaded = LoadedOnly { t, class: method.holder, has_missed: false };
    let code = is_verified.then(|| register_code(method, &mut loaded))?.ok()?;
    (!loaded.has_missed).then(|| adopt(t, method, code))
}

fn register_code(method: &Method, hierarchy: &mut dyn Hierarchy) -> Result<Code, ClassError> {
    let has_body = !method.is_native() && !method.is_abstract();
    let declared = method.declaration().filter(|_| has_body);
    let (class, index) = declared.ok_or_else(|| ClassError::Verify(format!("{method} has no code")))?;
    let mut code = class.body.translate(class, index, hierarchy)?;
    if method.is_stepped() {
        add_steps(&mut code);
    }
    if code.registers >= NO_REGISTER - 1 {
        return Err(ClassError::Verify(format!("{method} needs too many registers")));
    }
    Ok(code)
}

/// Threads may race to translate a method, and the first to finish wins.
fn adopt<'m>(t: &Running, method: &'m Method, code: Code) -> &'m Translation {
    method
        .translation
        .get_or_init(|| Box::new(Translation::new(method, code, t.known(), t.carrier().steering.cache_rows)))
}

/// Puts a `Nop` before each operation, where the interpreter will stop to report it.
fn add_steps(code: &mut Code) {
    code.resolve_labels(|pc| 2 * pc);
    code.handlers.iter_mut().for_each(|handler| (handler.start, handler.end) = (2 * handler.start, 2 * handler.end));
    code.ops = code.ops.iter().flat_map(|&op| [Op::Nop, op]).collect();
    code.offsets = code.offsets.iter().flat_map(|&offset| [offset; 2]).collect();
}

/// Runs a front end's check or translation, and throws what it reports.
fn with_hierarchy<T>(
    t: &Running,
    class: ClassRef,
    work: impl FnOnce(&mut (dyn Hierarchy + Send)) -> Result<T, ClassError>,
) -> JResult<T> {
    let outcome = work(&mut Verification { thread: t.thread(), class });
    if t.has_exception() && !matches!(outcome, Err(ClassError::Missing(_))) {
        t.catch()?;
    }
    outcome.map_err(|error| throw_error(t, &class.name, error))
}

/// Answers a verifier as the loader of `class` would, whether the thread is running or blocked. A failure to load stays
/// pending on the thread.
struct Verification<'t> {
    thread: &'t Thread,
    class: ClassRef,
}

impl Verification<'_> {
    fn ask<R>(&self, name: &str, question: impl FnOnce(ClassRef) -> R) -> Result<R, ClassError> {
        // A verifier may carry on after a class that it could not get.
        let load = |t: &Running| {
            t.has_exception().then(|| t.catch()).transpose()?;
            self.class.peek_class(&t.vm().classes, name).map_or_else(|| load_named(t, self.class, name), Ok)
        };
        self.thread.enter(|t| load(t).map(question)).map_err(|_| ClassError::Missing(name.into()))
    }
}

impl Hierarchy for Verification<'_> {
    fn class(&mut self, name: &str) -> Result<ClassFacts, ClassError> {
        let facts = |class: ClassRef| {
            // A stub may lack supertypes that the real class has. DEX can leave the question to a cast at run time.
            // But a handler for a class that is missing would be dropped.
            let is_exception = || class.lineage().any(|ancestor| &*ancestor.name == "java/lang/Throwable");
            let is_uncertain = self.class.is_dex() && class.is_stub() && !class.is_interface() && !is_exception();
            let superclass = class.superclass.map(|superclass| superclass.name.clone());
            (!is_uncertain).then_some(ClassFacts { superclass, is_interface: class.is_interface() })
        };
        self.ask(name, facts)?.ok_or_else(|| ClassError::Missing(name.into()))
    }

    fn is_foreign_protected(&mut self, class: &str, name: &str, descriptor: &str) -> Result<bool, ClassError> {
        self.ask(class, |class| {
            let member = if descriptor.starts_with('(') {
                class.find_method(name, descriptor).map(|method| (method.access, method.holder))
            } else {
                class.find_field(name, descriptor).map(|field| (field.access, field.holder))
            };
            member.is_some_and(|(access, holder)| {
                access.contains(Access::PROTECTED) && !holder.is_in_package_of(&self.class)
            })
        })
    }

    fn holder(&mut self, class: &str, name: &str, descriptor: &str) -> Result<Option<bytecode::Name>, ClassError> {
        self.ask(class, |class| class.holder_of(name, descriptor).map(|holder| holder.name.clone()))
    }
}

/// Answers a front end for as long as that needs no loading.
struct LoadedOnly<'t> {
    t: &'t Running,
    class: ClassRef,
    has_missed: bool,
}

impl LoadedOnly<'_> {
    fn verification(&mut self, name: &str) -> Result<Verification<'_>, ClassError> {
        self.has_missed |= self.class.peek_class(&self.t.vm().classes, name).is_none();
        let verification = Verification { thread: self.t.thread(), class: self.class };
        if self.has_missed { Err(ClassError::Missing(name.into())) } else { Ok(verification) }
    }
}

impl Hierarchy for LoadedOnly<'_> {
    fn class(&mut self, name: &str) -> Result<ClassFacts, ClassError> {
        self.verification(name)?.class(name)
    }

    fn is_foreign_protected(&mut self, class: &str, name: &str, descriptor: &str) -> Result<bool, ClassError> {
        self.verification(class)?.is_foreign_protected(class, name, descriptor)
    }

    fn holder(&mut self, class: &str, name: &str, descriptor: &str) -> Result<Option<bytecode::Name>, ClassError> {
        self.verification(class)?.holder(class, name, descriptor)
    }
}
