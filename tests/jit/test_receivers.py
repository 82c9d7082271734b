"""Calls with several receivers, and some small passes: each shows in a listing, and not with its pass off."""

import re
from pathlib import Path

import pytest

import tierup
from benches import cache
from support.subjects import call, reasons

OPTIONS = tierup.JitOptions(warmup_threshold=0, compile_threshold=30_000, background=False)


@pytest.fixture
def vm():
    with tierup.VM(cache.classes([Path(__file__).parent.parent / "java" / "Dispatched.java"]), jit=OPTIONS) as vm:
        yield vm


def with_and_without(vm, method, stage, name):
    with_it = method.disassemble(stage)
    vm.jit.options = OPTIONS.replace(disabled_passes=[name])
    without = method.disassemble(stage)
    vm.jit.options = OPTIONS
    return with_it, without


def test_classes_that_inherit_a_method_share_a_test_that_holds_for_others(vm):
    java, pick = vm.load_class("Dispatched"), vm.method("Dispatched.pick")
    assert [call(pick, 50, java.HEIRS, index) for index in range(3)] == [1, 1, 1]
    shared, apart = with_and_without(vm, pick, "ir", "method-tests")
    assert (shared.count("Entry("), shared.count("exactly")) == (1, 0)
    assert (apart.count("Entry("), apart.count("exactly")) == (0, 3)

    assert pick.compile()
    assert (pick(java.UNSEEN, 0), reasons(vm, "deoptimize")) == (1, [])
    assert (pick([java.OWN], 0), reasons(vm, "deoptimize")) == (5, ["unexpected-type"])


def test_a_frequent_call_tests_for_more_classes_than_its_profile_has_rows(vm):
    many = vm.method("Dispatched.many")
    assert [call(many, 50, index) for index in range(7)] == list(range(7))
    tested, untested = with_and_without(vm, many, "ir", "receiver-tests")
    assert (tested.count("exactly"), untested.count("exactly")) == (7, 0)
    assert many.compile()
    assert ([many(index) for index in range(7)], many.tier) == (list(range(7)), "optimized")


def test_a_short_list_that_is_copied_is_never_allocated(vm):
    short_list = vm.method("Dispatched.shortList")
    assert call(short_list, 200, 1000) == 1000
    written_out, copied = with_and_without(vm, short_list, "ir", "short-copies")
    assert "NewArray" not in written_out
    assert "NewArray" in copied


def test_a_base_class_clones_its_few_subclasses_inline_and_a_later_one_all_the_same(vm):
    copied, copy = vm.method("Dispatched.copied"), vm.method("Dispatched$Page.copy")
    assert [call(copied, 50, index) for index in range(2)] == [6, 8]
    assert copy.disassemble("ir").count("New ") == 2
    with copied.pinned():
        assert copy.compile()
        assert [copied(0), copied(1)] == [6, 8]
        vm.load_class("Dispatched").addLater()
        assert (copied(0), copy.tier) == (10, "optimized")


def test_a_condition_that_is_tested_twice_is_one_branch(vm):
    twice = vm.method("Dispatched.twice")
    assert [call(twice, 50, n) for n in (70, -70)] == [29, -1]
    assert [it.count("Branch") for it in with_and_without(vm, twice, "ir", "thread-jumps")] == [1, 2]
    assert twice.compile()
    assert ([twice(70), twice(0)], twice.tier) == ([29, -1], "optimized")


def test_a_loop_looks_up_its_thread_once_unless_it_makes_a_call(vm):
    def is_before_the_loop(listing):
        return listing.index("CurrentThread") < listing.index(": loop from")

    ids, between_yields = vm.method("Dispatched.ids"), vm.method("Dispatched.idsBetweenYields")
    assert call(ids, 50, 100) == call(between_yields, 50, 100) == 100 * ids(1)
    assert [is_before_the_loop(it) for it in with_and_without(vm, ids, "ir", "hoist")] == [True, False]
    assert not is_before_the_loop(between_yields.disassemble("ir"))


def test_cards_are_tested_once_the_program_has_started_a_thread(vm):
    def tests_a_card(listing):
        return re.search(r"= load\.i8 ", listing) is not None

    keep = vm.method("Dispatched.keep")
    call(keep, 200, "text")
    assert not tests_a_card(keep.disassemble("clif"))
    vm.load_class("Dispatched").startThread()
    assert [tests_a_card(it) for it in with_and_without(vm, keep, "clif", "card-tests")] == [True, False]
