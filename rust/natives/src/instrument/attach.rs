//! The attach API, for a program that attaches to its own VM in order to load an agent.
//!
//! The library would signal the process, and send its commands to a socket that any process of the user can open. Here
//! the calling thread runs them itself. There is no signal, file or socket, and no other process can be attached to.

use vm::native::Binding;
use vm::{JResult, Obj, Running, Thrown, args, array, call, library, natives, string};

use super::start::{Launch, Manifest};
use crate::lang::management::dump::dump_threads;

pub(super) static NATIVES: &[Binding] = natives!(
    "sun/tools/attach/VirtualMachineImpl" {
        "<init>(Lcom/sun/tools/attach/spi/AttachProvider;Ljava/lang/String;)V" => attach,
        "execute(Ljava/lang/String;[Ljava/lang/Object;)Ljava/io/InputStream;" => execute,
    }
    // It looks for the counters that HotSpot publishes in a file.
    "sun/tools/attach/HotSpotAttachProvider" { "testAttachable(Ljava/lang/String;)V" => |_: &Running| Ok(()) }
);

/// What the library expects in answer to `load`.
const STARTED: i32 = 0;
const BAD_JAR: i32 = 100;
const FAILED_TO_START: i32 = 102;

fn attach(t: &Running, this: Obj, provider: Option<Obj>, id: Option<Obj>) -> JResult<()> {
    let parent = this.class().superclass.expect("it is a HotSpotVirtualMachine");
    let constructor = parent.method_named("<init>(Lcom/sun/tools/attach/spi/AttachProvider;Ljava/lang/String;)V");
    call::method::<()>(t, constructor, args![this, provider, id])?;
    let id = id.map(Obj::text).unwrap_or_default();
    let refusal = if id.parse() != Ok(std::process::id()) {
        format!("cannot attach to process {id}: on tierup a program can attach only to its own VM")
    } else if switch(t, "DisableAttachMechanism") == Some(true) {
        "The VM does not support the attach mechanism".to_owned()
    } else {
        // `detach` clears it.
        this.set("socket_path", string::new(t, "")?);
        return Ok(());
    };
    Err(throw(t, this, "AttachNotSupportedException", &refusal))
}

fn execute<'t>(t: &'t Running, this: Obj, command: String, arguments: Obj) -> JResult<Obj<'t>> {
    if this.get::<Option<Obj>>("socket_path").is_none() {
        return Err(t.throw("java/io/IOException", "Detached from target VM"));
    }
    let as_text = |argument: Option<Obj>| argument.filter(|it| it.class() == t.known().string).map(Obj::text);
    let arguments = Vec::from_iter(arguments.objects().map(|argument| as_text(argument).unwrap_or_default()));
    let refuse = |message: &str| throw(t, this, "AttachOperationFailedException", message);
    let answer = match (&*command, &arguments[..]) {
        ("load", [library, _, _]) if library != "instrument" => return Err(refuse("tierup runs no agents in C")),
        ("load", _) if switch(t, "EnableDynamicAgentLoading") == Some(false) => {
            let advice = "Use -XX:+EnableDynamicAgentLoading to launch target VM.";
            return Err(refuse(&format!("Dynamic agent loading is not enabled. {advice}")));
        }
        ("load", [_, _, agent]) => array::of(t, format!("return code: {}\n", load(t, agent)?).as_bytes())?,
        ("properties", _) => {
            library::call_static(t, "jdk/internal/vm/VMSupport", "serializePropertiesToByteArray()[B", &[])?
        }
        ("threaddump", _) => array::of(t, dump_threads(t).as_bytes())?,
        _ => return Err(refuse(&format!("tierup does not support the attach command {command}"))),
    };
    library::construct(t, "java/io/ByteArrayInputStream", "([B)V", args![answer])
}

/// `agent` is `JAR` or `JAR=OPTIONS`. The answer has room only for a number, so the cause of a failure is printed.
fn load(t: &Running, agent: &str) -> JResult<i32> {
    let (jar, options) = agent.split_once('=').map_or((agent, None), |(jar, options)| (jar, Some(options)));
    let report = |code| call::on::<()>(t, t.catch()?, "printStackTrace()V", &[]).map(|()| code);
    let Ok(manifest) = Manifest::read(t, jar, Launch::Attached) else { return report(BAD_JAR) };
    manifest.start(t, jar, options, Launch::Attached).map_or_else(|_| report(FAILED_TO_START), |()| Ok(STARTED))
}

/// What the last `-XX:+NAME` or `-XX:-NAME` says.
fn switch(t: &Running, name: &str) -> Option<bool> {
    let mut arguments = t.vm().config.flags.arguments.iter().flatten().rev();
    arguments.find_map(|it| it.strip_prefix("-XX:")?.strip_suffix(name)).map(|sign| sign == "+")
}

/// Throws an exception of the attach API, whose classes are not the boot loader's.
fn throw(t: &Running, this: Obj, class: &str, message: &str) -> Thrown {
    let create = || {
        let class = vm::class::load(t, this.class().loader, &format!("com/sun/tools/attach/{class}"))?;
        let exception = vm::instance::new(t, class)?;
        let constructor = class.method_named("<init>(Ljava/lang/String;)V");
        call::method::<()>(t, constructor, args![exception, string::new(t, message)?]).map(|()| exception)
    };
    create().map_or_else(|thrown| thrown, |exception| t.throw_object(exception))
}
