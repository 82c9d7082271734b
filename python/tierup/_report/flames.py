"""Lays out the flame graph.

A method is one box on each path, whichever tiers it ran in, and the box is striped by their shares. If each tier had a
box of its own, a run that warms up would fall apart into slivers.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from .._samples.tree import CallTree, Frame
from . import colours

COLOURS = colours.OF_TIERS | {"inlined": colours.INLINED}
# Boxes are left out if they would be narrower than this share, or if there are so many wider ones.
_NARROWEST = 0.001
_MOST_BOXES = 5000


@dataclass(frozen=True)
class Box:
    name: str
    depth: int
    left: float
    """Like `width`, a share of the whole."""
    width: float
    seconds: float
    shares: dict[str, float]
    """Of its own time, under the keys of `COLOURS`."""

    @property
    def label(self) -> str:
        """The class and the method, without the package and the descriptor."""
        return ".".join(self.name.partition("(")[0].split(".")[-2:])

    @property
    def background(self) -> str:
        stops, end = [], 0.0
        for kind, share in self.shares.items():
            end += share
            stops.append(f"{COLOURS[kind]} 0 {end:.0%}")
        return f"linear-gradient(90deg,{','.join(stops)})" if len(stops) > 1 else COLOURS[next(iter(self.shares))]


@dataclass
class _Call:
    seconds_by_kind: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    callees: dict[str, _Call] = field(default_factory=lambda: defaultdict(_Call))

    @property
    def seconds(self) -> float:
        return sum(self.seconds_by_kind.values())


def boxes(tree: CallTree) -> list[Box]:
    """Return the boxes, each before those that stand on it."""
    root, calls = _merge_tiers(tree)
    widest = sorted((call.seconds for call in calls), reverse=True)
    least = max([_NARROWEST * tree.seconds, *widest[_MOST_BOXES : _MOST_BOXES + 1]])
    found = []
    pending = [(root, 0, 0.0)]
    while pending:
        caller, depth, left = pending.pop()
        for name, call in sorted(caller.callees.items(), key=lambda item: -item[1].seconds):
            if call.seconds <= least:
                break
            shares = {kind: call.seconds_by_kind[kind] / call.seconds for kind in COLOURS if call.seconds_by_kind[kind]}
            found.append(Box(name, depth, left, call.seconds / tree.seconds, call.seconds, shares))
            pending.append((call, depth + 1, left))
            left += call.seconds / tree.seconds
    return found


def _merge_tiers(tree: CallTree) -> tuple[_Call, list[_Call]]:
    """Return what stands below the outermost frames, and all the calls above that."""
    root = _Call()
    of_nodes: list[_Call] = []
    for node, seconds in zip(tree.nodes, tree.totals, strict=True):
        caller = root if node.parent is None else of_nodes[node.parent]
        call = caller.callees[_name(node.frame, None if node.parent is None else tree.nodes[node.parent].frame)]
        call.seconds_by_kind["inlined" if node.frame.is_inlined else node.frame.tier] += seconds
        of_nodes.append(call)
    return root, list({id(call): call for call in of_nodes}.values())


def _name(frame: Frame, caller: Frame | None) -> str:
    if frame.tier == "gc":
        return "garbage collection"
    is_for_caller = frame.tier == "native" and caller and caller.method == frame.method
    return "runtime" if is_for_caller else frame.method
