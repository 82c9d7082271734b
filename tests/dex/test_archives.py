"""APKs whose zip headers lie in ways that a device ignores, and files that change while they are in use."""

import os
import struct
import zipfile
import zlib

import pytest

import tierup
from support import dex, trained
from support.isolation import isolated, throws

APP = dex.BUILT / "app.dex"
NOTE = "a note of some length " * 300
ENTRIES = {"classes.dex": APP.read_bytes(), "app/note.txt": NOTE, "app/empty.txt": ""}
METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]


def write_zip(path, entries, method, lie=lambda entry: None):
    """`lie` may change each entry before the central directory is written."""
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, contents in entries.items():
            archive.writestr(name, contents)
        for entry in archive.infolist():
            lie(entry)
    return path


def setting(**fields):
    return lambda entry: [setattr(entry, name, value) for name, value in fields.items()]


def wrong_packed_size(entry):
    entry.compress_size = 3 if entry.compress_type == zipfile.ZIP_STORED else entry.compress_size + 5


ENTRY_LIES = {
    "encrypted": setting(flag_bits=1),
    "strongly encrypted": setting(flag_bits=0x2041),
    "unknown method": setting(compress_type=0x5A17),
    "AES": setting(flag_bits=1, compress_type=99),
    "future version": setting(extract_version=200),
    "overlong extra field": setting(extra=b"\x99\x99\xff\x7fab"),
    "needless zip64 field": setting(extra=b"\x01\x00\x03\x00abc"),
    "binary comment": setting(comment=b"\xff\xfe"),
    "huge record": setting(comment=b"c" * 65_535),
    "wrong checksum": setting(CRC=7),
    "wrong packed size": wrong_packed_size,
}
FILE_LIES = {
    "other disks": lambda data: data[:-18] + struct.pack("<HH", 7, 9) + data[-14:],
    "gap before the end": lambda data: data[:-22] + b"padding" + data[-22:],
}


def check_loads(apk):
    with tierup.VM(apk, profile=apk.with_suffix(".prof")) as vm:
        assert vm.method("app.App.resource")("note.txt") == NOTE
        assert vm.method("app.App.resource")("empty.txt") == ""
        with pytest.raises(LookupError, match=r"did you mean app\.App"):
            vm.load_class("app.Ap")
    assert "app.App.resource" in tierup.Profile.load(apk.with_suffix(".prof"), apk)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("lie", ENTRY_LIES)
def test_entries_that_lie(tmp_path, lie, method):
    check_loads(write_zip(tmp_path / "app.apk", ENTRIES, method, ENTRY_LIES[lie]))


@pytest.mark.parametrize("lie", FILE_LIES)
def test_an_end_record_that_lies(tmp_path, lie):
    apk = write_zip(tmp_path / "app.apk", ENTRIES, zipfile.ZIP_DEFLATED)
    apk.write_bytes(FILE_LIES[lie](apk.read_bytes()))
    check_loads(apk)


def test_a_class_loader_reads_an_apk_that_lies(tmp_path):
    entries = {"classes.dex": (dex.BUILT / "plugin.dex").read_bytes(), "note.txt": ""}
    apk = write_zip(tmp_path / "plugin.apk", entries, zipfile.ZIP_DEFLATED, ENTRY_LIES["encrypted"])
    other = write_zip(tmp_path / "other.zip", {"secret": "text"}, zipfile.ZIP_STORED, ENTRY_LIES["encrypted"])
    with tierup.VM(APP) as vm:
        assert vm.method("app.App.fromFile")(str(apk)) == "own:AQ== true true"
        with throws("encrypted entry"):
            vm.load_class("java.util.zip.ZipFile")(str(other))


def test_the_profile_in_an_apk_that_lies(tmp_path):
    entries = ENTRIES | {"assets/dexopt/baseline.prof": "Lapp/App;"}
    apk = write_zip(tmp_path / "app.apk", entries, zipfile.ZIP_DEFLATED, ENTRY_LIES["AES"])
    assert "app.App" in tierup.Profile.load(apk)


def test_real_encryption_and_real_damage_are_named(tmp_path):
    code = APP.read_bytes()
    secret = write_zip(tmp_path / "a.apk", {"classes.dex": code[::-1]}, zipfile.ZIP_STORED, ENTRY_LIES["encrypted"])
    with pytest.raises(tierup.FormatError, match=r"classes\.dex cannot be unpacked: it is encrypted"):
        tierup.VM(secret)
    changed = {"classes.dex": code.replace(b"DEX ", b"ZAP ")}
    with pytest.raises(tierup.FormatError, match="it is damaged"):
        tierup.VM(write_zip(tmp_path / "b.apk", changed, zipfile.ZIP_DEFLATED, setting(CRC=zlib.crc32(code))))


@pytest.mark.parametrize("shape", ["prefix", "comment", "trailer", "zip64", "zip64 and prefix", "empty"])
def test_the_shapes_of_a_jar(tmp_path, shape):
    with zipfile.ZipFile(jar := tmp_path / "a.jar", "w") as archive:
        for index in range(66_000 if "zip64" in shape else int(shape != "empty")):
            archive.writestr(f"{index}", "")
        if shape != "empty":
            archive.write(trained.classes() / "Waits.class", "Waits.class")
        archive.comment = b"PK\5\6" + bytes(30) if shape == "comment" else b""
    jar.write_bytes(b"#!/bin/sh\n" * ("prefix" in shape) + jar.read_bytes() + b"more" * (shape == "trailer"))
    assert tierup._core.Container(jar).is_empty == (shape == "empty")


@pytest.mark.parametrize("contents", [b"", bytes(20_000)], ids=["truncated", "zeroed"])
@pytest.mark.parametrize("method", [None, *METHODS])
@isolated
def test_dex_outlives_its_file(tmp_path, method, contents):
    path = tmp_path / "app"
    path.write_bytes(APP.read_bytes()) if method is None else write_zip(path, ENTRIES, method)
    with tierup.VM(path) as vm:
        path.write_bytes(contents)
        assert vm.method("app.App.divide")(7, 2) == 3


@pytest.mark.parametrize("method", METHODS)
def test_a_rewritten_jar_is_never_misread(tmp_path, method):
    jar = write_zip(tmp_path / "texts.jar", {"same": "same", "note": "first text"}, method)
    os.utime(jar, (0, 0))
    with tierup.VM() as vm:
        archive = vm.load_class("java.util.jar.JarFile")(str(jar))

        def read(name):
            return bytes(archive.getInputStream(archive.getEntry(name)).readAllBytes())

        assert read("note") == b"first text"
        write_zip(jar, {"same": "same", "note": "another, longer text"}, method)
        assert read("same") == b"same"
        with throws(r"texts\.jar has changed since it was opened"):
            read("note")
