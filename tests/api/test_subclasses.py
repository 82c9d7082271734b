"""Python classes that extend Java's."""

import gc
import weakref
from dataclasses import dataclass

import pytest

import tierup


@pytest.fixture
def vm(stressed_vm):
    return stressed_vm


def test_java_calls_the_overrides_and_python_inherits_the_rest(vm):
    class Squares(vm.load_class("java.util.AbstractList")[int]):
        def __init__(self, *, length):
            super().__init__()
            self.length = length

        def size(self):
            return self.length

        def get(self, index):
            return index * index

    squares = Squares(length=4)
    assert vm.load_class("java.util.Collections").max(squares) == 9
    assert (str(squares), squares.indexOf(4), list(squares), len(squares)) == ("[0, 1, 4, 9]", 2, [0, 1, 4, 9], 4)
    assert isinstance(squares, vm.load_class("java.util.Collection"))
    assert isinstance(squares, tierup.JavaObject)
    assert vm.load_class("java.util.List").of(squares).get(0) is squares
    assert squares.getClass() == Squares.class_


def test_super_reaches_java_through_several_levels(vm):
    class Doubling(vm.load_class("java.util.ArrayList")):
        def add(self, value):
            return super().add(2 * value)

    class Shifting(Doubling):
        def add(self, value):
            return super().add(value + 1)

    for cls, expected in (Doubling, [9, 2, 4]), (Shifting, [9, 4, 6]):
        items = cls([9])
        vm.load_class("java.util.Collections").addAll(items, 1, 2)
        assert list(items) == expected
    # Java's overload that the Python method could not take is still there for Java.
    vm.method("java.util.List.add(ILjava/lang/Object;)V")(items, 0, 7)
    assert items[0] == 7


def test_compiled_code_calls_an_override_that_came_later(eager_vm):
    is_empty = eager_vm.method("java.util.AbstractCollection.isEmpty")
    plain = eager_vm.load_class("java.util.HashMap")().values()
    for _ in range(1000):
        is_empty(plain)
    assert is_empty.tier == "optimized"

    class Endless(eager_vm.load_class("java.util.AbstractCollection")):
        iterator = iter

        def size(self):
            return 2**31 - 1

    assert [is_empty(plain), is_empty(Endless())] == [True, False]


def test_protected_members(vm):
    class Recent(vm.load_class("java.util.LinkedHashMap")):
        def removeEldestEntry(self, eldest):
            assert super().removeEldestEntry(eldest) is False
            return len(self) > 2

    class Sink(vm.load_class("java.io.ByteArrayOutputStream")):
        def take_back(self):
            self.count -= 1

    recent, sink = Recent(), Sink()
    recent.putAll({"a": 1, "b": 2, "c": 3})
    sink.write(b"abc")
    sink.take_back()
    assert (list(recent), str(sink)) == (["b", "c"], "ab")
    assert not hasattr(vm.load_class("java.io.ByteArrayOutputStream")(), "count")


def test_a_constructor_calls_an_override(vm):
    class Seeded(vm.load_class("java.util.Random")):
        def __init__(self, seed):
            self.seeds = []
            vm.load_class("java.util.Random").__init__(self, seed)

        def setSeed(self, seed):
            self.seeds.append(seed)
            super().setSeed(seed)

    assert Seeded(5).seeds == [5]
    assert Seeded(5).nextInt() == vm.load_class("java.util.Random")(5).nextInt()


def test_interfaces_mixins_and_threads(vm):
    class Noting:
        def run(self):
            self.ran = True

    @dataclass(eq=False)
    class Task(vm.load_class("java.lang.Runnable"), vm.load_class("java.lang.Comparable"), Noting):
        rank: int

        def compareTo(self, other):
            return self.rank - other.rank

    tasks = [Task(2), Task(1)]
    first = vm.load_class("java.util.TreeSet")(tasks).first()
    thread = vm.load_class("java.lang.Thread")(first)
    thread.start()
    thread.join()
    assert first is tasks[1]
    assert first.ran
    assert first < tasks[0]


def test_an_exception_of_pythons_making(vm):
    io_exception = vm.load_class("java.io.IOException")

    class Refused(io_exception, vm.load_class("java.lang.Runnable")):
        def __init__(self, code):
            super().__init__(f"code {code}")
            self.code = code

        def run(self):
            pass

    def refuse():
        raise error

    error = Refused(7)
    task = vm.load_class("java.util.concurrent.FutureTask")(refuse)
    task.run()
    assert task.exceptionNow() is error
    with pytest.raises(vm.load_class("java.util.concurrent.ExecutionException"), match="Refused: code 7") as caught:
        task.get()
    assert caught.value.__cause__ is error
    assert (error.message, error.code, isinstance(error, io_exception)) == ("code 7", 7, True)


def test_java_makes_and_clones_instances(vm):
    class Tagged(vm.load_class("java.util.ArrayList")):
        def __init__(self):
            super().__init__(["x"])
            self.tag = "first"

        def toString(self):
            return self.tag

    made = vm.load_class("java.lang.Class").forName(Tagged.class_.getName()).getConstructor().newInstance()
    assert (type(made), list(made), made.tag) == (Tagged, ["x"], "first")
    clone = vm.method("java.util.ArrayList.clone")(made)
    clone.tag = "second"
    assert str(vm.load_class("java.util.List").of(made, clone)) == "[first, second]"


def test_mistakes_are_named(vm):
    load = vm.load_class
    with pytest.raises(TypeError, match="String is final"):
        type("Mine", (load("java.lang.String"),), {})
    with pytest.raises(TypeError, match="only one Java class"):
        type("Mine", (load("java.util.Date"), load("java.util.Random")), {})
    with pytest.raises(TypeError, match=r"getName.* is final"):
        type("Mine", (load("java.lang.Thread"),), {"getName": lambda self: "mine"})
    with pytest.raises(TypeError, match="lacks the abstract methods get, size"):
        type("Mine", (load("java.util.AbstractList"),), {})()
    with pytest.raises(TypeError, match=r"call super\(\).__init__\(\) first"):
        type("Mine", (load("java.util.Date"),), {"__init__": lambda self: self.getTime()})()
    with pytest.raises(TypeError, match="matches none of"):
        type("Mine", (load("java.io.File"),), {})()
    with pytest.raises(TypeError, match="has already run"):
        type("Mine", (load("java.util.Date"),), {})().__init__()
    with tierup.VM() as other, pytest.raises(TypeError, match="different VMs"):
        type("Mine", (load("java.util.Date"), other.load_class("java.lang.Runnable")), {})

    class Lazy(load("java.lang.Runnable")):
        def run(self):
            super().run()

    with pytest.raises(load("java.lang.AbstractMethodError")):
        Lazy().run()


def test_an_instance_lives_while_either_side_has_it(vm):
    class Note(vm.load_class("java.lang.Object")):
        pass

    note, holder = Note(), vm.load_class("java.util.ArrayList")()
    note.text = "kept"
    seen = weakref.ref(note)
    holder.add(note)
    del note
    gc.collect()
    vm.gc()
    assert holder[0].text == "kept"
    holder.clear()
    vm.gc()
    gc.collect()
    assert seen() is None
