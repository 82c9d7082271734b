"""Changes a file that other processes change too, so that nothing is lost and no reader sees half of it."""

import errno
import fcntl
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from io import BufferedReader


def update(path: str, change: Callable[[BufferedReader], bytes]) -> None:
    """Replace the file by what `change` makes of it, under a lock. A file that does not exist reads as empty."""
    path = os.path.realpath(path)
    while True:
        existed = os.path.exists(path)
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise OSError(errno.EINVAL, "a profile is saved only to a regular file", path)
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                # Whoever held the lock may have replaced the file, and then this lock guards nothing.
                if _is_at(path, status):
                    _replace(path, file, change, remove_on_failure=not existed)
                    return
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # closing would not release it if the process forked meanwhile


def _is_at(path: str, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.stat(path), status)
    except FileNotFoundError:
        return False


def _replace(
    path: str, old: BufferedReader, change: Callable[[BufferedReader], bytes], remove_on_failure: bool
) -> None:
    # The lock makes one name enough, so a killed process leaves one stray file at most, and the next save removes it.
    directory, name = os.path.split(path)
    staged = os.path.join(directory, f".{name}.new")
    status = os.fstat(old.fileno())
    try:
        data = change(old)
        with suppress(FileNotFoundError):
            os.unlink(staged)
        with open(staged, "xb") as new:
            os.fchmod(new.fileno(), stat.S_IMODE(status.st_mode))
            new.write(data)
            new.flush()
            os.fsync(new.fileno())
    except BaseException:
        for leftover in [staged, path] if remove_on_failure and not status.st_size else [staged]:
            with suppress(OSError):
                os.unlink(leftover)
        raise
    os.replace(staged, path)
