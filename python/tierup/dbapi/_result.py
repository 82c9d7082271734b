"""One result set, read ahead in batches."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from . import _sqlite
from ._bridge import Row
from ._errors import InterfaceError
from ._session import Session
from ._types import Column

# Whoever wants one row does not wait for thousands, and whoever wants all seldom crosses to Java.
_FIRST_BATCH = 16
_LARGEST_BATCH = 4096


class Result:
    """Its constructor calls the driver, and so runs inside `Session.call`."""

    def __init__(self, session: Session, statement: Any, results: Any) -> None:
        self._session = session
        self._statement = statement
        self._rows = session.bridge.Rows(results, not session.is_sqlite)
        items = iter(self._rows.describe()[:])
        self.description = tuple(map(Column._make, zip(*[items] * len(Column._fields), strict=True)))
        self._converters = _sqlite.converters(results.getMetaData()) if session.is_sqlite else {}
        self._batch_size = _FIRST_BATCH
        self._ahead: Iterator[Row] = iter(())
        self._has_ended = False
        self._has_lost_rows = False

    def next(self) -> Row | None:
        row = next(self._ahead, None)
        return next(self._ahead, None) if row is None and self._read_ahead() else row

    def take(self, count: int | None) -> list[Row]:
        """Return so many rows, or all that are left."""
        rows = list(islice(self._ahead, count))
        while (count is None or len(rows) < count) and self._read_ahead():
            rows += islice(self._ahead, None if count is None else count - len(rows))
        return rows

    def _read_ahead(self) -> bool:
        """Return whether there may have been more rows."""
        if self._has_lost_rows:
            raise InterfaceError("an earlier fetch failed, and took rows with it; execute the query again")
        if self._has_ended:
            return False
        self._has_lost_rows = True  # until they are in `_ahead`
        batch, self._has_ended = self._session.call(self._fetch, self._statement)
        rows = self._session.bridge.rows(batch, len(self.description))
        self._ahead = iter(_sqlite.convert(rows, self._converters) if self._converters else rows)
        self._has_lost_rows = False
        self._batch_size = min(4 * self._batch_size, _LARGEST_BATCH)
        return True

    def _fetch(self) -> tuple[Any, bool]:
        return self._rows.next(self._batch_size), self._rows.hasEnded()
