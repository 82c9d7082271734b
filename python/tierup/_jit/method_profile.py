"""What the interpreter has recorded about one method. Offsets are those of the class file or DEX."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any


class SeenType(str):
    """The name of the one class that a value has had; or `"many"`; or `"null"` if it has only been null."""

    null_seen: bool = False

    def describe(self) -> str:
        return f"{self} or null" if self.null_seen and self != "null" else str(self)


@dataclass(frozen=True)
class CallProfile:
    offset: int
    callee: str
    """The method that the call names."""
    count: int
    receivers: dict[str, int]
    """For a virtual or interface call: as many classes as `inline_cache_size` allows, the most frequent first."""
    overflow: int
    """How often the receiver was of any other class."""
    megamorphic: bool
    """Whether the inline cache is full."""
    argument_types: tuple[SeenType | None, ...]
    """For the first two reference arguments after the receiver. `None` until the call has run."""
    return_type: SeenType | None


@dataclass(frozen=True)
class BranchProfile:
    """A conditional branch, or a jump, which is always taken."""

    offset: int
    taken: int
    not_taken: int


@dataclass(frozen=True)
class SwitchProfile:
    offset: int
    cases: dict[int, int]
    """The count for each key."""
    default: int


@dataclass(frozen=True)
class TypeCheckProfile:
    """The operand of a cast or an `instanceof`, or the value of an array store."""

    offset: int
    classes: dict[str, int]
    overflow: int
    null_seen: bool


@dataclass(frozen=True)
class TrapProfile:
    """A place where compiled code was left for the interpreter."""

    offset: int
    reason: str
    count: int
    recompiled: bool
    """Whether the place has been compiled again since."""
    root: str
    """The compiled method in which it last happened, which may have inlined this one."""


@dataclass(frozen=True)
class MethodProfile:
    """A copy of a method's profile. `str` gives its bytecode, annotated."""

    method: str
    entries: int
    """Interpreted calls since the method turned warm."""
    parameters: tuple[SeenType | None, ...]
    """For the first two reference parameters, the receiver included."""
    modified_parameters: tuple[int, ...] | None
    """The indexes of the parameters whose objects the method writes to, once a compilation has found out."""
    escaping_parameters: tuple[int, ...] | None
    calls: tuple[CallProfile, ...]
    branches: tuple[BranchProfile, ...]
    switches: tuple[SwitchProfile, ...]
    type_checks: tuple[TypeCheckProfile, ...]
    traps: tuple[TrapProfile, ...]
    _listing: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._listing


_Site = CallProfile | BranchProfile | SwitchProfile | TypeCheckProfile | TrapProfile


def method_profile(method: str, raw: dict[str, Any]) -> MethodProfile:
    """Build a profile from the core's copy, whose sites are listed by the index of their operation."""
    operations: Sequence[tuple[int, str]] = raw["operations"]
    sites: dict[int, list[_Site]] = defaultdict(list)
    for index, callee, count, (receivers, overflow, _), arguments, result in raw["calls"]:
        full = len(receivers) >= raw["inline_cache_size"] or overflow > 0
        seen = tuple(map(_seen, arguments)), _seen(result)
        sites[index].append(CallProfile(operations[index][0], callee, count, _rows(receivers), overflow, full, *seen))
    for index, taken, not_taken in raw["branches"]:
        sites[index].append(BranchProfile(operations[index][0], taken, not_taken))
    for index, cases, default in raw["switches"]:
        sites[index].append(SwitchProfile(operations[index][0], dict(cases), default))
    for index, (classes, overflow, null_seen) in raw["type_checks"]:
        sites[index].append(TypeCheckProfile(operations[index][0], _rows(classes), overflow, null_seen))
    for index, *trap in raw["traps"]:
        sites[index].append(TrapProfile(operations[index][0], *trap))

    parameters = tuple(map(_seen, raw["parameters"]))
    lines = [f"{method}: {raw['entries']} entries{_types('; parameters', parameters)}"]
    for index, (offset, text) in enumerate(operations):
        lines += [f"{offset:5}: {text}", *(f"{'':9}^ {_describe(site)}" for site in sites[index])]

    def all_of(kind: type[Any]) -> tuple[Any, ...]:
        return tuple(site for index in sorted(sites) for site in sites[index] if isinstance(site, kind))

    modified, escaping = map(_bits, raw["effects"]) if raw["effects"] else (None, None)
    calls, branches, switches = all_of(CallProfile), all_of(BranchProfile), all_of(SwitchProfile)
    checks, traps = all_of(TypeCheckProfile), all_of(TrapProfile)
    return MethodProfile(
        method,
        raw["entries"],
        parameters,
        modified,
        escaping,
        calls,
        branches,
        switches,
        checks,
        traps,
        "\n".join(lines),
    )


def _rows(rows: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Classes of different loaders may share a name."""
    counts: dict[str, int] = {}
    for name, count in rows:
        counts[name] = counts.get(name, 0) + count
    return counts


def _seen(value: tuple[str | None, bool]) -> SeenType | None:
    name, null_seen = value
    if name is None and not null_seen:
        return None
    seen = SeenType(name or "null")
    seen.null_seen = null_seen
    return seen


def _bits(mask: int) -> tuple[int, ...]:
    return tuple(index for index in range(mask.bit_length()) if mask >> index & 1)


def _types(label: str, types: Sequence[SeenType | None]) -> str:
    return f"{label} {', '.join(seen.describe() if seen else 'unseen' for seen in types)}" if any(types) else ""


def _counts(counts: dict[Any, int], others: int) -> str:
    rows = [*counts.items(), *([("others", others)] if others else [])]
    return ", ".join(f"{name} x{count}" for name, count in rows)


def _describe(site: _Site) -> str:
    match site:
        case CallProfile():
            receivers = f"; on {_counts(site.receivers, site.overflow)}" if site.receivers else ""
            values = _types("; with", site.argument_types) + _types("; returning", [site.return_type])
            return f"{site.count} calls{receivers}{' (megamorphic)' * site.megamorphic}{values}"
        case BranchProfile():
            return f"taken {site.taken}, not taken {site.not_taken}"
        case SwitchProfile():
            return _counts({**site.cases, "default": site.default}, 0)
        case TypeCheckProfile():
            return f"saw {_counts(site.classes, site.overflow) or 'no object'}{', and null' * site.null_seen}"
        case TrapProfile():
            return f"deoptimized x{site.count} in {site.root}: {site.reason}{', recompiled since' * site.recompiled}"
