from pathlib import Path

import pytest

from tierup._profile import Profile
from tierup._profile.cli import main


@pytest.fixture
def run(capsys):
    Path("a.txt").write_text("HSLapp/Main;->mixed()I\nLapp/Main;\n")
    Path("b.txt").write_text("PLapp/Main;->gone()V\n")
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_convert_and_dump(run, apk):
    assert run("convert a.txt a.prof --format art-015 -cp app.apk") == (0, "", "")
    assert "HS    #" in run("dump a.prof")[1]
    assert "HS    app.Main.mixed()I\n  class app.Main\n" in run("dump a.prof -cp app.apk")[1]
    assert run("convert a.txt -o a.prof -f art-001 -cp app.apk")[2].startswith(
        "warning: a.prof: art-001 dropped 1 startup"
    )


def test_merge_and_diff(run):
    assert run("merge a.txt -o all")[0] == run("merge b.txt -o all")[0] == 0
    assert run("diff a.txt all") == (1, "+ app.Main.gone()V\n", "")
    assert run("diff all all")[0] == 0


def test_check_has_a_status_for_ci(run, jar):
    assert run("check a.txt app.jar") == (0, "coverage: 1 of 8 methods (12.5%), 1 of 3 classes\n", "")
    assert run("check a.txt app.jar --min-coverage 20")[0] == 1
    status, output, _ = run("check b.txt -cp app.jar")
    assert (status, output.splitlines()[0]) == (1, "stale: app.Main.gone()V")


def test_generate(run):
    assert run("generate g.prof --dex-files 2 --seed 3 --format art-010")[0] == 0
    assert Profile.load("g.prof") == Profile.generate(dex_files=2, seed=3)


@pytest.mark.parametrize("line", ["dump absent", "dump app.jar", "check a.txt", "convert a.txt app.jar", "generate"])
def test_errors_are_one_line(run, jar, line):
    status, output, error = run(line)
    assert (status, output, error.count("\n")) == (2, "", 1)
