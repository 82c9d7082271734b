"""Classes load without Android's framework, and what is absent says so until a stub gives it."""

import gc
import weakref

import pytest

import tierup
from benches import cache
from support import apk
from support.isolation import throws


def test_a_missing_supertype_is_a_placeholder(vm):
    probe = vm.load_class("Probe")
    assert vm.method("Probe.own")() == 7
    assert probe.class_.getSuperclass().getName() == "android.app.Activity"
    assert [it.getName() for it in probe.class_.getInterfaces()] == ["android.view.View$OnClickListener"]
    assert vm.method("Probe.ownPackage")(probe()) == "com.example.secrets"
    assert vm.android.missing["android.app.Activity"] == 1


def test_an_absent_method_is_named_and_counted_until_it_is_stubbed(vm):
    task, probe = vm.method("Probe.task"), vm.load_class("Probe")()
    for _ in range(2):
        with throws(r'NoSuchMethodError: android.app.Activity.getTaskId\(\)I .*vm.stub\("android.app.Activity"'):
            task(probe)
    assert vm.android.missing["android.app.Activity.getTaskId()I"] == 2
    with pytest.raises(ValueError, match="other supertypes or fields"):
        vm.stub("android.app.Activity", fields={"id": "int"})
    vm.stub("android.app.Activity", type("Activity", (), {"getTaskId": lambda self: 11}))
    assert task(probe) == task(vm.load_class("Probe")()) == 11


def test_a_stub_takes_effect_after_a_failure(vm):
    methods = [vm.method("Probe.pid"), vm.method("Probe$Late.get")]
    for method in methods:
        with throws(r"NoClassDefFoundError: android/os/Process .*vm\.stub"):
            method()
    assert vm.android.missing["android.os.Process"] == 2
    vm.stub("android.os.Process", type("Process", (), {"myPid": staticmethod(lambda: 99)}))
    assert [method() for method in methods] == [99, 99]


def test_a_placeholder_makes_nothing_up(vm):
    vm.load_class("Probe$Clock")
    with throws(r"NoSuchMethodError: android.widget.Chronometer.<init>"):
        vm.method("Probe$Clock.plain")()


def test_unknown_ancestors_fail_only_where_they_are_needed(vm):
    vm.stub("android.view.View")
    measure = vm.method("Probe$Clock.measure")
    assert measure(False) == -1
    with throws("ClassCastException"):
        measure(True)


def test_a_placeholder_for_an_exception_is_thrown_and_caught(vm):
    vm.load_class("Probe$Gone")
    assert vm.method("Probe.caught")() == "gone"


def test_a_method_that_a_built_in_class_lacks_is_counted(vm):
    name = "android.text.TextUtils.expandTemplate({0}[{0}){0}".format("Ljava/lang/CharSequence;")
    with throws(r"NoSuchMethodError: android.text.TextUtils.expandTemplate.*vm\.stub"):
        vm.method("Probe.encode")("<")
    assert vm.android.missing[name] == 1
    with pytest.raises(ValueError, match="in use already"):
        vm.stub("android.text.TextUtils")


def test_the_users_stub_wins(vm):
    vm.stub("android.util.Log", type("Log", (), {"i": staticmethod(lambda tag, text: int(text))}))
    assert vm.method("Probe.log")() == 14
    context = vm.android.context
    vm.stub("android.content.Context", type("Context", (), {"getPackageName": lambda self: "mine"}))
    assert vm.method("Probe.packageOf")(context) == vm.method("Probe.ownPackage")(vm.load_class("Probe")()) == "mine"
    assert vm.method("Probe.preferences")(context).startswith("[kept")


def test_placeholders_do_not_keep_a_dropped_vm():
    vm = tierup.VM(apk.APK, apk.PROBE)
    vm.method("Probe.own")()
    dropped = weakref.ref(vm)
    del vm
    gc.collect()
    assert dropped() is None


@pytest.mark.parametrize("is_framework", [True, False])
def test_a_jar_of_the_framework_hides_none_of_ours_that_need_a_device(tmp_path, capsys, is_framework):
    bodies = {
        "android.app.Activity": "public int getTaskId() { return 5; }",
        "android.util.Log": "public static int i(String tag, String text) { return -1; }",
        "android.text.TextUtils": "public static CharSequence expandTemplate(CharSequence a, CharSequence... b) "
        '{ return "real"; }',
    }
    for name, body in bodies.items():
        package, _, simple = name.rpartition(".")
        (tmp_path / f"{simple}.java").write_text(f"package {package}; public class {simple} {{ {body} }}")
    classes = cache.classes(sorted(tmp_path.glob("*.java")))
    files = [file for file in classes.rglob("*.class") if is_framework or file.stem != "Activity"]
    contents = {str(file.relative_to(classes)): file.read_bytes() for file in files}
    jar = apk.write(tmp_path / "android.jar", contents | {"AndroidManifest.xml": b"not the app's"})
    with tierup.VM(jar, apk.PROBE, apk.APK) as vm:
        assert vm.android.context.getPackageName() == "com.example.secrets"
        assert vm.method("Probe.encode")("<") == "real"
        assert (vm.method("Probe.log")() != -1) == is_framework
    assert capsys.readouterr().err == "I/tag: 14\n" * is_framework
