"""DEX and APK files on the class path and in Android's class loaders."""

import re
import subprocess
import sys
import zipfile

import pytest

import tierup
from benches import cache
from support import dex, engines

APP = dex.BUILT / "app.dex"
PLUGIN = dex.BUILT / "plugin.dex"


def make_zip(path, entries, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, contents in entries.items():
            archive.writestr(name, contents)
    return path


@pytest.fixture(scope="module")
def class_files(tmp_path_factory):
    """A directory with another `plugin.Plugin`."""
    source = tmp_path_factory.mktemp("source") / "Plugin.java"
    source.write_text('package plugin; public class Plugin { public String get() { return "class file"; } }')
    return cache.classes([source])


def plugin(vm):
    return vm.load_class("plugin.Plugin")().get()


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_multidex_apk_has_classes_and_resources(tmp_path, compression):
    entries = {
        "classes2.dex": APP.read_bytes(),
        "classes.dex": PLUGIN.read_bytes(),
        "classes4.dex": b"after a gap, so never read",
        "app/note.txt": "grüße",
    }
    apk = make_zip(tmp_path / "my app.apk", entries, compression)
    with tierup.VM(apk, deny=["files"]) as vm:
        assert plugin(vm) == "own:AQ=="
        assert vm.method("app.App.resource")("note.txt") == "grüße"
        app = vm.load_class("app.App").class_
        assert app.getClassLoader() == vm.load_class("java.lang.ClassLoader").getSystemClassLoader()
        assert app.getProtectionDomain().getCodeSource().getLocation().toURI().getPath() == str(apk)
        assert "numbers={1L, -2L}" in str(app.getAnnotations()[0])


def test_the_first_entry_wins_whatever_its_format(class_files):
    with tierup.VM(PLUGIN, class_files) as vm:
        assert plugin(vm) == "own:AQ=="
    with tierup.VM(class_files, PLUGIN) as vm:
        assert plugin(vm) == "class file"
    with tierup.VM(APP, class_files) as vm:
        assert plugin(vm) == "class file"
    with tierup.VM(cache.classes([dex.ROOT / "examples/TierUp.java"]), PLUGIN, class_files) as vm:
        assert plugin(vm) == "own:AQ=="


def test_the_android_classes_come_with_the_first_dex_file(class_files):
    with tierup.VM(class_files) as vm:
        with pytest.raises(LookupError):
            vm.load_class("android.util.Base64")
        vm.add_classpath(APP)
        assert vm.load_class("android.util.Base64").NO_WRAP == 2
        assert vm.method("app.App.divide")(7, 2) == 3


def test_a_missing_android_class_points_to_stub():
    with tierup.VM(APP) as vm, pytest.raises(tierup.JavaException, match=r"android.content.Context.*vm\.stub"):
        vm.method("app.App.context")()


def test_a_stub_supplies_an_android_class():
    with tierup.VM(APP) as vm:
        vm.stub("android.content.Context", type("Context", (), {"toString": lambda self: "stubbed"}))
        assert str(vm.method("app.App.context")()) == "stubbed"


def test_a_misspelt_class_gets_a_suggestion():
    with tierup.VM(APP) as vm, pytest.raises(LookupError, match=r"did you mean app\.App"):
        vm.load_class("app.Ap")


def test_android_class_loaders(tmp_path):
    apk = make_zip(tmp_path / "plugin.apk", {"classes.dex": PLUGIN.read_bytes(), "note.txt": ""})
    with tierup.VM(APP) as vm:
        vm.load_class("android.text.TextUtils")
        assert vm.method("app.App.fromPath")(str(PLUGIN)) == "own:AQ== true false"
        assert vm.method("app.App.fromFile")(f"{tmp_path}/absent.dex:{apk}") == "own:AQ== true true"
        assert vm.method("app.App.fromMemory")(PLUGIN.read_bytes()) == "own:AQ== true false"
        with pytest.raises(tierup.JavaException, match="Didn't find class") as caught:
            vm.method("app.App.fromMemory")(PLUGIN.read_bytes()[:200])
        assert "truncated DEX file" in caught.value.stack_trace


def test_a_class_loader_obeys_deny():
    with tierup.VM(APP, deny=["files"]) as vm, pytest.raises(tierup.JavaException, match="SecurityException"):
        vm.method("app.App.fromPath")(str(PLUGIN))


DAMAGE = {
    "cut.dex": (lambda path, data: path.write_bytes(data[:-1]), "truncated DEX file"),
    "new.dex": (lambda path, data: path.write_bytes(b"dex\n042" + data[7:]), "unknown DEX version 042"),
    "empty.dex": (lambda path, data: path.write_bytes(b""), "no JAR, APK or DEX file"),
    "cut.apk": (
        lambda path, data: path.write_bytes(make_zip(path, {"classes.dex": data}).read_bytes()[:-9]),
        "truncated",
    ),
    "inner.apk": (lambda path, data: make_zip(path, {"classes.dex": data[:500]}), "classes.dex: truncated DEX file"),
    "split.apk": (lambda path, data: make_zip(path, {"res/a.png": ""}), "neither DEX nor class files"),
    "other.zip": (lambda path, data: make_zip(path, {"base.apk": ""}), "neither DEX nor class files"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name):
    write, cause = DAMAGE[name]
    write(path := tmp_path / name, APP.read_bytes())
    with pytest.raises(tierup.FormatError, match=f"^{re.escape(str(path))}: .*{cause}"):
        tierup.VM(path)
    outcome = engines.tierup("-cp", path, "app.App")
    assert outcome.status == 1
    assert cause in outcome.stderr


def test_a_jar_may_hold_only_resources(tmp_path):
    with tierup.VM(APP, make_zip(tmp_path / "texts.jar", {"note.txt": "text"})) as vm:
        assert vm.method("app.App.resource")("/note.txt") == "text"


def test_a_patched_file_loads_despite_its_checksum(tmp_path):
    (patched := tmp_path / "patched.dex").write_bytes(APP.read_bytes().replace(b"DEX ", b"ZAP "))
    assert engines.tierup("-cp", patched, "app.App", "x").stdout == "ZAP [x]\n"


def test_the_example_decodes_its_strings():
    done = subprocess.run([sys.executable, dex.ROOT / "examples/android/decode.py"], capture_output=True, check=True)
    assert "https://api.example.com/v2/login" in done.stdout.decode()
    assert "Grüße aus dem DEX" in done.stdout.decode()
