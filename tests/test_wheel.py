"""The wheel is whole: installed far from the checkout, with no Java on the PATH, it runs a JAR."""

import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from support import launched


@pytest.mark.timeout(1200)
def test_installed_wheel_runs_a_jar(tmp_path):
    # The dev profile, so that cargo reuses the build under test.
    build = [sys.executable, "-m", "maturin", "build", "--locked", "--profile", "dev", "--out", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parent.parent, check=True)
    (wheel,) = tmp_path.glob("tierup-*-cp311-abi3-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "tierup/py.typed" in archive.namelist()

    venv.create(tmp_path / "venv")
    scripts = tmp_path / "venv" / "bin"
    subprocess.run([sys.executable, "-m", "pip", "--python", scripts / "python", "install", "-q", wheel], check=True)

    run = [scripts / "tierup", "run", "-jar", launched.write_jar(tmp_path / "app.jar"), "from", "a wheel"]
    assert subprocess.check_output(run, cwd=tmp_path, env={"PATH": str(scripts)}, text=True) == "from|a wheel\n"
