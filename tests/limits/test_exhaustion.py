"""Running out of anything gives the proper error, and leaves the VM usable."""

import os
import resource
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

import tierup
from benches import cache
from support.isolation import isolated, limit, on_stack_of, spare_memory, throws

JITS = {
    "interpreted": {"enabled": False},
    "default": {},
    "eager": {"background": False, "sample_batch": 16, "warmup_threshold": 32, "compile_threshold": 256},
    "first_use": {"compile_threshold": 0},
}
every_jit = pytest.mark.parametrize("jit", JITS)


def classes():
    return cache.classes([Path(__file__).with_name("Greedy.java")])


@contextmanager
def greedy(jit="default", **options):
    """Give a VM and its class `Greedy`, and check afterwards that they still work."""
    with tierup.VM(classes(), jit=tierup.JitOptions(**JITS[jit]), **{"max_heap": "32m"} | options) as vm:
        java = vm.load_class("Greedy")
        yield vm, java
        assert java.work() == "n1n11n111n1111n11111"
        assert vm.jit.stats().failed == 0


@every_jit
@isolated
def test_heap(jit):
    with greedy(jit) as (_, java):
        for size in 0, 1000, 100_000, 2**31 - 1, 0:
            with throws("OutOfMemoryError"):
                java.heap(size)
        assert java.heapInThreads(4) == 4


@every_jit
@isolated
def test_references_and_waiting_in_a_full_heap(jit):
    with greedy(jit) as (_, java):
        assert java.enqueuesInAFullHeap()


@pytest.mark.parametrize("method", ["garbageOnReturn", "chainOnReturn"])
@isolated
def test_allocation_where_compiled_code_has_no_poll(method):
    with greedy("eager", stack_size="8m") as (vm, java):
        for _ in range(300):
            getattr(java, method)(3)
        assert vm.method(f"Greedy.{method}").tier == "optimized"
        if method == "garbageOnReturn":
            assert on_stack_of(65536, lambda: java.garbageOnReturn(50_000)[0]) == 50_000
        else:
            with throws("OutOfMemoryError"):
                on_stack_of(65536, lambda: java.chainOnReturn(50_000))


@every_jit
@isolated
def test_stack(jit):
    with greedy(jit) as (vm, java):
        for _ in range(3):
            with throws("StackOverflowError"):
                java.recurse(0)
        assert [java.survive(3) for _ in range(3000)][-1] == 3
        vm.jit.wait()
        assert java.survive(-1) == 1000
        assert java.atTheLimit() == "a1b"


@pytest.mark.parametrize("jit", ["default", "eager"])
@isolated
def test_stack_shared_with_python(jit):
    def bounce(depth):
        return java.bounce(callback, depth)

    with greedy(jit) as (vm, java):
        callback = vm.implement("java.util.function.IntUnaryOperator", SimpleNamespace(applyAsInt=bounce))
        sys.setrecursionlimit(300)  # so that Python's limit comes first
        with pytest.raises(RecursionError):
            bounce(0)
        sys.setrecursionlimit(10**6)
        with pytest.raises((tierup.JavaException, RecursionError), match=r"StackOverflowError|recursion"):
            bounce(0)


@pytest.mark.parametrize("jit", ["default", "first_use"])
@pytest.mark.parametrize("kilobytes", [32, 64, 256, 1024])
@isolated
def test_small_python_stacks(jit, kilobytes):
    def use():
        with throws("StackOverflowError"):
            java.recurse(0)
        if kilobytes >= 256:
            assert (java.work(), java.atTheLimit()) == ("n1n11n111n1111n11111", "a1b")
        for attempt in java.work, java.atTheLimit, vm.gc, vm.method("Greedy.heapInThreads").compile:
            try:
                attempt()
            except tierup.JavaException as error:
                assert error.class_name == "java.lang.StackOverflowError"

    with greedy(jit) as (vm, java):
        on_stack_of(kilobytes, use)


@pytest.mark.parametrize("kilobytes", [64, 256])
@isolated
def test_starting_a_vm_on_a_small_stack(kilobytes):
    def start():
        with tierup.VM() as vm:
            return vm.load_class("java.lang.Integer").toHexString(255)

    assert on_stack_of(kilobytes, start) == "ff"


@pytest.mark.parametrize("jit", ["default", "eager"])
@isolated
def test_threads(jit):
    with greedy(jit) as (_, java):
        for megabytes in 0, 12, 600:
            with spare_memory(64 + megabytes), throws("OutOfMemoryError: unable to create native thread"):
                java.threads()


@isolated
def test_descriptors():
    def count():
        return len(os.listdir("/proc/self/fd"))

    with greedy() as (vm, java):
        vm.load_class("java.nio.channels.Selector").open().close()
        before = count()
        for spare in 0, 1, 20:
            for method in java.files, java.selectors, java.processes:
                with limit(resource.RLIMIT_NOFILE, before + spare), throws("Too many open files"):
                    method()
        assert count() == before


@isolated
def test_starting_a_vm_without_descriptors():
    with greedy(), limit(resource.RLIMIT_NOFILE, 3), pytest.raises(OSError, match="Too many open files"):
        tierup.VM()


@isolated
def test_direct_memory():
    with greedy() as (_, java), throws("OutOfMemoryError"):
        java.directBuffers()
    with greedy(max_heap="4g") as (_, java), spare_memory(200), throws("OutOfMemoryError"):
        java.directBuffers()


@isolated
def test_address_space():
    with greedy():
        for megabytes in 20, 300, 800, 2000:
            with spare_memory(megabytes), pytest.raises(MemoryError, match="max_heap"):
                tierup.VM(max_heap="1g")
