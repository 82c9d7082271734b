"""What the JIT and its code cache report."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from .._enums import Tier


class EventKind(StrEnum):
    """What the JIT did."""

    PROFILE = "profile"
    """Gave a method its profile."""
    COMPILE = "compile"
    """Installed a method's code."""
    OSR = "osr"
    """Installed code that a running loop can enter."""
    RESTORE = "restore"
    """Installed code, for a method or a loop, that an earlier run compiled."""
    DEOPTIMIZE = "deoptimize"
    """Continued a compiled frame in the interpreter."""
    INVALIDATE = "invalidate"
    """Stopped entering some code."""
    REFUSE = "refuse"
    """Left a method in the interpreter."""
    EVICT = "evict"
    """Freed code that was still good."""
    COLLECT = "collect"
    GROW = "grow"


class Details(dict[str, Any]):
    """An event's details. They compare without `address`, which alone differs between two runs of one program."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, dict):
            return NotImplemented
        return self | {"address": None} == other | {"address": None}

    def __ne__(self, other: object) -> bool:
        return not self == other


@dataclass(frozen=True)
class Event:
    """One thing that the JIT did. Events compare without their times and addresses."""

    time: float = field(compare=False)
    """Seconds since the VM started."""
    kind: EventKind
    method: str | None
    """`a.B.m(I)V`."""
    details: dict[str, Any]
    """Always has a `reason`. Code that is installed or evicted has an `address`."""
    seconds: float = field(default=0.0, compare=False, repr=False)
    """How long a compilation or a collection took."""
    cache_used: int = field(default=0, compare=False, repr=False)
    """The bytes in use in the code cache afterwards."""
    cache_capacity: int = field(default=0, compare=False, repr=False)

    @property
    def address(self) -> int | None:
        """Of the code that was installed or evicted."""
        return self.details.get("address")


@dataclass(frozen=True)
class Pause:
    """A garbage collection of the heap, on the events' clock."""

    time: float
    seconds: float
    full: bool


@dataclass(frozen=True)
class JitStats:
    """Sums over all events, including those that no longer fit in `events()`."""

    compiled: int
    """Compilations that were installed, of all kinds."""
    baseline_compiled: int
    osr_compiled: int
    osr_entries: int
    precompiled: int
    inlined: int
    """Calls that were inlined."""
    profiled: int
    deoptimizations: int
    invalidations: int
    failed: int
    """Compilations that the compiler could not finish."""
    queued: int
    """Tasks that are waiting or running now."""
    events_dropped: int
    compile_seconds: float
    bytecode_bytes: int
    code_bytes: int
    peak_memory: int
    """The most bytes that one compilation held."""
    deoptimizations_by_reason: dict[str, int]
    refusals_by_reason: dict[str, int]
    seconds_by_pass: dict[str, float]
    helped: int = 0
    """Tasks that the program's threads took over from the compiler threads, because those had fallen behind."""
    slow_paths_by_reason: dict[str, int] = field(default_factory=dict)
    """How often compiled code has called into the runtime. These are counted, and are not events."""
    restored: int = 0
    """Code that came from an earlier run. `precompiled` includes it, and `compiled` does not."""


@dataclass(frozen=True)
class CodeCacheStats:
    """The code cache's size and use. Each half, code and data, may fill half the capacity."""

    capacity: int
    max_capacity: int
    code_bytes: int
    data_bytes: int
    frozen_bytes: int
    """The size of the code region that is shared with other processes since a fork."""
    methods: int
    """How many entries there are."""
    collections: int
    evictions: int
    free_blocks: int
    """Into how many pieces the room for code is split, within the present capacity."""
    largest_free_block: int
    """The size of the largest code that would fit without growing or collecting."""


@dataclass(frozen=True)
class CodeEntry:
    """One piece of compiled code, and what it cost to make."""

    method: str
    tier: Tier
    osr: bool
    address: int
    size: int
    """Of the code, without its header."""
    valid: bool = field(compare=False)
    """False for code that is no longer entered and waits to be freed."""
    osr_offset: int | None = field(repr=False)
    bytecode_size: int = field(repr=False)
    compile_seconds: float = field(repr=False)
    seconds_by_pass: dict[str, float] = field(repr=False, compare=False)
    peak_memory: int = field(repr=False)
    restored: bool = field(default=False, repr=False)
    """Whether an earlier run compiled it. `compile_seconds` is then what restoring it took."""


def code_entry(fields: dict[str, Any]) -> CodeEntry:
    fields = fields | {"tier": Tier(fields["tier"])}
    return CodeEntry(**fields)


def event(row: tuple[Any, ...]) -> Event:
    time, kind, method, details, *measures = row
    return Event(time, EventKind(kind), method, Details(details), *measures)
