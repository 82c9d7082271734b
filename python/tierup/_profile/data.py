"""What a profile holds, whatever file it came from, and the union of two.

Methods are named `a.B.m(I)V` and classes `a.B`. ART's files have only indexes into a DEX file's tables; until that file
is at hand, `#12` stands for method or type 12, `def#12` for class definition 12, and `KEY#12` for a type of another
container. The core holds the sites of each method, and unites them.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .. import _core
from .._errors import ProfileDataError, ProfileMismatchError

HOT, STARTUP, POST_STARTUP = 1, 2, 4
FLAG_LETTERS = {"H": HOT, "S": STARTUP, "P": POST_STARTUP}

LOOSE = ""
"""The key of rules that belong to no container yet."""
LIBRARY = _core.PROFILE_LIBRARY
"""The key of the class library."""

CACHE_ROWS = _core.PROFILE_CACHE_ROWS

MAX_BYTES = _core.PROFILE_MAX_BYTES
"""The limit on a file, and on its contents once inflated."""
MAX_ENTRIES = _core.PROFILE_MAX_ENTRIES
"""The limit on methods, classes and sites together."""

Dropped = Counter[str]
"""What a format could not hold: counts by description."""
Rows = tuple[tuple[str, int], ...]
"""Classes with their counts, sorted by class."""


class Site(NamedTuple):
    """What one place in a method has seen. docs/profiles.md says what each kind of site keeps in each field."""

    counts: tuple[int, ...] = ()
    classes: Rows = ()
    overflow: int = 0
    """How often the class was none of the rows. Any at all makes the site megamorphic."""
    null_seen: bool = False
    missing_types: bool = False
    """ART saw a class that it could not name."""
    values: tuple[tuple[str, bool], ...] = ()
    """For each watched value: its class as the file has it, and whether it was ever null."""

    @property
    def megamorphic(self) -> bool:
        return self.overflow > 0 or len(self.classes) >= CACHE_ROWS

    def union(self, other: Site) -> Site:
        (united,) = unpack_sites(pack_sites({"": self}).union(pack_sites({"": other}))).values()
        return united


def pack_sites(sites: dict[str, Site]) -> _core.Sites:
    """The keys are kinds and places, as in `call@12`."""
    return _core.Sites(list(sites.items()))


def unpack_sites(sites: _core.Sites) -> dict[str, Site]:
    return {place: Site(*fields) for place, fields in sites.unpack()}


NO_SITES = pack_sites({})


def inline_cache(classes: list[str]) -> Site:
    """Return the site for one of ART's inline caches, which has no counts and forgets its rows when full."""
    rows = sorted(set(classes))
    return Site(overflow=1) if len(rows) >= CACHE_ROWS else Site(classes=tuple((name, 0) for name in rows))


class MethodData(NamedTuple):
    flags: int
    sites: _core.Sites

    def union(self, other: MethodData) -> MethodData:
        return MethodData(self.flags | other.flags, self.sites.union(other.sites))

    def receivers(self) -> list[str]:
        """Return the class of each row of each site."""
        return [name for site in unpack_sites(self.sites).values() for name, _ in site.classes]


@dataclass
class Section:
    """One container's share of a profile. Fields that only describe the container take no part in comparisons."""

    checksum: int | None = None
    methods: dict[str, MethodData] = field(default_factory=dict)
    classes: set[str] = field(default_factory=set)
    class_checksums: dict[str, int] = field(default_factory=dict, compare=False)
    """In a directory, each class has a checksum of its own."""
    method_ids: int = field(default=0, compare=False)
    """The size of a DEX file's table of methods, or 0 if unknown."""
    type_ids: int = field(default=0, compare=False)
    class_defs: frozenset[int] = field(default=frozenset(), compare=False)
    """`classes` once more, as indexes of class definitions, from a `.profm`."""

    def add_method(self, name: str, flags: int, sites: _core.Sites = NO_SITES) -> None:
        data = MethodData(flags, sites)
        self.methods[name] = self.methods[name].union(data) if name in self.methods else data

    def copy(self) -> Section:
        return replace(self, methods=dict(self.methods), classes=set(self.classes))

    def absorb(self, other: Section, key: str) -> None:
        if None not in (self.checksum, other.checksum) and self.checksum != other.checksum:
            raise ProfileMismatchError(f"{key} has the checksums {self.checksum:08x} and {other.checksum:08x}")
        for name in self.class_checksums.keys() & other.class_checksums.keys():
            if self.class_checksums[name] != other.class_checksums[name]:
                raise ProfileMismatchError(f"class {name} in {key} has two checksums")
        self.checksum = other.checksum if self.checksum is None else self.checksum
        self.class_checksums = self.class_checksums | other.class_checksums
        self.method_ids = max(self.method_ids, other.method_ids)
        self.type_ids = max(self.type_ids, other.type_ids)
        self.class_defs |= other.class_defs
        self.classes |= other.classes
        for name, (flags, sites) in other.methods.items():
            self.add_method(name, flags, sites)


@dataclass
class Contents:
    sections: dict[str, Section] = field(default_factory=dict)
    order: list[tuple[str, str]] = field(default_factory=list)
    """Key and method, in the order of compilation."""

    def add(self, key: str, section: Section) -> str:
        """Merge a section in, and return the key under which its container is known here."""
        if key not in self.sections:
            key = next((own for own, mine in self.sections.items() if same_container(own, mine, key, section)), key)
        if key in self.sections:
            self.sections[key].absorb(section, key)
        else:
            self.sections[key] = section.copy()
        return key

    def union(self, other: Contents) -> Contents:
        result = Contents({key: section.copy() for key, section in self.sections.items()})
        keys = {key: result.add(key, section) for key, section in other.sections.items()}
        result.order = list(dict.fromkeys(self.order + [(keys[key], method) for key, method in other.order]))
        return result


def dex_entry(key: str) -> str:
    """Return which of an APK's DEX files a key means. ART says `base.apk!classes2.dex`, build tools `classes2.dex`."""
    entry = key.rpartition("!")[2]
    return entry if re.fullmatch(r"classes\d*\.dex", entry) else "classes.dex"


def same_container(key: str, section: Section, other_key: str, other: Section) -> bool:
    """Tell whether two keys are spellings of one container."""
    return bool(section.checksum) and section.checksum == other.checksum and dex_entry(key) == dex_entry(other_key)


class Budget:
    """Counts the entries of a file as it is read, so that a small file cannot claim much memory or time."""

    def __init__(self) -> None:
        self.left = MAX_ENTRIES

    def spend(self, entries: int) -> None:
        self.left -= entries
        if self.left < 0:
            raise ProfileDataError(f"it has more than the limit of {MAX_ENTRIES:,} entries")
