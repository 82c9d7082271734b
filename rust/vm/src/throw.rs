//! Making the exceptions that the VM itself throws, with HotSpot's messages.
//!
//! Making one runs Java and may itself throw. Then that exception is in flight instead.

use crate::class::{self, instance, library};
use crate::metadata::{ClassRef, Implicit};
use crate::object::Obj;
use crate::runtime::{Exception, Running, Thrown};
use crate::{args, call, string};

/// What `Running::raise` leads to.
pub(crate) fn exception(t: &Running, exception: Exception) -> Thrown {
    let made = match exception {
        Exception::New { class, message } => library::new_exception(t, class, message),
        Exception::Bare { class } => library::class(t, class).and_then(|class| instance::new(t, class)),
        Exception::Implicit { kind, message } => return implicit(t, kind, message),
        Exception::HeapExhausted => return heap_exhausted(t),
    };
    made.map_or_else(|thrown| thrown, |object| t.throw_object(object))
}

/// Throws an `OutOfMemoryError` with a stack trace. The collection that failed has emptied the nursery,
/// so there is room for one as a rule. If not, the error is the shared one, which has none.
fn heap_exhausted(t: &Running) -> Thrown {
    let with_trace = |t: &Running| {
        let _ = t.throw_out_of_memory();
        let error = instance::copy(t, t.catch()?)?;
        call::on::<Obj>(t, error, "fillInStackTrace(I)Ljava/lang/Throwable;", args![0])?;
        Ok(t.throw_object(error))
    };
    // The reserve is lent only once, so an allocation that fails in here gets the shared error.
    match t.with_stack_reserve(|| t.scope(with_trace)) {
        Some(Ok(thrown) | Err(thrown)) => thrown,
        None => t.throw_out_of_memory(),
    }
}

fn implicit(t: &Running, kind: Implicit, message: Option<&str>) -> Thrown {
    let construct = |t: &Running| {
        let cached = &t.known().implicit_constructors[kind as usize];
        let constructor = match cached.get() {
            Some(&constructor) => constructor,
            None => {
                let class = library::class(t, Implicit::CLASSES[kind as usize])?;
                *cached.get_or_init(|| class.method_named("<init>(Ljava/lang/String;)V"))
            }
        };
        let exception = instance::new(t, constructor.holder)?;
        call::method::<()>(t, constructor, args![exception, message.map(|text| string::new(t, text)).transpose()?])?;
        Ok(t.throw_object(exception))
    };
    t.scope(construct).unwrap_or_else(|thrown| thrown)
}

pub fn division_by_zero(t: &Running) -> Thrown {
    implicit(t, Implicit::Arithmetic, Some("/ by zero"))
}

pub fn index_out_of_bounds(t: &Running, index: i32, length: i32) -> Thrown {
    let message = format!("Index {index} out of bounds for length {length}");
    implicit(t, Implicit::IndexOutOfBounds, Some(&message))
}

pub fn array_store(t: &Running, value: ClassRef) -> Thrown {
    t.throw("java/lang/ArrayStoreException", value.java_name())
}

pub fn class_cast(t: &Running, actual: ClassRef, target: ClassRef) -> Thrown {
    let classes = [actual, target];
    let [[from, here], [to, there]] = classes.each_ref().map(|class| {
        &**class.introduction.get_or_init(|| Box::new([class.java_name(), class::describe_place(t, *class)]))
    });
    // Programs catch many of these, and joining is much faster than formatting.
    let mut parts = vec!["class ", from, " cannot be cast to class ", to, " (", from];
    if here == there {
        parts.extend([" and ", to, " are in ", here, ")"]);
    } else {
        parts.extend([" is in ", here, "; ", to, " is in ", there, ")"]);
    }
    let message = parts.concat();
    implicit(t, Implicit::ClassCast, Some(&message))
}
