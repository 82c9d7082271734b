"""The JIT's options and their normalisation, which follows ART's.

An instance remembers what was given apart from what was derived, so a changed or unpickled copy derives afresh.
The defaults are the core's. It receives only normalised values and checks nothing again.
"""

from __future__ import annotations

from ._core import JIT_DEFAULTS
from ._frozen import Frozen
from ._sizes import GB, KB, format_size, parse_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from ._enums import Collection, Tier


_COUNTER_MAX = 65_535
_CAPACITY_UNIT = 8 * KB  # one page of code and one of data

STRESS_MODES = ("gc", "deopt", "code-cache", "verify")

# Unless they are given, these follow from other options.
_DERIVED = ("profiling", "osr_threshold", "priority_thread_weight", "invoke_transition_weight")
_DEFAULTS = {name: value for name, value in JIT_DEFAULTS.items() if name not in _DERIVED} | {"dump_on_close": False}
_ART_DEFAULTS = _DEFAULTS | {
    "warmup_threshold": 5120,
    "baseline_threshold": 0,
    "compile_threshold": 10_240,
    "lean_backlog": 0,
    "sample_batch": 512,
    "initial_capacity": 64 * KB,
    "thread_priority": 9,
}


def _member(option: str, enumeration: str) -> Any:
    """Return a property that shows an option, which is kept as a string, as a member of an enumeration."""

    def get(options: JitOptions) -> object:
        from . import _enums

        return getattr(_enums, enumeration)(vars(options)[option])

    return property(get)


class JitOptions(Frozen):
    """When the JIT profiles and compiles, and how its code cache behaves. Attributes hold normalised values.

    An option left as `None` takes its default, or is derived from the others.
    """

    enabled: bool
    """Compile at all."""
    profiling: bool
    """Gather method profiles. Follows `enabled` unless given."""
    warmup_threshold: int
    """The hotness at which a method gets a profile. 0 profiles from the first call."""
    baseline_threshold: int
    """The hotness at which a method gets baseline code, which goes on counting and profiling. 0 skips that tier."""
    compile_threshold: int
    """The hotness at which a method is compiled. 0 compiles it, synchronously, at its first call."""
    osr_threshold: int
    """The hotness at which a running loop is compiled. Twice `compile_threshold` unless given."""
    lean_backlog: int
    """With this many hot methods waiting, each first gets code that inlines next to nothing. 0 is never."""
    sample_batch: int
    """Thresholds are tested once per this many samples, and rounded up to a multiple of it."""
    priority_thread_weight: int
    """What a sample counts for on a priority thread."""
    invoke_transition_weight: int
    """What a call between interpreted and compiled code counts for, on the interpreted side."""
    inline_cache_size: int
    """How many classes a profile keeps for each call and type check, from 1 to 8."""
    initial_capacity: int
    """The code cache's first capacity in bytes, half code and half data."""
    max_capacity: int
    """The capacity past which the code cache does not grow."""
    collection: Collection = _member("collection", "Collection")
    """The code cache's collection policy. `perf_map` turns it off, so that an address names one method."""
    background: bool
    """Compile on the pool's threads. Without it, a single-threaded program gives the same events on every run."""
    threads: int
    """The most compiler threads. By default there is one for every two processors, up to four."""
    thread_priority: int
    """The compiler threads' nice value."""
    max_tier: Tier = _member("max_tier", "Tier")
    """The tier at which hot methods are compiled."""
    only: tuple[str, ...]
    """Glob patterns over `a.B.m`. If there are any, other methods are neither profiled nor compiled."""
    exclude: tuple[str, ...]
    """Glob patterns over `a.B.m`, for methods that are neither profiled nor compiled."""
    disabled_passes: tuple[str, ...]
    """Optimisation passes to leave out."""
    perf_map: bool
    """Write `/tmp/perf-PID.map`, from which `perf` names compiled code."""
    debug_info: bool
    """Tell gdb and `perf` about compiled code and loaded classes. Code is then writable, for gdb's breakpoints."""
    dump_on_close: bool
    """Print `vm.jit.dump()` when the VM closes."""

    def __init__(
        self,
        *,
        enabled: bool | None = None,
        profiling: bool | None = None,
        warmup_threshold: int | None = None,
        baseline_threshold: int | None = None,
        compile_threshold: int | None = None,
        osr_threshold: int | None = None,
        lean_backlog: int | None = None,
        sample_batch: int | None = None,
        priority_thread_weight: int | None = None,
        invoke_transition_weight: int | None = None,
        inline_cache_size: int | None = None,
        initial_capacity: int | str | None = None,
        max_capacity: int | str | None = None,
        collection: str | None = None,
        background: bool | None = None,
        threads: int | None = None,
        thread_priority: int | None = None,
        max_tier: str | None = None,
        only: Iterable[str] | None = None,
        exclude: Iterable[str] | None = None,
        disabled_passes: Iterable[str] | None = None,
        perf_map: bool | None = None,
        debug_info: bool | None = None,
        dump_on_close: bool | None = None,
    ) -> None:
        arguments = locals()
        self.__setstate__((False, {name: arguments[name] for name in JitOptions.__annotations__}))

    @classmethod
    def art(cls, **changes: Any) -> JitOptions:
        """Return options that start from the defaults of Android's runtime."""
        return cls._derive(True, changes)

    def replace(self, **changes: Any) -> JitOptions:
        """Return a changed copy. Options that were never given are derived again; `None` forgets a given one."""
        art, given = self.__getstate__()
        return self._derive(art, given | changes)

    @classmethod
    def _derive(cls, art: bool, given: dict[str, Any]) -> JitOptions:
        options = cls.__new__(cls)
        options.__setstate__((art, given))
        return options

    def __getstate__(self) -> tuple[bool, dict[str, Any]]:
        return self.__dict__["_art"], self.__dict__["_given"]

    def __setstate__(self, state: tuple[bool, dict[str, Any]]) -> None:
        art, given = state
        for name in given.keys() - JitOptions.__annotations__.keys():
            raise ValueError(f"{name} is no JIT option; the options are {', '.join(JitOptions.__annotations__)}")
        given = {name: _checked(name, value) for name, value in given.items() if value is not None}
        self.__dict__.update(_normalise(given, _ART_DEFAULTS if art else _DEFAULTS), _art=art, _given=given)

    def __repr__(self) -> str:
        art, given = self.__getstate__()
        fields = ", ".join(f"{name}={v!r}" for name, v in given.items())
        return f"JitOptions{'.art' if art else ''}({fields})"


