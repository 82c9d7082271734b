"""Parses the arguments of `tierup run`, and a `VM`'s flags: those of `java`, of ART's JIT and saver, and our own.

These flags (`-Xmx1g`, `-Xjitthreshold:0`, `-ea:a.b...`) follow no grammar that `argparse` knows, and it is slow to
import. Every run pays for this module, so it imports only what a given flag needs.
"""

from __future__ import annotations

import os

from . import _classpath
from ._errors import Error
from ._launch import MODULE_FLAGS, Agent, Flags, add_module_option
from ._launch import Launch as Launch
from ._options import STRESS_MODES, JitOptions, SaverOptions
from ._sizes import parse_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from ._hotspot import HotSpotOptions

_JIT_FLAGS = {
    "-Xusejit": "enabled",
    "-Xjitwarmupthreshold": "warmup_threshold",
    "-Xjitleanbacklog": "lean_backlog",
    "-Xjitbaselinethreshold": "baseline_threshold",
    "-Xjitthreshold": "compile_threshold",
    "-Xjitosrthreshold": "osr_threshold",
    "-Xjitsamplebatch": "sample_batch",
    "-Xjitprithreadweight": "priority_thread_weight",
    "-Xjittransitionweight": "invoke_transition_weight",
    "-Xjitinlinecachesize": "inline_cache_size",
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
    "-Xjitdebuginfo": {"debug_info": True},
    "-Xjitsaveprofilinginfo": {"profiling": True},
    "-XX:DumpJITInfoOnShutdown": {"dump_on_close": True},
}
_ASSERTION_FLAGS = {"-ea": True, "-enableassertions": True, "-da": False, "-disableassertions": False}
_SYSTEM_ASSERTION_FLAGS = {
    "-esa": True,
    "-enablesystemassertions": True,
    "-dsa": False,
    "-disablesystemassertions": False,
}
_SIZE_FLAGS = {"-Xmx": "max_heap", "-mx": "max_heap", "-Xss": "stack_size", "-ss": "stack_size"}
# Each of these sets a field of `Launch`.
_SWITCHES = {
    **dict.fromkeys(("-h", "-help", "-?", "--help"), "show_help"),
    **dict.fromkeys(("-version", "--version"), "show_version"),
    **dict.fromkeys(("-showversion", "--show-version"), "starts_with_version"),
    "--log-jit": "log_jit",
    "-Xrs": "leaves_signals",
}
_PROPERTY_FLAGS = {
    "-p": "jdk.module.path",
    "--module-path": "jdk.module.path",
    "--limit-modules": "jdk.module.limitmods",
    "--illegal-native-access": "jdk.module.illegal.native.access",
    "--sun-misc-unsafe-memory-access": "sun.misc.unsafe.memory.access",
}
# They tune, check or log HotSpot's insides. Scripts pass them as a matter of course, and they change no result.
_IGNORED = ("-server", "-client", "-noverify", "-verify", "-verifyremote", "-Xdebug", "-Xdiag", "-Xnoclassgc")
_IGNORED_PREFIXES = ("-Xmn", "-Xshare:", "-Xverify", "-Xzygote", "-Xlog", "-verbose", "-Xcheck:", "-splash:")
_C_AGENT_PREFIXES = ("-agentlib:", "-agentpath:")
# What `java` hands to the VM, and so what a program finds among its input arguments.
_VM_PREFIXES = ("-D", "-Xm", "-Xss", "-XX:", "-Xint", "-Xcomp", "-Xbatch", "-Xshare", "-ea", "-da", "-esa", "-dsa")


class UsageError(Error):
    """The command line is wrong. The message is one line."""


def parse(arguments: Sequence[str]) -> Launch:
    """Parse what follows `tierup run`. Raises `UsageError`, or `FormatError` for a JAR that `-jar` cannot use."""
    parser = _Parser(arguments, Launch())
    try:
        return parser.parse()
    except ValueError as error:
        raise UsageError(str(error)) from None


