"""A JDBC connection, which a `Connection` and its cursors share. Every call to the driver goes through `call`."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from .. import _errors
from ._bridge import Bridge
from ._errors import InterfaceError, translate
from ._interrupts import Cancelled, cancellable

_T = TypeVar("_T")

_EMBEDDED = re.compile(r"jdbc:(sqlite:|duckdb:|(h2|hsqldb|derby):(?!.*//))", re.IGNORECASE)


class Session:
    def __init__(self, jdbc: Any, bridge: Bridge, url: str) -> None:
        self.jdbc = jdbc
        self.bridge = bridge
        self.is_sqlite = url.lower().startswith("jdbc:sqlite:")
        self._is_embedded = bool(_EMBEDDED.match(url))
        self.why_closed: str | None = None
        self.was_closed_on_request = False
        self.abandoned: list[Any] = []
        """The statements of cursors that were dropped unclosed. A finaliser is no place to wait for a driver."""

    def check_open(self) -> None:
        if self.why_closed:
            raise InterfaceError(self.why_closed)

    def call(self, work: Callable[[], _T], statement: Any = None) -> _T:
        """Return `work()`, and raise PEP 249's errors for the driver's. Ctrl-C cancels `statement`."""
        self.check_open()
        try:
            while self.abandoned:
                with suppress(_errors.JavaException):
                    self.abandoned.pop().close()
            return work() if statement is None else cancellable(work, statement.cancel)
        except _errors.JavaException as error:
            raise translate(error) from error
        except (_errors.ClosedError, _errors.JavaExit) as error:
            self.why_closed = "the connection's VM is closed"
            raise InterfaceError(self.why_closed) from error
        except Cancelled:
            raise KeyboardInterrupt from None
        except BaseException as error:
            # A budget or a signal's handler has stopped the driver wherever it was.
            if not self._is_embedded:
                self._cut(error)
            raise

    def _cut(self, cause: BaseException) -> None:
        """Half of a server's answer may be unread, and would be taken for the answer to the next query."""
        self.why_closed = f"the connection was closed when {type(cause).__name__} stopped its driver"

        def abort() -> None:
            with suppress(_errors.Error):
                self.jdbc.abort(lambda task: task.run())

        # This thread's budget may be spent.
        threading.Thread(target=abort, daemon=True).start()

    def close(self) -> None:
        """Roll back and close. Some drivers would commit."""
        self.was_closed_on_request = True
        if not self.why_closed:
            try:
                with suppress(InterfaceError):
                    self.call(partial(_roll_back_and_close, self.jdbc))
            finally:
                self.why_closed = "the connection is closed"


def _roll_back_and_close(jdbc: Any) -> None:
    # If this fails the connection is lost, and the transaction with it.
    with suppress(_errors.JavaException):
        if not jdbc.getAutoCommit():
            jdbc.rollback()
    jdbc.close()
