//! Reflection on a DEX class some of whose members mention a class that is missing.
//!
//! ART resolves only the types of the members that are asked for. The class library lists all of a class's
//! members to find one. So the lists of a DEX class leave out what does not resolve, and the queries that would
//! fail on a device are intercepted, to resolve what they ask for first.

use bytecode::Access;
use vm::native::Binding;
use vm::{Class, ClassRef, Field, JResult, Method, Obj, Running, args, intercept, natives};

use super::members::type_in;

/// In force once there is DEX. Each passes its own index.
pub static INTERCEPTS: &[Binding] = natives!("java/lang/Class" {
    "getDeclaredFields()[Ljava/lang/reflect/Field;" => |t, this| all_fields(t, 0, this, Scope::Declared),
    "getFields()[Ljava/lang/reflect/Field;" => |t, this| all_fields(t, 1, this, Scope::Public),
    "getDeclaredField(Ljava/lang/String;)Ljava/lang/reflect/Field;" =>
        |t, this, name| one_field(t, 2, this, name, Scope::Declared),
    "getField(Ljava/lang/String;)Ljava/lang/reflect/Field;" =>
        |t, this, name| one_field(t, 3, this, name, Scope::Public),
    "getDeclaredMethods()[Ljava/lang/reflect/Method;" => |t, this| all_methods(t, 4, this),
    "getDeclaredMethod(Ljava/lang/String;[Ljava/lang/Class;)Ljava/lang/reflect/Method;" =>
        |t, this, name, types| one_method(t, 5, this, name, types, Scope::Declared),
    "getMethod(Ljava/lang/String;[Ljava/lang/Class;)Ljava/lang/reflect/Method;" =>
        |t, this, name, types| one_method(t, 6, this, name, types, Scope::Public),
});

/// Which members a query sees.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Declared,
    /// Inherited ones too.
    Public,
}

impl Scope {
    /// The DEX classes that a query on `class` searches, in its order.
    fn classes(self, class: ClassRef) -> impl Iterator<Item = ClassRef> {
        let all = class.lineage().chain(class.all_interfaces.clone());
        let count = if self == Scope::Declared { 1 } else { usize::MAX };
        all.take(count).filter(|class| class.is_dex())
    }

    fn fields(self, class: ClassRef) -> impl Iterator<Item = vm::FieldRef> {
        self.classes(class).flat_map(|class| class.field_refs()).filter(move |field| self.sees(field.access))
    }

    fn methods(self, class: ClassRef) -> impl Iterator<Item = vm::MethodRef> {
        let methods = self.classes(class).flat_map(|class| class.method_refs());
        methods.filter(move |method| self.sees(method.access) && !method.name.starts_with('<'))
    }

    fn sees(self, access: Access) -> bool {
        self == Scope::Declared || access.contains(Access::PUBLIC)
    }
}

/// For a DEX class, those of `items` for which `load` finds the types. For any other class, all.
pub(super) fn usable<T>(
    t: &Running,
    class: &Class,
    items: Vec<T>,
    load: impl Fn(&T) -> JResult<()>,
) -> JResult<Vec<T>> {
    if !class.is_dex() {
        return Ok(items);
    }
    let mut kept = Vec::new();
    for item in items {
        let try_loading = |t: &Running| match load(&item) {
            Ok(()) => Ok(true),
            Err(_) => t.catch_only("java/lang/LinkageError").map(|_| false),
        };
        if t.scope(try_loading)? {
            kept.push(item);
        }
    }
    Ok(kept)
}

/// Loads the classes of a method's parameters and result.
pub(super) fn load_types(t: &Running, method: &Method) -> JResult<()> {
    let mut types = bytecode::parameters(&method.descriptor).chain([bytecode::result(&method.descriptor)]);
    types.try_for_each(|descriptor| type_in(t, &method.holder, descriptor).map(drop))
}

fn load_type(t: &Running, field: &Field) -> JResult<()> {
    type_in(t, &field.holder, &field.descriptor).map(drop)
}

fn all_fields(t: &Running, index: usize, this: ClassRef, scope: Scope) -> JResult<Obj<'_>> {
    scope.fields(this).try_for_each(|field| load_type(t, &field))?;
    intercept::call_body(t, &INTERCEPTS[index], args![t.mirror(this)])
}

fn all_methods(t: &Running, index: usize, this: ClassRef) -> JResult<Obj<'_>> {
    Scope::Declared.methods(this).try_for_each(|method| load_types(t, &method))?;
    intercept::call_body(t, &INTERCEPTS[index], args![t.mirror(this)])
}

fn one_field<'t>(t: &'t Running, index: usize, this: ClassRef, name: Option<Obj>, scope: Scope) -> JResult<Obj<'t>> {
    let wanted = name.map(Obj::text);
    if let Some(field) = scope.fields(this).find(|field| Some(&*field.name) == wanted.as_deref()) {
        load_type(t, &field)?;
    }
    intercept::call_body(t, &INTERCEPTS[index], args![t.mirror(this), name])
}

/// A method that exists but for its result's class is reported by that, and not as absent.
fn one_method<'t>(
    t: &'t Running,
    index: usize,
    this: ClassRef,
    name: Option<Obj>,
    types: Option<Obj>,
    scope: Scope,
) -> JResult<Obj<'t>> {
    intercept::call_body(t, &INTERCEPTS[index], args![t.mirror(this), name, types]).or_else(|_| {
        let absence = t.catch_only("java/lang/NoSuchMethodException")?;
        let wanted = name.map(Obj::text);
        let classes = types.into_iter().flat_map(Obj::objects).map(|ty| ty.and_then(Obj::as_class));
        let given = Vec::from_iter(classes.map(|class| class.map(|class| class.descriptor())));
        let is_meant = |method: &vm::MethodRef| {
            Some(&*method.name) == wanted.as_deref()
                && bytecode::parameters(&method.descriptor).map(Some).eq(given.iter().map(Option::as_deref))
        };
        scope.methods(this).filter(is_meant).try_for_each(|method| load_types(t, &method))?;
        Err(t.throw_object(absence))
    })
}
