//! Starting an agent from its JAR, as the package `java.lang.instrument` specifies.

use std::path::Path;

use vm::{JResult, Obj, Running, args, call, library, string};

use super::search;
use crate::agents::Agent;
use crate::system::Policy;

const INSTRUMENTATION: &str = "sun/instrument/InstrumentationImpl";

/// The three ways in which an agent starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Launch {
    /// By `-javaagent`.
    WithTheVm,
    /// By the manifest of the JAR that `-jar` runs.
    WithItsJar,
    Attached,
}

impl Launch {
    fn class_attribute(self) -> &'static str {
        match self {
            Launch::WithTheVm => "Premain-Class",
            Launch::WithItsJar => "Launcher-Agent-Class",
            Launch::Attached => "Agent-Class",
        }
    }
}

/// What a JAR's manifest says about its agent.
pub(super) struct Manifest {
    class: String,
    /// URL paths, which may be relative to the JAR.
    boot_class_path: Vec<String>,
    can_redefine: bool,
    can_retransform: bool,
    can_prefix_natives: bool,
}

/// Starts the agent that a flag names, or with `is_main_jar` the one in the JAR that is being run.
pub fn start_agent(t: &Running, jar: &str, options: Option<&str>, is_main_jar: bool) -> JResult<()> {
    Policy::allow_reading(t.vm(), Path::new(jar));
    start(t, jar, options, if is_main_jar { Launch::WithItsJar } else { Launch::WithTheVm })
}

pub(super) fn start(t: &Running, jar: &str, options: Option<&str>, launch: Launch) -> JResult<()> {
    Manifest::read(t, jar, launch)?.start(t, jar, options, launch)
}

impl Manifest {
    pub(super) fn read(t: &Running, jar: &str, launch: Launch) -> JResult<Manifest> {
        let file = library::construct(
            t,
            "java/util/jar/JarFile",
            "(Ljava/lang/String;Z)V",
            args![string::new(t, jar)?, false],
        )?;
        let manifest: Option<Obj> = call::on(t, file, "getManifest()Ljava/util/jar/Manifest;", &[])?;
        call::on::<()>(t, file, "close()V", &[])?;
        let value = |name: &str| {
            let Some(manifest) = manifest else { return Ok(None) };
            let attributes = call::on(t, manifest, "getMainAttributes()Ljava/util/jar/Attributes;", &[])?;
            let signature = "getValue(Ljava/lang/String;)Ljava/lang/String;";
            let value: Option<String> = call::on(t, attributes, signature, args![string::new(t, name)?])?;
            JResult::Ok(value.map(|value| value.trim().to_owned()))
        };
        let is_true = |name| JResult::Ok(value(name)?.is_some_and(|value| value.eq_ignore_ascii_case("true")));
        let attribute = launch.class_attribute();
        let lacks_class = || t.throw("java/io/IOException", format!("its manifest has no {attribute}"));
        Ok(Manifest {
            class: value(attribute)?.ok_or_else(lacks_class)?,
            boot_class_path: value("Boot-Class-Path")?.unwrap_or_default().split_whitespace().map(Into::into).collect(),
            can_redefine: is_true("Can-Redefine-Classes")?,
            can_retransform: is_true("Can-Retransform-Classes")?,
            can_prefix_natives: is_true("Can-Set-Native-Method-Prefix")?,
        })
    }

    pub(super) fn start(self, t: &Running, jar: &str, options: Option<&str>, launch: Launch) -> JResult<()> {
        load_module(t)?;
        let arguments = args![0_i64, self.can_redefine, self.can_prefix_natives, false];
        let instrumentation = library::construct(t, INSTRUMENTATION, "(JZZZ)V", arguments)?;
        Agent::register(t, jar.to_owned(), self.can_retransform, instrumentation)?;
        self.boot_class_path.iter().try_for_each(|entry| append_boot_entry(t, jar, entry, launch))?;
        if launch != Launch::WithItsJar {
            search::append_to_class_path(t, jar)?;
        }
        let entry_point = match launch {
            Launch::WithTheVm => "loadClassAndCallPremain(Ljava/lang/String;Ljava/lang/String;)V",
            _ => "loadClassAndCallAgentmain(Ljava/lang/String;Ljava/lang/String;)V",
        };
        let options = options.or((launch == Launch::WithItsJar).then_some(""));
        let options = options.map(|options| string::new(t, options)).transpose()?;
        call::on(t, instrumentation, entry_point, args![string::new(t, &self.class)?, options])
    }
}

/// A program that starts from a module has only the modules that it requires.
fn load_module(t: &Running) -> JResult<()> {
    if library::find_class(t, INSTRUMENTATION)?.is_some() {
        return Ok(());
    }
    let signature = "loadModule(Ljava/lang/String;)Ljava/lang/Module;";
    library::call_static(t, "jdk/internal/module/Modules", signature, args![string::new(t, "java.instrument")?])
}

/// An entry that does not exist is passed over: manifests list all the names that their JAR may have been given.
fn append_boot_entry(t: &Running, jar: &str, entry: &str, launch: Launch) -> JResult<()> {
    let signature = "decode(Ljava/lang/String;)Ljava/lang/String;";
    let entry: String = library::call_static(t, "sun/net/www/ParseUtil", signature, args![string::new(t, entry)?])?;
    let Ok(path) = Path::new(jar).canonicalize().and_then(|jar| jar.with_file_name("").join(entry).canonicalize())
    else {
        return Ok(());
    };
    let text = path.to_string_lossy();
    if launch != Launch::Attached {
        Policy::allow_reading(t.vm(), &path);
        search::append_boot_resources(t, &text)?;
    }
    search::append_to_boot_loader(t, &text)
}
