//! `java.lang.reflect.Array`.

use bytecode::Type;
use vm::native::Binding;
use vm::{ClassRef, JResult, Obj, Running, Thrown, Value, array, class, library, natives};

use super::widen;
use crate::lang::illegal_argument;

const MAX_DIMENSIONS: usize = 255;

pub static NATIVES: &[Binding] = natives!("java/lang/reflect/Array" {
    "newArray(Ljava/lang/Class;I)Ljava/lang/Object;" => new_array,
    "multiNewArray(Ljava/lang/Class;[I)Ljava/lang/Object;" => new_multi_array,
    "getLength(Ljava/lang/Object;)I" => |t: &Running, array: Obj| element_type(t, array).map(|_| array.length() as i32),
    "get(Ljava/lang/Object;I)Ljava/lang/Object;" => get_boxed,
    "getBoolean(Ljava/lang/Object;I)Z" => |t, array, index| get(t, array, index, Type::Boolean),
    "getByte(Ljava/lang/Object;I)B" => |t, array, index| get(t, array, index, Type::Byte),
    "getChar(Ljava/lang/Object;I)C" => |t, array, index| get(t, array, index, Type::Char),
    "getShort(Ljava/lang/Object;I)S" => |t, array, index| get(t, array, index, Type::Short),
    "getInt(Ljava/lang/Object;I)I" => |t, array, index| get(t, array, index, Type::Int),
    "getLong(Ljava/lang/Object;I)J" => |t, array, index| get(t, array, index, Type::Long),
    "getFloat(Ljava/lang/Object;I)F" => |t, array, index| get(t, array, index, Type::Float),
    "getDouble(Ljava/lang/Object;I)D" => |t, array, index| get(t, array, index, Type::Double),
    "set(Ljava/lang/Object;ILjava/lang/Object;)V" => set_boxed,
    "setBoolean(Ljava/lang/Object;IZ)V" => |t, array, index, value| set(t, array, index, value, Type::Boolean),
    "setByte(Ljava/lang/Object;IB)V" => |t, array, index, value| set(t, array, index, value, Type::Byte),
    "setChar(Ljava/lang/Object;IC)V" => |t, array, index, value| set(t, array, index, value, Type::Char),
    "setShort(Ljava/lang/Object;IS)V" => |t, array, index, value| set(t, array, index, value, Type::Short),
    "setInt(Ljava/lang/Object;II)V" => |t, array, index, value| set(t, array, index, value, Type::Int),
    "setLong(Ljava/lang/Object;IJ)V" => |t, array, index, value| set(t, array, index, value, Type::Long),
    "setFloat(Ljava/lang/Object;IF)V" => |t, array, index, value| set(t, array, index, value, Type::Float),
    "setDouble(Ljava/lang/Object;ID)V" => |t, array, index, value| set(t, array, index, value, Type::Double),
});

/// The class of arrays with `dimensions` more than `element`.
fn array_class(t: &Running, element: ClassRef, dimensions: usize) -> JResult<ClassRef> {
    let present = element.name.bytes().take_while(|&byte| byte == b'[').count();
    if element.ty().is_none() || dimensions == 0 || present + dimensions > MAX_DIMENSIONS {
        return Err(t.throw_new("java/lang/IllegalArgumentException", None));
    }
    (0..dimensions).try_fold(element, |class, _| class::array_of(t, class))
}

fn new_array(t: &Running, element: ClassRef, length: i32) -> JResult<Obj<'_>> {
    array::new(t, array_class(t, element, 1)?, length)
}

fn new_multi_array<'t>(t: &'t Running, element: ClassRef, lengths: Obj) -> JResult<Obj<'t>> {
    let lengths = lengths.to_vec::<i32>();
    array::new_multi(t, array_class(t, element, lengths.len())?, &lengths)
}

fn element_type(t: &Running, array: Obj) -> JResult<Type> {
    array.class().element_type().ok_or_else(|| illegal_argument(t, "Argument is not an array"))
}

fn primitive_type(t: &Running, array: Obj) -> JResult<Type> {
    match element_type(t, array)? {
        Type::Ref => Err(illegal_argument(t, "Argument is not an array of primitive type")),
        ty => Ok(ty),
    }
}

fn checked_index(t: &Running, array: Obj, index: i32) -> JResult<usize> {
    let index = usize::try_from(index).ok().filter(|&index| index < array.length());
    index.ok_or_else(|| t.throw_new("java/lang/ArrayIndexOutOfBoundsException", None))
}

fn mismatch(t: &Running) -> Thrown {
    illegal_argument(t, "argument type mismatch")
}

fn get_boxed<'t>(t: &'t Running, array: Obj<'t>, index: i32) -> JResult<Option<Obj<'t>>> {
    library::boxed(t, element_type(t, array)?, array.element(checked_index(t, array, index)?))
}

fn get<'t>(t: &Running, array: Obj<'t>, index: i32, wanted: Type) -> JResult<Value<'t>> {
    let ty = primitive_type(t, array)?;
    widen(array.element(checked_index(t, array, index)?), ty, wanted).ok_or_else(|| mismatch(t))
}

fn set_boxed(t: &Running, array: Obj, index: i32, value: Option<Obj>) -> JResult<()> {
    if element_type(t, array)? != Type::Ref {
        let value = value.ok_or_else(|| t.throw_new("java/lang/IllegalArgumentException", None))?;
        checked_index(t, array, index)?;
        let (ty, value) = value.unbox().ok_or_else(|| mismatch(t))?;
        return set(t, array, index, value, ty);
    }
    let index = checked_index(t, array, index)?;
    if value.zip(array.class().element()).is_some_and(|(value, element)| !value.is_instance_of(&element)) {
        return Err(illegal_argument(t, "array element type mismatch"));
    }
    array.set_element(index, value);
    Ok(())
}

fn set(t: &Running, array: Obj, index: i32, value: Value, given: Type) -> JResult<()> {
    let ty = primitive_type(t, array)?;
    array.set_element(checked_index(t, array, index)?, widen(value, given, ty).ok_or_else(|| mismatch(t))?);
    Ok(())
}
