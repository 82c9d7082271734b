"""`Policy`, and the questions that the JIT puts to one. docs/policies.md is the manual."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from .._enums import Tier
from .._frozen import Frozen
from .results import CodeEntry

if TYPE_CHECKING:
    from .method_profile import MethodProfile


class CompileRequest(Frozen):
    """A method that has turned hot, or that a saved profile lists."""

    method: str
    """`a.B.m(I)V`."""
    hotness: int
    osr: bool
    """Whether the code is for a loop that is running."""
    osr_offset: int | None
    bytecode_size: int
    default: Tier

    @cached_property
    def profile(self) -> MethodProfile | None:
        """What the interpreter had recorded when the policy was asked."""
        from .method_profile import method_profile

        copy = vars(self).get("_profile")
        return method_profile(self.method, copy.unpack()) if copy else None

    def __getstate__(self) -> dict[str, object]:
        return self.as_dict() | {"profile": self.profile}


class InlineSite(Frozen):
    """A call that it is legal to inline."""

    root: str
    """The method that is being compiled."""
    caller: str
    callee: str
    offset: int
    """Of the call, in the caller."""
    depth: int
    """How many inlined calls it is in: 0 for a call that the root makes itself."""
    bytecode_size: int
    """Of the callee."""
    frequency: float
    """How often the call runs for each entry of the root, by the profiles."""
    graph_size: int
    """The nodes that the compilation has so far."""
    default: bool
    reason: str
    """Of the default, in plain words."""


@dataclass(frozen=True)
class EvictionCandidate(CodeEntry):
    """Code that can be freed."""

    idle_collections: int = 0
    """How many collections there have been since it was last entered, leaving out those that only grew the cache."""


class CachePressure(Frozen):
    """An allocation has failed in the code cache."""

    entries: list[EvictionCandidate]
    """By address. Code that is on a stack, or shared since a fork, is not among them."""
    needed: int
    """The bytes of that allocation."""
    can_grow: bool
    """Whether the cache is still below its maximum capacity."""
    default: list[EvictionCandidate]


class Policy:
    """Decides for the JIT. Each method here gives the built-in decision, and costs nothing unless it is overridden.

    Any thread may ask. A policy may read the VM, but not run Java. If it raises or returns nonsense, the default is
    used, and the first time a `RuntimeWarning` says why.
    """

    def compile(self, request: CompileRequest) -> str:
        """Return the tier to compile at. "interpreter" declines, until the method has turned hot again."""
        return request.default

    def inline(self, site: InlineSite) -> bool:
        """Return whether to inline the call."""
        return site.default

    def evict(self, pressure: CachePressure) -> Iterable[CodeEntry]:
        """Return those of the entries that are to be freed."""
        return pressure.default

    def __repr__(self) -> str:
        return f"<{type(self).__name__} policy>"
