//! String concatenation, as `StringConcatFactory` specifies it.
//!
//! The code turns objects into strings from left to right, measures all parts, and then fills one
//! array of the exact size, which the result adopts. Integers and characters are written in place.

use bytecode::BinaryOp::{Add, Or, Shl, Shr};
use bytecode::{Bootstrap, Condition, Constant, InvokeKind, Kind, Op, Operand, Type};

use super::assembler::{Assembler, Local, OBJECT, STRING, SiteClass, member, text};
use crate::metadata::{ClassRef, Target};
use crate::runtime::{JResult, Running};

pub const FACTORY: &str = "java/lang/invoke/StringConcatFactory";
/// What a recipe has in place of an argument.
pub const ARGUMENT: u16 = 1;
/// What a recipe has in place of a constant.
pub const CONSTANT: u16 = 2;

const DIGITS: &str = "jdk/internal/util/DecimalDigits";
/// Literal text up to this length is stored byte by byte, which is cheaper than a copy.
const SHORT_TEXT: usize = 4;

enum Ingredient {
    Text(Vec<u16>),
    Argument,
}

/// A measured part of the result.
enum Part {
    Text(Vec<u16>),
    Char(Local),
    Integer { value: Local, length: Local },
    String { value: Local, length: Local },
}

/// Links `makeConcat`, which has no recipe, or `makeConcatWithConstants`.
pub fn link(t: &Running, caller: ClassRef, site: &Bootstrap, has_recipe: bool) -> JResult<Option<Target>> {
    let types: Vec<&str> = bytecode::parameters(&site.descriptor).collect();
    let ingredients = match (&site.arguments[..], has_recipe) {
        ([], false) => Some(types.iter().map(|_| Ingredient::Argument).collect()),
        ([Constant::String(recipe), constants @ ..], true) => parse(recipe, constants),
        _ => None,
    };
    let is_sound = |ingredients: &Vec<Ingredient>| {
        ingredients.iter().filter(|ingredient| matches!(ingredient, Ingredient::Argument)).count() == types.len()
            && bytecode::result(&site.descriptor) == "Ljava/lang/String;"
    };
    let Some(ingredients) = ingredients.filter(is_sound) else { return Ok(None) };

    let (mut a, arguments) = Assembler::entry(&site.descriptor);
    let mut arguments = arguments.into_iter().zip(types);
    let parts = ingredients.into_iter().filter_map(|ingredient| match ingredient {
        Ingredient::Text(units) => Some(Part::Text(units)),
        Ingredient::Argument => arguments.next().map(|(value, descriptor)| measure(&mut a, value, descriptor)),
    });
    let parts: Vec<Part> = parts.collect();
    join(&mut a, &parts);
    SiteClass::new(caller, "StringConcat", a).define_in_library(t, caller).map(Some)
}

fn parse(recipe: &[u16], constants: &[Constant]) -> Option<Vec<Ingredient>> {
    let mut ingredients = Vec::new();
    let mut constants = constants.iter();
    for unit in recipe {
        let units = match *unit {
            ARGUMENT => {
                ingredients.push(Ingredient::Argument);
                continue;
            }
            CONSTANT => match constants.next()? {
                Constant::String(units) => units,
                _ => return None,
            },
            _ => std::slice::from_ref(unit),
        };
        match ingredients.last_mut() {
            Some(Ingredient::Text(text)) => text.extend(units),
            _ => ingredients.push(Ingredient::Text(units.to_vec())),
        }
    }
    constants.next().is_none().then_some(ingredients)
}

fn measure(a: &mut Assembler, value: Local, descriptor: &str) -> Part {
    let value = match descriptor {
        "C" => return Part::Char(value),
        "B" | "S" | "I" => return Part::Integer { value, length: a.call_static(DIGITS, "stringSize(I)I", &[value]) },
        "J" => return Part::Integer { value, length: a.call_static(DIGITS, "stringSize(J)I", &[value]) },
        "Z" | "F" | "D" => a.call_static(STRING, &format!("valueOf({descriptor})Ljava/lang/String;"), &[value]),
        _ => {
            stringify(a, value, descriptor == "Ljava/lang/String;");
            value
        }
    };
    let length = a.int(0);
    a.scope(|a| {
        let bytes = bytes_of(a, value);
        let coder = coder_of(a, value);
        a.emit(Op::ArrayLength { dst: length.reg, array: bytes.reg });
        a.update(Shr, length, coder);
    });
    Part::String { value, length }
}

/// Replaces an object with its text. The call is the site's own, and so is its type profile.
fn stringify(a: &mut Assembler, value: Local, is_string: bool) {
    let null = a.label();
    let done = a.label();
    a.scope(|a| {
        if !is_string {
            a.if_zero(value, null);
            let string = a.call(OBJECT, "toString()Ljava/lang/String;", &[value]);
            a.assign(value, string);
        }
        a.if_not_zero(value, done);
        a.bind(null);
        let null = a.constant(text("null"));
        a.assign(value, null);
        a.bind(done);
    });
}

