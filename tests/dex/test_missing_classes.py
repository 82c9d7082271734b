"""Reflection on DEX classes that mention missing ones resolves only what it is asked for."""

import pytest

import tierup
from support import dex
from support.isolation import throws


@pytest.fixture
def vm():
    with tierup.VM(dex.BUILT / "smali.dex") as vm:
        yield vm


def test_one_member_is_found_past_the_others(vm):
    partial, integer = vm.load_class("Partial").class_, vm.load_class("java.lang.Integer").TYPE
    for method in partial.getMethod("draw", integer), partial.getDeclaredMethod("draw", integer):
        assert method.invoke(None, 5) == 5
        assert [it.getName() for it in method.getExceptionTypes()] == ["java.io.IOException"]
    assert partial.getField("size").get(None) == partial.getDeclaredField("size").get(None) == 3
    assert partial.getConstructor().newInstance().getClass() == partial
    with throws("NoSuchMethodException"):
        partial.getMethod("draw")


def test_what_needs_the_missing_class_names_it_until_it_is_there(vm):
    partial = vm.load_class("Partial").class_
    queries = [
        partial.getDeclaredMethods,
        partial.getDeclaredFields,
        partial.getFields,
        lambda: partial.getField("canvas"),
        lambda: partial.getDeclaredField("canvas"),
        lambda: partial.getMethod("canvas"),
        lambda: partial.getDeclaredMethod("canvas"),
    ]
    assert len(partial.getConstructors()) == 1
    for query in queries:
        with throws(r"NoClassDefFoundError: android/graphics/Canvas .*vm\.stub"):
            query()
    vm.stub("android.graphics.Canvas", type("Canvas", (), {}))
    assert [len(query()) for query in queries[:3]] == [3, 2, 2]
    assert [query().getName() for query in queries[3:]] == ["canvas"] * 4
    assert len(partial.getConstructors()) == 2


def test_python_is_told_which_parent_is_missing(vm):
    with throws(r"NoClassDefFoundError: library/Gone"):
        vm.load_class("Orphan")
    vm.stub("library.Gone", type("Gone", (), {}))
    assert vm.load_class("Orphan").class_.getSuperclass().getName() == "library.Gone"
