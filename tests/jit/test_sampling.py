"""The sampling profiler. Each test measures CPU time, so the machine's load does not matter."""

import ctypes
import json
import os
import resource
import signal
import threading
import time
from pathlib import Path

import pytest

import tierup
from support import engines, sampled

IN_STEP = tierup.JitOptions(background=False)


@pytest.fixture
def vm():
    with tierup.VM(sampled.classes(), jit=IN_STEP) as vm:
        vm.method("Sampled.burn")(20)
        yield vm


def repeat(seconds, function, *arguments):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        function(*arguments)


def seconds_of(samples, name, tier=None, field="self_seconds"):
    return sum(getattr(row, field) for row in samples.methods if name in row.method and tier in (None, row.tier))


def caught_signals():
    status = Path("/proc/self/status").read_text().splitlines()
    return [line for line in status if line.startswith("SigCgt")]


@pytest.mark.parametrize(("driver", "kind", "rounds"), [("loops", "Loop", 5000), ("lines", "Line", 200_000)])
def test_inlined_methods_without_safepoints_get_their_shares(vm, driver, kind, rounds):
    run = vm.method(f"Sampled.{driver}")
    for _ in range(5000):
        run(2)
    assert run.compile()
    assert [line for line in run.explain().splitlines() if kind in line and ": inlined" not in line] == []
    assert run.explain().count(": inlined") >= 2
    with vm.sample() as samples:
        while samples.count < 2000:  # which puts 5 points at five standard deviations
            repeat(0.2, run, rounds)
    assert seconds_of(samples, f"heavy{kind}", "optimized") / samples.seconds == pytest.approx(0.7, abs=0.05)
    assert seconds_of(samples, f"light{kind}", "optimized") / samples.seconds == pytest.approx(0.3, abs=0.05)
    assert seconds_of(samples, f"Sampled.{driver}", field="total_seconds") == pytest.approx(samples.seconds, rel=0.01)
    assert f"heavy{kind}" in samples.methods[0].method


@pytest.mark.parametrize("interval", [0.0002, 0.001, 0.02])
def test_seconds_add_up_to_the_cpu_time(vm, interval):
    with vm.sample(interval) as samples:
        vm.method("Sampled.burn")(500)
    assert list(samples.by_tier) == ["interpreter", "baseline", "optimized", "native", "gc"]
    assert sum(samples.by_tier.values()) == pytest.approx(0.5, rel=0.1)
    assert sum(row.self_seconds for row in samples.methods) == pytest.approx(samples.seconds)
    assert 0.4 / max(interval, 0.01) < samples.count < 0.75 / interval


def test_seconds_add_up_without_a_counter(vm):
    burn = vm.method("Sampled.burn")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with vm.sample() as samples:
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))  # a counter needs a descriptor
        try:
            burn(500)
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert samples.seconds == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize(
    ("tier", "changes"),
    [("interpreter", {"enabled": False}), ("baseline", {"max_tier": "baseline"}), ("optimized", {})],
)
def test_time_goes_to_the_tier_that_ran(tier, changes):
    with tierup.VM(sampled.classes(), jit=IN_STEP.replace(**changes)) as vm:
        repeat(0.1, vm.method("Sampled.loops"), 100)
        with vm.sample() as samples:
            repeat(0.3, vm.method("Sampled.loops"), 1000)
    assert samples.by_tier[tier] > 0.9 * samples.seconds > 0.2
    assert (samples.methods[0].method, samples.methods[0].tier) == ("Sampled.heavyLoop(J)J", tier)


def test_a_native_is_seen_on_top_of_the_compiled_code_that_calls_it(vm):
    sines = vm.method("Sampled.sines")
    sines(1000)
    assert sines.compile()
    with vm.sample() as samples:
        repeat(0.3, sines, 100_000)
    assert (samples.methods[0].method, samples.methods[0].tier) == ("java.lang.Math.sin(D)D", "native")
    assert seconds_of(samples, "Sampled.sines", "optimized", "total_seconds") > 0.95 * samples.seconds


