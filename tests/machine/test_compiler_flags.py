"""HotSpot's options for its compilers, and its thread dump."""

import re
import signal
import subprocess
import sys

import pytest

from support import engines, sampled, trained
from tierup._launcher import UsageError, parse


def options(*flags):
    return parse([*flags, "Main"]).jit


def compiled(*flags):
    """Return the program's own methods that were compiled."""
    outcome = engines.tierup("-Xcomp", "-XX:+PrintCompilation", *flags, "-cp", trained.classes(), "Trained")
    assert outcome.stdout == trained.OUTPUT
    return set(re.findall(r"\] compile +(Trained\S*)", outcome.stderr))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-XX:CompileThreshold=1024", {"compile_threshold": 1024}),
        ("-XX:CompileThreshold=1024 -Xjitthreshold:512", {"compile_threshold": 512}),
        ("-XX:TieredStopAtLevel=0", {"enabled": False}),
        ("-XX:TieredStopAtLevel=1", {"enabled": True, "max_tier": "baseline"}),
        ("-XX:TieredStopAtLevel=3", {"enabled": True, "max_tier": "baseline"}),
        ("-XX:TieredStopAtLevel=0 -XX:TieredStopAtLevel=4", {"enabled": True, "max_tier": "optimized"}),
        ("-Xint -XX:TieredStopAtLevel=4", {"enabled": False}),
        ("-XX:ReservedCodeCacheSize=3m", {"max_capacity": 3 << 20}),
        ("-XX:-BackgroundCompilation", {"background": False}),
        ("-XX:CompileOnly=a.B::m,c/D.*", {"only": ("a.B.m", "c.D.*")}),
        ("-XX:CompileCommand=compileonly,a.*::* -Xjitonly:b.*", {"only": ("a.*.*", "b.*")}),
        ("-XX:CompileCommand=quiet -XX:CompileCommand=dontinline,a.B::m", {"only": (), "exclude": ()}),
    ],
)
def test_options(flags, expected):
    found = options(*flags.split())
    assert {name: getattr(found, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("command", "globs"),
    [
        ("exclude,a.b.C::m", ("a.b.C.m",)),
        ("exclude,a/b/C.m", ("a.b.C.m",)),
        ("Exclude a/b/C m", ("a.b.C.m",)),
        ("exclude,*C$D::<init>,true", ("*C$D.<init>",)),
        ("exclude,a.C::m,false", ()),
        ("exclude,a.C::get*,([I)", (r"a.C.get*(\[I)*",)),
    ],
)
def test_patterns(command, globs):
    assert options(f"-XX:CompileCommand={command}").exclude == globs


def test_a_file_of_commands(tmp_path):
    (tmp_path / "commands").write_text("# exclude a/B no\n\nquiet\nexclude a/B m\n  compileonly a.*::*\n")
    found = options(f"-XX:CompileCommandFile={tmp_path / 'commands'}")
    assert (found.exclude, found.only) == (("a.B.m",), ("a.*.*",))


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("-XX:CompileThreshold=soon", "-XX:CompileThreshold must be an integer"),
        ("-XX:TieredStopAtLevel=5", "-XX:TieredStopAtLevel must be an integer from 0 to 4"),
        ("-XX:CompileCommand=exclude", "-XX:CompileCommand=exclude needs methods as a.B::m"),
        ("-XX:CompileCommand=exclude,a*B::m", "needs methods"),
        ("-XX:CompileCommandFile=/no/such/file", "cannot read the compile commands in /no/such/file"),
    ],
)
def test_bad_values(flag, complaint):
    with pytest.raises(UsageError, match=complaint):
        options(flag)


def test_commands_choose_what_is_compiled():
    areas = "Trained.areas(IZ)I"
    assert areas in compiled("-XX:CompileCommand=compileonly,Trained::*", "-XX:CompileCommand=exclude,*::areas(J)")
    chosen = compiled("-XX:CompileCommand=compileonly,Trained*::area*", "-XX:CompileCommand=exclude,*::areas(IZ)I")
    assert areas not in chosen
    assert {name.partition(".")[2] for name in chosen} == {"area()I"}


def test_sigquit_prints_every_stack_while_main_is_in_a_system_call():
    command = [sys.executable, "-m", "tierup", "run", "-cp", sampled.classes(), "Sampled", "deadlock"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            process.send_signal(signal.SIGQUIT)
            dump = ""
            while "JIT:" not in dump and (line := process.stderr.readline()):
                dump += line
            assert process.communicate("A", timeout=60)[0] == "65\n"
        finally:
            process.kill()
    threads = {part.split('"')[1]: part for part in dump.split("\n\n") if part.startswith('"')}
    assert re.search(r"\tat Sampled\.main\(Sampled\.java:\d+\)", threads["main"])
    for name, wanted, held in ("left", "[I", "java.lang.Object"), ("right", "java.lang.Object", "[I"):
        state, frame, waiting, locked = threads[name].splitlines()[1:5]
        assert state.endswith("State: BLOCKED")
        assert frame.startswith("\tat Sampled.grab(Sampled.java:")
        assert waiting.startswith("\t- waiting to lock") and f"(a {wanted})" in waiting
        assert locked.startswith("\t- locked") and f"(a {held})" in locked
