"""The little of a DEX file that profiles need: the names behind its indexes, and where its virtual calls are."""

import struct
from collections.abc import Iterator

from . import names

# The length of each instruction in 16-bit units, by opcode.
_WIDTHS = (
    "1123123123111111111232235223211221223331123332222222222222222211"  # from 0x00
    "1111222222222222222222222222222222222222222222333331333331111111"  # from 0x40
    "1111111111111111222222222222222222222222222222221111111111111111"  # from 0x80
    "1111111111111111222222222222222222211111111111111111111111443322"  # from 0xc0
)
_VIRTUAL_CALLS = (0x6E, 0x72, 0x74, 0x78)  # invoke-virtual and invoke-interface, and their /range forms


def decode_name(data: bytes) -> str:
    """Decode the modified UTF-8 of DEX and class files."""
    if data.isascii():
        return data.decode()
    halves = data.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


class DexTables:
    """Malformed input raises `struct.error`, `IndexError` or `ValueError`."""

    def __init__(self, data: bytes) -> None:
        if not data.startswith(b"dex\n"):
            raise ValueError("it has no DEX magic number")
        self._data = data
        strings = [self._string(offset) for (offset,) in self._table(0x38, "<I")]
        descriptors = [strings[index] for (index,) in self._table(0x40, "<I")]
        signatures = [
            f"({''.join(descriptors[index] for index in self._type_list(parameters))}){descriptors[result]}"
            for _, result, parameters in self._table(0x48, "<III")
        ]
        self.types = [names.class_name(descriptor) for descriptor in descriptors]
        self.methods = [
            f"{self.types[owner]}.{strings[name]}{signatures[signature]}"
            for owner, signature, name in self._table(0x58, "<HHI")
        ]
        definitions = list(self._table(0x60, "<8I"))
        self.class_defs = [self.types[definition[0]] for definition in definitions]
        self.code = {self.methods[index]: code for row in definitions for index, code in self._class_methods(row[6])}
        """The methods that this file defines, with the offsets of their code."""

    def virtual_calls(self, method: str) -> dict[int, str]:
        """Return the class that each virtual or interface call in a method declares, by its offset."""
        if not (start := self.code.get(method)):
            return {}
        (size,) = struct.unpack_from("<I", self._data, start + 12)
        units = struct.unpack_from(f"<{size}H", self._data, start + 16)
        calls, offset = {}, 0
        while offset < size:
            opcode = units[offset] & 0xFF
            if opcode in _VIRTUAL_CALLS:
                calls[offset] = names.split_method(self.methods[units[offset + 1]])[0]
            match units[offset : offset + 4]:
                case 0x0100, count, *_:  # the data of a packed switch,
                    offset += 4 + 2 * count
                case 0x0200, count, *_:  # a sparse switch
                    offset += 2 + 4 * count
                case 0x0300, width, low, high:  # and an array
                    offset += 4 + (width * (high << 16 | low) + 1) // 2
                case _:
                    offset += int(_WIDTHS[opcode])
        return calls

    def _table(self, header_offset: int, layout: str) -> Iterator[tuple[int, ...]]:
        count, start = struct.unpack_from("<II", self._data, header_offset)
        end = start + count * struct.calcsize(layout)
        if end > len(self._data):
            raise ValueError("it is truncated")
        return struct.iter_unpack(layout, self._data[start:end])

    def _type_list(self, offset: int) -> tuple[int, ...]:
        count = struct.unpack_from("<I", self._data, offset)[0] if offset else 0
        return struct.unpack_from(f"<{count}H", self._data, offset + 4)

    def _string(self, offset: int) -> str:
        while self._data[offset] & 0x80:  # the length in UTF-16 units, of no use here
            offset += 1
        return decode_name(self._data[offset + 1 : self._data.index(0, offset + 1)])

    def _numbers(self, offset: int) -> Iterator[int]:
        """Yield the LEB128 numbers from `offset` on."""
        while True:
            value = 0
            for shift in range(0, 35, 7):
                value |= (self._data[offset] & 0x7F) << shift
                offset += 1
                if self._data[offset - 1] < 0x80:
                    break
            yield value

    def _class_methods(self, offset: int) -> Iterator[tuple[int, int]]:
        if not offset:
            return
        numbers = self._numbers(offset)
        static_fields, instance_fields, *method_counts = (next(numbers) for _ in range(4))
        for _ in range(2 * (static_fields + instance_fields)):
            next(numbers)
        for count in method_counts:
            index = 0
            for _ in range(count):
                step, _, code = next(numbers), next(numbers), next(numbers)
                index += step
                yield index, code
