//! JNI's function table, from one list in the order of `jni.h`. The process has one, made when it first loads a library.

use std::sync::OnceLock;

use bytecode::Type;
use vm::jni::CLibraries;
use vm::{JResult, MethodRef, Running};

use crate::convert::{Passing, Variant};
use crate::function::{Function, function};
use crate::functions::{arrays, buffers, calls, classes, critical, exceptions, fields, members, natives};
use crate::functions::{references, strings, system};
use crate::thunk::Thunk;

const RESERVED: usize = 4;

/// The table's families vary a name and what goes with it. `<T>` stands for each type.
#[derive(Clone, Copy)]
enum Family {
    Single,
    Primitives,
    /// `Object`, and then the primitives.
    Values,
    /// The name as it is, with `V`, and with `A`.
    Calls,
    /// Those three for each of `Values`, and then for `Void`.
    TypedCalls,
}

enum Entry {
    Thunk(Function),
    /// The address of a function that C calls as it is.
    Direct(usize),
}

macro_rules! list {
    ($($family:ident $name:literal => $body:path $(: $when:ident)?,)*) => {
        [$(list!(@entries $family $name $body $(: $when)?)),*].into_iter().flatten()
    };
    (@entries Direct $name:literal $body:path) => {
        vec![Entry::Direct($body as *const () as usize)]
    };
    (@entries $family:ident $name:literal $body:path $(: $when:ident)?) => {
        Family::$family.entries(function!($name, $body $(, $when)?))
    };
}

fn entries() -> impl Iterator<Item = Entry> {
    list![
        Single "GetVersion" => system::version,
        Single "DefineClass" => classes::define,
        Single "FindClass" => classes::find,
        Single "FromReflectedMethod" => members::from_reflected_method,
        Single "FromReflectedField" => members::from_reflected_field,
        Single "ToReflectedMethod" => members::to_reflected_method,
        Single "GetSuperclass" => classes::superclass,
        Single "IsAssignableFrom" => classes::is_assignable,
        Single "ToReflectedField" => members::to_reflected_field,
        Single "Throw" => exceptions::throw,
        Single "ThrowNew" => exceptions::throw_new,
        Single "ExceptionOccurred" => exceptions::pending: Handling,
        Single "ExceptionDescribe" => exceptions::describe: Handling,
        Single "ExceptionClear" => exceptions::clear: Handling,
        Single "FatalError" => exceptions::fatal_error: Cleaning,
        Single "PushLocalFrame" => references::push_frame: Cleaning,
        Single "PopLocalFrame" => references::pop_frame: Cleaning,
        Single "NewGlobalRef" => references::new_global,
        Single "DeleteGlobalRef" => references::delete_global: Cleaning,
        Single "DeleteLocalRef" => references::delete_local: Cleaning,
        Single "IsSameObject" => references::are_same: Cleaning,
        Single "NewLocalRef" => references::new_local,
        Single "EnsureLocalCapacity" => references::ensure_capacity,
        Single "AllocObject" => calls::allocate,
        Calls "NewObject" => calls::construct,
        Single "GetObjectClass" => classes::of_object,
        Single "IsInstanceOf" => classes::is_instance,
        Single "GetMethodID" => members::instance_method,
        TypedCalls "Call<T>Method" => calls::virtually,
        TypedCalls "CallNonvirtual<T>Method" => calls::exactly,
        Single "GetFieldID" => members::instance_field,
        Values "Get<T>Field" => fields::get,
        Values "Set<T>Field" => fields::set,
        Single "GetStaticMethodID" => members::static_method,
        TypedCalls "CallStatic<T>Method" => calls::statically,
        Single "GetStaticFieldID" => members::static_field,
        Values "GetStatic<T>Field" => fields::get_static,
        Values "SetStatic<T>Field" => fields::set_static,
        Single "NewString" => strings::from_units,
        Single "GetStringLength" => strings::length,
        Single "GetStringChars" => strings::copy_units,
        Single "ReleaseStringChars" => strings::release: Cleaning,
        Single "NewStringUTF" => strings::from_utf8,
        Single "GetStringUTFLength" => strings::short_utf8_length,
        Single "GetStringUTFChars" => strings::copy_utf8,
        Single "ReleaseStringUTFChars" => strings::release: Cleaning,
        Single "GetArrayLength" => arrays::length,
        Single "NewObjectArray" => arrays::new_of_objects,
        Single "GetObjectArrayElement" => arrays::get_object,
        Single "SetObjectArrayElement" => arrays::set_object,
        Primitives "New<T>Array" => arrays::new,
        Primitives "Get<T>ArrayElements" => arrays::copy_elements,
        Primitives "Release<T>ArrayElements" => arrays::release_elements: Cleaning,
        Primitives "Get<T>ArrayRegion" => arrays::get_region,
        Primitives "Set<T>ArrayRegion" => arrays::set_region,
        Single "RegisterNatives" => natives::register,
        Single "UnregisterNatives" => natives::unregister,
        Single "MonitorEnter" => system::enter_monitor,
        Single "MonitorExit" => system::exit_monitor: Cleaning,
        Single "GetJavaVM" => system::java_vm,
        Single "GetStringRegion" => strings::get_region,
        Single "GetStringUTFRegion" => strings::get_utf8_region,
        Single "GetPrimitiveArrayCritical" => critical::get_array: Critical,
        Single "ReleasePrimitiveArrayCritical" => critical::release_array: EndingCritical,
        Single "GetStringCritical" => critical::get_string: Critical,
        Single "ReleaseStringCritical" => critical::release_string: EndingCritical,
        Single "NewWeakGlobalRef" => references::new_weak,
        Single "DeleteWeakGlobalRef" => references::delete_weak: Cleaning,
        Direct "ExceptionCheck" => exceptions::is_pending,
        Single "NewDirectByteBuffer" => buffers::new,
        Single "GetDirectBufferAddress" => buffers::address,
        Single "GetDirectBufferCapacity" => buffers::capacity,
        Single "GetObjectRefType" => references::kind,
        Single "GetModule" => classes::module,
        Single "IsVirtualThread" => system::is_virtual_thread,
        Single "GetStringUTFLengthAsLong" => strings::utf8_length,
    ]
}

