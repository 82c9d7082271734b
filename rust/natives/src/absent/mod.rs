//! Telling the user when something fails because the class library lacks one of a full JDK's modules.
//!
//! The library throws these exceptions in many places, and always with the name that was not found as the message. So
//! their constructors add the advice. A name that no JDK has keeps its plain message.

mod modules;

use vm::native::Binding;
use vm::{JResult, Lock, Obj, Running, args, call, intercept, library, natives, string};

/// Each passes its own index.
pub static NATIVES: &[Binding] = natives!(
    "java/lang/ClassNotFoundException" {
        "<init>(Ljava/lang/String;)V" => |t, this, name| construct(t, 0, this, name, modules::of_class),
    }
    "java/lang/NoClassDefFoundError" {
        "<init>(Ljava/lang/String;)V" => |t, this, name| construct(t, 1, this, name, modules::of_class),
    }
    "java/nio/charset/UnsupportedCharsetException" {
        "<init>(Ljava/lang/String;)V" => |t, this, name| construct(t, 2, this, name, modules::of_charset),
    }
    "java/io/UnsupportedEncodingException" {
        "<init>(Ljava/lang/String;)V" => |t, this, name| construct(t, 3, this, name, modules::of_charset),
    }
    "java/lang/module/FindException" {
        "<init>(Ljava/lang/String;)V" => |t, this, message| construct(t, 4, this, message, modules::not_found),
    }
    "javax/tools/ToolProvider" {
        "getSystemJavaCompiler()Ljavax/tools/JavaCompiler;" => |t| system_tool(t, 5, "javac"),
        "getSystemDocumentationTool()Ljavax/tools/DocumentationTool;" => |t| system_tool(t, 6, "javadoc"),
    }
    "java/util/spi/ToolProvider" { "findFirst(Ljava/lang/String;)Ljava/util/Optional;" => |t, name| find_tool(t, 7, name) }
);

/// What to say after the name of a class that was not found, if its module is the cause.
pub fn advice_for_class(t: &Running, name: &str) -> Option<String> {
    advice(t, modules::of_class(name)?)
}

fn advice(t: &Running, module: &str) -> Option<String> {
    let is_absent = t.vm().image.resource(module, "module-info.class").is_none();
    is_absent.then(|| {
        format!(
            "(it needs the module {module}, which this class library lacks: \
             give a full JDK 25 as TIERUP_JAVA_HOME, or as the java_home of a VM)"
        )
    })
}

fn construct(
    t: &Running,
    index: usize,
    this: Obj,
    message: Option<Obj>,
    module_of: fn(&str) -> Option<&'static str>,
) -> JResult<()> {
    intercept::call_body::<()>(t, &NATIVES[index], args![this, message])?;
    let Some(message) = message.map(Obj::text) else { return Ok(()) };
    // An error that is thrown again has the advice already.
    if let Some(advice) = module_of(&message).and_then(|module| advice(t, module)).filter(|it| !message.ends_with(it)) {
        this.set("detailMessage", string::new(t, &format!("{message} {advice}"))?);
    }
    Ok(())
}

fn system_tool<'t>(t: &'t Running, index: usize, name: &str) -> JResult<Option<Obj<'t>>> {
    let tool: Option<Obj> = intercept::call_body(t, &NATIVES[index], &[])?;
    if tool.is_none() {
        note_missing_tool(t, name)?;
    }
    Ok(tool)
}

fn find_tool<'t>(t: &'t Running, index: usize, name: Obj) -> JResult<Obj<'t>> {
    let optional: Obj = intercept::call_body(t, &NATIVES[index], args![name])?;
    if optional.get::<Option<Obj>>("value").is_none() {
        note_missing_tool(t, &name.text())?;
    }
    Ok(optional)
}

/// The tools that have been noted.
#[derive(Default)]
struct Noted(Lock<Vec<String>>);

/// A missing tool is no exception but a null, which fails somewhere else. So this is said on standard error, once.
fn note_missing_tool(t: &Running, name: &str) -> JResult<()> {
    let Some(advice) = modules::of_tool(name).and_then(|module| advice(t, module)) else { return Ok(()) };
    let noted = t.vm().extension::<Noted>();
    if noted.0.lock().iter().any(|known| known == name) {
        return Ok(());
    }
    noted.0.lock().push(name.to_owned());
    let Some(stream) = library::get_static(t, library::class(t, "java/lang/System")?, "err") else { return Ok(()) };
    let line = string::new(t, &format!("tierup: the program asked for the tool {name} and got none {advice}"))?;
    call::on(t, stream, "println(Ljava/lang/String;)V", args![line])
}
