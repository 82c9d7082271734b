"""Calls, overloads, and the values that cross in both directions."""

import array
import math
import pickle
import pydoc
import sys
from collections import abc
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import tierup


@pytest.fixture
def vm(stressed_vm):
    return stressed_vm


@pytest.fixture
def values(vm):
    return vm.load_class("demo.Values")


def test_primitives_come_back_as_they_went(values):
    cases = {
        "flag": [True, False],
        "tiny": [-128, 127],
        "letter": ["é", "\ud800"],
        "whole": [-(2**31), 2**31 - 1],
        "wide": [-(2**63), 2**63 - 1],
        "single": [0.5, math.inf],
        "real": [5e-324, -math.inf],
        "any": [None, True, 1, 2**40, 1.5, "x"],
    }
    for name, examples in cases.items():
        results = [getattr(values, name)(example) for example in examples]
        assert [(type(result), result) for result in results] == [(type(example), example) for example in examples]
    assert (values.boxed(5), values.boxed(None)) == (5, None)
    assert values.many(1, 2.5, 3, 4.5, "e", 6, 7, 8, 9) == "1 2.5 3 4.5 e 6 7 8 9.0"


def test_any_string_survives(vm, values):
    for text in "", "a\0b", "ÿ", "\ufeffmark", "😀", "lone \udc00 and \ud800", "x" * 100_000:
        assert values.text(text) == text
    assert vm.load_class("java.lang.String").length("😀") == 2


def test_integers_that_do_not_fit(values):
    for name, number in ("tiny", 128), ("whole", 2**31), ("wide", 2**63), ("any", 2**64), ("single", 1e39):
        with pytest.raises(OverflowError, match=name):
            getattr(values, name)(number)
    assert int(values.big(-(10**40))) == -(10**40) + 1


def test_overloads_resolve_as_in_java(vm, values):
    builder = vm.load_class("java.lang.StringBuilder")()
    arguments = [1, 2**31, 1.0, True, "c", builder, values(), b"x", [1], {1: 2}, {1}, np.int64(3), np.True_]
    expected = "int long double boolean String CharSequence Object byte[] List Map Object int boolean"
    assert [values.pick(argument) for argument in arguments] == expected.split()
    assert values.pick(vm.load_class("java.lang.Long")(1)) == "Object"
    assert values.pick(1, 2**40) == "int, long"
    assert values.pick("a", 2, 3) == "Object, 2 more"
    with pytest.raises(TypeError, match=r"(?s)ambiguous.*pick\(int, long\).*pick\(long, int\)"):
        values.pick(1, 1)


def test_a_remembered_choice_serves_only_arguments_of_its_kind(vm, values):
    for _ in range(2):
        assert [values.pick(argument) for argument in (1, 2**31, "c", values())] == ["int", "long", "String", "Object"]
        assert values.tiny(1) == 1
        with pytest.raises(OverflowError):
            values.tiny(128)


def test_variable_arguments(vm):
    string, arrays = vm.load_class("java.lang.String"), vm.load_class("java.util.Arrays")
    assert string.format("plain") == "plain"
    assert string.format("%d %s", 1, "a") == "1 a"
    assert list(arrays.asList(1, 2)) == list(arrays.asList([1, 2])) == [1, 2]
    assert arrays.toString([1, 2**40]) == "[1, 1099511627776]"


def test_wrong_arguments_list_the_candidates(vm, values):
    with pytest.raises(TypeError, match=r"Values.whole\(str\) matches none of:\n +static int whole\(int\)"):
        values.whole("1")
    for arguments in (), (True,), (None,), (1.0,), (1, 2):
        with pytest.raises(TypeError):
            values.whole(*arguments)
    with pytest.raises(TypeError, match=r"list\[object\]"):
        values.any([object()])
    with pytest.raises(TypeError, match="abstract"):
        vm.load_class("java.util.List")()
    endless = []
    endless.append(endless)
    with pytest.raises(RecursionError):
        values.any(endless)


