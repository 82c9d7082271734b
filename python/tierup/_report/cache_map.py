"""Lays out the map of the code space: its addresses run from left to right, in rows like text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._jit.results import CodeEntry
from . import colours

COLOURS = {
    "baseline": colours.OF_TIERS["baseline"],
    "optimized": colours.OF_TIERS["optimized"],
    "OSR": colours.OSR,
    "discarded": colours.DISCARDED,
}
WIDTH = 1000
ROW_HEIGHT = 16
_GAP = 2
_MOST_ROWS = 16
_LEAST_ROW_BYTES = 4096
# The rest are drawn too, but have no name to point at.
_MOST_NAMED = 1000


@dataclass(frozen=True)
class Shape:
    colour: str
    path: str
    entry: CodeEntry | None


@dataclass(frozen=True)
class CacheMap:
    start: int
    row_bytes: int
    height: int
    background: str
    shapes: list[Shape]


def lay_out(entries: Sequence[CodeEntry]) -> CacheMap:
    """Map the space from the first of `entries` to the last. There is at least one."""
    start = min(entry.address for entry in entries)
    span = max(entry.address + entry.size for entry in entries) - start
    row_bytes = max(_LEAST_ROW_BYTES, -(-span // (_MOST_ROWS * 1024)) * 1024)

    def path(offset: int, size: int) -> str:
        return "".join(_rectangles(offset, offset + size, row_bytes))

    largest = sorted(entries, key=lambda entry: -entry.size)
    named = [Shape(_colour(it), path(it.address - start, it.size), it) for it in largest[:_MOST_NAMED]]
    others: dict[str, list[str]] = defaultdict(list)
    for entry in largest[_MOST_NAMED:]:
        others[_colour(entry)].append(path(entry.address - start, entry.size))
    shapes = named + [Shape(colour, "".join(paths), None) for colour, paths in others.items()]
    rows = -(-span // row_bytes)
    return CacheMap(start, row_bytes, rows * ROW_HEIGHT, path(0, rows * row_bytes), shapes)


def _colour(entry: CodeEntry) -> str:
    return COLOURS["discarded" if not entry.valid else "OSR" if entry.osr else entry.tier]


def _rectangles(start: int, end: int, row_bytes: int) -> Iterator[str]:
    while start < end:
        row, column = divmod(start, row_bytes)
        size = min(end - start, row_bytes - column)
        left = column * WIDTH / row_bytes
        yield f"M{left:.1f} {row * ROW_HEIGHT}h{size * WIDTH / row_bytes:.1f}v{ROW_HEIGHT - _GAP}H{left:.1f}z"
        start += size
