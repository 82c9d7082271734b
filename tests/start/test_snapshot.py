import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tierup
from benches import cache
from tierup._vm import _java_home


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("TIERUP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def classes():
    return cache.classes([Path(__file__).with_name("State.java")])


def run(*options, arguments=(), cwd=None, **variables):
    command = [sys.executable, "-m", "tierup", "run", *options, "State", *arguments]
    environment = os.environ | {"CLASSPATH": str(classes())} | variables
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="latin-1")


def start(**options):
    """Start a VM, and return how many classes it loads for a small job."""
    with tierup.VM(**options) as vm:
        assert vm.load_class("java.lang.ModuleLayer").boot().findModule("java.sql").isPresent()
        return vm.load_class("java.lang.management.ManagementFactory").getClassLoadingMXBean().getLoadedClassCount()


def stamp(path):
    return path.stat().st_ino, path.stat().st_mtime_ns


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        ((), {}),
        (("-Dapp.mode=é", "-Dplain", "-Xmx32m", "--stress", "gc"), {}),
        (("-Dfile.encoding=ISO-8859-1", "-Dstdout.encoding=ISO-8859-1", "-Duser.language=fr"), {}),
        (("-Duser.dir=/usr", "-Djava.lang.Integer.IntegerCache.high=1000"), {}),
        ((), {"LC_ALL": "de_AT.UTF-8"}),
    ],
    ids=["plain", "late", "keyed", "unknown", "locale"],
)
def test_a_restored_vm_is_like_a_booted_one(options, variables, tmp_path):
    start()
    (elsewhere := tmp_path / "ünï 目録").mkdir()
    booted = run(*options, cwd=elsewhere, TIERUP_CACHE="", **variables)
    assert (booted.returncode, booted.stderr) == (0, "")
    for _ in range(2):
        assert run(*options, cwd=elsewhere, **variables).stdout == booted.stdout


def test_one_snapshot_serves_every_program_and_holds_nothing_of_any(directory, tmp_path, monkeypatch):
    (home := tmp_path / "private-place").mkdir()
    monkeypatch.chdir(home)
    with tierup.VM(home, properties={"password": "private-word"}) as vm:
        assert vm.load_class("java.lang.System").getProperty("password") == "private-word"
    (file,) = directory.iterdir()
    written = stamp(file)
    assert b"private-" not in file.read_bytes()
    assert file.stat().st_mode & 0o777 == 0o600

    monkeypatch.chdir(tmp_path)
    with tierup.VM(classes(), seed=5, max_heap="4m", jit=tierup.JitOptions(compile_threshold=0)) as vm:
        assert vm.load_class("java.lang.System").getProperty("password") is None
    assert [stamp(path) for path in directory.iterdir()] == [written]


def test_a_snapshot_spares_the_classes_that_only_the_boot_needs(monkeypatch):
    first, second = start(), start()
    monkeypatch.setenv("TIERUP_CACHE", "")
    assert first == second < start()


def test_the_limit_on_direct_memory_follows_the_heap():
    assert run("-Xmx16m", arguments=[str(32 << 20)]).stderr.count(f"limit: {16 << 20})") == 1
    assert run("-Xmx64m", arguments=[str(32 << 20)]).returncode == 0


DAMAGE = {
    "empty": lambda file, data: file.write_bytes(b""),
    "truncated": lambda file, data: file.write_bytes(data[: len(data) // 2]),
    "flipped": lambda file, data: file.write_bytes(data[:200_000] + bytes([data[200_000] ^ 1]) + data[200_001:]),
    "writable by others": lambda file, data: file.chmod(0o666),
    "a pipe": lambda file, data: (file.unlink(), os.mkfifo(file)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_file_is_replaced(directory, damage):
    loaded = start()
    (file,) = directory.iterdir()
    DAMAGE[damage](file, file.read_bytes())
    damaged = stamp(file)
    assert start() == loaded
    assert list(directory.iterdir()) == [file]
    assert stamp(file) != damaged


def test_the_snapshot_of_another_configuration_is_not_used(directory):
    start()
    (ours,) = directory.iterdir()
    start(properties={"user.language": "fr"})
    (other,) = set(directory.iterdir()) - {ours}
    other.replace(ours)
    with tierup.VM() as vm:
        assert vm.load_class("java.lang.System").getProperty("user.language") != "fr"


def test_a_changed_library_gets_its_own_snapshot(directory, tmp_path):
    home = tmp_path / "jdk"
    shutil.copytree(_java_home(None), home, copy_function=os.symlink)
    start(java_home=home)
    (modules := home / "lib/modules").unlink()
    shutil.copyfile(Path(_java_home(None), "lib/modules"), modules)
    start(java_home=home)
    modules.unlink()
    assert len(list(directory.iterdir())) == 2


def test_an_unwritable_cache_only_costs_time(directory):
    directory.write_text("a file")
    assert start() > 0
    assert directory.read_text() == "a file"


def test_old_snapshots_are_removed_and_other_files_are_not(directory):
    directory.mkdir()
    for name in ["boot-notes", "notes", *(f"boot-{number:08x}" for number in range(20))]:
        (directory / name).touch()
        os.utime(directory / name, (0, 0))
    start()
    names = {path.name for path in directory.iterdir()}
    assert {"boot-notes", "notes"} < names
    assert len(names) == 16 + 2
    assert max(path.stat().st_size for path in directory.iterdir()) > 0


def test_the_default_place_is_the_users_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("TIERUP_CACHE")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    start()
    assert len(list(tmp_path.glob(".cache/tierup/boot-*"))) == 1


def test_a_run_imports_little(tmp_path):
    jar = Path(shutil.make_archive(tmp_path / "state", "zip", classes()))
    program = f"""if True:
        import os, sys
        before, exit = set(sys.modules), os._exit
        def report(status):
            print(*sorted(set(sys.modules) - before), file=sys.stderr, flush=True)
            exit(status)
        os._exit = report
        from tierup._cli import main
        main(["run", "-cp", {str(jar)!r}, "State"])
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    imported = {name for name in done.stderr.split() if not name.startswith("tierup")}
    assert "tierup._run" in done.stderr
    assert imported <= {"__future__", "_weakrefset", "atexit", "errno", "types"}
