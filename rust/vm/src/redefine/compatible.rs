//! What a new definition of a class must leave as it is: all that layouts, tables and access checks were made from.

use bytecode::{Access, ClassDef, FieldDef, Name};
use rustc_hash::FxHashMap;

/// For each method of `old`, its index in `new`. An error completes "attempted to", in the words that agents know.
pub(super) fn match_members(old: &ClassDef, new: &ClassDef) -> Result<Box<[usize]>, &'static str> {
    require(old.superclass == new.superclass && old.interfaces == new.interfaces, "change superclass or interfaces")?;
    require(old.access == new.access, "change the class modifiers")?;
    require(
        has_same_relatives(old, new) && old.record_components == new.record_components,
        "change the class NestHost, NestMembers, Record, or PermittedSubclasses attribute",
    )?;
    let has_same_fields = old.fields.iter().map(shape).eq(new.fields.iter().map(shape));
    require(has_same_fields, "change the schema (add/remove fields)")?;

    let by_signature = new.methods.iter().enumerate().map(|(index, it)| ((&it.name, &it.descriptor), index));
    let by_signature = FxHashMap::from_iter(by_signature);
    require(new.methods.len() <= old.methods.len(), "add a method")?;
    let positions = old.methods.iter().map(|method| {
        let &position = by_signature.get(&(&method.name, &method.descriptor)).ok_or("delete a method")?;
        let difference = method.access ^ new.methods[position].access;
        require(Access::NATIVE.contains(difference), "change method modifiers").map(|()| position)
    });
    positions.collect()
}

fn require(holds: bool, change: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(change) }
}

fn shape(field: &FieldDef) -> (&str, &str, Access) {
    (&field.name, &field.descriptor, field.access)
}

fn has_same_relatives(old: &ClassDef, new: &ClassDef) -> bool {
    let sorted = |names: &[Name]| {
        let mut names = names.to_vec();
        names.sort();
        names
    };
    let [old, new] = [old, new].map(|class| &class.relations);
    old.nest_host == new.nest_host
        && sorted(&old.nest_members) == sorted(&new.nest_members)
        && old.permitted_subclasses.as_deref().map(sorted) == new.permitted_subclasses.as_deref().map(sorted)
}
