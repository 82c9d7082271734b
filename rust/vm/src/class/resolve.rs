//! Resolving the references of a class (JVMS 5.4.3), where that loads others. `metadata::access` has the rules.

use super::modules::check_module_access;
use super::{library, load};
use crate::keep;
use crate::metadata::{ClassRef, LinkError, Root, accessible_class, element_class};
use crate::object::Obj;
use crate::runtime::{JResult, Running, Thrown};

/// Resolves a reference to a class. The first outcome, be it a class or a `LinkageError`, is that of
/// every later attempt and of those under way (JVMS 5.4.3).
pub fn resolve(t: &Running, from: ClassRef, name: &str) -> JResult<ClassRef> {
    let fail_again = |error: Root| throw_again(t, t.root(error).expect("a failure has its error"));
    let earlier = from.linkage.classes.lock().get(name).copied();
    if let Some(outcome) = earlier {
        return outcome.map_err(fail_again);
    }
    if let Some(element) = element_class(name) {
        resolve(t, from, element)?;
    }
    let attempt = || {
        let class = accessible_class(&from, load_named(t, from, name)?).map_err(|error| t.throw_link_error(&error))?;
        check_module_access(t, from, class).map(|()| class)
    };
    if let Ok(class) = t.uninterrupted(true, attempt) {
        return from.settle(name, Ok(class)).map_err(fail_again);
    }
    let error = t.catch_only("java/lang/LinkageError")?;
    // The error advises a stub, which must then take effect.
    if t.vm().classes.advice.get().is_some_and(|advise| advise(name).is_some()) {
        return Err(t.throw_object(error));
    }
    let own = keep::with_class(t, from, Some(error))?;
    from.settle(name, Err(own)).map_err(|first| if first == own { t.throw_object(error) } else { fail_again(first) })
}

/// The class that `name` means in this one, which a hidden class may use for itself.
pub fn load_named(t: &Running, from: ClassRef, name: &str) -> JResult<ClassRef> {
    if from.is_named(name) { Ok(from) } else { load(t, from.loader, name) }
}

/// The host of this class's nest, which is the class itself if its claim does not hold.
pub fn nest_host(t: &Running, class: ClassRef) -> JResult<ClassRef> {
    if let Some(&host) = class.linkage.nest_host.get() {
        return Ok(host);
    }
    let claimed = match class.definition().and_then(|definition| definition.relations.nest_host.as_ref()) {
        Some(name) => load(t, class.loader, name).map(Some).or_else(|_| {
            t.catch_only("java/lang/LinkageError")?;
            Ok(None)
        })?,
        None => None,
    };
    let is_confirmed = |host: &ClassRef| {
        host.is_in_package_of(&class)
            && host.definition().is_some_and(|host| host.relations.nest_members.contains(&class.name))
    };
    Ok(*class.linkage.nest_host.get_or_init(|| claimed.filter(is_confirmed).unwrap_or(class)))
}

/// Runs [`link_field`](crate::link_field) or [`link_call`](crate::link_call) for a member of `named`, and throws its
/// error. Those load nothing, so after a first failure this loads the nest hosts and tries again.
pub fn link_member<T>(
    t: &Running,
    from: ClassRef,
    named: ClassRef,
    link: impl Fn() -> Result<T, LinkError>,
) -> JResult<T> {
    link().or_else(|_| {
        nest_host(t, from)?;
        named.lineage().try_for_each(|class| nest_host(t, class).map(drop))?;
        link().map_err(|error| t.throw_link_error(&error))
    })
}

/// Throws a new error like one that resolution threw before.
pub fn throw_again(t: &Running, error: Obj) -> Thrown {
    let message = error.get::<Option<Obj>>("detailMessage").map(Obj::text);
    let class = error.class();
    // Only the library's errors are known to have a constructor for a message.
    if !class.loader.is_boot() {
        return t.throw_object(error);
    }
    let copy = match library::new_exception(t, &class.name, message.as_deref()) {
        Ok(copy) => copy,
        Err(thrown) => return thrown,
    };
    // An error that is its own cause has none.
    if let Some(cause) = error.get::<Option<Obj>>("cause").filter(|&cause| cause != error) {
        copy.set("cause", cause);
    }
    t.throw_object(copy)
}
