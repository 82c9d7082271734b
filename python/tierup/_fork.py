"""Python's hooks around a fork. The core stops each VM inside the fork itself, and repairs the child's."""

from __future__ import annotations

import _thread
import os

from . import _core
from ._errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ._saver import Saver

    OpenMachines = dict[_core.Machine, Saver | None]


def register(open_machines: Callable[[], OpenMachines]) -> None:
    """Have each fork take care of the machines that are open at the time, and of their savers."""
    forking: dict[int, OpenMachines] = {}  # by thread

    def before() -> None:
        machines = forking[_thread.get_ident()] = open_machines()
        threads = [name for machine in machines for name in _core.before_fork(machine)]
        for saver in filter(None, machines.values()):
            saver.suspend()
        if threads:
            _warn(f"these Java threads do not run in the child of this fork: {', '.join(threads)}")

    def after(*, is_child: bool) -> None:
        failures = []
        for machine, saver in forking.pop(_thread.get_ident(), {}).items():
            try:
                _core.after_fork(machine, is_child)
            except Error as error:
                machine.close()
                failures.append(str(error))
            if saver:
                saver.resume()
        for failure in failures:
            _warn(failure)

    os.register_at_fork(
        before=before, after_in_parent=lambda: after(is_child=False), after_in_child=lambda: after(is_child=True)
    )


def _warn(message: str) -> None:
    import warnings

    warnings.warn(message, RuntimeWarning, stacklevel=3)
