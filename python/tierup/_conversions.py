"""The Java objects that dates, durations, UUIDs and files become. The core converts all other values itself.

A value has a *form* for each class that it can become. The core chooses an overload by the forms' classes and ranks,
and then makes only the first form that suits the parameter.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from . import _core, _java_io
from ._errors import JavaException


class Rank(IntEnum):
    OWN = 0
    """What the value is to a parameter that takes anything."""
    EQUIVALENT = 1
    LOOSE = 2
    """Only if no overload takes the arguments otherwise."""


class Form(NamedTuple):
    java_class: _core.Class
    rank: Rank
    make: Callable[[Any], object]


class Conversions:
    """The forms of one VM."""

    def __init__(self, load_class: Callable[[str], Any]) -> None:
        self._load = cache(load_class)
        self._adapters = cache(lambda: _java_io.adapters(load_class))

    def forms_of(self, value: object) -> list[Form]:
        return [Form(self._load(name)._java_class, rank, make) for name, rank, make in self._named_forms(value)]

    def _named_forms(self, value: object) -> Iterator[tuple[str, Rank, Callable[[Any], object]]]:
        match value:
            case datetime() if value.utcoffset() is None:
                yield "java.time.LocalDateTime", Rank.OWN, self._local_date_time
                yield "java.sql.Timestamp", Rank.LOOSE, self._local_timestamp
            case datetime():
                if getattr(value.tzinfo, "key", None):
                    yield "java.time.ZonedDateTime", Rank.OWN, self._zoned_date_time
                    yield "java.time.OffsetDateTime", Rank.EQUIVALENT, self._offset_date_time
                else:
                    yield "java.time.OffsetDateTime", Rank.OWN, self._offset_date_time
                    yield "java.time.ZonedDateTime", Rank.EQUIVALENT, self._zoned_date_time
                yield "java.time.Instant", Rank.EQUIVALENT, self.instant
                yield "java.util.Date", Rank.LOOSE, lambda it: self._load("java.util.Date").from_(self.instant(it))
                yield "java.sql.Timestamp", Rank.LOOSE, self._timestamp
            case date():
                yield "java.time.LocalDate", Rank.OWN, self._local_date
                yield "java.sql.Date", Rank.LOOSE, lambda it: self._load("java.sql.Date").valueOf(self._local_date(it))
            case time() if value.utcoffset() is None:
                yield "java.time.LocalTime", Rank.OWN, self._local_time
                yield "java.sql.Time", Rank.LOOSE, lambda it: self._load("java.sql.Time").valueOf(self._local_time(it))
            case time():
                yield "java.time.OffsetTime", Rank.OWN, lambda it: self._local_time(it).atOffset(self._offset(it))
            case timedelta():
                yield "java.time.Duration", Rank.OWN, self._duration
            case UUID():
                yield "java.util.UUID", Rank.OWN, lambda it: self._load("java.util.UUID").fromString(str(it))
            case _:
                for name in _java_io.java_types(value):
                    yield name, Rank.OWN, self._adapters()[name]

    def _local_date(self, value: date) -> Any:
        return self._load("java.time.LocalDate").of(value.year, value.month, value.day)

    def _local_time(self, value: datetime | time) -> Any:
        nanoseconds = value.microsecond * 1000 + getattr(value, "nanosecond", 0)  # pandas has those
        return self._load("java.time.LocalTime").of(value.hour, value.minute, value.second, nanoseconds)

    def _local_date_time(self, value: datetime) -> Any:
        return self._local_date(value).atTime(self._local_time(value))

    def _offset(self, value: datetime | time) -> Any:
        seconds, rest = divmod(value.utcoffset() or timedelta(), timedelta(seconds=1))
        if rest:
            raise ValueError(f"Java has no offset from UTC with a fraction of a second, as in {value}")
        return self._load("java.time.ZoneOffset").ofTotalSeconds(seconds)

    def _offset_date_time(self, value: datetime) -> Any:
        return self._local_date_time(value).atOffset(self._offset(value))

    def _zoned_date_time(self, value: datetime) -> Any:
        moment = self._offset_date_time(value)
        if key := getattr(value.tzinfo, "key", None):
            try:
                return moment.atZoneSameInstant(self._load("java.time.ZoneId").of(key))
            except JavaException:
                pass  # Java has no zone of that name, but the offset keeps the moment.
        return moment.toZonedDateTime()

    def instant(self, value: datetime) -> Any:
        """A value without a time zone counts as UTC."""
        return self._offset_date_time(value).toInstant()

    def _timestamp(self, value: datetime) -> Any:
        return self._load("java.sql.Timestamp").from_(self.instant(value))

    def _local_timestamp(self, value: datetime) -> Any:
        return self._load("java.sql.Timestamp").valueOf(self._local_date_time(value))

    def _duration(self, value: timedelta) -> Any:
        nanoseconds = value.microseconds * 1000 + getattr(value, "nanoseconds", 0)
        return self._load("java.time.Duration").ofSeconds(value.days * 86_400 + value.seconds, nanoseconds)
