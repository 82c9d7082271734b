"""Listing code, finding call sites with their constants, and `tierup call` at them."""

import json

import pytest

import tierup
from benches import cache
from support import apk
from tierup import UNKNOWN

TEXT = "lone \udc00, \033[2J and \n"


@pytest.fixture(scope="module", params=["dex", "directory", "jar"])
def code(request, tmp_path_factory):
    if request.param == "dex":
        return apk.PROBE
    classes = cache.classes([apk.SOURCES / "probe/Calls.java"])
    files = {file.name: file.read_bytes() for file in classes.iterdir()}
    return classes if request.param == "directory" else apk.write(tmp_path_factory.mktemp("jar") / "calls.jar", files)


@pytest.fixture
def vm(code):
    with tierup.VM(code) as vm:
        yield vm


def test_listing_loads_nothing(vm):
    assert vm.classes("Calls$[BH]???") == ["Calls$Base", "Calls$Heir"]
    assert vm.methods("Calls.sink") == ["Calls.sink(Ljava/lang/Object;)V", "Calls.sink(ZBCSIJFD)V"]
    assert vm.methods("*([I)V") == ["Calls.touch([I)V"]
    assert {TEXT, "in a field"} < set(vm.strings())
    assert vm.callers("Calls.touch")
    assert tierup._core.loaded_classes(vm._machine, "Calls") == []


def test_constants_reach_call_sites(vm):
    found = {site.method.partition("(")[0].removeprefix("Calls."): site.args for site in vm.callers("Calls.sink")}
    unknown = {name: (UNKNOWN,) for name in found if name.startswith("unknown")}
    assert len(unknown) == 9
    folded = []
    with vm.hook("Calls.sink(ZBCSIJFD)V", lambda call: folded.extend(call.args)):
        vm.method("Calls.folded")(True)
    assert found == unknown | {
        "primitives": (True, -1, "\ud800", -300, -5, 1 << 40, 1.5, -0.25),
        "folded": (UNKNOWN, *folded[1:]),
        "text": (TEXT,),
        "nothing": (None,),
        "bytes": (b"\1\xfe\3\0\5\6\7\x08",),
        "longs": ((-1, 1 << 40, 3),),
        "nested": (("a", None, ("x", "y")),),
        "sameOnBothPaths": ((1, 2),),
        "inHandler": ((4,),),
    }


def test_a_call_counts_if_it_resolves_to_the_method(vm):
    for name in ["Calls$Base.name", "Calls.Heir.name", "LCalls$Base;->name(I)Ljava/lang/String;"]:
        [site] = vm.callers(name)
        assert (site.args, site.callee) == ((1,), "Calls$Base.name(I)Ljava/lang/String;")
    assert f"{site.offset}: " in vm.method(site.method).disassemble()
    assert vm.callers("Calls.loud") == []
    with pytest.raises(LookupError, match="no method Calls"):
        vm.callers("Calls.snik")


def test_a_malformed_class_is_reported_and_spoils_no_other(tmp_path):
    jar = apk.write(tmp_path / "bad.jar", {"Bad.class": b"no class"})
    with tierup.VM(jar, apk.PROBE) as vm, pytest.warns(RuntimeWarning, match="passed over 1 .* Bad: "):
        assert len(vm.callers("Calls.line")) == 1


def test_a_trace_shows_registers(vm):
    events = []
    with vm.trace("Calls.mixed", events.append, instructions=True):
        assert vm.method("Calls.mixed")(1 << 40, 0.5, "kg") == (1 << 39) + 2
    first, *_, last = (event.registers for event in events if event.kind == "instruction")
    assert first == {"r0": 1 << 40, "r1": 0.5, "r2": "kg"}
    assert list(last.values()) == [(1 << 39) + 2]


def test_each_site_is_called_as_if_from_its_caller(code, command):
    status, output, _ = command("call", code, "Calls.line", "--callers")
    assert (status, json.loads(output)["result"]) == (0, 15)
    status, output, _ = command("call", code, "Calls.sink(Ljava/lang/Object;)V", "--callers")
    records = {record["caller"]: record for record in map(json.loads, output.splitlines())}
    assert (status, records["Calls.bytes()V"]["args"]) == (1, ["01fe030005060708"])
    assert records["Calls.unknownInLoop()V"]["error"] == "argument 1 is no constant"


def test_an_apps_text_cannot_steer_the_terminal(command):
    assert command("list", apk.PROBE, "strings", "lone*") == (0, "lone \\udc00, \\u001b[2J and \\n\n", "")
    assert json.loads(command("list", apk.PROBE, "strings", "lone*", "--json")[1]) == [TEXT]
    assert command("call", apk.PROBE, "Calls.loud") == (0, "\\u001b]0;title\\u0007\n", "\\u001b[2J")


def test_list_takes_a_bundle(command):
    status, output, _ = command("list", apk.BUNDLE)
    assert (status, "com.example.secrets.Screen0" in output.split()) == (0, True)


def test_call_takes_a_constructors_arguments_and_supplies_a_context(command):
    assert command("call", apk.PROBE, "Calls$Base.name", "1", "--new", '["a"]')[:2] == (0, "a1\n")
    assert command("call", apk.PROBE, "Calls$Base.name", "1", "--new", "[2, 2]")[:2] == (0, "xxxx1\n")
    assert "fits no constructor of:\n    Calls$Base.<init>(" in command("call", apk.PROBE, "Calls$Base.name", "1")[2]
    assert command("call", f"{apk.APK}:{apk.PROBE}", "Probe.packageOf")[:2] == (0, "com.example.secrets\n")


@pytest.mark.parametrize("options", [[], ["--allow", "network"], ["--allow", "files"], ["--allow=all"], ["--deny="]])
def test_call_denies_unless_told_otherwise(tmp_path, command, options):
    (file := tmp_path / "private.txt").write_text("four")
    status, output, errors = command("call", apk.PROBE, "Calls.read", file, *options)
    is_denied = options in ([], ["--allow", "network"])
    assert (status, output, "SecurityException" in errors) == ((1, "", True) if is_denied else (0, "4\n", False))


def test_native_libraries_need_everything_allowed(command):
    load = ["call", apk.PROBE, "java.lang.System.load", cache.c_library(apk.SOURCES.parent / "agents/wrapped.c")]
    assert "SecurityException" in command(*load, "--allow", "files,network,processes")[2]
    assert "needs --allow all" in command(*load, "--allow", "native")[2]
    assert command(*load, "--allow", "all")[0] == 0
