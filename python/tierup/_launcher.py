"""Parses the arguments of `tierup run`: the `java` launcher's flags, ART's JIT and saver flags, and our own.

These flags (`-Xmx1g`, `-Xjitthreshold:0`, `-ea:a.b...`) follow no grammar that `argparse` knows, and it is slow to
import. Every run pays for this module, so it imports only what a given flag needs.
"""

from __future__ import annotations

import os

from ._core import read_manifest
from ._errors import Error, FormatError
from ._frozen import Frozen
from ._options import JitOptions, SaverOptions
from ._sizes import parse_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

USAGE = """\
usage: tierup run [options] (MAIN_CLASS | -jar FILE | -m MODULE[/MAIN_CLASS]) [arguments]

As for java:
  -cp PATH                  directories, JARs, dir/*, DEX files and APKs, separated by ':'
  -p PATH                   the module path
  -Dname=value              a system property
  -Xmx256m  -Xss8m          the largest heap; the size of a thread's stack
  -ea  -da                  assertions; -ea:a.B for one class, -ea:a.b... for a package
  --add-opens, --add-exports, --add-reads, --add-modules, --enable-native-access
  -Xint  -Xcomp  -Xbatch    never compile; compile at first use; compile on the calling thread
  @FILE                     more options from a file

The JIT:
  -Xjitwarmupthreshold:N    hotness at which a method is profiled,
  -Xjitthreshold:N          compiled (0: at first use),
  -Xjitosrthreshold:N       and compiled in the middle of a loop
  -Xjitsamplebatch:N        test the thresholds once per N samples
  -Xjitprithreadweight:N    a sample's weight on a priority thread,
  -Xjittransitionweight:N   and on a call between interpreted and compiled code
  -Xjitinitialsize:SIZE     the code cache's first capacity,
  -Xjitmaxsize:SIZE         and its largest
  -Xjitcollection:POLICY    aging, flush or off
  -Xjitmaxtier:TIER         baseline or optimized
  -Xjitonly:GLOB,...        compile only these methods (a.B.m),
  -Xjitexclude:GLOB,...     or all but these
  -Xjitdisablepass:NAME,... leave out optimisation passes
  -Xjitthreads:N  -Xjitpthreadpriority:NICE  -Xjitbackground:BOOL  -Xusejit:BOOL
  -Xjitperfmap              name compiled code for perf

Profiles:
  --profile FILE            precompile from FILE, and save to it
  -Xps-NAME:N               the saver's settings, as in ART

Sight:
  --log-jit                 print each event of the JIT
  --stats FILE.json         write statistics at exit
  --report FILE.html        write a page of charts at exit
  -XX:DumpJITInfoOnShutdown print the JIT's state at exit
  --stress gc,deopt,code-cache  --seed N    make rare events frequent, repeatably
  --stress verify                           only check the heap and the compiler's IR, as those three also do
"""

STRESS_MODES = ("gc", "deopt", "code-cache", "verify")

_JIT_FLAGS = {
    "-Xusejit": "enabled",
    "-Xjitwarmupthreshold": "warmup_threshold",
    "-Xjitthreshold": "compile_threshold",
    "-Xjitosrthreshold": "osr_threshold",
    "-Xjitsamplebatch": "sample_batch",
    "-Xjitprithreadweight": "priority_thread_weight",
    "-Xjittransitionweight": "invoke_transition_weight",
    "-Xjitinitialsize": "initial_capacity",
    "-Xjitmaxsize": "max_capacity",
    "-Xjitcollection": "collection",
    "-Xjitbackground": "background",
    "-Xjitthreads": "threads",
    "-Xjitpthreadpriority": "thread_priority",
    "-Xjitmaxtier": "max_tier",
}
_JIT_LISTS = {"-Xjitonly": "only", "-Xjitexclude": "exclude", "-Xjitdisablepass": "disabled_passes"}
_JIT_SWITCHES: dict[str, dict[str, Any]] = {
    "-Xint": {"enabled": False},
    "-Xmixed": {"enabled": True},
    "-Xcomp": {"compile_threshold": 0},
    "-Xbatch": {"background": False},
    "-Xjitperfmap": {"perf_map": True},
    "-Xjitsaveprofilinginfo": {"profiling": True},
    "-XX:DumpJITInfoOnShutdown": {"dump_on_close": True},
}
_ASSERTION_FLAGS = {"-ea": True, "-enableassertions": True, "-da": False, "-disableassertions": False}
# The class library reads these from numbered system properties, where HotSpot too puts them.
_MODULE_FLAGS = {
    "--add-opens": "jdk.module.addopens",
    "--add-exports": "jdk.module.addexports",
    "--add-reads": "jdk.module.addreads",
    "--add-modules": "jdk.module.addmods",
    "--enable-native-access": "jdk.module.enable.native.access",
}
_PROPERTY_FLAGS = {
    "-p": "jdk.module.path",
    "--module-path": "jdk.module.path",
    "--illegal-native-access": "jdk.module.illegal.native.access",
    "--sun-misc-unsafe-memory-access": "sun.misc.unsafe.memory.access",
}
# Tuning for HotSpot, which scripts pass as a matter of course and which changes no result.
_IGNORED_PREFIXES = ("-XX:", "-Xms", "-Xmn", "-Xshare:", "-Xverify", "-Xrs", "-server", "-client", "-Xzygote")


