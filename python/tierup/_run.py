"""`tierup run`: starts a program, and ends as `java` would.

The main thread runs `main`, and may be stuck in a system call or in C for good. So a second thread takes the signals,
and ends the process if Java halts and the main thread does not come back.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` builds enumerations, which takes a millisecond.
import _thread
import os
import sys
import time

from . import _classpath, _core, _launcher, _obey
from ._errors import ClosedError, Error, JavaException, JavaExit
from ._vm import VM

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ._launch import Launch
    from ._samples import Samples

_VERSION = f"tierup {_core.VERSION} (Java 25)"
_ENDING_SIGNALS = (_signal.SIGHUP, _signal.SIGINT, _signal.SIGTERM)
# How long the main thread has to unwind after a halt.
_UNWINDING_SECONDS = 0.1


class _LauncherVM(VM):
    _is_launcher = True
    _launch: Launch
    samples: Samples | None = None

    def __init__(self, launch: Launch, java_home: str | None) -> None:
        self._launch = launch
        self._ending = _thread.allocate_lock()
        command = " ".join((launch.target, *launch.args))
        properties = {"sun.java.command": command, "sun.java.launcher": "SUN_STANDARD"}
        super().__init__(properties=properties, java_home=java_home)

    def begin_ending(self) -> None:
        """Write what was asked for at exit. Only the first thread to call this returns."""
        self._ending.acquire()
        _obey.at_end(self, self._launch, self.samples)

    def end_process(self, status: int) -> NoReturn:
        """Exit as `java` does, without waiting for a compilation or freeing what the system frees faster."""
        if self._saver:
            import gc

            gc.disable()  # saving a large profile makes so many objects that collecting would double its time
        self._wind_down()
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status)


def main(arguments: list[str], java_home: str | None = None) -> int:
    """With `java_home`, this is that folder's `bin/java`."""
    launch = _launcher.parse(arguments)
    for line in launch.notices:
        print(line, file=sys.stderr)
    if launch.show_help or launch.show_version:
        return _inform(launch, java_home)
    if launch.starts_with_version and not java_home:
        print(_VERSION, file=sys.stderr)
    _obey.before_boot(launch)
    if launch.stack_size:
        _let_main_stack_grow(4 * launch.stack_size)
    _fill_standard_descriptors()
    _restore_locale_variable()
    try:
        vm = _LauncherVM(launch, java_home)
    except JavaExit as ending:  # by an agent
        return ending.status
    with vm:
        if launch.starts_with_version and java_home:
            _print_version_as_java(vm, launch)
        _watch_for_the_end(vm, takes_signals=not launch.leaves_signals)
        vm.samples = _obey.after_boot(vm, launch)
        try:
            status = _run(vm, launch)
        finally:
            vm.begin_ending()
        return vm.end_process(status)


def _inform(launch: Launch, java_home: str | None) -> int:
    from ._usage import USAGE

    answers_as_java = java_home is not None and not launch.show_help
    if launch.show_settings or answers_as_java:
        # Scripts put an option before `-version` to learn whether a VM starts with it.
        with _LauncherVM(launch, java_home) as vm:
            _obey.show_settings(vm, launch)
            if answers_as_java:
                _print_version_as_java(vm, launch)
                return 0
    print(USAGE.rstrip() if launch.show_help else _VERSION)
    return 0


def _print_version_as_java(vm: VM, launch: Launch) -> None:
    """Tools parse the first line, and some look for "64-Bit" in the last."""
    system = vm.load_class("java.lang.System")
    keys = "version", "version.date", "runtime.name", "runtime.version"
    version, date, runtime, build = (system.getProperty(f"java.{key}") for key in keys)
    lines = [
        f"openjdk {version} {date}" if launch.has_gnu_version else f'openjdk version "{version}" {date}',
        f"{runtime} (build {build})",
        f"tierup 64-Bit VM (build {_core.VERSION}, {'mixed' if launch.jit.enabled else 'interpreted'} mode)",
    ]
    print(*lines, sep="\n", file=sys.stdout if launch.has_gnu_version else sys.stderr, flush=True)


