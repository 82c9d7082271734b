//! Allocation, fields, arrays and type tests.

use std::mem::offset_of;

use bytecode::{Access as Flags, ArrayData, Kind, Type};
use layout::call::RuntimeCall;
use layout::class::INITIALIZED;
use layout::object::{ELEMENTS_OFFSET, MAX_SMALL_SIZE, array_size};
use layout::site::{Reason, Resume};
use layout::{ClassId, ClassInfo};

use super::{Builder, RARELY, Step};
use crate::env::FieldFacts;
use crate::fold::Verdict;
use crate::ir::{Access, Binary, Cond, Mode, NULL, Node, OnNull, Op, Region, Stamp, Test, Unary, Value, element_shift};
use crate::profile::{ClassCounts, SiteProfile};
use crate::request::Assumption;
use crate::switches::Pass;
use crate::symbol::Symbol;

/// How often a type test must have run before its one class is relied on.
const ENOUGH_SAMPLES: u32 = 48;

/// An array of arrays with more innermost ones than this is left to the runtime.
const MOST_INLINE_ROWS: i64 = 9;

/// A static field is not `is_settled` until its class is initialised, and may change until then even if it is final.
fn field_access(region: Region, field: FieldFacts, is_settled: bool) -> Access {
    let mode = match field {
        FieldFacts { is_volatile: true, .. } => Mode::Volatile,
        FieldFacts { is_constant: true, is_stable, .. } if is_settled => Mode::Constant { stable: is_stable },
        FieldFacts { is_stable: true, .. } if is_settled => Mode::Stable,
        _ => Mode::Plain,
    };
    Access::new(region, field.ty, mode, field.offset as usize)
}

pub(super) fn instance_access(field: FieldFacts) -> Access {
    field_access(Region::Field(field.holder, field.offset), field, true)
}

