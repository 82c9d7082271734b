"""Java calls Python: callables, `implement` and stubs."""

import functools
import operator
import threading
import weakref

import pytest

import tierup


@pytest.fixture
def vm(stressed_vm):
    return stressed_vm


@pytest.fixture
def callers(vm):
    return vm.load_class("demo.Callers")


def raising(error):
    def function(*_):
        raise error

    return function


def test_a_callable_is_any_functional_interface(vm, callers):
    assert callers.twice(lambda x: x * 3, 2) == 18
    assert callers.twice(lambda x: callers.twice(abs, x), -2) == 2
    assert (callers.which(lambda: 1), callers.which(lambda a, b: 1)) == ("Callable", "BiConsumer")
    words = vm.load_class("java.util.ArrayList")(["bb", "c", "aaa"])
    words.sort(vm.load_class("java.util.Comparator").comparing(len).reversed())
    assert list(words) == ["aaa", "bb", "c"]
    with pytest.raises(TypeError, match="callable of 2 arguments"):
        callers.twice(lambda a, b: a, 1)
    with pytest.raises(TypeError, match="the result of applyAsInt must be int, not str"):
        callers.twice(str, 1)


def test_implement(vm, callers):
    class Polite:
        def greet(self, name):
            return f"hello, {name}"

        def close(self):
            self.closed = True

        def toString(self):
            return "polite"

    polite = Polite()
    with vm.implement([callers.Greeter, "java.lang.AutoCloseable"], polite) as greeter:
        assert (greeter.greetAll(), str(greeter)) == ("hello, all", "polite")
    assert polite.closed
    polite.greetAll = lambda: "overridden"
    assert vm.implement(callers.Greeter, polite).greetAll() == "overridden"
    assert vm.implement(callers.Greeter, str.upper).greetAll() == "ALL"
    with pytest.raises(TypeError, match="lacks the methods hasNext, next"):
        vm.implement("java.util.Iterator", polite)
    with pytest.raises(TypeError, match="no interface"):
        vm.implement(callers, polite)


def test_a_python_exception_comes_out_as_itself(callers):
    error = KeyError("mine")
    with pytest.raises(KeyError) as caught:
        callers.guarded(raising(error))
    assert caught.value is error
    assert callers.cleanedUp
    with pytest.raises(tierup.JavaException, match="ExecutionException") as caught:
        callers.inParallel(raising(error), 1)
    assert caught.value.__cause__ is error


def test_java_can_catch_a_java_exception_from_python(vm, callers):
    assert callers.tolerant(raising(tierup.JavaException("java.io.IOException", "made"))) == "caught made"
    reader = vm.load_class("java.io.StringReader")("")
    reader.close()
    assert callers.tolerant(lambda _: reader.read()) == "caught Stream closed"


def test_java_cannot_catch_a_request_to_stop(callers):
    with pytest.raises(SystemExit):
        callers.swallowing(raising(SystemExit()))


def test_java_threads_call_python_and_back(vm, callers):
    local, threads = threading.local(), set()
    thread = vm.load_class("java.lang.Thread")

    def square(index):
        name = thread.currentThread().getName()
        threads.add((name, vars(local).setdefault("name", name)))
        return index * index

    assert callers.inParallel(square, 200) == sum(index * index for index in range(200))
    assert threads == {(f"pool-1-thread-{number}",) * 2 for number in (1, 2, 3, 4)}


def test_a_callback_lives_as_long_as_java_has_it(vm, callers):
    def task():
        pass

    callers.keep(task)
    reference = weakref.ref(task)
    del task
    vm.gc()
    assert reference() is not None
    callers.kept = None
    vm.gc()
    assert reference() is None


def test_a_java_object_lives_as_long_as_its_proxy(vm):
    proxy = vm.load_class("java.lang.Object")()
    reference = vm.load_class("java.lang.ref.WeakReference")(proxy)
    vm.gc()
    assert reference.get() == proxy
    del proxy
    vm.gc()
    assert reference.get() is None


def test_dropped_callbacks_do_not_pile_up(classes):
    class Heavy:
        def __init__(self):
            self.ballast = b"x" * (8 << 20)

        def __call__(self):
            pass

    alive, most = weakref.WeakSet(), 0
    with tierup.VM(classes) as vm:
        for _ in range(100):
            heavy = Heavy()
            alive.add(heavy)
            vm.load_class("demo.Callers").drop(heavy)
            most = max(most, len(alive))
    assert most < 16


