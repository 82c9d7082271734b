"""Relates a profile to the containers that it describes: indexes to names and back, and rules to what they match."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from .._errors import ProfileDataError, ProfileMismatchError
from . import names
from .containers import Container, Dex, Directory
from .data import LOOSE, Contents, Dropped, MethodData, Section, Site, dex_entry, pack_sites, unpack_sites
from .mapping import Mapping
from .text import ONLY_CALL


def container_of(key: str, section: Section, containers: Sequence[Container]) -> Container | None:
    """Return the container that a section describes, even if that has been renamed or changed since."""
    candidates = [c for c in containers if section.checksum and c.checksum == section.checksum]
    candidates += [c for c in containers if c.key == key]
    if key.partition("!")[0] in ("base.apk", dex_entry(key)):  # the keys of installers and build tools name no file
        candidates += [c for c in containers if isinstance(c, Dex) and dex_entry(c.key) == dex_entry(key)]
    return candidates[0] if candidates else None


def changed_classes(section: Section, container: Container) -> set[str]:
    if not isinstance(container, Directory):
        return set()
    return {name for name, checksum in section.class_checksums.items() if container.class_checksum(name) != checksum}


def has_changed(section: Section, container: Container) -> bool:
    return section.checksum not in (None, container.checksum) or bool(changed_classes(section, container))


def without_changed(contents: Contents, containers: Sequence[Container]) -> tuple[Contents, list[str]]:
    """Return what is still true of the containers, and the paths of those that have changed."""
    result, changed = Contents(), []
    for key, section in contents.sections.items():
        container = container_of(key, section, containers)
        if container and has_changed(section, container):
            changed.append(container.path)
            if not (gone := changed_classes(section, container)):
                continue
            section = Section(
                methods={name: data for name, data in section.methods.items() if names.host(name) not in gone},
                classes=section.classes - gone,
                class_checksums={name: value for name, value in section.class_checksums.items() if name not in gone},
            )
        result.sections[key] = section
    result.order = [(k, m) for k, m in contents.order if k in result.sections and m in result.sections[k].methods]
    return result, changed


def _pair(contents: Contents, containers: Sequence[Container]) -> dict[str, Container]:
    pairs = {}
    for key, section in contents.sections.items():
        if container := container_of(key, section, containers):
            if has_changed(section, container):
                raise ProfileMismatchError(f"{container.path} has changed since the profile of {key} was made")
            pairs[key] = container
    return pairs


def _rename(
    contents: Contents, rename_method: Callable[[str, str], str], rename_class: Callable[[str, str], str]
) -> Contents:
    """Both functions take a key and a name."""
    result = Contents(order=[(key, rename_method(key, method)) for key, method in contents.order])
    for key, section in contents.sections.items():
        classes = {rename_class(key, name) for name in section.classes}
        renamed = result.sections[key] = replace(section, methods={}, classes=classes)
        for name, (flags, sites) in section.methods.items():
            new_sites = {
                place: site._replace(classes=tuple(sorted((rename_class(key, row), n) for row, n in site.classes)))
                for place, site in unpack_sites(sites).items()
            }
            renamed.add_method(rename_method(key, name), flags, pack_sites(new_sites))
    return result


def unshrunk(contents: Contents, mapping: Mapping) -> Contents:
    return _rename(contents, lambda _, name: mapping.method(name), lambda _, name: mapping.class_name(name))


def to_names(contents: Contents, containers: Sequence[Container]) -> Contents:
    """Name every index that the containers can, and move each loose rule to the containers in which it matches."""
    if not containers:
        return contents
    pairs = _pair(contents, containers)
    tables = {key: container.tables for key, container in pairs.items() if isinstance(container, Dex)}

    def look_up(table: list[str], index: str, key: str) -> str:
        if int(index) >= len(table):
            raise ProfileDataError(f"index {index} is out of range for {key}")
        return table[int(index)]

    def method_name(key: str, name: str) -> str:
        return look_up(tables[key].methods, name[1:], key) if key in tables and name[1:].isdecimal() else name

    def class_name(key: str, name: str) -> str:
        prefix, _, index = name.rpartition("#")
        owner = key if prefix in ("", "def") else prefix
        if owner not in tables or not names.is_index(name):
            return name
        return look_up(tables[owner].class_defs if prefix == "def" else tables[owner].types, index, owner)

    result = _rename(contents, method_name, class_name) if tables else contents.union(Contents())
    for key, container in pairs.items():
        result.sections[key].checksum = container.checksum
    if LOOSE in result.sections:
        _place_rules(result, containers, {container: key for key, container in pairs.items()})
    return result


def matching_classes(rule: str, container: Container) -> list[str]:
    if names.is_pattern(rule):
        return [name for name in container.definitions if names.glob(rule, name)]
    return [rule] if names.element(rule) in container.definitions else []


def matching_methods(rule: str, container: Container) -> list[str]:
    if not names.is_pattern(rule):
        return [rule] if rule in container.methods else []
    owners = matching_classes(names.split_method(rule)[0], container)
    return [m for owner in owners for m in container.definitions.get(owner, ()) if names.method_matches(rule, m)]


def _place_rules(contents: Contents, containers: Sequence[Container], keys: dict[Container, str]) -> None:
    loose = contents.sections.pop(LOOSE)
    unmatched = loose.copy()
    seen: set[str] = set()  # as on a class path, the first definition hides the others
    for container in containers:
        section = Section(container.checksum)
        for rule in loose.classes:
            for name in matching_classes(rule, container):
                unmatched.classes.discard(rule)
                section.classes |= {name} - seen
        for rule, (flags, sites) in loose.methods.items():
            for name in matching_methods(rule, container):
                unmatched.methods.pop(rule, None)
                if names.split_method(name)[0] not in seen:
                    section.add_method(name, flags, sites)
        if section.classes or section.methods:
            describe(section, container)
            contents.add(keys.get(container, container.key), section)
        seen.update(container.definitions, section.classes)
    if unmatched.classes or unmatched.methods:
        contents.sections[LOOSE] = unmatched
    contents.order = [(key, method) for key, method in contents.order if key != LOOSE]


def describe(section: Section, container: Container) -> None:
    """Record in a section what will later tell whether its container has changed."""
    section.checksum = container.checksum
    if isinstance(container, Directory):
        owners = section.classes | {names.split_method(method)[0] for method in section.methods}
        checksums = {name: container.class_checksum(name) for name in owners}
        section.class_checksums = {name: checksum for name, checksum in checksums.items() if checksum is not None}


def _move_caches(
    contents: Contents, containers: Sequence[Container], move: Callable[[str, dict[int, str]], Iterable[str]]
) -> Contents:
    """Put each inline cache at the places that `move` gives for its own and for its method's calls, if it gives any."""
    result = contents.union(Contents())
    for key, container in _pair(contents, containers).items():
        if not isinstance(container, Dex):
            continue
        methods = result.sections[key].methods
        for name, (flags, sites) in methods.items():
            if sites:
                calls = container.virtual_calls(name)
                moved: dict[str, Site] = {}
                for place, site in unpack_sites(sites).items():
                    for target in list(move(place, calls)) or [place]:
                        moved[target] = moved[target].union(site) if target in moved else site
                methods[name] = MethodData(flags, pack_sites(moved))
    return result


