//! Android's framework, as far as an app lacks it: placeholders for supertypes, a count of what was missed, and the
//! classes that stay ours when a JAR of the real framework is on the class path.
//!
//! The host makes the placeholders, which are stubs that have no Python class yet.

use std::collections::BTreeMap;

use bytecode::{ClassDef, MemberRef};
use vm::class::{self, Definition};
use vm::{ClassRef, JResult, LoaderRef, Lock, Need, Obj, Running, Thrown, args, call, string};

/// The real ones need a device.
const REPLACED: &[&str] = &[
    "android/content/Context",
    "android/content/SharedPreferences",
    "android/content/SharedPreferences$Editor",
    "android/content/pm/ApplicationInfo",
    "android/content/pm/PackageInfo",
    "android/content/pm/PackageManager",
    "android/content/pm/Signature",
    "android/content/pm/SigningInfo",
    "android/content/res/AssetManager",
    "android/content/res/Resources",
    "android/os/Build",
    "android/os/Build$VERSION",
    "android/os/SystemClock",
    "android/os/SystemProperties",
    "android/util/Log",
    "dalvik/system/BaseDexClassLoader",
    "dalvik/system/DexClassLoader",
    "dalvik/system/InMemoryDexClassLoader",
    "dalvik/system/PathClassLoader",
    "dalvik/system/VMRuntime",
];

/// The name has dots or slashes.
pub(super) fn is_framework(name: &str) -> bool {
    matches!(name.split_once(['.', '/']), Some(("android" | "dalvik", _)))
}

pub(super) fn advice(name: &str) -> Option<&'static str> {
    is_framework(name).then_some("(not among tierup's Android classes: define it with vm.stub)")
}

/// Whether we have our own class of this internal name, and the class path's comes from a JAR of the framework.
pub(super) fn is_replaced(t: &Running, loader: Obj, name: &str) -> JResult<bool> {
    let Some(search_path) = loader.get::<Option<Obj>>("ucp").filter(|_| REPLACED.contains(&name)) else {
        return Ok(false);
    };
    let origin = |name: &str| -> JResult<Option<Obj>> {
        let file = string::new(t, &format!("{name}.class"))?;
        let signature = "getResource(Ljava/lang/String;)Ljdk/internal/loader/Resource;";
        let resource: Option<Obj> = call::on(t, search_path, signature, args![file])?;
        resource.map_or(Ok(None), |resource| call::on(t, resource, "getCodeSourceURL()Ljava/net/URL;", &[]))
    };
    // No app and no library has this one.
    let framework = origin("android/app/Activity")?;
    Ok(framework.is_some() && framework == origin(name)?)
}

/// Defines a class, and first a placeholder for each of its supertypes that the framework would have.
pub(super) fn with_supertypes(
    t: &Running,
    class: ClassDef,
    how: Definition,
    is_own: impl Fn(&str) -> bool,
) -> JResult<ClassRef> {
    let superclass = class.superclass.iter().map(|name| (name, Need::Superclass));
    let interfaces = class.interfaces.iter().map(|name| (name, Need::Interface));
    // Those that the app has itself are left to `define`, which notices a class that is its own ancestor.
    for (name, need) in superclass.chain(interfaces).filter(|(name, _)| is_framework(name) && !is_own(name)) {
        if !can_find(t, how.loader, name)? {
            t.vm().config.host.supply_class(t, name, need)?;
        }
    }
    class::define(t, class, how)
}

/// Whether a loader has a class. Any failure but its absence is thrown.
pub(super) fn can_find(t: &Running, loader: LoaderRef, name: &str) -> JResult<bool> {
    class::load(t, loader, name)
        .map(|_| true)
        .or_else(|_| t.catch_only("java/lang/NoClassDefFoundError").map(|_| false))
}

#[derive(Default)]
struct Missing(Lock<BTreeMap<String, u64>>);

pub(super) fn note_missing(t: &Running, name: &str) {
    *t.vm().extension::<Missing>().0.lock().entry(name.to_owned()).or_default() += 1;
}

/// Each absent class or member that was asked for, and how often.
pub fn missing(t: &Running) -> Vec<(String, u64)> {
    t.vm().extension::<Missing>().0.lock().clone().into_iter().collect()
}

/// If the class is the framework's, counts its absent member, and returns what to say after that member's name.
pub fn note_absent_member(t: &Running, class: ClassRef, member: &str) -> Option<String> {
    is_framework(&class.name).then(|| {
        note_missing(t, member);
        format!(
            "is not in its stub, or in tierup's Android classes: give it with vm.stub(\"{}\", ...)",
            class.java_name()
        )
    })
}

/// Adds to an error that is in flight, if it is about a member that a class of the framework may lack.
pub fn explain_absent_member(t: &Running, named: ClassRef, member: &MemberRef, thrown: Thrown) -> Thrown {
    let Some(class) = named.lineage().find(|class| is_framework(&class.name)) else { return thrown };
    let explain = || {
        let is_method = member.descriptor.starts_with('(');
        let error =
            t.catch_only(if is_method { "java/lang/NoSuchMethodError" } else { "java/lang/NoSuchFieldError" })?;
        let name = MemberRef { class: class.name.clone(), ..member.clone() }.to_string();
        let advice = note_absent_member(t, class, &name).unwrap_or_default();
        error.set("detailMessage", string::new(t, &format!("{name} {advice}"))?);
        JResult::Ok(t.throw_object(error))
    };
    explain().unwrap_or_else(|thrown| thrown)
}
