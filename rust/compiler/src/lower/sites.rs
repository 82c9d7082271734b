//! Calls, polls and exits: everything that the runtime sees as a site.
//!
//! A *site* is a call at which the runtime may look at the frame. Before it, the references that are live and the
//! values of its state go home, and a record says which slot holds what. There are three kinds:
//! - A call that always happens. Every live value goes home, and stays there until it is next used.
//! - The slow path of a poll, a lock or an allocation. It stores on its own cold path and reloads the references, so
//!   the fast path pays nothing. The runtime's stub preserves all other registers. See [`Rejoin`].
//! - An *exit*, where a guard has failed. It stores the state and calls the runtime, which does not return.

use std::mem::offset_of;

use bytecode::Kind;
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use layout::call::{Place as ArgumentPlace, RuntimeCall, places};
use layout::site::{self, Location, OnThrow, Trap};
use layout::{MethodInfo, ThreadInfo};
use smallvec::SmallVec;

use super::marks::{Mark, Role};
use super::{JAVA_CALL, Lowering, Place, clif_type, overflow_offset, signature};
use crate::analysis::Live;
use crate::ir::{Op, StateId, Value};
use crate::symbol::Symbol;

/// The code that deoptimizes to one state. It takes a trap's index.
pub struct Exit {
    block: clif::Block,
    /// Where it finds the state's values.
    places: Vec<Place>,
}

/// The block in which a node's fast path and its safepoint meet again.
pub struct Rejoin {
    node: Value,
    block: clif::Block,
    /// The references in registers, which the safepoint reloads.
    references: Vec<Value>,
}

