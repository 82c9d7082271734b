//! Nodes, blocks and the graph that owns them.
//!
//! Nothing is ever taken out of the graph's tables, so an index stays valid. A node is part of the program for as long
//! as a block lists it.

use std::ops::{Index, IndexMut};

use bytecode::Kind;
use cranelift_entity::PrimaryMap;
use layout::ClassId;
use layout::class::MethodId;
use layout::site::Trap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::ids::{BlockId, NULL, StateId, Value};
use super::kernel::Kernel;
use super::op::{Binary, Cond, Op};
use super::origins::Origins;
use super::stamp::Stamp;
use super::state::State;
use crate::env::{self, ObjectId};
use crate::symbol::Symbol;
use crate::world::World;

pub type Args = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    /// `None` for a node without a result.
    pub kind: Option<Kind>,
    pub args: Args,
    pub state: Option<StateId>,
    /// What holds of the value wherever the node is placed.
    pub stamp: Stamp,
}

impl Node {
    pub fn new(op: Op, kind: Option<Kind>, args: &[Value]) -> Node {
        Node { op, kind, args: args.into(), state: None, stamp: kind.map_or(Stamp::ANY, Stamp::of_kind) }
    }

    pub fn with_state(self, state: StateId) -> Node {
        Node { state: Some(state), ..self }
    }

    /// Gives it `stamp`, without widening the range that it has.
    pub fn with_stamp(self, stamp: Stamp) -> Node {
        let lo = self.stamp.lo.max(stamp.lo);
        let hi = self.stamp.hi.min(stamp.hi);
        Node { stamp: Stamp { lo, hi, ..stamp }, ..self }
    }

    pub fn guard(cond: Cond, trap: Trap, state: StateId) -> Node {
        Node::new(Op::Guard { test: cond.test, expect: cond.expect, trap }, None, &[cond.a, cond.b]).with_state(state)
    }

    /// What a guard requires, or what sends a branch or a select to its first alternative.
    pub fn cond(&self) -> Option<Cond> {
        let (test, expect) = match self.op {
            Op::Guard { test, expect, .. } => (test, expect),
            Op::Branch(test) | Op::Select(test) => (test, true),
            _ => return None,
        };
        Some(Cond { test, a: self.args[0], b: self.args[1], expect })
    }

