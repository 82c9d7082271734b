"""A mapped file that shrinks makes Java throw, and leaves every other SIGBUS as it was."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import tierup
from support.isolation import isolated, throws

SIZE, KEPT, GONE = 1 << 20, 0, 1 << 19
KINDS = range(8)


def shrunk(vm, path):
    buffer = vm.load_class("Probe").map(str(path), SIZE)
    os.truncate(path, 1 << 14)
    return buffer


@pytest.mark.parametrize("tier", ["interpreter", "baseline", "optimized"])
@isolated
def test_each_access_past_the_end_throws(probe_classes, tmp_path, tier):
    options = {"enabled": False} if tier == "interpreter" else {"max_tier": tier, "background": False}
    with tierup.VM(probe_classes, jit=tierup.JitOptions(**options)) as vm:
        probe, buffer = vm.load_class("Probe"), shrunk(vm, tmp_path / "file")
        for _ in range(5):
            assert [probe.countFaults(buffer, kind, KEPT, 1000) for kind in KINDS] == [0] * 8
        for kind in KINDS:
            for name in ["Probe.access", "Probe.countFaults"] * (tier != "interpreter"):
                vm.method(name).compile(tier)
                assert vm.method(name).tier == tier
            with throws("InternalError"):
                probe.access(buffer, kind, GONE)
            assert probe.countFaults(buffer, kind, GONE, 3) == 3
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(lambda kind: probe.countFaults(buffer, kind, GONE, 300), range(3))) == [300] * 3
        os.truncate(tmp_path / "file", SIZE)
        buffer.put(GONE, 7)
        assert (tmp_path / "file").read_bytes()[GONE] == 7


@isolated
def test_a_segment_throws_too(probe_classes, tmp_path):
    with tierup.VM(probe_classes) as vm:
        segment = vm.load_class("java.lang.foreign.MemorySegment").ofBuffer(shrunk(vm, tmp_path / "file"))
        layout = vm.load_class("java.lang.foreign.ValueLayout").JAVA_LONG
        for access in lambda: segment.get(layout, GONE), lambda: segment.fill(1), lambda: segment.toArray(layout):
            with throws("InternalError"):
                access()


@isolated
def test_a_sent_signal_reaches_the_earlier_handler(probe_classes, tmp_path):
    received = []
    signal.signal(signal.SIGBUS, lambda number, _: received.append(number))
    with tierup.VM(probe_classes) as vm:
        shrunk(vm, tmp_path / "file")
        signal.raise_signal(signal.SIGBUS)
    assert received == [signal.SIGBUS]


@pytest.mark.parametrize("options", [[], ["-X", "faulthandler"]])
def test_a_fault_of_pythons_still_ends_the_process(probe_classes, tmp_path, options):
    program = f"""if True:
        import mmap, tierup
        kept = tierup.VM({str(probe_classes)!r}).load_class("Probe").map("file", 8192)
        with open("file", "r+b") as file:
            view = mmap.mmap(file.fileno(), 8192)
            file.truncate(0)
            view[5000]
    """
    done = subprocess.run([sys.executable, *options, "-c", program], cwd=tmp_path, capture_output=True, timeout=60)
    assert (done.returncode, b"Bus error" in done.stderr) == (-signal.SIGBUS, bool(options))
