"""The one VM of the process. Classes are kept in modules and in users' variables, so it is started only once."""

from typing import Any

from .._packages import Packages
from .._vm import VM


class JVMNotRunning(RuntimeError):
    """Java was needed before `startJVM` or after `shutdownJVM`."""


class JVMNotFoundException(ValueError):
    """Never raised, since tierup brings its class library along."""


class JVMNotSupportedException(ValueError):
    """Never raised, since tierup loads no other JVM."""


class Jvm(VM):
    """A VM with what this package remembers about it."""

    packages: Packages
    converts_strings: bool
    # By the names that they were asked for with.
    known_classes: dict[str, Any]

    def choose_dialect(self) -> None:
        self._machine.set_dialect(
            keeps_strings=not self.converts_strings, keeps_number_types=True, has_own_conversions=_has_own_conversions
        )


latest: Jvm | None = None
_has_own_conversions = False


def isJVMStarted() -> bool:
    return latest is not None and not latest.closed


def jvm() -> Jvm:
    if latest is None or latest.closed:
        raise JVMNotRunning("the JVM is not running; call startJVM first")
    return latest


def load(name: str) -> Any:
    """Return a class without initialising it."""
    vm = jvm()
    return vm.known_classes.get(name) or vm.known_classes.setdefault(name, vm.load_class(name))


def note_conversion() -> None:
    """From now on, have the core ask also about values that it can convert itself, which makes passing those slower."""
    global _has_own_conversions
    _has_own_conversions = True
    if isJVMStarted():
        jvm().choose_dialect()
