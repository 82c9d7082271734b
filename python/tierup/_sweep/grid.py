"""A sweep's axes, and the points that they span.

An axis is one of the JIT's options, with values, or `jit` or `policy`, with named objects. A row has only the name.
"""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .._jit.policy import Policy
from .._options import JitOptions
from .trial import Row

NAMED_AXES = ("jit", "policy")
AXES = (*JitOptions.__annotations__, *NAMED_AXES)


@dataclass(frozen=True)
class Point:
    request: Row
    """Its value, or the name of that, on each axis."""
    named: dict[str, Any]
    """What the names stand for, by axis."""

    def options(self, base: JitOptions) -> JitOptions:
        """Return the JIT's options. The grid's values come before the preset's, and those before the base's."""
        if preset := self.named.get("jit"):
            base = preset.replace(**base.__getstate__()[1] | preset.__getstate__()[1])
        return base.replace(**{name: value for name, value in self.request.items() if name not in NAMED_AXES})

    def vm_options(self, shared: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**shared, "policy": self.named["policy"]} if "policy" in self.named else shared


def points(grid: Mapping[str, Iterable[Any]]) -> list[Point]:
    named = {axis: _by_name(axis, values) for axis, values in grid.items() if axis in NAMED_AXES}
    axes = {axis: _listed(named.get(axis, values)) for axis, values in grid.items()}
    for axis in (axis for axis, values in axes.items() if not values):
        raise ValueError(f"the grid has no value for {axis}")
    requests = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    return [Point(request, {axis: named[axis][request[axis]] for axis in named}) for request in requests]


def _listed(values: object) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _by_name(axis: str, values: object) -> Mapping[Any, Any]:
    """Check a named axis. Values that come without names are named after themselves."""
    given = list(values.values()) if isinstance(values, Mapping) else _listed(values)
    for value in given:
        if axis == "jit" and not isinstance(value, JitOptions):
            raise ValueError(f"the grid's jit must map names to JitOptions, not to {value!r}")
        if axis == "policy" and not isinstance(value, Policy | None):
            raise ValueError(f"the grid's policy must map names to instances of Policy, or None, not to {value!r}")
    if isinstance(values, Mapping):
        return values
    by_name = {_name_of(value): value for value in given}
    if len(by_name) < len(given):
        raise ValueError(f"two values of the grid's {axis} have one name; give a dictionary from names to them")
    return by_name


def _name_of(value: JitOptions | Policy | None) -> str:
    if value is None:
        return "built-in"
    return repr(value) if isinstance(value, JitOptions) else type(value).__name__
