"""What people read about profiles: a dump, the difference of two, and a check against the containers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from . import binding, names
from .containers import Container
from .data import HOT, LIBRARY, LOOSE, POST_STARTUP, STARTUP, Contents, Section, Site, unpack_sites
from .text import flag_letters


def shown(key: str, name: str) -> str:
    """Return a name as users see it: an index means nothing without its container."""
    if name.startswith("def#"):
        return f"{key}:{name}"
    return key + name if name.startswith("#") else name


def _natural(name: str) -> tuple[str, int]:
    prefix, _, index = name.rpartition("#")
    return (prefix, int(index)) if names.is_index(name) else (name, 0)


def method_flags(contents: Contents) -> dict[str, int]:
    flags: dict[str, int] = {}
    for key, section in contents.sections.items():
        for name, method in section.methods.items():
            flags[shown(key, name)] = flags.get(shown(key, name), 0) | method.flags
    return flags


def class_names(contents: Contents) -> set[str]:
    return {shown(key, name) for key, section in contents.sections.items() for name in section.classes}


def dump(contents: Contents) -> Iterator[str]:
    for key, section in contents.sections.items():
        hot, startup, later = (
            sum(bool(method.flags & flag) for method in section.methods.values())
            for flag in (HOT, STARTUP, POST_STARTUP)
        )
        checksum = "" if section.checksum is None else f" (checksum {section.checksum:08x})"
        counts = f"{hot} hot, {startup} startup and {later} post-startup methods, {len(section.classes)} classes"
        yield f"{key or 'rules of no container'}{checksum}: {counts}"
        for name in sorted(section.methods, key=_natural):
            flags, sites = section.methods[name]
            yield f"  {flag_letters(flags):5} {name}"
            yield from (f"          {place}: {_describe(site)}" for place, site in unpack_sites(sites).items())
        yield from (f"  class {name}" for name in sorted(section.classes, key=_natural))
    if contents.order:
        yield "order of compilation:"
        yield from (f"  {shown(key, method)}" for key, method in contents.order)


def _describe(site: Site) -> str:
    parts = ["/".join(map(str, site.counts))]
    parts += [f"{name} x{count}" if count else name for name, count in site.classes]
    parts += ["megamorphic" * site.megamorphic, "missing types" * site.missing_types, "null" * site.null_seen]
    if any(name or null for name, null in site.values):
        values = (" or ".join(filter(None, [name, "null" * null])) or "-" for name, null in site.values)
        parts.append(f"values ({', '.join(values)})")
    return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class ProfileDiff:
    """What `b` has and `a` has not, and the reverse, in `a.diff(b)`. It is false if there is nothing."""

    added_methods: tuple[str, ...]
    removed_methods: tuple[str, ...]
    changed_methods: tuple[tuple[str, str, str], ...]
    """Name, old flags and new flags, as in `("a.B.m()V", "S", "HS")`."""
    added_classes: tuple[str, ...]
    removed_classes: tuple[str, ...]

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __str__(self) -> str:
        lines = [f"- {name}" for name in self.removed_methods] + [f"+ {name}" for name in self.added_methods]
        lines += [f"~ {name}: {old} -> {new}" for name, old, new in self.changed_methods]
        lines += [f"- class {name}" for name in self.removed_classes]
        lines += [f"+ class {name}" for name in self.added_classes]
        return "\n".join(lines) or "no differences"


def diff(old: Contents, new: Contents) -> ProfileDiff:
    def ordered(items: set[str]) -> tuple[str, ...]:
        return tuple(sorted(items, key=_natural))

    before, after = method_flags(old), method_flags(new)
    changed = ordered({name for name in before.keys() & after.keys() if before[name] != after[name]})
    return ProfileDiff(
        added_methods=ordered(after.keys() - before.keys()),
        removed_methods=ordered(before.keys() - after.keys()),
        changed_methods=tuple((name, flag_letters(before[name]), flag_letters(after[name])) for name in changed),
        added_classes=ordered(class_names(new) - class_names(old)),
        removed_classes=ordered(class_names(old) - class_names(new)),
    )


@dataclass(frozen=True)
class ProfileCheck:
    """How well a profile fits a class path. It is true, like `ok`, if nothing is stale, changed or missing."""

    stale: tuple[str, ...]
    """Methods, classes and patterns that match nothing."""
    changed: tuple[str, ...]
    """Paths of containers whose checksum is no longer the profile's."""
    missing: tuple[str, ...]
    """Keys of containers that the profile describes and the class path lacks."""
    covered_methods: int
    total_methods: int
    covered_classes: int
    total_classes: int

    @property
    def ok(self) -> bool:
        return not (self.stale or self.changed or self.missing)

    @property
    def coverage(self) -> float:
        """The share of the class path's methods that the profile has."""
        return self.covered_methods / max(self.total_methods, 1)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [f"{kind}: {name}" for kind in ("changed", "missing", "stale") for name in getattr(self, kind)]
        methods = f"{self.covered_methods} of {self.total_methods} methods ({self.coverage:.1%})"
        return "\n".join([*lines, f"coverage: {methods}, {self.covered_classes} of {self.total_classes} classes"])


def check(contents: Contents, containers: Sequence[Container]) -> ProfileCheck:
    changed, missing, sound, suspect = [], [], Contents(), []
    for key, section in contents.sections.items():
        container = binding.container_of(key, section, containers)
        if container and binding.has_changed(section, container):
            changed.append(container.path)
            suspect.append(section)
        elif container or key == LOOSE:
            sound.sections[key] = section
        elif key != LIBRARY and (section.methods or section.classes):
            missing.append(key)

    # The indexes of a changed container mean nothing any more, but its names can still be looked for.
    named = binding.to_names(sound, containers)
    methods = {name for section in [*named.sections.values(), *suspect] for name in section.methods}
    classes = {name for section in [*named.sections.values(), *suspect] for name in section.classes}
    all_methods = {method for container in containers for method in container.methods}
    all_classes = {name for container in containers for name in container.definitions}
    # An unchanged container vouches for its section, which may list classes that it uses but does not define.
    doubtful = [*suspect, named.sections.get(LOOSE, Section())]
    stale = {name for section in doubtful for name in section.methods.keys() - all_methods}
    stale |= {name for section in doubtful for name in section.classes - all_classes if not name.startswith("[")}
    return ProfileCheck(
        stale=tuple(sorted(name for name in stale if not names.is_index(name) and names.SITE_CLASS not in name)),
        changed=tuple(changed),
        missing=tuple(missing),
        covered_methods=len(methods & all_methods),
        total_methods=len(all_methods),
        covered_classes=len(classes & all_classes),
        total_classes=len(all_classes),
    )
