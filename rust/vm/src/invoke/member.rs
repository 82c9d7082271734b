//! `MemberName`, the library's reference to a resolved field or method.
//!
//! That of a method points to a `ResolvedMethodName`, which keeps its class loaded. It holds the method's address
//! and its place in the method tables, for compiled code to read.
//! That of a field holds its offset. The reference kind in its flags says how a call dispatches.

use bytecode::{Hints, InvokeKind, MemberRef};
use compiler::env::Dispatch;
use layout::class::VTABLE_OFFSET;

use super::linker;
use crate::class::constant::kind;
use crate::class::{self, instance, library};
use crate::metadata::{ClassRef, Field, LinkError, MethodRef, Target, link_call};
use crate::object::Obj;
use crate::runtime::{JResult, Running};
use crate::string;

const IS_METHOD: i32 = 0x1_0000;
const IS_CONSTRUCTOR: i32 = 0x2_0000;
const IS_FIELD: i32 = 0x4_0000;
const CALLER_SENSITIVE: i32 = 0x10_0000;
const TRUSTED_FINAL: i32 = 0x20_0000;
const HIDDEN: i32 = 0x40_0000;
const KIND_SHIFT: i32 = 24;

pub(super) fn reference_kind(flags: i32) -> u8 {
    (flags >> KIND_SHIFT) as u8 & 0xf
}

fn flag(flag: i32, is_set: bool) -> i32 {
    if is_set { flag } else { 0 }
}

#[derive(Clone, Copy)]
pub struct MemberName<'t>(pub Obj<'t>);

impl<'t> MemberName<'t> {
    fn flags(self) -> i32 {
        self.0.get("flags")
    }

    /// The class that declares the member; before resolution, the one to search.
    pub fn class(self) -> Option<ClassRef> {
        self.0.get::<Option<Obj>>("clazz")?.as_class()
    }

    pub fn method(self) -> Option<MethodRef> {
        let address: i64 = self.0.get::<Option<Obj>>("method")?.get("<target>");
        // SAFETY: `set_method` stored the address beside the mirror that keeps the class loaded.
        Some(unsafe { MethodRef::from_address(address as usize) })
    }

    /// A resolved field's offset, which is never 0.
    pub fn field_offset(self) -> Option<i64> {
        Some(self.0.get("<index>")).filter(|&offset| offset != 0)
    }

