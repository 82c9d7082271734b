"""Compiled code that counts and profiles, the size of inline caches, and OSR on request."""

import pytest

import tierup
from support.subjects import call, events, kinds, reasons

NEVER = 60_000


def exercise(vm):
    """Run each kind of profiled operation, and return the methods."""
    methods = [vm.method(f"Subject.{name}") for name in ("loop", "pick", "sides", "pass", "check", "sign")]
    loop, pick, sides, pass_on, check, sign = methods
    shapes = [vm.method("Subject.shape")(index) for index in range(-1, 6)]
    for turn in range(42):
        loop(turn % 3)
        pick(turn % 7)
        sides(turn % 6)
        pass_on("text", shapes[turn % 3])
        check(shapes[turn % 7])
        sign(turn % 5 - 1)
    return methods


def test_baseline_code_counts_on_and_is_promoted(start):
    vm = start(baseline_threshold=12, compile_threshold=100)
    add = vm.method("Subject.add")
    call(add, 11, 1, 2)
    assert add.tier == "interpreter"
    assert (call(add, 88, 1, 2), add.tier, add.hotness) == (3, "baseline", 99)
    assert "It counts on, and is compiled again when its hotness reaches 100" in add.explain()
    assert (call(add, 50, 1, 2), add.tier, add.hotness) == (3, "optimized", 100)
    assert [(event.details["tier"], event.details["reason"]) for event in events(vm, "compile")] == [
        ("baseline", "warm"),
        ("optimized", "hot"),
    ]
    assert reasons(vm, "invalidate") == ["replaced"]


def test_baseline_code_records_what_the_interpreter_would(start):
    # A first round resolves everything, so that no code leaves for the interpreter in the second.
    def profiles_of_second_round(vm, prepare):
        with vm.jit.paused():
            methods = exercise(vm)
        vm.code_cache.collect(full=True)
        for method in methods:
            prepare(method)
        exercise(vm)
        return [(method.tier, method.profile) for method in methods]

    options = {"warmup_threshold": 0, "compile_threshold": NEVER, "osr_threshold": NEVER + 1}
    interpreted = profiles_of_second_round(start(**options), lambda method: None)
    compiled = profiles_of_second_round(
        start(**options, baseline_threshold=NEVER - 1), lambda method: method.compile("baseline")
    )
    assert {tier for tier, _ in interpreted} == {"interpreter"}
    assert {tier for tier, _ in compiled} == {"baseline"}
    for (_, expected), (_, found) in zip(interpreted, compiled, strict=True):
        assert expected.entries == 42
        for member in "entries", "branches", "switches", "calls", "type_checks", "parameters":
            assert getattr(found, member) == getattr(expected, member)


def test_optimized_code_speculates_on_what_baseline_code_saw(start):
    vm = start(baseline_threshold=1, compile_threshold=100)
    sign = vm.method("Subject.sign")
    call(sign, 100, 1)
    assert (sign.tier, sign(-1)) == ("optimized", -1)
    assert vm.jit.stats().deoptimizations_by_reason == {"untaken-branch": 1}


def test_a_long_loop_leaves_baseline_code_for_osr_code(start):
    vm = start(baseline_threshold=5, compile_threshold=100)
    loop = vm.method("Subject.loop")
    call(loop, 5, 0)
    assert loop.tier == "baseline"
    assert loop(60_000) == 60_000 * 59_999 // 2
    stats = vm.jit.stats()
    assert (stats.deoptimizations_by_reason["promoted"], stats.osr_entries) == (1, 1)
    assert "promoted" not in [trap.reason for trap in loop.profile.traps]


def test_a_collection_keeps_the_profile_that_code_writes(start):
    vm = start(baseline_threshold=5, compile_threshold=NEVER, stress=["code-cache"])
    methods = [vm.method(f"Many.m{index}") for index in range(20)]
    seen = 0
    for method in methods * 40:
        method(1)
        if method.tier == "baseline":
            assert method.profile is not None
            seen += 1
    assert seen > 100 and vm.code_cache.stats().collections > 10


