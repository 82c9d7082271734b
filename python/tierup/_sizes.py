"""Sizes in bytes, written as the `java` launcher writes them."""

KB = 1 << 10
MB = 1 << 20
GB = 1 << 30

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
