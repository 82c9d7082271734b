"""Reads Java's standard input from a Python text stream, in short waits that lose nothing.

Java takes a line at a time, so that Python can go on with the next.
"""

from __future__ import annotations

import io
import threading

from ._streams import WAIT_MILLISECONDS, is_ready, raw_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TextIO

_WAIT_SECONDS = WAIT_MILLISECONDS / 1000
_LONGEST_PIECE = 8192


class _NotYetError(Exception):
    """No input came within the wait."""


class Input:
    def __init__(self) -> None:
        self._unread = io.BytesIO()
        # Taken from a pipe or terminal. They are kept here because Ctrl-C may come between any two.
        self._characters: list[str] = []
        self._reader: _LineReader | None = None
        self._turn = threading.RLock()

    def read(self, stream: TextIO | None, size: int) -> bytes | None:
        """Return `None` if there is no input yet."""
        if not self._turn.acquire(timeout=_WAIT_SECONDS):
            return None
        try:
            if data := self._unread.read(size):
                return data
            self._unread = io.BytesIO(self._next_text(stream).encode("utf-8", "surrogateescape"))
            return self._unread.read(size)
        except _NotYetError:
            return None
        finally:
            self._turn.release()

    def _next_text(self, stream: TextIO | None) -> str:
        if self._reader is None:
            if stream is None:
                return ""
            if isinstance(stream, io.IOBase) and stream.seekable():
                return stream.readline()  # it is all there
            if file := raw_file(stream):
                return self._available_text(stream, file)
            self._reader = _LineReader(stream)
        if not self._reader.done.wait(_WAIT_SECONDS):
            raise _NotYetError
        reader, self._reader = self._reader, None
        return reader.result()

    def _available_text(self, stream: TextIO, file: io.FileIO) -> str:
        """Read up to the end of the line, or of what a pipe or terminal has.

        A stream does not tell whether it has text buffered, so the wait has to be beneath it: for the time being the
        file's own reads give up. `readline` would then drop what it had gathered, and `read(1)` gathers nothing.
        """
        thread = threading.get_ident()

        def impatient(read: Any) -> Any:
            def read_if_ready(argument: object) -> object:
                if threading.get_ident() == thread and not is_ready(file, for_writing=False):
                    raise _NotYetError
                return read(file, argument)

            return read_if_ready

        characters, read = self._characters, stream.read
        try:
            vars(file).update(readinto=impatient(io.FileIO.readinto), read=impatient(io.FileIO.read))
            for _ in range(_LONGEST_PIECE):
                characters.append(read(1))
                if characters[-1] in "\n":  # or it is empty, at the end
                    break
        except _NotYetError:
            if not characters:
                raise
        finally:
            vars(file).pop("readinto", None)
            vars(file).pop("read", None)
        self._characters = []
        return "".join(characters)


class _LineReader:
    """Reads one line on a thread of its own, from a stream that may block in any way."""

    def __init__(self, stream: TextIO) -> None:
        self.done = threading.Event()
        self._outcome: str | BaseException = ""
        threading.Thread(target=self._read, args=(stream,), name="tierup stdin", daemon=True).start()

    def _read(self, stream: TextIO) -> None:
        try:
            self._outcome = stream.readline()
        except BaseException as error:
            self._outcome = error
        self.done.set()

    def result(self) -> str:
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome
