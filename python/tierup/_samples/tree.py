"""The sampled stacks as a tree, and the sums that are drawn from it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

TIERS = ("interpreter", "baseline", "optimized", "native", "gc")

_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class SampledMethod:
    """The time of one method in one tier."""

    method: str
    """`a.B.m(I)V`."""
    tier: str
    """Inlined code has the tier of the code that it is in. See `Samples.by_tier`."""
    self_seconds: float
    """In the method itself, and not in what it called or inlined."""
    total_seconds: float
    """While it was anywhere on a stack. Recursion counts once."""


class Frame(NamedTuple):
    method: str
    tier: str
    is_inlined: bool


class Node(NamedTuple):
    """One frame on top of the stack that is its parent."""

    parent: int | None
    """An index that is less than this node's own."""
    frame: Frame
    self_seconds: float


@dataclass(frozen=True)
class Timeline:
    start: float
    """On the events' clock."""
    step: float
    steps: Sequence[Sequence[float]]
    """For each step of wall-clock time, the CPU seconds in each of `TIERS`."""

    @property
    def end(self) -> float:
        return self.start + self.step * len(self.steps)


@dataclass(frozen=True)
class CallTree:
    count: int
    nodes: Sequence[Node]
    timeline: Timeline

    @classmethod
    def from_core(cls, raw: Mapping[str, Any]) -> CallTree:
        frames = [Frame(*frame) for frame in raw["frames"]]
        nodes = [Node(parent, frames[frame], seconds) for parent, frame, seconds in raw["stacks"]]
        return cls(raw["count"], nodes, Timeline(raw["start"], raw["step"], raw["steps"]))

    @cached_property
    def seconds(self) -> float:
        return sum((node.self_seconds for node in self.nodes), 0.0)

    @cached_property
    def totals(self) -> list[float]:
        """The seconds of each node with all those above it."""
        totals = [node.self_seconds for node in self.nodes]
        for index, node in reversed(list(enumerate(self.nodes))):
            if node.parent is not None:
                totals[node.parent] += totals[index]
        return totals

    @cached_property
    def children(self) -> Mapping[int | None, list[int]]:
        """Those of `None` are the outermost frames."""
        children = defaultdict(list)
        for index, node in enumerate(self.nodes):
            children[node.parent].append(index)
        return children

    def stacks(self) -> Iterator[tuple[list[Frame], float]]:
        """Yield each stack that was sampled, the outermost frame first, with its seconds."""
        for node in self.nodes:
            if seconds := node.self_seconds:
                frames = [node.frame]
                while node.parent is not None:
                    node = self.nodes[node.parent]
                    frames.append(node.frame)
                yield frames[::-1], seconds

    def self_seconds(self, key: Callable[[Frame], _Key]) -> dict[_Key, float]:
        sums: dict[_Key, float] = defaultdict(float)
        for node in self.nodes:
            sums[key(node.frame)] += node.self_seconds
        return dict(sums)

    def total_seconds(self, key: Callable[[Frame], _Key]) -> dict[_Key, float]:
        """Return how long the frames with each key were on a stack. Only the outermost of them counts."""
        sums: dict[_Key, float] = defaultdict(float)
        on_stack: Counter[_Key] = Counter()
        # Each node is pending twice, to enter it and to leave it. Stacks are too deep for recursion.
        pending = [(index, 1) for index in self.children[None]]
        while pending:
            index, change = pending.pop()
            own = key(self.nodes[index].frame)
            if not on_stack[own]:
                sums[own] += self.totals[index]
            on_stack[own] += change
            if change > 0:
                pending += [(index, -1), *((child, 1) for child in self.children[index])]
        return dict(sums)

    def by_tier(self) -> dict[str, float]:
        return dict.fromkeys(TIERS, 0.0) | self.self_seconds(lambda frame: frame.tier)

    def methods(self) -> list[SampledMethod]:
        def row(frame: Frame) -> tuple[str, str]:
            return frame.method, frame.tier

        totals = self.total_seconds(row)
        # Sums in another order can differ in the last bit.
        rows = [SampledMethod(*key, own, max(own, totals[key])) for key, own in self.self_seconds(row).items()]
        return sorted(rows, key=lambda it: (-it.self_seconds, -it.total_seconds, it.method))
