"""Events, statistics, explanations, listings, dumps and the perf map."""

import dataclasses
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import tierup
from support import engines, subjects
from support.subjects import call


def test_statistics_are_sums_over_events_that_all_have_reasons(start):
    vm = start(initial_capacity="8k", max_capacity="64k")
    vm.method("Many.run")(3, 20)
    events, stats, cache = vm.jit.events(), vm.jit.stats(), vm.code_cache.stats()
    counts = Counter(event.kind for event in events)
    assert (stats.compiled, stats.osr_compiled) == (counts["compile"] + counts["osr"], counts["osr"])
    assert (stats.profiled, stats.deoptimizations) == (counts["profile"], counts["deoptimize"])
    assert (cache.collections, cache.evictions) == (counts["collect"], counts["evict"])
    assert sum(stats.refusals_by_reason.values()) == counts["refuse"] > 0
    assert all(event.details["reason"] for event in events)
    assert all((event.method is None) == (event.kind in ("collect", "grow")) for event in events)
    assert [event.time for event in events] == sorted(event.time for event in events)
    assert 0 < sum(stats.seconds_by_pass.values()) <= stats.compile_seconds
    with pytest.raises(dataclasses.FrozenInstanceError):
        stats.compiled = 0


def test_each_compilation_keeps_its_costs(vm):
    vm.method("Subject.add").compile("baseline")
    [entry] = vm.code_cache.entries()
    assert (entry.method, entry.tier, entry.osr, entry.bytecode_size) == ("Subject.add(II)I", "baseline", False, 4)
    assert entry.peak_memory > 0
    assert 0 < sum(entry.seconds_by_pass.values()) <= entry.compile_seconds


def test_pauses_of_the_heap_are_on_the_events_clock(vm):
    vm.method("Subject.add").compile()
    vm.gc()
    pause = vm.jit.pauses()[-1]
    assert pause.full and pause.seconds > 0 and pause.time > vm.jit.events()[-1].time


def test_explain_follows_a_method_through_its_life(start):
    vm = start()
    add = vm.method("Subject.add")
    call(add, 12, 1, 2)
    assert (
        "is not compiled, because it is not hot yet: its hotness is 12, and the compile threshold is 20"
        in add.explain()
    )
    call(add, 12, 1, 2)
    assert add.explain().startswith("Subject.add(II)I is compiled, at the optimized tier")
    vm.code_cache.collect(full=True)
    assert "evicted, because the code cache was flushed" in add.explain()
    assert "the JIT is disabled" in start(enabled=False).method("Subject.add").explain()
    assert "no bytecode" in vm.method("java.lang.Object.hashCode").explain()


@pytest.mark.parametrize(
    ("stage", "word"), [("bytecode", "mul.int"), ("ir", "shl"), ("clif", "ishl"), ("native", "ret")]
)
def test_disassembling_installs_nothing(vm, stage, word):
    other = vm.method("Subject.other")
    assert word in other.disassemble(stage).lower()
    assert (other.tier, vm.code_cache.entries()) == ("interpreter", [])


def test_disassembling_what_cannot_be(vm):
    with pytest.raises(ValueError, match="stage must be one of bytecode, ir, clif, native"):
        vm.method("Subject.add").disassemble("llvm")
    for stage in "bytecode", "native":
        with pytest.raises(tierup.Error, match="no bytecode"):
            vm.method("java.lang.Object.hashCode").disassemble(stage)


def test_dump_on_request_and_at_close(start, capsys):
    vm = start(dump_on_close=True, compile_threshold=subjects.ENOUGH_TO_GUESS)
    sign = vm.method("Subject.sign")
    call(sign, subjects.ENOUGH_TO_GUESS, 1)
    sign(-1)
    dump = vm.jit.dump()
    for part in "Compiled: 1 ", "untaken-branch: 1", "Subject.sign(I)I: ", "peak memory", "Code cache: capacity":
        assert part in dump
    vm.close()
    assert dump in capsys.readouterr().err


def test_the_perf_map_names_all_code_and_stops_collection(start):
    path = Path(f"/tmp/perf-{os.getpid()}.map")
    vm = start(perf_map=True, initial_capacity="8k")
    try:
        vm.method("Many.run")(1, 10)
        rows = [line.split()[:3] for line in path.read_text().splitlines()]
    finally:
        path.unlink()
    entries = vm.code_cache.entries()
    assert all([f"{entry.address:x}", f"{entry.size:x}", entry.method] in rows for entry in entries)
    assert len(entries) > 100
    assert vm.code_cache.stats().collections == 0


def launch_arguments(*flags):
    return [*flags, "-Xjitbackground:false", "-cp", engines.join(subjects.classpath()), "Subject"]


def test_the_log_has_a_line_for_each_event():
    outcome = engines.tierup(*launch_arguments("--log-jit"))
    lines = [line for line in outcome.stderr.splitlines() if "Subject.loop(I)I" in line]
    assert [line.partition("] ")[2].split()[0] for line in lines[:3]] == ["profile", "compile", "osr"]


def test_sigquit_prints_a_dump_and_the_program_goes_on():
    command = [sys.executable, "-m", "tierup", "run", *launch_arguments(), "forever"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            for _ in range(2):
                process.send_signal(signal.SIGQUIT)
                assert any(line.startswith("Code cache:") for line in process.stderr)
        finally:
            process.kill()
