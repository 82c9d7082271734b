//! The checks and the register code for constants, field accesses and calls.

use bytecode::{Args, ClassError, Index, InvokeKind, Kind, MemberRef, Op, RefType, Reg, Type};
use smallvec::SmallVec;

use super::finish::Place;
use super::frame::Value;
use super::operands::suits;
use super::translator::{Key, Translator};
use crate::instruction::{Call, Instruction, Loadable, Shape, VReg, decode};
use crate::reader::{Result, reject};
use crate::value;

impl Translator<'_> {
    pub(super) fn load(&mut self, what: Loadable, dst: VReg, index: u32) -> Result<Op> {
        let (value, class) = match what {
            Loadable::String => (value::Value::String(index), "java/lang/String"),
            Loadable::Class => (value::Value::Type(index), "java/lang/Class"),
            Loadable::MethodHandle => (value::Value::MethodHandle(index), "java/lang/invoke/MethodHandle"),
            Loadable::MethodType => (value::Value::MethodType(index), "java/lang/invoke/MethodType"),
        };
        let file = self.file;
        let class = self.types.named(class);
        let constant = self.intern(Key::Constant(what, index), |code| &mut code.constants, || value.constant(file))?;
        Ok(Op::LoadConstant { kind: Kind::Ref, dst: self.write(dst, Value::Object(class))?, constant })
    }

    pub(super) fn field(
        &mut self,
        access: Type,
        is_put: bool,
        value: VReg,
        object: Option<VReg>,
        index: u32,
    ) -> Result<Op> {
        let file = self.file;
        let key = Key::Field { index, is_static: object.is_none(), is_put };
        let mut field = self.intern(key, |code| &mut code.fields, || file.field(index))?;
        if let Some(reg) = object
            && let Some((class, member)) = self.as_inherited(self.code.fields[field as usize].clone(), reg)?
        {
            field = self.intern(Key::InheritedField(field, class), |code| &mut code.fields, || Ok(member))?;
        }
        let MemberRef { class, name, descriptor, .. } = self.code.fields[field as usize].clone();
        let Some(kind) = Type::of(&descriptor).filter(|&actual| suits(access, actual)).map(Type::kind) else {
            return reject(format!(
                "the instruction does not suit the {} field {name}",
                bytecode::source_name(&descriptor)
            ));
        };
        let owner = self.types.named(&class);
        let object = object.map(|reg| match self.frame.get(reg) {
            // A constructor may use its own fields before it calls another.
            Value::UninitializedThis if owner == self.types.this => self.reg(reg, Kind::Ref),
            _ => self.read_object(reg, owner),
        });
        let object = object.transpose()?;
        if is_put {
            let (_, src) = self.read_typed(value, &descriptor)?;
            return Ok(object.map_or(Op::PutStatic { kind, src, field }, |object| Op::PutField {
                kind,
                src,
                object,
                field,
            }));
        }
        let loaded = Value::of(&descriptor, &mut self.types);
        let dst = self.write(value, loaded)?;
        Ok(object.map_or(Op::GetStatic { kind, dst, field }, |object| Op::GetField { kind, dst, object, field }))
    }

    /// ART checks a receiver against the class that declares the member, and not the one that the reference
    /// names. If only that lets the object in `reg` pass, returns the nearest superclass that the object belongs
    /// to, and the reference as made through that class.
    fn as_inherited(&mut self, member: MemberRef, reg: VReg) -> Result<Option<(RefType, MemberRef)>> {
        let Value::Object(actual) = self.frame.get(reg) else { return Ok(None) };
        let named = self.types.named(&member.class);
        if member.class.starts_with('[') || self.types.is_assignable(actual, named) != Ok(false) {
            return Ok(None);
        }
        let mut class = named;
        while self.types.is_assignable(actual, class) == Ok(false) {
            self.budget.spend(1 << 10)?;
            let Some(parent) = self.types.facts(class)?.superclass else { return Ok(None) };
            class = self.types.named(&parent);
        }
        let name = self.types.name(class).clone();
        let hierarchy = &mut self.types.hierarchy;
        let holder = hierarchy.holder(&member.class, &member.name, &member.descriptor)?;
        let is_same = holder.is_some() && holder == hierarchy.holder(&name, &member.name, &member.descriptor)?;
        Ok(is_same.then_some((class, MemberRef { class: name, ..member })))
    }

    /// Finds the register for the result of a call, taking in the `move-result` if one follows.
    pub(super) fn result(&mut self, value: Value) -> Result<Option<(Kind, Reg)>> {
        let Some(&kind) = value.kinds().first() else { return Ok(None) };
        let reg = match decode(self.item.instructions, self.next)? {
            (Instruction::MoveResult(shape, reg), next) if shape == Shape::of(kind) => {
                self.next = next;
                self.write(reg, value)?
            }
            (Instruction::MoveResult(..), _) => return reject("the move-result does not suit the result"),
            _ => self.registers.get(Place::Scratch(0), kind)?,
        };
        Ok(Some((kind, reg)))
    }

    /// Reads the arguments of a call, apart from the `receiver`, and finds the place for its result.
    fn call(
        &mut self,
        receiver: Option<Reg>,
        descriptor: &str,
        mut regs: &[VReg],
    ) -> Result<(Args, Option<(Kind, Reg)>)> {
        let mut args: SmallVec<[(Kind, Reg); 8]> = receiver.map(|reg| (Kind::Ref, reg)).into_iter().collect();
        for parameter in bytecode::parameters(descriptor) {
            match regs.split_off(..Type::of(parameter).map_or(1, |ty| ty.kind().width())) {
                Some(&[low, high]) if high != low + 1 => {
                    return reject("the halves of a wide argument are not adjacent");
                }
                Some(&[reg, ..]) => args.push(self.read_typed(reg, parameter)?),
                _ => return reject("the call has too few arguments"),
            }
        }
        if !regs.is_empty() {
            return reject("the call has too many arguments");
        }
        let result = Value::of(bytecode::result(descriptor), &mut self.types);
        Ok((self.code.add_args(args), self.result(result)?))
    }

    pub(super) fn invoke_custom(&mut self, index: u32, regs: &[VReg]) -> Result<Op> {
        let bootstrap = value::call_site(self.file, index)?;
        let site = self.code.call_sites.len() as Index;
        self.budget.spend(bootstrap.arguments.len())?;
        let (args, result) = self.call(None, &bootstrap.descriptor, regs)?;
        self.code.call_sites.push(bootstrap);
        Ok(Op::InvokeDynamic { site, args, result })
    }

    pub(super) fn invoke(&mut self, call: Call, index: u32, mut regs: &[VReg]) -> Result<Op> {
        let (kind, interface) = match call {
            Call::Static => (InvokeKind::Static, None),
            Call::Direct | Call::Super => (InvokeKind::Special, None),
            Call::Virtual | Call::Polymorphic(_) => (InvokeKind::Virtual, Some(false)),
            Call::Interface => (InvokeKind::Interface, Some(true)),
        };
        let file = self.file;
        let class = self.class;
        let reference = || {
            let mut member = MemberRef { interface, ..file.method(index)? };
            match (call, &class.superclass) {
                (Call::Polymorphic(prototype), _) => member.descriptor = file.prototype(prototype.into())?,
                // `invoke-super` may name the calling class itself.
                (Call::Super, Some(parent)) if member.class == class.name => member.class = parent.clone(),
                _ => {}
            }
            Ok(member)
        };
        let mut method = self.intern(Key::Method(call, index), |code| &mut code.methods, reference)?;
        if let (Call::Virtual, Some(&reg)) = (call, regs.first())
            && let Some((class, member)) = self.as_inherited(self.code.methods[method as usize].clone(), reg)?
        {
            method = self.intern(Key::InheritedMethod(method, class), |code| &mut code.methods, || Ok(member))?;
        }
        let MemberRef { class, name, descriptor, .. } = self.code.methods[method as usize].clone();
        let owner = self.types.named(&class);
        let is_constructor = call == Call::Direct && &*name == "<init>";
        if name.starts_with('<') && !is_constructor {
            return reject(format!("this instruction cannot call {name}"));
        }
        let mut receiver = None;
        let mut constructed = None;
        if call != Call::Static {
            let Some(&reg) = regs.split_off_first() else { return reject("the call has no receiver") };
            if is_constructor {
                constructed = Some((self.frame.get(reg), self.constructed_class(reg, owner)?));
            } else {
                self.read_object(reg, owner)?;
                if kind == InvokeKind::Special {
                    self.read_object(reg, self.types.this)?;
                }
            }
            receiver = Some(self.reg(reg, Kind::Ref)?);
        }
        let (args, result) = self.call(receiver, &descriptor, regs)?;
        if let Some((object, class)) = constructed {
            self.frame.must_construct &= object != Value::UninitializedThis;
            self.frame.replace(object, Value::Object(class));
        }
        Ok(Op::Invoke { kind, method, args, result })
    }

    /// The class of the object in `reg`, on which a constructor of `owner` is about to run.
    ///
    /// R8 inlines constructors, so `owner` may be any ancestor. But the class library's own are
    /// never skipped, since native code relies on what they set up.
    fn constructed_class(&mut self, reg: VReg, owner: RefType) -> Result<RefType> {
        let class = match self.frame.get(reg) {
            Value::Uninitialized(_, class) => class,
            Value::UninitializedThis => self.types.this,
            _ => return self.mismatch("an uninitialized object", reg),
        };
        let mut skipped = class;
        while skipped != owner {
            self.budget.spend(1 << 10)?;
            skipped = match self.types.facts(skipped).map(|facts| facts.superclass) {
                Ok(Some(parent)) if !self.types.name(skipped).starts_with("java/") => self.types.named(&parent),
                Err(ClassError::Missing(_)) => return self.read_as(reg, class, owner).map(|_| class),
                _ => {
                    let owner = self.types.describe(owner);
                    let class = self.types.describe(class);
                    return reject(format!("a constructor of {owner} cannot initialize {class}"));
                }
            };
        }
        Ok(class)
    }
}
