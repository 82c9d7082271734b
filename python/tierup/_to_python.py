"""`to_python`, which copies Java's values into Python's own types."""

from __future__ import annotations

from collections.abc import Callable, Sized
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from . import _core
from ._java_io import python_file
from ._proxies import JavaArray, JavaClass

S = TypeVar("S", bound=Sized)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_python(obj: object) -> Any:
    """Return a Java date, number, UUID, path, stream, array or collection as Python's own, and anything else as it is.

    Elements are converted too. Times are cut to microseconds.
    """
    cls: Any = type(obj)
    if not isinstance(cls, JavaClass):
        return obj
    if "_to_python" not in vars(cls):
        supertypes = cls._java_class.supertypes()
        found = (convert for name, convert in _CONVERTERS.items() if name in supertypes)
        cls._to_python = _array if isinstance(obj, JavaArray) else next(found, _same)
    return cls._to_python(obj)


def _same(obj: object) -> object:
    return obj


def _array(array: JavaArray) -> bytes | list[Any]:
    name = array._java_class.name
    if name == "[B":
        return bytes(array)
    return list(array) if len(name) == 2 else list(map(to_python, array))


def _hashable(value: object) -> object:
    match value:
        case list():
            return tuple(map(_hashable, value))
        case set():
            return frozenset(value)
        case dict():
            raise TypeError("a map that is a key, or an element of a set, has no form in Python")
    return value


def _whole(converted: S, elements: Sized) -> S:
    if len(converted) != len(elements):
        raise ValueError("keys or elements that differ in Java, such as 1 and 1.0, would be one in Python")
    return converted


def _set(java: Any) -> set[Any]:
    elements = java.toArray()
    return _whole({_hashable(to_python(element)) for element in elements}, elements)


def _dict(java: Any) -> dict[Any, Any]:
    pairs = java.entrySet()
    # Some maps use one entry for all their pairs, so each is read before the next is asked for.
    items = [(_hashable(to_python(pair.getKey())), to_python(pair.getValue())) for pair in pairs]
    return _whole(dict(items), items)


def _date(java: Any) -> date:
    return date(java.getYear(), java.getMonthValue(), java.getDayOfMonth())


def _time(java: Any) -> time:
    return time(java.getHour(), java.getMinute(), java.getSecond(), java.getNano() // 1000)


def _naive(java: Any) -> datetime:
    return datetime.combine(_date(java), _time(java))


def _offset(java: Any) -> timezone:
    return timezone(timedelta(seconds=java.getOffset().getTotalSeconds()))


def _aware(java: Any) -> datetime:
    return _naive(java).replace(tzinfo=_offset(java))


def _zoned(java: Any) -> datetime:
    try:
        return _aware(java).astimezone(ZoneInfo(str(java.getZone())))
    except (ZoneInfoNotFoundError, OverflowError):
        return _aware(java)


def _instant(java: Any) -> datetime:
    return _EPOCH + timedelta(seconds=java.getEpochSecond(), microseconds=java.getNano() // 1000)


def _path(java: Any) -> object:
    """One inside a zip file, or on any other file system of Java's, means nothing to Python."""
    return Path(str(java)) if str(java.getFileSystem().provider().getScheme()) == "file" else java


# The first supertype that is here decides.
_CONVERTERS: dict[str, Callable[[Any], object]] = {
    **{
        f"java.lang.{name}": _core.value_of
        for name in ("String", "Character", "Byte", "Short", "Integer", "Long", "Float", "Double", "Boolean")
    },
    "java.math.BigDecimal": lambda java: Decimal(str(java)),
    "java.math.BigInteger": int,
    "java.time.Duration": lambda java: timedelta(seconds=java.getSeconds(), microseconds=java.getNano() // 1000),
    "java.time.Instant": _instant,
    "java.time.LocalDate": _date,
    "java.time.LocalDateTime": _naive,
    "java.time.LocalTime": _time,
    "java.time.OffsetDateTime": _aware,
    "java.time.OffsetTime": lambda java: _time(java).replace(tzinfo=_offset(java)),
    "java.time.ZonedDateTime": _zoned,
    "java.sql.Date": lambda java: _date(java.toLocalDate()),
    "java.sql.Time": lambda java: _time(java.toLocalTime()),
    "java.sql.Timestamp": lambda java: _naive(java.toLocalDateTime()),
    "java.util.Date": lambda java: _instant(java.toInstant()),
    "java.util.UUID": lambda java: UUID(str(java)),
    "java.util.Optional": lambda java: to_python(java.orElse(None)),
    "java.util.Map": _dict,
    "java.util.Set": _set,
    "java.util.Collection": lambda java: _array(java.toArray()),
    "java.util.Map$Entry": lambda java: (to_python(java.getKey()), to_python(java.getValue())),
    "java.nio.file.Path": _path,
    "java.io.File": lambda java: Path(str(java)),
    "java.io.InputStream": partial(python_file, is_text=False, is_source=True),
    "java.io.OutputStream": partial(python_file, is_text=False, is_source=False),
    "java.io.Reader": partial(python_file, is_text=True, is_source=True),
    "java.io.Writer": partial(python_file, is_text=True, is_source=False),
}
