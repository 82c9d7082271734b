"""Plans a sweep's trials, runs those that are not yet done, and gathers their rows."""

import errno
import inspect
import itertools
import os
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path
from typing import Any

from .._core import PASSES
from .._options import JitOptions
from .._vm import VM
from . import journal, remote
from .child import POLL_SECONDS, Child
from .program import fingerprint
from .trial import Row, Trial, describe, failure

StrPath = str | os.PathLike[str]
Finished = Generator[tuple[int, Row], None, None]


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
    requests = [point | {"repeat": index} for point in _points(grid) for index in range(repeat)]
    trials = [
        Trial(function, entries, base.replace(**{name: request[name] for name in grid}), timeout, vm_options)
        for request in requests
    ]
    _check(trials, vm_options)
    labels = [_as_run(request, trial.jit) for request, trial in zip(requests, trials, strict=True)]

    rows: dict[int, Row] = {}
    foreign = 0
    if results is not None:
        in_file = journal.read(Path(results))
        program = fingerprint(function, entries, _shared_options(base, grid, vm_options))
        labels = [label | {"program": program} for label in labels]
        saved = journal.Saved(in_file, program)
        rows = {index: row for index, row in enumerate(map(saved.take, requests, labels)) if row}
        foreign = saved.foreign
    # Every combination runs once before any runs twice, so that a drift in the machine's speed touches all alike.
    pending = {i: trials[i] for i in sorted(range(len(labels)), key=lambda i: labels[i]["repeat"]) if i not in rows}

    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    if progress and pending and foreign:
        note = f"{results}: {foreign} rows are of another program, or of other options, and are not used"
        console.print(note, markup=False, highlight=False, soft_wrap=True)
    # No refreshing thread and no redirected streams, since the children would inherit both.
    bar = Progress(
        console=console,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not (progress and (console.is_terminal or console.is_jupyter)),
    )
    finished = _in_children(pending, jobs) if executor is None else _on_executor(pending, executor, entries)
    with bar, closing(finished):
        task = bar.add_task("trials", total=len(labels), completed=len(rows))
        for index, measured in finished:
            rows[index] = labels[index] | measured
            if results is not None:
                journal.append(Path(results), rows[index])
            bar.update(task, advance=1, refresh=True)
    return [rows[index] for index in range(len(labels))]


def _check(trials: list[Trial], vm_options: Mapping[str, Any]) -> None:
    """Raise for the mistakes that `JitOptions` lets pass, which would otherwise show only as trials fail."""
    for name in sorted({name for trial in trials for name in trial.jit.disabled_passes} - set(PASSES)):
        raise ValueError(f"disabled_passes must be among {', '.join(PASSES)}, not {name!r}")
    for name in sorted(vm_options.keys() - inspect.signature(VM).parameters.keys()):
        raise TypeError(f"{name} is an option of neither sweep nor VM")


def _shared_options(base: JitOptions, grid: Iterable[str], vm_options: Mapping[str, Any]) -> dict[str, object]:
    """Return what was chosen for all trials alike, and can change what they measure."""
    is_art, given = base.__getstate__()
    jit = {name: value for name, value in given.items() if name not in grid}
    chosen = {name: value for name, value in vm_options.items() if value and name not in ("stdout", "stderr")}
    return {"art": is_art, "jit": jit, "vm": chosen}


def _as_run(request: Row, options: JitOptions) -> Row:
    """Return a trial's label, with its values rounded, ordered and derived as the VM has them."""
    values = {name: vars(options)[name] for name in request if name != "repeat"}
    # Lists of names run as they are given, and so keep their spelling.
    return request | {name: v for name, v in values.items() if not isinstance(v, tuple) or request[name] is None}


def _absolute(classpath: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    given = [classpath] if isinstance(classpath, str | os.PathLike) else classpath
    entries = tuple(os.path.abspath(entry) for entry in given)
    for entry in entries:
        if not os.path.exists(entry.removesuffix("*")):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), entry)
    return entries


def _points(grid: Mapping[str, Iterable[Any]]) -> list[Row]:
    axes = []
    for name, values in grid.items():
        axes.append(list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values])
        if not axes[-1]:
            raise ValueError(f"the grid has no value for {name}")
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*axes)]


def _in_children(trials: dict[int, Trial], jobs: int) -> Finished:
    waiting, running = iter(trials.items()), dict[int, Child]()
    try:
        while True:
            for index, trial in itertools.islice(waiting, jobs - len(running)):
                running[index] = Child(trial)
            if not running:
                return
            time.sleep(POLL_SECONDS)
            for index, child in list(running.items()):
                if (row := child.poll()) is not None:
                    del running[index]
                    yield index, row
    finally:
        for child in running.values():
            child.kill()


def _on_executor(trials: dict[int, Trial], executor: Executor, classpath: tuple[str, ...]) -> Finished:
    executor, packed = remote.prepare(executor, classpath)
    caller = remote.Caller.here(is_local=isinstance(executor, ProcessPoolExecutor))
    futures = {executor.submit(remote.run, trial, caller, packed): index for index, trial in trials.items()}
    try:
        for future in as_completed(futures):
            try:
                row = future.result()
            except Exception as error:
                row = failure(describe(error))
            yield futures[future], row
    finally:
        for future in futures:
            future.cancel()