impl Lowering<'_> {
    pub(super) fn call_address(
        &mut self,
        convention: CallConv,
        target: clif::Value,
        args: &[clif::Value],
        result: Option<Kind>,
    ) -> clif::Inst {
        let signature = signature(convention, args.iter().map(|&arg| self.type_of(arg)), result);
        let signature =
            *self.signatures.entry(signature).or_insert_with_key(|key| self.at.func.import_signature(key.clone()));
        self.at.ins().call_indirect(signature, target, args)
    }

    pub(super) fn call_leaf(&mut self, function: Symbol, args: &[clif::Value], result: Option<Kind>) -> clif::Inst {
        let target = self.symbol(function);
        self.call_address(CallConv::SystemV, target, args, result)
    }

    pub(super) fn call_runtime(&mut self, call: RuntimeCall, operands: &[clif::Value]) -> clif::Inst {
        let mut args = SmallVec::<[clif::Value; 4]>::new();
        for &operand in operands {
            args.push(if self.type_of(operand) == types::I32 {
                self.at.ins().sextend(types::I64, operand)
            } else {
                operand
            });
        }
        args.insert(0, self.long(call as i64));
        let stub = self.symbol(self.runtime_stub);
        self.call_address(CallConv::PreserveAll, stub, &args, None)
    }

    pub(super) fn runtime_result(&mut self, ty: clif::Type) -> clif::Value {
        self.load_thread(ty, offset_of!(ThreadInfo, result))
    }

    /// Stores what is not yet at home of a state and of `others`, and gives all those values.
    fn send_home(&mut self, state: StateId, others: impl Iterator<Item = Value>) -> Vec<Value> {
        let graph = self.graph;
        let mut values: Vec<Value> =
            graph[state].values().filter(|&value| !graph[value].op.floats()).chain(others).collect();
        values.sort_unstable();
        values.dedup();
        for &value in &values {
            if !self.places[value].at_home {
                let register = self.operand(value);
                self.store_home(value, register);
            }
        }
        values
    }

    /// Makes `call` a site, at which `at_home` are in their slots.
    fn describe(&mut self, call: clif::Inst, state: StateId, on_throw: OnThrow, at_home: &[Value]) {
        let graph = self.graph;
        let state = &self.graph[state];
        let references = at_home.iter().filter(|&&value| graph.kind(value) == Kind::Ref);
        let references = references.map(|&value| self.homes.slot(value)).collect();
        let mirrors = Vec::from_iter(state.objects.iter().map(|object| self.mirror_root(object.class)));
        let caches: Vec<_> =
            state.objects.iter().map(|object| object.cache.map(|(array, first)| (self.root(array), first))).collect();
        let mut locate = |value: Value| match graph[value].op {
            Op::Const(bits) if matches!(graph.kind(value), Kind::Int | Kind::Float) => {
                Location::Constant((bits as u32).into())
            }
            Op::Const(bits) => Location::Constant(bits as u64),
            Op::Object(object) => Location::Root(self.root(object)),
            Op::Virtual => {
                let index = state.objects.iter().position(|object| object.object == value);
                Location::Virtual(index.expect("a state describes its virtual objects") as u32)
            }
            _ => Location::Slot(self.homes.slot(value)),
        };
        let mut rest = state.registers.iter();
        let registers = (state.frames.iter())
            .map(|&(_, count)| rest.by_ref().take(count.into()).map(|&(reg, value)| (reg, locate(value))).collect())
            .collect();
        let objects = (state.objects.iter().zip(mirrors).zip(caches))
            .map(|((object, mirror), cache)| site::VirtualObject {
                cache,
                mirror,
                length: object.length,
                locks: object.locks,
                fields: object.fields.iter().map(|&(offset, value)| (offset, locate(value))).collect(),
            })
            .collect();
        let site =
            site::Site { on_throw, references, frames: state.frames.iter().map(|&(position, _)| position).collect() };
        let role = Role::Site(self.tables.sites.len() as u32);
        let location = self.tables.marks.add(Mark { origin: self.tables.marks.latest_origin(), role });
        self.at.func.set_srcloc(call, location);
        self.tables.sites.push((site, site::State { resume: state.resume, registers, objects }));
    }

    fn state_of(&self, node: Value) -> StateId {
        self.graph[node].state.expect("a site has a state")
    }

    /// Sends everything home before a leaf call. Cranelift does not know which calls are rare, and
    /// would put its own spills on the frequent paths.
    pub(super) fn vacate_registers(&mut self, node: Value) {
        for Live { value, .. } in self.homes.live_after.remove(&node).unwrap_or_default() {
            if let Place { register: Some(register), at_home: false } = self.places[value] {
                self.store_home(value, register);
            }
            self.places[value] = Place { register: None, at_home: true };
        }
    }

    /// A call that always happens. Everything goes home, as no register is worth saving across it.
    pub(super) fn call(&mut self, value: Value) -> Option<clif::Value> {
        let node = &self.graph[value];
        if let Op::Leaf(function) = node.op {
            let args: Vec<_> = node.args.iter().map(|&arg| self.argument(arg)).collect();
            self.vacate_registers(value);
            let call = self.call_leaf(function, &args, node.kind);
            return self.at.func.dfg.inst_results(call).first().copied();
        }
        let state = self.state_of(value);
        let live = self.homes.live_after.remove(&value).unwrap_or_default();
        let at_home = self.send_home(state, live.iter().map(|live| live.value));
        let mut args: Vec<_> = node.args.iter().map(|&arg| self.argument(arg)).collect();
        let call = if let Op::Runtime(call) = node.op {
            // Only `NewMultiArray` has more than two operands, and its lengths travel in the thread.
            for (index, length) in args.split_off(args.len().min(2)).into_iter().enumerate() {
                let length = self.at.ins().sextend(types::I64, length);
                self.store_thread(length, overflow_offset(index));
            }
            self.call_runtime(call, &args)
        } else {
            let mut passed = vec![args[0]];
            for (&arg, place) in args[1..].iter().zip(places(node.args[1..].iter().map(|&arg| self.graph.kind(arg)))) {
                match place {
                    ArgumentPlace::Overflow(index) => self.store_thread(arg, overflow_offset(index)),
                    _ => passed.push(arg),
                }
            }
            let entry = self.load(types::I64, args[0], offset_of!(MethodInfo, entry));
            self.call_address(JAVA_CALL, entry, &passed, node.kind)
        };
        self.describe(call, state, self.graph[state].on_throw, &at_home);
        at_home.iter().for_each(|&value| self.places[value] = Place { register: None, at_home: true });
        self.fresh.clear();
        let ty = clif_type(node.kind?);
        Some(if node.op == Op::Call { self.at.func.dfg.first_result(call) } else { self.runtime_result(ty) })
    }

    /// Prepares for a node that only sometimes reaches its safepoint. Its operands must be loaded.
    pub(super) fn begin_rejoin(&mut self, node: Value) -> Rejoin {
        let block = self.new_block(false);
        let mut references = Vec::new();
        for &Live { value, is_operand } in &self.homes.live_after[&node] {
            let place = &mut self.places[value];
            // What only states need is not worth a register, once it is at home.
            place.register = place.register.filter(|_| is_operand || !place.at_home);
            references.extend(place.register.filter(|_| self.graph.kind(value) == Kind::Ref).map(|_| value));
        }
        for ty in references.iter().map(|_| types::I64).chain(self.graph[node].kind.map(clif_type)) {
            self.at.func.dfg.append_block_param(block, ty);
        }
        Rejoin { node, block, references }
    }

    /// Ends a fast path.
    pub(super) fn rejoin(&mut self, rejoin: &Rejoin, result: Option<clif::Value>) {
        let args: Vec<_> = rejoin.references.iter().map(|&value| self.operand(value)).chain(result).collect();
        self.jump(rejoin.block, &args);
    }

    /// Fills `slow` with the safepoint, and continues where the paths meet. Gives the node's result.
    pub(super) fn end_rejoin(
        &mut self,
        rejoin: Rejoin,
        slow: clif::Block,
        call: RuntimeCall,
        operands: &[clif::Value],
    ) -> Option<clif::Value> {
        self.at.goto_bottom(slow);
        let graph = self.graph;
        let state = self.state_of(rejoin.node);
        let live = self.homes.live_after.remove(&rejoin.node).unwrap_or_default();
        let at_home =
            self.send_home(state, live.iter().map(|live| live.value).filter(|&value| graph.kind(value) == Kind::Ref));
        let call = self.call_runtime(call, operands);
        self.describe(call, state, graph[state].on_throw, &at_home);
        let mut args: Vec<_> = rejoin.references.iter().map(|&value| self.load_home(value)).collect();
        args.extend(graph[rejoin.node].kind.map(|kind| self.runtime_result(clif_type(kind))));
        self.jump(rejoin.block, &args);

        self.at.goto_bottom(rejoin.block);
        self.fresh.clear();
        let params = self.at.func.dfg.block_params(rejoin.block);
        rejoin.references.iter().zip(params).for_each(|(&value, &param)| self.places[value].register = Some(param));
        params.get(rejoin.references.len()).copied()
    }

    pub(super) fn poll(&mut self, at_entry: bool, node: Value) {
        let rejoin = self.begin_rejoin(node);
        let slow = self.new_block(true);
        // One word is both the stack limit and the poll. Armed, it is all ones: above any stack pointer, and negative.
        let (cc, bound) = if at_entry {
            (IntCC::UnsignedLessThan, self.at.ins().get_stack_pointer(types::I64))
        } else {
            (IntCC::SignedLessThan, self.long(0))
        };
        let limit = self.load_thread(types::I64, offset_of!(ThreadInfo, limit));
        let (left, right) = if at_entry { (bound, limit) } else { (limit, bound) };
        let is_armed = self.at.ins().icmp(cc, left, right);
        self.leave_if(is_armed, slow);
        self.rejoin(&rejoin, None);
        self.end_rejoin(rejoin, slow, if at_entry { RuntimeCall::PollAtEntry } else { RuntimeCall::Poll }, &[]);
    }

    /// Fills the current block with an exit for a guard or a `Deoptimize`.
    pub(super) fn deoptimize(&mut self, trap: Trap, node: Value) {
        let index = *self.trap_indexes.entry(trap).or_insert_with(|| {
            self.tables.traps.push(trap);
            self.tables.traps.len() as u32 - 1
        });
        let state = self.state_of(node);
        let mut index = self.long(index.into());
        if self.exit_counts[state] > 1 {
            let places: Vec<Place> = self.graph[state].values().map(|value| self.places[value]).collect();
            // An earlier exit to this state serves if it will still find each value where it looks for it.
            let suits =
                |(had, has): (&Place, &Place)| if had.at_home { has.at_home } else { had.register == has.register };
            if let Some(exit) = self.exits.get(&state).filter(|exit| exit.places.iter().zip(&places).all(suits)) {
                return self.jump(exit.block, &[index]);
            }
            let block = self.new_block(true);
            self.jump(block, &[index]);
            self.at.goto_bottom(block);
            index = self.at.func.dfg.append_block_param(block, types::I64);
            self.exits.insert(state, Exit { block, places });
        }
        let at_home = self.send_home(state, std::iter::empty());
        let call = self.call_runtime(RuntimeCall::Deoptimize, &[index]);
        self.describe(call, state, OnThrow::Deoptimize, &at_home);
        self.unreachable();
    }

    /// Ends a block whose last call does not return.
    pub(super) fn unreachable(&mut self) {
        self.at.ins().trap(clif::TrapCode::unwrap_user(1));
    }
}
