//! Intrinsics that check, create and copy arrays.

use bytecode::Type;
use layout::ClassId;
use layout::object::ELEMENTS_OFFSET;
use layout::site::Resume;

use super::{Builder, Outcome, Stop};
use crate::build::Step;
use crate::ir::{
    Access, Binary, Cond, Mode, NULL, Node, OnNull, Op, Region, SHORT_COPY, Stamp, Test, Value, element_shift,
};
use crate::profile::{Seen, SiteProfile};

impl Builder<'_> {
    fn require_not_negative(&mut self, value: Value) -> Step {
        let kind = self.graph().kind(value);
        let zero = self.graph().constant(kind, 0);
        self.require(!Cond::less(value, zero))
    }

    pub(super) fn index_precondition(&mut self, index: Value, length: Value) -> Outcome {
        self.require_not_negative(length)?;
        self.require(Cond::below(index, length))?;
        Ok(index)
    }

    /// Accesses a `char` of a string's byte array. The library has checked the index.
    pub(super) fn utf16_method(&mut self, name: &str, args: &[Value]) -> Outcome {
        let access = Access { region: Region::Elements(Type::Byte), mode: Mode::Opaque, ..Access::element(Type::Char) };
        if !matches!(name, "getChar" | "putChar") {
            return Err(Stop::Declined);
        }
        self.require(Cond::non_null(args[0]))?;
        if name == "getChar" {
            return Ok(self.load(access, args, Stamp::ANY));
        }
        self.store(access, args);
        Ok(NULL)
    }

    fn object_arrays(&self) -> Result<ClassId, Stop> {
        self.world.library_class("[Ljava/lang/Object;").ok_or(Stop::Declined)
    }

    /// The class to test for and the type of the elements, if a stamp or the profile of the first argument tells them.
    fn likely_array_class(&self, arrays: &[Value]) -> Result<(ClassId, Type), Stop> {
        let profiled = match self.frame().source.site(self.frame().pc) {
            Some(SiteProfile::Call { arguments: [first, _], .. }) if let Seen::One(class) = first.class => Some(class),
            _ => None,
        };
        let mut candidates = arrays.iter().map(|&array| self.stamp(array).class).chain([profiled]).flatten();
        let array = |class| Some((class, self.world.class(class).element?.0));
        let (class, ty) = candidates.find_map(array).ok_or(Stop::Declined)?;
        Ok((if ty == Type::Ref { self.object_arrays()? } else { class }, ty))
    }

    /// `Array.getLength`, which is how Scala's generic code asks.
    pub(super) fn reflective_length(&mut self, array: Value) -> Outcome {
        let class = self.likely_array_class(&[array]).map_or_else(|_| self.object_arrays(), |(class, _)| Ok(class))?;
        self.prefer(Cond::instance_of(array, class, OnNull::Fail), 0.9)?;
        Ok(self.length(array))
    }

    /// `System.arraycopy`.
    pub(super) fn array_copy(&mut self, args: &[Value]) -> Outcome {
        let &[source, from, target, to, count] = args else { return Err(Stop::Declined) };
        let (class, ty) = self.likely_array_class(&[source, target])?;
        for array in [source, target] {
            self.require(Cond::instance_of(array, class, OnNull::Fail))?;
        }
        let target_takes_any_object = self.stamp(target).exact_class() == Some(class);
        if ty == Type::Ref && source != target && !target_takes_any_object {
            let cond = Cond::new(Test::Subtype, self.class_of(source), self.class_of(target));
            self.prefer(cond, 0.98)?;
        }
        // One test of the sign bit covers all the numbers that may be negative.
        let unknown: Vec<Value> = [from, to, count].into_iter().filter(|&value| self.stamp(value).lo < 0).collect();
        if let Some(signs) = unknown.into_iter().reduce(|all, next| self.binary(Binary::Or, all, next)) {
            self.require_not_negative(signs)?;
        }
        for (array, start) in [(source, from), (target, to)] {
            let cond = !Cond::below(self.length(array), self.binary(Binary::Add, start, count));
            self.require(cond)?;
        }
        self.copy_elements(ty, [source, from, target, to, count]);
        Ok(NULL)
    }

    fn copy_elements(&mut self, ty: Type, [source, from, target, to, count]: [Value; 5]) {
        if let Some(count @ 0..=SHORT_COPY) = self.graph().as_constant(count) {
            let access = Access::element(if ty == Type::Boolean { Type::Byte } else { ty });
            // All loads come first, since the ranges may overlap.
            let load = |index| {
                let index = self.int(index);
                let [from, to] = [from, to].map(|start| self.binary(Binary::Add, start, index));
                (to, self.load(access, &[source, from], Stamp::ANY))
            };
            for (to, element) in (0..count as i32).map(load).collect::<Vec<_>>() {
                self.store(access, &[target, to, element]);
            }
            return;
        }
        let shift = self.int(element_shift(ty).into());
        let header = self.graph().long(ELEMENTS_OFFSET as i64);
        let [from, to, bytes] = [from, to, count].map(|elements| {
            let elements = self.zero_extend(elements);
            self.binary(Binary::Shl, elements, shift)
        });
        let [from, to] = [from, to].map(|offset| self.binary(Binary::Add, offset, header));
        self.effect(Node::new(Op::Copy(ty), None, &[source, from, target, to, bytes]));
    }

    /// A new array of `length` elements that starts with `count` of the source's. If allocating it
    /// deoptimizes, the whole call runs again.
    fn copy_to_new_array(
        &mut self,
        ty: Type,
        class: Value,
        length: Value,
        [source, from, count]: [Value; 3],
    ) -> Outcome {
        let copy = self.new_array(ty, class, length, Resume::Before)?;
        let zero = self.int(0);
        self.copy_elements(ty, [source, from, copy, zero, count]);
        Ok(copy)
    }

    pub(super) fn clone_array(&mut self, array: Value) -> Outcome {
        let (ty, _) = self.element_of(array).ok_or(Stop::Declined)?;
        let class = self.class_of(array);
        let length = self.length(array);
        let zero = self.int(0);
        let copy = self.copy_to_new_array(ty, class, length, [array, zero, length])?;
        self.folder.graph[copy].stamp = self.stamp(array);
        Ok(copy)
    }

    /// The generic `copyOf` and `copyOfRange`, which would otherwise allocate by reflection.
    pub(super) fn arrays_method(&mut self, name: &str, args: &[Value]) -> Outcome {
        let (source, from, to, mirror) = match (name, args) {
            ("copyOf", &[source, length, mirror]) => (source, self.int(0), length, mirror),
            ("copyOfRange", &[source, from, to, mirror]) => (source, from, to, mirror),
            _ => return Err(Stop::Declined),
        };
        let objects = self.object_arrays()?;
        self.require(Cond::non_null(source))?;
        self.require(Cond::non_null(mirror))?;
        let class = self.mirrored_class(mirror);
        let is_class_of_source = self.folder.graph.as_get_class(mirror) == Some(source);
        if !is_class_of_source && self.known_class(mirror) != Some(objects) {
            let cond = Cond::equal(self.class_of(source), class);
            self.prefer(cond, 0.7)?;
        }
        let available = self.length(source);
        self.require(!Cond::below(available, from))?;
        self.require(!Cond::less(to, from))?;
        let length = self.binary(Binary::Sub, to, from);
        let available = self.binary(Binary::Sub, available, from);
        let count = self.binary(Binary::Min, length, available);
        let copy = self.copy_to_new_array(Type::Ref, class, length, [source, from, count])?;
        self.folder.graph[copy].stamp.class.get_or_insert(objects);
        Ok(copy)
    }

    pub(super) fn new_array_by_mirror(&mut self, element: Value, length: Value) -> Outcome {
        let element = self.known_class(element).ok_or(Stop::Declined)?;
        let facts = self.world.class(element);
        let descriptor =
            match Type::PRIMITIVES.into_iter().find(|ty| facts.is_primitive && ty.keyword() == &*facts.name) {
                Some(ty) => ty.descriptor().to_owned(),
                None => bytecode::class_descriptor(&facts.name),
            };
        let class = self.world.env.find_class(Some(element), &format!("[{descriptor}"));
        let class = class.filter(|&class| self.world.class(class).element.is_some_and(|(_, other)| other == element));
        let class = class.ok_or(Stop::Declined)?;
        self.require_not_negative(length)?;
        Ok(self.new_array_of(class, length, Resume::Before)?)
    }
}
