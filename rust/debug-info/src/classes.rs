//! The DWARF for classes: a structure for each, and a global variable for each static field.

use gimli::constants as dw;
use gimli::write::{Address, LineProgram};

use crate::description::Class;
use crate::elf::Image;
use crate::unit::{Unit, expression, flag, name, of_type};

pub fn add(image: &mut Image, class: &Class) {
    let mut unit = Unit::new(&class.name, LineProgram::none());
    let object = unit.object(&class.name, class.size);
    for field in &class.fields {
        let ty = unit.value_type(&field.descriptor);
        unit.member(object, &field.name, ty, field.offset);
    }
    // An object's header has only the id, so this is the way from an object to its exact type.
    unit.add(unit.root(), dw::DW_TAG_typedef, [name(&format!("class_{}", class.id.0)), of_type(object)]);
    for field in &class.statics {
        let address = Address::Constant((class.mirror + field.offset) as u64);
        let attributes = [
            name(&format!("{}.{}", class.name, field.name)),
            of_type(unit.value_type(&field.descriptor)),
            flag(dw::DW_AT_external),
            expression(dw::DW_AT_location, |location| location.op_addr(address)),
        ];
        unit.add(unit.root(), dw::DW_TAG_variable, attributes);
    }
    image.dwarf.units.add(unit.dwarf);
}
