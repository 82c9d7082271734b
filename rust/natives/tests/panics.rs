//! A panic is a fault of the VM's, but it fails only the call that it happens in.
//!
//! Each is planted in a method of `Math`, and reached through its namesake in `StrictMath`, which only passes the call on.

use std::cell::Cell;
use std::io;
use std::sync::Arc;

use vm::jit::{Hold, Jit, Options, Refusal, Tier};
use vm::native::{Binding, Function};
use vm::{Collection, Config, Host, JResult, MethodRef, Obj, Running, Value};
use vm::{args, call, gc, intercept, library, natives, string};

/// Panics for a negative number: in a nested scope that has spilled, and while blocked.
fn planted(t: &Running, number: f64) -> JResult<f64> {
    t.scope(|t| {
        (0..100).try_for_each(|_| string::new(t, "garbage").map(drop))?;
        t.blocked(|| assert!(number >= 0.0, "planted"));
        Ok(2.0 * number)
    })
}

static NATIVE: &[Binding] = natives!("java/lang/Math" { "ulp(D)D" => planted });

thread_local!(static IS_LEAF_BROKEN: Cell<bool> = const { Cell::new(false) });

extern "C" fn double(number: f64) -> f64 {
    2.0 * number
}

/// The compiler asks for a leaf's address in the midst of building a graph.
static LEAF: &[Binding] = &[Binding {
    class: "java/lang/Math",
    signature: "nextDown(D)D",
    function: Function::Leaf(|| {
        assert!(!IS_LEAF_BROKEN.get(), "planted");
        double as *const () as usize
    }),
}];

struct Callbacks;

impl Host for Callbacks {
    fn intercept<'t>(&self, t: &'t Running, _: MethodRef, arguments: &[Value<'t>]) -> JResult<Value<'t>> {
        planted(t, arguments[0].get()).map(Value::from)
    }

    fn write(&self, _: i32, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn read(&self, _: &mut [u8]) -> io::Result<usize> {
        Ok(0)
    }
}

fn in_vm(test: impl FnOnce(&Running) -> JResult<()>) {
    let config = Config {
        java_home: std::env::var("TIERUP_JAVA_HOME").expect("TIERUP_JAVA_HOME must name a Java 25 runtime").into(),
        properties: Vec::new(),
        max_heap: 64 << 20,
        stack_size: 0,
        assertions: false,
        flags: vm::Flags::default(),
        stress: vm::Stress { verify: true, ..vm::Stress::default() },
        seed: 0,
        natives: [&[NATIVE, LEAF][..], &tierup_natives::all()].concat(),
        host: Arc::new(Callbacks),
    };
    let main = vm::boot(config, &Options::default()).unwrap();
    main.enter(test).expect("an exception that the test does not expect");
    // SAFETY: the thread has left the VM, and nobody else has it.
    unsafe { main.detach() };
    assert!(vm::close(main.vm(), vm::CLOSE_PATIENCE));
}

fn method(t: &Running, class: &str, signature: &str) -> JResult<MethodRef> {
    let class = library::class(t, class)?;
    vm::class::initialize(t, class)?;
    Ok(class.method_named(signature))
}

/// From the interpreter, and then from compiled code.
fn fails_only_that_call(t: &Running, signature: &str) -> JResult<()> {
    let caller = method(t, "java/lang/StrictMath", signature)?;
    let kept = string::new(t, "kept")?;
    for is_compiled in [false, true] {
        if is_compiled {
            assert_eq!(Jit::of(t.vm()).compile(t, caller, Tier::Optimized, None)?, Ok(()));
        }
        assert!(call::method::<f64>(t, caller, args![-1.0]).is_err());
        let error = t.catch_only("java/lang/InternalError")?;
        assert_eq!(error.get::<Option<Obj>>("detailMessage").map(Obj::text).as_deref(), Some("planted"));

        gc::collect(t, Collection::Full);
        assert_eq!(kept.text(), "kept");
        assert_eq!(call::method::<f64>(t, caller, args![4.0])?, 8.0);
        assert_eq!(Jit::of(t.vm()).code_of(t, caller).is_some(), is_compiled);
    }
    Ok(())
}

#[test]
fn in_a_native() {
    in_vm(|t| fails_only_that_call(t, "ulp(D)D"));
}

#[test]
fn in_a_callback() {
    in_vm(|t| {
        intercept::start(t, &[method(t, "java/lang/Math", "nextUp(D)D")?], Hold::Hooked);
        fails_only_that_call(t, "nextUp(D)D")
    });
}

#[test]
fn in_a_compilation() {
    in_vm(|t| {
        let jit = Jit::of(t.vm());
        let caller = method(t, "java/lang/StrictMath", "nextDown(D)D")?;
        assert_eq!(call::method::<f64>(t, caller, args![4.0])?, 8.0);

        IS_LEAF_BROKEN.set(true);
        assert_eq!(jit.compile(t, caller, Tier::Optimized, None)?, Err(Refusal::Failed("planted".into())));
        IS_LEAF_BROKEN.set(false);
        gc::collect(t, Collection::Full);
        assert_eq!(call::method::<f64>(t, caller, args![5.0])?, 10.0);

        assert_eq!(jit.compile(t, caller, Tier::Optimized, None)?, Ok(()));
        assert_eq!(call::method::<f64>(t, caller, args![6.0])?, 12.0);
        Ok(())
    });
}

#[test]
fn a_thread_cannot_enter_as_another() {
    in_vm(|t| {
        let thread = t.thread().shared();
        let intruder = std::thread::spawn(move || thread.enter(|_| ()));
        assert!(t.blocked(|| intruder.join()).is_err());
        Ok(())
    });
}