class OptionsInForce:
    """The options that one VM's JIT has now. The VM shares this with `vm.jit`, which assigns others."""

    def __init__(self, options: JitOptions) -> None:
        self.options = options


def _checked(name: str, value: Any) -> object:
    """Return one given option in its own type, judged apart from the others."""
    match name:
        case "warmup_threshold" | "baseline_threshold" | "compile_threshold" | "osr_threshold":
            return _integer(name, value, 0)
        case "priority_thread_weight" | "invoke_transition_weight":
            return _integer(name, value, 1)
        case "lean_backlog":
            return _integer(name, value, 0, _COUNTER_MAX)
        case "sample_batch":
            return _integer(name, value, 1, _COUNTER_MAX // 2)
        case "inline_cache_size":
            return _integer(name, value, 1, 8)
        case "threads":
            return _integer(name, value, 1, 64)
        case "thread_priority":
            return _integer(name, value, -20, 19)
        case "initial_capacity" | "max_capacity":
            return _capacity(name, value)
        case "collection":
            return _choice(name, value, ["flush", "aging", "off"])
        case "max_tier":
            return _choice(name, value, ["baseline", "optimized"])
        case "only" | "exclude" | "disabled_passes":
            return _strings(name, value)
        case _:
            if value not in (True, False):
                raise ValueError(f"{name} must be True or False, not {value!r}")
            return bool(value)


def _integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    # `__index__` admits numpy's integers, of which grids of options are often made.
    if hasattr(value, "__index__") and not isinstance(value, bool) and low <= value and (high is None or value <= high):
        return int(value)
    bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise ValueError(f"{name} must be an integer {bounds}, not {value!r}")


def _capacity(name: str, value: Any) -> int:
    size = parse_size(value, name)
    if not _CAPACITY_UNIT <= size <= GB:  # offsets within the cache are 32 bits wide
        raise ValueError(f"{name} must be from {format_size(_CAPACITY_UNIT)} to {format_size(GB)}, not {value!r}")
    return size - size % _CAPACITY_UNIT


def _choice(name: str, value: object, choices: list[str]) -> str:
    for choice in choices:
        if choice == value:
            return choice
    raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _strings(name: str, value: Any) -> tuple[str, ...]:
    strings = tuple(value) if hasattr(value, "__iter__") and not isinstance(value, str) else (value,)
    if not all(isinstance(string, str) for string in strings):
        raise ValueError(f"{name} must be a list of strings, not {value!r}")
    return strings


def _normalise(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    values = {**defaults, **given}
    values.setdefault("profiling", values["enabled"])
    if given.get("profiling") and values["compile_threshold"] == 0:
        # No method is interpreted long enough to turn warm, so the profiles that were asked for begin at once.
        values["warmup_threshold"] = given.get("warmup_threshold", 0)
    values.update(_thresholds(values))

    warmup = values["warmup_threshold"]
    for name, ratio in ("priority_thread_weight", 1000), ("invoke_transition_weight", 500):
        if given.get(name, 0) > warmup:
            raise ValueError(f"{name} must be from 1 to the warm-up threshold ({warmup}), not {given[name]}")
        values.setdefault(name, max(warmup // ratio, 1))

    initial, maximum = values["initial_capacity"], values["max_capacity"]
    if initial > maximum and "initial_capacity" in given:
        raise ValueError(
            f"initial_capacity must be at most the maximum capacity ({format_size(maximum)}), "
            f"not {format_size(initial)}"
        )
    values["initial_capacity"] = min(initial, maximum)

    if values["perf_map"]:
        values["collection"] = "off"
    return values


def _thresholds(values: Mapping[str, Any]) -> dict[str, int]:
    """Put the thresholds on multiples of the batch, in order, a batch apart and within the 16-bit counter."""
    step: int = values["sample_batch"]
    top = _COUNTER_MAX - _COUNTER_MAX % step

    def round_up(threshold: int) -> int:
        return min(threshold + -threshold % step, top)

    warmup, compile_ = round_up(values["warmup_threshold"]), round_up(values["compile_threshold"])
    osr = round_up(values.get("osr_threshold", 2 * compile_))
    if compile_:
        osr = max(osr, 2 * step)
        compile_ = min(compile_, osr - step)
        warmup = min(warmup, compile_ - step)
    baseline = min(round_up(values["baseline_threshold"]), max(compile_ - step, 0))
    return {
        "warmup_threshold": warmup,
        "baseline_threshold": baseline,
        "compile_threshold": compile_,
        "osr_threshold": osr,
    }


class SaverOptions(Frozen):
    """When the profile saver writes. These are ART's `-Xps-` flags."""

    min_save_period_ms: int = 40_000
    """The shortest time between two saves."""
    min_first_save_ms: int | None = None
    """The time until the first save, if it differs from the period."""
    save_resolved_classes_delay_ms: int = 5_000
    """How long start-up lasts, unless `boot_completed()` ends it sooner."""
    hot_startup_method_samples: int | None = None
    """The hotness from which a start-up method counts as hot although it never turned warm."""
    min_methods_to_save: int = 10
    """A periodic save needs this many new methods, or `min_classes_to_save` new classes."""
    min_classes_to_save: int = 10
    min_notification_before_wake: int = 10
    """A periodic save needs this many new method profiles and compilations, or `max_notification_before_wake`."""
    max_notification_before_wake: int = 50
    profile_boot_class_path: bool = True
    """Record the class library's methods too."""
    save_without_jit_notifications: bool = False
    """Save periodically even if the JIT has done nothing."""
