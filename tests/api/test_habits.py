"""What Python programmers do without thinking: `except`, `import`, `await`, `help`, pickling, and numpy's matrices."""

import asyncio
import importlib
import inspect
import pickle
import pydoc
import shutil
import sys
import zipfile

import numpy as np
import pytest

import tierup


def test_except_by_class(vm):
    load = vm.load_class
    try:
        load("java.io.FileReader")("/no/such/file")
    except load("java.lang.RuntimeException"):
        pytest.fail("it is checked")
    except load("java.io.IOException") as caught:
        error = caught
    assert type(error) is load("java.io.FileNotFoundException")
    for base in tierup.JavaException, tierup.JavaObject, load("java.io.Serializable"), load("java.lang.Object"):
        assert isinstance(error, base)
    assert error.getMessage() == error.message
    assert load("java.lang.RuntimeException")(error).getCause() == error
    vm.close()
    assert "/no/such/file" in str(error)
    assert error in {error}
    assert error != Exception()


def test_raising_a_java_exception(vm):
    error = vm.load_class("java.io.IOException")("mine")
    assert (str(error), error.message) == ("java.io.IOException: mine", "mine")
    assert error.stack_trace.startswith("java.io.IOException: mine")
    assert pickle.loads(pickle.dumps(error)).message == "mine"

    def fail():
        raise error

    task = vm.load_class("java.util.concurrent.FutureTask")(fail)
    task.run()
    assert task.exceptionNow() == error
    with pytest.raises(TypeError, match="abstract"):
        vm.load_class("java.lang.VirtualMachineError")()


def test_imports(vm):
    with vm.imports():
        import java.lang.Math
        import java.util.concurrent
        from demo import Values
        from java.lang.Math import PI
        from java.util import ArrayList, Map
        from java.util.Map import Entry

        assert (ArrayList, Values) == (vm.load_class("java.util.ArrayList"), vm.load_class("demo.Values"))
        assert (java.lang.Math.PI, Entry) == (PI, Map.Entry)
        assert java.lang.Math is vm.load_class("java.lang.Math")
        assert {"ArrayList", "concurrent"} < set(dir(java.util))
        names = {}
        exec("from java.util.function import *\nfrom java.lang.Integer import *", names)
        assert {"Supplier", "parseInt", "MAX_VALUE"} < set(names)
        assert "intValue" not in names
        with pytest.raises(ImportError, match="ArayList"):
            from java.util import ArayList  # noqa: F401
        with pytest.raises(ModuleNotFoundError):
            import java.utl
    assert "java.util" not in sys.modules
    with pytest.raises(ModuleNotFoundError):
        import java.util


def test_imports_follow_the_newest_vm_and_end_with_it(vm):
    with vm.imports():
        assert importlib.import_module("java.util").List is vm.load_class("java.util.List")
        with tierup.VM() as other:
            other.imports()
            assert importlib.import_module("java.util").List is other.load_class("java.util.List")
        assert importlib.import_module("java.util").List is vm.load_class("java.util.List")


def test_imports_beside_pythons_own(classes, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "app.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Class-Path: my%20library.jar\n")
    shutil.move(shutil.make_archive(tmp_path / "library", "zip", classes), tmp_path / "my library.jar")
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/beside.py").write_text("")
    (tmp_path / "javax.py").write_text("is_pythons = True")
    monkeypatch.syspath_prepend(tmp_path)
    with tierup.VM() as vm, vm.imports():
        vm.add_classpath(tmp_path / "app.jar")
        import demo.beside
        import javax

        del sys.modules["demo.beside"], sys.modules["javax"]
        assert demo.Values is vm.load_class("demo.Values")
        assert javax.is_pythons


def test_await(vm):
    future = vm.load_class("java.util.concurrent.CompletableFuture")

    async def main():
        assert await future.supplyAsync(lambda: 20).thenApply(lambda it: it + 1) == 21
        assert await future.completedStage(None) is None
        with pytest.raises(vm.load_class("java.lang.NumberFormatException")):
            await future.completedFuture("x").thenApply(lambda it: vm.load_class("java.lang.Long").parseLong(it))
        with pytest.raises(ZeroDivisionError):
            await future.supplyAsync(lambda: 1 / 0)
        never = future()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(never, 0.01)
        assert never.isCancelled()
        waiting = asyncio.ensure_future(future())
        asyncio.get_running_loop().call_later(0.01, vm.close)
        with pytest.raises(tierup.ClosedError):
            await waiting

    asyncio.run(main())


