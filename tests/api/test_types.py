"""Values keep their Java types: boxes, the keys of lookups, and the elements of generic types."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import tierup

KINDS = ["Long", "Short", "Byte", "Float", "Character"]
PLAIN = [7, 7, 7, float(np.float32(0.1)), "c"]
SPELLED = [7, 7, 7, 0.1, "c"]


@pytest.fixture
def vm(stressed_vm):
    return stressed_vm


@pytest.fixture
def typed(vm):
    return vm.load_class("demo.Typed")


def test_a_box_goes_back_as_it_came(vm, typed):
    boxes = list(typed.boxes())
    assert [typed.kinds(box) for box in boxes] == KINDS
    assert [typed.kinds(typed.through(lambda it: [it], box)) for box in boxes] == [f"[{kind}]" for kind in KINDS]
    assert [typed.kinds(box) for box in copy.deepcopy(boxes)] == KINDS
    assert typed.kinds(typed.boxed) == "Short"
    with vm.hook("demo.Typed.hide", lambda call: [*call.args]):
        assert typed.kinds(typed.hide(boxes[2])) == "[Byte]"
    assert typed.kinds(boxes[1] + 1) == typed.kinds(type(boxes[1])(2**20)) == "Integer"
    assert type(vm.load_class("java.lang.Long").parseLong("7")) is int


def test_a_box_is_a_plain_value_to_python(typed):
    for box, plain in zip(typed.boxes(), PLAIN, strict=True):
        assert isinstance(box, type(plain))
        for view in repr, str, hash, json.dumps, "{:>5}".format, lambda it: np.array([it]).dtype:
            assert view(box) == view(plain)
        restored = pickle.loads(pickle.dumps(box))
        assert (type(restored), restored) == (type(plain), plain)


def test_a_box_goes_wherever_its_plain_value_would(vm, typed):
    long, short, byte, single, letter = typed.boxes()
    values = vm.load_class("demo.Values")
    for _ in range(2):
        assert [typed.pick(box) for box in typed.boxes()] == ["long", "int", "int", "float", "char"]
    assert (values.whole(long), values.tiny(long), values.boxed(long), values.real(single)) == (7, 7, 7, single)
    assert values.text(letter) == str(vm.load_class("java.lang.StringBuilder")(letter)) == "c"
    assert typed.both(long, 1) == typed.both(short, 1) == "long"
    assert vm.load_class("java.util.Arrays").toString([byte, 300]) == "[7, 300]"
    assert len(vm.array("int", long)) == 7


def test_removing_a_box_from_a_list_takes_it_for_an_element(vm, typed):
    for box in typed.boxes()[:3]:
        items = vm.load_class("java.util.ArrayList")([box, *"abcdefgh"])
        assert items.remove(box) is True
        del items[box]
        assert list(items) == list("abcdefg")


@pytest.mark.parametrize("name", ["HashMap", "TreeMap", "concurrent.ConcurrentSkipListMap", "Hashtable"])
def test_a_map_finds_a_key_that_python_spells_the_same(vm, typed, name):
    for box, key, kind in zip(typed.boxes(), SPELLED, KINDS, strict=True):
        table = vm.load_class(f"java.util.{name}")({box: box})
        assert key in table
        assert table.containsValue(key)
        assert table[key] == table.get(key) == table.getOrDefault(key, 0) == box
        assert vm.load_class("java.util.Collections").unmodifiableMap(table)[key] == box
        assert not any(absent in table for absent in (8, 300, 2**40, 2**70, 0.3, 0.1 + 1e-12, "d", "long"))
        table[key] = "one"
        table.putAll({key: "two"})
        table[{7: 8, 0.1: 0.5, "c": "d"}[key]] = "other"
        assert typed.kinds(table) == f"{{{kind}=String {kind}=String}}"
        del table[key]
        with pytest.raises(KeyError):
            table[key]


@pytest.mark.parametrize("name", ["HashSet", "TreeSet", "ArrayList", "ArrayDeque", "PriorityQueue"])
def test_a_collection_finds_an_element_that_python_spells_the_same(vm, typed, name):
    for box, key in zip(typed.boxes(), SPELLED, strict=True):
        items = vm.load_class(f"java.util.{name}")()
        items.add(box)
        assert key in items
        assert items.containsAll([key])
        assert name != "ArrayList" or (items.indexOf(key) == 0 and items == [key])
        assert not name.endswith("Set") or not items.add(key)
        assert items.removeAll({key})
        assert len(items) == 0


def test_a_box_finds_the_key_that_its_plain_value_put(vm, typed):
    long, *_, letter = typed.boxes()
    table = vm.load_class("java.util.HashMap")({7: "number", "c": "text"})
    assert (table[long], table[letter]) == ("number", "text")
    ordered = vm.load_class("java.util.TreeMap")({long: 1})
    assert (ordered.floorKey(9), len(ordered.subMap(1, 8))) == (7, 1)


def test_elements_follow_the_signature(typed):
    assert typed.longs([1, None]) == "[Long null]"
    assert typed.longs(np.array([1], np.int32)) == typed.longs(range(1)) == "[Long]"
    assert typed.shorts({1}) == typed.shorts([1]) == "[Short]"
    assert typed.table({1: [0.5, 2]}) == "{Long=[Float Float]}"
    assert typed.producer([1]) == "[Double]"
    assert typed.consumer([1, "a"]) == "[Long String]"
    assert typed.lists([["a"]]) == "[[Character]]"
    assert typed.gathered([1], [2]) == "[[Long] [Long]]"
    assert typed.others({1: [[2]]}, [Path("a")]) == "{BigInteger=[int[]]}[File]"
    assert typed.Inner(typed(), [1]).got == "[Byte]"
    typed.ids = [1]
    assert typed.kinds(typed.ids) == "[Long]"
    ran = []
    typed.runAll([lambda: ran.append(1)])
    assert ran == [1]


def test_elements_that_do_not_fit_the_signature(typed):
    with pytest.raises(OverflowError, match=r"Set<java\.lang\.Short>"):
        typed.shorts({2**15})
    with pytest.raises(OverflowError):
        typed.table({1: [1e39]})
    with pytest.raises(TypeError, match=r"(?s)list\[str\].*List<java\.lang\.Long>"):
        typed.longs(["1"])
    with pytest.raises(OverflowError):
        typed.mapped(lambda _: [2**15])
    with pytest.raises(OverflowError):
        typed.cell().put(2**15)


def test_results_of_python_follow_the_signature(vm, typed):
    assert typed.supplied(lambda: 1) == typed.counted(lambda: 1) == "Long"
    assert typed.counted(vm.implement(typed.Counter, type("One", (), {"get": lambda _: 1})())) == "Long"
    assert typed.mapped(lambda _: [1]) == "[Short]"
    with vm.hook("demo.Typed.hooked", lambda _: [1]):
        assert typed.callHooked() == "[Long]"

    @vm.stub("demo.Constant", extends="demo.Typed.Source")
    class Constant:
        def values(self):
            return [1]

    assert vm.method("demo.Typed.Source.describe")(Constant()) == "[Short]"


def test_a_proxy_remembers_its_type_arguments(typed):
    table = typed.emptyTable()
    table[1] = [0.5]
    table[1].append(2)
    for _, values in table.items():
        values.extend([3])
    assert typed.kinds(table) == "{Long=[Float Float Float]}"
    assert table.getOrDefault(2, "none") == "none"
    cell, ids = typed.cell(), typed.Ids()
    cell.put(1)
    cell.value += 1
    ids.append(1)
    typed.ids.append(1)
    assert typed.kinds([cell.value, ids, typed.ids]) == "[Short [Long] [Long]]"
    assert typed.filled(lambda values: values.append(1)) == "[Long]"


@pytest.mark.parametrize("wrong", [b"(Ljava/util/List<Ljava/lang/Lost;>;)", b"(Ljava/util/List<<<<<<<<<<<<<<<<<>;)"])
def test_a_wrong_signature_counts_as_none(classes, tmp_path, wrong):
    right, data = b"(Ljava/util/List<Ljava/lang/Long;>;)", (classes / "demo/Typed.class").read_bytes()
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/Typed.class").write_bytes(data.replace(right, wrong))
    with tierup.VM(tmp_path, classes) as vm:
        assert vm.load_class("demo.Typed").longs([1]) == "[Integer]"
