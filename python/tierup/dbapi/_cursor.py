"""PEP 249's cursor."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, Self

from . import _sqlite
from ._bridge import Row
from ._errors import DatabaseError, DataError, InterfaceError, InternalError, ProgrammingError
from ._result import Result
from ._session import Session
from ._types import Column

_ROWS_AT_ONCE = 1000  # of `executemany`


class Cursor:
    """Executes statements, and gives their rows as tuples."""

    arraysize = 1
    """How many rows `fetchmany` gives. Above 1, also how many the driver should get from its server at a time."""
    rowcount = -1
    """How many rows the last statement changed, or -1."""
    lastrowid = None

    def __init__(self, connection: Any, session: Session) -> None:
        self.connection = connection
        self._session = session
        self._is_closed = False
        self._statement: Any = None
        self._prepared_sql: str | None = None
        self._result: Result | None = None

    @property
    def description(self) -> tuple[Column, ...] | None:
        """The columns of the rows to fetch, or `None` if the last statement gave no rows."""
        return self._result.description if self._result else None

    def execute(self, operation: str, parameters: Sequence[object] | None = None) -> Self:
        """Execute a statement, with a parameter for each `?`. Without parameters, a `?` is the database's to read."""
        self._begin(operation)
        row = () if parameters is None else _as_row(parameters)
        if row or self._session.is_sqlite:
            encoded = self._encode([row])
            statement = self._prepare(operation, len(row))

            def work() -> None:
                self._session.bridge.Parameters.bind(statement, len(row), *encoded)
                self._take_result(statement.execute())

            self._run_prepared(work, len(row))
        else:
            statement = self._replace_statement(None)
            self._session.call(lambda: self._take_result(statement.execute(operation)), statement)
        return self

    def executemany(self, operation: str, seq_of_parameters: Iterable[Sequence[object]]) -> Self:
        """Execute a statement for each row of parameters, in JDBC's batches."""
        self._begin(operation)
        rows = map(_as_row, seq_of_parameters)
        counts = []
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            width = len(batch[0])
            for other in set(map(len, batch)) - {width}:
                raise ProgrammingError(f"one row has {width} parameters, and another has {other}")
            encoded = self._encode(batch)
            statement = self._prepare(operation, width)
            work = partial(self._session.bridge.Parameters.executeAll, statement, len(batch), width, *encoded)
            counts.append(self._run_prepared(work, width))
        self.rowcount = -1 if -1 in counts else sum(counts)
        return self

    def fetchone(self) -> Row | None:
        """Return the next row, or `None` after the last."""
        return self._rows().next()

    def fetchmany(self, size: int | None = None) -> list[Row]:
        """Return up to `size` rows, which is `arraysize` by default."""
        size = self.arraysize if size is None else size
        if size < 0:
            raise ProgrammingError(f"cannot fetch {size} rows")
        return self._rows().take(size)

    def fetchall(self) -> list[Row]:
        """Return the rows that are left."""
        return self._rows().take(None)

    def fetchdf(self) -> Any:
        """Return the rows that are left as a `DataFrame` of pandas, in which decimals stay exact."""
        import pandas  # type: ignore[import-untyped]

        names = [column.name for column in self._rows().description]
        return pandas.DataFrame.from_records(self.fetchall(), columns=names)

    def nextset(self) -> bool | None:
        """Go on to the next result of the last statement. Returns `None` if there is none."""
        self._check_open()
        if self._statement is None:
            raise ProgrammingError("no statement has been executed")
        self._result = None
        self._session.call(lambda: self._take_result(self._statement.getMoreResults()), self._statement)
        return True if self._result or self.rowcount >= 0 else None

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as PEP 249 allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing, as PEP 249 allows."""

    def close(self) -> None:
        """Release the statement and its rows."""
        statement, self._statement = self._statement, None
        self._is_closed, self._result = True, None
        if statement is not None:
            with suppress(InterfaceError):  # it has gone with its connection
                self._session.call(statement.close)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        if (row := self._rows().next()) is None:
            raise StopIteration
        return row

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if self._statement is not None:
            self._session.abandoned.append(self._statement)

    def _check_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("the cursor is closed")
        self._session.check_open()

    def _rows(self) -> Result:
        if self._result is None or self._session.why_closed:
            self._check_open()
            raise ProgrammingError("there are no rows to fetch, since the cursor has not executed a query")
        return self._result

    def _begin(self, operation: str) -> None:
        self._check_open()
        if not isinstance(operation, str):
            raise ProgrammingError(f"a statement must be a string, not {type(operation).__name__}")
        self._result, self.rowcount = None, -1

    def _encode(self, rows: list[Row]) -> tuple[bytes, tuple[object, ...]]:
        values = chain.from_iterable(rows)
        return self._session.bridge.parameters(map(_sqlite.adapt, values) if self._session.is_sqlite else values)

    def _replace_statement(self, sql: str | None) -> Any:
        """Make the cursor's statement a new one, which is prepared if there is `sql`."""
        if self._statement is not None:
            self._session.abandoned.append(self._statement)
        self._statement = self._prepared_sql = None
        jdbc = self._session.jdbc
        self._statement = self._session.call(
            jdbc.createStatement if sql is None else partial(jdbc.prepareStatement, sql)
        )
        self._prepared_sql = sql
        if self.arraysize > 1:
            self._session.call(partial(self._statement.setFetchSize, min(self.arraysize, (1 << 31) - 1)))
        return self._statement

    def _prepare(self, sql: str, width: int) -> Any:
        if self._session.is_sqlite and sql != self._prepared_sql:
            _sqlite.check_is_one_statement(sql)
        statement = self._statement if sql == self._prepared_sql else self._replace_statement(sql)
        if self._session.is_sqlite:  # which would take a missing parameter for NULL
            self._check_parameter_count(width)
        return statement

    def _run_prepared(self, work: Any, width: int) -> Any:
        try:
            return self._session.call(work, self._statement)
        except DatabaseError as error:
            # Some drivers close a statement that has failed.
            self._prepared_sql = None
            # Asking for the count can take a round trip, so it waits for an error that may be about that.
            if type(error) in (DataError, DatabaseError, InternalError):
                self._check_parameter_count(width)
            raise

    def _check_parameter_count(self, width: int) -> None:
        try:
            wanted = self._session.call(lambda: self._statement.getParameterMetaData().getParameterCount())
        except DatabaseError:
            return
        if wanted != width:
            raise ProgrammingError(f"the statement takes {wanted} parameters, not {width}")

    def _take_result(self, has_rows: bool) -> None:
        self.rowcount = -1 if has_rows else self._statement.getUpdateCount()
        if has_rows:
            self._result = Result(self._session, self._statement, self._statement.getResultSet())


def _as_row(parameters: Sequence[object]) -> Row:
    if type(parameters) is tuple:
        return parameters
    if isinstance(parameters, str | bytes | Mapping | set | frozenset) or not isinstance(parameters, Iterable):
        raise ProgrammingError(
            f"parameters must be a sequence with a value for each ?, not {type(parameters).__name__}"
        )
    return tuple(parameters)
