"""Reads Java's standard input from a Python text stream, in short waits that lose nothing.

Java takes a line at a time, so that Python can go on with the next.
"""

from __future__ import annotations

import io
import os
import threading

from ._files import WAIT_MILLISECONDS, is_ready, raw_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

_WAIT_SECONDS = WAIT_MILLISECONDS / 1000
_LONGEST_PIECE = 8192


class _NotYetError(Exception):
    """No input came within the wait."""


class Input:
    def __init__(self) -> None:
        self._unread = io.BytesIO()
        self._pipe: _PipeReader | None = None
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
                if self._pipe is None or self._pipe.file is not file:
                    self._pipe = _PipeReader(file)
                return self._pipe.read(stream)
            self._reader = _LineReader(stream)
        if not self._reader.done.wait(_WAIT_SECONDS):
            raise _NotYetError
        reader, self._reader = self._reader, None
        return reader.result()


class _PipeReader:
    """Reads up to the end of a line, or of what a pipe or terminal has.

    A stream does not tell whether it has text buffered, so the wait has to be beneath it: for the time being, the reads
    of its file give up. `readline` would then drop what it had gathered, while `read(1)` gathers nothing.
    """

    def __init__(self, file: io.FileIO) -> None:
        self.file = file
        # They are kept here because Ctrl-C may come between any two.
        self._pieces: list[str] = []
        # How many whole lines the stream has buffered, unless Python has read some.
        self._lines_ahead = 0
        self._is_gathering = False
        self._thread = 0

    def read(self, stream: TextIO) -> str:
        shadows = vars(self.file)
        self._thread = threading.get_ident()
        try:
            shadows["readinto"], shadows["read"] = self._read_file_into, self._read_file
            self._gather(stream)
        except _NotYetError:
            if not self._pieces:
                raise
        finally:
            self._is_gathering = False
            shadows.pop("readinto", None)
            shadows.pop("read", None)
        pieces, self._pieces = self._pieces, []
        return "".join(pieces)

    def _gather(self, stream: TextIO) -> None:
        for _ in range(_LONGEST_PIECE):
            self._pieces.append(stream.read(1))
            if self._pieces[-1] in ("\n", ""):
                break
            if self._lines_ahead > 0:
                self._is_gathering = True
                self._pieces.append(stream.readline())
                break
        self._lines_ahead -= 1

    def _read_file(self, size: int = -1) -> bytes:
        if threading.get_ident() == self._thread and not is_ready(self.file, for_writing=False):
            self._lines_ahead = 0
            if self._is_gathering:
                return b""  # the count was stale, and this has `readline` return what it has
            raise _NotYetError
        data = os.read(self.file.fileno(), size) if size >= 0 else self.file.readall()
        self._lines_ahead = data.count(b"\n")
        return data

    def _read_file_into(self, buffer: memoryview) -> int:
        data = self._read_file(len(buffer))
        buffer[: len(data)] = data
        return len(data)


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
