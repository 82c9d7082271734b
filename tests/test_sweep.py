import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest

import tierup
from support import trained

GRID = {"enabled": [True, False], "compile_threshold": [512, 4096]}
SYNCHRONOUS = tierup.JitOptions(background=False)


def areas(vm):
    return vm.method("Trained.areas")(5000, True)


def test_each_combination_gets_a_flat_row():
    rows = tierup.sweep(lambda vm: areas(vm) + 1, GRID, trained.classes(), repeat=2, jit=SYNCHRONOUS, jobs=2)
    assert [(row["enabled"], row["compile_threshold"], row["repeat"]) for row in rows] == [
        (enabled, threshold, repeat) for enabled in (True, False) for threshold in (512, 4096) for repeat in (0, 1)
    ]
    assert {(row["result"], row["error"]) for row in rows} == {(40_001, None)}
    assert all((row["compiled"] > 0) == (row["code_cache_code_bytes"] > 0) == row["enabled"] for row in rows)
    assert all(isinstance(value, int | float | None) for row in rows for value in row.values())


def misbehave(vm):
    match vm.jit.options.threads:
        case 1:
            raise KeyError("oops")
        case 2:
            os.kill(os.getpid(), signal.SIGKILL)
        case 3:
            vm.method("Trained.spin")()
        case 4:
            return lambda: None
    return "fine"


def test_failed_trials_become_rows():
    rows = tierup.sweep(misbehave, {"threads": [1, 2, 4, 5]}, trained.classes())
    assert [row["error"] and row["error"][:28] for row in rows] == [
        "KeyError: 'oops'",
        "crashed: Killed",
        "the result cannot be pickled",
        None,
    ]
    (late,) = tierup.sweep(misbehave, {"threads": 3}, trained.classes(), timeout=0.5)
    assert late["error"] == "timed out after 0.5 seconds"


def test_threads_of_the_caller_share_its_closures_and_time_out():
    calls = []
    with ThreadPoolExecutor(2) as executor:
        rows = tierup.sweep(calls.append, GRID, executor=executor)
        (late,) = tierup.sweep(misbehave, {"threads": 3}, trained.classes(), executor=executor, timeout=0.3)
    assert (len(rows), len(calls), late["error"]) == (4, 4, "timed out after 0.3 seconds")


def test_a_crash_spares_a_process_pool():
    with ProcessPoolExecutor(1, mp_context=get_context("fork")) as executor:
        rows = tierup.sweep(misbehave, {"threads": [2, 5]}, executor=executor)
    assert [(row["error"], row["result"]) for row in rows] == [("crashed: Killed", None), (None, "fine")]


def test_an_interrupted_sweep_resumes(tmp_path):
    results = tmp_path / "rows.jsonl"
    tierup.sweep(lambda vm: "first", GRID, results=results)
    lines = results.read_text().splitlines(keepends=True)
    results.write_text(lines[0] + lines[1] + lines[2][:30])
    rows = tierup.sweep(lambda vm: "second", dict(reversed(GRID.items())), results=results)
    assert [row["result"] for row in rows] == ["first", "second", "first", "second"]
    assert len([json.loads(line) for line in results.read_text().splitlines()]) == 4


def test_rows_that_another_tool_rewrote_still_count(tmp_path):
    saved = b'{"threads": 1.0, "repeat": 0, "result": "a"}\r{"threads": "2", "repeat": 0.0, "result": "b"}\r'
    (results := tmp_path / "rows.jsonl").write_bytes(saved)
    rows = tierup.sweep(areas, {"threads": [1, 2]}, results=results)
    assert ([(row["threads"], row["result"]) for row in rows], results.read_bytes()) == ([(1, "a"), (2, "b")], saved)


def test_mistakes_raise_before_any_trial(tmp_path):
    with pytest.raises(ValueError, match="treshold is no JIT option"):
        tierup.sweep(areas, {"treshold": [1]})
    with pytest.raises(FileNotFoundError):
        tierup.sweep(areas, GRID, "absent.jar")
    (notes := tmp_path / "notes").write_text("my notes")
    with pytest.raises(ValueError, match="line 1 is not a row"):
        tierup.sweep(areas, GRID, results=notes)
    assert notes.read_text() == "my notes"


def test_command_line(tmp_path):
    command = [
        sys.executable,
        "-m",
        "tierup",
        "sweep",
        "--grid",
        "compile_threshold=512,4096",
        "--plot",
        tmp_path / "p.svg",
    ]
    lines = subprocess.check_output([*command, "--", "-cp", trained.classes(), "Trained"], text=True).splitlines()
    assert [line.split()[0] for line in lines] == ["compile_threshold", "512", "4096"]
    assert "<svg" in (tmp_path / "p.svg").read_text()
    failed = subprocess.run([*command[:6], "--", "Absent"], capture_output=True, text=True)
    assert (failed.returncode, failed.stdout.count("Absent")) == (1, 2)


DASK_SCRIPT = """
import sys, tierup
from distributed import Client, LocalCluster
from tierup._cli import main

if __name__ == "__main__":
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster, Client(cluster) as client:
        trial = lambda vm: (vm.method("Trained.areas")(10, True), vm.classpath[0] != sys.argv[1])
        print([row["result"] for row in tierup.sweep(trial, {"enabled": [True, False]}, sys.argv[1], executor=client)])
        grid = ["--grid", "max_tier=baseline", "--scheduler", cluster.scheduler_address]
        sys.exit(main(["sweep", *grid, "--", "-cp", sys.argv[1], "Trained"]))
"""


def test_dask_workers_get_a_copy_of_the_class_path(tmp_path):
    # In a process of its own, since a cluster leaves threads behind and other tests fork.
    (script := tmp_path / "script.py").write_text(DASK_SCRIPT)
    lines = subprocess.check_output([sys.executable, script, trained.classes()], text=True).splitlines()
    assert lines[0] == "[(80, True), (80, True)]"
    assert lines[2].split()[0] == "baseline"
