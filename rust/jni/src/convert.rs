//! The types that a function may take from C, and give to it.
//!
//! A function is written like a native: from `&Running` and any [`FromC`] types to an [`Outcome`] of an [`IntoC`] type.

use bytecode::{Name, Type};
use vm::jni::{self, CRef};
use vm::{ClassRef, FieldRef, IntoJava, Meta, MethodRef, Obj, Running, Value};

use crate::check::{self, Failure, Issue, Outcome, misuse};
use crate::pointer::Pointer;
use crate::text;
use crate::x86_64::VaList;

/// What tells a function from the others of its family, which share their code.
#[derive(Clone, Copy, Default)]
pub struct Variant {
    /// The type in its name. `None` is `void`.
    pub ty: Option<Type>,
    pub passing: Passing,
}

/// How a function that calls Java gets the arguments for that.
#[derive(Clone, Copy, Default)]
pub enum Passing {
    #[default]
    Variadic,
    List,
    Array,
}

/// The arguments that are yet to be read.
#[derive(Clone, Copy)]
pub struct Arguments {
    list: VaList,
    variant: Variant,
}

impl Arguments {
    /// # Safety
    /// The list is of a call in progress, and has what will be read from it.
    #[inline]
    pub unsafe fn new(list: VaList, variant: Variant) -> Arguments {
        Arguments { list, variant }
    }

    #[inline]
    fn word(&mut self) -> u64 {
        // SAFETY: the promise of `new`.
        unsafe { self.list.integer() }
    }

    #[inline]
    fn float(&mut self) -> u64 {
        // SAFETY: the promise of `new`.
        unsafe { self.list.float() }
    }
}

/// `bits` is an argument.
#[inline(always)]
fn object(t: &Running, bits: u64) -> Outcome<Option<Obj<'_>>> {
    // SAFETY: C vouches for the reference, unless it is checked here.
    Ok(unsafe { jni::resolve(t, checked(t, bits)?) })
}

/// An argument of that type, as a register holds it. A reference's bits hold until the next safepoint.
#[inline(always)]
fn to_register(t: &Running, ty: Type, bits: u64) -> Outcome<u64> {
    if ty == Type::Ref { object(t, bits).map(IntoJava::into_bits) } else { Ok(jni::widen(ty, bits)) }
}

#[inline]
fn checked(t: &Running, bits: u64) -> Outcome<CRef> {
    let reference = CRef(bits as usize);
    if check::is_on(t) && !jni::is_valid(t, reference) {
        return Err(misuse("a reference has been deleted, has outlived its native, or is none"));
    }
    Ok(reference)
}

pub trait FromC<'t>: Sized {
    fn from_c(t: &'t Running, arguments: &mut Arguments) -> Outcome<Self>;
}

/// The class that some functions take and have no need of. Libraries pass all kinds of things for it.
pub struct UnusedClass;

/// A value of the type in the function's name.
pub struct Operand<'t>(pub Value<'t>);

#[derive(Clone, Copy)]
pub struct Text<'t>(pub Obj<'t>);

/// The arguments for a Java method.
#[derive(Clone)]
pub struct Rest {
    arguments: Arguments,
    array: Option<*const u64>,
}

impl Rest {
    pub fn result_type(&self) -> Option<Type> {
        self.arguments.variant.ty
    }

    /// For a function that has no type in its name.
    pub fn giving(mut self, result_type: Option<Type>) -> Rest {
        self.arguments.variant.ty = result_type;
        self
    }

    /// The next argument, as a register holds it. The caller takes them as the method declares them.
    #[inline(always)]
    pub fn next(&mut self, t: &Running, ty: Type) -> Outcome<u64> {
        let bits = match (&mut self.array, ty) {
            (Some(next), _) if next.is_null() => return Err(misuse("the array of arguments is null")),
            // SAFETY: C vouches that the array has a `jvalue` for each parameter.
            (Some(next), _) => unsafe { std::mem::replace(next, next.add(1)).read() },
            // C promotes a variadic float.
            (None, Type::Float) => (f64::from_bits(self.arguments.float()) as f32).to_bits().into(),
            (None, Type::Double) => self.arguments.float(),
            (None, _) => self.arguments.word(),
        };
        to_register(t, ty, bits)
    }
}

macro_rules! parameters {
    ($($ty:ty: |$t:pat_param, $arguments:ident| $convert:expr;)*) => {$(
        impl<'t> FromC<'t> for $ty {
            #[inline(always)]
            fn from_c($t: &'t Running, $arguments: &mut Arguments) -> Outcome<Self> {
                $convert
            }
        }
    )*};
}

