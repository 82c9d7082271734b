//! Merges heaps where paths meet.
//!
//! An object stays virtual if it is so on every edge, with phis for the fields that differ. A phi
//! becomes a virtual object itself if each edge brings one of the same class that nothing else refers to.

use std::rc::Rc;

use layout::object::ELEMENTS_OFFSET;

use super::{Contents, Field, Heap, Object, Walk, element_access};
use crate::ir::{Access, BlockId, Mode, Op, Region, Stamp, Value};

/// A field, and its value on each edge.
type Column = (Field, Vec<Value>);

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

/// The hint for the phis of a field. Those of registers are small numbers.
fn variable(object: Value, offset: u32) -> u32 {
    1 << 31 | object.as_u32() << 10 | offset & 1023
}

impl Walk<'_> {
    pub(super) fn enter(&mut self, block: BlockId) {
        let preds = self.graph[block].preds.clone();
        self.graph[block].phis.clone().into_iter().for_each(|phi| self.graph.resolve_args(phi));
        match preds[..] {
            [] => {}
            [pred] => self.heaps[block] = self.heaps[pred].clone(),
            [preheader, _] if self.cfg.loop_headed_by(block).is_some() => self.open_loop(block, preheader),
            _ if preds.iter().all(|&pred| self.heaps[pred].objects.is_empty()) => {}
            _ => self.merge(block, &preds),
        }
    }

    pub(super) fn leave(&mut self, block: BlockId) {
        if let [header] = self.graph[block].succs[..]
            && let Some(open) = self.loops.remove(&header)
        {
            self.close_loop(header, block, open);
        }
    }

    /// The objects that are live into `block`, or reachable from those through `preds`' virtual fields.
    fn live_objects(&self, block: BlockId, preds: &[BlockId]) -> Vec<Value> {
        let roots = self.liveness.live_in[block].iter().map(|live| self.graph.resolve(live.value));
        self.reachable(roots, preds)
    }

    fn reachable(&self, roots: impl Iterator<Item = Value>, preds: &[BlockId]) -> Vec<Value> {
        let (mut work, mut objects): (Vec<Value>, _) = (roots.collect(), Vec::new());
        while let Some(value) = work.pop() {
            if self.graph[value].op == Op::Virtual && !objects.contains(&value) {
                objects.push(value);
                let contents = preds.iter().filter_map(|&pred| self.heaps[pred].contents(value));
                work.extend(contents.flat_map(|contents| &contents.fields).map(|field| field.value));
            }
        }
        objects
    }

    /// Whether `object` is virtual at the end of `pred`, and only one of `block`'s phi `inputs` refers to it.
    fn is_only_passed(&self, block: BlockId, pred: BlockId, object: Value, inputs: &[Value]) -> bool {
        let contents = inputs.iter().filter_map(|&input| self.heaps[pred].contents(input));
        let held = contents.flat_map(|contents| &contents.fields).map(|field| field.value);
        self.heaps[pred].contents(object).is_some_and(|contents| contents.locks == 0)
            && inputs.iter().filter(|&&input| input == object).count() == 1
            && !self.live_objects(block, &[pred]).contains(&object)
            && !self.reachable(held, &[pred]).contains(&object)
    }

    fn are_alike(&self, a: Value, b: Value) -> bool {
        self.allocations[&a].op == self.allocations[&b].op
            && self.class_of(a) == self.class_of(b)
            && self.length_of(a) == self.length_of(b)
    }

    fn inputs(&self, block: BlockId, index: usize) -> Vec<Value> {
        self.graph[block].phis.iter().map(|&phi| self.graph[phi].args[index]).collect()
    }

    /// What each edge has in each field of its version of an object, if all are virtual and equally locked.
    fn columns(&mut self, preds: &[BlockId], objects: &[Value]) -> Option<(Vec<Column>, u32)> {
        let all = preds.iter().zip(objects).map(|(&pred, &object)| self.heaps[pred].contents(object).cloned());
        let all: Vec<Rc<Contents>> = all.collect::<Option<_>>()?;
        let mut fields: Vec<Field> = all.iter().flat_map(|contents| &contents.fields).copied().collect();
        fields.sort_by_key(|field| field.offset);
        fields.dedup_by_key(|field| field.offset);
        let column = |field: Field| {
            (field, all.iter().map(|contents| self.field_value(contents, field.offset, field.access.ty)).collect())
        };
        all.iter()
            .all(|contents| contents.locks == all[0].locks)
            .then(|| (fields.into_iter().map(column).collect(), all[0].locks))
    }

    fn materialize_all(&mut self, preds: &[BlockId], values: &[Value]) -> Vec<Value> {
        preds.iter().zip(values).map(|(&pred, &value)| self.materialize(pred, value)).collect()
    }

    /// The value that is each of `inputs` on its edge.
    fn join(&mut self, block: BlockId, variable: u32, inputs: &[Value]) -> Value {
        if inputs.iter().all(|&input| input == inputs[0]) {
            return inputs[0];
        }
        let phi = self.graph.add_phi(block, variable, self.graph.kind(inputs[0]), inputs);
        self.graph[phi].stamp =
            Stamp::of_alternatives(inputs.iter().map(|&input| (input, self.graph[input].stamp)), self.world);
        phi
    }

    fn merge(&mut self, block: BlockId, preds: &[BlockId]) {
        // Each live object, and each phi that may become one, with what it is on every edge.
        let mut candidates: Vec<(Value, Vec<Value>)>;
        let phis = self.graph[block].phis.clone();
        loop {
            let version = self.versions;
            let live = self.live_objects(block, preds).into_iter();
            candidates = live.map(|object| (object, vec![object; preds.len()])).collect();
            for &phi in &phis {
                let inputs = self.graph[phi].args.to_vec();
                let fits = |index: usize| {
                    self.graph[inputs[index]].op == Op::Virtual
                        && self.is_only_passed(block, preds[index], inputs[index], &self.inputs(block, index))
                        && self.are_alike(inputs[index], inputs[0])
                };
                if (0..preds.len()).all(fits) {
                    candidates.push((phi, inputs));
                } else {
                    self.graph[phi].args = self.materialize_all(preds, &inputs).into();
                }
            }
            // What the fields of merged phis share is live as well.
            let merged =
                candidates.iter().filter(|candidate| phis.contains(&candidate.0)).flat_map(|candidate| &candidate.1);
            for object in self.reachable(merged.copied(), preds) {
                if !candidates.iter().any(|candidate| candidate.1.contains(&object)) {
                    candidates.push((object, vec![object; preds.len()]));
                }
            }
            // An object that some edge lacks is reachable only through a field that differs.
            candidates.retain(|(_, inputs)| {
                preds.iter().zip(inputs).all(|(&pred, &input)| self.heaps[pred].get(input).is_some())
            });
            for (_, inputs) in &candidates {
                match self.columns(preds, inputs) {
                    Some((columns, _)) => {
                        let differing =
                            columns.iter().filter(|(_, values)| values.iter().any(|&value| value != values[0]));
                        differing.for_each(|(_, values)| drop(self.materialize_all(preds, values)));
                    }
                    None => drop(self.materialize_all(preds, inputs)),
                }
            }
            if self.versions == version {
                break;
            }
        }
        for (object, inputs) in candidates {
            let Some((columns, locks)) = self.columns(preds, &inputs) else {
                let reals = self.materialize_all(preds, &inputs);
                let real = self.join(block, variable(object, 0), &reals);
                self.set(block, object, Object::Real(real));
                continue;
            };
            let mut fields = Vec::new();
            for (field, mut values) in columns {
                if values.iter().any(|&value| value != values[0]) {
                    values = self.materialize_all(preds, &values);
                }
                fields.push(Field { value: self.join(block, variable(object, field.offset), &values), ..field });
            }
            self.virtualize(block, object, self.allocations[&inputs[0]].clone(), Contents { fields, locks });
        }
        self.drop_merged_phis(block);
    }

    fn drop_merged_phis(&mut self, block: BlockId) {
        let nodes = &self.graph.nodes;
        self.graph.blocks[block].phis.retain(|&phi| nodes[phi].op != Op::Virtual);
    }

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
    fn stored_fields(&self, object: Value, stores: &[(Value, Access)]) -> Vec<Field> {
        let is_other =
            |base: Value| base != object && (self.graph[base].op.allocates() || self.graph[base].op.floats());
        let mut stores = stores.iter().filter(|store| !is_other(store.0)).map(|store| store.1);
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

    fn open_loop(&mut self, header: BlockId, preheader: BlockId) {
        let may_stay = |this: &Self, object| this.is_optimistic && !this.escapes.contains(&(header, object));
        let blocks = self.cfg.loop_headed_by(header).map_or(&[][..], |found| self.cfg.blocks(found));
        let store = |&value: &Value| match self.graph[value].op {
            Op::Store(access) => Some((self.graph.resolve(self.graph[value].args[0]), access)),
            _ => None,
        };
        let stores: Vec<_> = blocks.iter().flat_map(|&block| &self.graph[block].nodes).filter_map(store).collect();

        // Each object at the header, what it is on entry, and the fields that need phis.
        let mut plan: Vec<(Value, Value, Vec<Field>)>;
        let phis = self.graph[header].phis.clone();
        loop {
            let version = self.versions;
            let live = self.live_objects(header, &[preheader]).into_iter();
            plan = live.map(|object| (object, object, self.stored_fields(object, &stores))).collect();
            for &phi in &phis {
                let input = self.graph[phi].args[0];
                if may_stay(self, phi) && self.is_only_passed(header, preheader, input, &self.inputs(header, 0)) {
                    plan.push((phi, input, self.all_fields(input)));
                } else {
                    self.graph[phi].args[0] = self.materialize(preheader, input);
                }
            }
            for (object, input, fields) in &plan {
                if !may_stay(self, *object) {
                    self.materialize(preheader, *input);
                }
                for field in
                    self.heaps[preheader].contents(*input).cloned().iter().flat_map(|contents| &contents.fields)
                {
                    if fields.iter().any(|other| other.offset == field.offset) {
                        self.materialize(preheader, field.value);
                    }
                }
            }
            if self.versions == version {
                break;
            }
        }

        let mut open = OpenLoop { heap: Heap::default(), fields: Vec::new(), merged: Vec::new(), phis };
        for (object, input, fields) in plan {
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

    fn close_loop(&mut self, header: BlockId, latch: BlockId, open: OpenLoop) {
        let merged: Vec<_> = open.merged.iter().map(|&(phi, input)| (phi, self.graph.resolve(input))).collect();
        let at_latch = |object: Value| merged.iter().find(|entry| entry.0 == object).map_or(object, |entry| entry.1);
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
        let inputs: Vec<Value> = merged.iter().map(|entry| entry.1).collect();
        for (object, state) in &open.heap.objects {
            let (Object::Virtual(before), now) = (state, at_latch(*object)) else { continue };
            let is_phi = merged.iter().any(|entry| entry.0 == *object);
            if self.heaps[latch].contents(now).is_none_or(|after| after.locks != before.locks)
                || is_phi && !(self.is_only_passed(header, latch, now, &inputs) && self.are_alike(now, *object))
            {
                self.escapes.insert((header, *object));
            }
        }
    }
}