class UsageError(Error):
    """The command line is wrong. The message is one line."""


class Launch(Frozen):
    """What `tierup run` was asked to do."""

    main_class: str = ""
    """A binary name with dots. It is empty with `show_help`, `show_version`, or a module that names its own."""
    args: tuple[str, ...] = ()
    classpath: tuple[str, ...] = ()
    """The entries that exist: like `java`, the launcher passes over the others."""
    missing_classpath: tuple[str, ...] = ()
    """The entries that do not exist, for the message when the main class is not found."""
    properties: tuple[tuple[str, str], ...] = ()
    max_heap: int | None = None
    stack_size: int | None = None
    assertions: tuple[tuple[str, bool], ...] = ()
    """`-ea` and `-da` in order. The scope is `""` (all but system classes), `"a.B"` or `"a.b..."`."""
    jit: JitOptions = JitOptions()
    saver: SaverOptions = SaverOptions()
    profile: str | None = None
    stats: str | None = None
    report: str | None = None
    stress: tuple[str, ...] = ()
    seed: int = 0
    log_jit: bool = False
    show_help: bool = False
    show_version: bool = False

    @property
    def asserts_by_default(self) -> bool:
        return [enabled for scope, enabled in self.assertions if not scope][-1:] == [True]


def parse(arguments: Sequence[str]) -> Launch:
    """Parse what follows `tierup run`. Raises `UsageError`, or `FormatError` for a JAR that `-jar` cannot use."""
    parser = _Parser(arguments)
    try:
        return parser.parse()
    except ValueError as error:
        raise UsageError(str(error)) from None


