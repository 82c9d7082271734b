//! Runs a main class without Python, for debuggers and profilers:
//! `TIERUP_JAVA_HOME=... cargo run --example java -- -cp PATH Main ARGS`.
//!
//! `TIERUP_JIT` is a list of any of `off`, `first` (compile at first use), `sync`, `baseline`, `log`,
//! `only=GLOB`, `exclude=GLOB` and `without=PASS`, separated by commas.

use std::ffi::CString;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::sync::Arc;

use vm::jit::Jit;
use vm::{Abort, Config, Host, JResult, Running, args, call, class, instance, library, string, threads};

struct Terminal;

impl Host for Terminal {
    fn write(&self, descriptor: i32, bytes: &[u8]) -> io::Result<usize> {
        if descriptor == 1 { io::stdout().write(bytes) } else { io::stderr().write(bytes) }
    }

    fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        io::stdin().read(buffer)
    }
}

fn run(t: &Running, class: &str, arguments: &[String]) -> JResult<()> {
    let class = class::find(t, library::system_loader(t)?, &class.replace('.', "/"))?;
    class::initialize(t, class)?;
    let arguments = instance::array(t, t.known().string, arguments, |argument| string::new(t, argument))?;
    call::method::<()>(t, class.method_named("main([Ljava/lang/String;)V"), args![arguments])?;
    threads::shut_down(t)
}

fn jit_options(words: &str) -> Result<vm::jit::Options, Box<dyn std::error::Error>> {
    let mut options = vm::jit::Options::default();
    for word in words.split_terminator(',') {
        match word.split_once('=').unwrap_or((word, "")) {
            ("off", _) => (options.enabled, options.profiling) = (false, false),
            ("first", _) => options.compile_threshold = 0,
            ("sync", _) => options.background = false,
            ("baseline", _) => options.max_tier = vm::jit::Tier::Baseline,
            ("log", _) => {}
            ("only", glob) => options.only.push(CString::new(glob)?),
            ("exclude", glob) => options.exclude.push(CString::new(glob)?),
            ("without", pass) => options.disabled_passes.push(pass.to_owned()),
            _ => return Err(format!("TIERUP_JIT: unknown word {word}").into()),
        }
    }
    Ok(options)
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, _, class_path, class, arguments @ ..] = &arguments[..] else {
        return Err("usage: java -cp PATH Main ARGS".into());
    };
    let jit = std::env::var("TIERUP_JIT").unwrap_or_default();
    let config = Config {
        stack_size: 0,
        java_home: std::env::var("TIERUP_JAVA_HOME").map_err(|_| "TIERUP_JAVA_HOME is not set")?.into(),
        properties: vec![("java.class.path".to_owned(), class_path.clone())],
        max_heap: 1 << 30,
        assertions: false,
        flags: vm::Flags::default(),
        stress: vm::Stress::default(),
        seed: 0,
        natives: tierup_natives::all(),
        host: Arc::new(Terminal),
    };
    let main = vm::boot(config, &jit_options(&jit)?)?;
    if jit.split(',').any(|word| word == "log") {
        Jit::of(main.vm()).echo_events(io::stderr().as_fd().try_clone_to_owned()?.into());
    }
    let status = main.enter(|t| match run(t, class, arguments).map_err(|_| t.aborting()) {
        Ok(()) => 0,
        Err(Some(Abort::Exit(status))) => status,
        Err(_) => {
            threads::finish(t);
            1
        }
    });
    // SAFETY: the thread has left the VM, and nobody else has it.
    unsafe { main.detach() };
    vm::close(main.vm(), vm::CLOSE_PATIENCE);
    Ok(ExitCode::from(status as u8))
}
