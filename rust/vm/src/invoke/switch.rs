//! Pattern switches, as `SwitchBootstraps` specifies them: the index of the first label at or after
//! a restart index that matches, -1 for null, and the number of labels if none does.

use bytecode::{Bootstrap, Condition, Constant, Operand, Type};

use super::assembler::{Assembler, Label, Local, STRING, SiteClass};
use crate::class::{self, library};
use crate::metadata::{ClassRef, Target};
use crate::runtime::{JResult, Running};

const NUMBER: &str = "java/lang/Number";

/// Links `typeSwitch`, or `enumSwitch`, in which a string stands for the constant of that name.
pub fn link(t: &Running, caller: ClassRef, site: &Bootstrap, is_enum: bool) -> JResult<Option<Target>> {
    let [selector, "I"] = bytecode::parameters(&site.descriptor).collect::<Vec<_>>()[..] else { return Ok(None) };
    if Type::of(selector) != Some(Type::Ref) || bytecode::result(&site.descriptor) != "I" {
        return Ok(None);
    }
    let selector = class::resolve(t, caller, bytecode::class_name(selector))?;
    if is_enum && selector.superclass != Some(library::class(t, "java/lang/Enum")?) {
        return Ok(None);
    }
    for label in &site.arguments {
        match label {
            Constant::Class(name) if !is_enum || *name == selector.name => drop(class::resolve(t, caller, name)?),
            Constant::String(_) => {}
            Constant::Int(_) if !is_enum => {}
            _ => return Ok(None),
        }
    }

    let (mut a, arguments) = Assembler::entry(&site.descriptor);
    let value = arguments[0];
    let restart = arguments[1];
    let count = site.arguments.len();
    let tests: Vec<Label> = (0..=count).map(|_| a.label()).collect();
    let null = a.label();
    let restarted = a.label();
    a.if_not_zero(restart, restarted);
    a.if_zero(value, null);
    for (index, label) in site.arguments.iter().enumerate() {
        a.bind(tests[index]);
        a.scope(|a| test(a, value, label, is_enum, tests[index + 1]));
        a.return_int(index as i32);
    }
    a.bind(tests[count]);
    a.return_int(count as i32);

    a.bind(restarted);
    let limit = a.int(count as i32 + 1);
    a.call_static("java/util/Objects", "checkIndex(II)I", &[restart, limit]);
    a.if_zero(value, null);
    a.switch(restart, &tests[..count], tests[count]);
    a.bind(null);
    a.return_int(-1);
    SiteClass::new(caller, "TypeSwitch", a).define_beside(t, caller).map(Some)
}

/// Jumps to `next` unless `value` matches `label`.
fn test(a: &mut Assembler, value: Local, label: &Constant, is_enum: bool, next: Label) {
    match label {
        Constant::Class(class) => a.if_not_instance(value, class, next),
        &Constant::Int(expected) => {
            let other = a.label();
            let matched = a.label();
            let character = Type::Char.wrapper();
            a.if_not_instance(value, NUMBER, other);
            a.cast(value, NUMBER);
            let number = a.call(NUMBER, "intValue()I", &[value]);
            a.branch(Condition::Ne, number, Operand::Imm(expected), next);
            a.goto(matched);
            a.bind(other);
            a.if_not_instance(value, character, next);
            a.cast(value, character);
            let number = a.call(character, "charValue()C", &[value]);
            a.branch(Condition::Ne, number, Operand::Imm(expected), next);
            a.bind(matched);
        }
        _ => {
            let actual = if is_enum { a.call("java/lang/Enum", "name()Ljava/lang/String;", &[value]) } else { value };
            let expected = a.constant(label.clone());
            let is_equal = a.call(STRING, "equals(Ljava/lang/Object;)Z", &[expected, actual]);
            a.if_zero(is_equal, next);
        }
    }
}
