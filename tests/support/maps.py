"""This process's memory mappings, as the kernel lists them."""

import ctypes
import mmap
from pathlib import Path
from typing import NamedTuple

PR_SET_VMA = 0x53564D41


class Mapping(NamedTuple):
    addresses: range
    permissions: str
    name: str


def mappings():
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, permissions, _offset, _device, _inode, *name = line.split(maxsplit=5)
        yield Mapping(range(*(int(address, 16) for address in span.split("-"))), permissions, "".join(name))


def mapping_at(address):
    return next(mapping for mapping in mappings() if address in mapping.addresses)


def kernel_names_mappings():
    """Return whether shared anonymous memory can be given a name."""
    with mmap.mmap(-1, mmap.PAGESIZE) as page:
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        return ctypes.CDLL(None).prctl(PR_SET_VMA, *map(ctypes.c_ulong, (0, address, len(page))), b"probe") == 0
