"""`Profile`, the public face of this package."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from io import BufferedReader
from random import Random

from .._errors import ProfileDataError, ProfileVersionError, ProfileWarning
from . import binding, formats, names, reports, storage, text
from .binary import INDEX_LIMIT
from .containers import Container, StrPath, open_all
from .data import HOT, LOOSE, MAX_ENTRIES, POST_STARTUP, STARTUP, Contents, Dropped, Section
from .formats import ProfileFormat
from .lookup import Names
from .mapping import Mapping
from .reports import ProfileCheck, ProfileDiff

ClassPath = StrPath | Iterable[StrPath]


class Profile:
    """Which methods a program runs and what they see, kept from one run for the next. It needs no VM."""

    def __init__(self) -> None:
        """Make an empty profile."""
        self._contents = Contents()
        self._containers: Sequence[Container] = ()
        # The sets that have been asked for, by their methods' flags, or None for the classes.
        self._names: dict[int | None, Names] = {}

    @classmethod
    def _of(cls, contents: Contents, containers: Sequence[Container] = ()) -> Profile:
        profile = cls()
        profile._contents = binding.caches_by_offset(binding.to_names(contents, containers), containers)
        profile._containers = containers
        return profile

    @classmethod
    def load(cls, path: StrPath, classpath: ClassPath = (), *, metadata: StrPath | None = None) -> Profile:
        """Read a profile in any format, or the one inside an APK or a `.dm` file.

        `classpath` gives names to ART's indexes and expands the wildcards of text rules; a container that has changed
        raises `ProfileMismatchError`. `metadata` is the profile's `.profm`, unless that lies beside it under its name.
        """
        contents = formats.load(os.fspath(path), None if metadata is None else os.fspath(metadata))
        return cls._of(contents, open_all(classpath))

    @classmethod
    def generate(
        cls, dex_files: int = 20, method_percent: float = 5, class_percent: float = 5, seed: int = 0
    ) -> Profile:
        """Make a random profile of imaginary DEX files. Those of different seeds can be merged."""
        for name, value, top in (
            ("dex_files", dex_files, 255),
            ("method_percent", method_percent, 100),
            ("class_percent", class_percent, 100),
        ):
            if not 0 <= value <= top:
                raise ValueError(f"{name} must be from 0 to {top}, not {value}")
        size, random, contents = INDEX_LIMIT - 1, Random(seed), Contents()
        method_count, class_count = int(size * method_percent / 100), int(size * class_percent / 100)
        if dex_files * (2 * method_count + class_count) > MAX_ENTRIES:
            raise ValueError(f"that profile would have more than the limit of {MAX_ENTRIES:,} entries")
        for dex in range(1, dex_files + 1):
            types = frozenset(random.sample(range(size), class_count))
            section = Section(dex, classes={f"#{i}" for i in types}, method_ids=size, type_ids=size, class_defs=types)
            for index in random.sample(range(size), method_count):
                section.add_method(f"#{index}", HOT | random.choice([STARTUP, POST_STARTUP]))
            contents.sections["base.apk" if dex == 1 else f"base.apk!classes{dex}.dex"] = section
        return cls._of(contents)

    def save(self, path: StrPath, format: str | None = None, merge: bool = False, force: bool = False) -> None:
        """Write the profile, atomically and under a lock. What the format cannot hold gives a `ProfileWarning`.

        With `merge`, what the file holds is kept too. Unless `force` is set, a file that is damaged or no profile, one
        of an unknown version and, when merging, one of another format is left alone, with an error.
        """
        if format not in (None, *ProfileFormat):
            raise ValueError(f"format must be one of {', '.join(ProfileFormat)}, not {format!r}")
        path, format, dropped = os.fspath(path), ProfileFormat(format or ProfileFormat.TIERUP), Dropped()

        def change(file: BufferedReader) -> bytes:
            old = Contents()
            try:
                if (merge or not force) and (data := formats.read_limited(file)):
                    old, found = formats.decode(data, path), formats.detect(data, path)
                    if merge and found != format and not force:
                        raise ProfileVersionError(f"it has the format {found}, not {format}")
            except (ProfileDataError, ProfileVersionError) as error:
                if not force:
                    raise type(error)(f"{path} was left as it is: {error}") from None
            merged = Profile._of(old, self._containers) | self if merge else self
            return merged._encode(format, dropped)

        storage.update(path, change)
        if losses := "; ".join(f"{count} {what}" for what, count in dropped.items() if count):
            warnings.warn(f"{path}: {format} dropped {losses}", ProfileWarning, stacklevel=2)

    def _encode(self, format: ProfileFormat, dropped: Dropped) -> bytes:
        contents = self._contents
        if format is ProfileFormat.TEXT:
            contents = binding.caches_by_class(contents, self._containers)
        elif format is not ProfileFormat.TIERUP:
            contents = binding.to_indexes(contents, self._containers, dropped)
            if format is not ProfileFormat.ART_015:
                contents = binding.refer_across(contents, self._containers)
        return formats.encode(contents, format, dropped)

    def _methods_with(self, flags: int) -> Names:
        if flags not in self._names:
            self._names[flags] = Names(
                name for name, own in reports.method_flags(self._contents).items() if own & flags
            )
        return self._names[flags]

    @property
    def methods(self) -> Names:
        """All methods, as `a.B.m(I)V`, or as `classes.dex#12` while their DEX file is not at hand."""
        return self._methods_with(HOT | STARTUP | POST_STARTUP)

    @property
    def hot_methods(self) -> Names:
        """The methods that became warm or were compiled."""
        return self._methods_with(HOT)

    @property
    def startup_methods(self) -> Names:
        """The methods that ran during start-up."""
        return self._methods_with(STARTUP)

    @property
    def post_startup_methods(self) -> Names:
        """The methods that ran after start-up."""
        return self._methods_with(POST_STARTUP)

    @property
    def classes(self) -> Names:
        """The classes that were resolved."""
        if None not in self._names:
            self._names[None] = Names(reports.class_names(self._contents))
        return self._names[None]

    def __contains__(self, name: object) -> bool:
        return name in self.methods or name in self.classes

    def add(self, methods: Iterable[str] = (), classes: Iterable[str] = ()) -> Profile:
        """Add to this profile, and return it. A method counts as hot, unless it is a text rule with its own flags."""
        rules = Section()
        for name in [methods] if isinstance(methods, str) else methods:
            complete = name if "(" in name or name.endswith("->*") else name + names.ANY_SIGNATURE
            _add_rule(rules, name, complete if "->" in name else names.method_descriptor(complete))
        for name in [classes] if isinstance(classes, str) else classes:
            _add_rule(rules, name, names.class_descriptor(names.canonical(name)))

        additions = Contents({LOOSE: rules})
        for key, section in self._contents.sections.items():
            known = {name: rules.methods.pop(name) for name in rules.methods.keys() & section.methods.keys()}
            additions.add(key, Section(methods=known))
            rules.classes -= section.classes
        self._contents = Profile._of(self._contents.union(additions), self._containers)._contents
        self._names = {}
        return self

    def clear_classes(self) -> Profile:
        """Forget the resolved classes, and return this profile."""
        sections = {k: replace(s, classes=set(), class_defs=frozenset()) for k, s in self._contents.sections.items()}
        self._contents = Contents(sections, self._contents.order)
        self._names = {}
        return self

    def __or__(self, other: Profile) -> Profile:
        """Return the union. A container whose checksums differ raises `ProfileMismatchError`."""
        if not isinstance(other, Profile):
            return NotImplemented
        containers = {(c.path, c.key, c.checksum): c for c in (*self._containers, *other._containers)}
        return Profile._of(self._contents.union(other._contents), list(containers.values()))

    def _comparable(self, other: Profile) -> tuple[Contents, Contents]:
        """Return both contents with the same spelling of keys and, where either has the containers, of methods."""
        mine, theirs = self._contents, other._contents
        if bool(self._containers) != bool(other._containers):
            containers = self._containers or other._containers
            if not any(reports.check(contents, containers).changed for contents in (mine, theirs)):
                mine, theirs = (Profile._of(contents, containers)._contents for contents in (mine, theirs))
        keys = {key: Section(s.checksum) for key, s in mine.sections.items() if key not in theirs.sections}
        return mine, Contents(keys).union(theirs)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Profile):
            return NotImplemented
        mine, theirs = (
            ({key: section for key, section in c.sections.items() if section.methods or section.classes}, c.order)
            for c in self._comparable(other)
        )
        return mine == theirs

    def diff(self, other: Profile) -> ProfileDiff:
        """Return the methods, flags and classes that change from this profile to `other`."""
        return reports.diff(*self._comparable(other))

    def check(self, *classpath: StrPath) -> ProfileCheck:
        """Return what is stale against these containers (by default, those it was loaded with), and its coverage."""
        return reports.check(self._contents, open_all(classpath) or self._containers)

    def dump(self, mapping: StrPath | None = None) -> str:
        """Return all that the profile holds, for reading. `mapping` is R8's file, for the names from the source."""
        contents = self._contents if mapping is None else binding.unshrunk(self._contents, Mapping(os.fspath(mapping)))
        return "".join(f"{line}\n" for line in reports.dump(contents))

    def __repr__(self) -> str:
        return f"<Profile: {len(self.methods)} methods ({len(self.hot_methods)} hot), {len(self.classes)} classes>"


def _add_rule(section: Section, name: str, rule: str) -> None:
    try:
        text.parse_rule(rule, section)
    except ValueError:
        raise ValueError(f"{name!r} is not the name of a method (a.B.m(I)V) or of a class (a.B)") from None
