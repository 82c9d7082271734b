//! Field layout. References come first and then the rest by falling size, except that small fields
//! fill the gap which the superclass left.

use bytecode::{Access, ClassDef, Hints, Type};
use layout::object::{ALIGNMENT, HEADER_SIZE, MirrorInfo};

use super::{ClassRef, Field};

/// The fields that the VM adds to the library's classes: class, name and descriptor.
const INJECTED: &[(&str, &str, &str)] = &[
    ("java/lang/Class", "<anchor>", "Ljava/lang/Object;"),
    ("java/lang/Class", "<initialization error>", "Ljava/lang/Object;"),
    ("java/lang/Class", "<superclass>", "Ljava/lang/Class;"),
    ("java/lang/ClassLoader", "<anchor>", "Ljava/lang/Object;"),
    ("java/lang/ClassLoader", "<record>", "J"),
    ("java/lang/Thread", "<scoped value cache>", "Ljava/lang/Object;"),
    ("java/lang/invoke/CallSite", "<watch>", "J"),
    ("java/lang/invoke/CallSite", "<failures>", "I"),
    ("java/lang/invoke/MemberName", "<index>", "J"),
    ("java/lang/invoke/ResolvedMethodName", "<target>", "J"),
    ("java/lang/invoke/ResolvedMethodName", "<slot>", "I"),
    ("java/lang/invoke/ResolvedMethodName", "<interface>", "I"),
    ("jdk/internal/misc/CarrierThread", "<recent words>", "Ljava/lang/Object;"),
    ("jdk/internal/vm/Continuation", "<references>", "Ljava/lang/Object;"),
    ("jdk/internal/vm/Continuation", "<words>", "Ljava/lang/Object;"),
    ("jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor", "<calls>", "I"),
    ("jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor", "<calls>", "I"),
];

/// The extent of a class's static fields in its mirror.
#[derive(Clone, Copy, Default)]
pub struct Statics {
    pub references: usize,
    pub words: usize,
}

pub struct Layout {
    pub fields: Box<[Field]>,
    pub end: u32,
    pub statics: Statics,
}

/// Lays out instance fields from `start`, and static ones from `mirror_size`.
pub fn lay_out(holder: ClassRef, definition: &ClassDef, is_boot: bool, start: u32, mirror_size: u32) -> Layout {
    let field = |name, descriptor: bytecode::Name, access, hints, index| {
        let ty = Type::of(&descriptor).unwrap_or(Type::Ref);
        Field { holder, name, descriptor, ty, access, hints, index, offset: 0 }
    };
    let declared = definition.fields.iter().enumerate().map(|(index, declared)| {
        field(declared.name.clone(), declared.descriptor.clone(), declared.access, declared.hints, Some(index))
    });
    let injected = INJECTED.iter().filter(|row| is_boot && row.0 == &*definition.name);
    let injected = injected.map(|row| field(row.1.into(), row.2.into(), Access::PRIVATE, Hints::empty(), None));
    let mut fields: Box<[Field]> = declared.chain(injected).collect();

    let is_mirror = is_boot && &*definition.name == "java/lang/Class";
    let start = if is_mirror { (HEADER_SIZE + size_of::<MirrorInfo>()) as u32 } else { start };
    let (statics, instance): (Vec<_>, Vec<_>) = fields.iter_mut().partition(|field| field.is_static());
    let end = place(instance, start);
    let base = if is_mirror { end.next_multiple_of(ALIGNMENT as u32) } else { mirror_size };
    let references = statics.iter().filter(|field| field.ty == Type::Ref).count();
    let words = ((place(statics, base) - base) as usize).div_ceil(ALIGNMENT);
    Layout { fields, end, statics: Statics { references, words } }
}

fn place(mut fields: Vec<&mut Field>, mut next: u32) -> u32 {
    fields.sort_by_key(|field| (field.ty != Type::Ref, usize::MAX - field.ty.size()));
    let mut fields = std::collections::VecDeque::from(fields);
    loop {
        let aligned = fields.iter().position(|field| (next as usize).is_multiple_of(field.ty.size()));
        let Some(field) = fields.remove(aligned.unwrap_or(0)) else { return next };
        field.offset = next.next_multiple_of(field.ty.size() as u32);
        next = field.offset + field.ty.size() as u32;
    }
}
