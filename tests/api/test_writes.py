"""Python sees what Java writes to its arguments, and to the arrays that it views."""

import array
import ctypes
import enum
from collections import OrderedDict, deque
from types import MappingProxyType

import numpy as np
import pytest

import tierup


@pytest.fixture
def vm(stressed_vm):
    return stressed_vm


@pytest.fixture
def writers(vm):
    return vm.load_class("demo.Writers")


@pytest.fixture
def arrays(vm):
    return vm.load_class("java.util.Arrays")


@pytest.mark.parametrize("length", [3, 300_001])
def test_buffers(arrays, length):
    for data in bytearray(length), array.array("b", bytes(length)), np.zeros(length, np.uint8):
        arrays.fill(memoryview(data)[1:], -1)
        assert bytes(data) == b"\0" + b"\xff" * (length - 1)
    native = (ctypes.c_int * length)(2, 1)
    arrays.sort(native)
    assert native[-3:] == [0, 1, 2]
    numbers = np.arange(2.0 * length)
    arrays.sort(numbers[::-2])
    assert np.array_equal(numbers[::2], np.arange(0, 2 * length, 2))
    assert np.array_equal(numbers[1::2], np.arange(2 * length - 1, 0, -2))


def test_buffers_of_another_element_type(vm, writers):
    for kind in np.int64, np.uint32, np.int8, ">i4":
        numbers = np.array([1, 2], kind)
        writers.set(numbers, 1, 9)
        assert numbers.tolist() == [1, 9]
    numbers = np.array([2, 4], np.int32)
    writers.halve(numbers)
    vm.load_class("java.util.Collections").reverse(numbers)
    assert numbers.tolist() == [2, 1]
    with pytest.raises(ValueError, match=r"Java wrote 0\.5 .* ndarray cannot hold"):
        writers.halve(numbers[1:])
    with pytest.raises(ValueError, match="Java wrote 300"):
        writers.set(bytearray(1), 0, 300)
    assert numbers.tolist() == [2, 1]


def test_matrices(writers):
    matrix, cube = np.zeros((2, 3)), np.zeros((2, 2, 2), np.int32)
    writers.corner(matrix.T)
    writers.corner(cube)
    assert matrix.tolist() == [[0, 0, 9], [0, 0, 0]]
    assert (cube[1, 0, 1], cube.sum()) == (9, 9)
    writers.swapRows(matrix)
    assert matrix.tolist() == [[0, 0, 0], [0, 0, 9]]
    writers.renew(matrix[::-1], 3)
    assert not matrix.any()
    with pytest.raises(ValueError, match="shape"):
        writers.renew(matrix, 2)


def test_lists_keep_the_elements_that_java_kept(vm, writers, arrays):
    level = enum.IntEnum("Level", "LOW")
    numbers = [level.LOW, np.int64(2), 3]
    writers.set(numbers, 2, 9)
    assert [(type(it), it) for it in numbers] == [(level, 1), (np.int64, 2), (int, 9)]
    pair, path, items = (1, 2), [3], ["a"]
    items += pair, path
    vm.load_class("java.util.Collections").reverse(items)
    assert list(map(id, items[:2])) == [id(path), id(pair)]
    words = ["b", "a"]
    arrays.sort(words)
    assert words == ["a", "b"]


def test_nested_lists(writers):
    first, second = [1.0], np.array([2.0])
    rows = [first, second]
    writers.corner(rows)
    writers.swapRows(rows)
    assert list(map(id, rows)) == [id(second), id(first)]
    assert second[0] == 9
    inner, other = [], []
    writers.grow(([], inner))
    writers.move([inner], other)
    assert inner == ["new"]
    assert other[0] is inner


def test_sets_dicts_and_deques(writers):
    items, queue, repeats = {1, (2, 3)}, deque("ab"), [2, 1, 2]
    writers.swap(items, 1, "one")
    writers.rotate(queue)
    writers.keep(repeats)
    assert (items, queue, repeats) == ({"one", (2, 3)}, deque(["b", "a", "new"]), [2, 1, 2])
    for kind in dict, OrderedDict:
        inner = [1]
        table = kind(moved=1.5, gone=1, list=inner)
        writers.edit(table)
        assert list(table.items()) == [("list", []), ("moved", 1.5), ("new", 1)]
        assert table["list"] is inner


