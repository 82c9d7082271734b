"""HotSpot's compile commands that choose methods: `exclude` and `compileonly`. They become patterns of `JitOptions`."""

import re

# By the fields of `JitOptions`.
_COMMANDS = {"exclude": "exclude", "compileonly": "only"}
_FORMS = "a.B::m or a/B.m, where * may start or end either name, and (I)V may follow"
_PATTERN = re.compile(
    r"""(?P<class>[^\s,(:]+)  (?: :: | \. | \s+ )  (?P<method>[^\s,(:./]+)  [\s,]*
        (?P<descriptor>\([^\s,]*)?  [\s,]*  (?P<value>true|false)?""",
    re.VERBOSE,
)


def choices(commands: str) -> list[tuple[str, str]]:
    """Return the option and the pattern for each line that chooses methods. Raises `ValueError` for a bad one."""
    found = []
    for line in commands.splitlines():
        name, rest = re.split(r"[\s,]+", f"{line.strip()} ", maxsplit=1)
        if name.lower() in _COMMANDS:
            found += [(_COMMANDS[name.lower()], glob) for glob in globs(rest.strip(), f"-XX:CompileCommand={name}")]
    return found


def globs(pattern: str, flag: str) -> list[str]:
    """Return the glob for HotSpot's pattern of methods, unless it ends by turning its command off."""
    parts = _PATTERN.fullmatch(pattern)
    if not parts or any("*" in parts[name].strip("*") for name in ("class", "method")):
        raise ValueError(f"{flag} needs methods as {_FORMS}, not {pattern!r}")
    # A descriptor need only be the start of the method's.
    descriptor = f"{parts['descriptor'].replace('.', '/')}*" if parts["descriptor"] else ""
    glob = f"{parts['class'].replace('/', '.')}.{parts['method']}{descriptor}"
    return [] if parts["value"] == "false" else [re.sub(r"[\[?\\]", r"\\\g<0>", glob)]
