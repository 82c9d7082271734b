//! Merges heaps where paths meet.
//!
//! An object stays virtual if it is so on every edge, with phis for the fields that differ. A phi
//! becomes a virtual object itself if each edge brings one of the same class that nothing else refers to.

use std::rc::Rc;

use super::{Contents, Field, Object, Walk};
use crate::ir::{BlockId, Op, Stamp, Value};

/// A field, and its value on each edge.
type Column = (Field, Vec<Value>);

/// A live object, or a phi that may become one, with what it is on each edge.
struct Candidate {
    object: Value,
    inputs: Vec<Value>,
}

fn differ(values: &[Value]) -> bool {
    values.iter().any(|&value| value != values[0])
}

/// The hint for the phis of a field. Those of registers are small numbers.
pub(super) fn variable(object: Value, offset: u32) -> u32 {
    (1 << 31) | (object.as_u32() << 10) | (offset & 1023)
}

impl Walk<'_> {
    /// The objects that are live into `block`, or reachable from those through `preds`' virtual fields.
    pub(super) fn live_objects(&self, block: BlockId, preds: &[BlockId]) -> Vec<Value> {
        let roots = self.liveness.live_in[block].iter().map(|live| self.graph.resolve(live.value));
        self.reachable(roots, preds)
    }

    /// The objects among `roots`, and those that virtual fields lead to from there at the end of any of `preds`.
    fn reachable(&self, roots: impl Iterator<Item = Value>, preds: &[BlockId]) -> Vec<Value> {
        let mut work: Vec<Value> = roots.collect();
        let mut objects = Vec::new();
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
    pub(super) fn is_only_passed(&self, block: BlockId, pred: BlockId, object: Value, inputs: &[Value]) -> bool {
        let contents = inputs.iter().filter_map(|&input| self.heaps[pred].contents(input));
        let held = contents.flat_map(|contents| &contents.fields).map(|field| field.value);
        self.heaps[pred].contents(object).is_some_and(|contents| contents.locks == 0)
            && inputs.iter().filter(|&&input| input == object).count() == 1
            && !self.live_objects(block, &[pred]).contains(&object)
            && !self.reachable(held, &[pred]).contains(&object)
    }

    pub(super) fn are_alike(&self, a: Value, b: Value) -> bool {
        self.allocations[&a].op == self.allocations[&b].op
            && self.class_of(a) == self.class_of(b)
            && self.length_of(a) == self.length_of(b)
    }

    /// What the phis of `block` take from its predecessor at `index`.
    pub(super) fn inputs(&self, block: BlockId, index: usize) -> Vec<Value> {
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
        if !differ(inputs) {
            return inputs[0];
        }
        let phi = self.graph.add_phi(block, variable, self.graph.kind(inputs[0]), inputs);
        self.graph[phi].stamp =
            Stamp::of_alternatives(inputs.iter().map(|&input| (input, self.graph[input].stamp)), self.world);
        phi
    }

    /// What may stay virtual in `block`. Each that cannot is materialised on the edges, which may in turn rule out
    /// others.
    fn find_candidates(&mut self, block: BlockId, preds: &[BlockId], phis: &[Value]) -> Vec<Candidate> {
        let same_on_all = |object| Candidate { object, inputs: vec![object; preds.len()] };
        let mut candidates: Vec<Candidate> = self.live_objects(block, preds).into_iter().map(same_on_all).collect();
        for &phi in phis {
            let inputs = self.graph[phi].args.to_vec();
            let fits = |index: usize| {
                self.graph[inputs[index]].op == Op::Virtual
                    && self.is_only_passed(block, preds[index], inputs[index], &self.inputs(block, index))
                    && self.are_alike(inputs[index], inputs[0])
            };
            if (0..preds.len()).all(fits) {
                candidates.push(Candidate { object: phi, inputs });
            } else {
                self.graph[phi].args = self.materialize_all(preds, &inputs).into();
            }
        }
        // What the fields of merged phis share is live as well.
        let merged = candidates.iter().filter(|candidate| phis.contains(&candidate.object));
        for object in self.reachable(merged.flat_map(|candidate| &candidate.inputs).copied(), preds) {
            if !candidates.iter().any(|candidate| candidate.inputs.contains(&object)) {
                candidates.push(same_on_all(object));
            }
        }
        // An object that some edge lacks is reachable only through a field that differs.
        candidates.retain(|candidate| {
            preds.iter().zip(&candidate.inputs).all(|(&pred, &input)| self.heaps[pred].get(input).is_some())
        });
        for Candidate { inputs, .. } in &candidates {
            let Some((columns, _)) = self.columns(preds, inputs) else {
                self.materialize_all(preds, inputs);
                continue;
            };
            // A field that differs needs a phi, and that takes real values.
            for (_, values) in columns.iter().filter(|(_, values)| differ(values)) {
                self.materialize_all(preds, values);
            }
        }
        candidates
    }

    pub(super) fn merge(&mut self, block: BlockId, preds: &[BlockId]) {
        let phis = self.graph[block].phis.clone();
        let candidates = self.until_settled(|this| this.find_candidates(block, preds, &phis));
        for Candidate { object, inputs } in candidates {
            let Some((columns, locks)) = self.columns(preds, &inputs) else {
                let reals = self.materialize_all(preds, &inputs);
                let real = self.join(block, variable(object, 0), &reals);
                self.set(block, object, Object::Real(real));
                continue;
            };
            let mut fields = Vec::new();
            for (field, mut values) in columns {
                if differ(&values) {
                    values = self.materialize_all(preds, &values);
                }
                fields.push(Field { value: self.join(block, variable(object, field.offset), &values), ..field });
            }
            self.virtualize(block, object, self.allocations[&inputs[0]].clone(), Contents { fields, locks });
        }
        self.drop_merged_phis(block);
    }

    /// Repeats `attempt` until it materialises nothing more, and gives its last result.
    pub(super) fn until_settled<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> T) -> T {
        loop {
            let version = self.versions;
            let result = attempt(self);
            if self.versions == version {
                return result;
            }
        }
    }

    pub(super) fn drop_merged_phis(&mut self, block: BlockId) {
        let nodes = &self.graph.nodes;
        self.graph.blocks[block].phis.retain(|&phi| nodes[phi].op != Op::Virtual);
    }
}
