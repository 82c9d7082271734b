"""An output that cannot be written is found before the run."""

import subprocess
import sys

import pytest

import tierup
from support import trained
from tierup._outputs import check_writable


def command(*arguments, cwd):
    program = ["-cp", trained.classes(), "Trained"]
    return subprocess.run(
        [sys.executable, "-m", "tierup", *arguments, *program], cwd=cwd, capture_output=True, text=True
    )


@pytest.mark.parametrize("path", ["absent/out", "."])
@pytest.mark.parametrize("flag", ["--report", "--stats"])
def test_a_run_does_not_start(tmp_path, flag, path):
    done = command("run", flag, path, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"cannot write {path}: " in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--plot", "absent/p.svg", "--"], "cannot write absent/p.svg: No such file"),
        (["--plot", "p.html", "--"], "a plot's format is one of"),
        (["--results", "absent/rows", "--"], "absent/rows"),
        (["--", "--report", "r.html"], "a trial writes no --report"),
        (["--grid", "disabled_passes=fold,folding", "--"], "not 'folding'"),
    ],
)
def test_a_sweep_does_not_start(tmp_path, arguments, message):
    done = command("sweep", "--grid", "threads=1", "--results", "rows", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert message in done.stderr


def test_a_profile_with_nowhere_to_go_warns_at_the_start(tmp_path):
    with pytest.warns(tierup.ProfileWarning, match="cannot be saved"):
        vm = tierup.VM(profile=tmp_path / "later" / "app.prof")
    (tmp_path / "later").mkdir()
    vm.close()


def test_the_check_changes_nothing(tmp_path):
    (old := tmp_path / "old").write_text("kept")
    (link := tmp_path / "link").symlink_to("target")
    check_writable(str(old), str(link), str(tmp_path / "new"), "/dev/null", None)
    assert (sorted(tmp_path.iterdir()), old.read_text()) == ([link, old], "kept")
