"""To a method that asks who called it, Python is a class on the class path."""

import threading

import pytest

import tierup


@pytest.fixture
def vm(classes, tmp_path):
    (tmp_path / "META-INF/services").mkdir(parents=True)
    (tmp_path / "META-INF/services/java.util.List").write_text("demo.Typed$Ids\n")
    (tmp_path / "words.properties").write_text("hello=hallo\n")
    with tierup.VM(classes, tmp_path) as vm:
        yield vm


def check_caller(vm):
    load = vm.load_class
    caller = load("java.lang.invoke.MethodHandles").lookup().lookupClass()
    assert caller.getClassLoader() == load("java.lang.ClassLoader").getSystemClassLoader()
    assert load("java.lang.Class").forName("demo.Typed") == load("demo.Typed").class_
    assert (
        vm.method("java.lang.Class.forName(Ljava/lang/String;)Ljava/lang/Class;")("demo.Work").getName() == "demo.Work"
    )
    assert load("java.util.ResourceBundle").getBundle("words").getString("hello") == "hallo"
    assert [type(it) for it in load("java.util.ServiceLoader").load(load("java.util.List"))] == [load("demo.Typed.Ids")]
    assert load("java.util.logging.Logger").getLogger("a.b").getName() == "a.b"
    assert load("java.lang.System").getLogger("a.b").getName() == "a.b"
    with pytest.raises(tierup.JavaException, match="InaccessibleObjectException"):
        load("java.lang.String").class_.getDeclaredField("value").setAccessible(True)
    return True


def test_on_any_thread_and_in_callbacks_and_hooks(vm):
    results = [check_caller(vm)]
    thread = threading.Thread(target=lambda: results.append(check_caller(vm)))
    thread.start()
    thread.join()
    vm.load_class("java.util.List").of(1).forEach(lambda _: results.append(check_caller(vm)))
    with vm.hook("demo.Typed.hide", lambda _: check_caller(vm)):
        results.append(vm.load_class("demo.Typed").hide(1))
    assert results == [True] * 4


def test_reflection_checks_access(vm):
    secret = vm.load_class("demo.Values").class_.getDeclaredMethod("secret", vm.load_class("java.lang.Integer").TYPE)
    with pytest.raises(tierup.JavaException, match="IllegalAccessException") as caught:
        secret.invoke(None, 1)
    assert not [line for line in caught.value.stack_trace.splitlines() if line.startswith("\tat tierup")]
    secret.setAccessible(True)
    assert secret.invoke(None, 1) == 2


def test_deserialising_finds_the_class_path(vm):
    note, data = vm.load_class("demo.Typed.Note")("kept"), vm.load_class("java.io.ByteArrayOutputStream")()
    with vm.load_class("java.io.ObjectOutputStream")(data) as output:
        output.writeObject(note)
    stream = vm.load_class("java.io.ByteArrayInputStream")(data.toByteArray())
    assert vm.load_class("java.io.ObjectInputStream")(stream).readObject() == note
