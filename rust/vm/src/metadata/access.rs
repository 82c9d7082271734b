//! Resolution of symbolic references, with access control (JVMS 5.4.3, 5.4.4).
//!
//! Nothing here loads a class or runs Java, so the compiler uses it too. The one thing that the functions for members
//! may lack is a nest host. They then fail, and `class::link_member` loads it and tries again.

use bytecode::{Access, Format, InvokeKind, MemberRef};
use compiler::env::Dispatch;

use super::loader::Grant;
use super::method::source_form;
use super::{Class, ClassRef, Classes, FieldRef, Method, MethodRef, Root, constraints};

/// A `LinkageError` that has not been thrown.
#[derive(Clone, Debug)]
pub struct LinkError {
    pub class: &'static str,
    pub message: String,
}

impl LinkError {
    pub fn incompatible(message: String) -> LinkError {
        LinkError { class: "java/lang/IncompatibleClassChangeError", message }
    }

    pub fn illegal_access(message: String) -> LinkError {
        LinkError { class: "java/lang/IllegalAccessError", message }
    }

    pub fn abstract_method(receiver: &Class, method: &Method) -> LinkError {
        let kind = if method.holder.is_interface() { "interface" } else { "abstract class" };
        let declaration = source_form("", &method.name, &method.descriptor).replacen(" .", " ", 1);
        let message = format!(
            "Receiver class {} does not define or inherit an implementation of the resolved method \
             'abstract {declaration}' of {kind} {}.",
            receiver.java_name(),
            method.holder.java_name()
        );
        LinkError { class: "java/lang/AbstractMethodError", message }
    }
}

/// A resolved call.
#[derive(Clone, Copy)]
pub struct Target {
    pub method: MethodRef,
    pub dispatch: Dispatch,
    /// The class that the call names.
    pub named: ClassRef,
    /// An extra last argument.
    pub appendix: Option<Root>,
}

impl Target {
    /// An ordinary call of `method`, by the receiver's class if it can be overridden.
    pub fn of(method: MethodRef, named: ClassRef) -> Target {
        let is_final = (method.access | method.holder.access).contains(Access::FINAL);
        let dispatch = match method.table_index {
            _ if method.is_static() => Dispatch::Static,
            Some(index) if method.holder.is_interface() => Dispatch::Interface(index),
            Some(index) if !is_final => Dispatch::Virtual(index),
            _ => Dispatch::Direct,
        };
        Target { method, dispatch, named, appendix: None }
    }
}

pub fn accessible_class(from: &Class, class: ClassRef) -> Result<ClassRef, LinkError> {
    if class.access.contains(Access::PUBLIC) || class.is_in_package_of(from) || from.is_generated() {
        return Ok(class);
    }
    let name = class.innermost().java_name();
    let from = from.java_name();
    Err(LinkError::illegal_access(format!("failed to access class {name} from class {from}")))
}

/// What an operation does with a field.
#[derive(Clone, Copy)]
pub struct FieldAccess {
    pub is_static: bool,
    pub is_write: bool,
}

/// Resolves a field of `named` for an access by `user`.
pub fn link_field(
    user: &Method,
    named: ClassRef,
    member: &MemberRef,
    FieldAccess { is_static, is_write }: FieldAccess,
) -> Result<FieldRef, LinkError> {
    let from = user.holder;
    let field = named.find_field(&member.name, &member.descriptor).ok_or_else(|| {
        let class = named.java_name();
        let ty = bytecode::source_name(&member.descriptor);
        let message = format!("Class {class} does not have member field '{ty} {}'", member.name);
        LinkError { class: "java/lang/NoSuchFieldError", message }
    })?;
    let name = || format!("field {}.{}", field.holder.java_name(), field.name);
    check_access(&from, &named, &field.holder, field.access, name)?;
    constraints::share([&from, &field.holder], &field.descriptor, name)?;
    let kind = if is_static { "static" } else { "non-static" };
    if field.is_static() != is_static {
        return Err(LinkError::incompatible(format!("Expected {kind} {}", name())));
    }
    if is_write && field.access.contains(Access::FINAL) {
        let is_strict = matches!(from.format(), Format::ClassFile { major: 53.., .. });
        let initializer = if is_static { "<clinit>" } else { "<init>" };
        let origin = if field.holder != from {
            format!("class ({}) than the field's declaring class", from.java_name())
        } else if is_strict && *user.name != *initializer {
            format!("method ({}) than the initializer method {initializer} ", user.name)
        } else {
            return Ok(field);
        };
        let message = format!("Update to {kind} final {} attempted from a different {origin}", name());
        return Err(LinkError::illegal_access(message));
    }
    Ok(field)
}