def test_collections_and_callbacks_have_their_tiers(vm):
    with vm.sample() as collections:
        repeat(0.3, vm.method("Sampled.collect"), 5)
    assert collections.by_tier["gc"] > 0.8 * collections.seconds > 0.15
    with vm.sample() as callbacks:
        vm.method("Sampled.call")(lambda: repeat(0.2, sum, range(10_000)))
    assert callbacks.by_tier["native"] == pytest.approx(0.2, rel=0.2)


def test_waiting_threads_and_python_add_nothing(vm):
    vm.method("Sampled.sleep")(1)
    with vm.sample() as samples:
        vm.method("Sampled.sleep")(200)
        repeat(0.2, sum, range(10_000))
    assert samples.seconds < 0.01


@pytest.mark.parametrize(("count", "milliseconds"), [(4, 150), (400, 2)])
def test_threads_that_start_meanwhile_count(vm, count, milliseconds):
    with vm.sample() as samples:
        vm.method("Sampled.inThreads")(count, milliseconds)
    # Only some of the short ones get a sample, so their sum is an estimate.
    expected = pytest.approx(count * milliseconds / 1000, rel=0.1 if count == 4 else 0.6)
    assert seconds_of(samples, "Sampled.burn", field="total_seconds") == expected


def test_a_python_thread_that_is_new_to_the_vm_counts(vm):
    with vm.sample() as samples:
        thread = threading.Thread(target=vm.method("Sampled.burn"), args=[200])
        thread.start()
        thread.join()
    assert samples.seconds == pytest.approx(0.2, rel=0.15)


def test_recursion_counts_once_and_a_very_deep_stack_keeps_its_top(vm):
    with vm.sample() as samples:
        vm.method("Sampled.descend")(50, 100)
        vm.method("Sampled.descend")(3000, 100)
    assert seconds_of(samples, "Sampled.burn", field="total_seconds") == pytest.approx(0.2, rel=0.2)
    assert seconds_of(samples, "<truncated>", field="total_seconds") == pytest.approx(0.1, rel=0.2)
    assert all(row.self_seconds <= row.total_seconds <= samples.seconds * 1.0001 for row in samples.methods)


def test_samplers_overlap_and_each_vm_has_its_own(vm):
    burn = vm.method("Sampled.burn")
    with tierup.VM(sampled.classes()) as other, other.sample() as idle:
        first = vm.sample(0.005)
        burn(150)
        second = vm.sample()
        burn(150)
        first.remove()
        burn(300)
        second.remove()
        burn(50)
    assert [first.seconds, second.seconds, idle.seconds] == pytest.approx([0.3, 0.45, 0], rel=0.1)


def test_closing_ends_the_sampling_and_keeps_the_samples():
    before = caught_signals()
    with tierup.VM(sampled.classes()) as vm, vm.sample() as samples:
        vm.method("Sampled.burn")(100)
        vm.close()
        assert caught_signals() == before
    assert seconds_of(samples, "Sampled.heavyLoop") > 0.02
    with pytest.raises(tierup.ClosedError):
        vm.sample()


def test_nothing_is_left_behind(vm):
    def state():
        return caught_signals(), len(os.listdir("/proc/self/fd"))

    before = state()
    with vm.sample():
        vm.method("Sampled.burn")(100)
        assert caught_signals() != before[0]
    assert state() == before


@pytest.mark.parametrize("number", [signal.SIGURG, signal.SIGPROF])
def test_pythons_handlers_get_their_own_signals_only(vm, number):
    received = []
    earlier = signal.signal(number, lambda *_: received.append(1))
    try:
        with vm.sample() as samples:
            vm.method("Sampled.burn")(100)
            signal.raise_signal(number)
            assert received == [1]
        signal.raise_signal(number)
    finally:
        signal.signal(number, earlier)
    assert received == [1, 1]
    assert samples.count > 5


def test_no_system_call_is_interrupted(vm):
    poll = ctypes.CDLL(None).poll  # which no flag restarts
    results = set()
    with vm.sample(0.0001) as samples:
        vm.method("Sampled.burn")(50)
        for _ in range(500):
            vm.method("Sampled.call")(lambda: results.add(poll(None, 0, 1)))
            vm.method("Sampled.loops")(100)
    assert results == {0}
    assert samples.count > 5