def test_wrong_member_names_list_the_closest(values, capsys):
    with pytest.raises(AttributeError, match=r"demo.Values has no public member 'wholle' \(the closest: whole"):
        values.wholle(1)
    with pytest.raises(AttributeError, match="'Values' object has no attribute 'sise'") as caught:
        values().sise()
    sys.__excepthook__(caught.type, caught.value, caught.tb)
    assert "Did you mean: 'size'?" in capsys.readouterr().err


def test_fields(values):
    instance = values(3)
    instance.small += 1
    values.label = "second"
    assert (instance.small, values.LIMIT, instance.label) == (4, 7, "second")
    assert instance.size() == 42
    for owner, name, value, error in [
        (values, "LIMIT", 8, AttributeError),
        (values, "lable", "x", AttributeError),
        (values, "small", 1, AttributeError),
        (instance, "smal", 1, AttributeError),
        (instance, "small", "x", TypeError),
        (instance, "small", 2**15, OverflowError),
    ]:
        with pytest.raises(error):
            setattr(owner, name, value)


def test_nested_classes_enums_and_records(vm, values):
    assert values.Point is vm.load_class("demo.Values.Point") is vm.load_class("demo.Values$Point")
    assert values.Colour.valueOf("RED") == values.Colour.RED < values.Colour.GREEN
    assert {values.Point(1, 2): "found"}[values.Point(1, 2)] == "found"
    assert values.Point(1, 2) != object()
    assert str(values.Point(1, 2)) == "Point[x=1, y=2]"
    assert values.Shown().inherited() == "inherited"
    assert values().in_() == "keyword"
    with values.Resource() as resource:
        assert not resource.closed
    assert resource.closed


def test_classes_and_instances(vm, values):
    items = vm.load_class("java.util.ArrayList")()
    assert isinstance(items, vm.load_class("java.util.Collection"))
    assert isinstance(items, tierup.JavaObject)
    assert isinstance(items, abc.Sequence)
    assert not isinstance(items, values)
    assert not isinstance([], values)
    assert values.any(values) == values.class_
    assert {"pick", "LIMIT", "Point", "hashCode"} <= set(dir(values)) - {"secret"}
    assert "static int whole(int)" in pydoc.render_doc(values, renderer=pydoc.plaintext)


def test_collections(vm, values):
    assert [values.typeOf(it).split(".")[-1] for it in ((), frozenset(), {}, range(2))] == [
        "ArrayList",
        "LinkedHashSet",
        "LinkedHashMap",
        "ArrayList",
    ]
    items = values.any(["a", None, [1]])
    items[1] = "b"
    del items[0]
    items.append(5)
    assert (len(items), items[0], items[-1], items[1:2], "b" in items) == (3, "b", 5, [[1]], True)
    with pytest.raises(IndexError):
        items[3]
    table = values.any({"a": 1, "n": None})
    table["b"] = 2
    del table["a"]
    assert dict(table) == dict(table.items()) == {"n": None, "b": 2}
    with pytest.raises(KeyError):
        table["a"]
    assert list(vm.load_class("java.util.stream.IntStream").range(0, 3)) == [0, 1, 2]
    assert values.name(Path("a/b.txt")) == "b.txt"


def test_a_collection_becomes_the_kind_that_is_asked_for(vm, values):
    collections = vm.load_class("java.util.Collections")
    assert list(collections.unmodifiableSet([2, 1, 2])) == [2, 1]
    assert list(collections.unmodifiableList({3})) == list(collections.unmodifiableList({"a": 3}.values())) == [3]
    assert collections.asLifoQueue([4]).peek() == 4
    assert str(values.any(Decimal("1.50")).negate()) == "-1.50"


def test_what_java_has_no_counterpart_for_is_refused(values):
    with pytest.raises(TypeError, match="a Java method takes no keyword arguments"):
        values.whole(value=1)


