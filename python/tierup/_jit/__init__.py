"""`vm.jit` and `vm.code_cache`: seeing and steering the JIT."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING

from .. import _core
from .._errors import ClosedError
from .._options import JitOptions, OptionsInForce
from . import explain
from .results import CodeCacheStats, CodeEntry, Event, JitStats, Pause, code_entry, event

if TYPE_CHECKING:
    from .._control import Handle
    from .._saver import Saver
    from .adviser import Adviser
    from .policy import Policy
    from .subscriptions import Subscriptions


@contextmanager
def switched(switch: Callable[[bool], None]) -> Iterator[None]:
    """Turn something on for the length of a block, in which the VM may be closed."""
    switch(True)
    try:
        yield
    finally:
        with suppress(ClosedError):
            switch(False)


class Jit:
    """A VM's just-in-time compiler."""

    _adviser: Adviser | None = None  # the core looks here
    _subscriptions: Subscriptions | None = None

    def __init__(self, machine: _core.Machine, in_force: OptionsInForce, saver: Callable[[], Saver | None]) -> None:
        self._machine = machine
        self._in_force = in_force
        self._saver = saver
        self._cache = CodeCache(machine)
        self._core = _core.Jit(machine)

    @property
    def options(self) -> JitOptions:
        """The options in force. All but the sizes can be assigned; code that they exclude is then discarded."""
        return self._in_force.options

    @options.setter
    def options(self, options: JitOptions) -> None:
        if not isinstance(options, JitOptions):
            raise ValueError(f"options must be a JitOptions, not {options!r}")
        sizes = {
            name: getattr(self.options, name) for name in ("max_capacity", "initial_capacity", "inline_cache_size")
        }
        for name, size in sizes.items():
            if options.__getstate__()[1].get(name, size) != size:
                raise ValueError(f"{name} cannot change once the VM has started; it must stay {size}")
        options = options.replace(**{name: size for name, size in sizes.items() if getattr(options, name) != size})
        self._core.set_options(options)
        self._in_force.options = options

    @property
    def policy(self) -> Policy | None:
        """What decides on compiling, inlining and eviction. `None` is the built-in one. Assigning discards no code."""
        return self._adviser.policy if self._adviser else None

    @policy.setter
    def policy(self, policy: Policy | None) -> None:
        from .adviser import Adviser

        adviser = None if policy is None else Adviser(policy)
        overridden = adviser.overridden() if adviser else {}
        self._core.set_policy(**overridden)
        self._adviser = adviser

    def subscribe(self, function: Callable[[Event], object]) -> Handle:
        """Call `function(event)` for every event from now on, in order, shortly after it and on any thread."""
        from .subscriptions import Subscriptions

        subscriptions: Subscriptions
        subscriptions = self._subscriptions or vars(self).setdefault("_subscriptions", Subscriptions(self._machine))
        return subscriptions.add(function)

    def _close(self) -> None:
        if self._subscriptions:
            self._subscriptions.close()

    def wait(self) -> None:
        """Wait until nothing is queued, being compiled or on its way to a subscriber. Raises `Error` while paused."""
        self._core.wait()
        if self._subscriptions:
            self._subscriptions.deliver()

    def paused(self) -> AbstractContextManager[None]:
        """Finish what is queued, and then hold new tasks back until the block ends. Pauses nest."""
        return switched(self._core.set_paused)

    def priority_thread(self) -> AbstractContextManager[None]:
        """Make each of this thread's samples count `priority_thread_weight` times, until the block ends."""
        return switched(self._core.set_priority_thread)

    def deoptimize_all(self) -> None:
        """Discard all code, and continue every compiled frame in the interpreter."""
        self._core.deoptimize_all()

    def boot_completed(self) -> None:
        """End start-up: methods that run from now on are post-startup, and what waits to be precompiled is queued."""
        self._core.boot_completed()

    def stats(self) -> JitStats:
        return JitStats(**self._core.stats())

    def events(self) -> list[Event]:
        """Return the last 65,536 events, oldest first."""
        return list(map(event, self._core.events()))

    def pauses(self) -> list[Pause]:
        """Return the last 4,096 collections of the heap, oldest first."""
        return [Pause(*row) for row in self._core.pauses()]

    def dump(self) -> str:
        """Return a summary: what was compiled and at what cost, deoptimizations, refusals, and the code cache."""
        cache = self._cache
        policy = [f"policy: {self.policy!r}"] if self._adviser else []
        saver = [f"saver: {self._saver()}"] if self._saver() else []
        return "\n".join([*explain.dump(self.options, self.stats(), cache.stats(), cache.entries()), *policy, *saver])

    def __repr__(self) -> str:
        return f"<Jit with {self.options!r}>"


class CodeCache:
    """Where a VM's compiled code and method profiles are. `address in cache` asks about its code half."""

    def __init__(self, machine: _core.Machine) -> None:
        self._core = _core.Jit(machine)

    @property
    def capacity(self) -> int:
        """The present capacity in bytes."""
        return self.stats().capacity

    def collect(self, full: bool = False) -> None:
        """Free discarded code and OSR code; if `full`, all code and all profiles. Code on a stack stays."""
        self._core.collect(bool(full))

    def entries(self) -> list[CodeEntry]:
        """Return all code, by address."""
        return list(map(code_entry, self._core.entries()))

    def lookup(self, address: int) -> CodeEntry | None:
        """Return the entry whose code holds `address`."""
        fields = self._core.lookup(address) if address in self else None
        return code_entry(fields) if fields else None

    def __contains__(self, address: int) -> bool:
        return 0 <= address < 1 << 64 and self._core.contains(address)

    def stats(self) -> CodeCacheStats:
        return CodeCacheStats(**self._core.cache_stats())
