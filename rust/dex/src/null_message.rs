//! The text of a `NullPointerException`, in the wording that Android developers know from logcat.

use bytecode::source_name;

use crate::code::CodeItem;
use crate::file::DexFile;
use crate::instruction::{Call, Instruction, decode};

pub fn explain(file: &DexFile, code: &CodeItem, offset: u32) -> Option<String> {
    let verb = |is_put| if is_put { "write to" } else { "read from" };
    let class = |name: &str| source_name(&bytecode::class_descriptor(name));
    let attempt = match decode(code.instructions, offset).ok()?.0 {
        Instruction::Throw(_) => return Some("throw with null exception".to_owned()),
        Instruction::Element { is_put, .. } => format!("{} null array", verb(is_put)),
        Instruction::FillArray { .. } => format!("{} null array", verb(true)),
        Instruction::ArrayLength { .. } => "get length of null array".to_owned(),
        Instruction::MonitorEnter(_) | Instruction::MonitorExit(_) => {
            "do a synchronize operation on a null object".to_owned()
        }
        Instruction::Field { is_put, object: Some(_), field, .. } => {
            let field = file.field(field).ok()?;
            let ty = source_name(&field.descriptor);
            let owner = class(&field.class);
            format!("{} field '{ty} {owner}.{}' on a null object reference", verb(is_put), field.name)
        }
        Instruction::Invoke { call, method, .. } => {
            // At a constructor call, the program is making the exception itself.
            let method = file.method(method).ok().filter(|method| &*method.name != "<init>")?;
            let call = match call {
                Call::Static => return None,
                Call::Virtual | Call::Polymorphic(_) => "virtual",
                Call::Super => "super",
                Call::Direct => "direct",
                Call::Interface => "interface",
            };
            let result = source_name(bytecode::result(&method.descriptor));
            let owner = class(&method.class);
            let parameters = bytecode::parameters(&method.descriptor).map(source_name).collect::<Vec<_>>().join(", ");
            format!("invoke {call} method '{result} {owner}.{}({parameters})' on a null object reference", method.name)
        }
        _ => return None,
    };
    Some(format!("Attempt to {attempt}"))
}