impl Builder<'_> {
    pub(super) fn load(&mut self, access: Access, place: &[Value], stamp: Stamp) -> Value {
        let stamp = if access.ty == Type::Ref { stamp } else { Stamp::of_type(access.ty) };
        self.emit(Node::new(Op::Load(access), Some(access.ty.kind()), place).with_stamp(stamp))
    }

    /// `args` are the place and then the value.
    pub(super) fn store(&mut self, access: Access, args: &[Value]) {
        self.effect(Node::new(Op::Store(access), None, args));
    }

    pub(super) fn class_of(&mut self, object: Value) -> Value {
        self.emit(Node::new(Op::ClassOf, Some(Kind::Int), &[object]))
    }

    /// The address of the record of the class with this id.
    pub(super) fn class_record(&mut self, class: Value) -> Value {
        if let Some(class) = self.graph().as_class(class) {
            return self.graph().address(Symbol::Record(class));
        }
        let base = self.graph().address(Symbol::ClassBase);
        let id = self.zero_extend(class);
        self.binary(Binary::Add, base, id)
    }

    /// Reads at `offset` from an `Int` offset into the class space, such as a class id.
    pub(super) fn load_class_info(&mut self, class: Value, offset: usize, ty: Type) -> Value {
        let access = Access::new(Region::Fixed, ty, Mode::Plain, offset);
        if self.graph().as_class(class).is_some() {
            let record = self.class_record(class);
            return self.load(access, &[record], Stamp::ANY);
        }
        let base = self.graph().address(Symbol::ClassBase);
        self.load(access, &[base, class], Stamp::ANY)
    }

    pub(super) fn ensure_initialized(&mut self, class: ClassId) -> Step {
        // A static method runs only once its class is initialised, or on the thread that is doing that.
        let is_running = |frame: &super::Frame| {
            frame.source.facts.holder == class && frame.source.facts.access.contains(Flags::STATIC)
        };
        if self.frames.iter().any(is_running)
            || self.initialized.get(&self.folder.scope, &class).is_some()
            || self.world.is_initialized(class)
        {
            return Ok(());
        }
        self.world.env.note_uninitialized(class);
        let record = self.graph().address(Symbol::Record(class));
        let access = Access::new(Region::Any, Type::Boolean, Mode::Opaque, offset_of!(ClassInfo, state));
        let state = self.load(access, &[record], Stamp::ANY);
        let done = self.int(INITIALIZED.into());
        let (ready, waiting) = self.fork(Cond::equal(state, done), 1.0 - RARELY);
        let id = self.graph().class_id(class);
        let initialize = Node::new(Op::Runtime(RuntimeCall::InitializeClass), None, &[id]);
        let waited = self.follow(waiting).and_then(|()| self.site(initialize, Resume::Before)).map(|_| self.path());
        self.merge_paths(ready.into_iter().chain(waited.ok()))?;
        self.initialized.insert(&self.folder.scope, class, ());
        Ok(())
    }

    pub(super) fn new_instance(&mut self, class: ClassId) -> Step<Value> {
        self.ensure_initialized(class)?;
        if let Some(object) = self.new_inline(class) {
            return Ok(object);
        }
        let id = self.graph().class_id(class);
        let node = Node::new(Op::Runtime(RuntimeCall::NewInstance), Some(Kind::Ref), &[id]);
        self.site(node.with_stamp(Stamp::exactly(class)), Resume::After)
    }

    pub(super) fn new_inline(&mut self, class: ClassId) -> Option<Value> {
        let size = self.world.class(class).instance_size.filter(|&size| size as usize <= MAX_SMALL_SIZE)?;
        Some(self.emit(Node::new(Op::New { class, size }, Some(Kind::Ref), &[]).with_stamp(Stamp::exactly(class))))
    }

    pub(super) fn new_array_of(&mut self, class: ClassId, length: Value, resume: Resume) -> Step<Value> {
        let (ty, _) = self.resolved(self.world.class(class).element)?;
        let id = self.graph().class_id(class);
        self.new_array(ty, id, length, resume)
    }

    pub(super) fn new_array(&mut self, ty: Type, class: Value, length: Value, resume: Resume) -> Step<Value> {
        let graph = self.graph();
        let stamp = graph.as_class(class).map_or(Stamp::NON_NULL, Stamp::exactly);
        let node = Node::new(Op::NewArray(ty), Some(Kind::Ref), &[class, length]).with_stamp(stamp);
        let constant = graph.as_constant(length).and_then(|length| usize::try_from(length).ok());
        if constant.is_some_and(|length| array_size(length, element_shift(ty)) <= MAX_SMALL_SIZE) {
            return Ok(self.emit(node));
        }
        let array = self.site(node, resume)?;
        self.folder.refine(length, Stamp::range(0, i64::MAX));
        Ok(array)
    }

    /// An array of arrays, with a length for each of its first dimensions.
    pub(super) fn new_nested_array(&mut self, class: ClassId, lengths: &[Value]) -> Step<Value> {
        if self.is_few_arrays(lengths) {
            return self.new_each_array(class, lengths);
        }
        let mut args = vec![self.graph().class_id(class), self.int(lengths.len() as i32)];
        args.extend(lengths);
        let node = Node::new(Op::Runtime(RuntimeCall::NewMultiArray), Some(Kind::Ref), &args);
        self.site(node.with_stamp(Stamp::exactly(class)), Resume::After)
    }

    /// An empty outer array does not count, since the inner lengths must be checked though no array has them.
    fn is_few_arrays(&self, lengths: &[Value]) -> bool {
        let mut outer_lengths =
            lengths[..lengths.len() - 1].iter().map(|&length| self.folder.graph.as_constant(length));
        let rows = outer_lengths
            .try_fold(1, |rows, length| Some(rows * length?).filter(|rows| (1..=MOST_INLINE_ROWS).contains(rows)));
        rows.is_some() && self.folder.switches.is_on(Pass::SmallArrays)
    }

    /// If an allocation deoptimizes, the whole operation runs again.
    fn new_each_array(&mut self, class: ClassId, lengths: &[Value]) -> Step<Value> {
        let array = self.new_array_of(class, lengths[0], Resume::Before)?;
        if let inner @ [_, ..] = &lengths[1..] {
            let (_, row_class) = self.resolved(self.world.class(class).element)?;
            for index in 0..self.graph().as_constant(lengths[0]).expect("the outer lengths are constants") {
                let row = self.new_each_array(row_class, inner)?;
                let index = self.int(index as i32);
                self.store(Access::element(Type::Ref), &[array, index, row]);
            }
        }
        Ok(array)
    }

    /// A field of a library class, which may be one that the VM has added.
    pub(super) fn library_field(&self, class: &str, name: &str) -> Option<FieldFacts> {
        let fields = self.world.env.instance_fields(self.world.library_class(class)?);
        fields.into_iter().find(|(found, _)| **found == *name).map(|(_, facts)| facts)
    }

    pub(super) fn load_field(&mut self, object: Value, field: FieldFacts) -> Value {
        if field.is_call_site_target
            && let Some(target) = self.constant_target(object)
        {
            return target;
        }
        let initial = self.final_fields.get(&self.folder.scope, &(object, field.offset));
        initial
            .unwrap_or_else(|| self.load(instance_access(field), &[object], Stamp::declared(self.world, field.class)))
    }

    pub(super) fn store_field(&mut self, object: Value, field: FieldFacts, value: Value) {
        let value = self.narrow(field.ty, value);
        self.store(instance_access(field), &[object, value]);
        // Lambdas and the library's wrappers keep their targets in such fields, which inlining wants to know.
        let facts = &self.frame().source.facts;
        let stays_as_set = field.is_final && !field.is_call_site_target && (field.is_constant || facts.is_library);
        let is_constructing = &*facts.name == "<init>" && matches!(self.folder.graph[object].op, Op::New { .. });
        if stays_as_set && is_constructing {
            self.final_fields.insert(&self.folder.scope, (object, field.offset), value);
        }
    }

    fn static_place(&mut self, field: FieldFacts) -> Step<(Access, Value)> {
        self.ensure_initialized(field.holder)?;
        let region = Region::Static(field.holder, field.offset);
        let mirror = self.folder.graph.object(self.world, self.world.env.mirror(field.holder));
        // Saved code would have to wait for any class that it has asked about.
        let is_settled = (field.is_constant || field.is_stable) && self.world.is_initialized(field.holder);
        Ok((field_access(region, field, is_settled), mirror))
    }

    pub(super) fn load_static(&mut self, field: FieldFacts) -> Step<Value> {
        let (access, mirror) = self.static_place(field)?;
        Ok(self.load(access, &[mirror], Stamp::declared(self.world, field.class)))
    }

    pub(super) fn store_static(&mut self, field: FieldFacts, value: Value) -> Step {
        let (access, mirror) = self.static_place(field)?;
        let value = self.narrow(field.ty, value);
        self.store(access, &[mirror, value]);
        Ok(())
    }

    pub(super) fn length(&mut self, array: Value) -> Value {
        self.emit(Node::new(Op::Length, Some(Kind::Int), &[array]))
    }

    pub(super) fn checked_length(&mut self, array: Value) -> Step<Value> {
        self.check_non_null(array)?;
        Ok(self.length(array))
    }

    fn check_index(&mut self, array: Value, index: Value) -> Step {
        let length = self.checked_length(array)?;
        self.check(Cond::below(index, length), Reason::BoundsCheck, RuntimeCall::ThrowIndexOutOfBounds, |_| {
            [index, length]
        })
    }

    /// The type and class of the elements, as far as the array's class is known.
    pub(super) fn element_of(&self, array: Value) -> Option<(Type, ClassId)> {
        self.world.class(self.stamp(array).class?).element
    }

    pub(super) fn load_element(&mut self, ty: Type, array: Value, index: Value) -> Step<Value> {
        self.check_index(array, index)?;
        let class = self.element_of(array).filter(|_| ty == Type::Ref).map(|element| element.1);
        Ok(self.load(Access::element(ty), &[array, index], Stamp::declared(self.world, class)))
    }

    pub(super) fn store_element(&mut self, ty: Type, array: Value, index: Value, mut value: Value) -> Step {
        self.check_index(array, index)?;
        if ty == Type::Ref {
            self.check_store(array, value)?;
        } else if ty == Type::Byte
            && !self.stamp(value).is_within(Stamp::range(0, 1))
            && let Some(booleans) = self.world.library_class("[Z")
        {
            // One operation stores to both byte and boolean arrays, and the latter keep only the lowest bit.
            let one = self.int(1);
            let all = self.int(-1);
            let mask = self.select(Cond::exactly(array, booleans, OnNull::Impossible), one, all);
            value = self.binary(Binary::And, value, mask);
        }
        let value = self.narrow(ty, value);
        self.store(Access::element(ty), &[array, index, value]);
        Ok(())
    }

    /// The check that throws `ArrayStoreException`.
    fn check_store(&mut self, array: Value, value: Value) -> Step {
        let stored = &self.folder.graph[value];
        let came_from_array = stored.op == Op::Load(Access::element(Type::Ref)) && stored.args[0] == array;
        if value == NULL || came_from_array {
            return Ok(());
        }
        // An array nearly always has just the class that it is declared with.
        if let Some(class) = self.stamp(array).class.filter(|_| self.element_of(array).is_some())
            && self.may_speculate(Reason::UnexpectedType)
        {
            self.guard(Cond::exactly(array, class, OnNull::Impossible), Reason::UnexpectedType)?;
        }
        let check = |this: &mut Self, cond| {
            this.check(cond, Reason::ArrayStore, RuntimeCall::ThrowArrayStore, |this| [this.class_of(value)])
        };
        if let Some((_, element)) = self.element_of(array).filter(|_| self.stamp(array).exact) {
            return check(self, Cond::instance_of(value, element, OnNull::Pass));
        }
        let (present, absent) = self.fork(Cond::non_null(value), 0.9);
        let checked = self.follow(present).and_then(|()| {
            let array_class = self.class_of(array);
            let value_class = self.class_of(value);
            let element = self.load_class_info(array_class, offset_of!(ClassInfo, element), Type::Int);
            check(self, Cond::new(Test::Subtype, value_class, element)).map(|()| self.path())
        });
        self.merge_paths(checked.ok().into_iter().chain(absent))
    }

    pub(super) fn fill_array(&mut self, array: Value, data: &ArrayData) -> Step {
        let length = self.checked_length(array)?;
        let needed = self.int(data.length as i32);
        self.guard(!Cond::less(length, needed), Reason::BoundsCheck)?;
        let mut offset = 0;
        for ty in [Type::Long, Type::Byte] {
            for chunk in data.bytes[offset..].chunks_exact(ty.size()) {
                let bits = chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte));
                let bits = self.graph().constant(ty.kind(), bits);
                self.store(Access::new(Region::Any, ty, Mode::Opaque, ELEMENTS_OFFSET + offset), &[array, bits]);
                offset += ty.size();
            }
        }
        Ok(())
    }

    /// Guards that the operand of the current type test has the one class that it has always had.
    fn narrow_by_profile(&mut self, object: Value, accept: impl Fn(ClassId) -> bool) -> Step {
        let is_news = |class| {
            let stamp = self.stamp(object);
            stamp.class.is_none_or(|known| !stamp.exact && self.world.is_subtype(class, known))
        };
        if let Some(SiteProfile::TypeCheck(counts)) = self.frame().source.site(self.frame().pc)
            && let ClassCounts { ref rows, overflow: 0, null_seen } = *counts
            && let [(class, ENOUGH_SAMPLES..)] = rows[..]
            && is_news(class)
            && accept(class)
            && self.may_speculate(Reason::UnexpectedType)
        {
            let null = if null_seen { OnNull::Pass } else { OnNull::Fail };
            self.guard(Cond::exactly(object, class, null), Reason::UnexpectedType)?;
        }
        Ok(())
    }

    /// A test for an instance of `class`: one comparison, if it has only one loaded concrete subtype.
    fn class_test(&mut self, object: Value, class: ClassId, null: OnNull) -> Cond {
        let facts = self.world.class(class);
        if self.optimized
            && !facts.is_exact
            && facts.element.is_none()
            && let Some(subtype) = self.world.env.unique_subtype(class)
        {
            self.assume(Assumption::UniqueSubtype { class, subtype });
            return Cond::exactly(object, subtype, null);
        }
        Cond::instance_of(object, class, null)
    }

    pub(super) fn cast(&mut self, object: Value, class: ClassId) -> Step {
        let passes =
            |this: &mut Self| this.folder.decide(&mut Cond::instance_of(object, class, OnNull::Pass)) == Verdict::Holds;
        if !passes(self) {
            let world = self.world;
            self.narrow_by_profile(object, |seen| world.is_subtype(seen, class))?;
        }
        if passes(self) {
            return Ok(());
        }
        let cond = self.class_test(object, class, OnNull::Pass);
        self.check(cond, Reason::ClassCast, RuntimeCall::ThrowClassCast, |this| {
            [this.class_of(object), this.graph().class_id(class)]
        })
    }

    pub(super) fn instance_of(&mut self, object: Value, class: ClassId) -> Step<Value> {
        let mut cond = Cond::instance_of(object, class, OnNull::Fail);
        if self.folder.decide(&mut cond) == Verdict::Unknown && matches!(cond.test, Test::Class { exact: false, .. }) {
            self.narrow_by_profile(object, |_| true)?;
            if !self.stamp(object).exact {
                cond = self.class_test(object, class, OnNull::Fail);
            }
        }
        Ok(self.boolean(cond))
    }

    pub(super) fn zero_extend(&mut self, value: Value) -> Value {
        self.unary(Unary::ZeroExtend, Kind::Long, value)
    }
}