def test_without_the_threshold_baseline_code_counts_nothing(vm):
    add = vm.method("Subject.add")
    add.compile("baseline")
    assert (call(add, 100, 1, 2), add.tier, add.hotness, add.profile) == (3, "baseline", 0, None)


@pytest.mark.parametrize("asking", [{"profiling": True, "warmup_threshold": None}, {"warmup_threshold": 0}])
@pytest.mark.parametrize("tier", ["baseline", "optimized"])
def test_code_that_is_compiled_at_first_use_can_profile(start, asking, tier):
    vm = start(compile_threshold=0, max_tier=tier, **asking)
    sign = vm.method("Subject.sign")
    assert (call(sign, 7, 1), call(sign, 3, -1), sign.tier) == (1, -1, tier)
    assert kinds(vm, "Subject.sign") == ["profile", "compile"]
    assert (sign.profile.entries, sign.profile.branches[0].taken, sign.profile.branches[0].not_taken) == (10, 7, 3)


def test_first_use_alone_profiles_nothing(start):
    sign = start(compile_threshold=0).method("Subject.sign")
    assert (call(sign, 30, 1), sign.tier, sign.profile) == (1, "optimized", None)


@pytest.mark.parametrize("size", range(1, 9))
def test_an_inline_cache_has_the_rows_that_were_asked_for(start, size):
    vm = start(inline_cache_size=size, warmup_threshold=0, compile_threshold=NEVER)
    sides = vm.method("Subject.sides")
    assert [sides(shape % 6) for shape in range(12)] == [*range(6)] * 2
    [site] = sides.profile.calls
    rows = min(size, 6)
    assert dict(site.receivers) == {f"Subject$S{shape}": 2 for shape in range(rows)}
    assert (site.overflow, site.megamorphic) == (12 - 2 * rows, size <= 6)
    assert sides.compile()
    assert [sides(shape) for shape in range(6)] == [*range(6)]


def test_the_size_of_inline_caches_is_checked_and_then_fixed(start):
    for size in 0, 9:
        with pytest.raises(ValueError, match="inline_cache_size must be an integer from 1 to 8"):
            tierup.JitOptions(inline_cache_size=size)
    vm = start(inline_cache_size=2)
    with pytest.raises(ValueError, match="inline_cache_size cannot change"):
        vm.jit.options = tierup.JitOptions(inline_cache_size=3)
    vm.jit.options = tierup.JitOptions()
    assert vm.jit.options.inline_cache_size == 2


@pytest.mark.parametrize("tier", ["baseline", "optimized"])
@pytest.mark.parametrize("batch", [1, 128])
def test_a_loop_is_compiled_on_request_and_entered(start, tier, batch):
    vm = start(warmup_threshold=NEVER - 500, compile_threshold=NEVER, sample_batch=batch)
    two_loops = vm.method("Subject.twoLoops")
    _, second = two_loops.loop_offsets
    assert two_loops.compile(tier, osr_offset=second)
    [event] = events(vm, "osr")
    assert (event.details["offset"], event.details["tier"], event.details["reason"]) == (second, tier, "requested")
    assert (two_loops(10), two_loops.tier, vm.jit.stats().osr_entries) == (10, "interpreter", 1)


def test_the_target_of_a_jump_in_the_class_file_names_its_loop(vm):
    assert vm.method("Subject.loop").compile(osr_offset=4)
    assert [event.details["offset"] for event in events(vm, "osr")] == [6]


def test_an_offset_that_begins_no_loop_is_refused(vm):
    with pytest.raises(ValueError, match=r"no loop of Subject.loop\(I\)I begins at osr_offset 1; its loops begin at 6"):
        vm.method("Subject.loop").compile(osr_offset=1)
    with pytest.raises(ValueError, match="it has no loop"):
        vm.method("Subject.add").compile(osr_offset=-1)
