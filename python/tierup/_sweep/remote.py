"""Trials on an executor's workers. Dask's may be other machines, so the class path travels with the trials."""

import glob
import io
import os
import socket
import tempfile
import zipfile
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from .child import Child
from .trial import Row, Trial


class Caller(NamedTuple):
    """The process that runs the sweep."""

    host: str
    pid: int
    is_local: bool
    """Whether the workers are sure to share its machine, so that they can watch for its end."""

    @classmethod
    def here(cls, is_local: bool) -> "Caller":
        return cls(socket.gethostname(), os.getpid(), is_local)


def prepare(executor: Any, classpath: tuple[str, ...]) -> tuple[Executor, Any]:
    """Return the executor to submit to and, for a Dask client or its executor, the class path on its workers."""
    client = getattr(executor, "_client", executor)
    if not hasattr(client, "scatter"):
        return executor, None
    if client is executor:
        executor = client.get_executor(pure=False)
    return executor, client.scatter(_pack(classpath), hash=False)


def run(trial: Trial, caller: Caller, packed: bytes | None) -> Row:
    """Run on a worker: in a child, so that a crash spares the pool, unless the worker is a thread of the caller."""
    with tempfile.TemporaryDirectory() as folder:
        if packed is not None:
            trial = replace(trial, classpath=_unpack(packed, folder, trial.classpath))
        if Caller.here(caller.is_local) == caller:
            return trial.run()
        return Child(trial, caller.pid if caller.is_local else None).wait()


def _pack(classpath: tuple[str, ...]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for index, entry in enumerate(map(Path, classpath)):
            pattern = "*.[jJ][aA][rR]" if entry.name == "*" else glob.escape(entry.name)
            archive.mkdir(str(index))
            for top in entry.parent.glob(pattern):
                for path in [top, *top.rglob("*")] if top.is_dir() else [top]:
                    archive.write(path, Path(str(index), path.relative_to(entry.parent)))
    return packed.getvalue()


def _unpack(packed: bytes, folder: str, classpath: tuple[str, ...]) -> tuple[str, ...]:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        archive.extractall(folder)
    return tuple(os.path.join(folder, str(index), os.path.basename(entry)) for index, entry in enumerate(classpath))
