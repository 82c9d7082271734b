"""ART's versions 001, 005, 009 and 010 (Android 7 to 11), which have a line of sizes and then data per DEX file."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

from .._errors import ProfileDataError
from . import art_common as common
from .binary import INDEX_LIMIT, Reader, checked, pack, pack_deflated, pack_deltas, pack_text
from .data import HOT, POST_STARTUP, STARTUP, Budget, Contents, Dropped, Section

_PLANES = (STARTUP, POST_STARTUP)


class _Line(NamedTuple):
    key: str
    section: Section
    class_count: int
    region_size: int


def read_001(reader: Reader) -> Contents:
    contents, budget = Contents(), Budget()
    for _ in range(checked(reader.u16(), 256, "DEX file")):
        if not reader:  # Android 7 counts DEX files for which it writes nothing
            break
        key_size, method_count, class_count, checksum = reader.numbers("HHHI")
        budget.spend(method_count + class_count)
        key, section = reader.text(key_size).replace(":", "!"), Section(checksum)
        for index in reader.numbers(f"{method_count}H"):
            section.add_method(f"#{index}", HOT)
        section.classes = {f"def#{index}" for index in reader.numbers(f"{class_count}H")}
        contents.add(key, section)
    reader.end()
    return contents


def write_001(contents: Contents, dropped: Dropped) -> bytes:
    parts = [pack("H", len(contents.sections))]
    for key, section in contents.sections.items():
        methods = common.indexed_methods(section)
        hot = [index for index, method in methods.items() if method.flags & HOT]
        classes = sorted({*common.indexes(section.classes, "def#"), *section.class_defs}) if section.classes else []
        dropped["startup and post-startup flags"] += sum(method.flags != HOT for method in methods.values())
        dropped["sites"] += sum(len(method.sites) for method in methods.values())
        dropped["classes whose definitions are unknown"] += max(len(section.classes) - len(classes), 0)
        name = pack_text(key.replace("!", ":"))
        parts += [pack("HHHI", len(name), len(hot), len(classes), section.checksum or 0), name]
        parts.append(pack(f"{len(hot) + len(classes)}H", *hot, *classes))
    return b"".join(parts)


def read(reader: Reader, version: int) -> Contents:
    """Read version 5, 9 or 10."""
    count = reader.u8()
    body = reader if version == 5 else reader.deflated_rest()
    lines, regions, budget = [], [], Budget()

    def read_data(line: _Line) -> None:
        regions.append(Reader(body.take(line.region_size)))
        budget.spend(line.class_count)
        types = body.numbers(f"{line.class_count}H") if version == 5 else body.deltas(line.class_count)
        line.section.classes = {f"#{checked(index, INDEX_LIMIT, 'type')}" for index in types}
        if version > 5:
            common.read_flags(body, line.section, budget, _PLANES)

    for _ in range(count):
        key_size, class_count, region_size, checksum = body.numbers("HHII")
        method_ids = checked(body.u32(), INDEX_LIMIT + 1, "method count") if version > 5 else 0
        key = body.text(key_size)
        key = key.replace(":", "!") if version == 5 else key.partition(":")[0]
        lines.append(_Line(key, Section(checksum, method_ids=method_ids), class_count, region_size))
        if version < 10:
            read_data(lines[-1])
    for line in lines if version == 10 else ():
        read_data(line)
    body.end()

    # Inline caches may name later DEX files, so the regions wait until all keys are known.
    contents = Contents()
    for line, region in zip(lines, regions, strict=True):
        prefixes = ["" if other is line else other.key for other in lines]
        common.read_hot_methods(region, line.section, budget, partial(_read_classes, prefixes, budget), version > 5)
        contents.add(line.key, line.section)
    return contents


def _read_classes(prefixes: list[str], budget: Budget, reader: Reader, groups: int) -> list[str]:
    classes = []
    for _ in range(groups):
        dex, count = reader.numbers("BB")
        budget.spend(count)
        prefix = prefixes[checked(dex, len(prefixes), "DEX file")]
        classes += [f"{prefix}#{index}" for index in reader.numbers(f"{count}H")]
    return classes


def write(contents: Contents, dropped: Dropped, version: int) -> bytes:
    """Write version 5, 9 or 10."""
    keys = list(contents.sections)
    if len(keys) > 255:
        raise ProfileDataError(f"this format holds 255 DEX files, not {len(keys)}")
    lines, data = [], []
    for key, section in contents.sections.items():
        methods, types = common.indexed_methods(section), common.indexes(section.classes)
        dropped["classes with no type index"] += len(section.classes) - len(types)
        region = common.pack_hot_methods(methods, partial(_pack_classes, keys, key), version > 5, dropped)
        name = pack_text(key.replace("!", ":") if version == 5 else key)
        sizes = pack("HHII", len(name), len(types), len(region), section.checksum or 0)
        if version == 5:
            dropped["startup and post-startup flags"] += sum(method.flags != HOT for method in methods.values())
            lines.append(sizes + name)
            data.append(region + pack(f"{len(types)}H", *types))
        else:
            method_ids = common.table_size(section.method_ids, methods, dropped)
            lines.append(sizes + pack("I", method_ids) + name)
            data.append(region + pack_deltas(types) + common.pack_flags(methods, method_ids, _PLANES))
    body = b"".join(lines + data if version == 10 else map(bytes.__add__, lines, data))
    return pack("B", len(keys)) + (body if version == 5 else pack_deflated(body))


def _pack_classes(keys: list[str], own_key: str, classes: list[str]) -> bytes | None:
    groups = defaultdict(list)
    for name in classes:
        key, mark, index = name.rpartition("#")
        if not mark or not index.isdecimal() or (key or own_key) not in keys:
            return None
        groups[keys.index(key or own_key)].append(int(index))
    rows = (pack(f"BB{len(types)}H", dex, len(types), *sorted(types)) for dex, types in sorted(groups.items()))
    return pack("B", len(groups)) + b"".join(rows)
