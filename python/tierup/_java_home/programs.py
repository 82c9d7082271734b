"""What the programs in `bin` do. Each start of `java` pays for this module, so it imports little."""

from __future__ import annotations

import os

from .. import _classpath, _cli, _run

# The JDK's tools that are plain Java programs. The others attach to HotSpot or read its files.
TOOLS = {
    "jar": "jdk.jartool/sun.tools.jar.Main",
    "jarsigner": "jdk.jartool/sun.security.tools.jarsigner.Main",
    "javac": "jdk.compiler/com.sun.tools.javac.Main",
    "javadoc": "jdk.javadoc/jdk.javadoc.internal.tool.Main",
    "javap": "jdk.jdeps/com.sun.tools.javap.Main",
    "jdeps": "jdk.jdeps/com.sun.tools.jdeps.Main",
    "jwebserver": "jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer",
    "keytool": "java.base/sun.security.tools.keytool.Main",
    "serialver": "jdk.compiler/sun.tools.serialver.SerialVer",
}
_CLASSPATH_OPTIONS = ("-cp", "-classpath", "--class-path")


def main(script: str, arguments: list[str]) -> int:
    """Run the program at the path `script`, which may be a link to it, and return its exit status."""
    folder, name = os.path.split(os.path.realpath(script))
    home = os.path.dirname(folder)

    def run() -> int:
        command = arguments if name == "java" else _tool_command(TOOLS[name], arguments, home)
        return _run.main(command, java_home=home)

    return _cli.reporting_errors(run)


def _tool_command(main_class: str, arguments: list[str], home: str) -> list[str]:
    """Return the arguments of `java` that start a tool. As for the JDK's launcher, `-Jx` is the VM's option `x`."""
    options = [argument[2:] for argument in arguments if argument.startswith("-J")]
    own = [argument for argument in arguments if not argument.startswith("-J")]
    for position, argument in enumerate(own):
        if position and own[position - 1] in _CLASSPATH_OPTIONS:
            own[position] = _expanded(argument)
        elif argument.startswith("--class-path="):
            own[position] = f"--class-path={_expanded(argument.partition('=')[2])}"
    # With a home, javac takes its class path from `env.class.path`, and not from the VM's own.
    options.append(f"-Dapplication.home={home}")
    if classpath := os.environ.get("CLASSPATH"):
        options.append(f"-Denv.class.path={_expanded(classpath)}")
    # Annotation processors and doclets may use any module.
    return [*options, "--add-modules=ALL-DEFAULT", "-m", main_class, *own]


def _expanded(classpath: str) -> str:
    """Tools leave `dir/*` to their launcher."""
    entries: list[str] = []
    for entry in _classpath.with_maven_resolved(_classpath.split(classpath)):
        folder, name = os.path.split(entry)
        entries += _classpath.expand([entry]) if name == "*" and os.path.isdir(folder or ".") else [entry]
    return os.pathsep.join(entries)