def test_a_forked_child_samples_on_its_own(vm):
    with vm.sample() as samples:
        vm.method("Sampled.burn")(100)
        if not (child := os.fork()):
            try:
                vm.method("Sampled.burn")(300)
                samples.remove()
                os._exit(0 if samples.seconds == pytest.approx(0.4, rel=0.15) else 1)
            finally:
                os._exit(2)
        vm.method("Sampled.burn")(100)
        assert os.waitpid(child, 0)[1] == 0
    assert samples.seconds == pytest.approx(0.2, rel=0.2)


def test_code_and_classes_may_go_while_they_are_sampled():
    options = tierup.JitOptions(compile_threshold=256, warmup_threshold=64, sample_batch=32)
    with tierup.VM(jit=options, stress=["code-cache", "deopt"]) as vm, vm.sample(0.0001) as samples:
        location = vm.load_class("java.io.File")(str(sampled.classes())).toURI().toURL()
        loaders = []
        for _ in range(20):
            loader = vm.load_class("java.net.URLClassLoader")([location], None)
            burn = loader.loadClass("Sampled").getDeclaredMethod("burn", vm.load_class("java.lang.Integer").TYPE)
            burn.setAccessible(True)
            burn.invoke(None, 20)
            loaders.append(vm.load_class("java.lang.ref.WeakReference")(loader))
            del loader, burn
            vm.jit.wait()  # a queued task keeps its class loaded
            vm.gc()
        assert vm.code_cache.stats().evictions > 0
        assert vm.jit.stats().deoptimizations > 0
        assert sum(loader.get() is None for loader in loaders) > 10
    assert seconds_of(samples, "Sampled.heavyLoop") > seconds_of(samples, "Sampled.lightLoop") > 0.03


def test_both_formats_hold_all_the_time(vm, tmp_path):
    with vm.sample() as samples:
        vm.method("Sampled.call")(lambda: vm.method("Sampled.burn")(100))
    samples.save(tmp_path / "stacks.txt")
    samples.save(str(tmp_path / "stacks.json"))

    lines = dict(line.split(" ") for line in (tmp_path / "stacks.txt").read_text().splitlines())
    assert sum(map(int, lines.values())) / 1e6 == pytest.approx(samples.seconds, rel=0.01)
    heaviest = max(lines, key=lambda stack: int(lines[stack])).split(";")
    assert heaviest[0] == "Sampled.call(Ljava/lang/Runnable,)V"
    assert heaviest[-3:] == ["Sampled.burn(I)V", "Sampled.loops(I)J", "Sampled.heavyLoop(J)J"]

    document = json.loads((tmp_path / "stacks.json").read_text())
    (profile,) = document["profiles"]
    assert (profile["type"], sum(profile["weights"])) == ("sampled", pytest.approx(profile["endValue"]))
    _, stack = max(zip(profile["weights"], profile["samples"], strict=True))
    assert document["shared"]["frames"][stack[-1]]["name"] == "Sampled.heavyLoop(J)J"


@pytest.mark.parametrize(("ending", "status"), [("return", 0), ("exit", 3)])
def test_command_line(tmp_path, ending, status):
    outcome = engines.tierup("--sample", tmp_path / "stacks", "-cp", sampled.classes(), "Sampled", ending)
    assert (outcome.status, outcome.stderr) == (status, "")
    assert "Sampled.burn(I)V;Sampled.loops(I)J;Sampled.heavyLoop(J)J " in (tmp_path / "stacks").read_text()


def test_a_file_that_cannot_be_written_is_refused_before_the_run(tmp_path):
    outcome = engines.tierup("--sample", tmp_path / "no" / "stacks", "-cp", sampled.classes(), "Sampled", "exit")
    assert outcome.status == 1
    assert "cannot write" in outcome.stderr


@pytest.mark.parametrize("interval", [0, -1, float("nan"), float("inf"), "1ms", None, True])
def test_a_bad_interval_is_refused(vm, interval):
    with pytest.raises(ValueError, match="interval must be"):
        vm.sample(interval)