parameters! {
    (): |_, arguments| Ok(_ = arguments.word());
    i32: |_, arguments| Ok(arguments.word() as i32);
    i64: |_, arguments| Ok(arguments.word() as i64);
    usize: |_, arguments| Ok(arguments.word() as usize);
    CRef: |t, arguments| checked(t, arguments.word());
    Option<Obj<'t>>: |t, arguments| object(t, arguments.word());
    Obj<'t>: |t, arguments| Option::from_c(t, arguments)?.ok_or_else(|| null(t));
    ClassRef: |t, arguments| {
        let object = Obj::from_c(t, arguments)?;
        object.as_class().ok_or_else(|| check::wrong_class(object, "a class"))
    };
    UnusedClass: |t, arguments| {
        if check::is_on(t) { ClassRef::from_c(t, arguments).map(drop) } else { <()>::from_c(t, arguments) }?;
        Ok(UnusedClass)
    };
    Text<'t>: |t, arguments| {
        let object = Obj::from_c(t, arguments)?;
        check::instance(object, &t.known().string).map(|()| Text(object))
    };
    MethodRef: |t, arguments| id(t, Issue::Method, arguments);
    FieldRef: |t, arguments| id(t, Issue::Field, arguments);
    Name: |t, arguments| Pointer::from_c(t, arguments)?.text().map(text::name).ok_or_else(|| misuse("a name is null"));
    // This takes no argument: it is the type in the function's name.
    Type: |_, arguments| Ok(arguments.variant.ty.expect("the function is one of a family"));
    Operand<'t>: |t, arguments| {
        let ty = Type::from_c(t, arguments)?;
        let bits = if ty.kind().is_float() { arguments.float() } else { arguments.word() };
        // SAFETY: the bits are current, and of that type.
        Ok(Operand(unsafe { Value::from_bits(t, Some(ty.kind()), to_register(t, ty, bits)?) }))
    };
    Rest: |t, arguments| {
        let Arguments { list, variant } = *arguments;
        let (list, array) = match variant.passing {
            Passing::Variadic => (list, None),
            Passing::List => (Pointer::from_c(t, arguments)?.read().unwrap_or(list), None),
            Passing::Array => (list, Some(arguments.word() as *const u64)),
        };
        Ok(Rest { arguments: Arguments { list, variant }, array })
    };
}

impl<T: Copy> FromC<'_> for Pointer<T> {
    #[inline]
    fn from_c(_: &Running, arguments: &mut Arguments) -> Outcome<Self> {
        // SAFETY: it is an argument.
        Ok(unsafe { Pointer::new(arguments.word()) })
    }
}

#[cold]
fn null(t: &Running) -> Failure {
    if check::is_on(t) { misuse("a reference is null") } else { t.throw_null_pointer().into() }
}

/// An ID is the member's address.
#[inline]
fn id<T>(t: &Running, kind: Issue, arguments: &mut Arguments) -> Outcome<Meta<T>> {
    let address = arguments.word() as usize;
    // SAFETY: C vouches for the ID, and that its class is still loaded.
    kind.verify(t, address).map(|()| unsafe { Meta::from_address(address) })
}

pub trait IntoC {
    /// What the function returns if it fails.
    const FAILED: u64 = 0;

    fn into_c(self, t: &Running) -> u64;
}

/// A number that is -1 if the function fails.
pub struct Status(pub i64);

pub const OK: Status = Status(0);

impl IntoC for Status {
    const FAILED: u64 = -1_i64 as u64;

    fn into_c(self, _: &Running) -> u64 {
        self.0 as u64
    }
}

macro_rules! results {
    ($($($ty:ty),*: |$t:pat_param, $value:pat_param| $convert:expr;)*) => {$($(
        impl IntoC for $ty {
            #[inline]
            fn into_c(self, $t: &Running) -> u64 {
                let $value = self;
                $convert
            }
        }
    )*)*};
}

results! {
    (): |_, ()| 0;
    u64: |_, bits| bits;
    bool, i32, usize: |_, number| number as u64;
    CRef: |_, reference| reference.0 as u64;
    Obj<'_>, Option<Obj<'_>>, ClassRef, Option<ClassRef>, Value<'_>: |t, value| jni::to_c(t, value);
    MethodRef: |t, method| Issue::Method.give(t, method.address()) as u64;
    FieldRef: |t, field| Issue::Field.give(t, field.address()) as u64;
}

/// A function's result, and how it has failed, if it has.
pub struct Reply(pub u64, pub Option<Failure>);

/// A Rust function that C can call. It may leave out parameters at the end.
pub trait Body<'t, Parameters> {
    fn run(self, t: &'t Running, arguments: &mut Arguments) -> Reply;
}

macro_rules! arity {
    ($($parameter:ident)*) => {
        impl<'t, Code, R: IntoC, $($parameter: FromC<'t>),*> Body<'t, ($($parameter,)*)> for Code
        where
            Code: FnOnce(&'t Running, $($parameter),*) -> Outcome<R>,
        {
            #[inline]
            fn run(self, t: &'t Running, _arguments: &mut Arguments) -> Reply {
                let call = |_arguments: &mut Arguments| self(t, $($parameter::from_c(t, _arguments)?),*);
                match call(_arguments) {
                    Ok(result) => Reply(result.into_c(t), None),
                    Err(failure) => Reply(R::FAILED, Some(failure)),
                }
            }
        }
    };
}

arity!();
arity!(A);
arity!(A B);
arity!(A B C);
arity!(A B C D);
arity!(A B C D E);
