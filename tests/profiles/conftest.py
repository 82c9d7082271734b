import os
import shutil
import zipfile
from pathlib import Path

import pytest

from benches import cache
from tierup._profile import Profile

APP = Path(__file__).parent / "app"

# Real profiles belong to other projects, so they are not in this repository.
collect_ignore = [] if "TIERUP_ART_PROFILES" in os.environ else ["test_real_samples.py"]


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def apk():
    with zipfile.ZipFile("app.apk", "w") as archive:
        for name in "classes.dex", "classes2.dex":
            archive.write(APP / name, name)
    return "app.apk"


@pytest.fixture
def directory():
    return shutil.copytree(cache.classes([APP / "Main.java"]), Path("classes"))


@pytest.fixture
def jar(directory):
    return Path(shutil.make_archive("app", "zip", directory)).rename("app.jar")


@pytest.fixture
def rules():
    """Return a function that loads text rules."""

    def load(text, classpath=()):
        Path("rules.txt").write_bytes(text.encode())
        return Profile.load("rules.txt", classpath)

    return load
