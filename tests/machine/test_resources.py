"""What a VM shares with its process: the working directory, descriptors, threads and children."""

import os
import resource
import time
from pathlib import Path

import pytest

import tierup
from support.isolation import isolated, limit, spare_memory


@pytest.fixture
def folders(tmp_path, monkeypatch):
    for name in "a", "bb":
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
    monkeypatch.chdir(tmp_path / "a")
    return tmp_path


@pytest.mark.parametrize("looks_first", [False, True])
def test_relative_paths_follow_the_process(folders, probe_classes, looks_first):
    with tierup.VM(probe_classes) as vm:
        if looks_first:
            assert set(vm.load_class("Probe").readEveryWay("file")) == {"a"}
        os.chdir(folders / "bb")
        assert set(vm.load_class("Probe").readEveryWay("file")) == {"bb"}


def test_a_given_directory_stays(folders, probe_classes):
    with tierup.VM(probe_classes, properties={"user.dir": folders / "bb"}) as vm:
        assert set(vm.load_class("Probe").readEveryWay("file")) == {"bb"}
        assert vm.load_class("java.io.File")("new").createNewFile()
    assert (folders / "bb" / "new").exists()


def test_a_waiting_thread_costs_no_descriptor(probe_classes):
    with tierup.VM(probe_classes) as vm:
        before = len(os.listdir("/proc/self/fd"))
        close = vm.load_class("Probe").startReaders(100)
        time.sleep(0.3)
        assert len(os.listdir("/proc/self/fd")) - before < 200 + 20
        assert close.call() == 100


@isolated
def test_the_limit_on_descriptors_is_raised_only_when_java_needs_it(probe_classes):
    with limit(resource.RLIMIT_NOFILE, 256), tierup.VM(probe_classes) as vm:
        vm.load_class("Probe").hold(10)
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == 256
        assert len(vm.load_class("Probe").hold(600)) == 600


@isolated
def test_references_are_processed_after_a_failed_thread_start(probe_classes):
    with tierup.VM(probe_classes, jit=tierup.JitOptions(enabled=False)) as vm:
        enqueues = vm.load_class("Probe").enqueues
        with spare_memory(3):
            assert not enqueues(50)
        assert enqueues(30_000)


@pytest.mark.parametrize("ending", ["close", "exit"])
def test_a_child_that_outlives_the_vm_is_reaped(ending):
    with tierup.VM() as vm:
        entry = Path(f"/proc/{vm.load_class('java.lang.ProcessBuilder')(['sleep', '0.5']).start().pid()}")
        if ending == "exit":
            with pytest.raises(tierup.JavaExit):
                vm.load_class("java.lang.System").exit(0)
        else:
            vm.close()
        deadline = time.monotonic() + 30
        while entry.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        assert not entry.exists()
