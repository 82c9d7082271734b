"""Our own format: a line with the version, then JSON in a zlib stream. It holds all that a profile can."""

import json
import zlib
from typing import Any

from .._errors import ProfileDataError, ProfileVersionError
from .binary import INDEX_LIMIT, inflate
from .data import Budget, Contents, Dropped, MethodData, Section, Site

MAGIC = b"tierup profile "
VERSION = 1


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
    document = json.dumps({"containers": containers, "order": contents.order}, separators=(",", ":"))
    return b"%s%d\n%s" % (MAGIC, VERSION, zlib.compress(document.encode(), level=1))


def read(data: bytes) -> Contents:
    version, newline, body = data.removeprefix(MAGIC).partition(b"\n")
    if not newline or not version.isdigit() or len(version) > 9:
        raise ProfileDataError("its first line is truncated or damaged")
    if int(version) != VERSION:
        raise ProfileVersionError(f"it has version {int(version)}, and this release reads version {VERSION}")
    text, budget = inflate(body), Budget()
    budget.spend((text.count(b"[") + text.count(b"{")) // 8)  # before the parser builds them all
    try:
        document = json.loads(text)
        budget = Budget()
        budget.spend(1000 * len(document["containers"]))
        sections = {key: _section(fields, budget) for key, fields in document["containers"].items()}
        order = [(key, method) for key, method in document["order"]]
        if not all(method in sections[key].methods for key, method in order):
            raise ValueError("the order names an absent method")
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ProfileDataError(f"its contents are malformed ({type(error).__name__}: {error})") from None
    return Contents(sections, order)


def _section(fields: Any, budget: Budget) -> Section:
    budget.spend(len(fields["classes"]) + len(fields["methods"]))
    methods = {}
    for name, (flags, sites) in fields["methods"].items():
        budget.spend(len(sites))
        methods[name] = MethodData(_number(flags, 8), {place: _site(*site) for place, site in sites.items()})
    return Section(
        checksum=None if fields["checksum"] is None else _number(fields["checksum"]),
        methods=methods,
        classes=set(map(_text, fields["classes"])),
        class_checksums={name: _number(checksum) for name, checksum in fields["class_checksums"].items()},
        method_ids=_number(fields["method_ids"], INDEX_LIMIT + 1),
        type_ids=_number(fields["type_ids"], INDEX_LIMIT + 1),
        class_defs=frozenset(_number(index, INDEX_LIMIT) for index in fields["class_defs"]),
    )


def _site(counts: Any, classes: Any, overflow: Any, null_seen: Any, missing_types: Any, values: Any) -> Site:
    return Site(
        tuple(map(_number, counts)),
        tuple([(_text(name), _number(count)) for name, count in classes]),
        _number(overflow),
        bool(null_seen),
        bool(missing_types),
        tuple([(_text(name), bool(null)) for name, null in values]),
    )


def _number(value: object, limit: int = 1 << 32) -> int:
    if type(value) is not int or not 0 <= value < limit:
        raise ValueError(f"{value!r:.40} is no integer below {limit}")
    return value


def _text(value: object) -> str:
    if type(value) is not str:
        raise ValueError(f"{value!r:.40} is no string")
    return value
