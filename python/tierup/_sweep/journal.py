"""A sweep's rows as JSON Lines, appended as they finish, from which an interrupted sweep resumes."""

import json
from collections import defaultdict, deque
from pathlib import Path
from typing import Any

from .grid import AXES
from .trial import Row

Identity = tuple[tuple[str, str], ...]
"""What tells a row's trial from the others of its program."""


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def encode(value: object) -> str:
    """Return JSON. numpy's values become numbers and lists, and other foreign values their `repr`."""
    return json.dumps(value, default=_plain, skipkeys=True)


def _spelling(value: object) -> str:
    """A tool that rewrote the file may have made 1 into 1.0 or "1"."""
    return encode(value).strip('"').removesuffix(".0")


def _identity(row: Row) -> Identity:
    names = sorted(row.keys() & {"repeat", *AXES})
    return tuple((name, _spelling(row[name])) for name in names)


class Saved:
    """The rows of a file that are of one sweep's programs, each to be taken by one trial."""

    def __init__(self, rows: list[Row], programs: list[int]) -> None:
        self._by_label: dict[tuple[str, Identity], deque[Row]] = defaultdict(deque)
        self._by_request: dict[Identity, deque[Row]] = defaultdict(deque)
        # A row that names no program names the values that were asked for. It belongs to whichever went on from it.
        heir = next((row["program"] for row in rows if row.get("program") is not None), programs[0])
        own = set(map(_spelling, programs))
        self.foreign = 0
        for row in rows:
            is_named = row.get("program") is not None
            program = _spelling(row["program"] if is_named else heir)
            if program not in own:
                self.foreign += 1
            elif is_named:
                self._by_label[program, _identity(row)].append(row)
            else:
                self._by_request[_identity(row)].append(row)

    def take(self, request: Row, label: Row) -> Row | None:
        """Return the row of a trial that is asked for as `request` and runs as `label`, if there is one left."""
        found = self._by_request[_identity(request)] or self._by_label[_spelling(label["program"]), _identity(label)]
        return found.popleft() | label if found else None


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
