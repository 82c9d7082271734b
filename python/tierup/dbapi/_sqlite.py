"""SQLite stores only numbers, text and bytes. Other values go there as text, and a column's declared type brings them
back, where that is what it holds.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Any
from uuid import UUID

from ._bridge import Row, plain
from ._errors import NotSupportedError, ProgrammingError

Converters = dict[int, Callable[[Any], object]]

_QUOTED_OR_COMMENT = re.compile(r"""('[^']*'|"[^"]*"|`[^`]*`|\[[^]]*])|--[^\n]*|/\*.*?(?:\*/|$)""", re.DOTALL)
_TRIGGER = re.compile(r"^\s*create\s+(temp\w*\s+)?trigger\b.*?;\s*end\b", re.DOTALL | re.IGNORECASE)


def check_is_one_statement(sql: str) -> None:
    """The driver would execute the first, and drop the others without a word."""
    bare = _QUOTED_OR_COMMENT.sub(lambda found: " name " if found[1] else " ", sql)
    count = sum(bool(part.strip()) for part in _TRIGGER.sub("trigger", bare).split(";"))
    if count != 1:
        raise ProgrammingError(f"SQLite executes one statement at a time, not {count}")


def adapt(value: object) -> object:
    """Return a parameter as SQLite's own functions write it."""
    match value := plain(value):
        case datetime():
            return value.isoformat(" ")
        case date() | time():
            return value.isoformat()
        case list() | tuple() | timedelta():
            raise NotSupportedError(f"SQLite has no type for a {type(value).__name__}")
    return value


def _parse(parser: Callable[[str], object], value: object) -> object:
    if isinstance(value, str):
        with suppress(ValueError):
            return parser(value)
    return value


def _decimal(value: object) -> object:
    if isinstance(value, int | float | str):
        with suppress(InvalidOperation):
            return Decimal(str(value))
    return value


def _boolean(value: object) -> object:
    return bool(value) if value in (0, 1) else value


_BY_DECLARED_TYPE: dict[str, Callable[[Any], object]] = {
    "BOOL": _boolean,
    "BOOLEAN": _boolean,
    "DATE": partial(_parse, date.fromisoformat),
    "DATETIME": partial(_parse, datetime.fromisoformat),
    "DECIMAL": _decimal,
    "NUMERIC": _decimal,
    "TIME": partial(_parse, time.fromisoformat),
    "TIMESTAMP": partial(_parse, datetime.fromisoformat),
    "TIMESTAMPTZ": partial(_parse, datetime.fromisoformat),
    "UUID": partial(_parse, UUID),
}


def converters(columns: Any) -> Converters:
    """Return the functions for those columns of a `ResultSetMetaData` that need one, by position."""
    found = {}
    for position in range(columns.getColumnCount()):
        declared, _, _ = columns.getColumnTypeName(position + 1).partition(" ")
        # For an expression, the driver makes a name up from the first row.
        if declared in _BY_DECLARED_TYPE and columns.getTableName(position + 1):
            found[position] = _BY_DECLARED_TYPE[declared]
    return found


def convert(rows: list[Row], converters: Converters) -> list[Row]:
    columns = enumerate(zip(*rows, strict=True))
    return list(zip(*(map(converters[at], it) if at in converters else it for at, it in columns), strict=True))
