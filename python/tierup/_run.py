"""`tierup run`: starts a program, and ends as `java` would."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` builds enumerations, which takes a millisecond.
import _thread
import os
import sys

from . import _classpath, _launcher
from ._core import VERSION, Jit
from ._errors import ClosedError, Error, JavaException, JavaExit
from ._vm import VM

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ._launcher import Launch


class _LauncherVM(VM):
    _is_launcher = True

    def end_process(self, status: int) -> NoReturn:
        """Exit as `java` does, without waiting for a compilation or freeing what the system frees faster."""
        self._wind_down()
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status)


def main(arguments: list[str]) -> int:
    launch = _launcher.parse(arguments)
    if launch.show_help or launch.show_version:
        print(_launcher.USAGE.rstrip() if launch.show_help else f"tierup {VERSION} (Java 25)")
        return 0
    if launch.report or launch.stats:
        from ._outputs import check_writable

        check_writable(launch.report, launch.stats)
    if launch.report:
        __import__("tierup._report")  # a missing extra should not show only after the run
    properties = {"sun.java.command": " ".join((launch.main_class, *launch.args)), "sun.java.launcher": "SUN_STANDARD"}
    if launch.stack_size:
        _let_main_stack_grow(4 * launch.stack_size)
    with _LauncherVM(
        *launch.classpath,
        jit=launch.jit,
        max_heap=launch.max_heap,
        stack_size=launch.stack_size,
        properties=properties | dict(launch.properties),
        assertions=launch.asserts_by_default,
        profile=launch.profile,
        saver=launch.saver,
        stress=launch.stress,
        seed=launch.seed,
    ) as vm:
        _exit_on_signals(vm)
        _signal.signal(_signal.SIGQUIT, lambda *_: _dump(vm))
        if launch.log_jit:
            Jit(vm._machine).log_events()
        _scope_assertions(vm, launch)
        try:
            status = _run(vm, launch)
        finally:
            if launch.stats:
                _write_stats(vm, launch.stats)
            if launch.report:
                vm.report(launch.report)
        return vm.end_process(status)


def _declared_main_class(vm: VM, module: str) -> str:
    descriptor = vm.load_class("java.lang.ModuleLayer").boot().findModule(module).get().getDescriptor()
    if descriptor.mainClass().isEmpty():
        raise Error(f"the module {module} names no main class; give one as in -m {module}/a.b.Main")
    return str(descriptor.mainClass().get())


def _run(vm: VM, launch: Launch) -> int:
    main_class = launch.main_class or _declared_main_class(vm, dict(launch.properties)["jdk.module.main"])
    try:
        status = vm._machine.run_main(main_class.replace(".", "/"), launch.args, True)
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


def _exit_on_signals(vm: VM) -> None:
    """Have signals run the shutdown hooks. That takes a new thread, since a hook may wait for the main one."""

    def exit_java(status: int) -> None:
        from contextlib import suppress

        with suppress(JavaExit, ClosedError):
            vm.load_class("java.lang.System").exit(status)

    for number in _signal.SIGHUP, _signal.SIGINT, _signal.SIGTERM:
        if _signal.getsignal(number) != _signal.SIG_IGN:
            _signal.signal(number, lambda number, _: _thread.start_new_thread(exit_java, (128 + number,)))


def _dump(vm: VM) -> None:
    if not vm.closed:
        os.write(2, f"{vm.jit.dump()}\n".encode())


def _scope_assertions(vm: VM, launch: Launch) -> None:
    if not any(scope for scope, _ in launch.assertions):
        return
    loader = vm.load_class("java.lang.ClassLoader").getSystemClassLoader()
    for scope, enabled in launch.assertions:
        if scope.endswith("..."):
            loader.setPackageAssertionStatus(scope.removesuffix("...") or None, enabled)
        elif scope:
            loader.setClassAssertionStatus(scope, enabled)
        else:
            loader.setDefaultAssertionStatus(enabled)


def _write_stats(vm: VM, path: str) -> None:
    import json
    from dataclasses import asdict

    stats = {
        "jit": asdict(vm.jit.stats()),
        "code_cache": asdict(vm.code_cache.stats()),
        "heap": asdict(vm.heap_stats()),
    }
    with open(path, "w", encoding="utf-8") as file:
        print(json.dumps(stats, indent=2), file=file)
