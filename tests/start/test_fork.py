import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

import pytest

import tierup
from benches import cache, many_methods

EAGER = tierup.JitOptions(sample_batch=16, warmup_threshold=32, compile_threshold=256)

# Other tests may leave threads behind. That a VM leaves none is tested in a process of its own.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")


def classpath():
    return cache.classes([Path(__file__).with_name("Forked.java")]), many_methods.classes()


@pytest.fixture
def vm():
    with tierup.VM(*classpath(), jit=EAGER) as vm:
        yield vm


def spawn(work):
    """Run `work` in a child, and return a function that waits for its result."""
    reader, writer = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(200)
            os.write(writer, pickle.dumps(work()))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)

    def result():
        with open(reader, "rb") as pipe:
            data = pipe.read()
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 0
        return pickle.loads(data)

    return result


def in_child(work):
    return spawn(work)()


def run_many(vm, groups, rounds=40):
    result = vm.load_class("Many").run(groups, rounds)
    vm.jit.wait()
    return result


def mapping(pid, address):
    """Return the kilobytes that smaps gives for the mapping that holds `address`."""
    lines = iter(Path(f"/proc/{pid}/smaps").read_text().splitlines())
    for line in lines:
        start, dash, end = line.split()[0].partition("-")
        if dash and int(start, 16) <= address < int(end, 16):
            return {name: int(size) for name, size, *_ in (next(lines).replace(":", "").split() for _ in range(12))}
    raise LookupError(address)


def test_child_runs_the_parents_code_and_compiles_its_own(vm):
    run_many(vm, 1)
    inherited = {entry.address for entry in vm.code_cache.entries()}

    def child():
        was_compiled = vm.method("Many.m0").tier, vm.method("Many.m150").tier
        result = run_many(vm, 2)
        return was_compiled, vm.method("Many.m150").tier, result, {entry.address for entry in vm.code_cache.entries()}

    before, after, result, addresses = in_child(child)
    assert (before, after) == (("optimized", "interpreter"), "optimized")
    assert inherited < addresses
    assert vm.method("Many.m150").tier == "interpreter"
    assert result == run_many(vm, 2)


def test_a_childs_compiler_holds_back_and_then_starts_unasked(vm):
    run_many(vm, 1)
    method = vm.method("Many.m150")

    def child():
        for number in range(2 * EAGER.compile_threshold):
            method(number)
        while method.tier == "interpreter":
            time.sleep(0.001)
        return time.monotonic()

    before = time.monotonic()
    assert in_child(child) >= before + 0.1


@pytest.mark.parametrize("capacity", ["64m", "64k"], ids=["frozen", "copied"])
def test_neither_process_disturbs_the_others_code(capacity):
    with tierup.VM(*classpath(), jit=EAGER.replace(max_capacity=capacity, only=["Many.*"])) as vm:
        expected = run_many(vm, 1)

        def overwrite():
            vm.jit.deoptimize_all()
            vm.code_cache.collect(full=True)
            for index in range(200, 260):
                vm.method(f"Many.m{index}").compile()
            return run_many(vm, 1)

        def some_compiled_method():
            """Which of them a full cache has kept depends on when its collections came."""
            methods = [vm.method(f"Many.m{index}") for index in range(100)]
            vm.jit.wait()
            return next(method for method in methods if method.tier == "optimized")

        method = some_compiled_method()
        assert in_child(overwrite) == expected
        assert (vm.code_cache.stats().frozen_bytes > 0) == (capacity == "64m")
        assert method.tier == "optimized"
        assert run_many(vm, 1) == expected

        method = some_compiled_method()
        reader, writer = os.pipe()
        child = spawn(lambda: (os.read(reader, 1), method.tier, run_many(vm, 1)))
        overwrite()
        os.write(writer, b"!")
        assert child() == (b"!", "optimized", expected)
        os.close(reader), os.close(writer)