def test_sequences_and_buffers_become_arrays(values):
    numbers = np.arange(6.0)
    for given in (
        [0, 1, 2, 3, 4, 5],
        range(6),
        numbers,
        numbers[::-1],
        numbers.astype(">f8"),
        array.array("i", range(6)),
    ):
        assert values.sum(given) == 15
    assert values.corner(np.arange(6).reshape(2, 3)) == values.corner([[1], [5]]) == 5
    assert bytes(values.any(b"\0\xff")) == b"\0\xff"
    with pytest.raises(OverflowError):
        values.corner(np.array([[2**40]]))


def test_arrays(vm):
    numbers = vm.array("int", [1, 2, 3])
    numbers[-1] = 9
    numbers[:2] = 7, 8
    assert (len(numbers), list(numbers), numbers[::-1], str(numbers)) == (3, [7, 8, 9], [9, 8, 7], "[7, 8, 9]")
    assert list(vm.array("java.lang.String", 2)) == [None, None]
    assert list(vm.array("long[]", [[1], [2, 3]])[1]) == [2, 3]
    assert list(vm.array(vm.load_class("java.lang.Object"), iter("ab"))) == ["a", "b"]
    with pytest.raises(IndexError):
        numbers[3]
    with pytest.raises(TypeError):
        numbers[0] = "x"
    with pytest.raises(ValueError, match="length"):
        vm.array("int", -1)


@pytest.mark.parametrize("length", [3, 200_000])
def test_a_view_shares_its_array_across_collections_and_close(vm, values, length):
    view = np.asarray(vm.array("double", length))
    values.keep(view)
    vm.gc()
    view[1] = 2.5
    values.kept[2] = 4.0
    assert values.sum(values.kept) == view.sum() == 6.5
    vm.close()
    view[0] = 1
    assert view.sum() == 7.5


def test_an_old_array_can_be_viewed(vm):
    numbers = vm.array("short", [1, 2])
    vm.gc()
    memoryview(numbers)[0] = 5
    vm.gc()
    assert list(numbers) == [5, 2]


def test_buffer_shares_memory_while_java_has_it(vm, values):
    data = bytearray(4)
    buffer = vm.buffer(data)
    values.fill(buffer)
    assert data == b"\x09" * 4
    tail = buffer.slice(2, 2)
    del buffer
    vm.gc()
    with pytest.raises(BufferError):
        data.append(0)
    del tail
    vm.gc()
    data.append(0)
    assert vm.buffer(b"fixed").isReadOnly()
    with pytest.raises(ValueError, match="contiguous"):
        vm.buffer(np.arange(4)[::2])


def test_exceptions_keep_their_causes(vm, values):
    with pytest.raises(tierup.JavaException) as caught:
        values.fail()
    error = caught.value
    assert error.throwable.getCause().getMessage() == "inner"
    vm.close()
    assert (error.class_name, error.message) == ("java.lang.IllegalStateException", "outer")
    assert str(error.__cause__) == "java.io.IOException: inner"
    assert repr(error) == "JavaException('java.lang.IllegalStateException', 'outer')"
    assert "at demo.Values.fail(Values.java:" in error.stack_trace
    assert pickle.loads(pickle.dumps(error)).stack_trace == error.stack_trace


def test_methods_by_name(vm, values):
    for name in "demo.Values.secret", "demo.Values.secret(I)I", "Ldemo/Values;->secret(I)I":
        assert vm.method(name)(1) == 2
        assert vm.method(name) == vm.method("demo.Values.secret")
    assert vm.method("demo.Values.pick(C)Ljava/lang/String;")("c") == "char"
    assert vm.method("demo.Values.size")(vm.method("demo.Values.<init>()V")()) == 42
    with pytest.raises(TypeError):
        vm.method("demo.Values.size")(None)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("demo.Values.pick", r"(?s)ambiguous.*pick\(J\)"),
        ("demo.Values.secert", r"secret\(I\)I"),
        ("demo.Values.secret(J)I", r"secret\(I\)I"),
        ("demo.Valuse.secret", "did you mean demo.Values"),
        ("ArrayList.size", "did you mean java.util.ArrayList"),
        ("secret", "name its class"),
    ],
)
def test_wrong_names_list_the_candidates(vm, name, hint):
    with pytest.raises(LookupError, match=hint):
        vm.method(name)
