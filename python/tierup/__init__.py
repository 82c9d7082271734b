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
    ProfileWarning,
)
from ._options import JitOptions, SaverOptions
from ._vm import VM

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._android import Android as Android
    from ._control import Call as Call
    from ._control import Handle as Handle
    from ._control import TraceEvent as TraceEvent
    from ._control import TraceKind as TraceKind
    from ._enums import Collection as Collection
    from ._enums import Tier as Tier
    from ._explore import UNKNOWN as UNKNOWN
    from ._explore import CallSite as CallSite
    from ._heap import HeapStats as HeapStats
    from ._jit import CodeCache as CodeCache
    from ._jit import Jit as Jit
    from ._jit.method_profile import BranchProfile as BranchProfile
    from ._jit.method_profile import CallProfile as CallProfile
    from ._jit.method_profile import MethodProfile as MethodProfile
    from ._jit.method_profile import SeenType as SeenType
    from ._jit.method_profile import SwitchProfile as SwitchProfile
    from ._jit.method_profile import TrapProfile as TrapProfile
    from ._jit.method_profile import TypeCheckProfile as TypeCheckProfile
    from ._jit.policy import CachePressure as CachePressure
    from ._jit.policy import CompileRequest as CompileRequest
    from ._jit.policy import EvictionCandidate as EvictionCandidate
    from ._jit.policy import InlineSite as InlineSite
    from ._jit.policy import Policy as Policy
    from ._jit.results import CodeCacheStats as CodeCacheStats
    from ._jit.results import CodeEntry as CodeEntry
    from ._jit.results import Event as Event
    from ._jit.results import EventKind as EventKind
    from ._jit.results import JitStats as JitStats
    from ._jit.results import Pause as Pause
    from ._method import Method as Method
    from ._profile import Profile as Profile
    from ._profile import ProfileCheck as ProfileCheck
    from ._profile import ProfileDiff as ProfileDiff
    from ._profile import ProfileFormat as ProfileFormat
    from ._proxies import JavaArray as JavaArray
    from ._proxies import JavaClass as JavaClass
    from ._proxies import JavaObject as JavaObject
    from ._samples import SampledMethod as SampledMethod
    from ._samples import Samples as Samples
    from ._sweep import plot_sweep as plot_sweep
    from ._sweep import sweep as sweep
    from ._to_python import to_python as to_python

# Each run of the command line imports this module, so what it may not need is imported on first use.
_LAZY = {
    "Android": "_android",
    "CallSite": "_explore",
    "UNKNOWN": "_explore",
    "Call": "_control",
    "Handle": "_control",
    "Collection": "_enums",
    "Tier": "_enums",
    "HeapStats": "_heap",
    "JavaArray": "_proxies",
    "JavaClass": "_proxies",
    "JavaObject": "_proxies",
    "Method": "_method",
    "Profile": "_profile",
    "ProfileCheck": "_profile",
    "ProfileDiff": "_profile",
    "ProfileFormat": "_profile",
    "SampledMethod": "_samples",
    "Samples": "_samples",
    "sweep": "_sweep",
    "plot_sweep": "_sweep",
    "to_python": "_to_python",
    "TraceEvent": "_control",
    "TraceKind": "_control",
    "CodeCache": "_jit",
    "Jit": "_jit",
    "BranchProfile": "_jit.method_profile",
    "CallProfile": "_jit.method_profile",
    "MethodProfile": "_jit.method_profile",
    "SeenType": "_jit.method_profile",
    "SwitchProfile": "_jit.method_profile",
    "TrapProfile": "_jit.method_profile",
    "TypeCheckProfile": "_jit.method_profile",
    "CachePressure": "_jit.policy",
    "CompileRequest": "_jit.policy",
    "EvictionCandidate": "_jit.policy",
    "InlineSite": "_jit.policy",
    "Policy": "_jit.policy",
    "CodeCacheStats": "_jit.results",
    "CodeEntry": "_jit.results",
    "Event": "_jit.results",
    "EventKind": "_jit.results",
    "JitStats": "_jit.results",
    "Pause": "_jit.results",
}

__all__ = [
    "VM",
    "BudgetExceeded",
    "ClosedError",
    "Error",
    "FormatError",
    "JavaException",
    "JavaExit",
    "JitOptions",
    "ProfileDataError",
    "ProfileError",
    "ProfileMismatchError",
    "ProfileVersionError",
    "ProfileWarning",
    "SaverOptions",
    "__version__",
]
__all__ += _LAZY


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'tierup' has no attribute {name!r}")
    return getattr(__import__(f"tierup.{_LAZY[name]}", fromlist=[name]), name)


def __dir__() -> list[str]:
    return __all__
