import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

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


def test_an_interrupted_sweep_resumes(tmp_path, monkeypatch):
    def which_run(vm):
        return os.environ["RUN"]

    results = tmp_path / "rows.jsonl"
    monkeypatch.setenv("RUN", "first")
    tierup.sweep(which_run, GRID, results=results)
    lines = results.read_text().splitlines(keepends=True)
    results.write_text(lines[0] + lines[1] + lines[2][:30])
    monkeypatch.setenv("RUN", "second")
    rows = tierup.sweep(which_run, dict(reversed(GRID.items())), results=results)
    assert [row["result"] for row in rows] == ["first", "second", "first", "second"]
    assert len([json.loads(line) for line in results.read_text().splitlines()]) == 4


def test_rows_name_the_values_that_ran(tmp_path):
    grid = {
        "compile_threshold": [10, 100],
        "warmup_threshold": [5000],
        "max_capacity": ["100k"],
        "osr_threshold": [None],
    }

    def run():
        return tierup.sweep(lambda vm: [getattr(vm.jit.options, name) for name in grid], grid, results=tmp_path / "r")

    rows = run()
    assert [[row[name] for name in grid] for row in rows] == [row["result"] for row in rows]
    assert rows[0]["result"] == rows[1]["result"] == [128, 0, 96 << 10, 256]
    assert run() == rows  # each of the two trials that ran alike finds a row of its own


def test_only_the_same_program_resumes(tmp_path, capsys):
    results, classes = tmp_path / "rows.jsonl", shutil.copytree(trained.classes(), tmp_path / "classes")

    def is_run(function=areas, classpath=classes, **options):
        before = results.read_text() if results.exists() else ""
        (row,) = tierup.sweep(function, {"threads": 1}, classpath, results=results, **options)
        assert row["error"] is None
        assert results.read_text().startswith(before)
        return results.read_text() != before

    def returning(value):
        return lambda vm: value

    assert is_run()
    assert not is_run(classpath=trained.classes(), timeout=100)
    others = [lambda vm: 1, lambda vm: 2, returning(1), returning(2)]
    assert [is_run(other) for other in others] == [True] * 4
    assert [is_run(other) for other in others] == [False] * 4
    assert is_run(partial(lambda sizes, vm: 0, [1])) and is_run(partial(lambda sizes, vm: 0, [2]))
    assert is_run(jit=tierup.JitOptions(enabled=False))
    assert is_run(properties={"size": 1}) and is_run(properties={"size": 2})
    (classes / "Waits.class").write_bytes(b"rebuilt")
    assert is_run()
    assert "rows are of another program" in capsys.readouterr().err


RESUMING_SCRIPT = """
import sys, tierup
SIZE = {}
def helper(vm): return SIZE if "a" in {{"a", "b", "c"}} else 0
print(tierup.sweep(lambda vm: (helper(vm), sys.argv[1]), {{"threads": 1}}, results="rows.jsonl")[0]["result"][1])
"""


def test_another_process_knows_the_program(tmp_path):
    def run(size, name):
        return subprocess.check_output([sys.executable, "-c", RESUMING_SCRIPT.format(size), name], cwd=tmp_path)

    assert [run(1, "first"), run(1, "second"), run(2, "third")] == [b"first\n", b"first\n", b"third\n"]


