"""What the versions of ART's format share: the region of hot methods with inline caches, and the bitmap of flags."""

from collections.abc import Callable, Iterable, Sequence

from .binary import INDEX_LIMIT, Reader, checked, pack, pack_bitmap, set_bits
from .data import HOT, Budget, Dropped, MethodData, Section, Site, inline_cache, pack_sites, unpack_sites

MAGIC = b"pro\0"

_MISSING_TYPES, _MEGAMORPHIC = 6, 7


def indexes(names: Iterable[str], prefix: str = "#") -> list[int]:
    """Return, in order, the indexes among these names."""
    digits = (name.removeprefix(prefix) for name in names if name.startswith(prefix))
    return sorted(int(text) for text in digits if text.isdecimal())


def indexed_methods(section: Section) -> dict[int, MethodData]:
    return {index: section.methods[f"#{index}"] for index in indexes(section.methods)}


def table_size(known: int, used: Iterable[int], dropped: Dropped) -> int:
    """Return the size of one of a DEX file's tables, which ART compares with the real one."""
    if not known:
        dropped["sizes of DEX tables, without which ART ignores the profile; give the DEX files or the .profm"] += 1
    return max(known, max(used, default=-1) + 1)


def read_hot_methods(
    region: Reader, section: Section, budget: Budget, read_classes: Callable[[Reader, int], list[str]], delta: bool
) -> None:
    index = 0
    while region:
        step, cache_count = region.numbers("HH")
        index = checked(index + step if delta else step, section.method_ids or INDEX_LIMIT, "method")
        budget.spend(1 + cache_count)
        sites = {}
        for _ in range(cache_count):
            offset, size = region.numbers("HB")
            if size in (_MISSING_TYPES, _MEGAMORPHIC):
                sites[f"call@{offset}"] = Site(missing_types=True) if size == _MISSING_TYPES else Site(overflow=1)
            else:
                sites[f"call@{offset}"] = inline_cache(read_classes(region, checked(size, 6, "inline cache size")))
        section.add_method(f"#{index}", HOT, pack_sites(sites))


def pack_hot_methods(
    methods: dict[int, MethodData], pack_classes: Callable[[list[str]], bytes | None], delta: bool, dropped: Dropped
) -> bytes:
    """`pack_classes` returns a cache's size and rows, or `None` if the format cannot name one of its classes."""
    region = bytearray()
    previous = 0
    for index, method in methods.items():
        if not method.flags & HOT:
            continue
        caches = {}
        for place, site in unpack_sites(method.sites).items():
            offset = place.removeprefix("call@")
            is_cache = offset.isdecimal() and bool(site.classes or site.megamorphic or site.missing_types)
            if is_cache and int(offset) < INDEX_LIMIT:
                caches[int(offset)] = _pack_cache(site, pack_classes, dropped)
            elif place.startswith("call@") and not offset.isdecimal():
                dropped["inline caches that match no call"] += 1
            if site.counts or site.values:
                dropped["sites' counts and argument types"] += 1
        region += pack("HH", index - previous if delta else index, len(caches))
        region += b"".join(pack("H", offset) + caches[offset] for offset in sorted(caches))
        previous = index
    return bytes(region)


def _pack_cache(site: Site, pack_classes: Callable[[list[str]], bytes | None], dropped: Dropped) -> bytes:
    if site.missing_types or site.megamorphic:
        return bytes([_MISSING_TYPES if site.missing_types else _MEGAMORPHIC])
    packed = pack_classes([name for name, _ in site.classes])
    if packed is None:
        dropped["inline caches with a class of another container"] += 1
    return packed or bytes([_MISSING_TYPES])


def read_flags(reader: Reader, section: Section, budget: Budget, planes: Sequence[int]) -> None:
    """Read a bitmap that has, for each flag of `planes`, a bit per method."""
    bitmap = reader.take((len(planes) * section.method_ids + 7) // 8)
    budget.spend(int.from_bytes(bitmap).bit_count())
    for position in set_bits(bitmap):
        plane, index = divmod(position, section.method_ids)
        if plane < len(planes) and planes[plane]:
            section.add_method(f"#{index}", planes[plane])


def pack_flags(methods: dict[int, MethodData], method_ids: int, planes: Sequence[int]) -> bytes:
    ones = (
        plane * method_ids + index
        for plane, flag in enumerate(planes)
        for index, method in methods.items()
        if method.flags & flag
    )
    return pack_bitmap(len(planes) * method_ids, ones)