def test_stubs(vm):
    class Log:
        level = 100

        def __init__(self, start=1):
            self.count = start

        @staticmethod
        def write(tag, text):
            return len(tag + text)

        @classmethod
        def shared(cls):
            return only

        def add(self, other):
            self.count += other.count

        def total(self):
            return self.count

    only = Log()
    with pytest.raises(tierup.JavaException, match="NoClassDefFoundError: demo/Absent"):
        vm.load_class("demo.Client")
    vm.stub("demo.AbsentLog", Log)
    vm.stub("demo.AbsentListener", interface=True)

    vm.stub("demo.AbsentFailure", extends="java.lang.IllegalStateException")

    @vm.stub(
        "demo.AbsentInfo", extends="java.lang.Runnable", fields={"name": "java.lang.String", "logs": "demo.AbsentLog[]"}
    )
    class Info:
        def __init__(self):
            self.name, self.logs = "app", [Log(7), only]

        def toString(self):
            return "!"

    @vm.stub("demo.AbsentBase")
    class Base:
        def title(self):
            return "base"

        def info(self):
            return Info()

    client = vm.load_class("demo.Client")
    assert (client.log("hello"), client.count(), client.describe()) == (108, 6, "client of base")
    assert (client.identify(Base()), client.rescue()) == ("app27true!", "lost")
    with pytest.raises(tierup.JavaException, match=r"NoSuchMethodError: demo.AbsentLog.flush\(\)V"):
        client.flush()
    with pytest.raises(ValueError, match="not missing"):
        vm.stub("demo.Client")


def test_a_stub_can_extend_a_real_class(vm):
    @vm.stub("demo.Squares", extends="java.util.AbstractList")
    class Squares:
        def size(self):
            return 3

        def get(self, index):
            return index * index

    assert vm.load_class("java.util.Objects").toString(Squares()) == "[0, 1, 4]"
    with pytest.raises(ValueError, match="at most one class"):
        vm.stub("demo.Both", extends=["java.util.AbstractList", "java.lang.Thread"])


def test_one_callable_is_one_java_object(vm):
    class Owner:
        def run(self):
            pass

    typed, owner, items, java = vm.load_class("demo.Typed"), Owner(), [], vm.load_class("java.util.ArrayList")()
    for get in lambda: Owner, lambda: owner.run, lambda: items.clear, lambda: items.__len__, lambda: java.clear:
        assert typed.same(get(), get())
    assert typed.same(vm.implement("java.lang.Runnable", owner.run), owner.run)
    assert typed.alike(print, print)
    assert not typed.same(owner.run, Owner().run)
    assert not typed.same(items.clear, [].clear)
    assert not typed.same(items.clear, items.reverse)


def test_any_signature_picks_among_overloads(vm):
    class Pair:
        def __init__(self, first, second):
            pass

        def __call__(self, only):
            pass

    def decorated(function):
        return functools.wraps(function)(lambda *args: function(*args))

    math, text = vm.load_class("java.lang.Math"), vm.load_class("java.lang.StringBuilder")
    of_java = [[math.random, text().length], [math.abs, text.length], [math.max, vm.method("java.lang.Math.pow")]]
    by_count = [
        [{}.popitem, functools.partial(len, ""), lambda value=1: 0],
        [len, Pair(1, 2), functools.partial(Pair, 1), lambda a, b=1: 0, decorated(lambda a: 0)],
        [
            operator.add,
            Pair,
            lambda a, *rest: 0,
            functools.partial(lambda a, b, c: 0, c=1),
            functools.cache(lambda a, b: 0),
        ],
    ]
    for count, functions in enumerate(map(operator.add, by_count, of_java)):
        assert [vm.load_class("demo.Typed").count(function) for function in functions] == [count] * len(functions)
    injecting = functools.wraps(lambda a, b: 0)(lambda *args: sum(args) + 1)
    assert vm.load_class("demo.Callers").twice(injecting, 0) == 2


def test_a_stub_overrides_protected_methods(vm):
    @vm.stub("demo.Cache", extends="java.util.LinkedHashMap")
    class Cache:
        pass

    class Small(Cache):
        def removeEldestEntry(self, eldest):
            return eldest.getKey() == "a"

    small, large = (vm.load_class("demo.Typed").hide(cache) for cache in (Small(), Cache()))
    for cache in small, large:
        cache["a"], cache["b"] = 1, 2
    assert (list(small), list(large)) == (["b"], ["a", "b"])


def test_stubs_of_interfaces_and_their_fields(vm):
    @vm.stub("demo.AbsentObserver", interface=True)
    class Observer:
        def seen(self, count):
            return f"saw {count}"

    @vm.stub("demo.AbsentPart", fields={"label": "java.lang.String", "size": "int"})
    class Part:
        label = "part"

        @property
        def size(self):
            return 2

    class Both(Part, Observer):
        label = "both"

    typed = vm.load_class("demo.Typed")
    assert typed.listen(Observer()) == typed.listen(Both()) == "saw 3"
    assert typed.listen(vm.implement("demo.AbsentObserver", Observer())) == "saw 3"
    assert typed.listen(lambda count: "x" * count) == "xxx"
    assert (typed.identify(Part()), typed.identify(Both())) == ("part2false", "both2true")
