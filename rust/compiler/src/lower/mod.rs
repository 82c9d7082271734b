//! Lowers the graph to Cranelift's IR, for instruction selection and register allocation only.
//!
//! Cranelift knows nothing of references or frame states. At each point a value has a [`Place`]: it
//! is in a Cranelift value, in its home slot, or both. A safepoint stores what is not yet at home and
//! forgets the Cranelift values that it makes stale, and the next use reloads them. A home stays valid
//! for the rest of the value's life, because the collector updates it.
//!
//! Cranelift's own optimiser is off, so nothing moves: an address derived from a reference is
//! computed at its access and never crosses a safepoint.

mod align;
mod allocation;
mod arithmetic;
mod backend;
mod control;
mod demand;
mod edges;
mod homes;
mod marks;
mod memory;
mod sites;
mod symbols;
mod vector;

use std::mem::offset_of;

use bytecode::Kind;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::CallConv;
use cranelift_entity::SecondaryMap;
use layout::call::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS, Place as ArgumentPlace, places};
use layout::site::{self, Trap};
use layout::{ClassId, ThreadInfo};
use rustc_hash::FxHashMap;

use self::align::HotLoops;
pub use self::backend::{Backend, processor_features};
use self::edges::{Arrival, Meeting};
use self::homes::Homes;
use self::marks::{Mark, Marks};
use self::memory::AddressParts;
use self::sites::Exit;
use self::symbols::Symbols;
use crate::analysis::{Cfg, Liveness};
use crate::env::ObjectId;
use crate::ir::{BlockId, ENTRY, Graph, Node, Op, StateId, Value};
use crate::request::Request;
use crate::switches::{Pass, Switches};
use crate::symbol::Symbol;
use crate::world::World;

/// Every access is known to be valid.
const TRUSTED: MemFlagsData = MemFlagsData::new().with_notrap();

/// The convention of Java calls. Its arguments travel as System V's do, but a callee preserves no register. Every
/// live value is at home during a call, so a prologue that saved registers would save nothing of use.
const JAVA_CALL: CallConv = CallConv::Winch;

/// What the index of an external name counts: the entries of the root table, the graph's kernels, or symbols.
const ROOTS: u32 = 0;
const ROUTINES: u32 = 1;
const SYMBOLS: u32 = 2;

/// Where a value can be found at the current point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Place {
    register: Option<clif::Value>,
    at_home: bool,
}

/// What lowering leaves for the backend to complete. Slots are still indexes of homes.
#[derive(Default)]
struct Tables {
    /// A call's mark has its index here.
    sites: Vec<(site::Site, site::State)>,
    traps: Vec<Trap>,
    roots: Vec<ObjectId>,
    hot_loops: HotLoops,
    marks: Marks,
    /// Only for code that is to be saved.
    symbols: Option<Symbols>,
}

struct Lowering<'a> {
    at: FuncCursor<'a>,
    graph: &'a Graph,
    world: &'a World<'a>,
    cfg: &'a Cfg,
    liveness: &'a Liveness,
    homes: Homes,
    demands: SecondaryMap<BlockId, Vec<demand::Demand>>,
    /// The stack slot that holds the homes, and its address for stores.
    frame: clif::StackSlot,
    home_base: clif::Value,
    places: SecondaryMap<Value, Place>,
    /// For each block that is yet to be lowered: the edges that lead to it.
    arrivals: SecondaryMap<BlockId, Vec<Arrival>>,
    /// What each open loop expects of its back edge.
    loop_headers: FxHashMap<BlockId, Meeting>,
    cold_blocks: SecondaryMap<BlockId, bool>,
    /// Whether the current block is laid out with the rare ones.
    is_cold: bool,
    /// Whether any loop makes a call; see [`Lowering::detach`].
    has_calling_loop: bool,
    /// The cheaper of the runtime's stubs that preserves all that this code keeps in registers.
    runtime_stub: Symbol,
    /// Whether a store looks at its card before it marks it.
    tests_cards: bool,
    last_address: Option<(AddressParts, clif::Value)>,
    /// Young objects that no safepoint has followed, whose fields need no card marks.
    fresh: Vec<Value>,
    /// How many guards and `Deoptimize` nodes leave to each state, and the code that they can share.
    exit_counts: SecondaryMap<StateId, u32>,
    exits: FxHashMap<StateId, Exit>,
    signatures: FxHashMap<clif::Signature, clif::SigRef>,
    root_indexes: FxHashMap<ObjectId, u32>,
    trap_indexes: FxHashMap<Trap, u32>,
    tables: Tables,
}

fn clif_type(kind: Kind) -> clif::Type {
    match kind {
        Kind::Int => types::I32,
        Kind::Long | Kind::Ref => types::I64,
        Kind::Float => types::F32,
        Kind::Double => types::F64,
    }
}

