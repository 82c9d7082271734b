"""Starts the Java agents that a command line, or a `VM`'s flags, name."""

from __future__ import annotations

import errno
import os

from . import _core
from ._errors import Error, JavaException

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._launch import Agent


def start_agents(machine: _core.Machine, agents: tuple[Agent, ...]) -> None:
    """Run each agent's entry point in turn. No class of the program may have been loaded, or they would miss it."""
    for agent in agents:
        if not os.path.exists(agent.jar):
            raise FileNotFoundError(errno.ENOENT, "no such agent", agent.jar)
        try:
            _core.start_agent(machine, agent.jar, agent.options, agent.is_main_jar)
        except JavaException as error:
            raise Error(f"cannot start the agent in {agent.jar}: {_describe(error)}") from error


def _describe(error: JavaException) -> str:
    """Where the agent's own code threw, only the stack trace says what went wrong."""
    if error.class_name == "java.lang.reflect.InvocationTargetException" and isinstance(error.__cause__, JavaException):
        return error.__cause__.stack_trace.rstrip()
    return str(error.message if error.class_name == "java.io.IOException" else error)