def test_child_collects_its_own_code_and_garbage(vm):
    run_many(vm, 1)

    def child():
        run_many(vm, 2)
        vm.code_cache.collect(full=True)
        tiers = vm.method("Many.m0").tier, vm.method("Many.m150").tier
        collections = vm.heap_stats().collections
        return tiers, vm.load_class("Forked").allocate(3_000_000), vm.heap_stats().collections > collections

    assert in_child(child) == (("optimized", "interpreter"), 3_000_000, True)


def test_a_childs_eden_starts_small_and_grows_again(vm):
    def grow():
        before = vm.heap_stats().capacity
        assert vm.load_class("Forked").allocateKeeping(10_000_000, 100_000) == 10_000_000
        return before, vm.heap_stats().capacity

    def collections_for_24_megabytes():
        before = vm.heap_stats().collections
        vm.load_class("Forked").allocateKeeping(1_000_000, 10)
        return vm.heap_stats().collections - before

    grow()
    in_the_child, (small, large) = in_child(lambda: (collections_for_24_megabytes(), grow()))
    assert in_the_child >= 5 and collections_for_24_megabytes() <= 2
    assert small < large


def test_eight_children_share_the_code_pages(vm):
    run_many(vm, 3)
    address = next(entry.address for entry in vm.code_cache.entries() if entry.method.startswith("Many.m0("))
    (ready, report), (hold, release) = os.pipe(), os.pipe()

    def child():
        run_many(vm, 3)
        os.write(report, os.getpid().to_bytes(4))
        os.read(hold, 1)

    children = [spawn(child) for _ in range(8)]
    pids = [int.from_bytes(os.read(ready, 4)) for _ in children]
    sizes = [mapping(pid, address) for pid in pids]
    os.write(release, bytes(8))
    for finish in children:
        finish()
    for descriptor in ready, report, hold, release:
        os.close(descriptor)
    for size in sizes:
        assert size["Rss"] >= 16
        assert size["Private_Clean"] + size["Private_Dirty"] == 0
        assert size["Pss"] <= size["Rss"] / 7


def test_a_server_can_fork_for_ever():
    with tierup.VM(*classpath(), jit=EAGER.replace(max_capacity="256k")) as vm:
        for index in range(40):
            method = vm.method(f"Many.m{index}")
            expected = method(7)
            method.compile()
            assert in_child(lambda method=method: (method.tier, method(7))) == ("optimized", expected)
        assert 0 < vm.code_cache.stats().frozen_bytes <= 64 << 10


@pytest.mark.parametrize("background", [True, False])
def test_fork_in_the_middle_of_compilations_and_collections(background):
    with tierup.VM(*classpath(), jit=EAGER.replace(background=background), stress=["code-cache"]) as vm:
        forked, many = vm.load_class("Forked"), vm.load_class("Many")
        expected, is_done = many.run(1, 40), False

        def keep_compiling():
            while not is_done:
                many.run(10, 40)
                vm.code_cache.collect(full=True)

        def child():
            compiled = vm.jit.stats().compiled
            vm.jit.deoptimize_all()
            vm.gc()
            return forked.allocateLocked(50_000), run_many(vm, 1), vm.jit.stats().compiled > compiled

        forked.churn()
        (thread := threading.Thread(target=keep_compiling)).start()
        try:
            with pytest.warns(RuntimeWarning, match="churn"):
                results = [in_child(child) for _ in range(8)]
        finally:
            is_done = True
            thread.join()
        assert results == [(50_000, expected, True)] * 8


def test_other_threads_are_dead_in_the_child_and_hold_nothing(vm):
    forked = vm.load_class("Forked")
    stuck = forked.getStuck()

    def child():
        stuck.join()
        seen = str(stuck.getState()), forked.newThreadHoldsLock(), forked.allocateLocked(10), forked.attempt()
        vm.close()
        return seen

    with pytest.warns(RuntimeWarning, match="do not run in the child of this fork: stuck$"):
        assert in_child(child) == ("TERMINATED", False, 10, 2)
    assert stuck.isAlive()