fn signature(
    convention: CallConv,
    params: impl IntoIterator<Item = clif::Type>,
    result: Option<Kind>,
) -> clif::Signature {
    let params = params.into_iter().map(clif::AbiParam::new).collect();
    let returns = result.map(|kind| clif::AbiParam::new(clif_type(kind))).into_iter().collect();
    clif::Signature { params, returns, call_conv: convention }
}

const fn overflow_offset(index: usize) -> usize {
    offset_of!(ThreadInfo, overflow) + index * size_of::<u64>()
}

/// Fills `function`, and gives the stack slot that holds the homes.
fn lower(
    function: &mut clif::Function,
    graph: &Graph,
    world: &World,
    request: &Request,
    switches: Switches,
) -> (Tables, clif::StackSlot) {
    let cfg = Cfg::new(graph);
    let liveness = Liveness::new(graph, &cfg);
    let homes = Homes::new(graph, &cfg, &liveness);
    let frame = function.create_sized_stack_slot(clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, 0, 3));
    // Cranelift keeps source locations as distances from the first that it is given.
    function.params.ensure_base_srcloc(clif::SourceLoc::new(0));
    let entry = function.dfg.make_block();
    function.layout.append_block(entry);
    let mut at = FuncCursor::new(function).at_bottom(entry);
    let mut lowering = Lowering {
        home_base: at.ins().stack_addr(types::I64, frame, 0),
        at,
        graph,
        world,
        cfg: &cfg,
        liveness: &liveness,
        demands: demand::demands(graph, &cfg, &liveness, &homes),
        homes,
        frame,
        places: SecondaryMap::with_capacity(graph.nodes.len()),
        arrivals: SecondaryMap::new(),
        loop_headers: FxHashMap::default(),
        cold_blocks: if switches.is_on(Pass::Layout) { control::cold_blocks(graph, &cfg) } else { SecondaryMap::new() },
        is_cold: false,
        has_calling_loop: cfg.order.iter().any(|&block| {
            cfg.loop_of(block).is_some() && graph[block].nodes.iter().any(|&value| graph[value].op.clobbers_registers())
        }),
        runtime_stub: if graph.nodes.values().any(|node| node.kind.is_some_and(Kind::is_float)) {
            Symbol::RuntimeStub
        } else {
            Symbol::IntegerRuntimeStub
        },
        tests_cards: request.has_threads && switches.is_on(Pass::CardTests),
        last_address: None,
        fresh: Vec::new(),
        exit_counts: SecondaryMap::new(),
        exits: FxHashMap::default(),
        signatures: FxHashMap::default(),
        root_indexes: FxHashMap::default(),
        trap_indexes: FxHashMap::default(),
        tables: Tables { symbols: request.is_saved.then(Symbols::default), ..Tables::default() },
    };
    for node in cfg.order.iter().flat_map(|&block| &graph[block].nodes).map(|&value| &graph[value]) {
        if let Some(state) = node.state.filter(|_| !node.is_safepoint()) {
            lowering.exit_counts[state] += 1;
        }
    }
    lowering.receive_parameters(entry, request);
    if switches.is_on(Pass::Align) {
        lowering.tables.hot_loops = HotLoops::find(&cfg);
    }
    for &block in &cfg.order {
        if lowering.begin_block(block) {
            lowering.block(block);
        }
    }
    Marks::flag_rare_paths(lowering.at.func);
    lowering.tables.symbols.iter_mut().for_each(|symbols| symbols.place_stand_ins(lowering.at.func));
    lowering.at.func.sized_stack_slots[frame].size = 8 * lowering.homes.slot_count();
    (lowering.tables, frame)
}

