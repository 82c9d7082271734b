"""Virtual threads as a guest of the process. What Java sees of them is in the corpus."""

import os
import threading
import warnings
from pathlib import Path

import pytest

import tierup
from benches import cache

CLASSES = Path(__file__).parent.parent / "java" / "OnVirtualThread.java"


@pytest.fixture
def vm():
    with tierup.VM(cache.classes([CLASSES]), properties={"jdk.virtualThreadScheduler.parallelism": 1}) as vm:
        yield vm


def os_threads():
    return set(os.listdir("/proc/self/task"))


def test_parked_threads_take_no_os_thread_and_little_heap_and_end_with_the_vm(vm):
    threads = os_threads()
    vm.gc()
    used = vm.heap_stats().used
    vm.load_class("OnVirtualThread").startIdlers(20_000)
    vm.gc()
    started = os_threads() - threads
    assert len(started) < 12
    assert (vm.heap_stats().used - used) / 20_000 < 1000
    vm.close()
    assert not started & os_threads()


def test_python_pins_a_thread_and_another_carrier_takes_over(vm):
    thread, launcher = vm.load_class("java.lang.Thread"), vm.load_class("OnVirtualThread")
    latch = vm.load_class("java.util.concurrent.CountDownLatch")(3)
    seen = []

    def meet():
        before = threading.get_ident()
        latch.countDown()
        latch.await_()
        seen.append((thread.currentThread().isVirtual(), threading.get_ident() == before))

    for started in [launcher.start(meet) for _ in range(3)]:
        started.join()
    assert seen == [(True, True)] * 3


@pytest.mark.parametrize(("yields", "calls", "counted"), [(1600, 1, range(100, 400)), (4, 4000, range(15_000, 16_001))])
def test_short_runs_after_a_yield_are_sampled_and_long_ones_are_counted(yields, calls, counted):
    options = tierup.JitOptions(warmup_threshold=0, compile_threshold=60_000, background=False)
    with tierup.VM(cache.classes([CLASSES]), jit=options) as vm:
        launcher = vm.load_class("OnVirtualThread")
        launcher.yieldAndWork(1, 0)
        assert vm.method("jdk.internal.vm.Continuation.yield0").compile()
        launcher.yieldAndWork(yields, calls)
        assert vm.method("OnVirtualThread.work").profile.entries in counted


def test_the_child_of_a_fork_has_a_scheduler_of_its_own(vm):
    launcher = vm.load_class("OnVirtualThread")
    launcher.startIdlers(4)
    assert [launcher.sleepAndAdd(number, 1) for number in range(3)] == [1, 2, 3]
    vm.method("java.lang.VirtualThread.<init>").compile()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        child = os.fork()
    if not child:
        try:
            with vm.budget(seconds=30):
                os._exit(launcher.sleepAndAdd(3, 4))
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    assert launcher.sleepAndAdd(5, 6) == 11
    # The one carrier may still be finishing the last task.
    assert not [it for it in caught if "unblocker" in str(it.message) or "delay" in str(it.message).lower()]
