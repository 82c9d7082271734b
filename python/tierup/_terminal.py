"""Printing text that comes from a program under study, which must not be able to steer the terminal."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0)]
# Those that reorder text, and lone surrogates, which no encoding has.
_OTHERS = [*range(0x202A, 0x202F), *range(0x2066, 0x206A), *range(0xD800, 0xE000)]
_ESCAPES = {code: f"\\u{code:04x}" for code in _CONTROLS + _OTHERS if chr(code) not in "\t\n"}
_LINE_ESCAPES = _ESCAPES | str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


def harmless(text: str) -> str:
    """Return the text with Java's escapes for control codes, apart from tabs and line ends."""
    return text.translate(_ESCAPES)


def one_line(text: str) -> str:
    """Return the text on one line, with Java's escapes, so that it can be read back."""
    return text.translate(_LINE_ESCAPES)


class HarmlessStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(harmless(text))
        return len(text)

    def flush(self) -> None:
        self._stream.flush()
