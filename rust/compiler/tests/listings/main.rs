//! Compiles small methods against a fake VM, with every checker on, and looks at what came out.
//! Whether compiled code computes the right answers is tested by running Java programs.

mod fake;

use bytecode::Kind::{Int, Ref};
use bytecode::{BinaryOp, Code, Condition, Handler, InvokeKind, Kind, Op, Operand, Pc, Reg, SwitchTable, Type};
use fake::{Vm, code, request};
use layout::site::{Location, OnThrow, Reason, Site, SiteTable, SiteView, State};
use tierup_compiler::machine_code;
use tierup_compiler::request::{Compiled, Request, Stage, Tier};

fn add(dst: Reg, lhs: Reg, rhs: Operand) -> Op {
    Op::Binary { op: BinaryOp::Add, kind: Int, dst, lhs, rhs }
}

fn zero(dst: Reg) -> Op {
    Op::Const { kind: Int, dst, bits: 0 }
}

fn branch(lhs: Reg, condition: Condition, rhs: Operand, target: Pc) -> Op {
    Op::Branch { condition, kind: Int, lhs, rhs, target }
}

fn give(reg: Reg) -> Op {
    Op::Return { value: Some((Int, reg)) }
}

/// Code in which the operation at `pc` calls method 1.
fn with_call(ops: Vec<Op>, pc: usize, args: &[(Kind, Reg)], result: Option<(Kind, Reg)>) -> Code {
    let mut code = code(ops);
    let args = code.add_args(args.iter().copied());
    code.ops[pc] = Op::Invoke { kind: InvokeKind::Static, method: 1, args, result };
    code
}

/// Sums the first `r1` elements of the array `r0`, in a loop whose header is operation 2.
fn sum() -> Vm {
    let ops = vec![
        zero(2),
        zero(3),
        branch(2, Condition::Ge, Operand::Reg(1), 7),
        Op::ArrayLoad { element: Type::Int, dst: 4, array: 0, index: 2 },
        add(3, 3, Operand::Reg(4)),
        add(2, 2, Operand::Imm(1)),
        Op::Goto { target: 2 },
        give(3),
    ];
    Vm::with("([II)I", code(ops))
}

fn sites(compiled: &Compiled) -> Vec<(Site, State)> {
    let unpack = |view: SiteView| {
        let mut site = Site {
            on_throw: view.on_throw(),
            references: view.references().collect(),
            frames: view.frames().collect(),
        };
        site.frames.reverse();
        (site, view.state())
    };
    (0..=compiled.code.len() as u32).filter_map(|offset| SiteTable(&compiled.sites).site(offset)).map(unpack).collect()
}

fn native(compiled: &Compiled) -> String {
    Vec::from_iter(machine_code::decode(&compiled.code).into_iter().map(|instruction| instruction.text)).join("\n")
}

#[test]
fn checks_are_guards_until_they_have_failed() {
    let mut vm = sum();
    assert!(vm.ir().contains("Guard") && !vm.ir().contains("Throw"));
    vm.trapped = vec![Reason::BoundsCheck];
    assert!(vm.ir().contains("ThrowIndexOutOfBounds"));
    let baseline = sum().compile(&Request { tier: Tier::Baseline, ..request() });
    assert_eq!(baseline.summary.traps, []);
}

#[test]
fn every_stage_has_a_listing() {
    for (stage, word) in [(Stage::Ir, "Phi"), (Stage::Clif, "brif")] {
        let listing = sum().compile(&Request { listing: Some(stage), osr: Some(2), ..request() }).report.listing;
        assert!(listing.unwrap().contains(word));
    }
}

#[test]
fn an_inlined_call_folds_with_its_arguments() {
    let caller = with_call(vec![zero(0), Op::Nop, give(0)], 1, &[(Int, 0)], Some((Int, 0)));
    let vm = Vm::with("()I", caller).and("(I)I", Some(code(vec![add(0, 0, Operand::Imm(42)), give(0)])));
    assert!(vm.ir().contains("Return (42)"));
    assert!(vm.ir_without(&["inline"]).contains("Call Cell.method1"));
}

