"""Growth, the three policies, lookup, and class unloading."""

import os
import threading
import time
from itertools import pairwise
from pathlib import Path

import pytest

from benches import cache
from support.maps import kernel_names_mappings, mapping_at, mappings
from support.subjects import call, compile_waiter, events, many, reasons

KB, MB = 1 << 10, 1 << 20


def steps(vm):
    """Return the collections and growths so far, each of the latter as its new capacity."""
    return [event.details.get("capacity", "collect") for event in vm.jit.events() if event.kind in ("collect", "grow")]


def heat(vm, indexes):
    for index in indexes:
        call(many(vm, index), 3, index)


def test_capacity_doubles_and_then_grows_by_a_megabyte(start):
    vm = start(collection="off", initial_capacity="64k", max_capacity="3584k")
    assert vm.code_cache.capacity == 64 * KB
    while not reasons(vm, "refuse", "Many"):
        vm.method("Many.run")(30, 4)
        vm.jit.deoptimize_all()
    assert steps(vm) == [128 * KB, 256 * KB, 512 * KB, MB, 2 * MB, 3 * MB, 3584 * KB]
    stats = vm.code_cache.stats()
    assert 0.9 * stats.capacity < 2 * max(stats.code_bytes, stats.data_bytes) <= stats.capacity == stats.max_capacity


def test_flush_alternates_collecting_and_growing(start):
    vm = start(collection="flush", initial_capacity="8k", max_capacity="32k")
    heat(vm, range(400))
    assert steps(vm)[:6] == ["collect", 16 * KB, "collect", 32 * KB, "collect", "collect"]
    first = many(vm, 0)
    assert (first.tier, first.hotness, first.profile, many(vm, 399).tier) == ("interpreter", 0, None, "optimized")
    assert vm.code_cache.stats().evictions == len(events(vm, "evict")) > 200


def test_aging_frees_only_garbage_while_it_can_grow(start):
    vm = start(initial_capacity="8k", max_capacity="1m")
    loop, add = vm.method("Subject.loop"), vm.method("Subject.add")
    loop(100)
    add.compile()
    add.deoptimize()
    assert [(entry.osr, entry.valid) for entry in vm.code_cache.entries()] == [
        (False, True),
        (True, True),
        (False, False),
    ]
    heat(vm, range(60))
    assert steps(vm)[:4] == ["collect", 16 * KB, "collect", 32 * KB]
    assert all(entry.valid and not entry.osr for entry in vm.code_cache.entries() if entry.method.startswith("Subject"))
    assert set(reasons(vm, "evict")) == {"osr"}
    assert (loop.tier, many(vm, 0).tier) == ("optimized", "optimized")


def test_aging_at_the_maximum_evicts_what_is_not_called(start):
    vm = start(initial_capacity="32k", max_capacity="32k")
    add, other = vm.method("Subject.add"), vm.method("Subject.other")
    assert add.compile() and other.compile()
    for index in range(400):
        heat(vm, [index])
        assert add(index, 1) == index + 1
    assert (add.tier, other.tier, other.hotness) == ("optimized", "interpreter", 0)
    assert (reasons(vm, None, "Subject.add"), reasons(vm, "evict", "Subject.other")) == (["requested"], ["aged"])


def test_a_full_cache_refuses_and_resumes_when_there_is_room(start):
    vm = start(collection="off", max_capacity="16k")
    heat(vm, range(100))
    last = many(vm, 99)
    assert (last.tier, steps(vm)) == ("interpreter", [])
    assert "the code cache is full" in last.explain()
    vm.code_cache.collect(full=True)
    heat(vm, [99])
    assert last.tier == "optimized"


def test_a_method_larger_than_the_cache_stays_interpreted(start, tmp_path):
    terms = "".join(f"x = x * {2 * i + 3} ^ x >>> {i % 13 + 1};" for i in range(1000))
    (tmp_path / "SubjectOfSize.java").write_text(
        f"class SubjectOfSize {{ static int mix(int x) {{ {terms} return x; }} }}"
    )
    cache.javac([tmp_path / "SubjectOfSize.java"], tmp_path)
    vm = start(max_capacity="8k")
    vm.add_classpath(tmp_path)
    mix = vm.method("SubjectOfSize.mix")
    assert mix(1) == call(mix, 100, 1)
    assert reasons(vm, "refuse", "SubjectOfSize.mix")[-1] == "larger-than-cache"


@pytest.mark.parametrize("policy", ["flush", "aging"])
def test_thrashing_backs_off_and_a_late_method_is_still_compiled(start, policy):
    thresholds = {"warmup_threshold": None, "compile_threshold": None, "sample_batch": None}
    vm = start(collection=policy, max_capacity="64k", **thresholds)
    assert vm.method("Many.run")(30, 2000) == start(enabled=False).method("Many.run")(30, 2000)
    assert 0 < vm.jit.stats().compiled < 500
    vm.method("Many.runLate")(1_000_000)
    assert [event.details["inlined"] for event in events(vm, "osr", "Many.runLate")] == [1]


def test_a_compiler_thread_makes_room_for_a_profile(start):
    vm = start(background=True, enabled=False, profiling=True, initial_capacity="8k")
    with vm.jit.paused():
        heat(vm, range(100))
        assert (many(vm, 99).profile, steps(vm)) == (None, [])
    vm.jit.wait()
    assert many(vm, 99).profile is not None


