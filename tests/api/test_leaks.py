"""Garbage that spans Python's heap and Java's is collected, and what is alive is not."""

import gc
import subprocess
import sys
import weakref

import pytest

import tierup


@pytest.fixture
def leaks(vm):
    return vm.load_class("demo.Leaks")


class Listener:
    """It is in a cycle with a Java object."""

    def __init__(self, leaks, size=0):
        self.calls = 0
        self.source = leaks.Source(size)
        self.source.listener = self.run

    def run(self):
        self.calls += 1


def collect(vm):
    for _ in range(3):
        gc.collect()
        vm.gc()


def test_a_cycle_through_both_heaps_is_collected(vm, leaks):
    listener = Listener(leaks)
    leaks.watch(listener.source)
    seen = weakref.ref(listener)
    del listener
    vm.gc()
    assert seen() is None
    assert leaks.alive() == 0


def test_a_cycle_lives_while_either_side_refers_to_it(stressed_vm):
    leaks = stressed_vm.load_class("demo.Leaks")
    in_python = Listener(leaks)
    leaks.kept = Listener(leaks).source
    only_its_proxy = Listener(leaks).source
    collect(stressed_vm)
    for source in in_python.source, leaks.kept, only_its_proxy:
        source.listener.run()
    assert in_python.calls == 1


def test_a_chain_that_alternates_between_the_heaps_lives_and_dies_as_one(vm, leaks):
    chain = [Listener(leaks) for _ in range(20)]
    for first, second in zip(chain, chain[1:] + chain[:1], strict=True):
        first.source.listener = second.run
    leaks.kept = chain[0].source
    seen = [weakref.ref(listener) for listener in chain]
    del chain, first, second
    collect(vm)
    for listener in seen:
        listener().source.listener.run()
    assert [listener().calls for listener in seen] == [1] * 20
    leaks.kept = None
    collect(vm)
    assert [listener() for listener in seen] == [None] * 20


def test_a_finaliser_in_a_dead_cycle_can_use_its_java_objects(vm, leaks):
    sizes = []

    class Tidy(Listener):
        def __del__(self):
            sizes.append(len(self.source.ballast))

    Tidy(leaks, 7)
    collect(vm)
    assert sizes == [7]


def test_dead_cycles_do_not_fill_the_java_heap(classes):
    with tierup.VM(classes, max_heap="32m") as vm:
        leaks = vm.load_class("demo.Leaks")
        assert sum(len(Listener(leaks, 1 << 20).source.ballast) for _ in range(200)) == 200 << 20


@pytest.mark.parametrize("allocate", ["allocate", "allocateDirect"])
def test_pythons_garbage_does_not_use_up_javas_memory(allocate):
    with tierup.VM(max_heap="32m") as vm:
        make = getattr(vm.load_class("java.nio.ByteBuffer"), allocate)
        gc.disable()
        try:
            for _ in range(200):
                garbage = [make(1 << 20)]
                garbage.append(garbage)
        finally:
            gc.enable()
        assert garbage[0].capacity() == 1 << 20


def test_a_heap_that_is_really_full_still_says_so(classes):
    with tierup.VM(classes, max_heap="32m") as vm:
        leaks, kept = vm.load_class("demo.Leaks"), []
        with pytest.raises(tierup.JavaException, match="OutOfMemoryError"):
            for _ in range(200):
                kept.append(Listener(leaks, 1 << 20))
        kept[0].source.listener.run()
        assert kept[0].calls == 1


@pytest.mark.parametrize(
    "use",
    [
        lambda plugin: plugin.run(),
        lambda plugin: plugin.use(lambda: 1),
        lambda plugin: setattr(plugin, "listener", lambda: plugin),
    ],
    ids=["call", "callback", "cycle"],
)
def test_a_loader_that_python_has_used_is_collected(vm, leaks, use):
    for _ in range(5):
        use(leaks.plugin())
    collect(vm)
    assert leaks.alive() == 0


def test_a_member_keeps_its_class_loaded(vm, leaks):
    twice = type(leaks.plugin()).twice
    runs = vars(type(leaks.plugin()))["runs"]
    collect(vm)
    assert leaks.alive() == 2
    assert (twice(4), runs.__get__(None, object)) == (8, 0)


@pytest.mark.parametrize(
    "start",
    [
        'thread = vm.load_class("java.lang.Thread")(work); thread.setDaemon(True); thread.start()',
        'threading.Thread(target=vm.load_class("java.lang.Thread")(work).run, daemon=True).start()',
    ],
    ids=["java-thread", "python-thread"],
)
def test_python_exits_while_a_daemon_is_in_a_callback(start):
    script = f"""
import threading, time, tierup
vm, entered = tierup.VM(), threading.Event()
def work():
    entered.set()
    while True: time.sleep(0.0001)
{start}
entered.wait()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
