//! Access between modules (JVMS 5.4.4): a class may use a public one of another module only if its
//! own module reads that one, and that one exports the package to it.
//!
//! The library's `Module` objects know both, so the VM asks them, unless a class in an unnamed module
//! uses a package that is exported to all. Neither right is ever taken back, so each answer of yes is
//! remembered. The library's own classes are trusted.

use super::{Class, LinkError};
use crate::{JResult, Obj, Thread, args};

/// A module's right to a package of another, as two addresses that stand for them in its loader.
pub(super) type Grant = (usize, usize);

impl Class {
    /// What this class needs in order to use `other`, if it needs anything.
    fn needed_grant(&self, other: &Class) -> Option<Grant> {
        if self.is_library || self.is_generated() || other.innermost().is_primitive() {
            return None;
        }
        let [own, theirs] = [self, other].map(|class| class.loader.named_package(class.package()));
        let [own_module, their_module] = [&own, &theirs].map(|package| Some(package.as_ref()?.1.address()));
        // An unnamed module reads every module, and exports everything.
        let is_public = own.is_none() && other.loader.exported.lock().contains(other.package());
        (own_module != their_module && !is_public).then(|| {
            (own_module.unwrap_or(0), theirs.map_or(other.loader.address(), |(name, _)| name.as_ptr() as usize))
        })
    }

    /// Whether [`Class::check_module_access`] is certain to pass, which takes no Java to tell.
    pub(super) fn has_module_access(&self, other: &Class) -> bool {
        self.needed_grant(other).is_none_or(|grant| self.loader.grants.lock().contains(&grant))
    }

    /// Throws `IllegalAccessError` unless this class's module may use `other`.
    pub(super) fn check_module_access(&self, t: &Thread, other: &Class) -> JResult<()> {
        let Some(grant) = self.needed_grant(other).filter(|grant| !self.loader.grants.lock().contains(grant)) else {
            return Ok(());
        };
        t.scope(|t| {
            let Some((own, theirs)) = self.module(t).zip(other.module(t)) else { return Ok(()) };
            let package = other.package().replace('/', ".");
            let can_read: bool = own.call("canRead(Ljava/lang/Module;)Z", args![theirs])?;
            if can_read
                && theirs.call("isExported(Ljava/lang/String;Ljava/lang/Module;)Z", args![t.string(&package)?, own])?
            {
                self.loader.grants.lock().insert(grant);
                return Ok(());
            }
            let [own, theirs] = [own, theirs].map(describe);
            let reason = if can_read {
                format!("{theirs} does not export {package} to {own}")
            } else {
                format!("{own} does not read {theirs}")
            };
            let (name, other) = (self.java_name(), other.innermost().java_name());
            let message = format!("class {name} (in {own}) cannot access class {other} (in {theirs}) because {reason}");
            Err(LinkError::illegal_access(message).throw(t))
        })
    }
}

fn describe(module: Obj) -> String {
    match module.get::<Option<Obj>>("name") {
        Some(name) => format!("module {}", name.text()),
        None => format!("unnamed module @{:#x}", module.identity_hash()),
    }
}
