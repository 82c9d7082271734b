"""One Java method, to call and to watch."""

from __future__ import annotations

import operator

from . import _core
from ._enums import Tier

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from ._jit.method_profile import MethodProfile

_STAGES = ("bytecode", "ir", "clif", "native")


class Method(_core.Method):
    """A Java method, as `VM.method` finds it. Call it with the receiver first; a constructor returns its object."""

    __slots__ = ()

    @property
    def class_name(self) -> str:
        """The class that declares it."""
        return self._class.name

    @property
    def tier(self) -> Tier:
        """How its next call will run."""
        return Tier(_core.Jit.tier(self))

    @property
    def hotness(self) -> int:
        """Its calls and back edges before it is compiled for good, weighted, up to 65,535."""
        return _core.Jit.hotness(self)

    @property
    def profile(self) -> MethodProfile | None:
        """A copy of what has been recorded about it, or `None` until it is warm."""
        from ._jit.method_profile import method_profile

        raw = _core.Jit.profile(self)
        return method_profile(str(self), raw) if raw else None

    @property
    def loop_offsets(self) -> tuple[int, ...]:
        """The bytecode offsets at which its loops begin, as listings and `osr` events give them."""
        return tuple(_core.Jit.loop_offsets(self))

    def compile(self, tier: str = Tier.OPTIMIZED, osr_offset: int | None = None) -> bool:
        """Compile it now, replacing any code that it has. If that is refused, return False; `explain` says why.

        With `osr_offset`, compile one loop for on-stack replacement: one of `loop_offsets`, or a back jump's target.
        """
        if tier not in (Tier.BASELINE, Tier.OPTIMIZED):
            raise ValueError(f"tier must be one of baseline, optimized, not {tier!r}")
        is_possible = osr_offset is None or 0 <= operator.index(osr_offset) < 1 << 32
        is_compiled = _core.Jit.compile(self, tier, osr_offset) if is_possible else None
        if is_compiled is None:
            offsets = self.loop_offsets
            loops = f"its loops begin at {', '.join(map(str, offsets))}" if offsets else "it has no loop"
            raise ValueError(f"no loop of {self} begins at osr_offset {osr_offset!r}; {loops}")
        return is_compiled

    def deoptimize(self) -> None:
        """Discard its code and any that has inlined it. Frames that are running there continue in the interpreter."""
        _core.Jit.deoptimize(self)

    def pinned(self) -> AbstractContextManager[None]:
        """Deoptimize it, and keep it in the interpreter until the block ends."""
        from ._jit import switched

        return switched(lambda is_pinned: _core.Jit.set_pinned(self, is_pinned))

    def disassemble(self, stage: str = "bytecode", after: str | None = None) -> str:
        """Return it as "bytecode", "ir", "clif" or "native" text. What it lacks is compiled, but not installed.

        The IR is the final graph, or the one `after` the pass of that name.
        """
        if stage not in _STAGES:
            raise ValueError(f"stage must be one of {', '.join(_STAGES)}, not {stage!r}")
        if after is not None and stage != "ir":
            raise ValueError(f"after names a pass over the IR, so stage must be 'ir', not {stage!r}")
        return _core.Jit.disassemble(self, stage, after)

    def explain(self) -> str:
        """Say in plain words why it is or is not compiled."""
        from ._jit.explain import explain
        from ._jit.results import event

        events = list(map(event, _core.Jit.of(self).events(str(self))))
        return explain(str(self), _core.Jit.status(self), events)

    def __str__(self) -> str:
        return f"{self.class_name}.{self.name}{self.descriptor}"

    def __repr__(self) -> str:
        return f"<Method {self}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Method):
            return NotImplemented
        return str(self) == str(other) and self._class.is_subtype_of(other._class)

    def __hash__(self) -> int:
        return hash(str(self))
