from pathlib import Path

import pytest

from benches import cache


@pytest.fixture(scope="session")
def probe_classes():
    return cache.classes([Path(__file__).with_name("Probe.java")])
