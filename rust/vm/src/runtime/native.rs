//! How Rust functions stand in for the library's methods.
//!
//! A **native** is a Rust function from the thread and the method's arguments, the receiver first,
//! to a [`JResult`]. Its parameters are any [`FromJava`] types, and its result any [`IntoJava`]:
//!
//! ```text
//! pub static OBJECT: &[Binding] = natives!("java/lang/Object" {
//!     "hashCode()I" => |t: &Running, this: Obj| Ok(monitor::identity_hash(t, this)),
//!     "clone()Ljava/lang/Object;" => clone,
//! });
//! ```
//!
//! A **leaf** is an `extern "C"` function on raw values that neither throws nor reaches a safepoint.
//! Compiled code calls it directly. Either kind may also replace a method that has a Java body.
//! A **short leaf** takes only calls with little work, and leaves the others to a native.

use std::sync::atomic::Ordering;

use bytecode::Kind;
use layout::call::LeafLimit;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{FromJava, JResult, Running};
use crate::metadata::{Method, Role, member_key, split_signature};
use crate::object::IntoJava;

/// The arguments of a native, in its frame.
pub struct Arguments<'t> {
    pub(crate) kinds: &'t [Kind],
    pub(crate) registers: *const u64,
}

pub type NativeFunction = for<'t> fn(&'t Running, Arguments<'t>) -> JResult<u64>;

#[derive(Clone, Copy)]
pub enum Function {
    Native(NativeFunction),
    /// Gives the leaf's address. The receiver, if any, is not null. It has at most ten arguments
    /// that are no floats, and its result is a full `i32` where Java's is narrower.
    Leaf(fn() -> usize),
    ShortLeaf(&'static ShortLeaf),
}

pub struct ShortLeaf {
    pub leaf: fn() -> usize,
    pub limit: LeafLimit,
    /// For the calls that are past the limit.
    pub native: NativeFunction,
}

pub struct Binding {
    pub class: &'static str,
    /// `name(parameters)result`.
    pub signature: &'static str,
    pub function: Function,
}

/// A table of natives: `"class" { "signature" => function, ... }` for any number of classes.
#[macro_export]
macro_rules! natives {
    ($($class:literal { $($signature:literal => $function:expr),* $(,)? })*) => {
        &[$($($crate::native::Binding {
            class: $class,
            signature: $signature,
            function: $crate::native::Function::Native(|t, arguments| {
                $crate::native::Native::call($function, t, arguments)
            }),
        }),*),*]
    };
}

/// A table of leaves, written like [`natives!`].
#[macro_export]
macro_rules! leaves {
    ($($class:literal { $($signature:literal => $function:expr),* $(,)? })*) => {
        &[$($($crate::native::Binding {
            class: $class,
            signature: $signature,
            function: $crate::native::Function::Leaf(|| $function as *const () as usize),
        }),*),*]
    };
}

/// A table of short leaves, each as `(leaf, limit, native)`.
#[macro_export]
macro_rules! short_leaves {
    ($($class:literal { $($signature:literal => ($leaf:expr, $limit:expr, $native:expr)),* $(,)? })*) => {
        &[$($($crate::native::Binding {
            class: $class,
            signature: $signature,
            function: $crate::native::Function::ShortLeaf(&$crate::native::ShortLeaf {
                leaf: || $leaf as *const () as usize,
                limit: $limit,
                native: |t, arguments| $crate::native::Native::call($native, t, arguments),
            }),
        }),*),*]
    };
}

/// A function that can be a native. It may leave out parameters at the end.
pub trait Native<'t, Parameters> {
    fn call(self, t: &'t Running, arguments: Arguments<'t>) -> JResult<u64>;
}