class _Parser:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.pending = list(reversed(arguments))
        self.fields: dict[str, Any] = {}
        self.jit: dict[str, Any] = {}
        self.saver: dict[str, Any] = {}
        self.properties: dict[str, str] = {}
        self.classpath = os.environ.get("CLASSPATH")
        self.jar = self.module = False

    def parse(self) -> Launch:
        while self.pending and self.pending[-1].startswith(("-", "@")):
            self.option(self.pending.pop())
        if self.fields.get("show_help") or self.fields.get("show_version"):
            return Launch(**self.fields)
        if not self.pending or not self.pending[-1]:
            raise UsageError("-jar needs a file" if self.jar else "give a main class or -jar FILE (see --help)")

        jit = self.jit_options()
        target = self.pending.pop()
        entries = [target] if self.jar else [entry or "." for entry in (self.classpath or "").split(os.pathsep)]
        if self.module:
            self.properties["jdk.module.main"], _, target = target.partition("/")
            entries = entries if self.classpath else []
        missing = [entry for entry in entries if not os.path.exists(entry.removesuffix("*") or ".")]
        main_class = self.main_class_of(target) if self.jar else target
        return Launch(
            main_class=main_class.replace("/", "."),
            args=tuple(reversed(self.pending)),
            classpath=tuple(entry for entry in entries if entry not in missing),
            missing_classpath=tuple(missing),
            properties=tuple(self.properties.items()),
            jit=jit,
            saver=SaverOptions(**self.saver),
            **self.fields,
        )

    def option(self, argument: str) -> None:
        flag, colon, setting = argument.partition(":")
        if argument.startswith("@"):
            self.pending += reversed(_read_argument_file(argument[1:]))
        elif argument in ("-m", "--module"):
            self.module = True
        elif argument.startswith("--") or argument in _PROPERTY_FLAGS:
            self.long_option(argument)
        elif argument.startswith("-D") and argument[2:3] not in ("", "="):
            name, _, value = argument[2:].partition("=")
            self.properties[name] = value
        elif argument in ("-cp", "-classpath"):
            self.classpath = self.value_of(argument)
        elif argument == "-jar":
            self.jar = True
        elif argument in ("-h", "-help", "-?", "-version"):
            self.fields["show_version" if argument == "-version" else "show_help"] = True
        elif argument.startswith(("-Xmx", "-Xss")):
            field = "max_heap" if argument.startswith("-Xmx") else "stack_size"
            self.fields[field] = parse_size(argument[4:], argument[:4])
        elif flag in _ASSERTION_FLAGS:
            self.append("assertions", (setting, _ASSERTION_FLAGS[flag]))
        elif argument in _JIT_SWITCHES:
            self.jit |= _JIT_SWITCHES[argument]
        elif flag in _JIT_FLAGS or flag in _JIT_LISTS:
            if not setting:
                raise UsageError(f"{flag} needs a value, as in {flag}:VALUE")
            if flag in _JIT_LISTS:
                self.jit.setdefault(_JIT_LISTS[flag], []).extend(setting.split(","))
            else:
                self.jit[_JIT_FLAGS[flag]] = parse_value(setting)
        elif flag.startswith("-Xps-"):
            self.saver_option(flag, setting if colon else None)
        elif not argument.startswith(_IGNORED_PREFIXES):
            raise UsageError(f"unknown option {argument} (see --help)")

    def long_option(self, argument: str) -> None:
        flag, equals, attached = argument.partition("=")

        def value() -> str:
            return attached if equals else self.value_of(flag)

        if flag == "--class-path":
            self.classpath = value()
        elif flag in ("--profile", "--stats", "--report"):
            self.fields[flag[2:]] = value()
        elif flag == "--stress":
            for mode in value().split(","):
                if mode not in STRESS_MODES:
                    raise UsageError(f"--stress takes any of {', '.join(STRESS_MODES)}, not {mode!r}")
                self.append("stress", mode)
        elif flag == "--seed":
            self.fields["seed"] = _natural(flag, value())
        elif flag == "--module":
            self.module = True
            self.pending.append(value())
        elif flag in _PROPERTY_FLAGS:
            self.properties[_PROPERTY_FLAGS[flag]] = value()
        elif flag in _MODULE_FLAGS:
            self.module_option(flag, value())
        elif argument in ("--help", "--version"):
            self.fields[f"show_{argument[2:]}"] = True
        elif argument == "--log-jit":
            self.fields["log_jit"] = True
        else:
            raise UsageError(f"unknown option {argument} (see --help)")

    def module_option(self, flag: str, value: str) -> None:
        prefix = _MODULE_FLAGS[flag] + "."
        index = sum(name.startswith(prefix) for name in self.properties)
        self.properties[f"{prefix}{index}"] = value

    def saver_option(self, flag: str, setting: str | None) -> None:
        name = flag.removeprefix("-Xps-").replace("-", "_")
        if name == "profile_path" and setting:
            self.fields["profile"] = setting
        elif name == "profile_aot_code":
            pass  # precompiled methods always stay in the profile
        elif name not in SaverOptions.__annotations__:
            raise UsageError(f"unknown option {flag} (see --help)")
        elif isinstance(getattr(SaverOptions, name), bool):
            self.saver[name] = setting != "false"
        else:
            self.saver[name] = _natural(flag, setting or "")

    def value_of(self, flag: str) -> str:
        if not self.pending:
            raise UsageError(f"{flag} needs a value")
        return self.pending.pop()

    def append(self, field: str, value: object) -> None:
        self.fields[field] = (*self.fields.get(field, ()), value)

    def jit_options(self) -> JitOptions:
        try:
            return JitOptions(**self.jit)
        except ValueError as error:
            # An option's error opens with its name, but the user knows it by its flag.
            name, _, complaint = str(error).partition(" ")
            flag = next(flag for flag, option in _JIT_FLAGS.items() if option == name)
            raise UsageError(f"{flag} {complaint}") from None

    def main_class_of(self, jar: str) -> str:
        manifest = dict(_manifest_attributes(jar))
        for flag in "--add-opens", "--add-exports":
            for package in manifest.get(flag[2:], "").split():
                self.module_option(flag, f"{package}=ALL-UNNAMED")
        if not manifest.get("main-class"):
            raise FormatError(f"{jar}: its manifest has no Main-Class")
        return manifest["main-class"]


def parse_value(text: str) -> bool | int | str:
    """Return a JIT option's value as the command line spells it. `JitOptions` judges whether it fits."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    return int(text) if text.removeprefix("-").isdecimal() else text


def _natural(flag: str, text: str) -> int:
    if not text.isdecimal() or int(text) >= 1 << 63:
        raise UsageError(f"{flag} must be an integer from 0 to 2^63 - 1, not {text!r}")
    return int(text)


def _read_argument_file(path: str) -> list[str]:
    import shlex

    try:
        with open(path, encoding="utf-8-sig") as file:
            arguments = shlex.split(file.read(), comments=True)
    except OSError as error:
        raise UsageError(f"cannot read the argument file {path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"cannot read the argument file {path}: {error}") from None
    if any(argument.startswith("@") for argument in arguments):
        raise UsageError(f"the argument file {path} names another, which is not allowed")
    return arguments


def _manifest_attributes(jar: str) -> Iterator[tuple[str, str]]:
    """Yield the main section of a JAR's manifest, with names in lower case."""
    try:
        data = read_manifest(jar)
    except OSError as error:
        raise UsageError(f"cannot open {jar}: {os.strerror(error.errno or 0)}") from None
    if data is None:
        raise FormatError(f"{jar}: it has no manifest, and so no Main-Class")

    # A line wraps at 72 bytes, even inside a character, so lines are joined before they are decoded.
    section = b"\n".join(data.splitlines()).partition(b"\n\n")[0].replace(b"\n ", b"")
    for line in section.decode("utf-8", "replace").removeprefix("\ufeff").split("\n"):
        name, _, value = line.partition(":")
        yield name.lower(), value.strip()
