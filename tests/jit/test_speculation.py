"""Each kind of guess: heat a method, break the guess, and see both the right answer and the deoptimization."""

from pathlib import Path

import pytest

import tierup
from benches import cache
from support.subjects import call, events, reasons

OPTIONS = tierup.JitOptions(warmup_threshold=10, compile_threshold=400, sample_batch=1, background=False)


@pytest.fixture
def vm():
    classes = cache.classes([Path(__file__).parent.parent / "java" / "Guesses.java"])
    with tierup.VM(classes, jit=OPTIONS.replace(exclude=["Outside.*"])) as vm:
        yield vm


@pytest.mark.parametrize(
    ("name", "usual", "unusual", "reason"),
    [
        ("nullCheck", 7, -1, "null-check"),
        ("bounds", 1, -1, "bounds-check"),
        ("division", 10, -1, "division-by-zero"),
        ("cast", 4, -1, "unexpected-type"),
        ("castOfMany", 1, -1, "class-cast"),
        ("arrayStore", 1, -1, "array-store"),
        ("branch", 3, 4, "untaken-branch"),
        ("choice", 10, 11, "untaken-branch"),
        ("receiver", 7, 14, "unexpected-type"),
        ("lambda", 6, 50, "unexpected-type"),
        ("handle", 4, 5, "untaken-branch"),
        ("loopRange", 78, -78, "loop-predicate"),
        ("hoisted", 546, 0, "hoisted-check"),
        ("thrown", 4, -1, "exception"),
        ("intrinsic", 1, -1, "intrinsic"),
        ("removedLock", 8, 80, "untaken-branch"),
        ("heldMonitor", 1, 2, "untaken-branch"),
    ],
)
def test_a_broken_guess_deoptimizes_and_is_then_dropped(vm, name, usual, unusual, reason):
    method = vm.method(f"Guesses.{name}")
    assert (call(method, 500, 0), method.tier) == (usual, "optimized")
    assert method(1) == unusual
    assert reasons(vm, "deoptimize", f"Guesses.{name}") == [reason]

    # Each round may uncover one more guess behind the last.
    for _ in range(4):
        assert (call(method, 500, 0), method(1)) == (usual, unusual)
    before = len(events(vm, "deoptimize"))
    assert (method(1), method.tier, len(events(vm, "deoptimize"))) == (unusual, "optimized", before)


def test_an_unresolved_call_is_left_to_the_interpreter(vm):
    method = vm.method("Guesses.unresolved")
    assert (method(0), method.compile(), method(1)) == (1, True, 42)
    assert reasons(vm, "deoptimize", "Guesses.unresolved") == ["unresolved"]


def start(tmp_path, source, options):
    (tmp_path / "Wide.java").write_text(source)
    cache.javac([tmp_path / "Wide.java"], tmp_path)
    return tierup.VM(tmp_path, jit=options)


def test_branches_that_turn_hot_one_by_one_cost_few_deoptimizations(tmp_path):
    branches = "".join(f"if (k == {i}) sum += x * {i + 1};" for i in range(60))
    source = f"""public class Wide {{
        static int pick(int k, int x) {{ int sum = 0; {branches} return sum; }}
        static int run(int k) {{ int sum = 0; for (int x = 0; x < 10_000; x++) sum += pick(k, x & 1); return sum; }}
    }}"""
    with start(tmp_path, source, tierup.JitOptions(background=False)) as vm:
        assert [vm.method("Wide.run")(k) for k in range(60)] == [5000 * (k + 1) for k in range(60)]
        assert 0 < vm.jit.stats().deoptimizations <= 20
        assert vm.method("Wide.pick").tier == "optimized"


def test_a_dispatch_loop_with_900_cases_is_compiled(tmp_path):
    cases = "".join(f"case {i}: a = a * 31 + b + {i}; b ^= a >>> {i % 13}; break;" for i in range(900))
    source = f"""public class Wide {{
        static int run(int steps) {{
            int a = 1, b = 2;
            for (int i = 0; i < steps; i++) switch (i % 900) {{ {cases} }}
            return a + b;
        }}
    }}"""
    with start(tmp_path, source, tierup.JitOptions(background=False)) as vm:
        run = vm.method("Wide.run")
        with run.pinned():
            expected = run(90_000)
        assert (call(run, 3, 90_000), run.tier) == (expected, "optimized")
