"""The options that act on a VM once it has booted, or as it ends. `tierup run` and `VM(flags=...)` share them."""

from __future__ import annotations

from . import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    from ._heap import HeapStats
    from ._jit import CodeCache, Jit
    from ._launch import Launch
    from ._method import Method
    from ._samples import Samples

    class Booted(Protocol):
        """What is needed here of a `VM`, whose module imports this one."""

        _machine: _core.Machine

        @property
        def jit(self) -> Jit: ...
        @property
        def code_cache(self) -> CodeCache: ...
        def heap_stats(self) -> HeapStats: ...
        def load_class(self, name: str) -> Any: ...
        def method(self, name: str) -> Method: ...
        def report(self, path: str) -> object: ...
        def sample(self) -> Samples: ...


def before_boot(launch: Launch) -> None:
    """Raise now what writing the outputs would raise after the run."""
    if launch.report or launch.stats or launch.sample:
        from ._outputs import check_writable

        check_writable(launch.report, launch.stats, launch.sample)
    if launch.report:
        __import__("tierup._report")  # its extra may be missing


def after_boot(vm: Booted, launch: Launch) -> Samples | None:
    """Act on the options that need a VM. Return the samples, if they were asked for."""
    if launch.log_jit:
        _core.Jit(vm._machine).log_events()
    show_settings(vm, launch)
    _scope_assertions(vm, launch)
    _apply_manifest(vm, dict(launch.manifest))
    return vm.sample() if launch.sample else None


def at_end(vm: Booted, launch: Launch, samples: Samples | None) -> None:
    """Write the outputs."""
    if samples and launch.sample:
        samples.remove()
        samples.save(launch.sample)
    if launch.stats:
        _write_stats(vm, launch.stats)
    if launch.report:
        vm.report(launch.report)


def show_settings(vm: Booted, launch: Launch) -> None:
    if launch.show_settings:
        show = vm.method("sun.launcher.LauncherHelper.showSettings")
        show(True, launch.show_settings, 0, launch.max_heap or 0, launch.stack_size or 0)


def _scope_assertions(vm: Booted, launch: Launch) -> None:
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


def _apply_manifest(vm: Booted, manifest: dict[str, str]) -> None:
    """Unlike a flag, a manifest may name packages that are not there, since it serves many releases of Java."""
    for attribute in "add-exports", "add-opens":
        if attribute in manifest:
            vm.method("sun.launcher.LauncherHelper.addExportsOrOpens")(manifest[attribute], attribute == "add-opens")
    if "enable-native-access" in manifest:
        vm.method("jdk.internal.module.Modules.addEnableNativeAccessToAllUnnamed")()


def _write_stats(vm: Booted, path: str) -> None:
    import json
    from dataclasses import asdict

    stats = {
        "jit": asdict(vm.jit.stats()),
        "code_cache": asdict(vm.code_cache.stats()),
        "heap": asdict(vm.heap_stats()),
    }
    with open(path, "w", encoding="utf-8") as file:
        print(json.dumps(stats, indent=2), file=file)
