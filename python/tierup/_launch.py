"""What a command line of `tierup run`, or a `VM`'s flags, ask for. `_launcher` parses it."""

from __future__ import annotations

from ._frozen import Frozen
from ._options import JitOptions, SaverOptions

# The class library reads these from numbered system properties, where HotSpot too puts them.
MODULE_FLAGS = {
    "--add-opens": "jdk.module.addopens",
    "--add-exports": "jdk.module.addexports",
    "--add-reads": "jdk.module.addreads",
    "--add-modules": "jdk.module.addmods",
    "--patch-module": "jdk.module.patch",
    "--enable-native-access": "jdk.module.enable.native.access",
}


class Flags(Frozen):
    """What only flags ask of the core, which documents the fields and has the default for each `None`."""

    arguments: tuple[str, ...] = ()
    processors: int | None = None
    collector_threads: int | None = None
    uses_container: bool | None = None
    system_assertions: bool | None = None
    explicit_collections: bool | None = None
    checks_jni: bool = False
    trace_depth: int | None = None
    on_out_of_memory: str | None = None
    exits_on_out_of_memory: bool = False
    crashes_on_out_of_memory: bool = False
    raises_descriptor_limit: bool = True


class Agent(Frozen):
    """A Java agent to start."""

    jar: str
    options: str | None = None
    is_main_jar: bool = False
    """Whether it is the `Launcher-Agent-Class` of the JAR that is run."""


class Launch(Frozen):
    """What `tierup run` was asked to do."""

    main_class: str = ""
    """A binary name with dots. It is empty with `show_help`, `show_version`, or a module that names its own."""
    target: str = ""
    """The class, JAR or module as it was given."""
    args: tuple[str, ...] = ()
    classpath: tuple[str, ...] = ()
    """The entries that exist: like `java`, the launcher passes over the others."""
    missing_classpath: tuple[str, ...] = ()
    """The entries that do not exist, for the message when the main class is not found."""
    given_properties: tuple[tuple[str, str], ...] = ()
    manifest: tuple[tuple[str, str], ...] = ()
    """The attributes of the JAR, with names in lower case."""
    agents: tuple[Agent, ...] = ()
    flags: Flags = Flags()
    max_heap: int | None = None
    stack_size: int | None = None
    assertions: tuple[tuple[str, bool], ...] = ()
    """`-ea` and `-da` in order. The scope is `""` (all but system classes), `"a.B"` or `"a.b..."`."""
    jit: JitOptions = JitOptions()
    saver: SaverOptions = SaverOptions()
    profile: str | None = None
    stats: str | None = None
    report: str | None = None
    sample: str | None = None
    stress: tuple[str, ...] = ()
    seed: int = 0
    log_jit: bool = False
    show_help: bool = False
    show_version: bool = False
    starts_with_version: bool = False
    has_gnu_version: bool = False
    """Whether either of those two was spelled with two dashes, which `java` answers in another form."""
    show_settings: str | None = None
    """The whole `-XshowSettings` option."""
    leaves_signals: bool = False
    notices: tuple[str, ...] = ()
    """Lines for standard error."""

    @property
    def properties(self) -> tuple[tuple[str, str], ...]:
        """For a VM that `tierup run` does not start, and that can learn of the manifest's packages only in this way."""
        properties = dict(self.given_properties)
        for flag in "--add-opens", "--add-exports":
            for package in dict(self.manifest).get(flag[2:], "").split():
                add_module_option(properties, flag, f"{package}=ALL-UNNAMED")
        return tuple(properties.items())

    @property
    def asserts_by_default(self) -> bool:
        return [enabled for scope, enabled in self.assertions if not scope][-1:] == [True]


def add_module_option(properties: dict[str, str], flag: str, value: str) -> None:
    prefix = MODULE_FLAGS[flag] + "."
    index = sum(name.startswith(prefix) for name in properties)
    properties[f"{prefix}{index}"] = value
