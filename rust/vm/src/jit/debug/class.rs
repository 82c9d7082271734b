//! The layout of a class, for a debugger.

use rustc_hash::FxHashSet;

use crate::metadata::{Class, Field};

pub fn describe(class: &Class) -> debug_info::Class {
    let mut taken = FxHashSet::default();
    // A subclass's fields come first, so of two with one name it is the hidden one that is qualified.
    let mut fields = Vec::from_iter(class.instance_fields().map(|field| {
        let is_hidden = !taken.insert(&field.name);
        let name =
            if is_hidden { format!("{}.{}", field.holder.java_name(), field.name).into() } else { field.name.clone() };
        debug_info::Field { name, ..describe_field(field) }
    }));
    fields.sort_by_key(|field| field.offset);
    debug_info::Class {
        name: class.java_name(),
        id: class.id(),
        size: (class.fields_end as usize).max(layout::object::HEADER_SIZE),
        fields,
        mirror: class.mirror_address().0,
        statics: class.fields.iter().filter(|field| field.is_static()).map(describe_field).collect(),
    }
}

fn describe_field(field: &Field) -> debug_info::Field {
    debug_info::Field { name: field.name.clone(), descriptor: field.descriptor.clone(), offset: field.offset() }
}
