"""Python's files as Java's streams, readers and writers, and the reverse.

Whoever opened a file closes it: Java's `close` only flushes a Python file, and dropping one leaves Java's open.
"""

from __future__ import annotations

import codecs
import io
from collections.abc import Callable
from typing import Any

from . import _core

# The encoding of a `char[]`, in which a lone surrogate is allowed.
_UNITS = "utf-16-le"
_LENIENT = "surrogatepass"


def java_types(value: Any) -> list[str]:
    """Return the classes that `value` can serve as, which are none unless it is a file."""
    # The wrappers of `tempfile` are no `IOBase`.
    if not (hasattr(value, "readable") and hasattr(value, "writable")):
        return []
    is_text = hasattr(value, "encoding")
    source = "java.io.Reader" if is_text else "java.io.InputStream"
    sink = "java.io.Writer" if is_text else "java.io.OutputStream"
    return [name for name, is_able in ((source, value.readable()), (sink, value.writable())) if is_able]


class _Adapter:
    """A Java object over a Python file."""

    def __init__(self, file: Any) -> None:
        super().__init__()
        self._file = file

    def flush(self) -> None:
        if not self._file.closed:
            self._file.flush()

    def close(self) -> None:
        self.flush()


def adapters(load_class: Callable[[str], Any]) -> dict[str, Callable[[Any], object]]:
    """Define one VM's classes over Python files, and return them by the names of their superclasses."""
    arrays = load_class("java.util.Arrays")
    check_range = load_class("java.util.Objects").checkFromIndexSize
    copy = load_class("java.lang.System").arraycopy
    string_reader = load_class("java.io.StringReader")

    def part_of(array: Any, offset: int, length: int) -> bytes:
        check_range(offset, length, len(array))
        return bytes(arrays.copyOfRange(array, offset, offset + length))

    class InputStream(_Adapter, load_class("java.io.InputStream")):  # type: ignore[misc]
        def read(self, array: Any = None, offset: int = 0, length: int | None = None) -> int:
            # `read` of a buffered pipe would wait for all that was asked for.
            read = getattr(self._file, "read1", self._file.read)
            if array is None:
                return int(data[0]) if (data := _ready(read(1))) else -1
            length = len(array) if length is None else length
            check_range(offset, length, len(array))
            if not length:
                return 0
            data = _ready(read(length))
            copy(data, 0, array, offset, len(data))
            return len(data) or -1

    class OutputStream(_Adapter, load_class("java.io.OutputStream")):  # type: ignore[misc]
        def write(self, data: Any, offset: int = 0, length: int | None = None) -> None:
            if isinstance(data, int):
                rest = bytes([data & 0xFF])
            else:
                rest = bytes(data) if length is None else part_of(data, offset, length)
            while rest:
                rest = rest[_ready(self._file.write(rest)) :]

    class Reader(_Adapter, load_class("java.io.Reader")):  # type: ignore[misc]
        # What was read last, of which astral characters may have left something over.
        _chunk: Any = None

        def read(self, *args: Any) -> Any:
            if len(args) != 3:  # Java's other overloads lead to that of an array, an offset and a length.
                return super().read(*args)
            if self._chunk is not None and (count := self._chunk.read(*args)) >= 0:
                return count
            # A pipe may have no more than a line for now.
            read = self._file.read if self._file.seekable() else self._file.readline
            self._chunk = string_reader(read(max(args[2], 0)))
            return self._chunk.read(*args)

    class Writer(_Adapter, load_class("java.io.Writer")):  # type: ignore[misc]
        def __init__(self, file: Any) -> None:
            super().__init__(file)
            # A write may end between the halves of a character.
            self._decoder = codecs.getincrementaldecoder(_UNITS)(_LENIENT)

        def write(self, text: Any, *span: int) -> None:
            if not span:
                super().write(text)
                return
            offset, length = span
            if isinstance(text, _core.Array):
                units = part_of(text, offset, length)
            else:
                whole = str(text).encode(_UNITS, _LENIENT)
                check_range(offset, length, len(whole) // 2)
                units = whole[2 * offset : 2 * (offset + length)]
            self._file.write(self._decoder.decode(units))

        def close(self) -> None:
            if rest := self._decoder.decode(b"", final=True):
                self._file.write(rest)
            self.flush()

    return {f"java.io.{it.__name__}": it for it in (InputStream, OutputStream, Reader, Writer)}


def _ready(result: Any) -> Any:
    if result is None:
        raise BlockingIOError("Java's streams cannot use a file that does not block")
    return result


class _StaysOpen:
    def __del__(self) -> None:
        """Unlike Python's own files, it is not closed by being dropped."""


class _JavaFile(_StaysOpen, io.RawIOBase):
    """The bytes of a stream, or the code units of a reader or a writer."""

    def __init__(self, stream: Any, *, is_text: bool, is_source: bool) -> None:
        self._stream = stream
        self._unit: Any = "H" if is_text else "B"
        self._is_source = is_source

    def readable(self) -> bool:
        return self._is_source

    def writable(self) -> bool:
        return not self._is_source

    def readinto(self, buffer: Any) -> int:
        if not self._is_source:
            raise io.UnsupportedOperation("read")
        units = memoryview(buffer).cast("B").cast(self._unit)
        return max(int(self._stream.read(units)), 0) * units.itemsize

    def write(self, buffer: Any) -> int:
        if self._is_source:
            raise io.UnsupportedOperation("write")
        units = memoryview(buffer).toreadonly().cast("B").cast(self._unit)
        self._stream.write(units)
        return units.nbytes

    def flush(self) -> None:
        if not self._is_source:
            self._stream.flush()

    def close(self) -> None:
        if not self.closed:
            try:
                super().close()
            finally:
                self._stream.close()


class _BufferedFile(_StaysOpen, io.BufferedReader):
    pass


class _TextFile(_StaysOpen, io.TextIOWrapper):
    pass


def python_file(stream: Any, *, is_text: bool, is_source: bool) -> Any:
    """Return a file over a Java stream, reader or writer, or the file that this was made of."""
    if isinstance(stream, _Adapter):
        return stream._file
    raw: Any = _JavaFile(stream, is_text=is_text, is_source=is_source)
    if is_text:
        return _TextFile(raw, _UNITS, _LENIENT, newline="", write_through=True)
    return _BufferedFile(raw) if is_source else raw
