"""The files beside an ART profile: `.profm` (what 010 lacks for conversion) and `.bprof` (order of compilation)."""

from .._errors import ProfileDataError, ProfileVersionError
from . import art_common as common
from .binary import INDEX_LIMIT, Reader, checked, pack, pack_text
from .data import HOT, Budget, Contents, Dropped, Section, dex_entry

METADATA_MAGIC = b"prm\0"


def read_metadata(data: bytes) -> Contents:
    """Return sections that are empty but for `type_ids` and `class_defs`."""
    reader, contents, budget = Reader(data), Contents(), Budget()
    magic, version = reader.take(4), reader.take(4)
    if magic != METADATA_MAGIC:
        raise ProfileDataError("it is no .profm file")
    if version not in (b"001\0", b"002\0"):
        raise ProfileVersionError(f"its metadata has version {version[:3].decode('latin-1')!r}, not 001 or 002")
    count = reader.u8() if version == b"001\0" else checked(reader.u16(), 1024, "DEX file")
    body = reader.deflated_rest()

    def add(key: str, type_ids: int, class_count: int) -> None:
        budget.spend(class_count)
        contents.add(key, Section(type_ids=type_ids, class_defs=frozenset(body.deltas(class_count))))

    if version == b"001\0":
        lines = []
        for _ in range(count):
            key_size, class_count = body.numbers("HH")
            lines.append((body.text(key_size), 0, class_count))
        for line in lines:
            add(*line)
    else:
        for _ in range(count):
            _, key_size = body.numbers("HH")
            add(body.text(key_size), checked(body.u32(), INDEX_LIMIT + 1, "type count"), body.u16())
    body.end()
    return contents


def attach_metadata(contents: Contents, metadata: Contents) -> bool:
    """Add the metadata to a profile's sections. It has no checksums, so keys and counts must tell that it belongs."""
    by_entry = {dex_entry(key): section for key, section in contents.sections.items()}
    pairs = [(by_entry.get(dex_entry(key)), extra) for key, extra in metadata.sections.items()]
    if not all(section and len(section.classes) == len(extra.class_defs) for section, extra in pairs):
        return False
    for key, extra in metadata.sections.items():
        by_entry[dex_entry(key)].absorb(extra, key)
    return True


def read_boot(data: bytes) -> Contents:
    reader, keys = Reader(data), []
    while size := reader.u8():
        keys.append(reader.text(size).rpartition("/")[2])
        checked(len(keys), 1024, "DEX file")
    contents = Contents({key: Section() for key in keys})
    Budget().spend((len(data) - reader.at) // 8)
    while reader:
        dex, index = reader.numbers("II")
        key, method = keys[checked(dex, len(keys), "DEX file")], f"#{checked(index, INDEX_LIMIT, 'method')}"
        contents.sections[key].add_method(method, HOT)
        contents.order.append((key, method))
    contents.order = list(dict.fromkeys(contents.order))
    return contents


def write_boot(contents: Contents, dropped: Dropped) -> bytes:
    """Hot methods with no place in the order follow those that have one."""
    keys, order = list(contents.sections), dict.fromkeys(contents.order)
    for key, section in contents.sections.items():
        methods = common.indexed_methods(section)
        order |= dict.fromkeys((key, f"#{index}") for index, method in methods.items() if method.flags & HOT)
        dropped["startup and post-startup flags"] += sum(method.flags != HOT for method in methods.values())
        dropped["sites"] += sum(len(method.sites) for method in methods.values())
        dropped["classes"] += len(section.classes)
    locations = b"".join(pack("B", len(name)) + name for name in map(pack_text, keys))
    return locations + b"\0" + b"".join(pack("II", keys.index(key), int(method[1:])) for key, method in order)
