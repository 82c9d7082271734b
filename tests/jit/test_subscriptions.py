"""Live events, and what events say."""

import os
import threading
import time

import pytest

import tierup
from support import subjects
from support.isolation import isolated
from support.subjects import call, events


@pytest.mark.parametrize("background", [False, True])
def test_a_slow_subscriber_gets_every_event_in_order(start, background):
    vm, seen = start(background=background, threads=2, max_capacity="16k"), []
    vm.jit.subscribe(lambda event: (time.sleep(0.001), seen.append(event)))
    assert vm.method("Subject.add").compile()  # in the background, profiles may fill the cache before any code comes
    vm.method("Many.run")(2, 50)
    vm.jit.wait()
    assert {"profile", "compile", "collect"} <= {event.kind for event in seen}
    assert [(event, event.time) for event in seen] == [(event, event.time) for event in vm.jit.events()]


def test_none_is_dropped_when_the_log_overflows(vm):
    seen, is_released = [], threading.Event()
    vm.jit.subscribe(lambda event: (is_released.wait(), seen.append(event.kind)))
    for _ in range(70_000):
        vm.code_cache.collect()
    is_released.set()
    vm.jit.wait()
    assert vm.jit.stats().events_dropped > 0
    assert seen == ["collect"] * 70_000


def test_events_arrive_unasked(vm):
    is_compiled = threading.Event()
    vm.jit.subscribe(lambda event: event.kind == "compile" and is_compiled.set())
    call(vm.method("Subject.other"), 30, 1)
    assert is_compiled.wait(60)


def test_a_subscriber_gets_the_events_of_its_own_time(vm):
    threads, outer, inner = threading.active_count(), [], []
    add, other, sign, pick = (vm.method(f"Subject.{name}") for name in ("add", "other", "sign", "pick"))
    with vm.jit.subscribe(lambda event: outer.append(event.method)):
        add.compile()
        with vm.jit.subscribe(lambda event: inner.append(event.method)) as handle:
            other.compile()
        sign.compile()
    pick.compile()
    handle.remove()
    vm.jit.wait()
    assert (outer, inner) == (["Subject.add(II)I", "Subject.other(I)I", "Subject.sign(I)I"], ["Subject.other(I)I"])
    assert threading.active_count() == threads
    with pytest.raises(TypeError, match="callable"):
        vm.jit.subscribe(None)


def test_closing_delivers_the_rest(vm):
    other, seen = vm.method("Subject.other"), []
    other(1)  # which initialises its class
    vm.jit.subscribe(lambda event: (time.sleep(0.05), seen.append(event.kind)))
    call(other, 30, 1)
    vm.close()
    assert seen[:2] == ["profile", "compile"]
    with pytest.raises(tierup.ClosedError):
        vm.jit.subscribe(print)


def test_a_subscriber_may_use_the_vm_and_remove_itself(vm):
    other, results = vm.method("Subject.other"), []

    def react(event):
        vm.jit.wait()
        results.append(vm.method("Subject.add")(1, 2))
        vm.method(event.method).deoptimize()
        handle.remove()

    handle = vm.jit.subscribe(react)
    other.compile()
    vm.jit.wait()
    assert (results, other.tier) == ([3], "interpreter")


def test_a_subscriber_may_close_the_vm(vm):
    is_closed = threading.Event()
    other = vm.method("Subject.other")
    may_close = threading.Event()
    vm.jit.subscribe(lambda event: (may_close.wait(), vm.close(), is_closed.set()))
    other.compile()
    may_close.set()
    assert is_closed.wait(60)
    assert vm.closed


def test_a_subscriber_that_raises_stays(vm):
    other, seen = vm.method("Subject.other"), []
    other(1)  # which initialises its class
    vm.jit.subscribe(lambda event: (seen.append(event.kind), 1 / 0))
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError") as caught:
        call(other, 30, 1)
        vm.jit.wait()
    assert (seen, len(caught)) == (["profile", "compile"], 1)


@isolated
def test_both_sides_of_a_fork_go_on():
    vm, seen, is_compiled = tierup.VM(*subjects.classpath()), [], threading.Event()
    vm.jit.subscribe(lambda event: (seen.append(event), event.method == "Subject.sign(I)I" and is_compiled.set()))
    vm.method("Subject.add").compile()
    child = os.fork()
    vm.method("Subject.sign").compile()
    is_right = is_compiled.wait(60) and seen == vm.jit.events()
    if child == 0:
        os._exit(int(not is_right))
    assert (is_right, os.waitpid(child, 0)[1]) == (True, 0)


def test_events_have_addresses_and_compare_without(start):
    def run(vm):
        vm.method("Subject.loop")(100)
        addresses = [entry.address for entry in vm.code_cache.entries()]
        vm.code_cache.collect(full=True)
        assert [event.details["address"] for event in events(vm, "compile") + events(vm, "osr")] == addresses
        assert [event.address for event in events(vm, "evict")] == addresses
        return addresses, vm.jit.events(), [event.details for event in vm.jit.events()]

    (addresses, *first), (other_addresses, *second) = run(start()), run(start())
    assert len({*addresses, *other_addresses}) == 4
    assert first == second
    assert first[1][1] != first[1][1] | {"size": 0}


def test_a_method_of_another_loader_is_found_by_its_name():
    with tierup.VM(jit=tierup.JitOptions(background=False)) as vm:
        url = vm.load_class("java.io.File")(str(subjects.classpath()[0])).toURI().toURL()
        loader = vm.load_class("java.net.URLClassLoader")([url])
        with pytest.raises(LookupError):
            vm.method("Subject.loop")
        subject = loader.loadClass("Subject")
        assert vm.method("Subject.loop")(10_000) == 49_995_000
        assert vm.method(events(vm, "compile", "Subject")[0].method).tier == "optimized"
        assert subject.getClassLoader() == loader


def test_every_name_in_an_event_is_a_method(start):
    vm = start(only=[])
    vm.method("Subject.sidesOnThreads")(1, 100)
    for number in range(30):
        vm.method("Subject.shape")(number % 2).toString()
        vm.load_class("java.util.stream.IntStream").range(0, 30).boxed().toList()
    names = {name for event in vm.jit.events() for name in (event.method, event.details.get("site")) if name}
    assert any("$$Lambda" in name for name in names)
    assert {name: str(vm.method(name)) for name in names} == {name: name for name in names}
    compiled = [entry for entry in vm.code_cache.entries() if entry.valid and not entry.osr]
    assert {vm.method(entry.method).tier for entry in compiled} == {"optimized"}
    with pytest.raises(LookupError, match="no hidden class"):
        vm.method("Subject$$Lambda/0x00000000000fffff.run()V")
