"""Profiles made by Android's own tools, against what ART and an independent reader say that they hold."""

import gzip
import os
import re
import zipfile
from pathlib import Path

import pytest

from tierup._errors import ProfileMismatchError
from tierup._profile import Profile
from tierup._profile.art_sections import _read_table
from tierup._profile.binary import Reader

SAMPLES = Path(os.environ["TIERUP_ART_PROFILES"])
APPS = SAMPLES / "apps"


def counts(profile):
    return tuple(
        map(len, (profile.hot_methods, profile.startup_methods, profile.post_startup_methods, profile.classes))
    )


def sections(path):
    reader = Reader(Path(path).read_bytes())
    reader.take(8)
    return {kind: part.data for kind, part in _read_table(reader).items()}


@pytest.mark.parametrize("file", ["010.prof", "015.prof", "015.dm"])
@pytest.mark.parametrize(("app", "expected"), [("curtain", (106, 106, 118, 37)), ("launcher", (955, 955, 1020, 373))])
def test_apps_hold_what_art_dumps(app, expected, file):
    profile = Profile.load(APPS / f"{app}-{file}")
    assert counts(profile) == expected
    dump = (APPS / f"{app}-{file[:3]}.dump").read_text()
    lists = {"hot methods": "hot_methods", "post startup methods": "post_startup_methods", "classes": "classes"}
    for title, attribute in lists.items():
        indexes = re.findall(r"\d+", re.search(rf"\t{title}: (.*)", dump)[1])
        assert getattr(profile, attribute) == {f"classes.dex#{index}" for index in indexes}


@pytest.mark.parametrize("app", ["curtain", "launcher"])
def test_010_with_its_metadata_converts_to_its_015_twin(app):
    profile = Profile.load(APPS / f"{app}-010.prof", metadata=APPS / f"{app}.profm")
    profile.save("converted.prof", "art-015")
    assert sections("converted.prof") == sections(APPS / f"{app}-015.prof")
    assert profile == Profile.load(APPS / f"{app}-015.prof")


def test_profile_and_metadata_inside_an_apk():
    with zipfile.ZipFile("app.apk", "w") as apk:
        apk.write(APPS / "curtain-010.prof", "assets/dexopt/baseline.prof")
        apk.write(APPS / "curtain.profm", "assets/dexopt/baseline.profm")
    Profile.load("app.apk").save("converted.prof", "art-015")
    assert sections("converted.prof") == sections(APPS / "curtain-015.prof")


def test_metadata_of_another_app_is_refused():
    with pytest.raises(ProfileMismatchError, match=r"launcher\.profm: it is not the metadata of"):
        Profile.load(APPS / "curtain-010.prof", metadata=APPS / "launcher.profm")


def test_multidex():
    first, second = (Profile.load(SAMPLES / "multidex" / f"baseline{n}.prof") for n in (1, 2))
    assert (len(first.hot_methods), len(first.classes)) == (23_522, 4312)
    dump = gzip.decompress((SAMPLES / "multidex" / "baseline1.prof.dump.gz").read_bytes()).decode()
    assert re.findall(r"checksum (\w+)", first.dump()) == [c.zfill(8) for c in re.findall(r"checksum=0x(\w+)", dump)]
    first.save("copy.prof", "art-010")
    assert Profile.load("copy.prof") == first != second
    with pytest.raises(ProfileMismatchError, match=r"classes4\.dex"):
        first | second


@pytest.mark.parametrize("name", ["boot-image-profile.txt", "coil-baseline-prof.txt", "inline-caches.txt"])
def test_rules_survive_a_round_trip(name):
    lines = {line for line in (SAMPLES / "rules" / name).read_text().splitlines() if line and line[0] != "#"}
    profile = Profile.load(SAMPLES / "rules" / name)
    assert len(profile.methods) + len(profile.classes) == len(lines)
    profile.save("copy.txt", "text")
    assert Profile.load("copy.txt") == profile
    assert {line for line in lines if "+" not in line} <= set(Path("copy.txt").read_text().splitlines())
