"""A VM for JVM class files and Android DEX, with a JIT that Python can see and steer."""

from ._core import VERSION as __version__
from ._errors import (
    BudgetExceeded,
    ClosedError,
    Error,
    FormatError,
    JavaException,
    JavaExit,
    ProfileDataError,
    ProfileError,
    ProfileMismatchError,
    ProfileVersionError,
)
from ._options import Collection, JitOptions, SaverOptions, Tier
from ._vm import VM

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._heap import HeapStats as HeapStats
    from ._method import Method as Method
    from ._proxies import JavaArray as JavaArray
    from ._proxies import JavaClass as JavaClass
    from ._proxies import JavaObject as JavaObject

# Each run of the command line imports this module, so what it may not need is imported on first use.
_LAZY = {
    "HeapStats": "_heap",
    "JavaArray": "_proxies",
    "JavaClass": "_proxies",
    "JavaObject": "_proxies",
    "Method": "_method",
}

__all__ = [
    "VM",
    "BudgetExceeded",
    "ClosedError",
    "Collection",
    "Error",
    "FormatError",
    "JavaException",
    "JavaExit",
    "JitOptions",
    "ProfileDataError",
    "ProfileError",
    "ProfileMismatchError",
    "ProfileVersionError",
    "SaverOptions",
    "Tier",
    "__version__",
]
__all__ += _LAZY


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'tierup' has no attribute {name!r}")
    return getattr(__import__(f"tierup.{_LAZY[name]}", fromlist=[name]), name)


def __dir__() -> list[str]:
    return __all__
