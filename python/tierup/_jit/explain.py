"""The JIT's state in plain words: for one method, and for the whole VM."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._options import JitOptions
from .results import CodeCacheStats, CodeEntry, Event, EventKind, JitStats, code_entry

_RECENT_EVENTS = 12
_SLOWEST_COMPILATIONS = 5

_REASONS = {
    "null-check": "a reference was null",
    "bounds-check": "an index was out of bounds",
    "division-by-zero": "a divisor was zero",
    "class-cast": "a cast failed",
    "array-store": "an array could not hold a value",
    "untaken-branch": "a branch was taken that the profile had never seen",
    "unexpected-type": "a class turned up that the profile had never seen",
    "loop-predicate": "a check that was moved out of a loop failed",
    "hoisted-check": "a check that was moved ahead of its operation failed",
    "unresolved": "an operation ran for the first time and had to be linked",
    "exception": "an exception reached a handler that was not compiled",
    "intrinsic": "an intrinsic met a case that it leaves to the real method",
    "invalidated": "the frame had to leave its code",
    "unloaded": "a class or an object that it refers to was unloaded",
    "retargeted": "a call site that it relied on got another target",
    "redefined": "an agent replaced a method that it contained",
    "requested": "that was asked for",
    "promoted": "the loop has better code now",
    "unprofiled": "its lean code had no profile to be promoted with",
    "replaced": "new code replaced it",
    "flushed": "the code cache was flushed",
    "aged": "it was not called between two collections of a full code cache",
    "osr": "the code cache was collected while no loop was running in it",
    "policy": "the policy chose it",
    "stress": "the code cache is under stress",
}


def explain(name: str, status: Mapping[str, Any], events: Sequence[Event]) -> str:
    """Say why a method is or is not compiled, and how it came to that."""
    code = status["code"] and code_entry(status["code"])
    lines = [f"{name} {_compiled(code, status) if code else _interpreted(name, status)}"]
    lines += [
        f"Its loop at offset {entry.osr_offset} has {entry.tier} code for on-stack replacement ({_cost(entry)})."
        for entry in map(code_entry, status["osr"])
    ]
    if status["not_restored"]:
        lines.append(f"No saved code is in use, because {status['not_restored']}.")
    if status["inlining"]:
        lines.append("Calls:")
    for callee, offset, depth, is_inlined, reason in status["inlining"]:
        indent = "  " * (depth - status["inlining"][0][2] + 1)
        lines.append(f"{indent}at {offset}, {callee}: {'inlined' if is_inlined else 'not inlined'}, {reason}")
    if events:
        lines.append("History:" if len(events) <= _RECENT_EVENTS else f"The last of {len(events)} events:")
    lines += [f"  {event.time:.3f} s: {_narrate(event)}" for event in events[-_RECENT_EVENTS:]]
    return "\n".join(lines)


def _cost(code: CodeEntry) -> str:
    how = "restored from an earlier run " * code.restored
    return f"{code.size} bytes from {code.bytecode_size} of bytecode, {how}in {code.compile_seconds * 1000:.1f} ms"


def _compiled(code: CodeEntry, status: Mapping[str, Any]) -> str:
    text = f"is compiled, at the {code.tier} tier ({_cost(code)})."
    if status["failures"]:
        text += f" Failed speculation has ended {status['failures']} of its compilations."
    if status["is_demoted"]:
        text += " After so many, it is compiled without speculation."
    elif status["is_lean"]:
        text += " The code is lean, since many methods were waiting: it is compiled in full if it goes on running."
    elif status["is_counting"]:
        text += f" It counts on, and is compiled again when its hotness reaches {status['compile_threshold']}."
    elif code.tier == "baseline" and status["is_limited_to_baseline"]:
        text += " The max_tier option allows no more."
    return text


def _interpreted(name: str, status: Mapping[str, Any]) -> str:
    hotness, threshold = status["hotness"], status["compile_threshold"]
    if status["is_queued"]:
        why = "it is queued, and the JIT is paused" if status["is_paused"] else "it is queued for compilation"
    elif status["refusal"]:
        why = status["refusal"]
    elif ".<clinit>(" in name:
        why = "a class initialiser runs once, so only its loops are compiled"
    elif threshold == 0:
        why = "it has not been called since it could be compiled"
    elif hotness < threshold:
        why = f"it is not hot yet: its hotness is {hotness}, and the compile threshold is {threshold}"
    else:
        why = f"its hotness ({hotness}) has not been tested since it could be compiled; the next batch will"
    profile = " It has a profile." if status["has_profile"] else ""
    return f"is not compiled, because {why}.{profile}"


def _narrate(event: Event) -> str:
    details = event.details
    reason = details["reason"]
    because = f"because {_REASONS.get(reason, f'it is {reason}')} ({reason})"
    code = "its OSR code" if details.get("osr") else "its code"
    tier = "lean" if details.get("lean") else details.get("tier")
    match event.kind:
        case EventKind.PROFILE:
            return f"turned warm at hotness {details['hotness']}, and got a profile"
        case EventKind.COMPILE | EventKind.OSR:
            loop = f" for the loop at offset {details['offset']}" if event.kind == EventKind.OSR else ""
            causes = {"requested": "on request", "precompile": "ahead of use", "policy": "the policy's way"}
            cause = causes.get(reason, f"at hotness {details['hotness']}")
            return f"compiled{loop} {cause} ({tier})"
        case EventKind.RESTORE:
            loop = f" for the loop at offset {details['offset']}" if "offset" in details else ""
            return f"got code{loop} from an earlier run ({tier})"
        case EventKind.DEOPTIMIZE:
            site = "" if details["site"] == event.method else f" of {details['site']}"
            return f"deoptimized at offset {details['offset']}{site}, {because}"
        case EventKind.INVALIDATE if reason == "class-loaded":
            return f"{code} was discarded, because loading {details['class']} broke an assumption"
        case EventKind.INVALIDATE:
            return f"{code} was discarded, {because}"
        case EventKind.EVICT:
            return f"{code} was evicted, {because}"
        case _:
            return f"refused, because {details['message']}"


def dump(options: JitOptions, stats: JitStats, cache: CodeCacheStats, entries: Sequence[CodeEntry]) -> Iterator[str]:
    """Yield the lines of a summary of the whole JIT."""
    thresholds = f"{options.warmup_threshold}, compile {options.compile_threshold}, OSR {options.osr_threshold}"
    yield f"JIT: {'enabled' if options.enabled else 'disabled'}; thresholds: warm-up {thresholds}"
    yield (
        f"Compiled: {stats.compiled} ({stats.baseline_compiled} baseline, {stats.osr_compiled} OSR, "
        f"{stats.precompiled} precompiled); restored: {stats.restored}; failed: {stats.failed}; queued: {stats.queued}"
    )
    yield f"Profiled: {stats.profiled}; inlined calls: {stats.inlined}; OSR entries: {stats.osr_entries}"
    yield f"Size: {stats.code_bytes} bytes of code from {stats.bytecode_bytes} of bytecode"
    yield f"Compile time: {stats.compile_seconds * 1000:.1f} ms; peak memory: {stats.peak_memory} bytes"
    yield from _ranked({name: f * 1000 for name, f in stats.seconds_by_pass.items()}, "{:.1f} ms")
    yield "Slowest compilations in the cache:"
    for entry in sorted(entries, key=lambda entry: -entry.compile_seconds)[:_SLOWEST_COMPILATIONS]:
        yield f"  {entry.method}{' (OSR)' * entry.osr}: {_cost(entry)}; peak memory {entry.peak_memory} bytes"
    yield f"Deoptimizations: {stats.deoptimizations}; invalidations: {stats.invalidations}"
    yield from _ranked(stats.deoptimizations_by_reason, "{}")
    yield f"Refusals: {sum(stats.refusals_by_reason.values())}"
    yield from _ranked(stats.refusals_by_reason, "{}")
    yield f"Calls from compiled code into the runtime: {sum(stats.slow_paths_by_reason.values())}"
    yield from _ranked(stats.slow_paths_by_reason, "{}")
    yield f"Code cache: capacity {cache.capacity} of at most {cache.max_capacity} bytes; {options.collection} policy"
    for half, used in ("code", cache.code_bytes), ("data", cache.data_bytes):
        yield f"  {half}: {used} bytes ({2 * used / cache.capacity:.0%})"
    yield f"  methods: {cache.methods}; collections: {cache.collections}; evictions: {cache.evictions}"


def _ranked(values: Mapping[str, float], form: str) -> Iterator[str]:
    return (f"  {name}: {form.format(value)}" for name, value in sorted(values.items(), key=lambda row: -row[1]))
