"""`JPackage`, which reaches classes by attributes alone."""

from .._imports import JavaPackage
from ._state import jvm


class JPackage(JavaPackage):
    """The Java package `name`. It can be made before the VM has started."""

    def __init__(self, name: str, strict: bool = False) -> None:
        super().__init__(str(name), lambda: jvm().packages)

    def _subpackage(self, name: str) -> JavaPackage:
        return JPackage(name)


java = JPackage("java")
javax = JPackage("javax")
