//! The objects that stand for fields, methods and record components, and their annotations.
//!
//! A member's `slot` is its index in its class. The library parses annotations itself, from their
//! bytes and a `ConstantPool`, which here holds the class's mirror.

use bytecode::{Access, Bytes, Constant, Declaration, Metadata};
use vm::native::Binding;
use vm::{
    Class, ClassRef, JResult, Method, MethodRef, Obj, Running, Value, args, array, class, instance, library, natives,
    string,
};

use super::partial;
use crate::lang::class::class_array;
use crate::lang::{illegal_argument, optional_string};

pub static NATIVES: &[Binding] = natives!(
    "java/lang/Class" {
        "getDeclaredFields0(Z)[Ljava/lang/reflect/Field;" => declared_fields,
        "getDeclaredMethods0(Z)[Ljava/lang/reflect/Method;" => declared_methods,
        "getDeclaredConstructors0(Z)[Ljava/lang/reflect/Constructor;" => declared_constructors,
        "getRecordComponents0()[Ljava/lang/reflect/RecordComponent;" => record_components,
        "getGenericSignature0()Ljava/lang/String;" => |t, this: ClassRef| {
            optional_string(t, this.metadata(Declaration::Class).signature.as_deref())
        },
        "getRawAnnotations()[B" => |t, this: ClassRef| bytes(t, this.metadata(Declaration::Class).annotations),
        "getRawTypeAnnotations()[B" => |t, this: ClassRef| {
            bytes(t, this.metadata(Declaration::Class).type_annotations)
        },
        "getConstantPool()Ljdk/internal/reflect/ConstantPool;" => constant_pool,
    }
    "java/lang/reflect/Executable" {
        "getParameters0()[Ljava/lang/reflect/Parameter;" => parameters,
        "getTypeAnnotationBytes0()[B" => |t, this| bytes(t, metadata_of(this, Declaration::Method).type_annotations),
    }
    "java/lang/reflect/Field" {
        "getTypeAnnotationBytes0()[B" => |t, this| bytes(t, metadata_of(this, Declaration::Field).type_annotations),
    }
    "jdk/internal/reflect/ConstantPool" {
        "getIntAt0(Ljava/lang/Object;I)I" => |t, (), class, index| constant(t, class, index, 'I'),
        "getLongAt0(Ljava/lang/Object;I)J" => |t, (), class, index| constant(t, class, index, 'J'),
        "getFloatAt0(Ljava/lang/Object;I)F" => |t, (), class, index| constant(t, class, index, 'F'),
        "getDoubleAt0(Ljava/lang/Object;I)D" => |t, (), class, index| constant(t, class, index, 'D'),
        "getUTF8At0(Ljava/lang/Object;I)Ljava/lang/String;" => |t, (), class, index| constant(t, class, index, 's'),
    }
);

/// The class and index of a `Field`, `Method` or `Constructor`.
fn place(member: Obj) -> (ClassRef, usize) {
    let class = member.get::<Option<Obj>>("clazz").and_then(Obj::as_class).expect("a member has a class");
    (class, member.get::<i32>("slot") as usize)
}

pub fn reflected_field(field: Obj) -> vm::FieldRef {
    let (class, index) = place(field);
    class.fields[index].to_ref()
}

pub fn reflected_method(executable: Obj) -> MethodRef {
    let (class, index) = place(executable);
    class.methods[index].to_ref()
}

fn metadata_of(member: Obj, kind: fn(usize) -> Declaration) -> Metadata {
    let (class, index) = place(member);
    class.metadata(kind(index))
}

fn bytes(t: &Running, bytes: Option<Bytes>) -> JResult<Option<Obj<'_>>> {
    bytes.map(|bytes| array::of(t, &bytes)).transpose()
}

/// The class that a descriptor means in `class`, which if hidden may mean itself.
pub(super) fn type_in(t: &Running, class: &Class, descriptor: &str) -> JResult<ClassRef> {
    if descriptor.starts_with('L') {
        class::load_named(t, class.to_ref(), bytecode::class_name(descriptor))
    } else {
        class::load_type(t, class.loader, descriptor)
    }
}

fn declared_fields(t: &Running, class: ClassRef, only_public: bool) -> JResult<Obj<'_>> {
    const FIELD: &str = "java/lang/reflect/Field";
    class::link(t, class)?;
    let fields = class.fields.iter().filter(|field| !only_public || field.access.contains(Access::PUBLIC));
    let fields = Vec::from_iter(fields.filter_map(|field| Some((field.index?, field))));
    let fields = partial::usable(t, &class, fields, |(_, field)| type_in(t, &class, &field.descriptor).map(drop))?;
    instance::array(t, library::class(t, FIELD)?, fields, |(index, field)| {
        let metadata = class.metadata(Declaration::Field(index));
        let arguments = args![
            t.mirror(class),
            string::intern(t, &field.name)?,
            t.mirror(type_in(t, &class, &field.descriptor)?),
            i32::from(field.access.bits()),
            field.is_trusted_final(),
            index as i32,
            optional_string(t, metadata.signature.as_deref())?,
            bytes(t, metadata.annotations)?,
        ];
        library::construct(
            t,
            FIELD,
            "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/Class;IZILjava/lang/String;[B)V",
            arguments,
        )
    })
}

fn declared_methods(t: &Running, class: ClassRef, only_public: bool) -> JResult<Obj<'_>> {
    executables(t, class, "java/lang/reflect/Method", only_public, |method| !method.name.starts_with('<'))
}

fn declared_constructors(t: &Running, class: ClassRef, only_public: bool) -> JResult<Obj<'_>> {
    executables(t, class, "java/lang/reflect/Constructor", only_public, Method::is_constructor)
}

