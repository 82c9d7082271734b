"""Valid methods with very many registers verify. They are made by patching the code of a small one."""

import struct

import pytest

import tierup
from support import dex

MARK = struct.pack("<HiH", 0x14, 0x5EED_C0DE, 0x0F)  # all the code of Registers.patchable


def move(to, source):
    return struct.pack("<3H", 0x03, to, source)


def with_code(registers, code):
    """Return smali.dex with a new body, at the end of the file, for `Registers.patchable(I)I`."""
    data = bytearray((dex.BUILT / "smali.dex").read_bytes())
    data += bytes(-len(data) % 4)
    old, new = (bytes([offset & 0x7F | 0x80, offset >> 7]) for offset in (data.index(MARK) - 16, len(data)))
    assert len(data) < 1 << 14
    assert data.count(b"\x08" + old) == 1  # its flags, and the offset of its code
    data = data.replace(b"\x08" + old, b"\x08" + new)
    data += struct.pack("<4H2I", registers, 1, 0, 0, 0, len(code) // 2) + code
    struct.pack_into("<I", data, 32, len(data))
    return data


@pytest.mark.parametrize("shape", ["chain", "loop"])
def test_a_constant_is_copied_through_many_registers(tmp_path, shape):
    last = 3000 if shape == "chain" else 700
    if shape == "chain":
        code = struct.pack("<H", 0x12) + b"".join(move(index + 1, index) for index in range(last))
    else:  # v1 to the last start as 0, and each turn shifts them up by one, until the argument is 0
        code = struct.pack("<H", 0x12) + b"".join(move(index + 1, 0) for index in range(last))
        turn = b"".join(move(index + 1, index) for index in reversed(range(1, last)))
        turn += move(0, last + 1) + struct.pack("<H2b", 0xD8, 0, -1) + move(last + 1, 0)
        code += turn + struct.pack("<Hh", 0x39, -len(turn) // 2)
    code += move(0, last) + struct.pack("<H2bH", 0xD8, 0, 9, 0x0F)
    (path := tmp_path / "large.dex").write_bytes(with_code(last + 2, code))
    with tierup.VM(path) as vm:
        assert vm.method("Registers.patchable")(3) == 9
