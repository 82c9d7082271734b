"""Starting and stopping the VM, and its class path."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

from .. import _classpath, _core, _launcher
from .._conversions import Conversions, Form, Rank
from .._errors import FormatError
from .._packages import Packages
from .._proxies import JavaClass
from .._vm import _java_home
from . import _classes, _conversions, _implements, _state
from ._state import isJVMStarted, jvm, load

F = TypeVar("F", bound=Callable[[], object])
StrPath = str | os.PathLike[str]

_CLASS_PATH_FLAG = "-Djava.class.path="

_added_paths: list[str] = []
_on_start: list[Callable[[], object]] = []


class _Jvm(_state.Jvm):
    """Answers the core's questions as JPype would."""

    def _build_class(self, java_class: _core.Class) -> JavaClass:
        is_peer = java_class.name.startswith(_implements.PEER_CLASS)
        adoption = {"_holder": _core.Object, "_adopt": classmethod(_implements.adopt)}
        return _classes.build(java_class, adoption if is_peer else {})

    def _forms_of(self, value: object) -> Iterator[Form]:
        if isinstance(value, _classes.Null):
            yield Form(value.java_class, Rank.OWN, lambda _: None)
        yield from _implements.forms_of(value)
        yield from _conversions.forms_of(value)
        yield from super()._forms_of(value)
        if isinstance(value, datetime) and value.utcoffset() is None:
            yield Form(load("java.time.Instant")._java_class, Rank.EQUIVALENT, self._part(Conversions).instant)


def _usable(paths: Iterable[StrPath]) -> Iterator[str]:
    """Yield the entries that classes can come from. Java passes over the others."""
    for path in (part for given in paths for part in os.fspath(given).split(os.pathsep) if part):
        try:
            entries = list(_classpath.expand([path]))
        except OSError:
            continue
        for entry in entries:
            try:
                _classpath.open_entry(entry)
            except (OSError, FormatError):
                continue
            yield entry


def _is_recognized(flag: str) -> bool:
    try:
        _launcher.parse_flags([flag], _launcher.Launch())
    except ValueError:
        return False
    return True


def startJVM(
    *jvmargs: StrPath,
    jvmpath: StrPath | None = None,
    classpath: StrPath | Iterable[StrPath] | None = None,
    ignoreUnrecognized: bool = False,
    convertStrings: bool = False,
    interrupt: bool = True,
    minimum_version: str | None = None,
) -> None:
    """Start the VM with the options of `java`. The path of a JVM, as `jvmpath` or as the first argument, is not used.

    Ctrl-C raises `KeyboardInterrupt` whatever `interrupt` says.
    """
    if isJVMStarted():
        raise OSError("JVM is already started")
    if _state.latest is not None:
        raise OSError("the JVM has been shut down, and cannot be started again")
    flags = [os.fspath(argument) for argument in jvmargs if argument is not None]
    if flags and not flags[0].startswith("-"):
        if jvmpath is not None:
            raise TypeError("the JVM's path is given twice")
        del flags[0]
    in_flags = [flag.removeprefix(_CLASS_PATH_FLAG) for flag in flags if flag.startswith(_CLASS_PATH_FLAG)]
    if in_flags and classpath is not None:
        raise TypeError("the class path is given twice")
    flags = [flag for flag in flags if not flag.startswith(_CLASS_PATH_FLAG)]
    if classpath is None:
        classpath = in_flags[-1] if in_flags else getClassPath()
    paths = [classpath] if isinstance(classpath, str | os.PathLike) else classpath

    entries = dict.fromkeys(_usable([*paths, *_added_paths]))
    vm = _Jvm(*entries, flags=list(filter(_is_recognized, flags)) if ignoreUnrecognized else flags)
    vm.packages = Packages(vm._machine, lambda: vm.classpath)
    vm.converts_strings = bool(convertStrings)
    vm.known_classes = {}
    vm.choose_dialect()
    _state.latest = vm
    if minimum_version and getJVMVersion() < tuple(map(int, minimum_version.split("."))):
        vm.close()
        raise RuntimeError(f"tierup has the class library of Java 25, and not of {minimum_version}")
    for function in _on_start:
        function()


def shutdownJVM() -> None:
    """Run the shutdown hooks, and stop all of Java's threads."""
    jvm().close()


def onJVMStart(function: F) -> F:
    """Call a function once the VM has started, which may be now."""
    if isJVMStarted():
        function()
    else:
        _on_start.append(function)
    return function


def getDefaultJVMPath() -> str:
    """Return where the class library's own JVM would be. It is never loaded."""
    return os.path.join(_java_home(None), "lib", "server", "libjvm.so")


def getJVMVersion() -> tuple[int, ...]:
    return tuple(map(int, load("java.lang.Runtime").version().version())) if isJVMStarted() else (0, 0, 0)


def addClassPath(path: StrPath) -> None:
    """Add a directory, a JAR or `dir/*`, even to a running VM. A relative path starts at the caller's file."""
    caller = sys._getframe(1).f_globals.get("__file__", "")
    absolute = os.path.abspath(os.path.join(os.path.dirname(caller), path))
    _added_paths.append(absolute)
    if isJVMStarted():
        jvm().add_classpath(*(entry for entry in _usable([absolute]) if entry not in jvm().classpath))


def getClassPath(env: bool = True) -> str:
    """Return what `addClassPath` has added, and with `env` what `$CLASSPATH` has."""
    inherited = os.environ.get("CLASSPATH", "") if env else ""
    expanded = (entry for path in _added_paths for entry in (_usable([path]) if path.endswith("*") else [path]))
    return os.pathsep.join(filter(None, [*expanded, inherited]))


def isThreadAttachedToJVM() -> bool:
    """Any thread can call a running VM."""
    return isJVMStarted()


def attachThreadToJVM() -> None:
    """A thread joins the VM at its first call, so this only checks that there is one."""
    jvm()


def detachThreadFromJVM() -> None:
    """A thread leaves the VM as it ends, so nothing needs to be done."""


@contextmanager
def synchronized(obj: Any) -> Iterator[None]:
    """Hold a Java object's monitor during a `with` block."""
    monitor = obj.class_ if isinstance(obj, JavaClass) else obj
    _core.enter_monitor(monitor)
    try:
        yield
    finally:
        _core.exit_monitor(monitor)
