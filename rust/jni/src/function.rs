//! What happens around every function that takes a `JNIEnv*`: the thread enters the VM, and a failure becomes an exception.

use vm::jni::{self, Env};
use vm::{JResult, Running, Thread};

use crate::check::{self, Failure};
use crate::convert::{Arguments, Reply, Variant};
use crate::thread_state::ThreadState;
use crate::thunk::Callee;
use crate::x86_64::Incoming;

pub struct Function {
    pub name: String,
    pub variant: Variant,
    pub when: When,
    pub body: for<'t> fn(&'t Running, &mut Arguments) -> Reply,
}

/// When the specification lets C call a function. It works at other times too, as libraries expect, but `-Xcheck:jni` warns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum When {
    /// With no exception pending, and no critical access.
    Normally,
    /// Also with an exception pending, which is set aside meanwhile.
    Cleaning,
    /// The pending exception is its subject.
    Handling,
    /// Also during critical access.
    Critical,
    /// At any time.
    EndingCritical,
}

/// A [`Function`] from its name, its body and, unless that is `Normally`, its [`When`].
macro_rules! function {
    ($name:expr, $body:expr) => {
        function!($name, $body, Normally)
    };
    ($name:expr, $body:expr, $when:ident) => {
        $crate::function::Function {
            name: $name.to_owned(),
            variant: Default::default(),
            when: $crate::function::When::$when,
            body: |t, arguments| $crate::convert::Body::run($body, t, arguments),
        }
    };
}

pub(crate) use function;

impl Callee for Function {
    #[inline]
    unsafe fn call(&self, call: &mut Incoming) {
        let mut list = call.arguments();
        // SAFETY: C vouches that it passes a live `JNIEnv*`, and then what the function takes.
        let (thread, mut arguments) =
            unsafe { (Thread::of_env(list.integer() as *const Env), Arguments::new(list, self.variant)) };
        if !thread.is_current() {
            return call.set_result(self.refuse_stranger(thread));
        }
        let run = |t: &Running| {
            let is_plain = !t.has_exception() && !check::is_on(t);
            if is_plain { self.run(t, &mut arguments) } else { self.run_with_care(t, &mut arguments) }
        };
        // SAFETY: the thread has its `JNIEnv*` only while it is in C.
        call.set_result(unsafe { thread.enter_from_c(run) });
    }
}

impl Function {
    #[inline]
    fn run(&self, t: &Running, arguments: &mut Arguments) -> u64 {
        let run = || {
            let Reply(bits, failure) = (self.body)(t, arguments);
            if let Some(Failure::Misuse(what)) = failure {
                self.throw_misuse(t, &what);
            }
            JResult::Ok(bits)
        };
        t.contain_panic(run).unwrap_or(0)
    }

    #[cold]
    fn run_with_care(&self, t: &Running, arguments: &mut Arguments) -> u64 {
        if check::is_on(t) {
            self.warn_of_timing(t);
        }
        let earlier = (self.when != When::Handling).then(|| jni::take_exception(t)).flatten();
        let bits = self.run(t, arguments);
        if let Some(earlier) = earlier.filter(|_| !t.has_exception()) {
            let _ = t.throw_object(earlier);
        }
        bits
    }

    fn warn_of_timing(&self, t: &Running) {
        let warn = |what| check::print(t, &check::describe(t, &self.name, what));
        if t.has_exception() && matches!(self.when, When::Normally | When::Critical) {
            warn("an exception is pending");
        }
        if ThreadState::of(t).critical_depth.get() > 0 && !matches!(self.when, When::Critical | When::EndingCritical) {
            warn("the thread has critical access to an array or a string");
        }
    }

    #[cold]
    fn throw_misuse(&self, t: &Running, what: &str) {
        let message = check::describe(t, &self.name, what);
        if check::is_on(t) {
            check::print(t, &message);
        }
        jni::take_exception(t);
        let _ = t.throw("java/lang/InternalError", message);
    }

    /// There is no thread here to throw to.
    #[cold]
    fn refuse_stranger(&self, owner: &Thread) -> u64 {
        check::print_while_blocked(owner.vm(), &format!("JNI misuse in {}: the JNIEnv is another thread's", self.name));
        0
    }
}
