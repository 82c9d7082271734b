//! The type rules of field accesses and calls (JVMS 4.10.1.8 and 4.10.1.9).

use bytecode::{InvokeKind, RefType};
use smallvec::SmallVec;

use super::Verifier;
use super::frame::Value;
use crate::instruction::{Instruction, reject};
use crate::pool::tag;
use crate::reader::Result;

impl Verifier<'_, '_> {
    pub(super) fn field(&mut self, index: u16, is_static: bool, is_put: bool) -> Result<()> {
        self.expect_entry(index, &[tag::FIELD], "a field")?;
        let (name, descriptor) = self.file.pool.signature(index)?;
        let owner = self.types.named(self.file.pool.owner(index)?);
        let value = Value::of(descriptor, self.types);
        if self.types.name(owner).starts_with('[') {
            return reject("an array has no fields");
        }
        if is_put {
            self.pop(value)?;
        }
        if !is_static {
            let object = self.pop_any()?;
            // A constructor may set its own fields before it calls another.
            let is_early = (object, is_put, owner) == (Value::UninitializedThis, true, self.types.this)
                && self.class.fields.iter().any(|field| (&field.name, &field.descriptor) == (name, descriptor));
            if !is_early {
                self.expect(object, Value::Object(owner))?;
                self.check_protected(owner, name, descriptor, object)?;
            }
        }
        if !is_put {
            self.push(value);
        }
        Ok(())
    }

    /// A protected member from another package may be used only on instances of this class.
    fn check_protected(&mut self, owner: RefType, name: &str, descriptor: &str, object: Value) -> Result<()> {
        let Value::Object(actual) = object else { return Ok(()) };
        let this = self.types.this;
        if actual == this || owner == this || !self.types.is_subclass(this, owner)? {
            return Ok(());
        }
        let owner_name = self.types.name(owner).clone();
        if !self.types.hierarchy.is_foreign_protected(&owner_name, name, descriptor)?
            || (name == "clone" && owner == RefType::OBJECT && self.types.is_array(actual, |_| true))
            || (actual != RefType::OBJECT && self.types.is_assignable(actual, this)?)
        {
            return Ok(());
        }
        self.mismatch(&format!("{} as the holder of the protected member {name}", self.types.describe(this)), object)
    }

    /// Pops the arguments of a call, and returns how many slots they took.
    fn pop_arguments(&mut self, descriptor: &str) -> Result<usize> {
        let before = self.frame.stack.len();
        let parameters: SmallVec<[&str; 8]> = bytecode::parameters(descriptor).collect();
        for parameter in parameters.iter().rev() {
            let expected = Value::of(parameter, self.types);
            self.pop(expected)?;
        }
        Ok(before - self.frame.stack.len())
    }

    fn push_result(&mut self, descriptor: &str) {
        match Value::of(bytecode::result(descriptor), self.types) {
            Value::Top => {}
            result => self.push(result),
        }
    }

    pub(super) fn invoke_dynamic(&mut self, index: u16) -> Result<()> {
        self.expect_entry(index, &[tag::INVOKE_DYNAMIC], "a call site")?;
        let (name, descriptor) = self.file.pool.signature(index)?;
        if name.starts_with('<') {
            return reject(format!("a call site cannot be named {name}"));
        }
        self.pop_arguments(descriptor).map(|_| self.push_result(descriptor))
    }

    /// Says whether the call was to a constructor, which changes the locals.
    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16, slots: u8) -> Result<bool> {
        let pool = &self.file.pool;
        let this = self.types.this;
        let tags: &[u8] = match kind {
            InvokeKind::Interface => &[tag::INTERFACE_METHOD],
            InvokeKind::Static | InvokeKind::Special if self.file.major >= 52 => &[tag::METHOD, tag::INTERFACE_METHOD],
            _ => &[tag::METHOD],
        };
        self.expect_entry(index, tags, "a method that this instruction can call")?;
        let owner_name = pool.owner(index)?;
        let (name, descriptor) = pool.signature(index)?;
        let owner = self.types.named(owner_name);
        let taken = self.pop_arguments(descriptor)?;
        match kind {
            InvokeKind::Special if &**name == "<init>" => return self.construct(owner, descriptor).map(|()| true),
            _ if name.starts_with('<') => return reject(format!("this instruction cannot call {name}")),
            InvokeKind::Static => {}
            InvokeKind::Special => {
                let is_direct = owner == this
                    || self.class.superclass.iter().chain(&self.class.interfaces).any(|parent| parent == owner_name);
                if !is_direct && (pool.tag(index) != tag::METHOD || !self.types.is_assignable(this, owner)?) {
                    let owner = self.types.describe(owner);
                    return reject(format!("{owner} is neither a superclass nor a direct superinterface"));
                }
                self.pop(Value::Object(this))?;
            }
            InvokeKind::Virtual => {
                let receiver = self.pop(Value::Object(owner))?;
                self.check_protected(owner, name, descriptor, receiver)?;
            }
            InvokeKind::Interface if usize::from(slots) != taken + 1 => {
                return reject("the argument count of invokeinterface disagrees with the descriptor");
            }
            InvokeKind::Interface => _ = self.pop(Value::Object(owner))?,
        }
        self.push_result(descriptor);
        Ok(false)
    }

    fn construct(&mut self, owner: RefType, descriptor: &str) -> Result<()> {
        let object = self.pop_any()?;
        let (class, is_right) = match object {
            Value::UninitializedThis => {
                self.frame.must_construct = false;
                let this = self.types.this;
                (this, owner == this || self.class.superclass.as_ref() == Some(self.types.name(owner)))
            }
            Value::Uninitialized(offset) => {
                let class = self.allocated_at(offset)?;
                self.check_protected(class, "<init>", descriptor, Value::Object(class))?;
                (class, class == owner)
            }
            _ => return self.mismatch("an uninitialized object on the stack", object),
        };
        if !is_right {
            let owner = self.types.describe(owner);
            let class = self.types.describe(class);
            return reject(format!("a constructor of {owner} cannot initialize {class}"));
        }
        self.frame.replace(object, Value::Object(class));
        Ok(())
    }

    /// The class that the `new` at `offset` names.
    pub(super) fn allocated_at(&mut self, offset: u32) -> Result<RefType> {
        let index = self.listing.offsets.binary_search(&offset).ok();
        match index.and_then(|index| self.listing.instructions.get(index)) {
            Some(&Instruction::New(class)) => self.class_operand(class),
            _ => reject(format!("there is no new instruction at offset {offset}")),
        }
    }
}
