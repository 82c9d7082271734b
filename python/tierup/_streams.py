"""Joins Java's standard streams, which carry UTF-8, to Python's text streams.

No read or write waits for long, so that the core can look at budgets, signals and the VM's end before it asks again.
"""

from __future__ import annotations

import codecs
import io
import sys

from ._files import is_ready, raw_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

    from ._input import Input

# A pipe that has any room takes this much without blocking.
_PIPE_BYTES = 4096
_NAMES = ("stdin", "stdout", "stderr")


class Streams:
    """A stream that is `None` stands for whichever one `sys` has at the time."""

    def __init__(self, stdin: TextIO | None, stdout: TextIO | None, stderr: TextIO | None) -> None:
        self._given = (stdin, stdout, stderr)
        for name, stream in zip(_NAMES, self._given, strict=True):
            is_binary = isinstance(stream, io.RawIOBase | io.BufferedIOBase)
            if stream is not None and (is_binary or not hasattr(stream, "readline" if name == "stdin" else "write")):
                raise ValueError(f"{name} must be a text stream, not {stream!r}")
        # A write may end inside a character.
        self._decoders = {descriptor: codecs.getincrementaldecoder("utf-8")("replace") for descriptor in (1, 2)}
        self._inputs: dict[int, Input] = {}

    def _stream(self, descriptor: int) -> TextIO | None:
        given = self._given[descriptor]
        return getattr(sys, _NAMES[descriptor]) if given is None else given

    def write(self, descriptor: int, data: bytes) -> int:
        """Return how many of the bytes were taken."""
        stream = self._stream(descriptor)
        if stream is None:
            return len(data)
        is_utf8 = type(stream) is io.TextIOWrapper and codecs.lookup(stream.encoding).name == "utf-8"
        if file := raw_file(stream):
            if not is_ready(file, for_writing=True):
                return 0
            # Another encoding may need four bytes for one.
            data = data[: _PIPE_BYTES if is_utf8 else _PIPE_BYTES // 4]
        if is_utf8:
            # Bytes that are no text come through whole this way.
            stream.flush()
            stream.buffer.write(data)
        else:
            stream.write(self._decoders[descriptor].decode(data))
        if hasattr(stream, "flush"):
            stream.flush()
        return len(data)

    def read(self, size: int) -> bytes | None:
        """Return no more than a line, or `None` if there is no input yet."""
        if not self._inputs:
            from ._input import Input

            self._inputs.setdefault(0, Input())  # another thread may be first
        return self._inputs[0].read(self._stream(0), size)

    def inheritable(self, descriptor: int) -> int | None:
        """Return the descriptor that a child process can be given for a stream, if it has one."""
        stream = self._stream(descriptor)
        file = raw_file(stream)
        if stream is None or file is None:
            return None
        if descriptor:
            stream.flush()
        return file.fileno()
