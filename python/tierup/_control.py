"""Hooks, traces and budgets: the ways in which Python watches and steers running Java."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any, Self

from . import _core
from ._core import Call as Call
from ._errors import ClosedError

_MOST_STEPS = (1 << 64) - 1


class Handle:
    """A hook, a trace, a subscription or `imports`. It stays until `remove` or its `with` ends, even if dropped."""

    def __init__(self, remove: Callable[[], object]) -> None:
        self._remove = remove

    def remove(self) -> None:
        """Remove it, if it is still there. Methods that were hooked or traced can then be compiled again."""
        with suppress(ClosedError):
            self._remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()


class TraceKind(StrEnum):
    """What a traced method did."""

    ENTRY = "entry"
    EXIT = "exit"
    THROW = "throw"
    INSTRUCTION = "instruction"


@dataclass(frozen=True)
class TraceEvent:
    """One thing that a traced method did. The fields of other kinds of events are `None` or empty."""

    kind: TraceKind
    method: str
    """As `a.B.m(I)V`."""
    this: Any = None
    """On entry, the receiver."""
    args: tuple[Any, ...] = ()
    """On entry, the other arguments."""
    result: Any = None
    """On exit."""
    exception: Any = None
    """On a throw, the `Throwable` that leaves the method."""
    offset: int | None = None
    """Of an instruction, in the class file's or the DEX file's code."""
    line: int | None = None
    instruction: str | None = None
    """The operation that is about to run, in register code."""
    registers: Mapping[str, Any] | None = field(default=None, hash=False)
    """Before it runs, the value of each register that is still needed, by its name in `instruction`."""


def hook(method: _core.Method, machine: _core.Machine, function: Callable[[Call], object]) -> Handle:
    return Handle(partial(_core.remove_layer, machine, _core.add_hook(method, _callable(function))))


def trace(machine: _core.Machine, pattern: str, function: Callable[[TraceEvent], object], instructions: bool) -> Handle:
    _callable(function)
    state = threading.local()

    def report(kind: str, method: str, values: tuple[Any, ...], place: tuple[Any, ...] | None) -> None:
        # Merely printing an event runs Java, which may be traced too.
        if getattr(state, "is_reporting", False):
            return
        details: dict[str, Any]
        if place:
            offset, line, instruction, live = place
            registers = {f"r{register}": value for register, value in zip(live, values, strict=True)}
            details = {"offset": offset, "line": line, "instruction": instruction, "registers": registers}
        elif kind == TraceKind.ENTRY:
            details = {"this": values[0], "args": values[1:]}
        else:
            details = {"result" if kind == TraceKind.EXIT else "exception": values[0]}
        state.is_reporting = True
        try:
            function(TraceEvent(TraceKind(kind), method, **details))
        finally:
            state.is_reporting = False

    # In a descriptor, a bracket is an array and no set of characters.
    name, parenthesis, descriptor = pattern.partition("(")
    token = _core.add_trace(machine, name + parenthesis + descriptor.replace("[", r"\["), report, instructions)
    return Handle(partial(_core.remove_layer, machine, token))


def _callable(function: object) -> object:
    if not callable(function):
        raise TypeError(f"function must be callable, not {function!r}")
    return function


def budget(machine: _core.Machine, seconds: float | None, steps: int | None) -> AbstractContextManager[None]:
    if seconds is not None and not (hasattr(seconds, "__float__") and seconds >= 0):
        raise ValueError(f"seconds must be a number of at least 0, not {seconds!r}")
    if steps is not None and not (hasattr(steps, "__index__") and steps >= 0):
        raise ValueError(f"steps must be an integer of at least 0, not {steps!r}")

    @contextmanager
    def limits() -> Iterator[None]:
        with _step_limit(machine, steps), _time_limit(machine, seconds):
            yield

    return limits()


@contextmanager
def _time_limit(machine: _core.Machine, seconds: float | None) -> Iterator[None]:
    start, outer = time.monotonic(), machine.replace_time_limit(None)
    outer = math.inf if outer is None else outer
    machine.replace_time_limit(outer if seconds is None else min(outer, seconds))
    try:
        yield
    finally:
        with suppress(ClosedError):
            machine.replace_time_limit(outer - (time.monotonic() - start))


@contextmanager
def _step_limit(machine: _core.Machine, steps: int | None) -> Iterator[None]:
    if steps is None:
        yield
        return
    outer = machine.replace_step_limit(None)
    allowed = min(steps, _MOST_STEPS if outer is None else outer)
    machine.replace_step_limit(allowed)
    try:
        yield
    finally:
        with suppress(ClosedError):
            spent = allowed - (machine.replace_step_limit(None) or 0)
            if outer is not None:
                machine.replace_step_limit(outer - spent)