fn bytes_of(a: &mut Assembler, string: Local) -> Local {
    a.get_field(string, member(STRING, "value:[B"))
}

fn coder_of(a: &mut Assembler, string: Local) -> Local {
    a.get_field(string, member(STRING, "coder:B"))
}

fn join(a: &mut Assembler, parts: &[Part]) {
    let mut fixed_length = 0;
    let mut has_wide_text = false;
    for part in parts {
        match part {
            Part::Text(units) => {
                fixed_length += units.len() as u64;
                has_wide_text |= units.iter().any(|&unit| unit > 0xff);
            }
            Part::Char(_) => fixed_length += 1,
            Part::Integer { .. } | Part::String { .. } => {}
        }
    }
    // Summed as a long, so that one test finds an overflow.
    let total = a.define(Kind::Long, |dst| Op::Const { kind: Kind::Long, dst, bits: fixed_length });
    let is_wide = a.int(has_wide_text.into());
    for part in parts {
        a.scope(|a| {
            if let Part::Integer { length, .. } | Part::String { length, .. } = *part {
                let length = a.convert(length, Type::Long);
                a.update(Add, total, length);
            }
            let wide = match *part {
                Part::Char(value) => a.binary(Shr, value, Operand::Imm(8)),
                Part::String { value, .. } => coder_of(a, value),
                Part::Text(_) | Part::Integer { .. } => return,
            };
            a.update(Or, is_wide, wide);
        });
    }
    let wide = a.label();
    if !has_wide_text {
        a.if_not_zero(is_wide, wide);
        a.scope(|a| fill(a, parts, total, false));
    }
    a.bind(wide);
    fill(a, parts, total, true);
}

/// Builds and returns the result in one of the two encodings.
fn fill(a: &mut Assembler, parts: &[Part], total: Local, is_wide: bool) {
    let fits = a.label();
    a.branch(Condition::Le, total, Operand::Imm(i32::MAX >> u8::from(is_wide)), fits);
    let overflow = a.int(-1);
    a.call_static("java/lang/StringConcatHelper", "checkOverflow(I)I", &[overflow]);
    a.bind(fits);
    let size = a.convert(total, Type::Int);
    if is_wide {
        a.update(Shl, size, Operand::Imm(1));
    }
    let output = Output { bytes: a.new_array("[B", size), index: a.int(0), coder: a.int(is_wide.into()), is_wide };
    parts.iter().for_each(|part| a.scope(|a| output.write(a, part)));
    let string = a.construct(member(STRING, "<init>([BB)V"), &[output.bytes, output.coder]);
    a.ret(Some(string));
}

struct Output {
    bytes: Local,
    /// How many characters are written.
    index: Local,
    coder: Local,
    is_wide: bool,
}

impl Output {
    fn write(&self, a: &mut Assembler, part: &Part) {
        match *part {
            Part::Text(ref units) if units.len() <= SHORT_TEXT && !self.is_wide => {
                for &unit in units {
                    let value = a.int(unit.into());
                    self.write_char(a, value);
                }
            }
            Part::Text(ref units) => {
                let value = a.constant(Constant::String(units[..].into()));
                let length = a.int(units.len() as i32);
                self.write_string(a, value, length);
            }
            Part::Char(value) => self.write_char(a, value),
            Part::String { value, length } => self.write_string(a, value, length),
            Part::Integer { value, length } => {
                // Digits are written backwards from their end.
                a.update(Add, self.index, length);
                let encoding = if self.is_wide { "UTF16" } else { "Latin1" };
                let ty = if value.kind == Kind::Long { 'J' } else { 'I' };
                let signature = format!("uncheckedGetChars{encoding}({ty}I[B)I");
                a.call_static(DIGITS, &signature, &[value, self.index, self.bytes]);
            }
        }
    }

    fn write_char(&self, a: &mut Assembler, value: Local) {
        if self.is_wide {
            let put = member("java/lang/StringUTF16", "putChar([BII)V");
            a.invoke(InvokeKind::Static, put, &[self.bytes, self.index, value]);
        } else {
            a.set_element(Type::Byte, self.bytes, self.index, value);
        }
        a.update(Add, self.index, Operand::Imm(1));
    }

    fn write_string(&self, a: &mut Assembler, value: Local, length: Local) {
        if self.is_wide {
            let arguments = [value, self.bytes, self.index, self.coder];
            a.invoke(InvokeKind::Virtual, member(STRING, "getBytes([BIB)V"), &arguments);
        } else {
            let arguments = [bytes_of(a, value), a.int(0), self.bytes, self.index, length];
            let copy = member("java/lang/System", "arraycopy(Ljava/lang/Object;ILjava/lang/Object;II)V");
            a.invoke(InvokeKind::Static, copy, &arguments);
        }
        a.update(Add, self.index, length);
    }
}
