//! Resolution of symbolic references, with access control (JVMS 5.4.3, 5.4.4).
//!
//! The member functions here load nothing and run no Java, so the compiler uses them too. The one
//! thing that they may lack is a nest host; they then fail, and [`Thread::linking`] loads it and retries.

use bytecode::{Access, Format, InvokeKind, MemberRef};
use compiler::env::Dispatch;

use super::{Class, ClassRef, FieldRef, constraints};
use crate::method::source_form;
use crate::{JResult, Method, MethodRef, Obj, Root, Thread, Thrown};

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

    pub fn throw(&self, t: &Thread) -> Thrown {
        t.throw(self.class, &self.message)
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
    let (name, from) = (class.innermost().java_name(), from.java_name());
    Err(LinkError::illegal_access(format!("failed to access class {name} from class {from}")))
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

/// Resolves a field of `named` for an access by `user`.
pub fn link_field(
    user: &Method,
    named: ClassRef,
    member: &MemberRef,
    is_static: bool,
    is_write: bool,
) -> Result<FieldRef, LinkError> {
    let from = user.holder;
    let field = named.find_field(&member.name, &member.descriptor).ok_or_else(|| {
        let (class, ty) = (named.java_name(), bytecode::source_name(&member.descriptor));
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

/// Resolves a call from `from`. A signature-polymorphic method still needs [`crate::invoke`].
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
fn element_class(name: &str) -> Option<&str> {
    name.strip_prefix('[')?.trim_start_matches('[').strip_prefix('L')?.strip_suffix(';')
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

impl Class {
    fn format(&self) -> Format {
        self.definition().map_or(Format::Generated, |definition| definition.format)
    }

    pub fn is_dex(&self) -> bool {
        self.format() == Format::Dex
    }

    /// The VM's own classes are exempt from access control: it was applied to their ingredients.
    pub(super) fn is_generated(&self) -> bool {
        self.format() == Format::Generated
    }

    fn is_known_nestmate(&self, other: &Class) -> bool {
        let host = |class: &Class| {
            let is_own_host = class.definition().is_none_or(|definition| definition.relations.nest_host.is_none());
            class.nest_host.get().copied().or(is_own_host.then(|| ClassRef::new(class)))
        };
        // The library is trusted, which saves loading its hosts.
        (self.loader.is_boot() && other.loader.is_boot() && !self.is_hidden)
            || host(self).is_some_and(|mine| Some(mine) == host(other))
    }

    /// The host of this class's nest, which is the class itself if its claim does not hold.
    pub fn nest_host(&self, t: &Thread) -> JResult<ClassRef> {
        if let Some(&host) = self.nest_host.get() {
            return Ok(host);
        }
        let claimed = match self.definition().and_then(|definition| definition.relations.nest_host.as_ref()) {
            Some(name) => t.load_class(self.loader, name).map(Some).or_else(|_| {
                t.catch_only("java/lang/LinkageError")?;
                Ok(None)
            })?,
            None => None,
        };
        let is_confirmed = |host: &ClassRef| {
            host.is_in_package_of(self)
                && host.definition().is_some_and(|host| host.relations.nest_members.contains(&self.name))
        };
        Ok(*self.nest_host.get_or_init(|| claimed.filter(is_confirmed).unwrap_or(ClassRef::new(self))))
    }

    fn is_named(&self, name: &str) -> bool {
        self.definition().is_some_and(|definition| *definition.name == *name)
    }

    /// The class that `name` means in this one, which a hidden class may use for itself.
    pub fn load_named(&self, t: &Thread, name: &str) -> JResult<ClassRef> {
        if self.is_named(name) { Ok(ClassRef::new(self)) } else { t.load_class(self.loader, name) }
    }

    /// Like [`Class::resolve_class`], if that needs no loading and throws nothing.
    pub fn peek_class(&self, t: &Thread, name: &str) -> Option<ClassRef> {
        if let Some(element) = element_class(name) {
            self.peek_class(t, element)?;
        }
        let class = if self.is_named(name) { ClassRef::new(self) } else { self.loader.peek(t, name)? };
        let class = accessible_class(self, class).ok().filter(|class| self.has_module_access(class))?;
        self.settle(name, Ok(class)).ok()
    }

    /// Resolves a reference to a class. The first outcome, be it a class or a `LinkageError`, is that of
    /// every later attempt and of those under way (JVMS 5.4.3).
    pub fn resolve_class(&self, t: &Thread, name: &str) -> JResult<ClassRef> {
        let throw_again = |error: Root| t.throw_again(error.get(t).expect("a failure has its error"));
        let earlier = self.resolutions.lock().get(name).copied();
        if let Some(outcome) = earlier {
            return outcome.map_err(throw_again);
        }
        if let Some(element) = element_class(name) {
            self.resolve_class(t, element)?;
        }
        let resolve = || {
            let class = accessible_class(self, self.load_named(t, name)?).map_err(|error| error.throw(t))?;
            self.check_module_access(t, &class).map(|()| class)
        };
        if let Ok(class) = t.uninterrupted(true, resolve) {
            return self.settle(name, Ok(class)).map_err(throw_again);
        }
        let error = t.catch_only("java/lang/LinkageError")?;
        let own = self.keep(t, Some(error))?;
        self.settle(name, Err(own))
            .map_err(|first| if first == own { t.throw_object(error) } else { throw_again(first) })
    }

    /// Records how `name` resolved unless that is known already, and returns what counts.
    fn settle(&self, name: &str, outcome: Result<ClassRef, Root>) -> Result<ClassRef, Root> {
        let mut resolutions = self.resolutions.lock();
        if let Some(&first) = resolutions.get(name) {
            return first;
        }
        // A class that the boot loader has found cannot go missing for another thread.
        if outcome.is_err() || !self.loader.is_boot() {
            resolutions.insert(name.into(), outcome);
        }
        outcome
    }
}

impl Thread {
    /// Runs [`link_field`] or [`link_call`] for a member of `named`, and throws its error.
    pub fn linking<T>(&self, from: &Class, named: &Class, link: impl Fn() -> Result<T, LinkError>) -> JResult<T> {
        link().or_else(|_| {
            from.nest_host(self)?;
            named.lineage().try_for_each(|class| class.nest_host(self).map(drop))?;
            link().map_err(|error| error.throw(self))
        })
    }

    /// Throws a new error like one that resolution threw before.
    pub fn throw_again(&self, error: Obj) -> Thrown {
        let message = error.get::<Option<Obj>>("detailMessage").map(Obj::text);
        let class = if error.class().loader.is_boot() { error.class() } else { return self.throw_object(error) };
        self.new_exception(&class.name, message.as_deref()).map_or_else(
            |thrown| thrown,
            |copy| {
                if let Some(cause) = error.get::<Option<Obj>>("cause").filter(|&cause| cause != error) {
                    copy.set("cause", cause);
                }
                self.throw_object(copy)
            },
        )
    }
}
