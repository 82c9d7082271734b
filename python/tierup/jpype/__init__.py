"""JPype's API on tierup. After `install()`, `import jpype` gives this package.

It is one `VM` for the process, whose classes have JPype's protocols and whose values keep their Java types.
"""

from ._alias import install
from ._classes import JClass, JImplementationFor, JInterface, JOverride
from ._conversions import JConversion
from ._implements import JImplements, JProxy
from ._jvm import (
    addClassPath,
    attachThreadToJVM,
    detachThreadFromJVM,
    getClassPath,
    getDefaultJVMPath,
    getJVMVersion,
    isThreadAttachedToJVM,
    onJVMStart,
    shutdownJVM,
    startJVM,
    synchronized,
)
from ._packages import JPackage, java, javax
from ._primitives import JBoolean, JByte, JChar, JDouble, JFloat, JInt, JLong, JShort
from ._protocols import JException
from ._references import JArray, JObject, JString
from ._state import JVMNotFoundException, JVMNotRunning, JVMNotSupportedException, isJVMStarted

# The release whose documented behaviour this follows. Packages compare it.
__version__ = "1.6.0"
__version_info__ = tuple(__version__.split("."))

__all__ = [
    "JArray",
    "JBoolean",
    "JByte",
    "JChar",
    "JClass",
    "JConversion",
    "JDouble",
    "JException",
    "JFloat",
    "JImplementationFor",
    "JImplements",
    "JInt",
    "JInterface",
    "JLong",
    "JObject",
    "JOverride",
    "JPackage",
    "JProxy",
    "JShort",
    "JString",
    "JVMNotFoundException",
    "JVMNotRunning",
    "JVMNotSupportedException",
    "addClassPath",
    "attachThreadToJVM",
    "detachThreadFromJVM",
    "getClassPath",
    "getDefaultJVMPath",
    "getJVMVersion",
    "install",
    "isJVMStarted",
    "isThreadAttachedToJVM",
    "java",
    "javax",
    "onJVMStart",
    "shutdownJVM",
    "startJVM",
    "synchronized",
]


def __getattr__(name: str) -> object:
    # JPype's programs use these without importing them.
    if name in ("nio", "types"):
        return __import__(f"{__name__}.{name}", fromlist=["*"])
    raise AttributeError(f"tierup.jpype does not have jpype.{name}")
