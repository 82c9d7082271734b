"""Saving loses nothing: not to other savers, not to a kill, and not of a file that it should leave alone."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tierup._errors import ProfileDataError, ProfileVersionError
from tierup._profile import Profile

ONE, TWO = (Profile().add(methods=[f"a.B.{name}()V"]) for name in ("one", "two"))


def python(code, *arguments):
    return subprocess.Popen(
        [sys.executable, "-c", f"import os, sys; from tierup._profile import Profile\n{code}", *arguments]
    )


def test_saving_replaces_or_merges():
    ONE.save("p", "text")
    TWO.save("p")
    assert Profile.load("p") == TWO
    ONE.save("p", merge=True)
    assert Profile.load("p") == ONE | TWO
    assert os.listdir() == ["p"]


def test_eight_processes_lose_nothing():
    code = "for i in range(15): Profile().add(methods=[f'a.P{sys.argv[1]}.m{i}()V']).save('p', merge=True)"
    assert [saver.wait() for saver in [python(code, str(n)) for n in range(8)]] == [0] * 8
    assert len(Profile.load("p").methods) == 8 * 15


def test_a_kill_during_a_save_leaves_the_old_file():
    ONE.save("p")
    killed = python(
        "os.fsync = lambda _: os.kill(os.getpid(), 9); Profile().add(classes=['a.B']).save('p', merge=True)"
    )
    assert killed.wait() == -signal.SIGKILL
    assert Profile.load("p") == ONE
    TWO.save("p", merge=True)
    assert (Profile.load("p"), os.listdir()) == (ONE | TWO, ["p"])


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize(
    ("data", "error"),
    [
        (b"my notes\n", ProfileDataError),
        (b"tierup profile 1\nx", ProfileDataError),
        (b"tierup profile 9\n", ProfileVersionError),
    ],
)
def test_other_files_are_left_alone_unless_forced(data, error, merge):
    Path("p").write_bytes(data)
    with pytest.raises(error, match="p was left as it is"):
        ONE.save("p", merge=merge)
    assert Path("p").read_bytes() == data
    ONE.save("p", merge=merge, force=True)
    assert Profile.load("p") == ONE


def test_merging_does_not_change_a_files_format_unless_forced():
    ONE.save("p", "text")
    with pytest.raises(ProfileVersionError, match="it has the format text, not tierup"):
        TWO.save("p", merge=True)
    TWO.save("p", merge=True, force=True)
    assert Profile.load("p") == ONE | TWO


def test_links_and_permissions_stay():
    ONE.save("p")
    os.chmod("p", 0o640)
    os.symlink("p", "link")
    TWO.save("link")
    assert (Profile.load("p"), os.stat("p").st_mode & 0o777, os.path.islink("link")) == (TWO, 0o640, True)


def test_io_errors_stay_io_errors():
    with pytest.raises(FileNotFoundError):
        ONE.save("absent/p")
    with pytest.raises(FileNotFoundError):
        Profile.load("absent")


def test_a_name_that_is_not_unicode_is_saved_as_it_is():
    name = 'a.B\udc80"\u00e9\ud800.m()V'
    Profile().add(methods=[name]).save("p")
    assert Profile.load("p").methods == {name}
