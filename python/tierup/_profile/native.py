"""Our own format: a line with the version, then JSON in a zlib stream. It holds all that a profile can.

The core reads it, since a VM that starts from a profile cannot wait for this package to be imported.
"""

import json
import zlib
from typing import Any

from .. import _core
from .data import Contents, Dropped, MethodData, Section, sites_from_core

MAGIC = _core.PROFILE_MAGIC


def write(contents: Contents, dropped: Dropped) -> bytes:
    containers = {
        key: {
            "checksum": section.checksum,
            "class_checksums": section.class_checksums,
            "method_ids": section.method_ids,
            "type_ids": section.type_ids,
            "class_defs": sorted(section.class_defs),
            "classes": sorted(section.classes),
            "methods": section.methods,
        }
        for key, section in contents.sections.items()
    }
    whole = {"containers": containers, "order": contents.order}
    document = json.dumps(whole, separators=(",", ":"), check_circular=False)
    return b"%s%d\n%s" % (MAGIC, _core.PROFILE_VERSION, zlib.compress(document.encode(), level=1))


def read(data: bytes) -> Contents:
    document = _core.read_profile(data)
    return Contents({key: _section(fields) for key, fields in document["containers"]}, document["order"])


def _section(fields: dict[str, Any]) -> Section:
    return Section(
        checksum=fields["checksum"],
        methods={name: MethodData(it["flags"], sites_from_core(it["sites"])) for name, it in fields["methods"]},
        classes=set(fields["classes"]),
        class_checksums=dict(fields["class_checksums"]),
        method_ids=fields["method_ids"],
        type_ids=fields["type_ids"],
        class_defs=frozenset(fields["class_defs"]),
    )
