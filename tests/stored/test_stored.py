"""What users stored with the first release opens whole, and is carried on. That release wrote all of files/:

tierup run -Xbatch --profile trained.prof -cp trained.jar Trained
tierup sweep --grid compile_threshold=100,4096 --grid max_capacity=64k,1m --results command.jsonl -- -Xbatch ...
tierup.sweep(lambda vm: vm.method("Trained.areas")(5000, True), GRID, "trained.jar", 2, results="function.jsonl")
"""

import json
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

import tierup

GRID = {"compile_threshold": [10, 100, 512], "disabled_passes": [[], ["inline", "fold"]]}


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "files", tmp_path / "files"))


def document(path):
    return json.loads(zlib.decompress(Path(path).read_bytes().removeprefix(b"tierup profile 1\n")))


def rows_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_a_profile_opens_whole():
    profile = tierup.Profile.load("trained.prof")
    assert (len(profile.methods), len(profile.hot_methods), len(profile.classes)) == (1038, 19, 489)
    assert not profile.check("trained.jar").changed
    profile.save("again.prof")
    assert document("again.prof") == document("trained.prof")


def test_a_vm_precompiles_from_a_profile_and_saves_on_top_of_it():
    before = tierup.Profile.load("trained.prof")
    with tierup.VM("trained.jar", profile="trained.prof") as vm:
        assert vm.method("Trained.areas")(1, True) == 8
        vm.jit.boot_completed()
        vm.jit.wait()
        assert vm.method("Trained.measure").tier == "optimized"
        assert vm.jit.stats().precompiled >= 3
        vm.method("Trained.late")()
    after = tierup.Profile.load("trained.prof")
    assert ("Trained.late" in before, "Trained.late" in after) == (False, True)
    assert after | before == after


def test_a_sweep_goes_on_from_its_rows():
    stored, text = rows_of("function.jsonl"), Path("function.jsonl").read_text()

    def resume():
        return tierup.sweep(lambda vm: "new", GRID, "trained.jar", repeat=3, results="function.jsonl")

    rows = resume()
    assert [row["result"] for row in rows] == [40_000, 40_000, "new"] * 6
    assert [row["compile_threshold"] for row in rows] == [128] * 12 + [512] * 6
    by_time = {row["seconds"]: row for row in rows}
    for row in stored:
        kept = by_time[row["seconds"]]
        assert kept == row | {name: kept[name] for name in ("compile_threshold", "program")}
    assert resume() == rows
    assert Path("function.jsonl").read_text().startswith(text)
    assert len(rows_of("function.jsonl")) == 18

    others = tierup.sweep(lambda vm: "other", GRID, "trained.jar", results="function.jsonl")
    assert {row["result"] for row in others} == {"other"}


def test_the_command_goes_on_from_its_rows():
    stored = rows_of("command.jsonl")
    grid = ["--grid", "compile_threshold=100,4096,512", "--grid", "max_capacity=64k,1m"]
    program = ["--results", "command.jsonl", "--", "-Xbatch", "-cp", "trained.jar", "Trained"]
    table = subprocess.check_output([sys.executable, "-m", "tierup", "sweep", *grid, *program], text=True)
    assert [line.split()[2] for line in table.splitlines()[1:5]] == [f"{row['seconds']:.3f}" for row in stored]
    rows = rows_of("command.jsonl")
    assert (rows[:4], [row["compile_threshold"] for row in rows[4:]]) == (stored, [512, 512])