ORPHANS_SCRIPT = """
import os, subprocess, sys, time, tierup
from concurrent.futures import ProcessPoolExecutor

def trial(vm):
    daemon = subprocess.check_output("setsid sleep 100 >/dev/null & echo $!", shell=True)
    print(os.getpid(), int(daemon), flush=True)
    time.sleep(100)

executor = ProcessPoolExecutor(1) if sys.argv[1] == "pool" else None
print(executor.submit(os.getpid).result() if executor else 0, flush=True)
tierup.sweep(trial, {"threads": 1}, executor=executor, timeout=5 if sys.argv[1] == "timeout" else None)
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGTERM", "SIGINT", "timeout", "pool"])
def test_a_trial_and_what_it_started_end_with_the_sweep(ending):
    command = [sys.executable, "-c", ORPHANS_SCRIPT, ending]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as sweep:
        worker, pids = int(sweep.stdout.readline()), [int(pid) for pid in sweep.stdout.readline().split()]
        assert [is_running(pid) for pid in pids] == [True, True]
        if ending != "timeout":
            sweep.send_signal(getattr(signal, ending, signal.SIGKILL))
        sweep.wait()
    deadline = time.monotonic() + 30
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    if worker:
        os.kill(worker, signal.SIGKILL)
    assert not any(map(is_running, pids))


def test_rows_that_another_tool_rewrote_still_count(tmp_path):
    saved = b'{"threads": 1.0, "repeat": 0, "result": "a"}\r{"threads": "2", "repeat": 0.0, "result": "b"}\r'
    (results := tmp_path / "rows.jsonl").write_bytes(saved)
    rows = tierup.sweep(areas, {"threads": [1, 2]}, results=results)
    assert ([(row["threads"], row["result"]) for row in rows], results.read_bytes()) == ([(1, "a"), (2, "b")], saved)


def test_mistakes_raise_before_any_trial(tmp_path):
    with pytest.raises(ValueError, match="treshold is no JIT option"):
        tierup.sweep(areas, {"treshold": [1]})
    with pytest.raises(ValueError, match="not 'inlining'"):
        tierup.sweep(areas, {"disabled_passes": [[], ["inlining"]]}, results=tmp_path / "rows")
    with pytest.raises(ValueError, match="not 'inlining'"):
        tierup.sweep(areas, GRID, jit=tierup.JitOptions(disabled_passes="inlining"))
    with pytest.raises(TypeError, match="maxheap is an option of neither"):
        tierup.sweep(areas, GRID, maxheap="1g")
    assert not (tmp_path / "rows").exists()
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


class Only(tierup.Policy):
    def __init__(self, tier):
        self.tier = tier

    def compile(self, request):
        return self.tier


def test_named_presets_and_policies():
    grid = {
        "jit": {"eager": tierup.JitOptions(compile_threshold=512, threads=5), "art": tierup.JitOptions.art()},
        "policy": {"built-in": None, "never": Only("interpreter")},
        "threads": [2],
    }
    rows = tierup.sweep(lambda vm: (areas(vm), vm.jit.options)[1], grid, trained.classes(), jit=SYNCHRONOUS, jobs=2)
    assert [(row["jit"], row["policy"]) for row in rows] == [(a, b) for a in grid["jit"] for b in grid["policy"]]
    assert [row["compiled"] > 0 for row in rows[:2]] == [True, False]
    assert rows[0]["result"] == tierup.JitOptions(compile_threshold=512, threads=2, background=False)
    assert rows[2]["result"] == tierup.JitOptions.art(threads=2, background=False)
    (axes,) = tierup.plot_sweep(rows, y="compiled").axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["eager", "art"]
    assert axes.get_legend_handles_labels()[1] == ["policy=built-in", "policy=never"]


def test_policies_without_names_and_mistakes_among_them():
    assert [row["policy"] for row in tierup.sweep(repr, {"policy": [None, Only("baseline")]})] == ["built-in", "Only"]
    for grid, message in [
        ({"policy": {"class": Only}}, "must map names to instances of Policy"),
        ({"jit": {"flags": "-Xint"}}, "must map names to JitOptions"),
        ({"policy": [Only("baseline"), Only("optimized")]}, "have one name"),
        ({"policy": {}}, "no value for policy"),
    ]:
        with pytest.raises(ValueError, match=message):
            tierup.sweep(repr, grid)


def test_a_name_resumes_only_while_it_stands_for_the_same(tmp_path):
    results = tmp_path / "rows.jsonl"

    def newly_run(axis, **named):
        before = len(results.read_text().splitlines()) if results.exists() else 0
        assert [row[axis] for row in tierup.sweep(repr, {axis: named}, results=results)] == list(named)
        return [json.loads(line)[axis] for line in results.read_text().splitlines()[before:]]

    class Rewritten(Only):
        def inline(self, site):
            return False

    assert newly_run("policy", a=None, b=Only("baseline")) == ["a", "b"]
    assert newly_run("policy", c=None, b=Only("baseline"), a=None) == ["c"]
    assert newly_run("policy", a=None, b=Only("optimized")) == ["b"]
    assert newly_run("policy", a=None, b=Rewritten("optimized")) == ["b"]
    assert newly_run("jit", a=SYNCHRONOUS, b=tierup.JitOptions()) == ["a", "b"]
    assert newly_run("jit", a=SYNCHRONOUS, b=tierup.JitOptions.art()) == ["b"]


def test_series_are_drawn_as_curves_with_their_spread(tmp_path):
    def sweep():
        series = lambda vm: [vm.jit.options.threads * value for value in (9.0, 4.0, 2.0)]  # noqa: E731
        return tierup.sweep(series, {"threads": [1, 2]}, repeat=3, results=tmp_path / "rows.jsonl")

    rows = sweep()
    assert [row["result"] for row in sweep()] == [row["result"] for row in rows]
    rows[0]["result"] = [12.0, 1.0]
    (axes,) = tierup.plot_sweep(rows).axes
    assert {line.get_label(): list(line.get_ydata()) for line in axes.lines} == {
        "threads=1": [9, 4, 2],
        "threads=2": [18, 8, 4],
    }
    assert {(1, 9), (1, 12), (2, 1), (2, 4), (3, 2)} == set(map(tuple, axes.collections[0].get_paths()[0].vertices))
    assert tierup.plot_sweep(rows, x="threads").axes[0].get_ylabel() == "seconds"
    rows[0]["result"] = "text"
    with pytest.raises(ValueError, match="must hold numbers or series"):
        tierup.plot_sweep(rows, y="result")


def test_a_long_sweep_shows_its_progress(capsys, monkeypatch):
    monkeypatch.setattr("tierup._sweep.progress._LINE_SECONDS", 0)
    tierup.sweep(misbehave, {"threads": [5, 1]})
    first, second = capsys.readouterr().err.splitlines()
    assert (first[:17], second) == ("sweep: 1/2 trials", "sweep: 2/2 trials, 1 failed")
    tierup.sweep(repr, {"threads": [1]}, progress=False)
    assert capsys.readouterr().err == ""

    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    tierup.sweep(lambda vm: time.sleep(1.5), {"threads": [1]})
    shown = capsys.readouterr().err
    assert shown.count("0/1") > 1
    assert "1/1" in shown


DASK_SCRIPT = """
import sys, tierup
from distributed import Client, LocalCluster
from tierup._cli import main