fn executables<'t>(
    t: &'t Running,
    class: ClassRef,
    kind: &str,
    only_public: bool,
    is_of_kind: fn(&Method) -> bool,
) -> JResult<Obj<'t>> {
    class::link(t, class)?;
    let is_wanted = |method: &Method| is_of_kind(method) && (!only_public || method.access.contains(Access::PUBLIC));
    let indexes = Vec::from_iter((0..class.methods.len()).filter(|&index| is_wanted(&class.methods[index])));
    let indexes = partial::usable(t, &class, indexes, |&index| partial::load_types(t, &class.methods[index]))?;
    instance::array(t, library::class(t, kind)?, indexes, |index| executable(t, &class, index))
}

/// A new `Method` or `Constructor`.
fn executable<'t>(t: &'t Running, class: &Class, index: usize) -> JResult<Obj<'t>> {
    let method = &class.methods[index];
    let metadata = class.metadata(Declaration::Method(index));
    let parameters = bytecode::parameters(&method.descriptor).map(|descriptor| type_in(t, class, descriptor));
    let parameters = class_array(t, &parameters.collect::<JResult<Vec<_>>>()?)?;
    let exceptions =
        partial::usable(t, class, metadata.exceptions, |name| class::load_named(t, class.to_ref(), name).map(drop))?;
    let exceptions = exceptions.iter().map(|name| class::load_named(t, class.to_ref(), name));
    let common = args![
        class_array(t, &exceptions.collect::<JResult<Vec<_>>>()?)?,
        i32::from(method.current().access.bits()),
        index as i32,
        optional_string(t, metadata.signature.as_deref())?,
        bytes(t, metadata.annotations)?,
        bytes(t, metadata.parameter_annotations)?,
    ];
    if method.is_constructor() {
        let descriptor = "(Ljava/lang/Class;[Ljava/lang/Class;[Ljava/lang/Class;IILjava/lang/String;[B[B)V";
        let first = args![t.mirror(class.to_ref()), parameters];
        return library::construct(t, "java/lang/reflect/Constructor", descriptor, &[&first[..], common].concat());
    }
    let descriptor = "(Ljava/lang/Class;Ljava/lang/String;[Ljava/lang/Class;Ljava/lang/Class;[Ljava/lang/Class;\
                      IILjava/lang/String;[B[B[B)V";
    let result = type_in(t, class, bytecode::result(&method.descriptor))?;
    let first = args![t.mirror(class.to_ref()), string::intern(t, &method.name)?, parameters, t.mirror(result)];
    let last = args![bytes(t, metadata.annotation_default)?];
    library::construct(t, "java/lang/reflect/Method", descriptor, &[&first[..], common, last].concat())
}

fn parameters<'t>(t: &'t Running, this: Obj) -> JResult<Option<Obj<'t>>> {
    const PARAMETER: &str = "java/lang/reflect/Parameter";
    let metadata = metadata_of(this, Declaration::Method);
    if metadata.has_bad_parameter_name {
        return Err(illegal_argument(t, "Wrong type at constant pool index"));
    }
    let Some(parameters) = metadata.parameters else { return Ok(None) };
    let parameter = |(index, (name, flags)): (usize, (Option<bytecode::Name>, u16))| {
        let arguments = args![optional_string(t, name.as_deref())?, i32::from(flags), this, index as i32];
        library::construct(t, PARAMETER, "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V", arguments)
    };
    instance::array(t, library::class(t, PARAMETER)?, parameters.into_iter().enumerate(), parameter).map(Some)
}

fn record_components(t: &Running, class: ClassRef) -> JResult<Option<Obj<'_>>> {
    let Some(components) = class.definition().and_then(|class| class.record_components.as_ref()) else {
        return Ok(None);
    };
    let kind = library::class(t, "java/lang/reflect/RecordComponent")?;
    let array = instance::array(t, kind, components.iter().enumerate(), |(index, (name, descriptor))| {
        let component = instance::new(t, kind)?;
        let metadata = class.metadata(Declaration::RecordComponent(index));
        let accessor = class.declared_method(name, &format!("(){descriptor}")).and_then(|method| method.index());
        component.set("clazz", class);
        component.set("name", string::intern(t, name)?);
        component.set("type", type_in(t, &class, descriptor)?);
        component.set("accessor", accessor.map(|index| executable(t, &class, index)).transpose()?);
        component.set("signature", optional_string(t, metadata.signature.as_deref())?);
        component.set("annotations", bytes(t, metadata.annotations)?);
        component.set("typeAnnotations", bytes(t, metadata.type_annotations)?);
        Ok(component)
    });
    array.map(Some)
}

fn constant_pool(t: &Running, class: ClassRef) -> JResult<Option<Obj<'_>>> {
    let pool = class.definition().map(|_| instance::new(t, library::class(t, "jdk/internal/reflect/ConstantPool")?));
    Ok(pool.transpose()?.inspect(|pool| pool.set("constantPoolOop", class)))
}

/// The constant at `index`, which must be of the kind that annotations mark with `tag`.
fn constant(t: &Running, class: ClassRef, index: i32, tag: char) -> JResult<Value<'_>> {
    match (tag, class.pool_entry(index as u32)) {
        ('I', Some(Constant::Int(value))) => Ok(value.into()),
        ('J', Some(Constant::Long(value))) => Ok(value.into()),
        ('F', Some(Constant::Float(value))) => Ok(value.into()),
        ('D', Some(Constant::Double(value))) => Ok(value.into()),
        ('s', Some(Constant::String(units))) => string::from_utf16(t, &units).map(Value::from),
        _ => Err(illegal_argument(t, "Wrong type at constant pool index")),
    }
}
