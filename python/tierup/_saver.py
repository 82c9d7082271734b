"""When a VM's profile is saved. `_profile.writer` does the work, and is imported only if there is any."""

from __future__ import annotations

import _thread
import os
import time
from _weakref import ref

from . import _core
from ._errors import ClosedError, JavaExit, ProfileWarning

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ._options import SaverOptions
    from ._profile.live import Profiler
    from ._profile.writer import Writer


class Saver:
    """Precompiles from a file, and merges what the VM sees into it: now and then if enough is new, and at `close`.

    The machine code goes with it, into the directory `cache`. `profiler` returns the VM's, and is called only when
    there is work for it. `in_background` lets the program begin before the file has been read.
    """

    def __init__(
        self,
        machine: _core.Machine,
        profiler: Callable[[], Profiler],
        path: str,
        reader: _core.ProfileReader,
        options: SaverOptions,
        *,
        cache: str | None,
        in_background: bool,
    ) -> None:
        self._profiler = profiler
        self._path = os.path.abspath(path)
        self._options = options
        self._core = _core.Profiles(machine)
        self._writer: Writer | None = None
        self._file: _core.ProfileFile | None = None
        self._reader: _core.ProfileReader | None = reader
        self._in_background = in_background
        self._image = _core.Image(machine, os.path.abspath(cache), os.path.realpath(path)) if cache else None
        if not os.path.exists(self._path):
            _warn_if_unwritable(self._path)
        if not in_background:
            self._precompile()
        self._activity = 0
        self._process: int | None = os.getpid()
        first = options.min_save_period_ms if options.min_first_save_ms is None else options.min_first_save_ms
        self._due = time.monotonic() + first / 1000
        self._threads: list[_Thread] = []
        self.resume()

    def __str__(self) -> str:
        return str(self._writer or f"{self._path}, written 0 times")

    def _precompile(self) -> None:
        """Wait until the file has been read, and start from it."""
        reader, self._reader = self._reader, None
        if not reader:
            return
        self._file = reader.finish()
        if self._file:
            self._core.precompile_file(self._file, self._in_background)
        elif os.path.exists(self._path):
            if self._image:
                self._image.doubt_profile()
            self._open(precompile=True)

    def include_file(self) -> None:
        """Make what the core precompiled from part of the VM's profile."""
        if self._file:
            self._open()

    def _open(self, *, precompile: bool = False) -> Writer:
        if not self._writer:
            from ._profile.writer import Writer

            profiler = self._profiler()
            self._writer = Writer(profiler, self._path, self._options)
            if precompile or self._file:
                profiler.give(self._writer.saved, precompile=precompile)
        return self._writer

    def resume(self) -> None:
        if self._process == os.getpid() and not self._threads:  # the child of a fork has no saver
            self._threads.append(_Thread(self))

    def suspend(self) -> None:
        """End the thread, so that a fork finds none."""
        threads, self._threads = self._threads, []
        for thread in threads:
            thread.stop()

    def close(self) -> None:
        if self._process == os.getpid():
            self._process = None
            self.suspend()
            self._save(min_methods=1, min_classes=1)

    def wake_if_due(self) -> float:
        """Return the seconds until the next time."""
        self._precompile()
        if time.monotonic() >= self._due:
            options, activity = self._options, self._core.activity()
            needed = min(options.min_notification_before_wake, options.max_notification_before_wake)
            if options.save_without_jit_notifications or activity - self._activity >= needed:
                self._activity = activity
                self._save(options.min_methods_to_save, options.min_classes_to_save)
            self._due = time.monotonic() + max(options.min_save_period_ms, 1) / 1000
        return max(self._due - time.monotonic(), 0)

    def _save(self, min_methods: int, min_classes: int) -> None:
        library, samples = self._options.profile_boot_class_path, self._options.hot_startup_method_samples
        if not self._file or self._core.has_news(self._file, library, samples):
            self._open().save(min_methods, min_classes)
        if self._image:
            self._image.save()


def _warn_if_unwritable(path: str) -> None:
    """Say at the start that a new profile has nowhere to go. One that exists may be meant only for reading."""
    if not os.access(os.path.dirname(os.path.realpath(path)), os.W_OK):
        import warnings

        message = f"the profile {path} cannot be saved: its directory is missing or not writable"
        warnings.warn(message, ProfileWarning, stacklevel=4)


class _Thread:
    """Wakes a saver. It holds that only while it works, and so keeps no forgotten VM alive."""

    def __init__(self, saver: Saver) -> None:
        self._stop, self._stopped = _thread.allocate_lock(), _thread.allocate_lock()
        self._stop.acquire()
        self._stopped.acquire()
        self._id = _thread.start_new_thread(self._run, (ref(saver),))

    def stop(self) -> None:
        self._stop.release()
        if self._id != _thread.get_ident():
            self._stopped.acquire()

    def _run(self, reference: ref[Saver]) -> None:
        try:
            while saver := reference():
                delay = saver.wake_if_due()
                del saver
                if self._stop.acquire(timeout=min(delay, _thread.TIMEOUT_MAX)):
                    return
        except (ClosedError, JavaExit):
            return
        finally:
            self._stopped.release()