def test_code_on_another_threads_stack_survives_until_it_returns(vm):
    subject, inside, add = vm.load_class("Subject"), vm.method("Subject.waitInside"), vm.method("Subject.add")
    assert compile_waiter(vm) and add.compile()
    subject.startWaiter()
    vm.code_cache.collect(full=True)
    [entry] = vm.code_cache.entries()
    assert (entry.method, inside.tier, add.tier) == ("Subject.waitInside(I)I", "optimized", "interpreter")
    assert subject.finishWaiter() == 41
    vm.code_cache.collect(full=True)
    stats = vm.code_cache.stats()
    assert (vm.code_cache.lookup(entry.address), stats.methods, stats.code_bytes, stats.data_bytes) == (None, 0, 0, 0)


def test_lookup_finds_the_owner_of_every_byte(vm):
    heat(vm, range(20))
    cache, entries = vm.code_cache, vm.code_cache.entries()
    assert len(entries) == cache.stats().methods >= 20
    assert all(low.address + low.size < high.address for low, high in pairwise(entries))
    for entry in entries:
        assert cache.lookup(entry.address) == cache.lookup(entry.address + entry.size - 1) == entry
        assert cache.lookup(entry.address - 1) is cache.lookup(entry.address + entry.size) is None
        assert entry.address in cache
    assert all(cache.lookup(address) is None and address not in cache for address in (0, -1, id(vm), 1 << 70))


def test_code_is_never_writable_where_it_runs(vm):
    vm.method("Subject.add").compile()
    views = {mapping.permissions for mapping in mappings() if mapping.permissions.endswith("s")}
    assert {"r-xs", "rw-s"} <= views
    assert not any("w" in view and "x" in view for view in views)


@pytest.mark.skipif(not kernel_names_mappings(), reason="this kernel has no names for anonymous memory")
def test_the_mappings_have_names(vm):
    vm.method("Subject.add").compile()
    [entry] = vm.code_cache.entries()
    assert mapping_at(entry.address).name == "[anon_shmem:tierup-jit-code]"
    assert {"[anon_shmem:tierup-jit-code-writable]", "[anon:tierup-jit-data]"} <= {it.name for it in mappings()}


def test_holes_show_as_free_blocks(vm):
    empty = vm.code_cache.stats()
    assert empty.free_blocks == 1
    assert empty.capacity // 2 - 256 < empty.largest_free_block < empty.capacity // 2
    methods = [vm.method(f"Many.m{number}") for number in range(7)]
    assert all(method.compile() for method in methods)
    packed = vm.code_cache.stats()
    assert (packed.free_blocks, packed.largest_free_block) == (1, empty.largest_free_block - packed.code_bytes)
    for number in 1, 3, 4:
        methods[number].deoptimize()
    vm.code_cache.collect()
    holed = vm.code_cache.stats()
    assert (holed.free_blocks, holed.largest_free_block) == (3, packed.largest_free_block)


def test_stress_collects_often_and_repeatably(start):
    def run():
        vm = start(stress=["code-cache"])
        assert vm.method("Many.run")(1, 50) == expected
        return vm.jit.events()

    expected = start(enabled=False).method("Many.run")(1, 50)
    first = run()
    assert sum(event.kind == "evict" for event in first) > 10
    assert first == run()


def test_unloading_frees_code_profiles_and_rows_and_invalidates_callers(start):
    vm = start(only=["*Plugin*"])
    subject, caller = vm.load_class("Subject"), vm.method("Subject.callPlugin")
    subject.loadPlugin()
    assert call(caller, 30, 1) == 8
    compiled = len(vm.code_cache.entries())
    vm.gc()
    assert (caller.tier, caller.profile.calls[0].receivers.keys()) == ("optimized", {"Subject$Plugin"})
    assert "applyAsInt(I)I: inlined" in caller.explain()

    subject.dropPlugin()
    vm.gc()
    assert (caller.tier, caller.profile.calls[0].receivers, vm.code_cache.entries()) == ("interpreter", {}, [])
    assert reasons(vm, "invalidate") == ["unloaded"] * compiled
    left = vm.code_cache.stats().data_bytes
    subject.churn(10, 30)
    vm.gc()
    assert vm.code_cache.stats().data_bytes == left


def test_ten_thousand_class_loaders_keep_memory_flat(start):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    vm = start(only=["*Plugin*"])
    churn = vm.method("Subject.churn")
    # The ring of events fills first.
    while not vm.jit.stats().events_dropped:
        churn(5000, 25)
    before, compiled = resident(), vm.jit.stats().compiled
    assert churn(10_000, 25) == 7 * 25 * 10_000
    assert vm.jit.stats().compiled >= compiled + 10_000
    assert resident() - before < 8 * MB
    assert len(vm.jit.events()) == 65_536


@pytest.mark.parametrize("policy", ["flush", "aging"])
def test_four_threads_compile_run_evict_and_unload(start, policy):
    """TIERUP_SOAK_SECONDS makes this run for longer."""
    expected = start(enabled=False).method("Many.run")(2, 10)
    vm = start(collection=policy, only=None, background=True, threads=2, initial_capacity="8k", max_capacity="256k")
    deadline = time.monotonic() + float(os.environ.get("TIERUP_SOAK_SECONDS", 2))
    disturbances = [vm.gc, vm.code_cache.collect, vm.jit.deoptimize_all, lambda: vm.code_cache.collect(full=True)]
    answers = []

    def work(disturb):
        while time.monotonic() < deadline or not reasons(vm, "invalidate").count("unloaded"):
            answers.append((vm.method("Many.run")(2, 10), vm.method("Subject.churn")(5, 3000)))
            vm.jit.wait()
            disturb()

    threads = [threading.Thread(target=work, args=[disturb]) for disturb in disturbances]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert set(answers) == {(expected, 7 * 5 * 3000)}
    assert vm.code_cache.stats().evictions > 0
