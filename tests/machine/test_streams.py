"""The standard streams of a VM, and other waits for the system: they end when asked, and lose nothing."""

import _thread
import gc
import io
import os
import queue
import signal
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tierup


@pytest.fixture
def pipe():
    reading, writing = os.pipe()
    with open(reading, encoding="utf-8") as source, open(writing, "w", encoding="utf-8") as sink:
        yield source, sink


def assert_stopped(vm, wait):
    with pytest.raises(tierup.BudgetExceeded), vm.budget(seconds=0.15):
        wait()


def system(vm):
    return vm.load_class("java.lang.System")


def read(vm, count):
    return bytes(system(vm).in_.readNBytes(count))


def test_a_stopped_read_loses_nothing(pipe):
    source, sink = pipe
    with tierup.VM(stdin=source) as vm:
        os.write(sink.fileno(), b"first\nsecond\nhal\xc3")
        assert source.readline() == "first\n"
        assert read(vm, 10) == b"second\nhal"
        assert_stopped(vm, system(vm).in_.read)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, _thread.interrupt_main).start()
            system(vm).in_.read()
        os.write(sink.fileno(), b"\xa9\nfor Python\nend")
        assert read(vm, 3) == "é\n".encode()
        assert source.readline() == "for Python\n"
        sink.close()
        assert read(vm, 9) == b"end"


def test_python_and_java_take_turns_at_the_input(pipe):
    source, sink = pipe
    with tierup.VM(stdin=source) as vm:
        print("one\ntwo\nthree\nfou", end="", file=sink, flush=True)
        assert (read(vm, 4), source.readline(), source.readline(), read(vm, 3)) == (
            b"one\n",
            "two\n",
            "three\n",
            b"fou",
        )
        assert_stopped(vm, system(vm).in_.read)
        print("r", file=sink, flush=True)
        assert read(vm, 2) == b"r\n"


def test_a_stopped_read_of_any_stream_loses_nothing():
    class Lines(queue.Queue):
        readline = queue.Queue.get

    with tierup.VM(stdin=(lines := Lines())) as vm:
        assert_stopped(vm, system(vm).in_.read)
        lines.put("late\n")
        assert read(vm, 5) == b"late\n"


def test_close_ends_a_read_and_leaves_the_input(pipe, probe_classes):
    source, sink = pipe
    lent = bytearray(8)
    with tierup.VM(probe_classes, stdin=source) as vm:
        vm.load_class("Probe").startReadingInto(vm.buffer(lent))
        vm.load_class("java.lang.Thread").sleep(200)
    print("kept", file=sink, flush=True)
    assert (source.readline(), lent) == ("kept\n", bytes(8))


def test_a_lent_buffer_outlasts_a_call_that_close_cannot_end(probe_classes):
    vm = tierup.VM(probe_classes)
    lent = np.zeros(8, np.int8)
    buffer, watcher, was_alive = vm.buffer(lent), weakref.ref(lent), []
    del lent

    def close():
        vm.close()
        gc.collect()
        was_alive.append(watcher() is not None)

    with pytest.raises(tierup.ClosedError):
        vm.load_class("Probe").runWith(buffer, close)
    assert was_alive == [True]


def test_a_write_to_a_full_pipe_can_be_stopped(pipe):
    source, sink = pipe
    with tierup.VM(stdout=sink) as vm:
        assert_stopped(vm, lambda: system(vm).out.write(b"x" * 1_000_000))
        with ThreadPoolExecutor(1) as pool:
            line = pool.submit(source.readline)
            system(vm).out.println("y" * 200_000)
            assert line.result().lstrip("x") == "y" * 200_000 + "\n"


def test_opening_a_named_pipe_waits_for_the_other_end_or_a_stop(tmp_path):
    os.mkfifo(path := str(tmp_path / "pipe"))
    with tierup.VM() as vm, ThreadPoolExecutor(1) as pool:
        reader, writer = (vm.load_class(f"java.io.File{kind}Stream") for kind in ("Input", "Output"))
        nio_path = vm.load_class("java.nio.file.Path").of(path)
        assert_stopped(vm, lambda: reader(path))
        assert_stopped(vm, lambda: writer(path))
        assert_stopped(vm, lambda: vm.load_class("java.nio.file.Files").newInputStream(nio_path))
        # The open ends although nothing has been written.
        other_end = pool.submit(open, path, "wb", 0)
        stream = reader(path)
        with other_end.result() as file:
            file.write(b"A")
        assert (stream.read(), stream.read()) == (65, -1)


def test_a_signal_does_not_fail_an_open(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    before = signal.signal(signal.SIGUSR1, lambda *_: None)
    try:
        with tierup.VM() as vm:
            stream = vm.load_class("java.io.FileInputStream")
            threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGUSR1)).start()
            threading.Timer(0.4, path.write_text, ("B",)).start()
            assert stream(str(path)).read() == 66
    finally:
        signal.signal(signal.SIGUSR1, before)


def shell(vm, script):
    return vm.load_class("java.lang.ProcessBuilder")(["sh", "-c", script]).inheritIO().start().waitFor()


def test_a_child_inherits_the_streams_of_the_vm():
    out, errors = io.StringIO(), io.StringIO()
    with tierup.VM(stdin=io.StringIO("one\ntwo\n"), stdout=out, stderr=errors) as vm:
        assert shell(vm, "read line; echo $line; seq 100000; echo é >&2") == 0
        assert (out.getvalue().split(), errors.getvalue()) == (["one", *map(str, range(1, 100_001))], "é\n")
        assert read(vm, 9) == b"two\n"


def test_a_child_inherits_a_file_of_the_vm(tmp_path):
    with (tmp_path / "log").open("w") as log, tierup.VM(stdout=log) as vm:
        log.write("before ")
        shell(vm, "echo child")
    assert (tmp_path / "log").read_text() == "before child\n"