impl Lowering<'_> {
    fn receive_parameters(&mut self, entry: clif::Block, request: &Request) {
        let method = self.world.method(request.method);
        let kinds = if request.osr.is_some() { &[Kind::Long][..] } else { &method.parameters };
        let arguments: Vec<ArgumentPlace> = places(kinds.iter().copied()).collect();
        let in_register = |(_, place): &(_, &ArgumentPlace)| !matches!(place, ArgumentPlace::Overflow(_));
        let passed = kinds.iter().zip(&arguments).filter(in_register).map(|(&kind, _)| clif_type(kind));
        self.at.func.signature = signature(JAVA_CALL, [types::I64].into_iter().chain(passed), method.result);
        self.at.func.dfg.append_block_param(entry, types::I64);
        let mut received = Vec::with_capacity(INTEGER_ARGUMENTS + FLOAT_ARGUMENTS);
        for argument in kinds.iter().zip(&arguments) {
            received.push(
                in_register(&argument).then(|| self.at.func.dfg.append_block_param(entry, clif_type(*argument.0))),
            );
        }
        // The only argument of OSR code is the address of the interpreter's registers.
        let interpreter_registers = request.osr.and(received.first().copied().flatten());
        for &value in &self.graph[ENTRY].nodes {
            let Op::Parameter(index) = self.graph[value].op else { continue };
            let index = usize::from(index);
            let ty = clif_type(self.graph.kind(value));
            let register = match (interpreter_registers, arguments.get(index)) {
                (Some(registers), _) => Some(self.load(ty, registers, index * size_of::<u64>())),
                (None, Some(&ArgumentPlace::Overflow(index))) => Some(self.load_thread(ty, overflow_offset(index))),
                (None, _) => received[index],
            };
            self.places[value] = Place { register, at_home: false };
        }
    }

    fn block(&mut self, block: BlockId) {
        let graph = self.graph;
        let nodes = &graph[block].nodes;
        for index in 0..nodes.len() {
            let origin = nodes[index..].iter().find_map(|&value| graph.origins.of(value));
            let origin = origin.unwrap_or(self.tables.marks.latest_origin());
            let location = self.tables.marks.add(Mark { origin, role: self.tables.hot_loops.roles[block] });
            self.at.set_srcloc(location);
            self.node(block, index);
        }
    }

    fn node(&mut self, block: BlockId, index: usize) {
        let value = self.graph[block].nodes[index];
        let following = &self.graph[block].nodes[index + 1..];
        let node = &self.graph[value];
        let result = match node.op {
            Op::Const(_)
            | Op::Object(_)
            | Op::Symbol(_)
            | Op::Virtual
            | Op::Alias(_)
            | Op::Phi(_)
            | Op::Parameter(_)
            | Op::KeepAlive => return,
            Op::Hold => self.operand(node.args[0]),
            Op::Unary(op) => self.unary(op, node),
            Op::Binary(op) => self.binary(op, node),
            Op::Fma => {
                let [x, y, z] = self.operands(node);
                self.at.ins().fma(x, y, z)
            }
            Op::Compare(unordered) => self.compare(unordered, node),
            Op::Select(test) => self.select(test, node),
            Op::Length | Op::ClassOf | Op::Mirror | Op::CurrentThread | Op::CarrierThread | Op::PendingException => {
                self.fixed_load(node)
            }
            Op::Load(access) => self.load_place(access, node),
            Op::Store(access) => return self.store_place(access, node),
            Op::Atomic(op, access) => self.atomic(op, access, node),
            Op::Fence { full } => return self.fence(full),
            Op::Copy(ty) => return self.copy(ty, value),
            Op::Vector(kernel) => {
                let Some(result) = self.vector_loop(kernel, node) else { return };
                result
            }
            Op::ClearException => {
                let null = self.long(0);
                return self.store_thread(null, offset_of!(ThreadInfo, exception));
            }
            Op::New { class, size } => self.new_instance(class, size, value, following),
            Op::NewArray(ty) => self.new_array(ty, value, following),
            Op::Box { class, ty, offset, size } => self.new_box(class, ty, offset, size, node),
            Op::Lock => return self.lock(value),
            Op::Unlock => return self.unlock(value),
            Op::StartLocked(count) => return self.start_locked(count, node),
            Op::Guard { test, expect, trap } => return self.guard(test, expect, trap, value),
            Op::Poll { at_entry } => return self.poll(at_entry, value),
            Op::Call | Op::Runtime(_) | Op::Leaf(_) => {
                let Some(result) = self.call(value) else { return };
                result
            }
            Op::Jump | Op::Branch(_) | Op::Switch(_) | Op::Return | Op::Deoptimize(_) | Op::Unreachable => {
                return self.terminator(block, value);
            }
        };
        self.places[value] = Place { register: Some(result), at_home: false };
    }

    /// A value in a register. Constants are made anew at each use, so they take none for long.
    fn operand(&mut self, value: Value) -> clif::Value {
        match (self.graph[value].op, self.graph.kind(value)) {
            (Op::Const(bits), Kind::Float) => self.at.ins().f32const(f32::from_bits(bits as u32)),
            (Op::Const(bits), Kind::Double) => self.at.ins().f64const(f64::from_bits(bits as u64)),
            (Op::Const(bits), Kind::Int) => self.int(bits as u32),
            (Op::Const(bits), _) => self.long(bits),
            (Op::Object(object), _) => self.object(object),
            (Op::Symbol(symbol), _) => self.symbol(symbol),
            _ => {
                let register = self.places[value].register.unwrap_or_else(|| self.reload(value));
                *self.places[value].register.insert(register)
            }
        }
    }

    /// The block whose parameter a register is.
    fn param_of(&self, register: clif::Value) -> Option<clif::Block> {
        if let clif::ValueDef::Param(block, _) = self.at.func.dfg.value_def(register) { Some(block) } else { None }
    }

    /// Copies a value, to cut the tie between a loop's variable and a register that a call dictates. The register
    /// allocator treats a variable's block parameters as one range, and gives up on keeping that in a register if calls
    /// tie parts of it to particular ones. Adding zero makes the copy, since Cranelift's IR has no move.
    fn detach(&mut self, register: clif::Value) -> clif::Value {
        if self.has_calling_loop && self.type_of(register).is_int() {
            self.at.ins().iadd_imm_s(register, 0)
        } else {
            register
        }
    }

    /// An operand that has to be in a particular register.
    fn argument(&mut self, value: Value) -> clif::Value {
        let register = self.operand(value);
        if self.param_of(register).is_some() { self.detach(register) } else { register }
    }

    fn operands<const N: usize>(&mut self, node: &Node) -> [clif::Value; N] {
        std::array::from_fn(|index| self.operand(node.args[index]))
    }

    fn reload(&mut self, value: Value) -> clif::Value {
        assert!(self.places[value].at_home, "{value} is neither in a register nor at home");
        self.load_home(value)
    }

    /// Each load computes the slot's address itself, and does not share `home_base`: Cranelift may merge the load into
    /// its user, and would then need a shared address in a register.
    fn load_home(&mut self, value: Value) -> clif::Value {
        let address = self.at.ins().stack_addr(types::I64, self.frame, 8 * self.homes.slot(value) as i32);
        self.load(clif_type(self.graph.kind(value)), address, 0)
    }

    fn store_home(&mut self, value: Value, register: clif::Value) {
        let offset = 8 * self.homes.slot(value) as usize;
        self.store(register, self.home_base, offset);
    }

    /// A mirror never moves, so its address is a constant. Any other object is loaded from the root table.
    fn object(&mut self, object: ObjectId) -> clif::Value {
        let index = self.root(object);
        if let Some(class) = self.world.env.mirrored_class(object) {
            return self.symbol(Symbol::Mirror(class));
        }
        let symbol = symbols::declare(self.at.func, ROOTS, index);
        let address = self.at.ins().symbol_value(types::I64, symbol);
        self.load(types::I64, address, 0)
    }

    fn root(&mut self, object: ObjectId) -> u32 {
        *self.root_indexes.entry(object).or_insert_with(|| {
            self.tables.roots.push(object);
            self.tables.roots.len() as u32 - 1
        })
    }

    /// The root that holds a class's mirror.
    fn mirror_root(&mut self, class: ClassId) -> u32 {
        self.root(self.world.env.mirror(class))
    }

    fn int(&mut self, bits: u32) -> clif::Value {
        self.at.ins().iconst(types::I32, i64::from(bits))
    }

    fn long(&mut self, bits: i64) -> clif::Value {
        self.at.ins().iconst(types::I64, bits)
    }

    fn type_of(&self, register: clif::Value) -> clif::Type {
        self.at.func.dfg.value_type(register)
    }

    fn load(&mut self, ty: clif::Type, base: clif::Value, offset: usize) -> clif::Value {
        self.at.ins().load(ty, TRUSTED, base, offset as i32)
    }

    fn store(&mut self, register: clif::Value, base: clif::Value, offset: usize) {
        self.at.ins().store(TRUSTED, register, base, offset as i32);
    }

    fn load_thread(&mut self, ty: clif::Type, offset: usize) -> clif::Value {
        let thread = self.at.ins().get_pinned_reg(types::I64);
        self.load(ty, thread, offset)
    }

    fn store_thread(&mut self, register: clif::Value, offset: usize) {
        let thread = self.at.ins().get_pinned_reg(types::I64);
        self.store(register, thread, offset);
    }

    /// A block as cold as the current one, or colder.
    fn new_block(&mut self, cold: bool) -> clif::Block {
        let block = self.at.func.dfg.make_block();
        self.at.func.layout.append_block(block);
        if cold || self.is_cold {
            self.at.func.layout.set_cold(block);
        }
        block
    }

    /// A block in which alternatives meet, and the value that they bring.
    fn new_join(&mut self, ty: clif::Type) -> (clif::Block, clif::Value) {
        let block = self.new_block(false);
        (block, self.at.func.dfg.append_block_param(block, ty))
    }

    fn jump(&mut self, to: clif::Block, args: &[clif::Value]) {
        let args: Vec<clif::BlockArg> = args.iter().map(|&arg| arg.into()).collect();
        self.at.ins().jump(to, &args);
    }

    /// Goes to `target` if `condition` is set, and else on in a new block that is laid out next.
    fn leave_if(&mut self, condition: clif::Value, target: clif::Block) {
        let cold = self.at.current_block().is_some_and(|block| self.at.func.layout.is_cold(block));
        let next = self.new_block(cold);
        self.at.ins().brif(condition, target, &[], next, &[]);
        self.at.goto_bottom(next);
    }
}
