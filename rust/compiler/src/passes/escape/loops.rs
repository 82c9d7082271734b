//! Carries virtual objects round a loop.
//!
//! The walk reaches a header before it has seen the back edge. So it guesses that the objects stay virtual, and gives a
//! phi to each field that the loop may store to. At the latch it completes those phis, and notes each wrong guess for
//! the next walk.

use layout::object::ELEMENTS_OFFSET;

use super::merge::variable;
use super::{Contents, Field, Heap, Object, Walk, element_access};
use crate::ir::{Access, BlockId, Mode, Op, Region, Value};

/// A loop whose back edge is yet to be seen.
pub struct OpenLoop {
    /// The virtual objects at its header.
    heap: Heap,
    /// Each field that has a phi: its object, and itself with the phi as its value.
    fields: Vec<(Value, Field)>,
    /// The phis that have become objects, each with its input from the back edge.
    merged: Vec<(Value, Value)>,
    /// The phis that remain.
    phis: Vec<Value>,
}

/// An object at a loop's header.
struct Carried {
    /// The object, or the phi that becomes one.
    object: Value,
    /// What it is on entry.
    input: Value,
    /// The fields that need phis.
    fields: Vec<Field>,
}

/// A store in a loop.
struct Store {
    base: Value,
    access: Access,
}