#[test]
fn instructions_know_the_operations_that_they_came_from() {
    let multiply = Op::Binary { op: BinaryOp::Mul, kind: Int, dst: 0, lhs: 0, rhs: Operand::Reg(0) };
    let ops = vec![add(0, 0, Operand::Imm(7)), Op::Nop, add(0, 0, Operand::Imm(9)), give(0)];
    let caller = with_call(ops, 1, &[(Int, 0)], Some((Int, 0)));
    let compiled = Vm::with("(I)I", caller).and("(I)I", Some(code(vec![multiply, give(0)]))).compile(&request());
    let positions = compiled.positions.unpack(0);
    let frames_at = |offset| Vec::from_iter(positions.frames_at(offset).map(|frame| (frame.method, frame.pc)));
    const IMUL: [u8; 2] = [0x0f, 0xaf];
    let multiplication = compiled.code.windows(2).position(|bytes| bytes == IMUL).unwrap();
    assert_eq!(frames_at(multiplication as u32), [(1, 0), (0, 1)]);
    assert_eq!(frames_at(0), [(0, 0)]);
    assert!((0..compiled.code.len() as u32).any(|offset| frames_at(offset) == [(0, 2)]));
}

#[test]
fn an_untaken_branch_becomes_a_guard() {
    let ops = vec![branch(0, Condition::Lt, Operand::Imm(5), 2), give(0), zero(0), give(0)];
    let vm = Vm::with("(I)I", code(ops)).branch(0, 0, 1000);
    assert!(vm.ir().contains("Guard untaken-branch"));
    assert!(!vm.ir_without(&["prune"]).contains("Guard"));
}

#[test]
fn a_call_has_its_live_references_in_slots_and_its_handler_on_demand() {
    let ops = vec![Op::Nop, Op::GetField { kind: Int, dst: 1, object: 0, field: 0 }, give(1), zero(1), give(1)];
    let mut caller = with_call(ops, 0, &[(Ref, 1)], None);
    caller.handlers.push(Handler { start: 0, end: 1, target: 3, class: None, exception: None });
    let mut vm = Vm::with("(LCell;LCell;)I", caller).and("(LCell;)V", None);
    let at_call = |vm: &Vm, on_throw| {
        let is_call = |(site, state): &(Site, State)| {
            site.on_throw == on_throw && site.frames[0].pc == 0 && state.registers[0].len() == 1
        };
        sites(&vm.compile(&request())).into_iter().find(is_call)
    };
    let (site, state) = at_call(&vm, OnThrow::Deoptimize).unwrap();
    assert_eq!(state.registers[0], [(0, Location::Slot(site.references[0]))]);
    assert_eq!(site.references.len(), 1);
    vm.trapped = vec![Reason::Exception];
    assert!(at_call(&vm, OnThrow::Catch).is_some());
}

#[test]
fn an_irreducible_loop_compiles() {
    let ops = vec![
        branch(0, Condition::Lt, Operand::Imm(0), 2),
        add(0, 0, Operand::Reg(1)),
        add(1, 1, Operand::Imm(-1)),
        branch(1, Condition::Gt, Operand::Imm(0), 1),
        give(0),
    ];
    assert_eq!(Vm::with("(II)I", code(ops)).ir_without(&["unroll"]).matches(" loop ").count(), 1);
}

#[test]
fn a_dispatch_loop_takes_code_in_proportion_to_its_cases() {
    let size = |cases: u32| {
        let mut ops = vec![
            Op::ArrayLoad { element: Type::Int, dst: 2, array: 0, index: 1 },
            Op::Switch { src: 2, table: 0 },
            give(1),
        ];
        ops.extend((0..cases).flat_map(|case| [Op::Nop, add(1, 1, Operand::Imm(case as i32)), Op::Goto { target: 0 }]));
        let mut code = with_call(ops, 3, &[], None);
        let call = code.ops[3];
        code.ops.iter_mut().filter(|op| **op == Op::Nop).for_each(|op| *op = call);
        code.switches
            .push(SwitchTable { cases: (0..cases).map(|case| (case as i32, 3 + 3 * case)).collect(), default: 2 });
        Vm::with("([II)I", code).and("()V", None).compile(&request()).code.len()
    };
    assert!(size(900) < 11 * size(90));
}

/// The part of a listing from its first loop header on.
fn from_loop(listing: &str) -> &str {
    &listing[listing.find(" loop ").unwrap()..]
}

#[test]
fn a_counted_loop_has_no_checks() {
    let ir = sum().ir();
    assert!(ir.contains("loop-predicate") && ir.contains("hoisted-check"), "{ir}");
    assert!(["Guard", "Length"].iter().all(|word| !from_loop(&ir).contains(word)), "{ir}");
    assert!(from_loop(&sum().ir_without(&["predicate"])).contains("Guard bounds-check"));
    assert!(from_loop(&sum().ir_without(&["hoist"])).contains("Length"));
}