    /// Whether the collector can run, and the frame be abandoned, before the node completes.
    pub fn is_safepoint(&self) -> bool {
        self.state.is_some() && !matches!(self.op, Op::Guard { .. } | Op::Deoptimize(_))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub phis: Vec<Value>,
    pub nodes: Vec<Value>,
    pub preds: SmallVec<[BlockId; 2]>,
    pub succs: SmallVec<[BlockId; 2]>,
    /// After a `Branch` or a `Switch`: the probability that it comes here.
    pub chance: f32,
}

impl Block {
    pub fn terminator(&self) -> Value {
        *self.nodes.last().expect("a finished block has a terminator")
    }
}

#[derive(Clone, Default)]
pub struct Graph {
    pub nodes: PrimaryMap<Value, Node>,
    pub blocks: PrimaryMap<BlockId, Block>,
    pub states: PrimaryMap<StateId, State>,
    /// For each `Switch`: sorted keys, each with an index into the successors. The first is the default.
    pub switches: Vec<Vec<(i32, u32)>>,
    pub kernels: Vec<Kernel>,
    /// What `Position::method` indexes.
    pub methods: Vec<MethodId>,
    pub origins: Origins,
    /// Constant arrays whose elements do not change once they are set.
    pub stable_arrays: FxHashSet<Value>,
    /// Loop variables that a guard keeps from wrapping.
    pub bounded: FxHashSet<Value>,
    constants: FxHashMap<(Op, Kind), Value>,
    object_count: usize,
}

impl Graph {
    pub fn new() -> Graph {
        let mut graph = Graph::default();
        graph.constant(Kind::Ref, 0);
        graph.add_block();
        graph
    }

    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block { chance: 1.0, ..Block::default() })
    }

    /// A number or null. An `Int` is wrapped to 32 bits, and a float is given by its bits.
    pub fn constant(&mut self, kind: Kind, bits: i64) -> Value {
        let bits = if matches!(kind, Kind::Int | Kind::Float) { i64::from(bits as i32) } else { bits };
        let stamp = if matches!(kind, Kind::Int | Kind::Long) { Stamp::range(bits, bits) } else { Stamp::ANY };
        self.intern(Op::Const(bits), kind, || stamp)
    }

    pub fn int(&mut self, value: i32) -> Value {
        self.constant(Kind::Int, value.into())
    }

    pub fn long(&mut self, value: i64) -> Value {
        self.constant(Kind::Long, value)
    }

    pub fn class_id(&mut self, class: ClassId) -> Value {
        self.intern(Op::Symbol(Symbol::Class(class)), Kind::Int, || Stamp::range(1, i32::MAX.into()))
    }

    /// Any symbol but a class id.
    pub fn address(&mut self, symbol: Symbol) -> Value {
        self.intern(Op::Symbol(symbol), Kind::Long, || Stamp::ANY)
    }

    pub fn object(&mut self, world: &World, object: ObjectId) -> Value {
        let before = self.nodes.len();
        let value = self.intern(Op::Object(object), Kind::Ref, || Stamp::exactly(world.env.class_of(object)));
        self.object_count += self.nodes.len() - before;
        value
    }

    /// The constant for a value that the VM has read.
    pub fn known(&mut self, world: &World, kind: Kind, value: env::Value) -> Value {
        match value {
            env::Value::Number(bits) => self.constant(kind, bits as i64),
            env::Value::Null => NULL,
            env::Value::Object(object) => self.object(world, object),
        }
    }

    fn intern(&mut self, op: Op, kind: Kind, stamp: impl FnOnce() -> Stamp) -> Value {
        let create = || self.nodes.push(Node::new(op, Some(kind), &[]).with_stamp(stamp()));
        *self.constants.entry((op, kind)).or_insert_with(create)
    }

    pub fn as_constant(&self, value: Value) -> Option<i64> {
        if let Op::Const(bits) = self[value].op { Some(bits) } else { None }
    }

    pub fn as_class(&self, value: Value) -> Option<ClassId> {
        if let Op::Symbol(Symbol::Class(class)) = self[value].op { Some(class) } else { None }
    }

    pub fn as_object(&self, value: Value) -> Option<ObjectId> {
        if let Op::Object(object) = self[value].op { Some(object) } else { None }
    }

    /// An integer as the sum of another value and a constant, which may be 0.
    pub fn as_sum(&self, value: Value) -> (Value, i64) {
        let node = &self[value];
        let addend = (node.op == Op::Binary(Binary::Add)).then(|| self.as_constant(node.args[1])).flatten();
        addend.map_or((value, 0), |addend| (self.resolve(node.args[0]), addend))
    }

    /// The object whose `getClass()` a value is.
    pub fn as_get_class(&self, value: Value) -> Option<Value> {
        let operand = |value: Value, op: Op| (self[value].op == op).then(|| self[value].args[0]);
        operand(operand(value, Op::Mirror)?, Op::ClassOf)
    }

    pub fn kind(&self, value: Value) -> Kind {
        self[value].kind.expect("an operand has a kind")
    }

    pub fn append(&mut self, block: BlockId, node: Node) -> Value {
        let value = self.nodes.push(node);
        self.origins.note_appended(value);
        self[block].nodes.push(value);
        value
    }

    /// Places an existing node last in a finished block.
    pub fn place_before_terminator(&mut self, block: BlockId, value: Value) {
        let nodes = &mut self[block].nodes;
        nodes.insert(nodes.len() - 1, value);
    }

    pub fn insert_before_terminator(&mut self, block: BlockId, node: Node) -> Value {
        let value = self.nodes.push(node);
        self.place_before_terminator(block, value);
        value
    }

    /// `variable` is a hint: phis with the same one try to share a stack slot.
    pub fn add_phi(&mut self, block: BlockId, variable: u32, kind: Kind, args: &[Value]) -> Value {
        let phi = self.nodes.push(Node::new(Op::Phi(variable), Some(kind), args));
        self[block].phis.push(phi);
        phi
    }

    pub fn link(&mut self, from: BlockId, to: BlockId) {
        self[from].succs.push(to);
        self[to].preds.push(from);
    }

    pub fn jump(&mut self, from: BlockId, to: BlockId) {
        self.append(from, Node::new(Op::Jump, None, &[]));
        self.link(from, to);
    }

    /// Ends `from` with a branch to two new blocks: for when `cond` holds, and for when it does not.
    pub fn branch(&mut self, from: BlockId, cond: Cond, chance: f32) -> (BlockId, BlockId) {
        self.append(from, Node::new(Op::Branch(cond.test), None, &[cond.a, cond.b]));
        let yes = self.add_block();
        let no = self.add_block();
        self[yes].chance = chance;
        self[no].chance = 1.0 - chance;
        for to in if cond.expect { [yes, no] } else { [no, yes] } {
            self.link(from, to);
        }
        (yes, no)
    }

    /// The index of `pred` among the predecessors of `block`.
    pub fn pred_index(&self, block: BlockId, pred: BlockId) -> usize {
        self[block].preds.iter().position(|&other| other == pred).expect("an edge is recorded at both ends")
    }

    /// Makes every use of `old` a use of `new`. [`Graph::tidy`] completes it.
    pub fn replace(&mut self, old: Value, new: Value) {
        self[old] = Node::new(Op::Alias(new), self[old].kind, &[]);
    }

    /// Drops a node without a result. [`Graph::tidy`] completes it.
    pub fn remove(&mut self, value: Value) {
        self.replace(value, NULL);
    }

    /// The value that stands for `value`, after any replacements.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Op::Alias(next) = self[value].op {
            value = next;
        }
        value
    }

    pub fn resolve_args(&mut self, value: Value) {
        for index in 0..self[value].args.len() {
            self[value].args[index] = self.resolve(self[value].args[index]);
        }
    }

    /// The values that a node's frame state holds.
    pub fn state_values(&self, value: Value) -> impl Iterator<Item = Value> {
        self[value].state.into_iter().flat_map(|state| self.states[state].values())
    }

    /// The number of nodes, less the constant objects. Method handles bring many of those, and few of them cost code.
    pub fn size(&self) -> usize {
        self.nodes.len() - self.object_count
    }

    /// The bytes that the graph holds.
    pub fn memory(&self) -> usize {
        let registers: usize = self.states.values().map(|state| size_of_val(&state.registers[..])).sum();
        self.nodes.len() * (size_of::<Node>() + size_of::<Value>())
            + self.blocks.len() * size_of::<Block>()
            + self.states.len() * size_of::<State>()
            + registers
            + self.origins.memory()
    }
}

macro_rules! index {
    ($($key:ty => $field:ident: $output:ty),*) => {$(
        impl Index<$key> for Graph {
            type Output = $output;

            fn index(&self, key: $key) -> &$output {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Graph {
            fn index_mut(&mut self, key: $key) -> &mut $output {
                &mut self.$field[key]
            }
        }
    )*};
}

index!(Value => nodes: Node, BlockId => blocks: Block, StateId => states: State);