impl Walk<'_> {
    /// Every field or element of an object, as a plain access, with no value yet.
    fn all_fields(&self, object: Value) -> Vec<Field> {
        let field = |offset: u32, access| Field { offset, access, value: object };
        if let (Op::NewArray(ty), Some(length)) = (self.allocations[&object].op, self.length_of(object)) {
            return (0..length as usize)
                .map(|index| field((ELEMENTS_OFFSET + index * ty.size()) as u32, element_access(ty)))
                .collect();
        }
        let fields = self.world.env.instance_fields(self.class_of(object)).into_iter().map(|(_, facts)| facts);
        let access =
            |holder, offset: u32, ty| Access::new(Region::Field(holder, offset), ty, Mode::Plain, offset as usize);
        fields.map(|facts| field(facts.offset, access(facts.holder, facts.offset, facts.ty))).collect()
    }

    /// The fields of an object that a loop's stores may reach.
    fn stored_fields(&self, object: Value, stores: &[Store]) -> Vec<Field> {
        let is_other =
            |base: Value| base != object && (self.graph[base].op.allocates() || self.graph[base].op.floats());
        let mut stores = stores.iter().filter(|store| !is_other(store.base)).map(|store| store.access);
        if self.length_of(object).is_some() {
            let fields = self.all_fields(object);
            let is_stored =
                fields.first().is_some_and(|field| stores.any(|access| access.region == field.access.region));
            return if is_stored { fields } else { Vec::new() };
        }
        let field = |access: Access| Some(Field { offset: self.offset(object, access, None)?, access, value: object });
        let mut fields: Vec<Field> = stores.filter_map(field).collect();
        fields.sort_by_key(|field| field.offset);
        fields.dedup_by_key(|field| field.offset);
        fields
    }

    fn stores_in_loop(&self, header: BlockId) -> Vec<Store> {
        let blocks = self.cfg.loop_headed_by(header).map_or(&[][..], |found| self.cfg.blocks(found));
        let store = |&value: &Value| match self.graph[value].op {
            Op::Store(access) => Some(Store { base: self.graph.resolve(self.graph[value].args[0]), access }),
            _ => None,
        };
        blocks.iter().flat_map(|&block| &self.graph[block].nodes).filter_map(store).collect()
    }

    fn may_stay_virtual(&self, header: BlockId, object: Value) -> bool {
        self.is_optimistic && !self.escapes.contains(&(header, object))
    }

    /// The objects that enter a loop. What cannot enter it as a virtual one is materialised in the preheader.
    fn find_carried(&mut self, header: BlockId, preheader: BlockId, phis: &[Value], stores: &[Store]) -> Vec<Carried> {
        let live = self.live_objects(header, &[preheader]).into_iter();
        let mut carried: Vec<Carried> =
            live.map(|object| Carried { object, input: object, fields: self.stored_fields(object, stores) }).collect();
        for &phi in phis {
            let input = self.graph[phi].args[0];
            if self.may_stay_virtual(header, phi)
                && self.is_only_passed(header, preheader, input, &self.inputs(header, 0))
            {
                carried.push(Carried { object: phi, input, fields: self.all_fields(input) });
            } else {
                self.graph[phi].args[0] = self.materialize(preheader, input);
            }
        }
        for Carried { object, input, fields } in &carried {
            if !self.may_stay_virtual(header, *object) {
                self.materialize(preheader, *input);
            }
            let Some(contents) = self.heaps[preheader].contents(*input).cloned() else { continue };
            let needs_phi = |field: &&Field| fields.iter().any(|other| other.offset == field.offset);
            for field in contents.fields.iter().filter(needs_phi) {
                self.materialize(preheader, field.value);
            }
        }
        carried
    }

    pub(super) fn open_loop(&mut self, header: BlockId, preheader: BlockId) {
        let stores = self.stores_in_loop(header);
        let phis = self.graph[header].phis.clone();
        let carried = self.until_settled(|this| this.find_carried(header, preheader, &phis, &stores));
        let mut open = OpenLoop { heap: Heap::default(), fields: Vec::new(), merged: Vec::new(), phis };
        for Carried { object, input, fields } in carried {
            let Some(mut contents) = self.heaps[preheader].contents(input).map(|contents| Contents::clone(contents))
            else {
                let real = self.materialize(preheader, input);
                self.set(header, object, Object::Real(real));
                continue;
            };
            for mut field in fields {
                let initial = self.field_value(&contents, field.offset, field.access.ty);
                let initial = self.materialize(preheader, initial);
                let kind = field.access.ty.kind();
                field.value = self.graph.add_phi(header, variable(object, field.offset), kind, &[initial]);
                contents.fields.retain(|other| other.offset != field.offset);
                contents.fields.push(field);
                open.fields.push((object, field));
            }
            if object != input {
                open.merged.push((object, self.graph[object].args[1]));
                open.phis.retain(|&phi| phi != object);
            }
            self.virtualize(header, object, self.allocations[&input].clone(), contents);
        }
        self.drop_merged_phis(header);
        open.heap = self.heaps[header].clone();
        self.loops.insert(header, open);
    }

    pub(super) fn close_loop(&mut self, header: BlockId, latch: BlockId, open: OpenLoop) {
        let merged: Vec<_> = open.merged.iter().map(|&(phi, input)| (phi, self.graph.resolve(input))).collect();
        let input_of = |object: Value| merged.iter().find(|&&(phi, _)| phi == object).map(|&(_, input)| input);
        let at_latch = |object: Value| input_of(object).unwrap_or(object);
        for &phi in &open.phis {
            self.graph[phi].args[1] = self.materialize(latch, self.graph.resolve(self.graph[phi].args[1]));
        }
        for &(object, field) in &open.fields {
            // If the object is gone, this walk is abandoned.
            let contents = self.heaps[latch].contents(at_latch(object)).cloned();
            let value =
                contents.map_or(field.value, |contents| self.field_value(&contents, field.offset, field.access.ty));
            let value = self.materialize(latch, value);
            self.graph[field.value].args.push(value);
        }
        let inputs: Vec<Value> = merged.iter().map(|&(_, input)| input).collect();
        for (object, state) in &open.heap.objects {
            let Object::Virtual(before) = state else { continue };
            let now = at_latch(*object);
            let is_intact = self.heaps[latch].contents(now).is_some_and(|after| after.locks == before.locks);
            let fits_phi = || self.is_only_passed(header, latch, now, &inputs) && self.are_alike(now, *object);
            let stays_virtual = is_intact && (input_of(*object).is_none() || fits_phi());
            if !stays_virtual {
                self.escapes.insert((header, *object));
            }
        }
    }
}
