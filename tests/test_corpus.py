"""Every program of tests/corpus, in every mode, against HotSpot. Select with `-k "Switches and first_use"`."""

import difflib
import hashlib
import io
import itertools
import re

import pytest

import tierup
from support import engines
from support.corpus import CASES
from tierup import _launcher


def run_and_compare(case, flags):
    status, stdout = case.expected()
    arguments = [*flags, *case.arguments()]
    outcome = engines.tierup(*arguments)

    if (outcome.status, outcome.stdout) != (status, stdout):
        diff = difflib.unified_diff(
            stdout.split("\n"), outcome.stdout.split("\n"), "HotSpot", "tierup", n=1, lineterm=""
        )
        report = [
            f"exit status {outcome.status}, HotSpot's {status}: python -m tierup run {' '.join(map(str, arguments))}",
            *itertools.islice(diff, 30),
            re.sub(r"^\[jit .*\n", "", outcome.stderr, flags=re.MULTILINE)[:3000],
        ]
        pytest.fail("\n".join(report), pytrace=False)
    assert outcome.stats["jit"]["failed"] == 0  # which counts what the IR checker finds
    return outcome


@pytest.mark.parametrize("mode", engines.MODES)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_corpus(case, mode):
    # A case may well end before a background thread has compiled anything. The next test steers that.
    must_compile = mode not in ("interpreted", "default")
    must_compile_its_own = must_compile and case.group == "jit"
    outcome = run_and_compare(case, engines.MODES[mode] + (["--log-jit"] if must_compile_its_own else []))
    jit = outcome.stats["jit"]
    if mode == "interpreted":
        assert jit["compiled"] == 0
    if must_compile:
        assert jit["compiled"] > 0
    if must_compile_its_own:
        assert re.search(rf"\] (compile|osr) +{case.name}[.$]", outcome.stderr)
    if mode == "eager":
        assert [count for count in case.directive("reaches") if not jit[count]] == []


# These look at their own thread, await a native that a virtual thread's socket never calls, or have no static `main`.
NOT_ON_A_VIRTUAL_THREAD = ("AllocatedBytes", "Contention", "ErrorDetails", "Sockets", "PatternSwitches")
ON_A_VIRTUAL_THREAD = [
    case for case in CASES if case.name not in NOT_ON_A_VIRTUAL_THREAD and not case.directive("status")
]


@pytest.mark.parametrize("case", ON_A_VIRTUAL_THREAD, ids=lambda case: case.name)
def test_on_a_virtual_thread(case):
    outcome = engines.tierup(*engines.MODES["eager"], *case.arguments_on_virtual_thread())
    assert (outcome.status, outcome.stdout) == (0, case.expected_on_virtual_thread()), outcome.stderr
    assert outcome.stats["jit"]["compiled"] > 0 == outcome.stats["jit"]["failed"]


@pytest.mark.parametrize("workers", [2, 8])
@pytest.mark.parametrize("name", ["ClassUnloading", "FreshObjects", "HeapGraphs", "References", "WaitNotify"])
def test_gc_stress_with_workers(name, workers):
    """`test_corpus` has one worker, since its heaps are small."""
    (case,) = (case for case in CASES if case.name == name)
    run_and_compare(case, [*engines.MODES["gc_stress"], f"-XX:ParallelGCThreads={workers}"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_trained_and_then_from_the_image(case, tmp_path):
    flags = [*engines.MODES["eager"], "--profile", tmp_path / "profile"]
    assert run_and_compare(case, flags).stats["jit"]["restored"] == 0
    outcome = run_and_compare(case, [*flags, "--log-jit"])
    assert outcome.stats["jit"]["restored"] > 0
    if case.group == "jit":
        assert re.search(rf"\] restore +{case.name}[.$]", outcome.stderr)


@pytest.mark.parametrize("case", [case for case in CASES if case.group == "jit"], ids=lambda case: case.name)
def test_code_from_the_background_runs_by_default(case):
    """The first run queues the case's hot methods. However slow the compiler's thread, the second calls their code."""
    max_heap = _launcher.parse([*case.directive("flags"), case.name]).max_heap
    stdout = io.StringIO()
    with tierup.VM(*case.classpath_in_turn(), max_heap=max_heap, stdout=stdout) as vm:
        assert vm.run_main("InTurn", case.name) == 0
        vm.jit.wait()
        ready = [entry.method for entry in vm.code_cache.entries() if entry.valid and not entry.osr]
        assert vm.run_main("InTurn", case.name) == 0
        # Code that has been deoptimized is no longer ready, but a frame was in it.
        left = [event.method for event in vm.jit.events() if event.kind == "deoptimize"]
        assert vm.jit.options.background
        assert vm.jit.stats().failed == 0
    assert stdout.getvalue() == case.expected_twice()
    assert any(re.match(rf"{case.name}[.$]", method) for method in ready + left)


@pytest.mark.parametrize("case", [case for case in CASES if case.group == "java25"], ids=lambda case: case.name)
def test_committed_class_files_are_current(case):
    digest = hashlib.sha256(case.source.read_bytes()).hexdigest()
    assert digest in (case.classes() / "SOURCES").read_text(), "run tests/corpus/java25/rebuild"
