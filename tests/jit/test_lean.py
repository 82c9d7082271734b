"""Lean code: what a hot method gets first under a backlog, and its promotion."""

from pathlib import Path

import pytest

import tierup
from benches import cache
from support.subjects import call, events, reasons

SOURCE = Path(__file__).parent.parent / "java" / "Leaning.java"
ALWAYS = tierup.JitOptions(
    warmup_threshold=10, compile_threshold=100, sample_batch=1, background=False, lean_backlog=1, only=["Leaning*"]
)


def start(jit=ALWAYS, **options):
    return tierup.VM(cache.classes([SOURCE]), jit=jit, **options)


def steps(vm, name):
    """Return the kind, the leanness and the number of inlined calls of each piece of code that a method has had."""
    installed = (event for event in events(vm, method=f"Leaning.{name}(") if "inlined" in event.details)
    return [(event.kind, "lean" in event.details, event.details["inlined"]) for event in installed]


@pytest.fixture(scope="module")
def expected():
    with start(tierup.JitOptions(enabled=False)) as vm:
        return {"caller": vm.method("Leaning.caller")(5), "loop": vm.method("Leaning.loop")(5000)}


def test_lean_code_counts_on_and_is_promoted(expected):
    with start() as vm:
        caller = vm.method("Leaning.caller")
        assert (call(caller, 180, 5), caller.tier) == (expected["caller"], "optimized")
        assert steps(vm, "caller") == [("compile", True, 0)]
        assert "The code is lean" in caller.explain()
        assert call(caller, 40, 5) == expected["caller"]
        assert steps(vm, "caller")[1:] == [("compile", False, 1)]
        assert reasons(vm, "compile", "Leaning.caller") == ["hot", "promoted"]
        assert steps(vm, "mix") == [("compile", False, 0)]  # it has no call to inline


def test_a_loop_that_does_not_end_gets_from_lean_code_to_full(expected):
    with start() as vm:
        assert vm.method("Leaning.loop")(5000) == expected["loop"]
        assert [step for step in steps(vm, "loop") if step[0] == "osr"][:2] == [("osr", True, 0), ("osr", False, 1)]
        assert "promoted" in reasons(vm, "deoptimize", "Leaning.loop")
        assert vm.jit.stats().osr_entries == 2


class Deferring(tierup.Policy):
    def inline(self, site):
        return site.default


@pytest.mark.parametrize(
    "options", [{"jit": ALWAYS.replace(lean_backlog=backlog)} for backlog in (0, 2)] + [{"policy": Deferring()}]
)
def test_without_a_backlog_or_under_a_policy_code_is_full_at_once(options):
    with start(**options) as vm:
        call(vm.method("Leaning.caller"), 1000, 5)
        assert steps(vm, "caller") == [("compile", False, 1)]


def test_a_backlog_makes_the_first_of_its_methods_lean_and_the_last_full():
    with start(ALWAYS.replace(lean_backlog=8, only=[])) as vm:
        format = vm.method("java.lang.String.format(Ljava/lang/String;[Ljava/lang/Object;)Ljava/lang/String;")
        with vm.jit.paused():
            assert call(format, 150, "%d and %s", [1, "b"]) == "1 and b"
            before = len(events(vm, "compile"))
        lean = ["lean" in event.details for event in events(vm, "compile")[before:]]
    assert any(lean[:-7]) and not any(lean[-7:])


def test_lean_code_is_restored_and_promoted_with_the_saved_profile(expected, tmp_path):
    with start(profile=tmp_path / "p") as vm:
        call(vm.method("Leaning.caller"), 150, 5)
    with start(profile=tmp_path / "p") as vm:
        assert call(vm.method("Leaning.caller"), 900, 5) == expected["caller"]
        assert steps(vm, "caller") == [("restore", True, 0), ("compile", False, 1)]
    with start(profile=tmp_path / "p") as vm:
        call(vm.method("Leaning.caller"), 900, 5)
        assert steps(vm, "caller") == [("restore", False, 1)]


def test_code_that_is_compiled_before_a_class_is_initialised_runs_its_finalizer():
    with start() as vm:
        vm.load_class("Leaning$Finalizable")
        drop = vm.method("Leaning.dropFinalizable")
        assert drop.compile()
        drop()
        assert (drop.tier, vm.jit.stats().deoptimizations) == ("optimized", 0)
        assert vm.method("Leaning.awaitFinalizer")()
