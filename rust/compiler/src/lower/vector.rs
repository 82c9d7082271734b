//! The loop of a vectorised kernel. It has no safepoint, so it may hold addresses inside arrays.

use bytecode::{Kind, Type};
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use layout::object::ELEMENTS_OFFSET;
use smallvec::{SmallVec, smallvec};

use super::{Lowering, ROUTINES, TRUSTED, clif_type, overflow_offset, signature};
use crate::ir::{Binary, Elements, Kernel, Lanewise, Node, Parameter, Routine, Unary, element_shift};

/// A step's value: one vector, or two for a 64-bit kind.
type Vectors = SmallVec<[clif::Value; 2]>;

/// One run of a kernel.
#[derive(Clone, Copy)]
struct Run<'a> {
    args: &'a [clif::Value],
    /// The loop's variable in the first iteration, and the number of iterations, which is not zero.
    start: clif::Value,
    count: clif::Value,
    /// What each lane of the reduction starts with.
    neutral: Option<clif::Value>,
}

/// How many iterations of the original loop come before those that a copy of the steps covers.
#[derive(Clone, Copy)]
struct Progress {
    /// By earlier trips round the vector loop.
    done: clif::Value,
    /// By earlier copies in this trip.
    ahead: usize,
}

fn vector_type(kernel: &Kernel, kind: Kind) -> clif::Type {
    match (kind, kernel.int_size) {
        (Kind::Int, 1) => types::I8X16,
        (Kind::Int, 2) => types::I16X8,
        (Kind::Int, _) => types::I32X4,
        (Kind::Float, _) => types::F32X4,
        (Kind::Double, _) => types::F64X2,
        (Kind::Long | Kind::Ref, _) => types::I64X2,
    }
}

/// How many vectors of this type make up the value of a step.
fn parts(ty: clif::Type) -> usize {
    if ty.lane_count() == 2 { 2 } else { 1 }
}

