"""A sweep's rows as JSON Lines, appended as they finish, from which an interrupted sweep resumes."""

import json
from pathlib import Path
from typing import Any

from .._options import JitOptions
from .trial import Row


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def encode(value: object) -> str:
    """Return JSON. numpy's values become numbers and lists, and other foreign values their `repr`."""
    return json.dumps(value, default=_plain, skipkeys=True)


def identity(row: Row) -> tuple[tuple[str, str], ...]:
    """Return what tells a row's trial from others. A tool that rewrote the file may have made 1 into 1.0 or "1"."""
    names = sorted(row.keys() & {"repeat", *JitOptions.__annotations__})
    return tuple((name, encode(row[name]).strip('"').removesuffix(".0")) for name in names)


def read(path: Path) -> list[Row]:
    """Return the saved rows, and leave the file ready for more."""
    with open(path, "a+b") as file:
        file.seek(0)
        lines, rows = file.read().removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True), []
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            is_unfinished = not line.endswith((b"\n", b"\r"))
            try:
                row = json.loads(line)
            except ValueError:
                row = None
            if isinstance(row, dict) and "repeat" in row:
                rows.append(row)
                if is_unfinished:
                    file.write(b"\n")
            elif row is None and is_unfinished and line.startswith(b"{"):
                file.truncate(file.tell() - len(line))  # the interruption came in the middle of this row
            else:
                raise ValueError(f"{path}: line {number} is not a row of a sweep")
    return rows


def append(path: Path, row: Row) -> None:
    with open(path, "a", encoding="utf-8") as file:
        file.write(encode(row) + "\n")
