"""What `tierup run` makes of HotSpot's flags and of the process that it is started in."""

import os
import resource
import signal
import subprocess
import sys
import time
import zipfile

import pytest

from support import engines, launched
from tierup._arguments import split_file


@pytest.fixture
def command(probe_classes):
    return lambda words: [sys.executable, "-m", "tierup", "run", "-cp", probe_classes, *words.split()]


@pytest.fixture
def run(command):
    def run(words, **options):
        done = subprocess.run(command(words), capture_output=True, text=True, timeout=60, **options)
        return done.returncode, done.stdout.strip()

    return run


@pytest.mark.parametrize(
    ("words", "output"),
    [
        ("-Xmx32m -XX:MaxHeapSize=48m Probe heap", "48"),
        ("-XX:MaxRAM=2g Probe heap", "512"),
        ("-XX:MaxRAM=1g -XX:MaxRAMPercentage=75.0 Probe heap", "768"),
        ("-XX:MaxRAM=100m Probe heap", "50"),
        ("-XX:MaxRAM=1g -Xms400m Probe heap", "400"),
        ("-XX:ActiveProcessorCount=37 Probe processors", "37"),
        ("-XX:ParallelGCThreads=3 Probe workers", "1"),
        ("-XX:ParallelGCThreads=3 --stress gc Probe workers", "3"),
        ("-XX:MaxDirectMemorySize=1m Probe direct", "refused"),
        ("-XX:MaxJavaStackTraceDepth=7 Probe trace", "7"),
        ("-XX:MaxJavaStackTraceDepth=0 Probe trace", "3003"),
        ("-XX:+DisableExplicitGC Probe collects", "false"),
        ("-esa Probe asserts collects child", "true false\ntrue\n0 1 2 3"),
        ("-Xmx64m --log-jit -Da=b -XX:+UseG1GC Probe arguments", "[-Xmx64m, -Da=b, -XX:+UseG1GC]"),
        ("-Xmx16m Probe exhaust", "caught"),
    ],
)
def test_flags_act(run, words, output):
    assert run(words) == (0, output)


def test_the_stack_size_is_a_limit(run):
    depths = [int(run(f"-Xint {flag} Probe depth")[1]) for flag in ("-Xss256k", "", "-XX:ThreadStackSize=4096")]
    assert depths[0] < depths[1] < depths[2]


def test_an_exhausted_heap_can_end_the_program(run, tmp_path):
    (script := tmp_path / "alarm").write_text("echo alarm")
    script.chmod(0o700)
    outcome = run(f"-Xmx16m -XX:+ExitOnOutOfMemoryError -XX:OnOutOfMemoryError={script} Probe exhaust")
    assert outcome == (3, "alarm\nTerminating due to java.lang.OutOfMemoryError: Java heap space")


@pytest.mark.parametrize(
    ("variables", "locales"),
    [({}, "en_US en_US"), ({"LANG": "C.UTF-8"}, "en en"), ({"LANG": "xx_YY.UTF-8"}, "en_US en_US")],
)
def test_the_locale(run, variables, locales):
    bare = {name: value for name, value in os.environ.items() if not name.startswith(("LANG", "LC_"))}
    assert run("Probe locale ctype", env=bare | variables) == (0, f"{locales}\nnull")


def test_argument_files_are_split_as_hotspot_splits_them(tmp_path):
    text = r"""a\b "c\\d\te" 'f"g' h"i j"k # l
        "m\
           n" "o \
           \ p" "open
        q#r
        "" "#" @s 'last"""
    (file := tmp_path / "arguments").write_text(f"Launched {text}")
    assert "|".join(split_file(text)) + "\n" == engines.hotspot("-cp", launched.classes(), f"@{file}").stdout


def test_a_manifest_opens_the_packages_that_exist(probe_classes, tmp_path):
    with zipfile.ZipFile(jar := tmp_path / "app.jar", "w") as archive:
        opens = "java.base/sun.gone jdk.gone/a.b java.base/java.util"
        attributes = f"Main-Class: Probe\nAdd-Opens: {opens}\nEnable-Native-Access: ALL-UNNAMED\n"
        archive.writestr("META-INF/MANIFEST.MF", attributes)
        for file in probe_classes.iterdir():
            archive.write(file, file.name)
    outcome = engines.tierup("-jar", jar, "open")
    assert (outcome.stdout, outcome.stderr) == ("true\n", "")


def test_settings_are_shown_without_a_program():
    assert "java.vm.name = tierup" in engines.tierup("-XshowSettings:properties", "-version").stderr


def test_an_unwritable_report_is_found_before_the_run(run, tmp_path):
    assert run(f"--stats {tmp_path}/absent/stats.json Probe heap") == (1, "")


def test_redirected_input_is_a_file(run, tmp_path):
    (path := tmp_path / "input").write_text("abcdefg")
    with path.open() as file:
        assert run("Probe stdin", stdin=file) == (0, "7 ce")


def test_the_reader_sees_the_end_of_a_closed_output(command):
    with subprocess.Popen(command("Probe hangup"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert (process.stdout.read(), process.poll()) == (b"", None)


def test_the_soft_limit_on_descriptors_is_raised(run):
    def lower():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    assert run("Probe descriptors", preexec_fn=lower) == (0, "600")
    assert run("-XX:-MaxFDLimit Probe descriptors", preexec_fn=lower) == (1, "")


def test_a_child_inherits_three_descriptors(run):
    with open(os.devnull) as stray:
        # The fourth is that of the listing.
        assert run("Probe child", pass_fds=[stray.fileno()]) == (0, "0 1 2 3")


@pytest.mark.parametrize(
    ("words", "number", "status", "errors"),
    [
        ("hook", signal.SIGTERM, 143, b"hook\n"),
        ("hook", signal.SIGINT, 130, b"hook\n"),
        ("hook trap", signal.SIGTERM, 9, b""),
        ("hook halt", None, 7, b""),
    ],
)
def test_a_program_that_is_stuck_on_its_output_ends(command, tmp_path, words, number, status, errors):
    stats = tmp_path / "stats.json"
    stuck = command(f"--stats {stats} Probe {words} flood")
    with subprocess.Popen(stuck, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stderr.readline() == b"ready\n"
            if number:
                time.sleep(0.3)
                process.send_signal(number)
            assert (process.wait(60), process.stderr.read()) == (status, errors)
        finally:
            process.kill()
    assert "heap" in stats.read_text()