def test_references_are_processed_on_both_sides(vm):
    forked = vm.load_class("Forked")
    for _ in range(2):
        assert forked.processesReferences()
        assert in_child(lambda: (forked.processesReferences(), in_child(forked.processesReferences))) == (True, True)


def test_the_fork_finds_no_thread_of_the_vm(tmp_path):
    program = """if True:
        import os, sys, time

        def count():
            time.sleep(0.05)  # an ended thread is listed a little longer
            print(len(os.listdir("/proc/self/task")))

        os.register_at_fork(after_in_parent=count)  # runs before the VM's hook, which is registered later
        import tierup

        vm = tierup.VM(*sys.argv[2:], profile=sys.argv[1])
        vm.load_class("Many").run(1, 20_000)
        vm.jit.wait()
        assert vm.load_class("Forked").processesReferences()
        count()
        os.fork() or os._exit(0)
    """
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path / "prof", *classpath()])
    before, during = map(int, output.split())
    assert before >= 7
    assert during == 1


def test_children_draw_different_random_numbers(vm):
    draw = vm.load_class("Forked").randomNumbers
    draw()
    rows = [in_child(draw), in_child(draw), draw()]
    assert [len(set(column)) for column in zip(*map(str.split, rows), strict=True)] == [3] * 6


def test_child_has_its_own_pid_and_file_offsets(vm, tmp_path):
    (path := tmp_path / "data").write_bytes(bytes(range(10)))
    file, handles = vm.load_class("java.io.RandomAccessFile")(str(path), "r"), vm.load_class("java.lang.ProcessHandle")
    assert (file.read(), handles.current().pid()) == (0, os.getpid())
    assert in_child(lambda: (file.read(), file.read(), handles.current().pid() == os.getpid())) == (1, 2, True)
    assert file.read() == 1


def test_child_may_change_options_and_gets_its_own_perf_map():
    with tierup.VM(*classpath(), jit=EAGER.replace(perf_map=True)) as vm:
        run_many(vm, 1)

        def child():
            names = (path := Path(f"/tmp/perf-{os.getpid()}.map")).read_text()
            path.unlink()
            vm.jit.options = EAGER.replace(enabled=False)
            run_many(vm, 2)
            return "Many.m0(I)I" in names, vm.method("Many.m150").tier

        assert in_child(child) == (True, "interpreter")
    Path(f"/tmp/perf-{os.getpid()}.map").unlink()


def test_fork_from_a_callback_and_from_another_thread(vm):
    forked, results = vm.load_class("Forked"), []

    def fork_inside_java():
        parent = os.getpid()
        value = forked.call(lambda: os.fork() and 1)
        if os.getpid() != parent:
            os._exit(value != 10_000)
        return value, os.wait()[1]

    def interrupt():
        run = vm.load_class("Many").run
        gc.disable()  # Python drops a KeyboardInterrupt that strikes in a finaliser or a collector's callback
        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            run(1, 2**31 - 1)
        return "interrupted"

    assert in_child(fork_inside_java) == (10_001, 0)
    (thread := threading.Thread(target=lambda: results.append(in_child(interrupt)))).start()
    thread.join()
    assert results == ["interrupted"]


def test_two_vms_and_a_closed_one(vm):
    tierup.VM().close()
    with tierup.VM(*classpath(), jit=EAGER) as other:
        assert in_child(lambda: (run_many(vm, 1), run_many(other, 1))) == (run_many(vm, 1), run_many(other, 1))


def test_only_the_parent_saves_its_profile(tmp_path):
    path = tmp_path / "app.prof"
    saver = tierup.SaverOptions(min_save_period_ms=20, min_methods_to_save=1, save_without_jit_notifications=True)
    with tierup.VM(*classpath(), jit=EAGER, profile=path, saver=saver) as vm:
        in_child(lambda: (run_many(vm, 2), vm.close()))
        run_many(vm, 1)
        while not (path.exists() and "Many.m99" in tierup.Profile.load(path)):
            time.sleep(0.02)
    assert "Many.m150" not in tierup.Profile.load(path)
