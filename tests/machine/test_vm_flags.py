"""`VM(flags=...)`: the launcher's options in a VM that is Python's guest."""

import json
import resource

import pytest

import tierup
from support.isolation import limit


def look(vm, what):
    return vm.method("Probe.look")(what)


@pytest.mark.parametrize(
    ("flags", "what", "seen"),
    [
        (["--add-opens=java.base/java.util=ALL-UNNAMED"], "open", "True"),
        (["--add-opens", "java.base/java.util=ALL-UNNAMED"], "open", "True"),
        (["-Da=b"], "open", "False"),
        (["-XX:ActiveProcessorCount=37"], "processors", "37"),
        (["-ea:Probe"], "asserts", "false true"),
        ("-Xmx64m '-Da=b c'", "arguments", "[-Xmx64m, -Da=b c]"),
    ],
)
def test_flags_act(probe_classes, flags, what, seen):
    with tierup.VM(probe_classes, flags=flags) as vm:
        assert str(look(vm, what)) == seen


def test_flags_win_over_keywords_and_leave_the_others(probe_classes):
    keywords = {
        "jit": tierup.JitOptions.art(threads=2),
        "max_heap": "48m",
        "properties": {"a": 1, "b": True},
        "assertions": True,
    }
    with tierup.VM(probe_classes, flags=["-Xjitthreads:3", "-Da=2", "-Xms8m"], **keywords) as vm:
        assert vm.jit.options == tierup.JitOptions.art(threads=3)
        assert list(map(vm.load_class("java.lang.System").getProperty, "ab")) == ["2", "true"]
        assert (look(vm, "heap"), look(vm, "asserts")) == (48, "false true")
    with tierup.VM(probe_classes, flags=["-Xmx32m", "-da"], **keywords) as vm:
        assert (look(vm, "heap"), look(vm, "asserts")) == (32, "false false")


@pytest.mark.parametrize("spelling", ["--class-path=", "-Djava.class.path="])
def test_flags_add_to_the_class_path(probe_classes, tmp_path, spelling):
    with tierup.VM(tmp_path, flags=[f"{spelling}{probe_classes}:{tmp_path}/absent"]) as vm:
        assert vm.classpath == (str(probe_classes), str(tmp_path))
        assert look(vm, "processors") > 0


def test_the_environment_is_not_read(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Dleak=1")
    monkeypatch.setenv("CLASSPATH", str(tmp_path))
    with tierup.VM(flags=["-ea"]) as vm:
        assert (vm.load_class("java.lang.System").getProperty("leak"), vm.classpath) == (None, ())


def test_a_vm_with_flags_is_still_a_guest(probe_classes):
    with limit(resource.RLIMIT_NOFILE, 256), tierup.VM(probe_classes, flags=["-ea"]) as vm:
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == 256
        assert look(vm, "descriptors") == 600


def test_outputs_are_written_at_close(tmp_path):
    with tierup.VM(flags=["--stats", tmp_path / "stats.json", "--sample", tmp_path / "samples.json"]) as vm:
        vm.gc()
        assert list(tmp_path.iterdir()) == []
    assert json.loads((tmp_path / "stats.json").read_text())["heap"]["collections"] > 0
    assert "speedscope" in json.loads((tmp_path / "samples.json").read_text())["$schema"]
    with pytest.raises(OSError, match="cannot write"):
        tierup.VM(flags=["--stats", tmp_path / "absent" / "stats.json"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--nonsense"], r"flags: unknown option --nonsense \(see tierup run --help\)"),
        (["-Xmx64m", "Main"], "only options are allowed, not 'Main'"),
        (["-Xjitthreads:0"], "-Xjitthreads must be an integer"),
        (["--add-opens"], "--add-opens needs a value"),
        (["-jar"], "call run_main"),
        (["-version"], "only print"),
        ([7], "flags must be strings"),
    ],
)
def test_bad_flags(flags, message):
    with pytest.raises(ValueError, match=message):
        tierup.VM(flags=flags)
