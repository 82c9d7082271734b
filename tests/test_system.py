"""What a VM may reach in the operating system, and that it leaves nothing behind there."""

import _thread
import os
import socket
import threading
import time
from pathlib import Path

import pytest

import tierup
from support import launched


def java_error(action):
    with pytest.raises(tierup.JavaException) as caught:
        action()
    return caught.value.class_name, caught.value.message


def assert_denied(kind, action):
    class_name, message = java_error(action)
    assert class_name == "java.lang.SecurityException"
    assert f'denies "{kind}"' in message


def path_of(vm, path):
    return vm.load_class("java.io.File")(str(path)).toPath()


def loopback(vm):
    return vm.load_class("java.net.InetAddress").getLoopbackAddress()


def open_descriptors():
    return len(os.listdir("/proc/self/fd"))


def test_denied_files(tmp_path):
    (secret := tmp_path / "secret").write_text("kept")
    (classes := tmp_path / "classes").mkdir()
    (classes / "resource").write_text("readable")
    with tierup.VM(classes, deny=["files"]) as vm:
        files, file = vm.load_class("java.nio.file.Files"), vm.load_class("java.io.File")
        for action in [
            lambda: vm.load_class("java.io.FileInputStream")(str(secret)),
            lambda: vm.load_class("java.io.FileInputStream")(f"{classes}/../secret"),
            lambda: vm.load_class("java.io.FileOutputStream")(str(secret)),
            lambda: vm.load_class("java.io.RandomAccessFile")(str(classes / "resource"), "rw"),
            lambda: file(str(secret)).delete(),
            lambda: file(str(tmp_path)).list(),
            lambda: files.readString(path_of(vm, secret)),
            lambda: files.writeString(path_of(vm, classes / "resource"), "changed"),
            lambda: files.move(path_of(vm, classes / "resource"), path_of(vm, classes / "moved")),
        ]:
            assert_denied("files", action)
        assert files.readString(path_of(vm, classes / "resource")) == "readable"
    assert secret.read_text() == "kept"
    assert [entry.name for entry in classes.iterdir()] == ["resource"]


def test_denying_everything_leaves_the_class_path_and_the_jdk(tmp_path, capsys):
    with tierup.VM(deny=["files", "network", "processes"]) as vm:
        vm.add_classpath(launched.write_jar(tmp_path / "app.jar"))
        assert vm.load_class("java.time.ZoneId").of("Europe/Paris").getId() == "Europe/Paris"
        assert vm.load_class("java.util.UUID").randomUUID().version() == 4
        assert vm.load_class("javax.crypto.Cipher").getInstance("AES").getBlockSize() == 16
        assert vm.run_main("Launched", "still", "runs") == 0
    assert capsys.readouterr().out == "still|runs\n"


def test_denied_network():
    with socket.create_server(("127.0.0.1", 0)) as server, tierup.VM(deny=["network"]) as vm, tierup.VM() as free:
        port = server.getsockname()[1]
        assert_denied("network", lambda: vm.load_class("java.net.Socket")(loopback(vm), port))
        assert_denied("network", lambda: vm.load_class("java.net.ServerSocket")(0, 1, loopback(vm)))
        # The library answers a refused lookup with the address itself.
        assert loopback(vm).getCanonicalHostName() == "127.0.0.1" != loopback(free).getCanonicalHostName()
        assert free.load_class("java.net.Socket")(loopback(free), port).isConnected()


def test_denied_processes(tmp_path):
    with tierup.VM(deny=["processes"]) as vm:
        assert_denied("processes", vm.load_class("java.lang.ProcessBuilder")(["touch", str(tmp_path / "made")]).start)
    assert not (tmp_path / "made").exists()


def accepting(vm):
    return vm.load_class("java.net.ServerSocket")(0, 1, loopback(vm)).accept


def reading(vm):
    pipe = vm.load_class("java.nio.channels.Pipe").open()
    return lambda: pipe.source().read(vm.load_class("java.nio.ByteBuffer").allocate(1))


def writing(vm):
    pipe = vm.load_class("java.nio.channels.Pipe").open()
    return lambda: pipe.sink().write(vm.load_class("java.nio.ByteBuffer").allocate(1 << 22))


def selecting(vm):
    return vm.load_class("java.nio.channels.Selector").open().select


def awaiting_child(vm):
    return vm.load_class("java.lang.ProcessBuilder")(["cat"]).start().waitFor


@pytest.mark.parametrize("wait", [accepting, reading, writing, selecting, awaiting_child])
def test_ctrl_c_and_close_end_a_wait(wait):
    descriptors = open_descriptors()
    with tierup.VM() as vm:
        blocked = wait(vm)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, _thread.interrupt_main).start()
            blocked()
        blocked = wait(vm)
        closer = threading.Timer(0.3, vm.close)
        closer.start()
        with pytest.raises(tierup.ClosedError):
            blocked()
        closer.join()
    deadline = time.monotonic() + 10
    while open_descriptors() > descriptors and time.monotonic() < deadline:
        time.sleep(0.01)
    assert open_descriptors() <= descriptors


def test_close_releases_mappings_and_locks_which_hold_between_vms(tmp_path):
    path = tmp_path / "shared"

    def channel(vm):
        return vm.load_class("java.io.RandomAccessFile")(str(path), "rw").getChannel()

    with tierup.VM() as first, tierup.VM() as second:
        holder, rival = channel(first), channel(second)
        kept = [holder.lock(), holder.map(first.load_class("java.nio.channels.FileChannel$MapMode").READ_WRITE, 0, 10)]
        assert kept[0].isValid()
        assert rival.tryLock() is None
        assert str(path) in Path("/proc/self/maps").read_text()
        first.close()
        assert rival.tryLock().isValid()
        assert str(path) not in Path("/proc/self/maps").read_text()


def test_closing_standard_streams_leaves_the_process_its_own(capfd):
    with tierup.VM() as vm:
        vm.load_class("java.lang.System").out.close()
    os.write(1, b"open")
    assert capfd.readouterr().out == "open"
