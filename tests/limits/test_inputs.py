"""Input that is absurdly large, deep or compressed gets a quick and clear refusal, under a cap on memory."""

import zipfile
import zlib

import pytest

import tierup
from support import dex
from support.assembler import ABSTRACT_INTERFACE, ClassFile
from support.isolation import isolated, on_stack_of, spare_memory, throws


def write_jar(path, classes):
    with zipfile.ZipFile(path, "w") as jar:
        for name, file in classes.items():
            jar.writestr(f"{name}.class", bytes(file))
    return path


def load(vm, name, initialize=False):
    loader = vm.load_class("java.lang.ClassLoader").getSystemClassLoader()
    return vm.load_class("java.lang.Class").forName(name, initialize, loader)


def still_works(vm):
    return vm.load_class("java.lang.Integer").toHexString(255) == "ff"


@isolated
def test_array_dimensions():
    with tierup.VM() as vm:
        assert load(vm, "[" * 255 + "I").getName() == "[" * 255 + "I"
        for dimensions in 256, 5_000_000:
            with spare_memory(300), throws("ClassNotFoundException"):
                load(vm, "[" * dimensions + "I")


@isolated
def test_a_deep_hierarchy(tmp_path):
    depth = 3000
    classes = {f"C{i}": ClassFile(f"C{i}", f"C{i - 1}" if i else "java/lang/Object") for i in range(depth)}
    with tierup.VM(write_jar(tmp_path / "deep.jar", classes)) as vm:
        leaf = f"C{depth - 1}"
        with throws("StackOverflowError"):
            on_stack_of(256, lambda: load(vm, leaf))
        for i in range(0, depth, 20):
            load(vm, f"C{i}")
        for use in load(vm, leaf).arrayType, lambda: load(vm, leaf, initialize=True):
            with throws("StackOverflowError"):
                on_stack_of(128, use)
        assert load(vm, leaf, initialize=True).arrayType().getName() == f"[L{leaf};"


@isolated
def test_a_field_is_not_sought_along_every_path(tmp_path):
    user = ClassFile("User")
    classes = {"User": user.add_static("run", "()V", b"\xb2" + user.member("A60", "missing", "I") + b"\xb1")}
    for level in range(61):
        parents = [f"{side}{level - 1}" for side in "AB" if level]
        for name in f"A{level}", f"B{level}":
            classes[name] = ClassFile(name, interfaces=parents, access=ABSTRACT_INTERFACE)
    with tierup.VM(write_jar(tmp_path / "diamonds.jar", classes)) as vm, throws("NoSuchFieldError"):
        vm.method("User.run")()


@isolated
def test_the_number_of_interfaces(tmp_path):
    names = [f"I{i}" for i in range(4097)]
    classes = {name: ClassFile(name, access=ABSTRACT_INTERFACE) for name in names}
    classes |= {"Most": ClassFile("Most", interfaces=names[1:]), "More": ClassFile("More", interfaces=names)}
    with tierup.VM(write_jar(tmp_path / "wide.jar", classes)) as vm, spare_memory(300):
        assert len(load(vm, "Most").getInterfaces()) == 4096
        with throws("limit of 4096 interfaces"):
            load(vm, "More")


@pytest.mark.parametrize("shape", ["joins", "handlers", "subroutines"])
@isolated
def test_a_method_too_complex_to_verify(tmp_path, shape):
    last_local = b"\x03\xc4\x36\xff\xfe"
    nested = b"".join(b"\x3a%c\xa8\0\x08\xa8\0\x05\xa9%c" % (level, level) for level in range(40))
    body = {
        "joins": (last_local + b"\xa7\0\3" * 20_000 + b"\xb1", 65_535),
        "handlers": (b"\x03\x3b" * 30_000 + b"\xb1\xbf", 1, [(0, 60_000, 60_001, None)] * 60_000),
        "subroutines": (b"\xa8\0\4\xb1" + nested + b"\x3a\x28\xa9\x28", 41),
    }[shape]
    with tierup.VM(write_jar(tmp_path / "a.jar", {"A": ClassFile("A").add_static("run", "()V", *body)})) as vm:
        with spare_memory(300), pytest.raises(tierup.Error, match="too complex"):
            vm.method("A.run")()
        assert still_works(vm)


def write_bomb(path, name, megabytes, claimed):
    """Write a zip of one entry, which inflates to zeros and claims to have `claimed` bytes."""
    stream = zlib.compressobj(wbits=-15)
    data = (stream.compress(bytes(1 << 20)) + stream.flush(zlib.Z_FULL_FLUSH)) * megabytes + stream.flush()
    entry = zipfile.ZipInfo(name)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(entry, data)
        entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, claimed
    return path


@pytest.mark.parametrize(
    ("claimed", "message"), [(3000 << 20, "limit of 1024 MB"), (1000, "bytes that it claims"), (900 << 20, "memory")]
)
@isolated
def test_an_apk_that_inflates(tmp_path, claimed, message):
    bomb = write_bomb(tmp_path / "app.apk", "classes.dex", 3000, claimed)
    with tierup.VM(dex.BUILT / "plugin.dex") as vm:
        with spare_memory(300), pytest.raises(tierup.FormatError, match=rf"app\.apk.*{message}"):
            vm.add_classpath(bomb)
        assert still_works(vm)


@isolated
def test_a_class_that_inflates(tmp_path):
    with tierup.VM(write_bomb(tmp_path / "app.jar", "A.class", 2000, 2000 << 20), max_heap="64m") as vm:
        with spare_memory(300), throws("OutOfMemoryError"):
            load(vm, "A")
        assert still_works(vm)


@isolated
def test_a_profile_that_inflates(tmp_path):
    bomb = write_bomb(tmp_path / "app.dm", "primary.prof", 3000, 3000 << 20)
    with spare_memory(300), pytest.raises(tierup.ProfileDataError, match="limit of 32 MB"):
        tierup.Profile.load(bomb)