class Never(tierup.Policy):
    def compile(self, request):
        return "interpreter"

if __name__ == "__main__":
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster, Client(cluster) as client:
        trial = lambda vm: (vm.method("Trained.areas")(10, True), vm.classpath[0] != sys.argv[1])
        print([row["result"] for row in tierup.sweep(trial, {"enabled": [True, False]}, sys.argv[1], executor=client)])
        named = {"policy": {"never": Never(), "built-in": None}, "jit": {"now": tierup.JitOptions(compile_threshold=0)}}
        rows = tierup.sweep(trial, named, sys.argv[1], executor=client)
        print([(row["policy"], row["compiled"] > 0) for row in rows])
        grid = ["--grid", "max_tier=baseline", "jit=art", "--scheduler", cluster.scheduler_address]
        sys.exit(main(["sweep", *grid, "--", "-cp", sys.argv[1], "Trained"]))
"""


def test_dask_workers_get_a_copy_of_the_class_path(tmp_path):
    # In a process of its own, since a cluster leaves threads behind and other tests fork.
    (script := tmp_path / "script.py").write_text(DASK_SCRIPT)
    lines = subprocess.check_output([sys.executable, script, trained.classes()], text=True).splitlines()
    assert lines[0] == "[(80, True), (80, True)]"
    assert lines[1] == "[('never', False), ('built-in', True)]"
    assert lines[3].split()[:2] == ["baseline", "art"]
