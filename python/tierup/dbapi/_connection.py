"""PEP 249's connection."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Self

from .. import _errors as _tierup_errors
from .._vm import VM
from . import _errors
from ._cursor import Cursor
from ._session import Session


class Connection:
    """What `connect` returns. A `with` block commits, or after an exception rolls back, and then closes it."""

    Warning = _errors.Warning
    Error = _errors.Error
    InterfaceError = _errors.InterfaceError
    DatabaseError = _errors.DatabaseError
    DataError = _errors.DataError
    OperationalError = _errors.OperationalError
    IntegrityError = _errors.IntegrityError
    InternalError = _errors.InternalError
    ProgrammingError = _errors.ProgrammingError
    NotSupportedError = _errors.NotSupportedError

    def __init__(self, vm: VM, session: Session) -> None:
        self.vm = vm
        """The VM in which the driver runs."""
        self._session = session
        self._process = os.getpid()

    @property
    def jdbc(self) -> Any:
        """The `java.sql.Connection`, for what PEP 249 lacks."""
        return self._session.jdbc

    @property
    def closed(self) -> bool:
        return bool(self._session.why_closed) or self.vm.closed

    @property
    def autocommit(self) -> bool:
        """Whether each statement is a transaction of its own. Turning it on commits."""
        return bool(self._session.call(self.jdbc.getAutoCommit))

    @autocommit.setter
    def autocommit(self, is_on: bool) -> None:
        self._session.call(partial(self.jdbc.setAutoCommit, bool(is_on)))

    def cursor(self) -> Cursor:
        self._session.check_open()
        return Cursor(self, self._session)

    def execute(self, operation: str, parameters: Sequence[object] | None = None) -> Cursor:
        """Execute a statement on a new cursor, and return that."""
        return self.cursor().execute(operation, parameters)

    def executemany(self, operation: str, seq_of_parameters: Iterable[Sequence[object]]) -> Cursor:
        """Execute a statement for each row of parameters on a new cursor, and return that."""
        return self.cursor().executemany(operation, seq_of_parameters)

    def commit(self) -> None:
        if not self.autocommit:
            self._session.call(self.jdbc.commit)

    def rollback(self) -> None:
        if not self.autocommit:
            self._session.call(self.jdbc.rollback)

    def close(self) -> None:
        """Roll back what was not committed, and close."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None and not self._session.was_closed_on_request:
                self.commit()
        finally:
            self.close()

    def __del__(self) -> None:
        # The VM outlives the connection, and would keep its locks and its place on the server. The child of a
        # fork shares the socket, and must not end its parent's transaction.
        if not sys.is_finalizing() and os.getpid() == self._process:
            with suppress(_tierup_errors.Error):
                self.close()

    def __repr__(self) -> str:
        return f"<{'closed ' * self.closed}tierup.dbapi.Connection {self.jdbc._java_class.name}>"
