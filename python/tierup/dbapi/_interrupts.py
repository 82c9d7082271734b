"""Turns Ctrl-C during a query into a request to cancel it, which leaves the connection in order.

The main thread may be in C, where Python runs no signal handler. So a second thread learns of the signal through the
wake-up descriptor, and cancels. `KeyboardInterrupt` is raised once the driver has returned, or at a second Ctrl-C.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` converts to enumerations, at each query.
import os
import select
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from .._errors import Error

_T = TypeVar("_T")

# A request that comes before the query has begun is lost, so it is repeated.
_REPEAT_MILLISECONDS = 100


class Cancelled(KeyboardInterrupt):
    """Ctrl-C, after which the driver returned by itself."""


class _Watcher:
    def __init__(self) -> None:
        self._reading, self._writing = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        # Held to read the pipe and to cancel, so that no signal outlasts its query and strikes the next.
        self._lock = threading.Lock()
        self._cancel: Callable[[], object] | None = None
        self._is_due = False
        self._earlier_descriptor = -1
        threading.Thread(target=self._watch, name="tierup.dbapi Ctrl-C", daemon=True).start()

    def run(self, work: Callable[[], _T], cancel: Callable[[], object]) -> _T:
        presses = 0

        def count(*_: object) -> None:
            nonlocal presses
            presses += 1
            if presses > 1:
                raise KeyboardInterrupt

        _signal.signal(_signal.SIGINT, count)
        self._cancel = cancel
        self._earlier_descriptor = _signal.set_wakeup_fd(self._writing)
        try:
            if presses:
                raise Cancelled
            return work()
        finally:
            _signal.set_wakeup_fd(self._earlier_descriptor)
            _signal.signal(_signal.SIGINT, _signal.default_int_handler)
            self._cancel = None
            if presses:
                self._forget_signals()
            if presses == 1:
                raise Cancelled from None

    def _forget_signals(self) -> None:
        with self._lock:
            self._read()
            self._is_due = False

    def _read(self) -> None:
        with suppress(OSError):
            numbers = os.read(self._reading, 4096)
            self._is_due |= _signal.SIGINT in numbers
            if self._earlier_descriptor >= 0:
                os.write(self._earlier_descriptor, numbers)  # an event loop waits for these

    def _watch(self) -> None:
        pipe = select.poll()
        pipe.register(self._reading, select.POLLIN)
        while True:
            pipe.poll(_REPEAT_MILLISECONDS if self._is_due else None)
            with self._lock:
                self._read()
                if self._is_due and (cancel := self._cancel):
                    with suppress(Error):  # the query then runs on, until a second Ctrl-C
                        cancel()


_watchers: dict[int, _Watcher] = {}  # by process, since a fork leaves the thread behind


def cancellable(work: Callable[[], _T], cancel: Callable[[], object]) -> _T:
    """Return `work()`. A program that handles SIGINT itself decides for itself what that means."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or _signal.getsignal(_signal.SIGINT) is not _signal.default_int_handler:
        return work()
    if (process := os.getpid()) not in _watchers:
        _watchers[process] = _Watcher()
    return _watchers[process].run(work, cancel)