def caches_by_offset(contents: Contents, containers: Sequence[Container]) -> Contents:
    """Move the inline caches of text rules, which go by a call's declared class, to the offsets of those calls."""

    def move(place: str, calls: dict[int, str]) -> list[str]:
        only = place == ONLY_CALL and len(calls) == 1
        return [f"call@{offset}" for offset, declared in calls.items() if only or place == f"call@{declared}"]

    return _move_caches(contents, containers, move)


def caches_by_class(contents: Contents, containers: Sequence[Container]) -> Contents:
    """The reverse of `caches_by_offset`, for saving as text."""

    def move(place: str, calls: dict[int, str]) -> list[str]:
        return [f"call@{declared}" for offset, declared in calls.items() if place == f"call@{offset}"]

    return _move_caches(contents, containers, move)


def to_indexes(contents: Contents, containers: Sequence[Container], dropped: Dropped) -> Contents:
    """Return what ART's binary formats can hold: the sections of DEX files, with every method given by its index."""
    tables = {key: c.tables for key, c in _pair(contents, containers).items() if isinstance(c, Dex)}
    methods = {key: {name: f"#{i}" for i, name in enumerate(dex.methods)} for key, dex in tables.items()}
    types = {key: {name: f"#{i}" for i, name in enumerate(dex.types)} for key, dex in tables.items()}

    indexed = _rename(
        contents,
        lambda key, name: methods.get(key, {}).get(name, name),
        lambda key, name: types.get(key, {}).get(name, name),
    )
    result = Contents(order=[(key, method) for key, method in indexed.order if method[1:].isdecimal()])
    for key, section in indexed.sections.items():
        kept = {name: data for name, data in section.methods.items() if name[1:].isdecimal()}
        dropped["methods of no DEX file at hand"] += len(section.methods) - len(kept)
        section.methods = kept
        if dex := tables.get(key):
            section.method_ids, section.type_ids = len(dex.methods), len(dex.types)
            classes = contents.sections[key].classes
            section.class_defs = frozenset(i for i, name in enumerate(dex.class_defs) if name in classes)
        if kept or section.method_ids or any(map(names.is_index, section.classes)):
            result.sections[key] = section
        else:
            dropped["classes of no DEX file at hand"] += len(section.classes)
    return result


def refer_across(indexed: Contents, containers: Sequence[Container]) -> Contents:
    """Give a class that its own DEX file does not name as a type of another, as versions before 015 must."""
    sections = indexed.sections.values()
    unnamed = {name for section in sections for method in section.methods.values() for name in method.receivers()}
    keys = {container: key for key, container in _pair(indexed, containers).items()}
    result, foreign = indexed.union(Contents()), dict[str, str]()
    for dex in (container for container in containers if isinstance(container, Dex)):
        key, tables = keys.get(dex, dex.key), dex.tables
        if found := {name: f"{key}#{i}" for i, name in enumerate(tables.types) if name in unnamed}:
            foreign = found | foreign
            result.sections.setdefault(key, Section(dex.checksum, method_ids=len(tables.methods)))
    return _rename(result, lambda _, name: name, lambda _, name: foreign.get(name, name))