impl Family {
    fn entries(self, function: Function) -> Vec<Entry> {
        let member = |variant| Function { name: name_of(&function.name, variant), variant, ..function };
        self.variants().into_iter().map(member).map(Entry::Thunk).collect()
    }

    fn variants(self) -> Vec<Variant> {
        let primitives = Type::PRIMITIVES.map(Some);
        let types = match self {
            Family::Single | Family::Calls => vec![None],
            Family::Primitives => primitives.to_vec(),
            Family::Values => [&[Some(Type::Ref)][..], &primitives].concat(),
            Family::TypedCalls => [&[Some(Type::Ref)][..], &primitives, &[None]].concat(),
        };
        let ways: &[Passing] = match self {
            Family::Calls | Family::TypedCalls => &[Passing::Variadic, Passing::List, Passing::Array],
            _ => &[Passing::Variadic],
        };
        types.into_iter().flat_map(|ty| ways.iter().map(move |&passing| Variant { ty, passing })).collect()
    }
}

fn name_of(pattern: &str, variant: Variant) -> String {
    let keyword = match variant.ty {
        None => "void",
        Some(Type::Ref) => "object",
        Some(primitive) => primitive.keyword(),
    };
    let suffix = match variant.passing {
        Passing::Variadic => "",
        Passing::List => "V",
        Passing::Array => "A",
    };
    pattern.replace("<T>", &(keyword[..1].to_uppercase() + &keyword[1..])) + suffix
}

struct Table(Vec<usize>);

// SAFETY: the list is that of `jni.h`, and a library vouches for the functions that it exports under JNI's names.
unsafe impl CLibraries for Table {
    fn function_table(&self) -> usize {
        self.0.as_ptr() as usize
    }

    fn find_function(&self, t: &Running, method: MethodRef) -> JResult<Option<usize>> {
        natives::find(t, method)
    }
}

/// Gives the VM its JNI, unless it has that.
pub fn install(t: &Running) -> JResult<()> {
    static TABLE: OnceLock<Table> = OnceLock::new();
    if TABLE.get().is_none() {
        let addresses = entries().map(|entry| match entry {
            Entry::Thunk(function) => Ok(Thunk::new(t, function)?.address()),
            Entry::Direct(address) => Ok(address),
        });
        let table = std::iter::repeat_n(0, RESERVED).map(Ok).chain(addresses).collect::<JResult<_>>()?;
        TABLE.get_or_init(|| Table(table));
    }
    TABLE.get().inspect(|&table| vm::jni::install(t.vm(), table));
    Ok(())
}