def test_pickling(vm, classes):
    shared = vm.load_class("java.util.ArrayList")(["a"])
    outer = vm.load_class("java.util.HashMap")({"key": shared})
    values = vm.load_class("demo.Values")
    data = vm.dumps({"both": [outer, shared], "class": values, "mirror": values.class_, "array": vm.array("int", [1])})
    with tierup.VM(classes) as other:
        loaded = other.loads(data)
        loaded["both"][1].append("b")
        assert str(loaded["both"][0]) == "{key=[a, b]}"
        assert loaded["class"] is other.load_class("demo.Values")
        assert loaded["mirror"] == loaded["class"].class_
        assert list(loaded["array"]) == [1]
        with pytest.raises(ValueError, match="another VM"):
            other.dumps(shared)
    with pytest.raises(vm.load_class("java.io.NotSerializableException"), match=r"java\.lang\.Object"):
        vm.dumps([vm.load_class("java.lang.Object")()])
    with pytest.raises(pickle.UnpicklingError, match=r"vm\.dumps"):
        vm.loads(pickle.dumps("plain"))
    with pytest.raises(TypeError, match=r"vm\.dumps"):
        pickle.dumps(shared)


def test_pickling_a_subclass(vm):
    class Tagged(vm.load_class("java.util.ArrayList")):
        pass

    tagged = Tagged([1])
    tagged.me, tagged.tag = tagged, "mine"
    copy = vm.loads(vm.dumps(tagged))
    assert (type(copy), list(copy), copy.tag) == (Tagged, [1], "mine")
    assert copy.me is copy is not tagged


def test_help_shows_signatures(vm):
    files = vm.load_class("java.nio.file.Files")
    text = pydoc.plain(pydoc.render_doc(files))
    assert "static byte[] readAllBytes(java.nio.file.Path) throws java.io.IOException" in text
    assert "readAllBytes(arg0, /)" in text
    assert "addAll(java.util.Collection)" in pydoc.render_doc(vm.load_class("java.util.ArrayList")().addAll)
    assert str(inspect.signature(files.readString)) == "(*args)"
    assert str(inspect.signature(vm.load_class("java.util.HashMap")().put)) == "(arg0, arg1, /)"
    assert str(inspect.signature(vm.load_class("demo.Values").Point)) == "(x, y, /)"


@pytest.mark.parametrize("dtype", "?bHhiqfd")
@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 4), (3, 0), (1, 1)])
def test_a_matrix_crosses_both_ways(stressed_vm, dtype, shape):
    matrix = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    for given in matrix, np.asfortranarray(matrix), matrix[::-1]:
        java = stressed_vm.load_class("java.util.Objects").requireNonNull(given)
        back = np.asarray(java)
        assert (back.dtype, back.shape, back.tolist()) == (given.dtype, shape, given.tolist())


def test_a_matrix_for_other_types(vm):
    matrix = np.array([[1, 2], [3, 4]], np.int32)
    assert np.array(vm.array("double[]", matrix)).tolist() == [[1.0, 2.0], [3.0, 4.0]]
    assert np.array(vm.array("int[]", matrix), float).dtype == float
    assert str(vm.load_class("java.util.LinkedList")(matrix)) == "[[1, 2], [3, 4]]"
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(vm.array("int[]", matrix), copy=False)


def test_a_ragged_array_is_no_matrix(vm):
    for rows in [[1], [2, 3]], [[1], None]:
        with pytest.raises(ValueError, match="inhomogeneous"):
            np.array(vm.array("int[]", rows))
    assert np.array(vm.array("int[]", [[1], [2, 3]]), dtype=object).shape == (2,)
    assert np.array(vm.array("int[]", 0)).shape == (0, 0)


@pytest.mark.parametrize("columns", [3, 40_000])
def test_writes_to_a_matrix_come_back(vm, columns):
    collections, arrays = vm.load_class("java.util.Collections"), vm.load_class("java.util.Arrays")
    matrix = np.arange(2.0 * columns).reshape(2, columns)
    expected = matrix[::-1].copy()
    arrays.sort(matrix, lambda one, other: int(other[0] - one[0]))
    assert np.array_equal(matrix, expected)
    with pytest.raises(ValueError, match="changed the shape"):
        arrays.fill(matrix, vm.array("double", 1))
    collections.reverse(matrix)
    assert np.array_equal(matrix, expected[::-1])
