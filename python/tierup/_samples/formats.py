"""The files that other tools draw flame graphs from."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from .._core import VERSION
from .tree import CallTree, Frame


def speedscope(tree: CallTree) -> dict[str, Any]:
    """Return the document. A frame's `file` is its tier, which speedscope shows beside the name."""
    numbers: dict[Frame, int] = {}
    stacks = [([numbers.setdefault(it, len(numbers)) for it in frames], seconds) for frames, seconds in tree.stacks()]
    profile = {
        "type": "sampled",
        "name": "CPU time of all Java threads",
        "unit": "seconds",
        "startValue": 0,
        "endValue": tree.seconds,
        "samples": [frames for frames, _ in stacks],
        "weights": [seconds for _, seconds in stacks],
    }
    return {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": f"tierup {VERSION}",
        "shared": {"frames": [{"name": it.method, "file": it.tier + ", inlined" * it.is_inlined} for it in numbers]},
        "profiles": [profile],
    }


def folded(tree: CallTree) -> Iterator[str]:
    """Yield a line for each stack. Tiers are merged, but a collection is a frame of its own."""
    names = {node.frame: _folded_name(node.frame) for node in tree.nodes}
    microseconds: Counter[str] = Counter()
    for frames, seconds in tree.stacks():
        if len(frames) > 1 and frames[-1].tier == "native" and frames[-1].method == frames[-2].method:
            frames.pop()  # the runtime's work for that method
        microseconds[";".join(names[frame] for frame in frames)] += max(round(seconds * 1e6), 1)
    return (f"{stack} {count}\n" for stack, count in sorted(microseconds.items()))


def _folded_name(frame: Frame) -> str:
    """The format has no escapes, and descriptors hold its separator."""
    return "<gc>" if frame.tier == "gc" else re.sub(r"\s", "_", frame.method.replace(";", ","))
