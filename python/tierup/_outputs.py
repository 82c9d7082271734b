"""Finds out before a run that its output cannot be written, and not after it."""

import errno
import os


def check_writable(*paths: str | None) -> None:
    """Raise `OSError` for a path that could not be opened for writing. Nothing is changed or left behind."""
    for path in filter(None, paths):
        try:
            _try_writing(path)
        except OSError as error:
            raise type(error)(f"cannot write {path}: {error.strerror}") from None


def _try_writing(path: str) -> None:
    if os.path.isfile(path) or os.path.isdir(path):
        os.close(os.open(path, os.O_WRONLY))
    elif os.path.exists(path):
        # Opening a pipe would wait for its reader, and closing it would end that one's input.
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    else:
        target = os.path.realpath(path) if os.path.islink(path) else path
        os.close(os.open(target, os.O_WRONLY | os.O_CREAT, 0o666))
        os.unlink(target)
