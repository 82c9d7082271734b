//! Partial escape analysis: removes allocations, boxes and locks, or sinks them to where they escape.
//!
//! An object starts out *virtual*: it is not allocated, and the pass keeps track of its fields. It is *materialised*,
//! that is allocated and filled in, at the first node that needs a real address, and only on the paths through that
//! node.
//!
//! ```text
//! p = new Point(x, y);
//! if (rare)                         if (rare)
//!     return log(p);        =>          return log(new Point(x, y));
//! return p.x + p.y;                 return x + y;
//! ```
//!
//! One walk carries the *heap*: for each allocation in reach, its fields while it is virtual, or the node that has made
//! it real. Accesses to a virtual object update the heap, and frame states describe it, so that deoptimization can make
//! it after all. Allocation is no safepoint, so materialising can happen anywhere; its stores then follow it directly,
//! and need no card marks. Stadler, Würthinger and Mössenböck describe the method in "Partial Escape Analysis and
//! Scalar Replacement for Java" (2014).
//!
//! A loop is assumed to keep its objects virtual. If its back edge disagrees, the walk starts over
//! with those objects materialised before the loop.

mod loops;
mod merge;

use std::rc::Rc;

use bytecode::{Kind, Type};
use cranelift_entity::SecondaryMap;
use layout::ClassId;
use layout::object::ELEMENTS_OFFSET;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Cfg, Liveness};
use crate::ir::{Access, BlockId, Cond, Graph, Mode, NULL, Node, Op, Region, StateId, Test, Value, VirtualState};
use crate::world::World;

const MAX_ARRAY_LENGTH: i64 = 16;
const MAX_LOCKS: u32 = 64;

/// After this many walks, nothing stays virtual in a loop that it did not start in.
const MAX_WALKS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
struct Field {
    offset: u32,
    access: Access,
    value: Value,
}

#[derive(Clone, PartialEq)]
struct Contents {
    /// Fields that are not listed are zero.
    fields: Vec<Field>,
    locks: u32,
}

#[derive(Clone, PartialEq)]
enum Object {
    Virtual(Rc<Contents>),
    Real(Value),
}

#[derive(Clone, Default)]
struct Heap {
    objects: Vec<(Value, Object)>,
    /// Heaps with the same version are equal, so their frame states can be shared.
    version: u32,
}

impl Heap {
    fn get(&self, object: Value) -> Option<&Object> {
        self.objects.iter().rev().find(|(other, _)| *other == object).map(|(_, state)| state)
    }

    fn contents(&self, object: Value) -> Option<&Rc<Contents>> {
        if let Object::Virtual(contents) = self.get(object)? { Some(contents) } else { None }
    }
}

struct Walk<'a> {
    graph: &'a mut Graph,
    world: &'a World<'a>,
    cfg: &'a Cfg,
    liveness: &'a Liveness,
    /// The node that would allocate each object.
    allocations: FxHashMap<Value, Node>,
    /// The heap at the end of each finished block, or as it is in the current one.
    heaps: SecondaryMap<BlockId, Heap>,
    /// The last version that a heap was given. It stands still for as long as no object changes.
    versions: u32,
    /// What [`Walk::describe`] has made of a state, for each version of the heap.
    states: FxHashMap<(StateId, u32), StateId>,
    loops: FxHashMap<BlockId, loops::OpenLoop>,
    /// Objects and phis that cannot stay virtual in a loop, by its header.
    escapes: &'a mut FxHashSet<(BlockId, Value)>,
    /// Whether objects may still stay virtual on entering a loop.
    is_optimistic: bool,
}

pub fn run(graph: &mut Graph, world: &World) -> bool {
    if !graph.blocks.values().flat_map(|block| &block.nodes).any(|&value| can_be_virtual(graph, world, &graph[value])) {
        return false;
    }
    let cfg = Cfg::new(graph);
    let liveness = Liveness::new(graph, &cfg);
    let mut escapes = FxHashSet::default();
    for attempt in 1.. {
        let original = (!cfg.loops().is_empty()).then(|| graph.clone());
        let known = escapes.len();
        let mut walk = Walk {
            graph,
            world,
            cfg: &cfg,
            liveness: &liveness,
            allocations: FxHashMap::default(),
            heaps: SecondaryMap::new(),
            versions: 0,
            states: FxHashMap::default(),
            loops: FxHashMap::default(),
            escapes: &mut escapes,
            is_optimistic: attempt < MAX_WALKS,
        };
        cfg.order.iter().for_each(|&block| walk.block(block));
        match original.filter(|_| escapes.len() > known) {
            Some(original) => *graph = original,
            None => break,
        }
    }
    true
}

fn can_be_virtual(graph: &Graph, world: &World, node: &Node) -> bool {
    match node.op {
        Op::NewArray(_) => {
            let is_short = graph.as_constant(node.args[1]).is_some_and(|length| length <= MAX_ARRAY_LENGTH);
            is_short && node.state.is_none() && node.stamp.exact_class().is_some()
        }
        Op::New { class, .. } => !world.class(class).is_reference,
        op => op.allocates(),
    }
}

