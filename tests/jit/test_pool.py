"""The compiler threads, and what keeps a method in the interpreter."""

import os
import threading
from contextlib import suppress
from pathlib import Path

import pytest

import tierup
from benches import cache
from support.subjects import call, events, kinds, reasons


def compiler_threads():
    found = set()
    for task in Path("/proc/self/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            if (task / "comm").read_text() == "tierup-jit\n":
                found.add(int(task.name))
    return found


def test_threads_start_on_demand_at_their_nice_value_and_end_at_close(start):
    others = compiler_threads()
    vm = start(background=True, threads=2, thread_priority=19)
    assert compiler_threads() == others
    vm.method("Many.run")(2, 5)
    vm.jit.wait()
    threads = compiler_threads() - others
    assert 1 <= len(threads) <= 2
    assert 19 in {os.getpriority(os.PRIO_PROCESS, thread) for thread in threads}
    compiled = [event.method for event in events(vm, "compile", "Many.m")]
    assert len(compiled) >= 200
    assert len(compiled) - len(set(compiled)) <= vm.jit.stats().invalidations
    vm.close()
    assert not compiler_threads() & threads


@pytest.mark.parametrize("background", [False, True])
def test_pausing_drains_nests_and_holds_tasks_back(start, background):
    vm = start(background=background)
    add, other = vm.method("Subject.add"), vm.method("Subject.other")
    call(other, 20, 1)
    with vm.jit.paused():
        assert other.tier == "optimized"
        with vm.jit.paused():
            call(add, 50, 1, 2)
        assert (add.tier, vm.jit.stats().queued) == ("interpreter", 1)
        assert "queued, and the JIT is paused" in add.explain()
        with pytest.raises(tierup.Error, match="paused"):
            vm.jit.wait()
    vm.jit.wait()
    assert kinds(vm, "Subject.add") == ["profile", "compile"]


def test_closing_drops_the_queue(start):
    vm = start(background=True)
    with vm.jit.paused():
        call(vm.method("Subject.add"), 50, 1, 2)
        vm.close()
    with pytest.raises(tierup.ClosedError):
        vm.jit.wait()


def test_a_queued_task_keeps_its_class_loaded(start):
    vm = start(background=True, only=["*Plugin*"])
    with vm.jit.paused():
        vm.method("Subject.churn")(1, 30)
        vm.gc()
    vm.jit.wait()
    assert kinds(vm, "Subject$Plugin.applyAsInt") == ["profile", "compile"]


def test_synchronous_runs_repeat(start):
    def run():
        vm = start(only=None, initial_capacity="8k", max_capacity="128k")
        vm.method("Many.run")(3, 20)
        vm.load_class("java.lang.String").format("%s %d", "a", 1)
        return vm.jit.events()

    first = run()
    assert {"profile", "compile", "collect", "grow", "evict"} <= {event.kind for event in first}
    assert first == run()


def test_threads_that_ask_at_once_all_get_code(vm):
    loop = vm.method("Subject.loop")
    results = []
    threads = [threading.Thread(target=lambda: results.append((loop.compile(), loop(10)))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == 4 * [(True, 45)]
    assert [entry.valid for entry in vm.code_cache.entries()].count(True) == 1


@pytest.mark.parametrize("options", [{"only": ["Subject.c?ller"]}, {"only": None, "exclude": ["*.add"]}])
def test_an_excluded_method_is_not_profiled_compiled_or_inlined(start, options):
    vm = start(**options)
    add, caller = vm.method("Subject.add"), vm.method("Subject.caller")
    call(caller, 50, 1)
    assert (caller.tier, add.tier, add.profile) == ("optimized", "interpreter", None)
    assert add.hotness >= 50
    assert reasons(vm, None, "Subject.add") == ["excluded"]
    assert not add.compile()
    assert "excluded" in add.explain()


def test_pinning_discards_code_that_inlined_the_method(vm):
    add, caller = vm.method("Subject.add"), vm.method("Subject.caller")
    call(caller, 30, 1)
    assert "Subject.add(II)I: inlined" in caller.explain()
    with add.pinned():
        assert (add.tier, caller.tier) == ("interpreter", "interpreter")
        call(caller, 30, 1)
        hotness = add.hotness
        assert (caller(1), caller.tier, add.tier) == (2, "optimized", "interpreter")
        assert add.hotness > hotness
        assert "pinned" in add.explain()
    add(1, 2)
    assert add.tier == "optimized"


def test_a_pinned_method_is_not_entered_by_osr(vm):
    loop = vm.method("Subject.loop")
    with loop.pinned():
        assert loop(1000) == 499_500
    assert (vm.jit.stats().osr_entries, reasons(vm, "refuse", "Subject.loop")) == (0, ["pinned"])


def test_compiling_on_request(vm):
    add = vm.method("Subject.add")
    for tier in "baseline", "optimized":
        assert add.compile(tier)
        assert (add.tier, add(1, 2), add.hotness) == (tier, 3, 0)
    with pytest.raises(ValueError, match="tier must be one of baseline, optimized"):
        add.compile("interpreter")
    assert not vm.method("java.lang.Object.hashCode").compile()


@pytest.mark.parametrize(("threads", "helps"), [(1, False), (len(os.sched_getaffinity(0)) + 2, True)])
def test_the_programs_threads_compile_only_while_they_take_every_core(tmp_path, threads, helps):
    methods = range(150)
    (tmp_path / "Crowd.java").write_text(
        f"""public class Crowd {{
            {"".join(f"static int m{i}(int x) {{ while (x % 99 != 0) x += {i * 99 + 1}; return x; }}" for i in methods)}
            static void work() {{ for (int x = 0; x < 3000; x++) {{ {"".join(f"m{i}(x);" for i in methods)} }} }}
            static void run(int count) throws InterruptedException {{
                Thread[] threads = new Thread[count];
                for (int i = 0; i < count; i++) (threads[i] = new Thread(Crowd::work)).start();
                for (Thread thread : threads) thread.join();
            }}
        }}"""
    )
    cache.javac([tmp_path / "Crowd.java"], tmp_path)
    with tierup.VM(tmp_path, jit=tierup.JitOptions(only=["Crowd.m*"])) as vm:
        vm.method("Crowd.run")(threads)
        vm.jit.wait()
        assert (vm.jit.stats().compiled > 0, vm.jit.stats().helped > 0) == (True, helps)


@pytest.mark.parametrize(("later_calls", "first"), [(0, "Subject.other(I)I"), (5, "Subject.loop(I)I")])
def test_a_method_that_grew_hot_in_one_call_waits_only_until_it_is_called_again(vm, later_calls, first):
    loop = vm.method("Subject.loop")
    with vm.jit.paused():
        loop(1000)
        call(vm.method("Subject.other"), 30, 1)
        for _ in range(later_calls):
            loop(1)
    assert events(vm, "compile")[0].method == first
