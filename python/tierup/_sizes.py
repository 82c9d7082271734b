"""Sizes in bytes, written as the `java` launcher writes them, and the size of the heap."""

from ._core import usable_memory

KB = 1 << 10
MB = 1 << 20
GB = 1 << 30
SMALLEST_HEAP = 4 * MB

# HotSpot gives no less than this, unless that is too much of the memory.
_MODEST_HEAP = 125 * MB
_UNITS = {"t": 1 << 40, "g": GB, "m": MB, "k": KB}


def parse_size(size: int | str, name: str = "size") -> int:
    """Return the bytes in `size`: a count, or text such as `"256m"`. `name` is the option that errors blame."""
    if isinstance(size, str):
        text = size.strip().lower()
        unit = _UNITS.get(text[-1:], 1)
        digits = text if unit == 1 else text[:-1]
        if digits.isascii() and digits.isdigit():
            return int(digits) * unit
    elif hasattr(size, "__index__") and not isinstance(size, bool) and size >= 0:
        return int(size)
    raise ValueError(f"{name} must be a number of bytes or a size such as '64k', '256m' or '1g', not {size!r}")


def format_size(size: int) -> str:
    """Return the shortest text that `parse_size` reads as `size`."""
    for suffix, unit in _UNITS.items():
        if size and size % unit == 0:
            return f"{size // unit}{suffix}"
    return str(size)


def default_heap(
    memory: int | None = None,
    *,
    uses_container: bool | None = None,
    percentage: float = 25,
    small_percentage: float = 50,
) -> int:
    """Return HotSpot's choice of the largest heap for so much memory, by default what the process may use."""
    memory = memory or usable_memory(uses_container)
    small_share, share = int(memory * small_percentage / 100), int(memory * percentage / 100)
    size = small_share if small_share < _MODEST_HEAP else max(share, _MODEST_HEAP)
    return min(max(size, SMALLEST_HEAP), 1 << 40)
