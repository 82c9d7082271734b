"""Our own format: a line with the version, then JSON in a zlib stream. It holds all that a profile can.

The core reads and writes it, since neither the start nor the exit of a run can wait for Python to.
"""

from typing import Any

from .. import _core
from .data import Contents, Dropped, MethodData, Section

MAGIC = _core.PROFILE_MAGIC


def write(contents: Contents, dropped: Dropped) -> bytes:
    containers = [(key, _fields(section)) for key, section in contents.sections.items()]
    return _core.write_profile({"containers": containers, "order": contents.order})


def _fields(section: Section) -> dict[str, Any]:
    return {
        "checksum": section.checksum,
        "methods": list(section.methods.items()),
        "classes": sorted(section.classes),
        "class_checksums": list(section.class_checksums.items()),
        "method_ids": section.method_ids,
        "type_ids": section.type_ids,
        "class_defs": sorted(section.class_defs),
    }


def read(data: bytes) -> Contents:
    document = _core.read_profile(data)
    return Contents({key: _section(fields) for key, fields in document["containers"]}, document["order"])


def _section(fields: dict[str, Any]) -> Section:
    return Section(
        checksum=fields["checksum"],
        methods={name: MethodData(*data) for name, data in fields["methods"]},
        classes=set(fields["classes"]),
        class_checksums=dict(fields["class_checksums"]),
        method_ids=fields["method_ids"],
        type_ids=fields["type_ids"],
        class_defs=frozenset(fields["class_defs"]),
    )
