"""HotSpot's `-XX:` options. Those that set a limit, steer the JIT or change what a program sees act.

The rest are ignored.
"""

from __future__ import annotations

from ._sizes import GB, KB, default_heap, parse_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# By their fields in `Flags`.
_SWITCHES = {
    "UseContainerSupport": "uses_container",
    "CheckJNICalls": "checks_jni",
    "MaxFDLimit": "raises_descriptor_limit",
    "ExitOnOutOfMemoryError": "exits_on_out_of_memory",
    "CrashOnOutOfMemoryError": "crashes_on_out_of_memory",
}
# The class library reads these from system properties, where HotSpot too puts them.
_PROPERTIES = {
    "MaxDirectMemorySize": "sun.nio.MaxDirectMemorySize",
    "AutoBoxCacheMax": "java.lang.Integer.IntegerCache.high",
}
_PERCENTAGES = {"MaxRAMPercentage": "percentage", "MinRAMPercentage": "small_percentage"}
_LARGEST_INT = (1 << 31) - 1


class HotSpotOptions:
    """Collects the options into the tables of a command line's parser, so that the last of two spellings wins."""

    def __init__(
        self, fields: dict[str, Any], flags: dict[str, Any], jit: dict[str, Any], properties: dict[str, str]
    ) -> None:
        self._fields, self._flags, self._jit, self._properties = fields, flags, jit, properties
        self._percentages: dict[str, float] = {}
        self._memory: int | None = None
        self._initial_heap = 0
        self.stops_at_interpreter = False

    def take(self, option: str) -> None:
        """Take what follows `-XX:`. Raises `ValueError` for a bad value."""
        if option.startswith(("+", "-")):
            self._take_switch(option[1:], is_on=option[0] == "+")
        else:
            name, _, value = option.partition("=")
            self._take_value(name, value)

    def _take_switch(self, name: str, *, is_on: bool) -> None:
        if name in _SWITCHES:
            self._flags[_SWITCHES[name]] = is_on
        elif name == "DisableExplicitGC":
            self._flags["explicit_collections"] = not is_on
        elif name == "PrintCompilation":
            self._fields["log_jit"] = is_on
        elif name == "BackgroundCompilation":
            self._jit["background"] = is_on

    def _take_value(self, name: str, value: str) -> None:
        flag = f"-XX:{name}"
        match name:
            case "MaxHeapSize":
                self._fields["max_heap"] = parse_size(value, flag) or None
            case "InitialHeapSize" | "MinHeapSize":
                self._initial_heap = parse_size(value, flag)
            case "MaxRAM":
                self._memory = parse_size(value, flag)
            case "ThreadStackSize":
                self._fields["stack_size"] = parse_size(value, flag) * KB
            case "ReservedCodeCacheSize":
                self._jit["max_capacity"] = min(max(parse_size(value, flag), 8 * KB), GB)
            case "CompileThreshold":
                self._jit["compile_threshold"] = _count(flag, value)
            case "TieredStopAtLevel":
                self._stop_at(flag, value)
            case "CompileCommand" | "CompileCommandFile" | "CompileOnly":
                self._choose_methods(name, value)
            case "ActiveProcessorCount":
                self._flags["processors"] = None if value == "-1" else _count(flag, value) or None
            case "ParallelGCThreads":
                self._flags["collector_threads"] = _count(flag, value) or None
            case "MaxJavaStackTraceDepth":
                self._flags["trace_depth"] = _count(flag, value) or _LARGEST_INT
            case "OnOutOfMemoryError":
                earlier = self._flags.get("on_out_of_memory")
                self._flags["on_out_of_memory"] = f"{earlier}\n{value}" if earlier else value
            case _ if name in _PERCENTAGES:
                self._percentages[_PERCENTAGES[name]] = _percentage(flag, value)
            case _ if name in _PROPERTIES:
                self._properties[_PROPERTIES[name]] = str(parse_size(value, flag))

    def _stop_at(self, flag: str, level: str) -> None:
        if level not in ("0", "1", "2", "3", "4"):
            raise ValueError(f"{flag} must be an integer from 0 to 4, not {level!r}")
        # This is kept apart from `enabled`, so that a later level undoes it, and yet does not undo `-Xint`.
        self.stops_at_interpreter = level == "0"
        self._jit["max_tier"] = "optimized" if level == "4" else "baseline"

    def _choose_methods(self, name: str, value: str) -> None:
        from ._compile_commands import choices, globs

        if name == "CompileOnly":
            chosen = [("only", glob) for part in value.split(",") if part for glob in globs(part, "-XX:CompileOnly")]
        else:
            chosen = choices(_read(value) if name == "CompileCommandFile" else value)
        for option, glob in chosen:
            self._jit.setdefault(option, []).append(glob)

    def largest_heap(self) -> int | None:
        """Return the size for a command line that does not give one, unless it is the default."""
        uses_container = self._flags.get("uses_container")
        if uses_container is None and not (self._memory or self._percentages or self._initial_heap):
            return None
        return max(default_heap(self._memory, uses_container=uses_container, **self._percentages), self._initial_heap)


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError as error:
        raise ValueError(f"cannot read the compile commands in {path}: {error.strerror}") from None


def _count(flag: str, text: str) -> int:
    if not text.isdecimal() or int(text) > _LARGEST_INT:
        raise ValueError(f"{flag} must be an integer from 0 to 2^31 - 1, not {text!r}")
    return int(text)


def _percentage(flag: str, text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or float(text) > 100:
        raise ValueError(f"{flag} must be a number from 0 to 100, not {text!r}")
    return float(text)