#[test]
fn a_long_counted_loop_polls_once_for_each_strip() {
    let loops_and_polls = |ir: String| [ir.matches(" loop ").count(), from_loop(&ir).matches("Poll").count()];
    let long = sum().branch(2, 1, 500);
    assert_eq!(loops_and_polls(long.ir_without(&["vectorize", "unroll"])), [2, 1]);
    assert_eq!(loops_and_polls(long.ir_without(&["vectorize", "unroll", "polls"])), [1, 1]);
    assert_eq!(loops_and_polls(sum().branch(2, 100, 300).ir()), [1, 1]);
}

fn get(dst: Reg, object: Reg) -> Op {
    Op::GetField { kind: Int, dst, object, field: 0 }
}

fn put(object: Reg, src: Reg) -> Op {
    Op::PutField { kind: Int, src, object, field: 0 }
}

#[test]
fn a_load_is_reused_unless_a_store_may_alias_it() {
    let loads = |between: Op| {
        let ops = vec![get(3, 0), between, get(4, 0), add(3, 3, Operand::Reg(4)), give(3)];
        Vm::with("(LCell;LCell;I)I", code(ops)).ir().matches("Load").count()
    };
    assert_eq!([loads(Op::Nop), loads(put(0, 2)), loads(put(1, 2))], [1, 1, 2]);
}

#[test]
fn an_object_that_a_loop_updates_and_locks_is_never_allocated() {
    let ops = vec![
        Op::New { dst: 1, class: 0 },
        Op::MonitorEnter { object: 1 },
        get(2, 1),
        add(2, 2, Operand::Imm(3)),
        put(1, 2),
        Op::Nop,
        Op::MonitorExit { object: 1 },
        branch(2, Condition::Lt, Operand::Reg(0), 1),
        give(2),
    ];
    let vm = Vm::with("(I)I", with_call(ops, 5, &[], None)).and("()V", None);
    assert!(["New", "Lock", "Load", "Store"].iter().all(|word| !vm.ir().contains(word)), "{}", vm.ir());
    assert!(vm.ir_without(&["escape"]).contains("Lock"));
    let described = sites(&vm.compile(&request())).into_iter().flat_map(|(_, state)| state.objects);
    assert_eq!(described.map(|object| object.locks).max(), Some(1));
}

#[test]
fn an_object_is_allocated_only_on_the_path_where_it_escapes() {
    let ops = vec![
        Op::New { dst: 1, class: 0 },
        put(1, 0),
        branch(0, Condition::Lt, Operand::Imm(0), 4),
        give(0),
        Op::Nop,
        give(0),
    ];
    let ir = Vm::with("(I)I", with_call(ops, 4, &[(Ref, 1)], None)).and("(LCell;)V", None).ir();
    assert!(ir.find("Branch").unwrap() < ir.find("New").unwrap(), "{ir}");
}

#[test]
fn only_a_balanced_branch_becomes_a_select() {
    let ops = vec![branch(0, Condition::Lt, Operand::Reg(1), 2), add(0, 1, Operand::Imm(1)), give(0)];
    let selects = |taken| Vm::with("(II)I", code(ops.clone())).branch(0, taken, 500).ir().contains("Select");
    assert_eq!([selects(400), selects(5)], [true, false]);
}

#[test]
fn a_long_reduction_is_vectorised_or_else_unrolled() {
    let vm = sum().branch(2, 1, 500);
    assert!(vm.ir().contains("Vector"), "{}", vm.ir());
    let loads = |off: &[&str]| vm.ir_without(off).matches("Load").count();
    assert_eq!([loads(&["vectorize"]), loads(&["vectorize", "unroll"])], [5, 1]);
    assert!(!sum().branch(2, 100, 300).ir().contains("Vector"));
}

#[test]
fn only_a_long_loop_gets_wide_vectors() {
    let is_wide = |trips, off: &[&str]| {
        let disabled_passes = off.iter().map(ToString::to_string).collect();
        native(&sum().branch(2, 1, trips).compile(&Request { disabled_passes, ..request() })).contains("ymm")
    };
    let has_avx2 = is_x86_feature_detected!("avx2");
    assert_eq!([is_wide(500, &[]), is_wide(500, &["wide-vectors"]), is_wide(20, &[])], [has_avx2, false, false]);
}

#[test]
fn a_loop_of_three_iterations_is_written_out() {
    let ops = vec![
        zero(2),
        branch(2, Condition::Ge, Operand::Imm(3), 5),
        add(0, 0, Operand::Reg(0)),
        add(2, 2, Operand::Imm(1)),
        Op::Goto { target: 1 },
        give(0),
    ];
    let vm = Vm::with("(I)I", code(ops)).branch(1, 100, 300);
    assert!(!vm.ir().contains("Branch"), "{}", vm.ir());
    assert!(vm.ir_without(&["peel"]).contains(" loop "));
}

