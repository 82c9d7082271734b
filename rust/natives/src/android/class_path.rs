//! DEX on the application's class path.
//!
//! The library's own class path holds every entry, so it serves class files and resources as ever.
//! Only its search for a class is intercepted: the first entry that has the class wins, whatever its
//! format, then comes the Android layer, and last what the host has of the framework.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use dex::Container;
use vm::class::{self, Definition};
use vm::native::Binding;
use vm::{ClassRef, JResult, Lock, Need, Obj, Root, Running, args, call, intercept, keep, library, natives, string};

use super::framework::{self, advice};
use super::{ciphers, define, providers, resources};
use crate::lang::partial;

/// The one class of the layer that has natives, and so belongs to the boot loader.
const BRIDGE: &str = "tierup/android/Dex";

static SEARCH: &[Binding] = natives!("jdk/internal/loader/BuiltinClassLoader" {
    "findClassOnClassPathOrNull(Ljava/lang/String;)Ljava/lang/Class;" => search,
});

struct Entry {
    container: Container,
    url: Root,
    domain: Root,
    /// Whether this entry or an earlier one has class files.
    can_be_shadowed: bool,
}

#[derive(Default)]
struct ClassPath {
    entries: Lock<Vec<Arc<Entry>>>,
    has_class_files: AtomicBool,
    layer: OnceLock<Container>,
}

/// Records an entry that the application's loader has been given. Call it for all entries, in order.
pub fn add_to_class_path(t: &Running, path: &str, container: Container) -> JResult<()> {
    let class_path = t.vm().extension::<ClassPath>();
    // A JAR with no code of its own may name others in its manifest.
    let has_class_files = container.has_class_files || container.files.is_empty();
    let can_be_shadowed = class_path.has_class_files.fetch_or(has_class_files, Ordering::Relaxed) || has_class_files;
    if class_path.layer.get().is_some() {
        class::forget_dex_members(t);
    }
    if container.files.is_empty() {
        return Ok(());
    }
    resources::make_readable(t, &container)?;
    let record = library::system_loader(t)?;
    let loader = t.loader_object(record).ok_or_else(|| t.throw_null_pointer())?;
    let to_url = "toFileURL(Ljava/lang/String;)Ljava/net/URL;";
    let url: Obj = library::call_static(t, "jdk/internal/loader/URLClassPath", to_url, args![string::new(t, path)?])?;
    let signature = "(Ljava/net/URL;[Ljava/security/CodeSigner;)V";
    let source = library::construct(t, "java/security/CodeSource", signature, args![url, None::<Obj>])?;
    let domain = call::on(
        t,
        loader,
        "getProtectionDomain(Ljava/security/CodeSource;)Ljava/security/ProtectionDomain;",
        args![source],
    )?;
    let url = keep::with_loader(t, record, Some(url))?;
    let domain = keep::with_loader(t, record, domain)?;
    class_path.entries.lock().push(Arc::new(Entry { container, url, domain, can_be_shadowed }));
    if class_path.layer.get().is_none() { activate(t, &class_path) } else { Ok(()) }
}

fn activate(t: &Running, class_path: &ClassPath) -> JResult<()> {
    let layer = super::layer();
    let bridge = layer.find_class(BRIDGE).and_then(Result::ok).expect("the layer has its bridge");
    if class_path.layer.set(layer).is_ok() {
        class::define(t, bridge, Definition::new(t.vm().classes.boot_loader()))?;
        t.vm().classes.advice.get_or_init(|| advice);
        let bindings = [SEARCH, ciphers::INTERCEPTS, partial::INTERCEPTS];
        bindings.into_iter().flatten().try_for_each(|binding| intercept::bind(t, binding))?;
        providers::install(t)?;
    }
    Ok(())
}

fn search<'t>(t: &'t Running, loader: Obj<'t>, name: Obj<'t>) -> JResult<Option<ClassRef>> {
    let class_path = t.vm().extension::<ClassPath>();
    let text = name.text();
    let internal = text.replace('.', "/");
    let entry = class_path.entries.lock().iter().find(|entry| entry.container.has_class(&internal)).cloned();
    if let Some(entry) = entry
        && !is_shadowed(t, loader, &entry, &internal)?
    {
        return define(t, &entry.container, &text, loader, t.root(entry.domain));
    }
    if class_path.has_class_files.load(Ordering::Relaxed)
        && !framework::is_replaced(t, loader, &internal)?
        && let found @ Some(_) = intercept::call_body(t, &SEARCH[0], args![loader, name])?
    {
        return Ok(found);
    }
    let found = class_path.layer.get().map_or(Ok(None), |layer| define(t, layer, &text, loader, None))?;
    let (None, Some(advice)) = (found, advice(&text)) else { return Ok(found) };
    t.vm().config.host.supply_class(t, &internal, Need::Itself)?;
    if let supplied @ Some(_) = class::loader_of(t, Some(loader))?.recorded(&internal) {
        return Ok(supplied);
    }
    framework::note_missing(t, &text);
    Err(t.throw("java/lang/ClassNotFoundException", format!("{text} {advice}")))
}

/// Whether a class file of this name comes no later than `entry`.
fn is_shadowed(t: &Running, loader: Obj, entry: &Entry, name: &str) -> JResult<bool> {
    let Some(search_path) = loader.get::<Option<Obj>>("ucp").filter(|_| entry.can_be_shadowed) else {
        return Ok(false);
    };
    let file = string::new(t, &format!("{name}.class"))?;
    let resource: Option<Obj> =
        call::on(t, search_path, "getResource(Ljava/lang/String;)Ljdk/internal/loader/Resource;", args![file])?;
    let Some(resource) = resource else { return Ok(false) };
    // A JAR that only a manifest names is not in the list, and so counts as early.
    let urls = search_path.get::<Option<Obj>>("path").ok_or_else(|| t.throw_null_pointer())?;
    let position = |url: Option<Obj>| call::on::<i32>(t, urls, "indexOf(Ljava/lang/Object;)I", args![url]);
    Ok(position(call::on(t, resource, "getCodeSourceURL()Ljava/net/URL;", &[])?)? <= position(t.root(entry.url))?)
}
