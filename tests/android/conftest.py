import pytest

import tierup
from support import apk
from tierup._cli import main


@pytest.fixture
def vm():
    with tierup.VM(apk.APK, apk.PROBE) as vm:
        yield vm


@pytest.fixture
def command(capsys):
    """Run `tierup`, and return its status, its output and its errors."""
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())