impl Lowering<'_> {
    pub(super) fn vector_loop(&mut self, index: u32, node: &Node) -> Option<clif::Value> {
        let kernel = &self.graph.kernels[index as usize];
        let mut args: Vec<_> = node.args.iter().map(|&arg| self.operand(arg)).collect();
        let initial = kernel.reduction.and_then(|_| args.pop());
        let [.., start, end] = args[..] else { unreachable!("a kernel has bounds") };
        let entered = self.new_block(false);
        let done = self.new_block(false);
        let skipped: Vec<clif::BlockArg> = initial.into_iter().map(Into::into).collect();
        let is_empty = self.at.ins().icmp(IntCC::Equal, start, end);
        self.at.ins().brif(is_empty, done, &skipped, entered, &[]);

        self.at.goto_bottom(entered);
        let count = self.at.ins().isub(end, start);
        let count = self.widen(count);
        // A sum or an exclusive or must count the initial value once. The others may have it in every lane.
        let neutral = kernel.reduction.zip(initial).map(|((op, _), initial)| {
            let ty = self.type_of(initial);
            if matches!(op, Binary::Add | Binary::Xor) { self.at.ins().iconst(ty, 0) } else { initial }
        });
        let run = Run { args: &args, start, count, neutral };
        let lanes = match &kernel.routine {
            Some(routine) => self.call_routine(index, routine, run),
            None => self.narrow_loop(kernel, node.kind, run),
        };
        let result = kernel.reduction.zip(initial).map(|((op, _), initial)| {
            lanes.into_iter().fold(initial, |result, lane| self.arithmetic(op, result, lane))
        });
        self.jump(done, result.as_slice());
        self.at.goto_bottom(done);
        node.kind.map(|kind| self.at.func.dfg.append_block_param(done, clif_type(kind)))
    }

    /// Gives the lanes of the reduction, if there is one.
    fn call_routine(&mut self, index: u32, routine: &Routine, run: Run) -> Vec<clif::Value> {
        for (slot, &parameter) in routine.parameters.iter().enumerate() {
            let word = match parameter {
                Parameter::Countdown => self.at.ins().ineg(run.count),
                Parameter::End(place) => {
                    let first = self.first_element(place, run);
                    self.indexed(first, run.count, element_shift(place.ty))
                }
                Parameter::Argument(index) => run.args[index],
                Parameter::ShiftCount(index, bits) => {
                    let count = self.at.ins().band_imm_u(run.args[index], i64::from(bits - 1));
                    self.widen(count)
                }
                Parameter::Start => run.start,
                Parameter::Neutral => run.neutral.expect("the kernel has a reduction"),
                Parameter::Constant(bits) => self.long(bits as i64),
            };
            self.store_thread(word, overflow_offset(slot));
        }
        let name = self.at.func.declare_imported_user_function(clif::UserExternalName { namespace: ROUTINES, index });
        let signature = self.at.func.import_signature(signature(CallConv::PreserveAll, [], None));
        let name = clif::ExternalName::User(name);
        let callee =
            self.at.func.import_function(clif::ExtFuncData { name, signature, colocated: true, patchable: false });
        self.at.ins().call(callee, &[]);

        let Some(ty) = run.neutral.map(|neutral| self.type_of(neutral)) else { return Vec::new() };
        (0..routine.lanes).map(|lane| self.load_thread(ty, overflow_offset(0) + lane * ty.bytes() as usize)).collect()
    }

    /// The address of the array, moved up by as many elements as come before the first that the loop reaches.
    fn first_element(&mut self, place: Elements, Run { args, start, .. }: Run) -> clif::Value {
        let first = place.start.map_or(start, |index| self.at.ins().iadd(start, args[index]));
        let first = self.at.ins().iadd_imm_s(first, i64::from(place.offset));
        self.indexed(args[place.array], first, element_shift(place.ty))
    }

    /// Runs the kernel on 128-bit vectors. Gives the lanes of the reduction, if there is one.
    fn narrow_loop(&mut self, kernel: &Kernel, result: Option<Kind>, run: Run) -> Vec<clif::Value> {
        let body = self.new_block(false);
        let after = self.new_block(false);
        // What does not change: splats, and each access's address for the first iteration.
        let fixed: Vec<_> =
            kernel.steps.iter().map(|&(step, kind)| self.prepare_step(kernel, step, kind, run)).collect();
        let mut entry = vec![self.long(0)];
        if let Some((kind, neutral)) = result.zip(run.neutral) {
            let ty = vector_type(kernel, kind);
            entry.extend(std::iter::repeat_n(self.at.ins().splat(ty, neutral), Kernel::COPIES * parts(ty)));
        }
        self.jump(body, &entry);

        self.at.goto_bottom(body);
        let types: Vec<_> = entry.iter().map(|&value| self.type_of(value)).collect();
        // The count of iterations done, and then the partial reductions of each copy.
        let mut carried: Vec<_> = types.into_iter().map(|ty| self.at.func.dfg.append_block_param(body, ty)).collect();
        for copy in 0..Kernel::COPIES {
            let mut values = Vec::<Vectors>::new();
            for (&(step, kind), &fixed) in kernel.steps.iter().zip(&fixed) {
                let ty = vector_type(kernel, kind.unwrap_or(Kind::Int));
                values.push(self.run_step(
                    step,
                    ty,
                    fixed,
                    &values,
                    Progress { done: carried[0], ahead: copy * kernel.lanes() },
                ));
            }
            if let Some((op, term)) = kernel.reduction {
                let sums = &mut carried[1 + copy * values[term].len()..];
                sums.iter_mut().zip(&values[term]).for_each(|(sum, &term)| *sum = self.arithmetic(op, *sum, term));
            }
        }
        carried[0] = self.at.ins().iadd_imm_u(carried[0], kernel.stride() as i64);
        let goes_on = self.at.ins().icmp(IntCC::NotEqual, carried[0], run.count);
        let again = carried.iter().map(|&value| value.into()).collect::<Vec<_>>();
        self.at.ins().brif(goes_on, body, &again, after, &[]);

        self.at.goto_bottom(after);
        let Some((op, _)) = kernel.reduction else { return Vec::new() };
        let all = carried[2..].iter().fold(carried[1], |all, &sum| self.arithmetic(op, all, sum));
        (0..self.type_of(all).lane_count()).map(|lane| self.at.ins().extractlane(all, lane as u8)).collect()
    }

    /// The part of a step that is computed before the loop. Steps without one get `start`.
    fn prepare_step(&mut self, kernel: &Kernel, step: Lanewise, kind: Option<Kind>, run: Run) -> clif::Value {
        let Run { args, start, .. } = run;
        match step {
            Lanewise::Splat(index) => {
                let ty = vector_type(kernel, kind.unwrap_or(Kind::Int));
                let scalar = args[index];
                let lane = if self.type_of(scalar) == ty.lane_type() {
                    scalar
                } else {
                    self.at.ins().ireduce(ty.lane_type(), scalar)
                };
                self.at.ins().splat(ty, lane)
            }
            Lanewise::Load(place) | Lanewise::Store(place, _) => self.first_element(place, run),
            Lanewise::Shift(_, _, index) => args[index],
            _ => start,
        }
    }

    fn run_step(
        &mut self,
        step: Lanewise,
        ty: clif::Type,
        fixed: clif::Value,
        values: &[Vectors],
        progress: Progress,
    ) -> Vectors {
        let address = |this: &mut Self, place: Elements, part: usize| {
            (
                this.indexed(fixed, progress.done, element_shift(place.ty)),
                ELEMENTS_OFFSET + progress.ahead * place.ty.size() + 16 * part,
            )
        };
        match step {
            Lanewise::Splat(_) => smallvec![fixed; parts(ty)],
            Lanewise::Counter => {
                let done = self.at.ins().ireduce(types::I32, progress.done);
                let first = self.at.ins().iadd(fixed, done);
                let first = self.at.ins().splat(ty, first);
                let lanes: Vec<u8> = (0..4).flat_map(|lane| (progress.ahead as u32 + lane).to_le_bytes()).collect();
                let lanes = self.at.func.dfg.constants.insert(lanes.into());
                let lanes = self.at.ins().vconst(ty, lanes);
                smallvec![self.at.ins().iadd(first, lanes)]
            }
            Lanewise::Load(place) => {
                let load = |part| {
                    let (base, offset) = address(self, place, part);
                    self.load_lanes(place.ty, ty, base, offset)
                };
                (0..parts(ty)).map(load).collect()
            }
            Lanewise::Store(place, stored) => {
                for (part, &vector) in values[stored].iter().enumerate() {
                    let (base, offset) = address(self, place, part);
                    self.store(vector, base, offset);
                }
                Vectors::new()
            }
            Lanewise::Unary(Unary::Convert, operand) => self.convert_lanes(values[operand][0], ty),
            Lanewise::Unary(op, operand) => values[operand].iter().map(|&x| self.unary_lanes(op, x)).collect(),
            Lanewise::Binary(op, x, y) => {
                values[x].iter().zip(&values[y]).map(|(&x, &y)| self.arithmetic(op, x, y)).collect()
            }
            Lanewise::Shift(op, operand, _) => values[operand].iter().map(|&x| self.arithmetic(op, x, fixed)).collect(),
            Lanewise::Fma(_) | Lanewise::Select(..) => unreachable!("only a routine has these"),
        }
    }

    /// Loads as many elements as `ty` has lanes, extending them if they are narrower.
    fn load_lanes(&mut self, element: Type, ty: clif::Type, base: clif::Value, offset: usize) -> clif::Value {
        match element {
            _ if element.size() == ty.lane_type().bytes() as usize => self.load(ty, base, offset),
            Type::Char => self.at.ins().uload16x4(TRUSTED, base, offset as i32),
            Type::Short => self.at.ins().sload16x4(TRUSTED, base, offset as i32),
            _ => {
                let word = self.load(types::I32, base, offset);
                let word = self.at.ins().scalar_to_vector(types::I32X4, word);
                let little_endian = clif::MemFlagsData::new().with_endianness(clif::Endianness::Little);
                let bytes = self.at.ins().bitcast(types::I8X16, little_endian, word);
                let shorts = self.at.ins().swiden_low(bytes);
                self.at.ins().swiden_low(shorts)
            }
        }
    }

    fn convert_lanes(&mut self, x: clif::Value, to: clif::Type) -> Vectors {
        if to == types::F32X4 {
            return smallvec![self.at.ins().fcvt_from_sint(to, x)];
        }
        let halves = |this: &mut Self| {
            let little_endian = clif::MemFlagsData::new().with_endianness(clif::Endianness::Little);
            let from = this.type_of(x);
            let bytes = this.at.ins().bitcast(types::I8X16, little_endian, x);
            let swap = this.at.func.dfg.immediates.push((8..16).chain(0..8).collect::<Vec<u8>>().into());
            let swapped = this.at.ins().shuffle(bytes, bytes, swap);
            [x, this.at.ins().bitcast(from, little_endian, swapped)]
        };
        match (self.type_of(x), to) {
            (types::F32X4, _) => halves(self).into_iter().map(|half| self.at.ins().fvpromote_low(half)).collect(),
            (_, types::I64X2) => smallvec![self.at.ins().swiden_low(x), self.at.ins().swiden_high(x)],
            _ => {
                let widened = halves(self).map(|half| self.at.ins().swiden_low(half));
                widened.into_iter().map(|half| self.at.ins().fcvt_from_sint(to, half)).collect()
            }
        }
    }

    fn unary_lanes(&mut self, op: Unary, x: clif::Value) -> clif::Value {
        let lane = self.type_of(x).lane_type();
        let ins = self.at.ins();
        match op {
            Unary::Negate if lane.is_float() => ins.fneg(x),
            Unary::Negate => ins.ineg(x),
            Unary::Abs if lane.is_float() => ins.fabs(x),
            Unary::Abs => ins.iabs(x),
            Unary::Narrow(_) if lane != types::I32 => x,
            Unary::Narrow(ty) => {
                let unused = 32 - 8 * ty.size() as i64;
                let top = ins.ishl_imm_u(x, unused);
                if ty == Type::Char {
                    self.at.ins().ushr_imm_u(top, unused)
                } else {
                    self.at.ins().sshr_imm_u(top, unused)
                }
            }
            _ => ins.sqrt(x),
        }
    }
}
