"""`vm.sample`: where the CPU time goes, by method and by tier."""

from __future__ import annotations

import json
import math
import os
import warnings
from typing import TYPE_CHECKING, Self

from .. import _core
from . import formats
from .tree import CallTree, SampledMethod

if TYPE_CHECKING:
    from .._classpath import StrPath

__all__ = ["SampledMethod", "Samples"]

_LONGEST_INTERVAL = 3600


class Samples:
    """What the sampling profiler has seen. It samples until `remove` or the end of its `with` block.

    Times are CPU seconds, summed over all threads. They can be read at any time, also once the VM is closed.
    """

    def __init__(self, machine: _core.Machine, interval: float) -> None:
        is_number = hasattr(interval, "__float__") and not isinstance(interval, bool)
        if not is_number or not 0 < interval <= _LONGEST_INTERVAL:
            raise ValueError(f"interval must be above 0 and at most {_LONGEST_INTERVAL} seconds, not {interval!r}")
        self._final: CallTree | None = None
        self._sampling = _core.Sampling(machine, math.ceil(interval * 1e9))

    def remove(self) -> None:
        """Stop sampling, if it still goes on."""
        if self._final is None:
            raw = self._sampling.end()
            self._final = CallTree.from_core(raw)
            if raw["failure"]:
                warnings.warn(f"some threads could not be sampled: {raw['failure']}", RuntimeWarning, stacklevel=2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    @property
    def _tree(self) -> CallTree:
        return self._final or CallTree.from_core(self._sampling.so_far())

    @property
    def count(self) -> int:
        """How many samples were taken."""
        return self._tree.count

    @property
    def seconds(self) -> float:
        """The time that the samples stand for."""
        return self._tree.seconds

    @property
    def methods(self) -> list[SampledMethod]:
        """A row for each method in each tier, the largest self time first."""
        return self._tree.methods()

    @property
    def by_tier(self) -> dict[str, float]:
        """The seconds under "interpreter", "baseline", "optimized", "native" and "gc"."""
        return self._tree.by_tier()

    def save(self, path: StrPath) -> None:
        """Write speedscope's format if the name ends in `.json`, and else folded stacks with their microseconds."""
        tree = self._tree
        is_json = os.fspath(path).lower().endswith(".json")
        with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
            if is_json:
                json.dump(formats.speedscope(tree), file)
            else:
                file.writelines(formats.folded(tree))

    def __repr__(self) -> str:
        tree = self._tree
        tiers = "".join(f", {tier} {time / tree.seconds:.0%}" for tier, time in tree.by_tier().items() if time)
        return f"<Samples of {tree.seconds:.3f} s{tiers}>"
