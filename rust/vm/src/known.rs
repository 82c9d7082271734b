//! The classes and fields of the library that the VM itself uses on hot paths.

use std::sync::OnceLock;

use bytecode::Type;

use crate::exception::Implicit;
use crate::{ClassRef, FieldRef, JResult, MethodRef, Thread};

pub struct Known {
    pub object: ClassRef,
    pub class: ClassRef,
    pub string: ClassRef,
    pub cloneable: ClassRef,
    pub throwable: ClassRef,
    pub object_array: ClassRef,
    pub void: ClassRef,
    primitives: [ClassRef; 8],
    primitive_arrays: [ClassRef; 8],
    value_of: [OnceLock<MethodRef>; 8],
    pub string_value: usize,
    pub string_coder: usize,
    pub backtrace: FieldRef,
    pub backtrace_depth: FieldRef,
    pub(crate) implicit_constructors: [OnceLock<MethodRef>; Implicit::CLASSES.len()],
}

impl Known {
    pub(crate) fn load(t: &Thread) -> JResult<Known> {
        let object = t.boot_class("java/lang/Object")?;
        let string = t.boot_class("java/lang/String")?;
        let throwable = t.boot_class("java/lang/Throwable")?;
        let (mut primitives, mut primitive_arrays) = ([object; 8], [object; 8]);
        for ty in Type::PRIMITIVES {
            primitives[ty as usize] = t.define_primitive(Some(ty))?;
            primitive_arrays[ty as usize] = primitives[ty as usize].array_class(t)?;
        }
        Ok(Known {
            object,
            class: t.boot_class("java/lang/Class")?,
            string,
            cloneable: t.boot_class("java/lang/Cloneable")?,
            throwable,
            backtrace: throwable.field_named("backtrace"),
            backtrace_depth: throwable.field_named("depth"),
            implicit_constructors: Default::default(),
            object_array: object.array_class(t)?,
            void: t.define_primitive(None)?,
            primitives,
            primitive_arrays,
            value_of: Default::default(),
            string_value: string.field_named("value").offset(),
            string_coder: string.field_named("coder").offset(),
        })
    }

    /// The class of a primitive type, or `Object` for a reference.
    pub fn class_of(&self, ty: Type) -> ClassRef {
        self.primitives.get(ty as usize).copied().unwrap_or(self.object)
    }

    /// The method that boxes a primitive type, with its class initialised.
    pub(crate) fn value_of(&self, t: &Thread, ty: Type) -> JResult<MethodRef> {
        let cell = &self.value_of[ty as usize];
        if let Some(&method) = cell.get() {
            return Ok(method);
        }
        let class = t.boot_class(ty.wrapper())?;
        class.initialize(t)?;
        Ok(*cell.get_or_init(|| class.method_named(&format!("valueOf({})L{};", ty.descriptor(), ty.wrapper()))))
    }

    pub fn array_of(&self, ty: Type) -> ClassRef {
        self.primitive_arrays.get(ty as usize).copied().unwrap_or(self.object_array)
    }
}
