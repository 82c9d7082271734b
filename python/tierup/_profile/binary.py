"""The pieces of which ART's binary files are made: little-endian, unaligned, and read with every bound checked."""

import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

from .._errors import ProfileDataError
from .data import MAX_BYTES

INDEX_LIMIT = 1 << 16
"""A DEX file has at most this many methods, and as many types."""


class Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def __bool__(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        if self.at + size > len(self.data):
            raise ProfileDataError("it is truncated")
        self.at += size
        return self.data[self.at - size : self.at]

    def numbers(self, layout: str) -> tuple[int, ...]:
        """Read the fields of a `struct` layout."""
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))

    def u8(self) -> int:
        return self.take(1)[0]

    def u16(self) -> int:
        return int.from_bytes(self.take(2), "little")

    def u32(self) -> int:
        return int.from_bytes(self.take(4), "little")

    def text(self, size: int) -> str:
        return self.take(size).decode("utf-8", "surrogateescape")

    def deltas(self, count: int) -> list[int]:
        return list(accumulate(self.numbers(f"{count}H")))

    def deflated_rest(self) -> "Reader":
        """Read two sizes and the zlib stream that ends the file."""
        inflated_size, size = self.numbers("II")
        body = Reader(inflate(self.take(size), inflated_size))
        self.end()
        return body

    def end(self) -> None:
        if self:
            raise ProfileDataError(f"it has {len(self.data) - self.at} bytes too many")


def inflate(data: bytes, size: int | None = None) -> bytes:
    """Inflate a whole zlib stream, of `size` bytes if that is known."""
    too_large = ProfileDataError(f"it inflates to more than the limit of {MAX_BYTES >> 20} MB")
    if size is not None and size > MAX_BYTES:
        raise too_large
    stream = zlib.decompressobj()
    try:
        inflated = stream.decompress(data, (MAX_BYTES if size is None else size) + 1)
    except zlib.error as error:
        raise ProfileDataError(f"its compressed data is damaged ({error})") from None
    if len(inflated) > MAX_BYTES:
        raise too_large
    if not stream.eof or stream.unused_data or size not in (None, len(inflated)):
        raise ProfileDataError("its compressed data is truncated, or not of the stated size")
    return inflated


def checked(index: int, limit: int, what: str) -> int:
    if index >= limit:
        raise ProfileDataError(f"{what} {index} is out of range (there are {limit})")
    return index


def set_bits(bitmap: bytes) -> Iterator[int]:
    """Yield the positions of a bitmap's ones, least significant first."""
    for match in re.finditer(rb"[^\0]", bitmap):
        yield from (match.start() * 8 + bit for bit in range(8) if match[0][0] >> bit & 1)


def pack(layout: str, *numbers: int) -> bytes:
    try:
        return struct.pack(f"<{layout}", *numbers)
    except struct.error as error:
        raise ProfileDataError(f"the profile is too large for this format ({error})") from None


def pack_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def pack_deltas(indexes: Iterable[int]) -> bytes:
    deltas = [high - low for low, high in pairwise([0, *sorted(indexes)])]
    return pack(f"{len(deltas)}H", *deltas)


def pack_bitmap(size: int, positions: Iterable[int]) -> bytes:
    bitmap = bytearray((size + 7) // 8)
    for position in positions:
        bitmap[position >> 3] |= 1 << (position & 7)
    return bytes(bitmap)


def pack_deflated(body: bytes) -> bytes:
    deflated = zlib.compress(body)
    return pack("II", len(body), len(deflated)) + deflated
