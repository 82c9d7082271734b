"""The counter, the three thresholds, the two weights, and changing options at run time."""

import pytest

import tierup
from support import subjects
from support.subjects import call, events, kinds


def test_nothing_counts_or_compiles_during_boot(start):
    vm = start(only=None, compile_threshold=0, warmup_threshold=0)
    assert not any("initPhase" in event.method for event in events(vm, method="java"))
    assert vm.method("java.lang.System.initPhase1").hotness == 0


def test_thresholds_are_exact_with_a_batch_of_one(vm):
    add = vm.method("Subject.add")
    states = []
    for _ in range(22):
        assert add(1, 2) == 3
        states.append((add.hotness, add.profile is not None, add.tier))
    assert states[8:10] == [(9, False, "interpreter"), (10, True, "interpreter")]
    assert states[18:] == [(19, True, "interpreter"), *3 * [(20, True, "optimized")]]


def test_back_edges_count_and_cross_all_three_thresholds(vm):
    loop = vm.method("Subject.loop")
    assert (loop(5), loop.hotness) == (10, 6)
    assert loop(1000) == 499_500
    crossings = [(event.kind, event.details["hotness"]) for event in events(vm, method="Subject.loop")]
    assert crossings == [("profile", 10), ("compile", 20), ("osr", 40)]
    stats = vm.jit.stats()
    assert (stats.compiled, stats.osr_compiled, stats.osr_entries, loop.hotness) == (2, 1, 1, 40)


def test_arts_defaults_cross_at_arts_thresholds():
    with tierup.VM(*subjects.classpath(), jit=tierup.JitOptions.art(background=False)) as vm:
        vm.method("Subject.loop")(30_000)
        crossings = [(event.kind, event.details["hotness"]) for event in events(vm, method="Subject.loop")[:3]]
        assert crossings == [("profile", 5120), ("compile", 10_240), ("osr", 20_480)]


def test_thresholds_are_tested_once_in_a_batch(start):
    vm = start(sample_batch=8, warmup_threshold=8, compile_threshold=16)
    add = vm.method("Subject.add")
    with add.pinned():
        call(add, 17, 1, 2)
    call(add, 6, 1, 2)
    assert (add.hotness, add.tier) == (23, "interpreter")
    add(1, 2)
    assert add.tier == "optimized"


def test_a_saturated_counter_still_triggers(start):
    vm = start(sample_batch=8)
    loop = vm.method("Subject.loop")
    with loop.pinned():
        loop(70_000)
    assert (loop.hotness, loop.tier) == (65_535, "interpreter")
    call(loop, 8, 0)
    assert (loop.hotness, loop.tier) == (65_535, "optimized")


def test_a_second_loop_gets_its_own_osr_code(start):
    # The first loop's code then leaves at its exit, which the profile has never seen.
    vm = start(compile_threshold=subjects.ENOUGH_TO_GUESS)
    assert vm.method("Subject.twoLoops")(1000) == 1000
    assert len({event.details["offset"] for event in events(vm, "osr")}) == 2
    assert vm.jit.stats().osr_entries == 2


def test_a_class_initialiser_gets_only_osr(vm):
    assert vm.load_class("Subject$Initialised").sum == 499_500
    assert [kind for kind in kinds(vm, "Subject$Initialised.<clinit>") if kind in ("compile", "osr")] == ["osr"]


def test_loops_next_to_the_stack_limit_stay_right(start):
    vm = start(only=["Subject.loopAtEveryDepth"], compile_threshold=30_000, osr_threshold=30_001)
    assert vm.method("Subject.loopAtEveryDepth")(4) > 1000


def test_a_priority_thread_weighs_more(start):
    vm = start(priority_thread_weight=3)
    add = vm.method("Subject.add")
    with vm.jit.priority_thread():
        with vm.jit.priority_thread():
            add(1, 2)
        add(1, 2)
    add(1, 2)
    assert add.hotness == 7


@pytest.mark.parametrize(("compiled", "interpreted"), [("add", "caller"), ("caller", "add")])
def test_a_call_between_tiers_weighs_on_the_interpreted_side(start, compiled, interpreted):
    vm = start(invoke_transition_weight=4)
    caller = vm.method("Subject.caller")
    caller(1)  # resolves the call
    vm.method(f"Subject.{compiled}").compile("baseline")
    assert caller(1) == 2
    assert [vm.method(f"Subject.{name}").hotness - 1 for name in (compiled, interpreted)] == [0, 5]


def test_threshold_zero_compiles_at_the_first_call(start):
    vm = start(compile_threshold=0, background=True)
    add = vm.method("Subject.add")
    assert add.tier == "interpreter"
    assert (add(1, 2), add.tier) == (3, "optimized")


def test_warm_up_zero_profiles_the_first_call(start):
    sign = start(warmup_threshold=0).method("Subject.sign")
    sign(1)
    assert sign.profile.entries == 1


@pytest.mark.parametrize("enabled", [False, True])
@pytest.mark.parametrize("profiling", [False, True])
def test_profiling_is_a_switch_of_its_own(start, enabled, profiling):
    add = start(enabled=enabled, profiling=profiling).method("Subject.add")
    call(add, 30, 1, 2)
    assert (add.tier != "interpreter", add.profile is not None) == (enabled, profiling)


def test_baseline_code_neither_counts_nor_profiles(start):
    add = start(max_tier="baseline").method("Subject.add")
    call(add, 20, 1, 2)
    before = add.hotness, add.profile
    call(add, 50, 1, 2)
    assert (add.tier, add.hotness, add.profile) == ("baseline", *before)


def test_options_change_at_run_time(start):
    vm = start(enabled=False, sample_batch=1000)
    add, other = vm.method("Subject.add"), vm.method("Subject.other")
    call(add, 30, 1, 2)
    vm.jit.options = vm.jit.options.replace(enabled=True, sample_batch=1)
    add(1, 2)
    assert (vm.jit.options.compile_threshold, add.hotness, add.tier) == (20, 31, "optimized")

    call(other, 30, 1)
    vm.jit.options = vm.jit.options.replace(exclude=["*.add"])
    call(add, 30, 1, 2)
    assert (add.tier, other.tier) == ("interpreter", "optimized")


def test_bad_changes_of_options_change_nothing(vm):
    before = vm.jit.options
    with pytest.raises(ValueError, match="max_capacity cannot change"):
        vm.jit.options = before.replace(max_capacity="2m")
    with pytest.raises(ValueError, match=r"disabled_passes.*inline"):
        vm.jit.options = before.replace(disabled_passes=["no-such-pass"])
    with pytest.raises(ValueError, match="JitOptions"):
        vm.jit.options = {"enabled": False}
    assert vm.jit.options == before