/// Resolves a call from `from`. A signature-polymorphic method still needs `invoke::link_polymorphic`.
pub fn link_call(from: &Class, named: ClassRef, member: &MemberRef, kind: InvokeKind) -> Result<Target, LinkError> {
    let expects_interface = match kind {
        InvokeKind::Interface => Some(true),
        InvokeKind::Virtual => Some(false),
        _ => member.interface,
    };
    if expects_interface.is_some_and(|expected| expected != named.is_interface()) {
        let (found, expected) = if named.is_interface() { ("interface", "class") } else { ("class", "interface") };
        return Err(LinkError::incompatible(format!(
            "Found {found} {}, but {expected} was expected",
            named.java_name()
        )));
    }
    let quoted = || format!("'{}'", source_form(&named.java_name(), &member.name, &member.descriptor));
    let method = if &*member.name == "<init>" {
        find_constructor(from, named, member)
    } else {
        named.find_method(&member.name, &member.descriptor).or_else(|| named.stub_method(member, kind))
    };
    let method = method.ok_or_else(|| LinkError { class: "java/lang/NoSuchMethodError", message: quoted() })?;
    if !(named.is_array() && &*member.name == "clone") {
        check_access(from, &named, &method.holder, method.access, || format!("method '{}'", method.source_form()))?;
    }
    constraints::share([from, &method.holder], &method.descriptor, || format!("method {}", quoted()))?;
    if method.is_static() != (kind == InvokeKind::Static) {
        let expected = if method.is_static() { "Expecting non-static" } else { "Expected static" };
        return Err(LinkError::incompatible(format!("{expected} method {}", quoted())));
    }
    if kind == InvokeKind::Interface && from.is_dex() && method.holder.is_interface() {
        // ART asks only that the receiver have the interface that declares the method.
        return Ok(Target::of(method, method.holder));
    }
    if kind != InvokeKind::Special {
        return Ok(Target::of(method, named));
    }
    let is_super_call = method.is_virtual() && !named.is_interface() && !std::ptr::eq(&*named, from);
    let start = from.superclass.filter(|superclass| is_super_call && superclass.is_subtype_of(&named));
    let overrider = start.and_then(|start| start.find_method(&member.name, &member.descriptor));
    let method = overrider.filter(|method| !method.is_static()).unwrap_or(method);
    Ok(Target { method, dispatch: Dispatch::Direct, named, appendix: None })
}

/// For the name of an array class, that of its innermost element if that is a class. The array resolves only
/// if that does.
pub(crate) fn element_class(name: &str) -> Option<&str> {
    name.strip_prefix('[')?.trim_start_matches('[').strip_prefix('L')?.strip_suffix(';')
}

impl Class {
    fn format(&self) -> Format {
        self.definition().map_or(Format::Generated, |definition| definition.format)
    }

    pub fn is_dex(&self) -> bool {
        self.format() == Format::Dex
    }

    /// The VM's own classes are exempt from access control: it was applied to their ingredients.
    pub(crate) fn is_generated(&self) -> bool {
        self.format() == Format::Generated
    }

