"""Live events: `vm.jit.subscribe`.

The core queues events in a feed. A thread delivers them as they come, and so does any other thread that has to know
that they have arrived. They take turns, so subscribers are called one at a time, and in order.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from .. import _core
from .._control import Handle
from .._errors import ClosedError
from . import faults
from .results import Event, event

# A subscriber may be waiting for something that the forking thread has. Its thread is then left to the parent.
_FORK_PATIENCE_SECONDS = 2.0


@dataclass(eq=False)
class _Subscriber:
    function: Callable[[Event], object]
    first: int
    """The number, in the feed, of its first event."""
    has_failed: bool = False

    def call(self, event: Event) -> None:
        try:
            self.function(event)
        except BaseException as error:
            if faults.is_interruption(error):
                raise
            if not self.has_failed:
                self.has_failed = True
                faults.warn(
                    f"a subscriber to the JIT's events raised {faults.describe(error)}. "
                    "It stays subscribed, and its further exceptions are not reported"
                )


class Subscriptions:
    """One VM's. It has a thread only while it has subscribers."""

    def __init__(self, machine: _core.Machine) -> None:
        self._machine = machine
        self._feed = _core.Feed()
        self._subscribers: list[_Subscriber] = []
        self._thread: threading.Thread | None = None
        # Guards those two, and is never held while a subscriber runs.
        self._changing = threading.RLock()
        # Guards the rest.
        self._turn = threading.RLock()
        self._deliverer: int | None = None
        self._taken: deque[tuple[Any, ...]] = deque()
        self._delivered = 0
        _all.add(self)

    def add(self, function: Callable[[Event], object]) -> Handle:
        if not callable(function):
            raise TypeError(f"function must be callable, not {function!r}")
        with self._changing:
            _core.Jit(self._machine).set_feed(self._feed)
            subscriber = _Subscriber(function, self._feed.count)
            self._subscribers = [*self._subscribers, subscriber]
            self._start_thread()
        return Handle(partial(self._remove, subscriber))

    def _remove(self, subscriber: _Subscriber) -> None:
        if subscriber not in self._subscribers:
            return
        try:
            self.deliver()
        finally:
            self._keep(lambda other: other is not subscriber)

    def close(self) -> None:
        try:
            self.deliver()
        finally:
            self._keep(lambda _: False)

    def _keep(self, is_kept: Callable[[_Subscriber], bool]) -> None:
        with self._changing:
            self._subscribers = list(filter(is_kept, self._subscribers))
            if not self._subscribers:
                with suppress(ClosedError):
                    _core.Jit(self._machine).set_feed(None)
            thread = None if self._subscribers else self._dismiss_thread()
        # So that no call to a subscriber that has gone is still under way.
        self.deliver()
        if thread and thread is not threading.current_thread() and self._may_wait():
            thread.join()

    def _may_wait(self) -> bool:
        """A subscriber would wait for itself, and a policy for a subscriber that may be waiting for the JIT."""
        return self._deliverer != threading.get_ident() and not self._machine.is_in_policy

    def deliver(self) -> None:
        """Return once all events so far have been delivered, unless the caller is a subscriber or a policy."""
        if not self._may_wait():
            return
        with self._turn:
            try:
                self._deliverer = threading.get_ident()
                self._deliver_taken()
            finally:
                self._deliverer = None
                if self._taken:  # Ctrl-C leaves the rest to the thread
                    self._feed.wake()

    def _deliver_taken(self) -> None:
        self._taken += self._feed.take()
        while self._taken:
            number = self._delivered
            self._delivered += 1
            latest = event(self._taken.popleft())
            for subscriber in self._subscribers:
                if subscriber.first <= number and subscriber in self._subscribers:
                    subscriber.call(latest)

    def _start_thread(self) -> None:
        if self._subscribers and not self._thread:
            arguments = self._feed, weakref.ref(self)
            self._thread = threading.Thread(target=_serve, args=arguments, name="tierup-events", daemon=True)
            self._thread.start()

    def _dismiss_thread(self) -> threading.Thread | None:
        thread, self._thread = self._thread, None
        self._feed.wake()
        return thread

    def _before_fork(self) -> None:
        with self._changing:
            thread = self._dismiss_thread()
        if thread and thread is not threading.current_thread():
            thread.join(_FORK_PATIENCE_SECONDS)

    def _after_fork(self, *, is_child: bool) -> None:
        if is_child:
            self._changing = threading.RLock()
            if self._deliverer != threading.get_ident():
                self._turn = threading.RLock()
                self._deliverer = None
        with self._changing:
            if self._machine.is_open:
                self._start_thread()


def _serve(feed: _core.Feed, reference: weakref.ref[Subscriptions]) -> None:
    """The thread's work. It holds the subscriptions only while it delivers, and so keeps no forgotten VM alive."""
    while True:
        wakes = feed.wakes
        if not (subscriptions := reference()):
            return
        subscriptions.deliver()
        if subscriptions._thread is not threading.current_thread():
            return
        del subscriptions
        feed.sleep(wakes)


def _before_fork() -> None:
    for subscriptions in list(_all):
        subscriptions._before_fork()


def _after_fork(*, is_child: bool) -> None:
    for subscriptions in list(_all):
        subscriptions._after_fork(is_child=is_child)


_all: weakref.WeakSet[Subscriptions] = weakref.WeakSet()
# Since this comes after the VMs' own hooks, the threads end before those run, and start again after them.
os.register_at_fork(
    before=_before_fork,
    after_in_parent=partial(_after_fork, is_child=False),
    after_in_child=partial(_after_fork, is_child=True),
)
