"""Keeps one profile file up to date while a VM runs."""

import os
import threading
import time
import weakref
from contextlib import suppress
from io import BufferedReader

from .._errors import ClosedError, ProfileDataError
from .._options import SaverOptions
from . import art_common, formats, native, storage, text
from .data import LOOSE, Contents, Dropped, MethodData, Section
from .formats import ProfileFormat
from .live import Profiler, warning
from .profile import Profile


class Saver:
    """Precompiles from a file, and merges what the VM sees into it: now and then if enough is new, and at `close`."""

    def __init__(self, profiler: Profiler, path: str, options: SaverOptions) -> None:
        self._profiler, self._path, self._options = profiler, os.path.abspath(path), options
        self._stamp = _stamp(self._path)  # of the file that `_saved` stands for
        self._saved = profiler.precompile_files([self._path])
        self._activity = self._saves = 0
        self._process = os.getpid()
        first = options.min_save_period_ms if options.min_first_save_ms is None else options.min_first_save_ms
        self._due = time.monotonic() + first / 1000
        self._running: list[tuple[threading.Thread, threading.Event]] = []
        self._is_closed = False
        self.resume()

    def __str__(self) -> str:
        methods = sum(len(section.methods) for section in self._saved.sections.values())
        return f"{self._path}, {methods} methods, written {self._saves} times"

    def resume(self) -> None:
        if self._is_active() and not self._running:
            stop = threading.Event()
            arguments = weakref.ref(self), stop
            thread = threading.Thread(target=_run, args=arguments, name="tierup-profile-saver", daemon=True)
            thread.start()
            self._running.append((thread, stop))

    def suspend(self) -> None:
        """End the thread, so that a fork finds none."""
        running, self._running = self._running, []
        for thread, stop in running:
            stop.set()
            if thread is not threading.current_thread():
                thread.join()

    def close(self) -> None:
        if self._is_active():
            self._is_closed = True
            self.suspend()
            self._save(min_methods=1, min_classes=1)

    def _is_active(self) -> bool:
        return not self._is_closed and os.getpid() == self._process  # the child of a fork has no saver

    def _wake_if_due(self) -> float:
        """Return the seconds until the next time."""
        if time.monotonic() >= self._due:
            self._wake()
            self._due = time.monotonic() + max(self._options.min_save_period_ms, 1) / 1000
        return self._due - time.monotonic()

    def _wake(self) -> None:
        options, activity = self._options, self._profiler.core.activity()
        needed = min(options.min_notification_before_wake, options.max_notification_before_wake)
        if options.save_without_jit_notifications or activity - self._activity >= needed:
            self._activity = activity
            self._save(options.min_methods_to_save, options.min_classes_to_save)

    def _save(self, min_methods: int, min_classes: int) -> None:
        with warning(f"the profile {self._path} is not saved"):
            seen = self._profiler.take(self._options.profile_boot_class_path, self._options.hot_startup_method_samples)
            new = _news(seen, self._saved)
            if len(new.methods) >= min_methods or len(new.classes) >= min_classes:
                storage.update(self._path, lambda file: self._merge(file, seen))
                self._saves += 1

    def _merge(self, file: BufferedReader, seen: Contents) -> bytes:
        data = formats.read_limited(file)
        is_known = data.startswith(native.MAGIC) and self._saved.sections and _stamp(self._path) == self._stamp
        try:
            old, format = (
                self._saved if is_known else formats.decode(data, self._path),
                formats.detect(data, self._path),
            )
        except ProfileDataError:
            if not any(data.startswith(magic) or magic.startswith(data) for magic in (native.MAGIC, art_common.MAGIC)):
                raise
            old, data = Contents(), b""
        if not data:
            format = ProfileFormat.TIERUP

        old = self._profiler.still_true(old)
        self._saved = old.union(seen)
        if format is ProfileFormat.TEXT:  # someone may have written it, so its comments and patterns stay
            rules = text.write(Contents({LOOSE: _news(seen, old)}), Dropped())
            return data + b"\n" * (not data.endswith(b"\n")) + rules
        return Profile._of(self._saved, self._profiler.containers)._encode(format, Dropped())


def _stamp(path: str) -> tuple[int, int, int] | None:
    """Return what tells whether anyone has saved since, which spares parsing a large file again."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _run(reference: "weakref.ref[Saver]", stop: threading.Event) -> None:
    """The saver is held only while it works, so that this thread keeps no forgotten VM alive."""
    delay = 0.0
    with suppress(ClosedError):
        while not stop.wait(min(delay, threading.TIMEOUT_MAX)) and (saver := reference()):
            delay = saver._wake_if_due()
            del saver


def _news(seen: Contents, known: Contents) -> Section:
    """Return the classes that `known` lacks, and the methods that have gained a flag or have run in a new place."""
    methods = {name: data for section in known.sections.values() for name, data in section.methods.items()}
    classes = {name for section in known.sections.values() for name in section.classes}
    new, unknown = Section(), MethodData(0, {})
    for section in seen.sections.values():
        new.classes |= section.classes - classes
        for name, (flags, sites) in section.methods.items():
            old = methods.get(name, unknown)
            if flags & ~old.flags or (old.sites and sites.keys() - old.sites.keys()):
                new.methods[name] = MethodData(flags, {})
    return new