    fn is_known_nestmate(&self, other: &Class) -> bool {
        let host = |class: &Class| {
            let is_own_host = class.definition().is_none_or(|definition| definition.relations.nest_host.is_none());
            class.linkage.nest_host.get().copied().or(is_own_host.then(|| ClassRef::new(class)))
        };
        // The library is trusted, which saves loading its hosts.
        (self.loader.is_boot() && other.loader.is_boot() && !self.is_hidden)
            || host(self).is_some_and(|mine| Some(mine) == host(other))
    }

    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.definition().is_some_and(|definition| *definition.name == *name)
    }

    /// What resolving the name of a class gives, if that needs no loading and throws nothing.
    pub fn peek_class(&self, classes: &Classes, name: &str) -> Option<ClassRef> {
        if let Some(settled) = self.linkage.classes.lock().get(name) {
            return settled.ok();
        }
        if let Some(element) = element_class(name) {
            self.peek_class(classes, element)?;
        }
        let class = if self.is_named(name) { ClassRef::new(self) } else { self.loader.peek(classes, name)? };
        let class = accessible_class(self, class).ok().filter(|class| self.has_module_access(class))?;
        self.settle(name, Ok(class)).ok()
    }

    /// Records how `name` resolved unless that is known already, and returns what counts.
    pub(crate) fn settle(&self, name: &str, outcome: Result<ClassRef, Root>) -> Result<ClassRef, Root> {
        let mut resolutions = self.linkage.classes.lock();
        if let Some(&first) = resolutions.get(name) {
            return first;
        }
        // A class that the boot loader has found cannot go missing for another thread.
        if outcome.is_err() || !self.loader.is_boot() {
            resolutions.insert(name.into(), outcome);
        }
        outcome
    }

    /// What this class needs in order to use `other`, if it needs anything.
    pub(crate) fn needed_grant(&self, other: &Class) -> Option<Grant> {
        if self.is_library || self.is_generated() || other.innermost().is_primitive() {
            return None;
        }
        let [own, theirs] = [self, other].map(|class| class.loader.named_package(class.package()));
        let [own_module, their_module] = [&own, &theirs].map(|package| Some(package.as_ref()?.1.address()));
        // An unnamed module reads every module, and exports everything.
        let is_public = own.is_none() && other.loader.exported.lock().contains(other.package());
        (own_module != their_module && !is_public).then(|| {
            let package = theirs.map_or(other.loader.address(), |(name, _)| name.as_ptr() as usize);
            Grant { module: own_module.unwrap_or(0), package }
        })
    }

    /// Whether the check of access between modules is certain to pass, which takes no Java to tell.
    pub(super) fn has_module_access(&self, other: &Class) -> bool {
        self.needed_grant(other).is_none_or(|grant| self.loader.grants.lock().contains(&grant))
    }
}

fn check_access(
    from: &Class,
    named: &Class,
    holder: &Class,
    access: Access,
    member: impl FnOnce() -> String,
) -> Result<(), LinkError> {
    let in_hierarchy = || {
        // ART does not ask which class the reference names.
        let is_related = from.is_dex() || named.is_subtype_of(from) || from.is_subtype_of(named);
        from.is_subtype_of(holder) && (access.contains(Access::STATIC) || is_related)
    };
    let is_allowed = if access.contains(Access::PUBLIC) || std::ptr::eq(from, holder) || from.is_generated() {
        true
    } else if access.contains(Access::PRIVATE) {
        // DEX keeps nests only when asked to, while its accesses still assume them.
        from.is_known_nestmate(holder) || (from.is_dex() && holder.is_in_package_of(from))
    } else {
        holder.is_in_package_of(from) || (access.contains(Access::PROTECTED) && in_hierarchy())
    };
    if is_allowed {
        return Ok(());
    }
    let visibility = match () {
        () if access.contains(Access::PRIVATE) => "private ",
        () if access.contains(Access::PROTECTED) => "protected ",
        () => "",
    };
    Err(LinkError::illegal_access(format!("class {} tried to access {visibility}{}", from.java_name(), member())))
}

/// In DEX a constructor is inherited as any other method is. But the class library's own are never passed
/// over, since natives rely on what they set up.
fn find_constructor(from: &Class, named: ClassRef, member: &MemberRef) -> Option<MethodRef> {
    for class in named.lineage() {
        if let Some(constructor) = class.declared_method(&member.name, &member.descriptor) {
            return Some(constructor);
        } else if class.is_stub() {
            return class.stub_method(member, InvokeKind::Special);
        } else if !from.is_dex() || class.is_library || class.is_interface() {
            break;
        }
    }
    None
}
