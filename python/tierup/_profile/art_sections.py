"""ART's version 015 (Android 12 on): a table of typed sections, most of them deflated."""

import zlib
from functools import partial

from .._errors import ProfileDataError
from . import art_common as common
from . import names
from .binary import INDEX_LIMIT, Reader, checked, inflate, pack, pack_deltas, pack_text
from .data import HOT, MAX_BYTES, POST_STARTUP, STARTUP, Budget, Contents, Dropped, Section

_DEX_FILES, _EXTRA_DESCRIPTORS, _CLASSES, _METHODS = range(4)
_HEADER_SIZE = 8


def read(reader: Reader) -> Contents:
    parts = _read_table(reader)
    if _DEX_FILES not in parts:
        raise ProfileDataError("it has no section of DEX files")
    budget = Budget()

    keys, sections = [], []
    part = parts[_DEX_FILES]
    for _ in range(checked(part.u16(), 1024, "DEX file")):
        checksum, type_ids, method_ids = part.numbers("III")
        checked(max(type_ids, method_ids), INDEX_LIMIT + 1, "table size")
        keys.append(part.text(part.u16()).partition(":")[0])  # what follows a colon says which app used it
        sections.append(Section(checksum, method_ids=method_ids, type_ids=type_ids))

    part = parts.get(_EXTRA_DESCRIPTORS, Reader(bytes(2)))
    extra = [names.class_name(part.text(part.u16())) for _ in range(part.u16())]

    def read_classes(section: Section, source: Reader, count: int) -> list[str]:
        budget.spend(count)
        types = [checked(index, section.type_ids + len(extra), "type") for index in source.deltas(count)]
        return [f"#{index}" if index < section.type_ids else extra[index - section.type_ids] for index in types]

    while part := parts.get(_CLASSES, Reader(b"")):
        budget.spend(1)
        section = sections[checked(part.u16(), len(sections), "DEX file")]
        section.classes.update(read_classes(section, part, part.u16()))

    while part := parts.get(_METHODS, Reader(b"")):
        budget.spend(10)
        section = sections[checked(part.u16(), len(sections), "DEX file")]
        record = Reader(part.take(part.u32()))
        flags = record.u16()
        planes = [(1 << bit) & (STARTUP | POST_STARTUP) for bit in range(1, 16) if flags >> bit & 1]
        common.read_flags(record, section, budget, planes)
        common.read_hot_methods(record, section, budget, partial(read_classes, section), delta=True)

    contents = Contents()
    for key, section in zip(keys, sections, strict=True):
        contents.add(key, section)
    return contents


def _read_table(reader: Reader) -> dict[int, Reader]:
    parts, total = {}, 0
    for _ in range(checked(reader.u32(), 256, "section")):
        kind, offset, size, inflated_size = reader.numbers("IIII")
        data = reader.data[offset : offset + size]
        if len(data) != size:
            raise ProfileDataError("it is truncated")
        if kind in parts:
            raise ProfileDataError(f"it has two sections of type {kind}")
        if kind <= _METHODS:
            total += inflated_size
            if total > MAX_BYTES:
                raise ProfileDataError(f"it inflates to more than the limit of {MAX_BYTES >> 20} MB")
            parts[kind] = Reader(inflate(data, inflated_size) if inflated_size else data)
    return parts


def write(contents: Contents, dropped: Dropped) -> bytes:
    extra: dict[str, int] = {}
    dex_files, classes, methods = pack("H", len(contents.sections)), b"", b""

    for dex, (key, section) in enumerate(contents.sections.items()):
        indexed = common.indexed_methods(section)
        receivers = (name for method in indexed.values() for name in method.receivers())
        type_ids = common.table_size(section.type_ids, common.indexes([*section.classes, *receivers]), dropped)
        method_ids = common.table_size(section.method_ids, indexed, dropped)
        name = pack_text(key)
        dex_files += pack("IIIH", section.checksum or 0, type_ids, method_ids, len(name)) + name

        types = _type_indexes(extra, type_ids, sorted(section.classes))
        dropped["classes with no type index"] += len(section.classes) - len(types)
        if types:
            classes += pack("HH", dex, len(types)) + pack_deltas(types)
        if indexed:
            used = [flag for flag in (HOT, STARTUP, POST_STARTUP) if any(m.flags & flag for m in indexed.values())]
            record = pack("H", sum(used)) + common.pack_flags(indexed, method_ids, [f for f in used if f != HOT])
            record += common.pack_hot_methods(indexed, partial(_pack_classes, extra, type_ids), True, dropped)
            methods += pack("HI", dex, len(record)) + record

    descriptors = [pack_text(names.class_descriptor(name)) for name in extra]
    extras = pack("H", len(extra)) + b"".join(pack("H", len(text)) + text for text in descriptors) if extra else b""
    return _pack_table({_DEX_FILES: dex_files, _EXTRA_DESCRIPTORS: extras, _CLASSES: classes, _METHODS: methods})


def _type_indexes(extra: dict[str, int], type_ids: int, classes: list[str]) -> list[int]:
    """Classes that the DEX file does not name get the indexes after its own, as far as 16 bits reach."""
    named = [type_ids + extra.setdefault(name, len(extra)) for name in classes if not names.is_index(name)]
    return common.indexes(classes) + [index for index in named if index < INDEX_LIMIT - 1]


def _pack_classes(extra: dict[str, int], type_ids: int, classes: list[str]) -> bytes | None:
    types = _type_indexes(extra, type_ids, classes)
    return pack("B", len(types)) + pack_deltas(types) if len(types) == len(classes) else None


def _pack_table(parts: dict[int, bytes]) -> bytes:
    parts = {kind: data for kind, data in parts.items() if data}
    table, body = pack("I", len(parts)), b""
    start = _HEADER_SIZE + len(table) + 16 * len(parts)
    for kind, data in parts.items():
        stored = data if kind == _DEX_FILES else zlib.compress(data)
        table += pack("IIII", kind, start + len(body), len(stored), 0 if kind == _DEX_FILES else len(data))
        body += stored
    return table + body
