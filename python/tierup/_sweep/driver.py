"""Plans a sweep's trials, runs those that are not yet done, and gathers their rows."""

import errno
import inspect
import itertools
import os
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, ProcessPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import Any

from .._classpath import with_maven_resolved
from .._core import PASSES
from .._jit.policy import Policy
from .._options import JitOptions
from .._vm import VM
from . import journal, remote
from .child import POLL_SECONDS, Child
from .grid import NAMED_AXES, points
from .program import fingerprint, variant
from .trial import Row, Trial, describe, failure

StrPath = str | os.PathLike[str]
Finished = Generator[tuple[int, Row], None, None]

_TICK_SECONDS = 0.5


def sweep(
    function: Callable[[VM], object],
    grid: Mapping[str, Iterable[Any]],
    classpath: StrPath | Iterable[StrPath] = (),
    repeat: int = 1,
    executor: Executor | None = None,
    results: StrPath | None = None,
    *,
    jit: JitOptions | None = None,
    timeout: float | None = None,
    jobs: int = 1,
    progress: bool = True,
    **vm_options: Any,
) -> list[Row]:
    """Call `function(vm)` in a fresh VM for each combination of the `JitOptions` values in `grid`, `repeat` times.

    The axes "jit" and "policy" map names to whole `JitOptions` and to policies, and a row has the name.

    Returns a flat row per trial: the options as they ran, `repeat`, `seconds`, the VM's statistics, and `result` or
    `error`. One that raises, crashes or runs for more than `timeout` seconds has an `error`. Trials run in child
    processes, `jobs` at a time, or on `executor`, which may be a Dask client. Rows are appended to `results` as they
    finish, and those that it has of the same program are not run again. `jit` gives the options that are not in the
    grid; other keywords go to `VM`.
    """
    if repeat < 1 or jobs < 1 or (timeout is not None and timeout <= 0):
        raise ValueError("repeat, jobs and timeout must be positive")
    entries = _absolute(classpath)
    base = jit or JitOptions()
    if "policy" in grid and vm_options.get("policy") is not None:
        raise ValueError("policy is given both in the grid and for all trials")
    planned = [(point, index) for point in points(grid) for index in range(repeat)]
    requests = [point.request | {"repeat": index} for point, index in planned]
    trials = [Trial(function, entries, it.options(base), timeout, it.vm_options(vm_options)) for it, _ in planned]
    _check(trials, vm_options)
    labels = [_as_run(request, trial.jit) for request, trial in zip(requests, trials, strict=True)]

    rows: dict[int, Row] = {}
    foreign = 0
    if results is not None:
        in_file = journal.read(Path(results))
        shared = fingerprint(function, entries, _shared_options(base, grid, vm_options))
        programs = [variant(shared, point.named) for point, _ in planned]
        labels = [label | {"program": program} for label, program in zip(labels, programs, strict=True)]
        saved = journal.Saved(in_file, programs)
        rows = {index: row for index, row in enumerate(map(saved.take, requests, labels)) if row}
        foreign = saved.foreign
    # Every combination runs once before any runs twice, so that a drift in the machine's speed touches all alike.
    pending = {i: trials[i] for i in sorted(range(len(labels)), key=lambda i: labels[i]["repeat"]) if i not in rows}

    from .progress import SweepProgress

    shown = SweepProgress(len(labels), len(rows), is_shown=progress)
    if pending and foreign:
        shown.note(f"{results}: {foreign} rows are of another program, or of other options, and are not used")
    if executor is None:
        finished = _in_children(pending, jobs, shown.tick)
    else:
        finished = _on_executor(pending, executor, entries, shown.tick)
    with shown, closing(finished):
        for index, measured in finished:
            rows[index] = labels[index] | measured
            if results is not None:
                journal.append(Path(results), rows[index])
            shown.advance(has_failed=bool(measured["error"]))
    return [rows[index] for index in range(len(labels))]


def _check(trials: list[Trial], vm_options: Mapping[str, Any]) -> None:
    """Raise for the mistakes that `JitOptions` lets pass, which would otherwise show only as trials fail."""
    for name in sorted({name for trial in trials for name in trial.jit.disabled_passes} - set(PASSES)):
        raise ValueError(f"disabled_passes must be among {', '.join(PASSES)}, not {name!r}")
    for name in sorted(vm_options.keys() - inspect.signature(VM).parameters.keys()):
        raise TypeError(f"{name} is an option of neither sweep nor VM")
    if not isinstance(policy := vm_options.get("policy"), Policy | None):
        raise TypeError(f"policy must be an instance of tierup.Policy, or None, not {policy!r}")


def _shared_options(base: JitOptions, grid: Iterable[str], vm_options: Mapping[str, Any]) -> dict[str, object]:
    """Return what was chosen for all trials alike, and can change what they measure."""
    is_art, given = base.__getstate__()
    jit = {name: value for name, value in given.items() if name not in grid}
    chosen = {name: value for name, value in vm_options.items() if value and name not in ("stdout", "stderr")}
    return {"art": is_art, "jit": jit, "vm": chosen}


def _as_run(request: Row, options: JitOptions) -> Row:
    """Return a trial's label, with its values rounded, ordered and derived as the VM has them."""
    values = {name: vars(options)[name] for name in request if name not in ("repeat", *NAMED_AXES)}
    # Lists of names run as they are given, and so keep their spelling.
    return request | {name: v for name, v in values.items() if not isinstance(v, tuple) or request[name] is None}


def _absolute(classpath: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    given = [classpath] if isinstance(classpath, str | os.PathLike) else classpath
    entries = tuple(os.path.abspath(entry) for entry in with_maven_resolved(given))
    for entry in entries:
        if not os.path.exists(entry.removesuffix("*")):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), entry)
    return entries


def _in_children(trials: dict[int, Trial], jobs: int, tick: Callable[[], None]) -> Finished:
    waiting, running = iter(trials.items()), dict[int, Child]()
    try:
        while True:
            for index, trial in itertools.islice(waiting, jobs - len(running)):
                running[index] = Child(trial)
            if not running:
                return
            time.sleep(POLL_SECONDS)
            tick()
            for index, child in list(running.items()):
                if (row := child.poll()) is not None:
                    del running[index]
                    yield index, row
    finally:
        for child in running.values():
            child.kill()


def _on_executor(
    trials: dict[int, Trial], executor: Executor, classpath: tuple[str, ...], tick: Callable[[], None]
) -> Finished:
    executor, packed = remote.prepare(executor, classpath)
    caller = remote.Caller.here(is_local=isinstance(executor, ProcessPoolExecutor))
    futures = {executor.submit(remote.run, trial, caller, packed): index for index, trial in trials.items()}
    try:
        while futures:
            for future in wait(futures, _TICK_SECONDS, FIRST_COMPLETED).done:
                try:
                    row = future.result()
                except Exception as error:
                    row = failure(describe(error))
                yield futures.pop(future), row
            tick()
    finally:
        for future in futures:
            future.cancel()