macro_rules! arity {
    ($($parameter:ident $index:literal)*) => {
        impl<'t, Code, R: IntoJava, $($parameter: FromJava<'t>),*> Native<'t, ($($parameter,)*)> for Code
        where
            Code: FnOnce(&'t Running, $($parameter),*) -> JResult<R>,
        {
            #[inline]
            fn call(self, t: &'t Running, _arguments: Arguments<'t>) -> JResult<u64> {
                self(t, $(_arguments.get::<$parameter>(t, $index)?),*).map(R::into_bits)
            }
        }
    };
}

arity!();
arity!(A 0);
arity!(A 0 B 1);
arity!(A 0 B 1 C 2);
arity!(A 0 B 1 C 2 D 3);
arity!(A 0 B 1 C 2 D 3 E 4);
arity!(A 0 B 1 C 2 D 3 E 4 F 5);
arity!(A 0 B 1 C 2 D 3 E 4 F 5 G 6);
arity!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);
arity!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8);
arity!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9);
arity!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10);

impl<'t> Arguments<'t> {
    pub fn count(&self) -> usize {
        self.kinds.len()
    }

    #[inline]
    pub fn get<T: FromJava<'t>>(&self, t: &'t Running, index: usize) -> JResult<T> {
        let kind = self.kinds[index];
        // SAFETY: the frame has a register for each parameter, which the collector keeps current.
        unsafe { T::from_java(t, Some(kind), *self.registers.add(index)) }
    }
}

/// Has `function` stand in for the method, unless another does already.
pub(crate) fn bind(method: &Method, function: &'static Function) {
    let address = std::ptr::from_ref(function).cast_mut().cast();
    let _ = method.start.function.compare_exchange(std::ptr::null_mut(), address, Ordering::Release, Ordering::Relaxed);
}

/// # Safety
/// The method is no JNI native, whose function is C's.
#[inline]
pub(crate) unsafe fn bound(method: &Method) -> Option<&'static Function> {
    // SAFETY: for such a method only `bind` writes the address.
    unsafe { method.start.function.load(Ordering::Acquire).cast::<Function>().as_ref() }
}

fn may_be_bound(method: &Method) -> bool {
    let class = method.holder;
    // The modules of the JDK's tools belong to the application's loader.
    let is_tool = || class.loader.is_built_in() && class.source.as_ref().is_some_and(|url| url.starts_with("jrt:/"));
    let body = if let Role::Copy { of, .. } = method.role { of } else { method.to_ref() };
    let is_agents = matches!(body.role, Role::Revised { .. }) && !body.is_native();
    (class.is_library || is_tool()) && !is_agents
}

/// The bindings of one VM, by the key of their name and descriptor.
pub(crate) struct Bindings(FxHashMap<u64, SmallVec<[&'static Binding; 1]>>);

impl Bindings {
    pub fn new(tables: &[&'static [Binding]]) -> Bindings {
        let mut by_key = FxHashMap::<_, SmallVec<_>>::default();
        for binding in tables.iter().copied().flatten() {
            let (name, descriptor) = split_signature(binding.signature);
            by_key.entry(member_key(name, descriptor)).or_default().push(binding);
        }
        Bindings(by_key)
    }

    /// Like [`Bindings::find`], but also what has been bound to the method in some other way.
    pub fn in_force(&self, method: &Method) -> Option<&'static Function> {
        let may_be_jni = method.is_native() && method.index().is_some();
        // SAFETY: that is checked.
        (!may_be_jni).then(|| unsafe { bound(method) }).flatten().or_else(|| self.find(method))
    }

    /// What stands in for a method. Only the JDK's methods are ever bound, and no code that an agent gave them.
    pub fn find(&self, method: &Method) -> Option<&'static Function> {
        let candidates = self.0.get(&method.key).filter(|_| may_be_bound(method))?;
        let is_it = |binding: &&&Binding| {
            *binding.class == *method.holder.name
                && split_signature(binding.signature) == (&*method.name, &*method.descriptor)
        };
        candidates.iter().find(is_it).map(|&binding| &binding.function)
    }
}
