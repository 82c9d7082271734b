"""`tierup run` as a process: JARs, memory, and what it says when it cannot run a program."""

import os
import shutil
import subprocess
import sys

import pytest

from benches import cache
from support import engines, launched


def assert_short_failure(outcome, *words):
    assert (outcome.status, outcome.stdout) == (1, "")
    assert [word for word in words if word not in outcome.stderr] == [], outcome.stderr
    assert len(outcome.stderr.splitlines()) <= 5, outcome.stderr
    assert "panicked" not in outcome.stderr
    assert "Traceback" not in outcome.stderr


def test_jar_gets_its_arguments(tmp_path):
    outcome = engines.tierup("-jar", launched.write_jar(tmp_path / "my app.jar"), "-Xint", "two words", "é😀")
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "-Xint|two words|é😀\n", "")


def test_jar_finds_classes_through_its_manifest(tmp_path):
    launched.write_jar(tmp_path / "library.jar", manifest="")
    app = launched.write_jar(
        tmp_path / "app.jar", "Main-Class: Launched\nClass-Path: library.jar\n", with_classes=False
    )
    assert engines.tierup("-jar", app, "found").stdout == "found\n"


def test_hello_world_stays_under_60_mb():
    # A child's peak starts at its parent's size, so a small parent stands between it and pytest.
    measure = "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)"
    hello = [sys.executable, "-m", "tierup", "run", "-cp", os.fspath(launched.classes()), "Launched", "hello"]
    greeting, kilobytes = subprocess.check_output([sys.executable, "-c", measure, *hello], text=True).split()
    assert greeting == "hello"
    assert int(kilobytes) < 60 << 10


def test_missing_main_class():
    assert_short_failure(engines.tierup("-cp", launched.classes(), "com.example.Absent"), "com.example.Absent")


@pytest.mark.parametrize("arguments", [("-jar", "{}"), ("-cp", "{}", "Launched")])
def test_truncated_jar(tmp_path, arguments):
    jar = launched.write_jar(tmp_path / "cut.jar")
    jar.write_bytes(jar.read_bytes()[:-100])
    assert_short_failure(engines.tierup(*(argument.format(jar) for argument in arguments)), "cut.jar")


def test_class_that_fails_verification(tmp_path):
    classes = shutil.copytree(launched.classes(), tmp_path / "classes")
    victim = classes / "Launched$Unverifiable.class"
    bipush_77, ireturn, areturn = b"\x10\x4d", b"\xac", b"\xb0"
    victim.write_bytes(victim.read_bytes().replace(bipush_77 + ireturn, bipush_77 + areturn))
    assert_short_failure(engines.tierup("-cp", classes, victim.stem), "VerifyError", "answer")


def test_unimplemented_native():
    outcome = engines.tierup("-cp", launched.classes(), "Launched$Native")
    assert_short_failure(outcome, "UnsatisfiedLinkError", "unbound")


def test_the_module_path(tmp_path):
    (tmp_path / "module-info.java").write_text("module app { requires java.logging; }")
    main = "public static void main(String[] args) { System.out.println(Main.class.getModule() + args[0]); }"
    (tmp_path / "Main.java").write_text(f"package app; public class Main {{ {main} }}")
    cache.javac(sorted(tmp_path.glob("*.java")), tmp_path / "out")
    subprocess.run(["jar", "-cfe", tmp_path / "app.jar", "app.Main", "-C", tmp_path / "out", "."], check=True)
    for flags in ["-p", tmp_path / "out", "-m", "app/app.Main"], [f"--module-path={tmp_path}/app.jar", "--module=app"]:
        assert engines.tierup(*flags, "!").stdout == "module app!\n"
    (tmp_path / "patch").mkdir()
    (tmp_path / "patch/Added.java").write_text(f"package app; public class Added {{ {main.replace('Main', 'Added')} }}")
    cache.javac([tmp_path / "patch/Added.java"], tmp_path / "patch")
    patched = "-p", tmp_path / "out", "--patch-module", f"app={tmp_path}/patch", "-m", "app/app.Added", "!"
    assert engines.tierup(*patched).stdout == "module app!\n"
    assert "cannot patch java.base" in engines.tierup(f"--patch-module=java.base={tmp_path}", *patched).stderr
    assert "names no main class" in engines.tierup("-p", tmp_path / "out", "-m", "app").stderr
    assert "Module absent not found" in engines.tierup("-p", tmp_path / "out", "-m", "absent").stderr
