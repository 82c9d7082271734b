"""Stands between the core and a `Policy`: dresses up the questions, checks the answers, and contains the faults.

The core calls the methods that are named like the policy's. Each returns `None` for the default.
"""

from __future__ import annotations

import reprlib
import threading
from collections.abc import Iterable, Mapping
from typing import Any

from .._enums import Tier
from . import faults
from .policy import CachePressure, CompileRequest, EvictionCandidate, InlineSite, Policy
from .results import CodeEntry

_TIERS = {tier.value: tier for tier in Tier}


class _Nonsense(Exception):
    def __init__(self, answer: object, expected: str) -> None:
        super().__init__(f"{reprlib.repr(answer)}, which is not {expected}")


class Adviser:
    def __init__(self, policy: Policy) -> None:
        if not isinstance(policy, Policy):
            raise TypeError(f"policy must be an instance of tierup.Policy, or None, not {policy!r}")
        self.policy = policy
        self._first_fault = threading.Lock()  # taken once, for good

    def overridden(self) -> dict[str, bool]:
        """Return whether the policy makes each decision itself."""

        def is_own(name: str) -> bool:
            return getattr(getattr(self.policy, name), "__func__", None) is not _BUILT_IN[name]

        return {name: is_own(name) for name in _BUILT_IN}

    def compile(self, fields: dict[str, Any]) -> str | None:
        try:
            fields["default"] = _TIERS[fields["default"]]
            answer = self.policy.compile(CompileRequest(**fields))
            if not isinstance(answer, str) or answer not in _TIERS:
                raise _Nonsense(answer, f"one of {', '.join(_TIERS)}")
            return _TIERS[answer]
        except BaseException as error:
            self._report("compile", error)
        return None

    def inline(self, fields: dict[str, Any]) -> bool | None:
        try:
            answer = self.policy.inline(InlineSite(**fields))
            if answer not in (True, False):  # which admits numpy's
                raise _Nonsense(answer, "True or False")
            return bool(answer)
        except BaseException as error:
            self._report("inline", error)
        return None

    def evict(self, fields: dict[str, Any]) -> list[bool] | None:
        try:
            rows = fields["candidates"]
            entries = [_candidate(entry, idle_collections) for entry, idle_collections, _ in rows]
            default = [entry for entry, (_, _, is_default) in zip(entries, rows, strict=True) if is_default]
            pressure = CachePressure(
                entries=list(entries), needed=fields["needed"], can_grow=fields["can_grow"], default=default
            )
            return _choices(self.policy.evict(pressure), entries)
        except BaseException as error:
            self._report("evict", error)
        return None

    def _report(self, name: str, error: BaseException) -> None:
        if faults.is_interruption(error):
            raise error
        if self._first_fault.acquire(blocking=False):
            fault = f"returned {error}" if isinstance(error, _Nonsense) else f"raised {faults.describe(error)}"
            faults.warn(
                f"the policy's {type(self.policy).__name__}.{name} {fault}. "
                "The default is used, and further faults of this policy are not reported"
            )


_BUILT_IN = {name: getattr(Policy, name) for name in ("compile", "inline", "evict")}


def _candidate(fields: dict[str, Any], idle_collections: int) -> EvictionCandidate:
    fields = fields | {"tier": _TIERS[fields["tier"]], "idle_collections": idle_collections}
    return EvictionCandidate(**fields)


def _choices(answer: object, entries: list[EvictionCandidate]) -> list[bool]:
    """Return for each entry whether the answer has it. One from `vm.code_cache.entries()` will do as well."""
    if not isinstance(answer, Iterable) or isinstance(answer, str | bytes | Mapping):
        raise _Nonsense(answer, "a list of entries")
    chosen = {(entry.address, entry.method): False for entry in entries}
    for entry in answer:
        if not isinstance(entry, CodeEntry) or (entry.address, entry.method) not in chosen:
            raise _Nonsense(entry, "one of the entries that were offered")
        chosen[entry.address, entry.method] = True
    return list(chosen.values())