def _fill_standard_descriptors() -> None:
    """Keep Java from taking whatever is opened next for a standard stream that the process was started without."""
    for stream in sys.__stdin__, sys.__stdout__, sys.__stderr__:
        if stream is None:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)


def _restore_locale_variable() -> None:
    """Python sets `LC_CTYPE` when it starts without a locale, which neither Java nor its children should see."""
    if os.environ.get("LC_CTYPE") != "C.UTF-8" or not os.path.exists("/proc/self/environ"):
        return
    with open("/proc/self/environ", "rb") as file:
        at_start = [entry for entry in file.read().split(b"\0") if entry.startswith(b"LC_CTYPE=")]
    if at_start:
        os.environb[b"LC_CTYPE"] = at_start[0].partition(b"=")[2]
    else:
        del os.environ["LC_CTYPE"]


def _declared_main_class(vm: VM, module: str) -> str:
    descriptor = vm.load_class("java.lang.ModuleLayer").boot().findModule(module).get().getDescriptor()
    if descriptor.mainClass().isEmpty():
        raise Error(f"the module {module} names no main class; give one as in -m {module}/a.b.Main")
    return str(descriptor.mainClass().get())


def _run(vm: VM, launch: Launch) -> int:
    main_class = launch.main_class or _declared_main_class(vm, dict(launch.given_properties)["jdk.module.main"])
    try:
        status = _core.run_main(vm._machine, main_class.replace(".", "/"), launch.args, True)
        vm._machine.shut_down()
    except (JavaExit, ClosedError):
        return vm._machine.exit_status or 0
    except JavaException as error:
        if error.class_name != "java.lang.ClassNotFoundException":
            raise Error(f"cannot load the main class {main_class}: {error}") from None
        for entry in vm.classpath:
            _classpath.open_entry(entry)
        absent = "".join(f"; {entry} does not exist" for entry in launch.missing_classpath)
        where = os.pathsep.join(launch.classpath) or "an empty class path"
        raise Error(f"cannot find the main class {main_class} in {where}{absent}") from None
    return status


def _let_main_stack_grow(size: int) -> None:
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    if soft != resource.RLIM_INFINITY and soft < size:
        resource.setrlimit(resource.RLIMIT_STACK, (size if hard == resource.RLIM_INFINITY else min(size, hard), hard))


def _watch_for_the_end(vm: _LauncherVM, *, takes_signals: bool) -> None:
    """Start the second thread. Its pipe gets each signal's number, and a zero when Java halts."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    _core.notify_of_halt(vm._machine, writing)
    _signal.set_wakeup_fd(writing)
    _thread.start_new_thread(_watch, (vm, reading))
    for number in _ENDING_SIGNALS:
        if _signal.getsignal(number) != _signal.SIG_IGN:
            _signal.signal(number, (lambda *_: None) if takes_signals else _signal.SIG_DFL)
            _signal.siginterrupt(number, False)
    if takes_signals:
        _signal.signal(_signal.SIGQUIT, lambda *_: None)
        _signal.siginterrupt(_signal.SIGQUIT, False)


def _watch(vm: _LauncherVM, pipe: int) -> None:
    status = _await_halt(vm, pipe)
    time.sleep(_UNWINDING_SECONDS)
    try:
        vm.begin_ending()
        vm.end_process(status)
    except (Error, OSError) as error:
        print(f"tierup: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(1)


def _await_halt(vm: VM, pipe: int) -> int:
    while number := os.read(pipe, 1)[0]:
        try:
            if number in _ENDING_SIGNALS:
                _core.deliver_signal(vm._machine, number)
            elif number == _signal.SIGQUIT:
                _dump(vm)
        except (JavaExit, ClosedError):
            continue
        except (JavaException, MemoryError, OSError):
            return 128 + number  # there is no heap or thread for the handler
    return vm._machine.exit_status or 0


def _dump(vm: VM) -> None:
    text = f"Full thread dump of {_VERSION}:\n\n{_core.dump_threads(vm._machine)}{vm.jit.dump()}\n"
    try:
        with open(2, "wb", closefd=False) as standard_error:
            standard_error.write(text.encode(errors="backslashreplace"))
    except OSError:
        return  # a dump that nobody can read is no reason to end the program
