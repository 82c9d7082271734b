//! The `equals`, `hashCode` and `toString` of records, as `ObjectMethods` makes them.

use bytecode::BinaryOp::{Add, Mul};
use bytecode::{Bootstrap, Condition, Constant, Kind, MemberRef, Operand, Type};

use super::assembler::{Assembler, Local, OBJECT, SiteClass, member, text};
use super::concat;
use crate::class::constant::kind;
use crate::metadata::{Class, ClassRef, Target};
use crate::runtime::{JResult, Running};

pub fn link(t: &Running, caller: ClassRef, site: &Bootstrap) -> JResult<Option<Target>> {
    let [Constant::Class(record), Constant::String(names), getters @ ..] = &site.arguments[..] else { return Ok(None) };
    let fields: Option<Vec<_>> = getters.iter().map(|getter| own_field(&caller, getter)).collect();
    let Some(fields) = fields.filter(|_| *record == caller.name) else { return Ok(None) };
    let names: Vec<&[u16]> = names.split(|&unit| unit == u16::from(b';')).filter(|name| !name.is_empty()).collect();

    let (mut a, arguments) = Assembler::entry(&site.descriptor);
    match (&*site.name, site.descriptor.strip_prefix(&format!("(L{record};"))) {
        ("equals", Some("Ljava/lang/Object;)Z")) => equals(&mut a, record, arguments[0], arguments[1], &fields),
        ("hashCode", Some(")I")) => hash_code(&mut a, arguments[0], &fields),
        ("toString", Some(")Ljava/lang/String;")) if names.len() == fields.len() => {
            to_string(&mut a, simple_name(&caller), arguments[0], &names, &fields);
        }
        _ => return Ok(None),
    }
    SiteClass::new(caller, "ObjectMethods", a).define_beside(t, caller).map(Some)
}

/// The instance field that `getter` reads, if `record` declares it.
fn own_field<'a>(record: &Class, getter: &'a Constant) -> Option<&'a MemberRef> {
    let Constant::MethodHandle { kind: kind::GET_FIELD, member } = getter else { return None };
    let field = record.find_field(&member.name, &member.descriptor)?;
    (member.class == record.name && field.holder.name == record.name && !field.is_static()).then_some(member)
}

fn simple_name(class: &Class) -> &str {
    let mut inner_classes = class.definition().into_iter().flat_map(|definition| &definition.relations.inner_classes);
    match inner_classes.find(|entry| entry.inner == class.name) {
        Some(entry) => entry.simple_name.as_deref().unwrap_or_default(),
        None => class.name.rsplit('/').next().unwrap_or_default(),
    }
}

fn equals(a: &mut Assembler, record: &str, this: Local, other: Local, fields: &[&MemberRef]) {
    let equal = a.label();
    let different = a.label();
    a.branch(Condition::Eq, this, other, equal);
    a.if_not_instance(other, record, different);
    a.cast(other, record);
    // The library compares the last component first, which a component's `equals` can observe.
    for &field in fields.iter().rev() {
        a.scope(|a| {
            let pair = [a.get_field(this, field.clone()), a.get_field(other, field.clone())];
            match pair[0].kind {
                Kind::Int | Kind::Long => a.branch(Condition::Ne, pair[0], pair[1], different),
                Kind::Float => {
                    let order = a.call_static("java/lang/Float", "compare(FF)I", &pair);
                    a.if_not_zero(order, different);
                }
                Kind::Double => {
                    let order = a.call_static("java/lang/Double", "compare(DD)I", &pair);
                    a.if_not_zero(order, different);
                }
                Kind::Ref => {
                    let same = a.label();
                    a.branch(Condition::Eq, pair[0], pair[1], same);
                    a.if_zero(pair[0], different);
                    let is_equal = a.call(OBJECT, "equals(Ljava/lang/Object;)Z", &pair);
                    a.if_zero(is_equal, different);
                    a.bind(same);
                }
            }
        });
    }
    a.bind(equal);
    a.return_int(1);
    a.bind(different);
    a.return_int(0);
}

fn hash_code(a: &mut Assembler, this: Local, fields: &[&MemberRef]) {
    let sum = a.int(0);
    for &field in fields {
        a.scope(|a| {
            let value = a.get_field(this, field.clone());
            let done = a.label();
            a.update(Mul, sum, Operand::Imm(31));
            let hash = match Type::of(&field.descriptor) {
                Some(Type::Byte | Type::Char | Type::Short | Type::Int) => value,
                Some(Type::Ref) | None => {
                    a.if_zero(value, done);
                    a.call(OBJECT, "hashCode()I", &[value])
                }
                Some(ty) => a.call_static(ty.wrapper(), &format!("hashCode({})I", ty.descriptor()), &[value]),
            };
            a.update(Add, sum, hash);
            a.bind(done);
        });
    }
    a.ret(Some(sum));
}

fn to_string(a: &mut Assembler, record: &str, this: Local, names: &[&[u16]], fields: &[&MemberRef]) {
    let mut recipe = vec![concat::CONSTANT, b'['.into()];
    for index in 0..names.len() {
        recipe.extend(", ".encode_utf16().filter(|_| index > 0));
        recipe.extend([concat::CONSTANT, b'='.into(), concat::ARGUMENT]);
    }
    recipe.push(b']'.into());
    let names = names.iter().map(|&name| Constant::String(name.into()));
    let types: String = fields.iter().map(|field| &*field.descriptor).collect();
    let site = Bootstrap {
        method: Constant::MethodHandle { kind: kind::STATIC, member: member(concat::FACTORY, super::CONCAT) },
        arguments: [Constant::String(recipe.into()), text(record)].into_iter().chain(names).collect(),
        name: "toString".into(),
        descriptor: format!("({types})Ljava/lang/String;").into(),
    };
    let values: Vec<_> = fields.iter().map(|&field| a.get_field(this, field.clone())).collect();
    let string = a.call_dynamic(site, &values);
    a.ret(Some(string));
}
