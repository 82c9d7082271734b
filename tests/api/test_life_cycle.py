"""Starting, running programs, threads, signals and the end."""

import gc
import io
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import types
import weakref
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import tierup
from support import engines


def wait_until_started(work):
    while not work.started:
        time.sleep(0.01)


def python(classes, script):
    """Run a script that has `vm` and `work`, and return what it printed."""
    start = f"import tierup\nvm = tierup.VM({str(classes)!r})\nwork = vm.load_class('demo.Work')\n"
    done = subprocess.run([sys.executable, "-c", start + script], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    "options",
    [
        {"max_heap": "lots"},
        {"max_heap": 1},
        {"stress": ["heat"]},
        {"deny": "all"},
        {"seed": -1},
        {"jit": {}},
        {"stdout": io.BytesIO()},
        {"java_home": "nowhere"},
    ],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}|nowhere"):
        tierup.VM(**options)


def test_class_path(classes, tmp_path):
    with zipfile.ZipFile(tmp_path / "work.jar", "w") as jar:
        jar.write(classes / "demo/Work.class", "demo/Work.class")
    with tierup.VM(tmp_path / "*") as vm:
        assert vm.method("demo.Work.leaf")(1) == 2
        with pytest.raises(LookupError):
            vm.load_class("demo.Values")
        vm.add_classpath(classes)
        assert vm.load_class("demo.Values").LIMIT == 7
    with tierup.VM(tmp_path) as vm, pytest.raises(LookupError, match=r"for the JARs in a directory, give .*/\*"):
        vm.load_class("demo.Work")
    with pytest.raises(FileNotFoundError, match="absent"):
        tierup.VM(tmp_path / "absent.jar")
    os.truncate(tmp_path / "work.jar", 100)
    with pytest.raises(tierup.FormatError, match=r"work\.jar"):
        tierup.VM(tmp_path / "work.jar")


def test_a_damaged_class(classes, tmp_path):
    os.truncate(shutil.copytree(classes, tmp_path / "copy") / "demo/Work.class", 50)
    with tierup.VM(tmp_path / "copy") as vm, pytest.raises(tierup.FormatError, match=r"demo/Work\.class"):
        vm.load_class("demo.Work")


def test_streams_and_properties(classes):
    out, err = io.StringIO(), io.StringIO()
    with tierup.VM(classes, stdin=io.StringIO("é\n"), stdout=out, stderr=err, properties={"demo.colour": "red"}) as vm:
        assert vm.run_main("demo.Program", "echo", "😀" * 5000) == 0
    assert (out.getvalue(), err.getvalue()) == ("é" + "😀" * 5000 + "\n", "red\n")


def test_run_main(vm, capsys):
    assert vm.run_main("demo.Program", "join") == vm.run_main("demo.Program.Instance") == 0
    with pytest.raises(tierup.JavaException, match="uncaught"):
        vm.run_main("demo.Program", "throw")
    with pytest.raises(LookupError, match="main"):
        vm.run_main("demo.Work")
    vm.run_main("demo.Program", "hook")
    vm.close()
    assert capsys.readouterr().out.split("\n") == ["after main", "instance", "ready", "hook", ""]


def test_exit_ends_one_vm(vm, classes):
    with tierup.VM(classes) as other:
        assert other.run_main("demo.Program", "exit") == 3
        assert other.heap_stats().used > 0
        with pytest.raises(tierup.ClosedError, match="status 3"):
            other.load_class("demo.Work")
    with pytest.raises(tierup.JavaExit) as caught:
        vm.load_class("demo.Callers").swallowing(lambda: vm.load_class("java.lang.System").exit(4))
    assert (caught.value.status, vm.closed) == (4, True)


def test_vms_share_nothing(vm, classes):
    with tierup.VM(classes) as other:
        mine, theirs = vm.load_class("demo.Values"), other.load_class("demo.Values")
        mine.label = "changed"
        assert theirs.label == "first"
        assert not isinstance(mine(), theirs)
        with pytest.raises(ValueError, match="another VM"):
            theirs.any(mine())


def test_the_seed_decides_identity_hashes():
    def first_hash(seed):
        with tierup.VM(seed=seed) as vm:
            return hash(vm.load_class("java.lang.Object")())

    assert first_hash(1) == first_hash(1) != first_hash(2)


def test_the_heap(classes):
    with tierup.VM(classes, max_heap="16m") as vm:
        with pytest.raises(tierup.JavaException, match="OutOfMemoryError"):
            vm.array("long", 10_000_000)
        numbers, before = vm.array("long", 500_000), vm.heap_stats()
        del numbers
        vm.gc()
        assert vm.heap_stats().used < before.used - 3_900_000
        assert vm.heap_stats().collections > before.collections


def test_use_after_close(vm):
    values = vm.load_class("demo.Values")
    instance, method, numbers = values(), vm.method("demo.Work.leaf"), vm.array("int", 1)
    vm.close()
    vm.close()
    for use in values, instance.size, lambda: values.label, lambda: method(1), lambda: len(numbers), vm.gc:
        with pytest.raises(tierup.ClosedError):
            use()
    assert "closed" in repr(instance)


