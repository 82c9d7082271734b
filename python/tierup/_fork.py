"""Python's hooks around a fork. The core stops each VM inside the fork itself, and repairs the child's."""

from __future__ import annotations

import _thread
import os

from . import _core
from ._errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ._vm import VM


def register(open_vms: Iterable[VM]) -> None:
    forking: dict[int, list[VM]] = {}  # by thread

    def before() -> None:
        vms = forking[_thread.get_ident()] = list(open_vms)
        threads = [name for vm in vms for name in _core.before_fork(vm._machine)]
        for vm in vms:
            if vm._saver:
                vm._saver.suspend()
        if threads:
            _warn(f"these Java threads do not run in the child of this fork: {', '.join(threads)}")

    def after() -> None:
        failures = []
        for vm in forking.pop(_thread.get_ident(), ()):
            try:
                _core.after_fork(vm._machine)
            except Error as error:
                vm._machine.close()
                failures.append(str(error))
            if vm._saver:
                vm._saver.resume()
        for failure in failures:
            _warn(failure)

    os.register_at_fork(before=before, after_in_parent=after, after_in_child=after)


def _warn(message: str) -> None:
    import warnings

    warnings.warn(message, RuntimeWarning, stacklevel=3)