impl Walk<'_> {
    fn block(&mut self, block: BlockId) {
        self.enter(block);
        // Until the terminator is back, nodes that materialise objects go at the end.
        for value in std::mem::take(&mut self.graph[block].nodes) {
            self.graph.resolve_args(value);
            if self.absorb(block, value).is_none() {
                for index in 0..self.graph[value].args.len() {
                    self.graph[value].args[index] = self.materialize(block, self.graph[value].args[index]);
                }
                self.graph[value].state = self.graph[value].state.map(|state| self.describe(block, state));
                self.graph[block].nodes.push(value);
            }
        }
        self.leave(block);
    }

    /// Works out the heap at the start of a block.
    fn enter(&mut self, block: BlockId) {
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

    fn leave(&mut self, block: BlockId) {
        if let [header] = self.graph[block].succs[..]
            && let Some(open) = self.loops.remove(&header)
        {
            self.close_loop(header, block, open);
        }
    }

    fn set(&mut self, block: BlockId, object: Value, state: Object) {
        self.versions += 1;
        let heap = &mut self.heaps[block];
        heap.version = self.versions;
        match heap.objects.iter_mut().rev().find(|(other, _)| *other == object) {
            Some((_, known)) => *known = state,
            None => heap.objects.push((object, state)),
        }
    }

    /// Turns an allocation, or a phi of several like `allocation`, into a virtual object.
    fn virtualize(&mut self, block: BlockId, object: Value, allocation: Node, contents: Contents) {
        self.graph[object] = Node::new(Op::Virtual, Some(Kind::Ref), &[]).with_stamp(allocation.stamp);
        self.allocations.insert(object, allocation);
        self.set(block, object, Object::Virtual(Rc::new(contents)));
    }

    fn class_of(&self, object: Value) -> ClassId {
        self.graph[object].stamp.class.expect("a virtual object has an exact class")
    }

    fn length_of(&self, object: Value) -> Option<i64> {
        let allocation = &self.allocations[&object];
        matches!(allocation.op, Op::NewArray(_)).then(|| self.graph.as_constant(allocation.args[1]))?
    }

    fn is_box(&self, object: Value) -> bool {
        matches!(self.allocations[&object].op, Op::Box { .. })
    }

    /// Applies a node to the heap, if it then needs no place in the graph.
    fn absorb(&mut self, block: BlockId, value: Value) -> Option<()> {
        let node = &self.graph[value];
        if can_be_virtual(self.graph, self.world, node) {
            let mut fields = Vec::new();
            if let Op::Box { class, ty, offset, .. } = node.op {
                let access = Access::new(Region::Field(class, offset.into()), ty, Mode::Plain, offset.into());
                fields.push(Field { offset: offset.into(), access, value: node.args[0] });
            }
            self.virtualize(block, value, node.clone(), Contents { fields, locks: 0 });
            return Some(());
        }
        if let Some(cond) = node.cond() {
            let outcome = self.outcome(block, cond)?;
            // The node stays, as `0 == 0` or `0 == 1`, for `simplify` to remove with the paths that it rules out.
            let args = [self.graph.int(0), self.graph.int(i32::from(!outcome))];
            let node = &mut self.graph[value];
            node.args[..2].copy_from_slice(&args);
            if let Op::Guard { test, .. } | Op::Branch(test) | Op::Select(test) = &mut node.op {
                *test = Test::Equal;
            }
            return None;
        }
        let object = *node.args.first()?;
        let mut contents = self.heaps[block].contents(object)?.clone();
        let result = match node.op {
            Op::Load(access) => {
                let offset = self.offset(object, access, node.args.get(1).copied())?;
                self.field_value(&contents, offset, access.ty)
            }
            Op::Length => self.graph.int(self.length_of(object)? as i32),
            Op::ClassOf => self.graph.class_id(self.class_of(object)),
            Op::KeepAlive => object,
            op if !self.is_box(object) => {
                let changed = Rc::make_mut(&mut contents);
                match op {
                    Op::Store(access) => {
                        let (&stored, place) = node.args.split_last()?;
                        let offset = self.offset(object, access, place.get(1).copied())?;
                        changed.fields.retain(|field| field.offset != offset);
                        changed.fields.push(Field { offset, access, value: stored });
                    }
                    Op::Lock if changed.locks < MAX_LOCKS => changed.locks += 1,
                    Op::Unlock if changed.locks > 0 => changed.locks -= 1,
                    _ => return None,
                }
                self.set(block, object, Object::Virtual(contents));
                object
            }
            _ => return None,
        };
        self.graph.replace(value, result);
        Some(())
    }

    /// The outcome of a test of a virtual object, which differs from every other value.
    fn outcome(&self, block: BlockId, Cond { test, a, b, .. }: Cond) -> Option<bool> {
        let (object, other) = if self.heaps[block].contents(a).is_some() { (a, b) } else { (b, a) };
        self.heaps[block].contents(object)?;
        match test {
            // A box may turn out to be a shared one, and so the same as another.
            Test::Equal if object == other || other == NULL || !self.is_box(object) => Some(object == other),
            Test::Class { class, exact: true, .. } => Some(self.class_of(object) == class),
            Test::Class { class, .. } => Some(self.world.is_subtype(self.class_of(object), class)),
            _ => None,
        }
    }

    /// The offset of the field or element that an access means, if the object has it.
    fn offset(&self, object: Value, access: Access, index: Option<Value>) -> Option<u32> {
        match (access.region, self.allocations[&object].op) {
            (Region::Field(holder, offset), _) if self.world.is_subtype(self.class_of(object), holder) => Some(offset),
            (Region::Elements(_), Op::NewArray(ty)) if access == element_access(ty) => {
                let length = self.length_of(object).unwrap_or(0);
                let index = self.graph.as_constant(index?).filter(|index| (0..length).contains(index))?;
                Some(ELEMENTS_OFFSET as u32 + ((index as u32) << access.shift))
            }
            _ => None,
        }
    }

    fn field_value(&mut self, contents: &Contents, offset: u32, ty: Type) -> Value {
        let field = contents.fields.iter().find(|field| field.offset == offset);
        field.map_or_else(|| self.graph.constant(ty.kind(), 0), |field| field.value)
    }

    /// The real value for `value` at the end of `block`, allocating it there if it is still virtual.
    fn materialize(&mut self, block: BlockId, value: Value) -> Value {
        if self.graph[value].op != Op::Virtual {
            return value;
        }
        let contents = match self.heaps[block].get(value).expect("a live object is in the heap") {
            Object::Real(real) => return *real,
            Object::Virtual(contents) => contents.clone(),
        };
        let mut allocation = self.allocations[&value].clone();
        let is_box = self.is_box(value);
        if is_box {
            allocation.args[0] = contents.fields[0].value;
        }
        let real = self.insert(block, allocation);
        self.set(block, value, Object::Real(real));
        for &Field { offset, access, value } in contents.fields.iter().filter(|_| !is_box) {
            if self.graph.as_constant(value) != Some(0) {
                let mut args = vec![real, self.materialize(block, value)];
                if let Region::Elements(_) = access.region {
                    args.insert(1, self.graph.int((offset as i32 - access.offset) >> access.shift));
                }
                let mode = if access.is_tracked() { access.mode } else { Mode::Plain };
                self.insert(block, Node::new(Op::Store(Access { mode, ..access }), None, &args));
            }
        }
        if contents.locks > 0 {
            self.insert(block, Node::new(Op::StartLocked(contents.locks), None, &[real]));
        }
        real
    }

    fn insert(&mut self, block: BlockId, node: Node) -> Value {
        match self.graph[block].nodes.last() {
            Some(&last) if self.graph[last].op.is_terminator() => self.graph.insert_before_terminator(block, node),
            _ => self.graph.append(block, node),
        }
    }

    /// A state like `original` that names real objects directly, and describes the virtual ones.
    fn describe(&mut self, block: BlockId, original: StateId) -> StateId {
        let graph = &*self.graph;
        let heap = &self.heaps[block];
        if !graph[original].values().any(|value| graph[graph.resolve(value)].op == Op::Virtual) {
            return original;
        }
        if let Some(&state) = self.states.get(&(original, heap.version)) {
            return state;
        }
        let mut state = graph[original].clone();
        let mut reached = Vec::new();
        let name = |value: Value, reached: &mut Vec<Value>| {
            let value = graph.resolve(value);
            match (graph[value].op == Op::Virtual).then(|| heap.get(value)).flatten() {
                Some(&Object::Real(real)) => return real,
                Some(Object::Virtual(_)) if !reached.contains(&value) => reached.push(value),
                _ => {}
            }
            value
        };
        state.registers.iter_mut().for_each(|(_, value)| *value = name(*value, &mut reached));
        // Describing an object may reach more, so `reached` is a queue, of which `state.objects` is the finished part.
        while let Some((object, contents)) =
            reached.get(state.objects.len()).and_then(|&object| Some((object, heap.contents(object)?)))
        {
            let fields = contents.fields.iter().map(|field| (field.offset, name(field.value, &mut reached))).collect();
            let class = self.class_of(object);
            let length = self.length_of(object).unwrap_or(0) as u32;
            let args = &self.allocations[&object].args;
            let cache = self.is_box(object).then(|| graph.as_object(args[1]).zip(graph.as_constant(args[2]))).flatten();
            state.objects.push(VirtualState { object, class, length, locks: contents.locks, fields, cache });
        }
        let key = (original, heap.version);
        *self.states.entry(key).or_insert(self.graph.states.push(state))
    }
}

/// Boolean arrays are accessed as bytes.
fn element_access(ty: Type) -> Access {
    Access::element(if ty == Type::Boolean { Type::Byte } else { ty })
}
