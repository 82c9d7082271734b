"""Moves profiles between a running VM, which knows only names, and the sections of containers.

A profile only makes a program faster. So whatever is wrong with a file that is read here is a warning, never an error.
"""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from .. import _core
from .._errors import ClosedError, Error, FormatError, JavaExit, ProfileWarning
from . import binding, formats, names
from .containers import Container, Directory, Jar, open_all
from .data import HOT, LIBRARY, Contents, Section
from .profile import Profile


@contextmanager
def warning(what: str) -> Iterator[None]:
    """Turn trouble with a profile's file into a warning."""
    try:
        yield
    except (ClosedError, JavaExit):
        raise
    except (Error, OSError) as error:
        warnings.warn(f"{what}: {error}", ProfileWarning, stacklevel=3)


class Profiler:
    """One VM's side of saved profiles."""

    def __init__(self, machine: _core.Machine) -> None:
        self.core = _core.Profiles(machine)
        self.containers: list[Container] = []
        self._classpath: tuple[str, ...] = ()
        # Precompiled methods gather no profile, so what they came from is part of the VM's.
        self._given: list[Contents] = []

    def follow(self, classpath: tuple[str, ...]) -> None:
        """Open what is new on the class path. The VM loads nothing from a damaged entry, so that is passed over."""
        for entry in classpath[len(self._classpath) :]:
            with suppress(FormatError, OSError):
                self.containers = open_all(entry, after=self.containers)
        self._classpath = classpath

    def read_files(self, paths: Iterable[str]) -> Contents:
        """Return what holds of those of these files that exist, as one profile."""
        contents = Contents()
        for path in filter(os.path.exists, paths):
            with warning("a profile is not used"):
                contents = contents.union(self.still_true(formats.load(path), warn=True))
        return contents

    def precompile(self, profile: Profile) -> int:
        return self.give(self.still_true(profile._contents, warn=True))

    def still_true(self, contents: Contents, warn: bool = False) -> Contents:
        """Return a profile by name, without the containers that have changed since."""
        contents, changed = binding.without_changed(contents, self.containers)
        for path in changed if warn else ():
            warnings.warn(f"{path} has changed since it was profiled", ProfileWarning, stacklevel=4)
        return Profile._of(contents, self.containers)._contents

    def give(self, contents: Contents, *, precompile: bool = True) -> int:
        """Make `contents` part of the VM's profile, and return how many methods are precompiled from it."""
        self._given.append(contents)
        if not precompile:
            return 0
        sections = contents.sections.values()
        hot = {name: method for section in sections for name, method in section.methods.items() if method.flags & HOT}
        methods = [(name, flags, sites) for name, (flags, sites) in hot.items()]
        classes = [name for section in sections for name in section.classes if not names.is_index(name)]
        return self.core.precompile(methods, [name for _, name in contents.order], classes)

    def profile(self) -> Profile:
        contents = Contents()
        for part in [*self._given, self.take()]:
            contents = contents.union(self.still_true(part))
        return Profile._of(contents, self.containers)

    def take(self, library: bool = True, hot_at_startup: int | None = None) -> Contents:
        """Return what this run has seen. Classes that came from none of the containers are left out."""
        methods, ordered, classes = self.core.export(hot_at_startup)
        tests = [(container.key, _defines(container)) for container in self.containers]
        in_library = {name for name, is_library in classes if is_library}

        def key_of(name: str) -> str | None:
            host = name.partition(names.SITE_CLASS)[0]
            if host in in_library:
                return LIBRARY if library else None
            return next((key for key, defines in tests if defines(names.element(host))), None)

        contents = Contents()
        homes = {name: key for name, _ in classes if (key := key_of(name)) is not None}
        for name, key in homes.items():
            section = contents.sections.setdefault(key, Section())
            if names.SITE_CLASS not in name:
                section.classes.add(name)
        for index, (name, flags, sites) in enumerate(methods):
            if home := homes.get(names.split_method(name)[0]):
                contents.sections[home].add_method(name, flags, sites)
                contents.order += [(home, name)] * (index < ordered)
        for container in self.containers:
            if container.key in contents.sections:
                binding.describe(contents.sections[container.key], container)
        return contents


def _defines(container: Container) -> Callable[[str], bool]:
    """Return a test that parses no class file."""
    if isinstance(container, Directory):
        return lambda name: container.class_checksum(name) is not None
    if isinstance(container, Jar):
        return lambda name: f"{name.replace('.', '/')}.class" in container.entries
    return container.definitions.__contains__
