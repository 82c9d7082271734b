from pathlib import Path

import pytest

from benches import cache

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def classes():
    return cache.classes(sorted(HERE.glob("*.java")))


@pytest.fixture(scope="session")
def library():
    return str(cache.c_library(HERE / "guest.c"))