def test_every_way_to_call(vm, writers):
    lists = [[0] for _ in range(5)]
    writers(lists[0])
    writers.each(lists[1], lists[2])
    vm.method("demo.Writers.set")(lists[3], 0, 9)
    with vm.hook("demo.Writers.set", lambda call: call.proceed(lists[4], 0, 9)):
        writers.set(None, 0, 0)
    assert lists == [[9]] * 5


def test_one_object_is_one_copy(writers):
    for numbers in [0], np.zeros(1, np.int32), np.zeros(1, np.uint64):
        assert writers.twice(numbers, numbers)
        assert numbers[0] == 2


def test_writes_before_an_exception_or_a_stop(vm, writers):
    data, log, numbers = bytearray(1), [], [0]
    with pytest.raises(tierup.JavaException, match="IllegalStateException"):
        writers.fail(data, log)
    with pytest.raises(tierup.BudgetExceeded), vm.budget(steps=1000):
        writers.spin(numbers)
    assert (data, log, numbers) == (b"\1", ["failed"], [9])


def test_read_only_arguments_are_left_alone(writers, arrays):
    text, matrix, table = bytes(2), np.zeros((1, 1)), {"gone": 1}
    matrix.flags.writeable = False
    arrays.fill(text, 1)
    arrays.fill(matrix[0], 1.0)
    writers.corner(matrix)
    writers.edit(MappingProxyType(table))
    assert (list(text), matrix.tolist(), table) == ([0, 0], [[0]], {"gone": 1})


@pytest.mark.parametrize("length", [100, 1_000_000])
@pytest.mark.parametrize(("start", "end"), [(0, 0), (10, 50), (60, 90)])
def test_what_python_writes_meanwhile_stays(writers, length, start, end):
    data, expected = bytearray(length), bytearray(length)

    def write(target=data):
        target[50:60], target[-1] = b"\2" * 10, 3

    writers.around(data, start, end, write)
    write(expected)
    expected[start:end] = b"\1" * (end - start)
    assert data == expected


@pytest.mark.parametrize("age", [0, 1, 2], ids=["new", "survivor", "old"])
def test_many_views_cost_few_collections(classes, age):
    with tierup.VM(classes, stress=["verify"]) as vm:
        rows = vm.load_class("demo.Writers").rows(10_000)
        if age == 1:
            vm.load_class("java.util.Objects").isNull(bytes(4 << 20))  # So large a copy starts with a young collection.
        if age == 2:
            vm.gc()
        before = vm.heap_stats().collections
        views = [np.asarray(row) for row in rows]
        assert vm.heap_stats().collections - before <= 4
        vm.gc()
        for view in views:
            view[1] = view[0]
        assert [row[1] for row in rows] == list(range(10_000))


def test_views_of_new_arrays_cost_no_collection_each(classes):
    with tierup.VM(classes) as vm:
        before = vm.heap_stats().collections
        assert sum(np.asarray(vm.array("long", [number] * 3)).sum() for number in range(2000)) == 3 * sum(range(2000))
        assert sum(len(memoryview(vm.array("byte", 20_000))) for _ in range(5000)) == 100_000_000
        assert vm.heap_stats().collections - before < 100


def test_views_come_and_go_between_collections(vm, writers):
    kept, views = vm.load_class("java.util.ArrayList")(), {}
    for number in range(400):
        kept.add(writers.rows(20)[1])
        views[number] = np.asarray(kept[number])
        views[number][1] = number
        views.pop(number * 7 % (number + 1), None)
        if number % 50 == 0:
            vm.gc()
    for view in views.values():
        view[2] = 5
    assert [row[:3] for row in kept] == [[1, number, 5 * (number in views)] for number in range(400)]
