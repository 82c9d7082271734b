"""The packages are whole: installed far from the checkout, with no Java on the PATH, the wheel runs a JAR.

`TIERUP_WHEEL` names a wheel that is already built.
"""

import os
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest

from support import launched

ROOT = Path(__file__).parent.parent


def test_the_notices_name_what_is_linked():
    current = subprocess.check_output([sys.executable, ROOT / "scripts/write-notices"])
    assert current == (ROOT / "THIRD-PARTY.md").read_bytes(), "run scripts/write-notices > THIRD-PARTY.md"


def test_the_sdist_has_all_that_a_build_reads(tmp_path):
    subprocess.run([sys.executable, "-m", "maturin", "sdist", "--out", tmp_path], cwd=ROOT, check=True)
    with tarfile.open(*tmp_path.glob("*.tar.gz")) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    patterns = (
        "Cargo.*",
        "*.md",
        "rust/*/src/**/*.rs",
        "rust/*/build.rs",
        "rust/natives/android/*.dex",
        "python/**/*.html",
        "python/**/*.jar",
    )
    assert {str(file.relative_to(ROOT)) for pattern in patterns for file in ROOT.glob(pattern)} - packed == set()


@pytest.fixture
def wheel(tmp_path):
    if "TIERUP_WHEEL" in os.environ:
        return Path(os.environ["TIERUP_WHEEL"])
    # The dev profile, so that cargo reuses the build under test.
    build = [sys.executable, "-m", "maturin", "build", "--locked", "--profile", "dev", "--out", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    return next(tmp_path.glob("*.whl"))


@pytest.mark.timeout(1200)
def test_installed_wheel_runs_a_jar(wheel, tmp_path):
    assert wheel.match("tierup-*-cp311-abi3-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = {Path(name).name for name in archive.namelist()}
    assert {"py.typed", "_core.pyi", "page.html", "bridge.jar", "support.pyi", "LICENSE", "THIRD-PARTY.md"} <= names

    venv.create(tmp_path / "venv")
    scripts = tmp_path / "venv" / "bin"
    subprocess.run([sys.executable, "-m", "pip", "--python", scripts / "python", "install", "-q", wheel], check=True)

    run = [scripts / "tierup", "run", "-jar", launched.write_jar(tmp_path / "app.jar"), "from", "a wheel"]
    assert subprocess.check_output(run, cwd=tmp_path, env={"PATH": str(scripts)}, text=True) == "from|a wheel\n"
