"""Importing this module lets `import` find Java's packages and classes, once the VM has started."""

from .._imports import Finder
from ._state import isJVMStarted, jvm

_finder = Finder(lambda: jvm().packages if isJVMStarted() else None)
_finder.install()


def registerDomain(mod: str, alias: str | None = None) -> None:
    """Let `import mod` give the Java package `alias`, whose own name a Python module may have. Others need no call."""
    _finder.aliases[mod] = alias or mod


def __getattr__(name: str) -> object:
    raise AttributeError(f"tierup.jpype does not have jpype.imports.{name}")
