"""A trial in a process of its own, which may crash or hang without harm, and which never outlives its sweep.

It is forked, not spawned, so that lambdas and a notebook's functions work and scripts need no main guard. Between
the sweep and the trial stands a keeper. It runs none of the user's code, so it is there to end the trial, and all that
the trial has started, when the sweep asks for that or is itself killed.
"""

import ctypes
import os
import pickle
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from .trial import Row, Trial, describe, failure

POLL_SECONDS = 0.01
_WATCH_SECONDS = 0.1

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl

# A signal for the whole process group must not end the keeper before its work is done. The trial gets its own.
_KEEPER_SIGNALS = {signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1}
_STOP = signal.SIGUSR1


class Child:
    """The sweep's side. `sweep_pid` names the sweep's process, if that is not this one."""

    def __init__(self, trial: Trial, sweep_pid: int | None = None) -> None:
        self._trial = trial
        self._deadline = time.monotonic() + (trial.timeout or float("inf"))
        self._answer = tempfile.TemporaryFile()  # noqa: SIM115
        _flush()
        parent = os.getpid()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _KEEPER_SIGNALS)
        try:
            self._pid = os.fork()
            if self._pid == 0:
                _exit_after(lambda: self._keep(parent, sweep_pid, mask))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _keep(self, parent: int, sweep_pid: int | None, mask: Iterable[int]) -> None:
        """The keeper's work. The trial's orphans become its children, so it can find them all."""
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)
        pid = os.fork()
        if pid == 0:
            _exit_after(lambda: self._run(mask))
        while True:
            received = signal.sigtimedwait(_KEEPER_SIGNALS, _WATCH_SECONDS)
            is_abandoned = os.getppid() != parent or (sweep_pid is not None and _parent_of(sweep_pid) is None)
            if is_abandoned or (received and received.si_signo == _STOP and received.si_pid == parent):
                _kill_descendants()
                return
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                break
        if code := os.waitstatus_to_exitcode(status):
            _kill_descendants()
            self._write(failure(_ending(code)))

    def _run(self, mask: Iterable[int]) -> None:
        _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._write(self._trial.run(budget=False))
        _flush()

    def _write(self, row: Row) -> None:
        self._answer.seek(0)
        self._answer.truncate()
        self._answer.write(_pickled(row))
        self._answer.flush()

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
            return failure(_ending(code))
        row, result = pickle.loads(data)
        try:
            return dict(row, result=pickle.loads(result))
        except Exception as error:
            return dict(row, error=f"the result cannot be unpickled: {describe(error)}")

    def kill(self) -> None:
        if not self._answer.closed:
            os.kill(self._pid, _STOP)
            os.waitpid(self._pid, 0)
            self._answer.close()

    def wait(self) -> Row:
        try:
            while (row := self.poll()) is None:
                time.sleep(POLL_SECONDS)
        finally:
            self.kill()
        return row


def _exit_after(work: Callable[[], None]) -> NoReturn:
    status = 1
    try:
        work()
        status = 0
    finally:
        os._exit(status)


def _ending(code: int) -> str:
    return f"crashed: {signal.strsignal(-code)}" if code < 0 else f"exited with status {code}"


def _parent_of(pid: int) -> int | None:
    """Return `None` for a process that has ended."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:2]
    except (OSError, ValueError):
        return None
    return None if state == b"Z" else int(parent)


def _children() -> Iterator[int]:
    return (int(name) for name in os.listdir("/proc") if name.isdecimal() and _parent_of(int(name)) == os.getpid())


def _kill_descendants() -> None:
    """Kill the children, and then theirs as they are handed to this process, until there are none."""
    with suppress(ChildProcessError, PermissionError):
        while True:
            for pid in _children():
                os.kill(pid, signal.SIGKILL)
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(POLL_SECONDS)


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
