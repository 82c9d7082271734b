"""Dates, UUIDs and files on their way to Java, and `to_python`."""

import io
import os
import tempfile
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from tierup import to_python

BERLIN = ZoneInfo("Europe/Berlin")
TEXT = "a\0é😀\r\n\ud800z" * 3000


@pytest.fixture
def same(vm):
    return vm.load_class("java.util.Objects").requireNonNull


def test_values_there_and_back(same):
    for value, name, text in [
        (date(1, 2, 3), "LocalDate", "0001-02-03"),
        (time(1, 2, 3, 4), "LocalTime", "01:02:03.000004"),
        (time(1, tzinfo=timezone(timedelta(hours=-3))), "OffsetTime", "01:00-03:00"),
        (datetime.max, "LocalDateTime", "9999-12-31T23:59:59.999999"),
        (datetime(2024, 1, 2, tzinfo=UTC), "OffsetDateTime", "2024-01-02T00:00Z"),
        (datetime(2024, 10, 27, 2, 30, tzinfo=BERLIN), "ZonedDateTime", "2024-10-27T02:30+02:00[Europe/Berlin]"),
        (datetime(2024, 10, 27, 2, fold=1, tzinfo=BERLIN), "ZonedDateTime", "2024-10-27T02:00+01:00[Europe/Berlin]"),
        (timedelta(microseconds=-1), "Duration", "PT-0.000001S"),
        (UUID(int=2**128 - 2), "UUID", "ffffffff-ffff-ffff-ffff-fffffffffffe"),
        (Decimal("-1.50E+30"), "BigDecimal", "-1.50E+30"),
    ]:
        java = same(value)
        assert (java.getClass().getSimpleName(), str(java)) == (name, text)
        assert repr(to_python(java)) == repr(value)


def test_a_parameter_chooses_the_form(vm):
    moment = datetime(1969, 12, 31, 23, 59, 59, 999_000, tzinfo=UTC)
    for name in "java.time.Instant", "java.time.ZonedDateTime", "java.util.Date", "java.sql.Timestamp":
        [java] = vm.array(name, [moment])
        assert type(java) is vm.load_class(name)
        assert to_python(java if name != "java.sql.Timestamp" else java.toInstant()) == moment
    for name, value in ("Timestamp", datetime(2024, 1, 2, 3)), ("Date", date(2024, 1, 2)), ("Time", time(3, 4)):
        assert to_python(vm.array(f"java.sql.{name}", [value])) == [value]
    assert vm.load_class("java.util.Date").from_(moment).getTime() == -1
    with pytest.raises(TypeError, match=r"from\(datetime\) matches none"):
        vm.load_class("java.util.Date").from_(datetime(2024, 1, 2))
    with pytest.raises(ValueError, match="fraction of a second"):
        vm.array("java.time.Instant", [moment.replace(tzinfo=timezone(timedelta(microseconds=1)))])
    assert vm.load_class("java.util.Optional").empty().orElseGet(lambda: date(2024, 1, 2)).getYear() == 2024


def test_the_dates_of_numpy_and_pandas(same):
    assert str(same(np.datetime64("2024-01-02"))) == "2024-01-02"
    assert str(same(np.timedelta64(3, "s"))) == "PT3S"
    assert str(same(pd.Timestamp("2024-01-02 03:04:05.123456789"))) == "2024-01-02T03:04:05.123456789"
    assert str(same(pd.Timedelta(-1))) == "PT-0.000000001S"
    assert len(same(memoryview(bytes(8)))) == 8


def test_to_python_of_collections(vm, same):
    nested = {"a": [1, {date(2024, 1, 2)}, b"\xff", None], (1, 2): {"b": Path("c")}, "d": {frozenset({1})}}
    assert to_python(same(nested)) == nested
    assert to_python(vm.array("int[]", [[1], [2, 3]])) == [[1], [2, 3]]
    assert to_python(vm.load_class("java.math.BigInteger")(str(-(10**30)))) == -(10**30)
    assert to_python(vm.load_class("java.util.Optional").of([1])) == [1]
    other = vm.load_class("java.lang.Object")()
    assert to_python(other) is other
    assert to_python(nested) is nested
    alike = vm.load_class("java.util.HashSet")([1, 1.0])
    with pytest.raises(ValueError, match="would be one"):
        to_python(alike)


def test_java_reads_and_writes_binary_files(vm, same):
    data, packed = os.urandom(20_000), io.BytesIO()
    with vm.load_class("java.util.zip.GZIPOutputStream")(packed) as stream:
        stream.write(data)
    with tempfile.NamedTemporaryFile() as file:
        file.write(packed.getvalue())
        file.seek(0)
        assert bytes(vm.load_class("java.util.zip.GZIPInputStream")(file).readAllBytes()) == data
    source = io.BytesIO(b"\xff")
    stream = same(source)
    assert (stream.read(bytearray()), stream.read(), stream.read(), stream.read(bytearray(1))) == (0, 255, -1, -1)
    assert to_python(stream) is source
    with pytest.raises(vm.load_class("java.lang.IndexOutOfBoundsException")):
        stream.read(bytearray(1), 1, 1)
    source.close()
    with pytest.raises(ValueError, match="closed file"):
        stream.read()


def test_java_reads_and_writes_text_files(vm, same):
    copy = io.StringIO(newline="")
    vm.load_class("java.io.BufferedReader")(io.StringIO(TEXT, newline=""), 7).transferTo(copy)
    assert copy.getvalue() == TEXT
    reader, copy = same(io.StringIO("😀")), io.StringIO()
    with vm.array("java.io.Writer", [copy])[0] as writer:
        while (unit := reader.read()) >= 0:
            writer.write(unit)
        writer.write("-😀-", 1, 2)
        writer.write(0xD800)
    assert copy.getvalue() == "😀😀\ud800"


def test_a_file_serves_only_as_what_it_can_do(vm):
    with open(os.devnull, "rb") as file:
        for name in "java.io.OutputStreamWriter", "java.io.BufferedReader":
            with pytest.raises(TypeError, match="BufferedReader"):
                vm.load_class(name)(file)


def test_python_reads_and_writes_javas_streams(vm):
    load = vm.load_class
    assert list(to_python(load("java.io.ByteArrayInputStream")(b"a\n\xff"))) == [b"a\n", b"\xff"]
    assert to_python(load("java.io.StringReader")(TEXT)).read() == TEXT
    stream, writer = load("java.io.ByteArrayOutputStream")(), load("java.io.StringWriter")()
    assert to_python(stream).write(b"\xff") == 1
    print(TEXT, file=to_python(writer), end="")
    assert (bytes(stream.toByteArray()), str(writer)) == (b"\xff", TEXT)
    reader = load("java.io.StringReader")("ab")
    to_python(reader)
    assert reader.read() == ord("a")
    to_python(reader).close()
    with pytest.raises(load("java.io.IOException"), match="closed"):
        reader.read()
