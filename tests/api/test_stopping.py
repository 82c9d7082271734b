"""What a budget or Ctrl-C can stop, and the state in which that leaves Java."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tierup


@pytest.fixture
def vm(eager_vm):
    return eager_vm


@pytest.fixture
def stops(vm):
    stops = vm.load_class("demo.Stops")
    assert stops.count == 0  # its initialiser runs outside any budget
    return stops


def stop(vm, function, *args, seconds=0.05, steps=None):
    with pytest.raises(tierup.BudgetExceeded), vm.budget(seconds=None if steps else seconds, steps=steps):
        function(*args)


@pytest.mark.parametrize("name", ["counted", "countedDown"])
def test_a_compiled_counted_loop_stops(vm, stops, name):
    loop = vm.method(f"demo.Stops.{name}")
    for _ in range(200):
        loop(0, 100)
    assert loop.tier == "optimized"
    stop(vm, loop, 0, 2**31 - 1)
    assert not stops.finished


@pytest.mark.parametrize(
    "name", ["pureLoop", "churn", "recursion", "stubbornInside", "cleanupThatWaitsAndCatches", "sleepLocked"]
)
def test_a_lock_that_finally_releases_is_free(vm, stops, name):
    stop(vm, getattr(stops, name))
    assert not stops.LOCK.isLocked()
    assert not vm.load_class("java.lang.Thread").interrupted()


def test_the_lock_is_free_at_whichever_step_the_budget_ends(vm, stops):
    for steps in range(1, 60):
        stop(vm, stops.churn, steps=steps)
        assert not stops.LOCK.isLocked(), steps


def test_cleanup_runs_under_gc_stress(stressed_vm):
    stops = stressed_vm.load_class("demo.Stops")
    assert stops.count == 0
    stop(stressed_vm, stops.pureLoop, steps=5000)
    assert not stops.LOCK.isLocked()


def test_ctrl_c_in_a_callback_runs_finally(stops):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stops.callLocked(interrupt)
    assert not stops.LOCK.isLocked()


def test_resources_are_closed(vm, stops):
    stop(vm, stops.resource, seconds=0.5)
    assert stops.closed == 1


@pytest.mark.parametrize(
    "name",
    [
        "swallowByCatch",
        "swallowInterrupt",
        "swallowByReturn",
        "swallowByOtherException",
        "swallowByTask",
        "swallowByReflection",
        "hydra",
    ],
)
def test_java_cannot_swallow_a_stop(vm, stops, name):
    stop(vm, getattr(stops, name))
    assert stops.caught == 0
    assert stops.counted(0, 1) == 1


def test_a_map_that_was_being_filled_is_whole(vm, stops):
    for steps in range(50, 3000, 37):
        stop(vm, stops.fillMap, steps=steps)
        assert stops.isMapWhole(), steps


def test_a_queue_that_was_comparing_loses_nothing(vm, stops):
    for steps in range(2000, 2040):
        stop(vm, stops.rotateHeap, steps=steps)
        assert stops.distinctInHeap() == len(stops.HEAP), steps


def test_compute_if_absent_works_again(vm, stops):
    stop(vm, stops.memoize, True, seconds=0.3)
    assert stops.memoize(False) == "value"


@pytest.mark.parametrize(
    ("name", "argument", "wait", "release"),
    [
        ("ArrayBlockingQueue", 1, "take", lambda queue: queue.put("x")),
        ("SynchronousQueue", True, "take", lambda queue: queue.put("x")),
        ("Semaphore", 0, "acquire", lambda semaphore: semaphore.release()),
        ("Semaphore", 0, "acquireUninterruptibly", lambda semaphore: semaphore.release()),
    ],
)
def test_no_dead_waiter_takes_the_next_signal(vm, name, argument, wait, release):
    made = vm.load_class(f"java.util.concurrent.{name}")(argument)
    stop(vm, getattr(made, wait))
    timer = threading.Timer(0.05, release, [made])
    timer.start()
    with vm.budget(seconds=60):
        getattr(made, wait)()
    timer.join()


def test_an_uninterruptible_wait_leaves_its_condition(vm, stops):
    stop(vm, stops.awaitUninterruptibly)
    assert not stops.signalIfAwaited()
    with ThreadPoolExecutor(1) as pool:
        waiter = pool.submit(stops.awaitUninterruptibly)
        while not stops.signalIfAwaited():
            pass
        waiter.result(timeout=60)


def test_a_stopped_initialiser_does_not_run_again(vm, stops):
    stop(vm, stops.Heir.own)
    with pytest.raises(tierup.JavaException, match=r"NoClassDefFoundError.*Endless.*was stopped"):
        stops.Endless.answer()
    with pytest.raises(tierup.JavaException, match="NoClassDefFoundError"):
        stops.Heir.own()
    assert stops.initialisations == 1


def test_a_stopped_sort_keeps_its_values(vm, stops):
    values = stops.doubles(20_000_000)
    before = stops.sumOfBits(values)
    stop(vm, vm.load_class("java.util.Arrays").sort, values, seconds=0.01)
    assert not stops.isSorted(values)
    assert stops.sumOfBits(values) == before


@pytest.mark.parametrize("name", ["deflation", "exponentiation"])
def test_a_long_native_stops(vm, stops, name):
    stop(vm, getattr(stops, name)().run)
    assert not stops.finished
