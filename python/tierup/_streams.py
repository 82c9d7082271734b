"""Joins Java's standard streams, which carry UTF-8, to Python's text streams."""

from __future__ import annotations

import codecs
import io
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO


class Streams:
    """A stream that is `None` stands for whichever one `sys` has at the time."""

    def __init__(self, stdin: TextIO | None, stdout: TextIO | None, stderr: TextIO | None) -> None:
        self._given = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        for name, stream in self._given.items():
            is_binary = isinstance(stream, io.RawIOBase | io.BufferedIOBase)
            if stream is not None and (is_binary or not hasattr(stream, "readline" if name == "stdin" else "write")):
                raise ValueError(f"{name} must be a text stream, not {stream!r}")
        # A write may end inside a character.
        self._decoders = {descriptor: codecs.getincrementaldecoder("utf-8")("replace") for descriptor in (1, 2)}
        self._unread = io.BytesIO()

    def _stream(self, name: str) -> TextIO | None:
        given = self._given[name]
        return getattr(sys, name) if given is None else given

    def write(self, descriptor: int, data: bytes) -> None:
        stream = self._stream("stdout" if descriptor == 1 else "stderr")
        if stream is None:
            return
        if type(stream) is io.TextIOWrapper and codecs.lookup(stream.encoding).name == "utf-8":
            # Bytes that are no text come through whole this way.
            stream.flush()
            stream.buffer.write(data)
        else:
            stream.write(self._decoders[descriptor].decode(data))
        if hasattr(stream, "flush"):
            stream.flush()

    def read(self, size: int) -> bytes:
        if data := self._unread.read(size):
            return data
        stream = self._stream("stdin")
        self._unread = io.BytesIO(b"" if stream is None else stream.readline().encode("utf-8", "surrogateescape"))
        return self._unread.read(size)
