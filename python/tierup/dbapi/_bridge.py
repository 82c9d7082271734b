"""Moves values between Python and a driver many at a time, with the help of the classes in `java/`.

Python does nothing for each cell that it fetches but what runs in C: a `map` converts all values of one kind, and
another merges the kinds into rows.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice, repeat
from pathlib import Path
from typing import Any
from uuid import UUID

from .. import _core
from .._vm import VM
from ._errors import DataError, ProgrammingError

Row = tuple[Any, ...]

JAR = Path(__file__).with_name("bridge.jar")
_LARGEST_CLASS = 1 << 20
_defining = threading.Lock()


def _parse_duration(text: str) -> timedelta:
    seconds, nanoseconds = map(int, text.split())
    return timedelta(seconds=seconds, microseconds=nanoseconds // 1000)


_CONSTANTS = {"NULL": None, "FALSE": False, "TRUE": True}
_PARSERS: dict[str, Callable[[Any], object]] = {
    "BYTES": bytes,
    "BIG_INTEGER": int,
    "DECIMAL": Decimal,
    "DATE": date.fromisoformat,
    "TIME": time.fromisoformat,
    "OFFSET_TIME": time.fromisoformat,
    "TIMESTAMP": datetime.fromisoformat,
    "OFFSET_TIMESTAMP": datetime.fromisoformat,
    "DURATION": _parse_duration,
    "UUID": UUID,
}


class Bridge:
    """The Java classes in one VM."""

    def __init__(self, vm: VM) -> None:
        _define_classes(vm)
        self.Rows: Any = vm.load_class("tierup.dbapi.Rows")
        self.Parameters: Any = vm.load_class("tierup.dbapi.Parameters")
        self._names: list[str] = [kind.name() for kind in vm.load_class("tierup.dbapi.Kind").values()]
        self._ordinals = {name: ordinal for ordinal, name in enumerate(self._names)}

    def rows(self, batch: Any, width: int) -> list[Row]:
        """Return the rows in what `Rows.next` gave."""
        *parts, kinds = batch[:]
        streams: list[Iterator[Any]] = []
        cells = map(next, map(streams.__getitem__, bytes(kinds)))
        for name, part in zip(self._names, parts, strict=True):
            values = () if part is None else part[:]
            if name in _CONSTANTS:
                streams.append(repeat(_CONSTANTS[name]))
            elif name == "LIST":
                streams.append(map(lambda length: list(islice(cells, length)), values))  # noqa: C417 (it is re-entered)
            else:
                streams.append(map(_PARSERS[name], values) if name in _PARSERS else iter(values))
        try:
            return list(zip(*[cells] * width, strict=True))
        except (ValueError, OverflowError) as error:
            raise DataError(f"a value is beyond the range of Python's type: {error}") from None
        finally:
            streams.clear()  # they and `cells` are a cycle

    def parameters(self, values: Iterable[object]) -> tuple[bytes, tuple[object, ...]]:
        """Return the kinds and the values that `Parameters` takes."""
        pairs = [pair for value in values for pair in _encode(value)]
        return bytes([self._ordinals[kind] for kind, _ in pairs]), tuple([value for _, value in pairs])


def _define_classes(vm: VM) -> None:
    """The VM may be the user's, so its class path stays as it is."""
    loader = vm.load_class("java.lang.ClassLoader").getSystemClassLoader()
    find = vm.method("java.lang.ClassLoader.findLoadedClass")
    define = vm.method("java.lang.ClassLoader.defineClass(Ljava/lang/String;[BII)Ljava/lang/Class;")
    archive = _core.Archive(JAR)
    with _defining:
        for path, _ in archive.entries():
            name = path.removesuffix(".class").replace("/", ".")
            if path.endswith(".class") and find(loader, name) is None:
                data = archive.read(path, _LARGEST_CLASS) or b""
                define(loader, name, data, 0, len(data))


def plain(value: object) -> object:
    """Return Python's own value for a scalar of numpy, or for one that pandas takes to be missing."""
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic):
        # In nanoseconds, a time's `item` would be an integer.
        in_microseconds = {"M": "datetime64[us]", "m": "timedelta64[us]"}.get(value.dtype.kind)
        return (value.astype(in_microseconds) if in_microseconds else value).item()
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NaT or value is pandas.NA):
        return None
    return value


def _encode(value: object) -> list[tuple[str, object]]:
    if type(value) not in (str, int, float):
        value = plain(value)
    match value:
        case str() | float() | bool() | bytes() | None:
            return [("AS_IS", value)]
        case int():
            return [("AS_IS", value) if -(1 << 63) <= value < 1 << 63 else ("DECIMAL", str(Decimal(value)))]
        case Decimal():
            return [("DECIMAL", str(value)) if value.is_finite() else ("AS_IS", float(value))]
        case datetime():
            return [("TIMESTAMP" if value.utcoffset() is None else "OFFSET_TIMESTAMP", value.isoformat())]
        case time():
            return [("TIME" if value.utcoffset() is None else "OFFSET_TIME", value.isoformat())]
        case date():
            return [("DATE", value.isoformat())]
        case timedelta():
            return [("DURATION", f"P{value.days}DT{value.seconds}.{value.microseconds:06}S")]
        case UUID():
            return [("UUID", str(value))]
        case bytearray() | memoryview():
            return [("AS_IS", bytes(value))]
        case list() | tuple():
            return [("LIST", len(value)), *(pair for element in value for pair in _encode(element))]
        case _core.Object():
            return [("AS_IS", value)]
    raise ProgrammingError(f"SQL has no type for a parameter of the type {type(value).__name__}")
