"""Java agents. Where a program prints, HotSpot is the oracle."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import tierup
from benches import cache
from support import engines
from support.isolation import throws
from support.subjects import reasons

ABILITIES = "Can-Redefine-Classes: true\nCan-Retransform-Classes: true\nCan-Set-Native-Method-Prefix: true\n"


@pytest.fixture(scope="module")
def classes():
    return cache.classes(sorted(Path(__file__).with_name("java").glob("*.java")))


def write_jar(path, manifest, files=()):
    with zipfile.ZipFile(path, "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\n{manifest}")
        for file in files:
            jar.write(file, file.name)
    return path


@pytest.fixture
def agent(classes, tmp_path):
    manifest = f"Premain-Class: Agent\nAgent-Class: Agent\n{ABILITIES}"
    return write_jar(tmp_path / "agent.jar", manifest, [classes / "Agent.class"])


@pytest.fixture
def vm(classes, agent):
    with tierup.VM(classes, flags=[f"-javaagent:{agent}"], jit=tierup.JitOptions(background=False)) as vm:
        yield vm


def as_on_hotspot(*arguments, mode="default"):
    expected = engines.hotspot("-Xshare:off", "-Djdk.attach.allowAttachSelf", *arguments)
    assert expected.status == 0, expected.stderr
    outcome = engines.tierup(*engines.MODES[mode], *arguments)
    assert (outcome.status, outcome.stdout) == (0, expected.stdout), outcome.stderr
    return outcome


@pytest.mark.parametrize("mode", ["default", "gc_stress"])
def test_transformers(classes, agent, tmp_path, mode):
    booted = write_jar(tmp_path / "boot.jar", "", [classes / "Booted.class"])
    as_on_hotspot(f"-javaagent:{agent}", f"-javaagent:{agent}=x=1,y", "-cp", classes, "Transforms", booted, mode=mode)


@pytest.mark.parametrize("mode", ["interpreted", "eager", "promoted", "deopt_stress", "cache_stress"])
def test_redefinition(classes, agent, mode):
    outcome = as_on_hotspot(f"-javaagent:{agent}", "-cp", classes, "Redefines", mode=mode)
    assert (outcome.stats["jit"]["osr_entries"] > 0) == (mode != "interpreted")


@pytest.mark.parametrize("mode", ["interpreted", "eager"])
def test_natives_are_wrapped_and_replaced(classes, agent, mode):
    library = cache.c_library(Path(__file__).with_name("wrapped.c"))
    as_on_hotspot(f"-javaagent:{agent}", "-cp", classes, "Wraps", library, mode=mode)


def test_a_program_attaches_to_itself(classes, agent):
    as_on_hotspot(f"-Dagent={agent}", "-cp", classes, "Attaches", agent)


def test_attaching_needs_no_network_and_reaches_no_other_process(classes, agent):
    with tierup.VM(classes, deny=["network", "processes"]) as vm:
        assert vm.run_main("Attaches", agent) == 0
        assert vm.method("Pair0.both")() == 9
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child, tierup.VM() as vm:
        with throws("AttachNotSupportedException: .* only to its own VM"):
            vm.load_class("com.sun.tools.attach.VirtualMachine").attach(str(child.pid))
        child.communicate(b"\n")
        assert child.returncode == 0


@pytest.mark.parametrize("flag", ["-XX:+DisableAttachMechanism", "-XX:-EnableDynamicAgentLoading"])
def test_attaching_can_be_refused(classes, agent, flag):
    with tierup.VM(classes, flags=[flag]) as vm, throws("attach mechanism|loading is not enabled"):
        vm.run_main("Attaches", agent)


def test_the_main_jar_has_an_agent_and_a_boot_class_path(classes, tmp_path):
    write_jar(tmp_path / "boot it.jar", "", [classes / "Booted.class"])
    first = write_jar(
        tmp_path / "first.jar", f"Premain-Class: Agent\nBoot-Class-Path: no.jar boot%20it.jar\n{ABILITIES}"
    )
    manifest = f"Main-Class: Transforms\nLauncher-Agent-Class: Agent\n{ABILITIES}"
    main = write_jar(tmp_path / "main.jar", manifest, classes.iterdir())
    outcome = as_on_hotspot(f"-javaagent:{first}", "-jar", main, write_jar(tmp_path / "empty.jar", ""))
    assert "booted by null" in outcome.stdout


def test_only_code_that_contains_a_changed_method_is_invalidated(vm):
    kept, changed, both = (vm.method(f"Pair0.{name}") for name in ("kept", "changed", "both"))
    assert both() == 8
    assert all(method.compile() for method in (kept, changed, both))
    vm.method("Agent.redefine")(vm.load_class("Pair0"), "Pair1")
    assert [method.tier for method in (kept, changed, both)] == ["optimized", "interpreter", "interpreter"]
    assert reasons(vm, "invalidate", "Pair0.") == ["redefined"] * 2
    assert "an agent replaced" in both.explain()
    assert both() == 9
    assert both.compile()
    assert changed.compile()
    assert (both(), changed(), changed.tier) == (9, 2, "optimized")


def test_a_hook_stays_around_the_new_body(vm):
    both, redefine = vm.method("Pair0.both"), vm.method("Agent.redefine")
    redefine(vm.load_class("Pair0"), "Pair1")
    assert both() == 9
    assert both.compile()
    with vm.hook("Pair0.changed", lambda call: 100 * call.proceed()):
        assert both() == 207
        redefine(vm.load_class("Pair0"), "Pair0")
        assert both.compile()
        assert both() == 107
    assert both() == 8


def test_an_agent_that_cannot_start_says_why(classes, agent, tmp_path):
    (text := tmp_path / "text.jar").write_text("no zip")
    causes = {
        f"{agent}=fail": r"IllegalStateException: told to fail\n\tat Agent\.start",
        write_jar(tmp_path / "plain.jar", ""): "plain.jar: its manifest has no Premain-Class",
        write_jar(tmp_path / "lost.jar", "Premain-Class: Lost\n"): "ClassNotFoundException: Lost",
        text: "text.jar: .*ZipException",
        tmp_path / "absent.jar": "no such agent",
    }
    for given, cause in causes.items():
        with pytest.raises((tierup.Error, FileNotFoundError), match=cause):
            tierup.VM(classes, flags=[f"-javaagent:{given}"])
    with pytest.raises(ValueError, match="agents in C"):
        tierup.VM(flags=["-agentlib:watch"])