    pub fn set_method(self, t: &Running, Target { method, dispatch, named, .. }: Target) -> JResult<()> {
        // A linker calls the method with no further checks, so it must have been verified.
        class::link(t, method.holder)?;
        let (kind, class) = match dispatch {
            Dispatch::Static => (kind::STATIC, method.holder),
            Dispatch::Direct => (kind::SPECIAL, method.holder),
            Dispatch::Virtual(_) => (kind::VIRTUAL, method.holder),
            Dispatch::Interface(_) if named.is_interface() => (kind::INTERFACE, method.holder),
            Dispatch::Interface(_) => (kind::VIRTUAL, named),
        };
        let resolved = instance::new(t, library::class(t, "java/lang/invoke/ResolvedMethodName")?)?;
        resolved.set("vmholder", method.holder);
        resolved.set("<target>", method.address() as i64);
        let entry = |index: u32| index as usize * size_of::<MethodRef>();
        match dispatch {
            Dispatch::Static | Dispatch::Direct => {}
            Dispatch::Virtual(index) => resolved.set("<slot>", (VTABLE_OFFSET + entry(index)) as i32),
            Dispatch::Interface(index) => {
                resolved.set("<slot>", entry(index) as i32);
                resolved.set("<interface>", method.holder.id().0 as i32);
            }
        }
        let flags = (if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD })
            | flag(CALLER_SENSITIVE, method.hints.contains(Hints::CALLER_SENSITIVE))
            | flag(HIDDEN, method.is_hidden());
        self.0.set("method", resolved);
        self.0.set("clazz", class);
        self.0.set("flags", i32::from(method.access.bits()) | flags | i32::from(kind) << KIND_SHIFT);
        Ok(())
    }

    pub fn set_field(self, field: &Field, is_setter: bool) {
        // The kinds are in the order getField, getStatic, putField, putStatic.
        let kind = kind::GET_FIELD + u8::from(field.is_static()) + 2 * u8::from(is_setter);
        let flags = IS_FIELD | flag(TRUSTED_FINAL, field.is_trusted_final());
        self.0.set("<index>", field.offset() as i64);
        self.0.set("clazz", field.holder);
        self.0.set("flags", i32::from(field.access.bits()) | flags | i32::from(kind) << KIND_SHIFT);
    }

    /// Finds the member by its class, name, type and reference kind. Access is checked for a `caller`.
    /// A missing method is an error, unless the search `is_speculative`.
    pub fn resolve(self, t: &Running, caller: Option<ClassRef>, is_speculative: bool) -> JResult<bool> {
        if self.method().is_some() || self.field_offset().is_some() {
            return Ok(true);
        }
        let (Some(named), Some(name), Some(ty)) = (self.class(), self.0.get::<Option<Obj>>("name"), self.0.get("type"))
        else {
            return Err(t.throw("java/lang/IllegalArgumentException", "nothing to resolve"));
        };
        let name = name.text().into();
        let descriptor = descriptor_of(t, ty).into();
        let member = MemberRef { class: named.name.clone(), name, descriptor, interface: None };
        let kind = reference_kind(self.flags());
        let Some(invoke) = kind::invocation(kind) else {
            let field = named.find_field(&member.name, &member.descriptor).ok_or_else(|| {
                let class = named.java_name();
                let ty = bytecode::source_name(&member.descriptor);
                let message = format!("Class {class} does not have member field '{ty} {}'", member.name);
                t.throw("java/lang/NoSuchFieldError", message)
            })?;
            self.set_field(&field, kind >= kind::PUT_FIELD);
            return Ok(true);
        };
        if is_speculative && named.find_method(&member.name, &member.descriptor).is_none() {
            return Ok(false);
        }
        self.set_method(t, find_method(t, caller, named, &member, invoke)?).map(|()| true)
    }

    /// Fills in whichever of a resolved method's class, name and type are missing.
    pub fn expand(self, t: &Running) -> JResult<()> {
        let method = self.method().ok_or_else(|| t.throw("java/lang/InternalError", "nothing to expand"))?;
        if self.class().is_none() {
            self.0.set("clazz", method.holder);
        }
        for (field, text) in [("name", &method.name), ("type", &method.descriptor)] {
            if self.0.get::<Option<Obj>>(field).is_none() {
                self.0.set(field, string::intern(t, text)?);
            }
        }
        Ok(())
    }
}

fn find_method(
    t: &Running,
    caller: Option<ClassRef>,
    named: ClassRef,
    member: &MemberRef,
    invoke: InvokeKind,
) -> JResult<Target> {
    // The VM's own classes may access everything.
    let from = caller.unwrap_or(t.known().void);
    let target = class::link_member(t, from, named, || link_call(&from, named, member, invoke))?;
    let method = target.method;
    if method.is_signature_polymorphic() || &*method.name == "<clinit>" {
        let missing = || t.throw("java/lang/NoSuchMethodError", "method resolution failed");
        return linker::target_for(t, method, &member.descriptor)?.ok_or_else(missing);
    }
    if invoke == InvokeKind::Special && method.is_abstract() {
        let message = format!("'{}'", method.source_form());
        return Err(t.throw_link_error(&LinkError { class: "java/lang/AbstractMethodError", message }));
    }
    Ok(target)
}

/// The descriptor of a `Class` or a `MethodType`, or the text of one.
fn descriptor_of(t: &Running, ty: Obj) -> String {
    let of_class = |class: Option<Obj>| class.and_then(Obj::as_class).map_or(String::new(), |class| class.descriptor());
    match ty.class() {
        class if class == t.known().string => ty.text(),
        class if class == t.known().class => of_class(Some(ty)),
        _ => {
            let parameters = ty.get::<Option<Obj>>("ptypes").into_iter().flat_map(Obj::objects);
            format!("({}){}", parameters.map(of_class).collect::<String>(), of_class(ty.get("rtype")))
        }
    }
}
