"""Splits text into options as `java` does. Neither syntax is a shell's: outside quotes a backslash is plain."""

from __future__ import annotations

import re

# In a file, a quote that is left open ends with its line. A backslash in it may join the next line.
_QUOTED = r"""(?P<quote>["'])(?P<text>(?:\\[\r\n][ \t\f\r\n]*|\\.|(?!(?P=quote))[^\\\r\n])*)(?:(?P=quote)|\\\Z)?"""
_PIECE = re.compile(rf"""(?P<gap>[ \t\f\r\n]+|[^ \t\f\r\n"'#]*#[^\r\n]*)|{_QUOTED}|[^ \t\f\r\n"'#]+""", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:[\r\n][ \t\f\r\n]*|(.))", re.DOTALL)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}


def read_file(path: str) -> list[str]:
    """Return the arguments in an `@` file. Raises `ValueError` if it cannot be read."""
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            return split_file(file.read())
    except OSError as error:
        raise ValueError(f"cannot read the argument file {path}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"cannot read the argument file {path}: {error}") from None


def split_file(text: str) -> list[str]:
    """A comment takes with it the unquoted text that it touches."""
    arguments: list[list[str]] = [[]]
    for piece in _PIECE.finditer(text):
        if piece["gap"]:
            arguments.append([])
        else:
            arguments[-1].append(_ESCAPE.sub(_unescape, piece["text"]) if piece["quote"] else piece[0])
    return ["".join(pieces) for pieces in arguments if pieces]


def _unescape(escape: re.Match[str]) -> str:
    return _CONTROLS.get(escape[1], escape[1] or "")


def split_variable(text: str) -> list[str]:
    """Split an environment variable's value, which has quotes but neither escapes nor comments."""
    import shlex

    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split = True
    lexer.escape = lexer.commenters = ""
    return list(lexer)