#[test]
fn a_loop_without_effect_starts_at_its_end() {
    let ops = vec![
        zero(1),
        branch(1, Condition::Ge, Operand::Reg(0), 4),
        add(1, 1, Operand::Imm(1)),
        Op::Goto { target: 1 },
        give(1),
    ];
    let vm = Vm::with("(I)I", code(ops));
    let skips = |off: &[&str]| vm.ir_without(&[off, &["unroll"]].concat()).contains("Max");
    assert_eq!([skips(&[]), skips(&["idle-loops"])], [true, false]);
}

#[test]
fn some_tight_loops_are_moved_to_suit_the_cache_lines() {
    let padding = |preamble: usize| {
        // Each multiplication moves the loop by a few bytes.
        let mut ops = vec![Op::Binary { op: BinaryOp::Mul, kind: Int, dst: 0, lhs: 0, rhs: Operand::Reg(0) }; preamble];
        let header = preamble as Pc;
        ops.extend([add(0, 0, Operand::Reg(1)), branch(0, Condition::Lt, Operand::Imm(999), header), give(0)]);
        let vm = Vm::with("(II)I", code(ops)).branch(header + 1, 500, 1);
        let plain = vm.compile(&Request { disabled_passes: vec!["align".to_owned()], ..request() });
        let aligned = vm.compile(&request());
        assert_eq!((plain.line_offset, &plain.code), (None, &aligned.code));
        aligned.place(32, &mut vec![0; aligned.size()])
    };
    let paddings = Vec::from_iter((0..24).map(padding));
    assert!(paddings.contains(&32) && paddings.contains(&48), "{paddings:?}");
}

#[test]
fn a_field_that_is_set_at_once_is_not_zeroed_first() {
    let zeroings = |set: Op| {
        let ops = vec![Op::New { dst: 1, class: 0 }, set, Op::Return { value: Some((Ref, 1)) }];
        let mut vm = Vm::with("(J)LCell;", code(ops));
        vm.has_wide_field = true;
        native(&vm.compile(&request())).matches("0x8], 0x0").count()
    };
    assert_eq!([Op::Nop, Op::PutField { kind: Kind::Long, src: 0, object: 1, field: 0 }].map(zeroings), [1, 0]);
}

/// The lines of the blocks that run most often.
fn hot_lines(ir: &str) -> String {
    let frequency = |line: &str| line.split("frequency ").nth(1).and_then(|number| number.parse::<f32>().ok());
    let mut is_hot = false;
    let lines = ir.lines().filter(|line| {
        is_hot = frequency(line).map_or(is_hot, |frequency| frequency > 4.0);
        is_hot
    });
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn a_branch_that_a_loop_does_not_change_is_taken_before_it() {
    let ops = vec![
        zero(2),
        zero(3),
        branch(2, Condition::Ge, Operand::Reg(1), 7),
        branch(4, Condition::Eq, Operand::Imm(77), 5),
        Op::PutField { kind: Int, src: 2, object: 0, field: 0 },
        add(2, 2, Operand::Imm(1)),
        Op::Goto { target: 2 },
        give(2),
    ];
    let vm = Vm::with("(LCell;IIII)I", code(ops)).branch(2, 1, 1000);
    assert!(hot_lines(&vm.ir_without(&["unswitch"])).contains(", 77)"));
    assert!(vm.ir().contains(", 77)") && !hot_lines(&vm.ir()).contains(", 77)"));
}

#[test]
fn a_field_that_a_loop_counts_in_is_loaded_once() {
    let ops = vec![
        zero(2),
        branch(2, Condition::Ge, Operand::Reg(1), 7),
        Op::GetField { kind: Int, dst: 3, object: 0, field: 0 },
        add(3, 3, Operand::Reg(2)),
        Op::PutField { kind: Int, src: 3, object: 0, field: 0 },
        add(2, 2, Operand::Imm(1)),
        Op::Goto { target: 1 },
        give(2),
    ];
    let vm = Vm::with("(LCell;I)I", code(ops)).branch(1, 1, 1000);
    assert!(hot_lines(&vm.ir_without(&["carry"])).contains("Load"));
    let hot = hot_lines(&vm.ir());
    assert!(hot.contains("Store") && !hot.contains("Load"), "{hot}");
}
