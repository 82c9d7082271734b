"""One trial of a sweep, in this process or in a child that may crash or hang without harm.

The child is forked, not spawned, so that lambdas and a notebook's functions work and scripts need no main guard.
"""

import os
import pickle
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from typing import Any

from .._errors import BudgetExceeded
from .._options import JitOptions
from .._vm import VM

Row = dict[str, Any]

POLL_SECONDS = 0.01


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
    return f"{type(error).__name__}: {error}"


def _statistics(vm: VM) -> Row:
    groups: dict[str, Any] = {"": vm.jit.stats(), "code_cache_": vm.code_cache.stats(), "heap_": vm.heap_stats()}
    fields = {prefix + name: value for prefix, stats in groups.items() for name, value in asdict(stats).items()}
    return {name: value for name, value in fields.items() if isinstance(value, int | float)}


class Child:
    """A trial that runs in a process of its own."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._deadline = time.monotonic() + (trial.timeout or float("inf"))
        self._answer = tempfile.TemporaryFile()  # noqa: SIM115
        _flush()
        self._pid = os.fork()
        if self._pid == 0:
            status = 1
            try:
                self._answer.write(_pickled(trial.run(budget=False)))
                self._answer.flush()
                _flush()
                status = 0
            finally:
                os._exit(status)

    def poll(self) -> Row | None:
        """Return the trial's row once it is over."""
        pid, status = os.waitpid(self._pid, os.WNOHANG)
        if not pid:
            if time.monotonic() < self._deadline:
                return None
            self.kill()
            return failure(self._trial.timed_out())
        with self._answer as answer:
            answer.seek(0)
            data, code = answer.read(), os.waitstatus_to_exitcode(status)
        if code or not data:
            return failure(f"crashed: {signal.strsignal(-code)}" if code < 0 else f"exited with status {code}")
        row, result = pickle.loads(data)
        try:
            return dict(row, result=pickle.loads(result))
        except Exception as error:
            return dict(row, error=f"the result cannot be unpickled: {describe(error)}")

    def kill(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._answer.close()

    def wait(self) -> Row:
        while (row := self.poll()) is None:
            time.sleep(POLL_SECONDS)
        return row


def _pickled(row: Row) -> bytes:
    """The result is pickled apart, so that the measurements survive one that cannot make the trip."""
    result, row["result"] = row["result"], None
    try:
        data = pickle.dumps(result)
    except Exception as error:
        data, row["error"] = pickle.dumps(None), f"the result cannot be pickled: {describe(error)}"
    return pickle.dumps((row, data))


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