def test_a_proxy_keeps_its_vm_alive(classes):
    vm = tierup.VM(classes)
    instance, reference = vm.load_class("demo.Values")(), weakref.ref(vm)
    vm.load_class("demo.Callers").keep(lambda vm=vm: None)
    del vm
    gc.collect()
    assert instance.size() == 42
    del instance
    gc.collect()
    assert reference() is None


def test_python_threads_share_a_vm(stressed_vm):
    work, values = stressed_vm.load_class("demo.Work"), stressed_vm.load_class("demo.Values")

    def count(_):
        return [list(values.any([work.count()]))[0] for _ in range(300)]  # noqa: RUF015 (it allocates on purpose)

    with ThreadPoolExecutor(8) as pool:
        assert sorted(number for numbers in pool.map(count, range(8)) for number in numbers) == list(range(1, 2401))


def test_a_python_thread_that_ends_leaves_java(vm):
    seen = []
    thread = threading.Thread(target=lambda: seen.append(vm.load_class("java.lang.Thread").currentThread()))
    thread.start()
    thread.join()
    seen[0].join()
    assert str(seen[0].getState()) == "TERMINATED"


@pytest.mark.parametrize("name", ["forever", "sleep"])
def test_python_runs_meanwhile_and_close_ends_the_call(vm, name):
    work = vm.load_class("demo.Work")
    with ThreadPoolExecutor() as pool:
        call = pool.submit(getattr(work, name))
        wait_until_started(work)
        vm.close()
        assert isinstance(call.exception(), tierup.ClosedError)


def test_close_from_a_callback(vm):
    with pytest.raises(tierup.ClosedError):
        vm.load_class("demo.Callers").inParallel(lambda _: vm.close(), 1)


@pytest.mark.parametrize("name", ["forever", "sleep"])
def test_ctrl_c(classes, name):
    script = f"""
import os, signal, threading
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    work.{name}()
except KeyboardInterrupt:
    print(work.holdsLock(), work.leaf(1))
"""
    assert python(classes, script) == "False 2\n"


def test_python_exits_with_a_busy_vm_open(classes):
    script = """
import threading, time
work.startThreads()
threading.Thread(target=work.leaf, args=(1,), daemon=True).start()
timer = vm.load_class("java.util.concurrent.Executors").newScheduledThreadPool(2)
timer.scheduleAtFixedRate(lambda: None, 0, 10, vm.load_class("java.util.concurrent.TimeUnit").MICROSECONDS)
time.sleep(0.2)
print("done")
"""
    assert python(classes, script) == "done\n"


def test_a_hundred_vms_leave_nothing_behind(classes):
    script = """
import os, time
def cycle():
    with tierup.VM(*vm.classpath) as other:
        work = other.load_class("demo.Work")
        other.load_class("demo.Callers").inParallel(abs, 4)
        work.loop(5000)
        work.startThreads()
def usage():
    time.sleep(0.1)
    pages = int(open("/proc/self/statm").read().split()[1])
    megabytes = pages * os.sysconf("SC_PAGE_SIZE") >> 20
    return len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task")), megabytes
for count in 10, 100:
    for _ in range(count):
        cycle()
    print(*usage())
"""
    (*before, megabytes_before), (*after, megabytes_after) = map(str.split, python(classes, script).splitlines())
    assert after == before
    assert int(megabytes_after) < int(megabytes_before) + 20


@pytest.mark.parametrize(
    "arguments",
    [
        "demo.Program throw",
        "demo.Program exit",
        "demo.Program join",
        "demo.Program hook",
        "demo.Program$Instance",
        "demo.Program assert",
        "-ea demo.Program assert",
        "-ea:demo... demo.Program assert",
        "-ea -da:demo.Program demo.Program assert",
        "-Xss256m demo.Program deep 1000000",
    ],
)
def test_the_command_line_ends_as_java_does(classes, arguments):
    ours, theirs = (engine("-cp", classes, *arguments.split()) for engine in (engines.tierup, engines.hotspot))
    assert (ours.status, ours.stdout, ours.stderr) == (theirs.status, theirs.stdout, theirs.stderr)


def test_a_signal_runs_the_shutdown_hooks(classes):
    command = [sys.executable, "-m", "tierup", "run", "-cp", classes, "demo.Program", "wait"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
        assert (process.stdout.read(), process.wait()) == ("hook\n", 128 + signal.SIGTERM)


@pytest.mark.parametrize("make", [lambda vm: vm.load_class("java.lang.Object")(), lambda vm: vm.array("int", 1)])
def test_a_forgotten_vm_is_collected_although_java_holds_a_way_back_to_a_proxy(make):
    def forget():
        vm = tierup.VM()
        proxy = make(vm)
        # Twice would let the collector free a class that is in use.
        assert gc.get_referents(proxy).count(type(proxy)) == 1
        runnable = vm.implement("java.lang.Runnable", types.SimpleNamespace(run=lambda: proxy))
        vm.load_class("java.lang.System").getProperties().put("kept", runnable)
        return weakref.ref(vm)

    forgotten = forget()
    gc.collect()
    assert forgotten() is None
