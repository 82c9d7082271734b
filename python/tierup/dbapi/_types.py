"""PEP 249's type objects and constructors, and the description of a column."""

from __future__ import annotations

import datetime
from typing import NamedTuple


class Column(NamedTuple):
    """One item of `Cursor.description`."""

    name: str
    type_code: int
    """A constant of `java.sql.Types`. Compare it with `STRING`, `BINARY`, `NUMBER`, `DATETIME` and `ROWID`."""
    display_size: int | None
    internal_size: int | None
    precision: int | None
    scale: int | None
    null_ok: bool | None


class _TypeObject:
    """Equals each of some constants of `java.sql.Types`."""

    def __init__(self, name: str, **codes: int) -> None:
        self._name = name
        self._codes = tuple(codes.values())

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, int) and other in self._codes)

    def __hash__(self) -> int:
        return hash(self._codes)

    def __repr__(self) -> str:
        return f"tierup.dbapi.{self._name}"


STRING = _TypeObject(
    "STRING", CHAR=1, VARCHAR=12, LONGVARCHAR=-1, NCHAR=-15, NVARCHAR=-9, LONGNVARCHAR=-16, CLOB=2005, NCLOB=2011
)
BINARY = _TypeObject("BINARY", BINARY=-2, VARBINARY=-3, LONGVARBINARY=-4, BLOB=2004)
NUMBER = _TypeObject(
    "NUMBER", TINYINT=-6, SMALLINT=5, INTEGER=4, BIGINT=-5, REAL=7, FLOAT=6, DOUBLE=8, NUMERIC=2, DECIMAL=3
)
DATETIME = _TypeObject("DATETIME", DATE=91, TIME=92, TIMESTAMP=93, TIME_WITH_ZONE=2013, TIMESTAMP_WITH_ZONE=2014)
ROWID = _TypeObject("ROWID", ROWID=-8)

Binary = bytes
Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
DateFromTicks = datetime.date.fromtimestamp
TimestampFromTicks = datetime.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()