def parse_flags(flags: Iterable[str], keywords: Launch) -> Launch:
    """Parse the flags of a `VM`, as if they followed options that spell its `keywords`. Raises `ValueError`."""
    from ._arguments import split_variable

    words = split_variable(flags) if isinstance(flags, str) else list(flags)
    for word in words:
        if not isinstance(word, str | os.PathLike):
            raise ValueError(f"flags must be strings, not {word!r}")
    try:
        return _Parser((), keywords).parse_flags(list(map(os.fspath, words)))
    except UsageError as error:
        raise ValueError(f"flags: {error}".replace("see --help", "see tierup run --help")) from None


class _Literal(str):
    """An argument that names no argument file, even if it starts with `@`."""


class _Parser:
    def __init__(self, arguments: Sequence[str], earlier: Launch) -> None:
        self.pending = list(reversed(arguments))
        self.earlier = earlier
        self.fields: dict[str, Any] = dict(vars(earlier))
        self.flags: dict[str, Any] = {}
        self.jit: dict[str, Any] = {}
        self.saver: dict[str, Any] = {}
        self.properties = dict(earlier.given_properties)
        self.vm_arguments: list[str] = []
        self.boot_classpath: list[str] = []
        self.hotspot: HotSpotOptions | None = None
        self.classpath: str | None = None
        self.jar = self.module = False
        self.expands_files = True

    def parse(self) -> Launch:
        self.classpath = os.environ.get("CLASSPATH")
        self.variable("JAVA_TOOL_OPTIONS")
        self.variable("JDK_JAVA_OPTIONS")
        self.options()
        self.variable("_JAVA_OPTIONS")
        self.settle()
        if not self.fields.get("show_help") and not self.fields.get("show_version"):
            self.program()
        return self.launch()

    def parse_flags(self, words: list[str]) -> Launch:
        self.options_among(words)
        if self.jar or self.module:
            raise UsageError("-jar and -m name a program; put it on the class path, and call run_main")
        if self.fields.get("show_help") or self.fields.get("show_version"):
            raise UsageError("--help and -version only print, and would start no VM")
        self.settle()
        # This is how those who embed HotSpot give the class path.
        classpath = self.properties.pop("java.class.path", self.classpath)
        self.take_classpath(_entries(classpath) if classpath else [])
        return self.launch()

    def settle(self) -> None:
        """Derive what depends on several options."""
        if self.hotspot and not self.fields.get("max_heap"):
            self.fields["max_heap"] = self.hotspot.largest_heap()
        if self.hotspot and self.hotspot.stops_at_interpreter:
            self.jit["enabled"] = False
        self.fields["jit"] = self.jit_options()
        self.fields["saver"] = SaverOptions(**vars(self.earlier.saver) | self.saver)

    def launch(self) -> Launch:
        self.fields["flags"] = Flags(arguments=tuple(self.vm_arguments), **self.flags)
        self.fields["given_properties"] = tuple(self.properties.items())
        return Launch(**self.fields)

    def program(self) -> None:
        if not self.pending or not self.pending[-1]:
            raise UsageError("-jar needs a file" if self.jar else "give a main class or -jar FILE (see --help)")
        main_class = target = str(self.pending.pop())
        entries = [target] if self.jar else _entries(self.classpath or "")
        if self.module:
            self.properties["jdk.module.main"], _, main_class = target.partition("/")
            entries = entries if self.classpath else []
        if self.jar:
            main_class = self.read_manifest(target)
        self.take_classpath(entries)
        self.fields |= {
            "main_class": main_class.replace("/", "."),
            "target": target,
            "args": tuple(map(str, reversed(self.pending))),
        }

    def take_classpath(self, entries: list[str]) -> None:
        entries = _classpath.with_maven_resolved(self.boot_classpath + entries)
        missing = [entry for entry in entries if not os.path.exists(entry.removesuffix("*") or ".")]
        self.fields["classpath"] = tuple(entry for entry in entries if entry not in missing)
        self.fields["missing_classpath"] = tuple(missing)

    def peek(self) -> str | None:
        """Return the next argument, after putting an argument file's contents in the place of its name."""
        while self.pending:
            argument = self.pending[-1]
            names_file = argument.startswith("@") and len(argument) > 1 and not isinstance(argument, _Literal)
            if not names_file or not self.expands_files:
                return argument
            from ._arguments import read_file

            name = self.pending.pop()[1:]
            self.pending += map(_Literal, reversed([name] if name.startswith("@") else read_file(name)))
        return None

    def options(self) -> None:
        while (self.peek() or "").startswith("-"):
            self.option(str(self.pending.pop()))

    def variable(self, name: str) -> None:
        if not (text := os.environ.get(name)):
            return
        from ._arguments import split_variable

        self.append("notices", f"{'NOTE: ' * (name == 'JDK_JAVA_OPTIONS')}Picked up {name}: {text}")
        try:
            words = split_variable(text)
            # Such a variable is often set for every Java on a machine, so this is no reason not to run.
            agents = [word for word in words if word.startswith(_C_AGENT_PREFIXES)]
            for agent in agents:
                self.append("notices", f"tierup: agents in C are not supported, so {agent} is left out")
            self.options_among([word for word in words if word not in agents])
        except (UsageError, ValueError) as error:
            raise UsageError(f"{name}: {error}") from None

    def options_among(self, words: list[str]) -> None:
        command_line, self.pending = self.pending, words[::-1]
        self.options()
        if self.pending:
            raise UsageError(f"only options are allowed, not {self.pending[-1]!r}")
        self.pending = command_line

    def option(self, argument: str) -> None:
        flag, colon, setting = argument.partition(":")
        size_flag = next(filter(argument.startswith, _SIZE_FLAGS), None)
        if argument.startswith(_VM_PREFIXES):
            self.vm_arguments.append(argument)
        if argument in ("-m", "--module"):
            self.module = True
        elif argument in _SWITCHES:
            self.fields[_SWITCHES[argument]] = True
            if argument in ("--version", "--show-version"):
                self.fields["has_gnu_version"] = True
        elif argument.startswith("--") or argument in _PROPERTY_FLAGS:
            self.long_option(argument)
        elif argument.startswith("-D") and argument[2:3] not in ("", "="):
            name, _, value = argument[2:].partition("=")
            self.properties[name] = value
        elif argument in ("-cp", "-classpath"):
            self.classpath = self.value_of(argument)
        elif argument == "-jar":
            self.jar = True
        elif size_flag:
            self.fields[_SIZE_FLAGS[size_flag]] = parse_size(argument.removeprefix(size_flag), size_flag)
        elif argument.startswith("-Xms"):
            self.hotspot_option(f"InitialHeapSize={parse_size(argument[4:], '-Xms')}")
        elif flag in _ASSERTION_FLAGS:
            self.append("assertions", (setting, _ASSERTION_FLAGS[flag]))
        elif argument in _SYSTEM_ASSERTION_FLAGS:
            self.flags["system_assertions"] = _SYSTEM_ASSERTION_FLAGS[argument]
        elif argument == "-Xcheck:jni":
            self.flags["checks_jni"] = True
        elif flag == "-Xbootclasspath/a":
            self.boot_classpath += filter(None, setting.split(os.pathsep))
        elif flag == "-javaagent":
            self.agent(argument, setting)
        elif argument.startswith(_C_AGENT_PREFIXES):
            raise UsageError(f"agents in C, such as {argument}, are not supported; Java agents are")
        elif flag == "-XshowSettings":
            self.fields["show_settings"] = argument
        elif argument in _JIT_SWITCHES:
            self.jit |= _JIT_SWITCHES[argument]
        elif flag in _JIT_FLAGS or flag in _JIT_LISTS:
            self.jit_option(flag, setting)
        elif flag.startswith("-Xps-"):
            self.saver_option(flag, setting if colon else None)
        elif flag == "-XX":
            self.hotspot_option(setting)
        elif argument not in _IGNORED and not argument.startswith(_IGNORED_PREFIXES):
            raise UsageError(f"unknown option {argument} (see --help)")

    def agent(self, argument: str, setting: str) -> None:
        jar, equals, options = setting.partition("=")
        if not jar:
            raise UsageError("-javaagent needs a file, as in -javaagent:agent.jar")
        self.vm_arguments.append(argument)
        self.append("agents", Agent(jar=jar, options=options if equals else None))

    def jit_option(self, flag: str, setting: str) -> None:
        if not setting:
            raise UsageError(f"{flag} needs a value, as in {flag}:VALUE")
        if flag in _JIT_LISTS:
            self.jit.setdefault(_JIT_LISTS[flag], []).extend(setting.split(","))
        else:
            self.jit[_JIT_FLAGS[flag]] = parse_value(setting)

    def hotspot_option(self, option: str) -> None:
        from ._hotspot import HotSpotOptions

        name, _, path = option.partition("=")
        if name in ("VMOptionsFile", "Flags"):
            self.options_file(path, prefix="-XX:" * (name == "Flags"))
        else:
            self.hotspot = self.hotspot or HotSpotOptions(self.fields, self.flags, self.jit, self.properties)
            self.hotspot.take(option)

    def options_file(self, path: str, prefix: str) -> None:
        from ._arguments import read_file

        words = [prefix + word for word in read_file(path)]
        if any(word.startswith(("-XX:VMOptionsFile=", "-XX:Flags=")) for word in words):
            raise UsageError(f"the options file {path} names another, which is not allowed")
        self.options_among(list(map(_Literal, words)))

    def long_option(self, argument: str) -> None:
        flag, equals, attached = argument.partition("=")

        def value() -> str:
            return attached if equals else self.value_of(flag)

        if flag == "--class-path":
            self.classpath = value()
        elif flag in ("--profile", "--stats", "--report", "--sample"):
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
            self.pending.append(_Literal(value()))
        elif flag in _PROPERTY_FLAGS:
            self.properties[_PROPERTY_FLAGS[flag]] = value()
        elif flag in MODULE_FLAGS:
            setting = value()
            # The library patches the program's modules itself, but the VM reads the library's own.
            if flag == "--patch-module" and setting.startswith(("java.", "jdk.")):
                raise UsageError(f"--patch-module cannot patch {setting.partition('=')[0]}, a module of the JDK")
            self.vm_arguments.append(f"{flag}={setting}")
            add_module_option(self.properties, flag, setting)
        elif argument == "--disable-@files":
            self.expands_files = False
        else:
            raise UsageError(f"unknown option {argument} (see --help)")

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
        if self.peek() is None:
            raise UsageError(f"{flag} needs a value")
        return str(self.pending.pop())

    def append(self, field: str, value: object) -> None:
        self.fields[field] = (*self.fields.get(field, ()), value)

    def jit_options(self) -> JitOptions:
        try:
            return self.earlier.jit.replace(**self.jit) if self.jit else self.earlier.jit
        except ValueError as error:
            # An option's error opens with its name, but the user knows it by its flag.
            name, _, complaint = str(error).partition(" ")
            flag = next((flag for flag, option in _JIT_FLAGS.items() if option == name), name)
            raise UsageError(f"{flag} {complaint}") from None

    def read_manifest(self, jar: str) -> str:
        """Return the main class."""
        from ._manifest import main_attributes

        try:
            manifest = main_attributes(jar)
        except OSError as error:
            raise UsageError(f"cannot open {jar}: {os.strerror(error.errno or 0)}") from None
        if manifest.get("launcher-agent-class"):
            self.append("agents", Agent(jar=jar, is_main_jar=True))
        self.fields["manifest"] = tuple(manifest.items())
        return manifest["main-class"]


def _entries(classpath: str) -> list[str]:
    return [entry or "." for entry in _classpath.split(classpath)]


def parse_value(text: str) -> bool | int | str:
    """Return a JIT option's value as the command line spells it. `JitOptions` judges whether it fits."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    return int(text) if text.removeprefix("-").isdecimal() else text


def _natural(flag: str, text: str) -> int:
    if not text.isdecimal() or int(text) >= 1 << 63:
        raise UsageError(f"{flag} must be an integer from 0 to 2^63 - 1, not {text!r}")
    return int(text)
