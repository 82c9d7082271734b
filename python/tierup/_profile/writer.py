"""Merges what a VM has seen into one profile file. `tierup._saver` decides when."""

import os
from io import BufferedReader

from .._errors import ProfileDataError
from .._options import SaverOptions
from . import art_common, formats, native, storage, text
from .data import LOOSE, NO_SITES, Contents, Dropped, MethodData, Section
from .formats import ProfileFormat
from .live import Profiler, warning
from .profile import Profile


class Writer:
    def __init__(self, profiler: Profiler, path: str, options: SaverOptions) -> None:
        self._profiler, self._path, self._options = profiler, path, options
        self._stamp = _stamp(path)  # of the file that `saved` stands for
        self.saved = profiler.read_files([path])
        self._saves = 0

    def __str__(self) -> str:
        methods = sum(len(section.methods) for section in self.saved.sections.values())
        return f"{self._path}, {methods} methods, written {self._saves} times"

    def save(self, min_methods: int, min_classes: int) -> None:
        with warning(f"the profile {self._path} is not saved"):
            seen = self._profiler.take(self._options.profile_boot_class_path, self._options.hot_startup_method_samples)
            new = _news(seen, self.saved)
            if len(new.methods) >= min_methods or len(new.classes) >= min_classes:
                storage.update(self._path, lambda file: self._merge(file, seen))
                self._saves += 1

    def _merge(self, file: BufferedReader, seen: Contents) -> bytes:
        data = formats.read_limited(file)
        is_known = data.startswith(native.MAGIC) and self.saved.sections and _stamp(self._path) == self._stamp
        try:
            old, format = (
                self.saved if is_known else formats.decode(data, self._path),
                formats.detect(data, self._path),
            )
        except ProfileDataError:
            if not any(data.startswith(magic) or magic.startswith(data) for magic in (native.MAGIC, art_common.MAGIC)):
                raise
            data = b""
        if not data:  # which would pass for text rules, and have every class parsed to match them
            old, format = Contents(), ProfileFormat.TIERUP

        old = self._profiler.still_true(old)
        self.saved = old.union(seen)
        if format is ProfileFormat.TEXT:  # someone may have written it, so its comments and patterns stay
            rules = text.write(Contents({LOOSE: _news(seen, old)}), Dropped())
            return data + b"\n" * (not data.endswith(b"\n")) + rules
        return Profile._of(self.saved, self._profiler.containers)._encode(format, Dropped())


def _stamp(path: str) -> tuple[int, int, int] | None:
    """Return what tells whether anyone has saved since, which spares parsing a large file again."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _news(seen: Contents, known: Contents) -> Section:
    """Return the classes that `known` lacks, and the methods that have gained a flag or have run in a new place."""
    methods = {name: data for section in known.sections.values() for name, data in section.methods.items()}
    classes = {name for section in known.sections.values() for name in section.classes}
    new, unknown = Section(), MethodData(0, NO_SITES)
    for section in seen.sections.values():
        new.classes |= section.classes - classes
        for name, (flags, sites) in section.methods.items():
            old = methods.get(name, unknown)
            if flags & ~old.flags or (old.sites and not old.sites.covers(sites)):
                new.methods[name] = MethodData(flags, NO_SITES)
    return new
