"""The hottest methods, each with what the compiler made of its calls and where its code gave up."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from .. import _core
from .._jit.results import CodeEntry, Event, EventKind
from .._samples.tree import TIERS, CallTree

ROWS = 25


class Call(NamedTuple):
    """What became of one call in compiled code. Those that it makes in turn follow it, one deeper."""

    callee: str
    offset: int
    depth: int
    is_inlined: bool
    reason: str


class Trap(NamedTuple):
    site: str
    offset: int
    reason: str


@dataclass(frozen=True)
class Calls:
    """A method's calls in one piece of code, which is its own or has inlined it."""

    code: CodeEntry
    calls: list[Call]


@dataclass(frozen=True)
class HotMethod:
    name: str
    weight: float
    """What it is ranked by: its own seconds, or without samples what the interpreter counted."""
    total_seconds: float
    seconds_by_tier: dict[str, float]
    code: CodeEntry | None
    compilations: int
    trees: list[Calls]
    inlined_into: list[str]
    traps: list[tuple[Trap, int]]

    @property
    def runs_as(self) -> str:
        if self.seconds_by_tier.get("native", 0) > 0.99 * self.weight and not self.code:
            return "native"
        if self.code:
            return "OSR" if self.code.osr else self.code.tier
        return "inlined" if self.inlined_into else "interpreter"


class Ranking:
    """Takes all that it needs of the VM when it is made."""

    def __init__(self, core: _core.Jit, entries: Sequence[CodeEntry], events: Sequence[Event]) -> None:
        # A method's own code comes before that of its loops.
        valid = sorted((entry for entry in entries if entry.valid), key=lambda entry: entry.osr)
        self._own: dict[str, list[Calls]] = defaultdict(list)
        self._hosts: dict[str, list[Calls]] = defaultdict(list)
        for entry in valid:
            tree = Calls(entry, [Call(*call) for call in core.inlining(entry.address, entry.method)])
            self._own[entry.method].append(tree)
            for callee in {call.callee for call in tree.calls if call.is_inlined} - {entry.method}:
                self._hosts[callee].append(tree)
        self._compilations = Counter(it.method for it in events if it.kind in (EventKind.COMPILE, EventKind.OSR))
        self._deoptimizations = [event for event in events if event.kind == EventKind.DEOPTIMIZE]

    def by_samples(self, tree: CallTree) -> list[HotMethod]:
        totals = tree.total_seconds(lambda frame: frame.method)
        own: dict[str, dict[str, float]] = defaultdict(lambda: dict.fromkeys(TIERS, 0.0))
        # A whole collection falls to whichever method ran out of room, which says little about that one.
        for node in tree.nodes:
            if node.self_seconds and node.frame.tier != "gc":
                own[node.frame.method][node.frame.tier] += node.self_seconds
        ranked = sorted(((sum(tiers.values()), name) for name, tiers in own.items()), reverse=True)
        return [self._describe(name, seconds, totals, own[name]) for seconds, name in ranked[:ROWS]]

    def by_counts(self, profiles: _core.Profiles) -> list[HotMethod]:
        """Rank by the entries and branches that each method's profile has counted."""
        methods, _, _ = profiles.export(None)
        counted = ("entry", "branch@", "switch@")
        counts = Counter(
            {
                name: sum(sum(counts) for place, (counts, *_) in sites.unpack() if place.startswith(counted))
                for name, _, sites in methods
                if sites
            }
        )
        return [self._describe(name, count, {}, {}) for name, count in counts.most_common(ROWS)]

    def traps(self, method: str | None = None) -> list[tuple[Trap, int]]:
        """Return where code gave up, the most frequent first: all code, or a method's own and its inlined copies."""
        chosen = (it for it in self._deoptimizations if method in (None, it.method, it.details["site"]))
        return Counter(Trap(*map(it.details.__getitem__, Trap._fields)) for it in chosen).most_common()

    def _describe(self, name: str, weight: float, totals: Mapping[str, float], tiers: dict[str, float]) -> HotMethod:
        own = self._own[name]
        hosts = sorted(self._hosts[name], key=lambda host: -totals.get(host.code.method, 0))
        return HotMethod(
            name=name,
            weight=weight,
            total_seconds=totals.get(name, 0),
            seconds_by_tier=tiers,
            code=own[0].code if own else None,
            compilations=self._compilations[name],
            trees=own or [_inlined_copy(name, host) for host in hosts[:1]],
            inlined_into=list(dict.fromkeys(host.code.method for host in hosts)),
            traps=self.traps(name),
        )


def _inlined_copy(name: str, host: Calls) -> Calls:
    """Return the call through which `host` first inlines a method, with the calls below it."""
    first = next(index for index, call in enumerate(host.calls) if call.callee == name and call.is_inlined)
    top = host.calls[first]
    below = takewhile(lambda call: call.depth > top.depth, host.calls[first + 1 :])
    return Calls(host.code, [call._replace(depth=call.depth - top.depth) for call in (top, *below)])
