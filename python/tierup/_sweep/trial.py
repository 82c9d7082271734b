"""One trial of a sweep: a function in a fresh VM, and what is measured of it."""

import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from typing import Any

from .._errors import BudgetExceeded, JavaException
from .._options import JitOptions
from .._vm import VM

Row = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    function: Callable[[VM], object]
    classpath: tuple[str, ...]
    jit: JitOptions
    timeout: float | None
    vm_options: Mapping[str, Any]

    def run(self, budget: bool = True) -> Row:
        """Return what was measured. The time is the function's alone, without boot."""
        row = failure(None)
        try:
            with VM(*self.classpath, jit=self.jit, **self.vm_options) as vm:
                start = time.perf_counter()
                try:
                    with vm.budget(seconds=self.timeout) if budget and self.timeout else nullcontext():
                        row["result"] = self.function(vm)
                finally:
                    row["seconds"] = time.perf_counter() - start
                    row |= _statistics(vm)
        except Exception as error:
            late = isinstance(error, BudgetExceeded) and self.timeout and row["seconds"] >= self.timeout
            row["error"] = self.timed_out() if late else describe(error)
        return row

    def timed_out(self) -> str:
        return f"timed out after {self.timeout:g} seconds"


def failure(error: str | None) -> Row:
    return {"seconds": None, "result": None, "error": error}


def describe(error: BaseException) -> str:
    # The text of a Java exception starts with its class.
    kind = JavaException if isinstance(error, JavaException) else type(error)
    return f"{kind.__name__}: {error}"


def _statistics(vm: VM) -> Row:
    groups: dict[str, Any] = {"": vm.jit.stats(), "code_cache_": vm.code_cache.stats(), "heap_": vm.heap_stats()}
    fields = {prefix + name: value for prefix, stats in groups.items() for name, value in asdict(stats).items()}
    return {name: value for name, value in fields.items() if isinstance(value, int | float)}
