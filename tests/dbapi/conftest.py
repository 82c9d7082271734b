"""Each test that takes `connect` or `db` runs against every database, unless `only` names some."""

import uuid
from contextlib import ExitStack

import pytest

import libraries
import tierup
from support import postgresql
from tierup import dbapi

DATABASES = ("h2", "postgresql", "sqlite")


def pytest_generate_tests(metafunc):
    if "database" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("only")
        metafunc.parametrize("database", [it for it in DATABASES if not only or it in only.args])


@pytest.fixture(scope="module")
def drivers():
    jars = [jar for name in DATABASES for jar in libraries.classpath(name)]
    # A zone that is neither UTC nor the values' own, and that skips an hour each spring.
    with tierup.VM(*jars, properties={"user.timezone": "America/New_York"}) as vm:
        yield vm


@pytest.fixture(scope="session")
def postgresql_server():
    with postgresql.server() as server:
        yield server


@pytest.fixture
def connect(database, drivers, request, tmp_path):
    """Connects to one database, which is empty at first."""
    name = f"test_{uuid.uuid4().hex}"
    if database == "postgresql":
        url, login = request.getfixturevalue("postgresql_server")
        with dbapi.connect(url, vm=drivers, **login) as admin:
            admin.execute(f"create schema {name}")
        properties = login | {"currentSchema": name}
    else:
        urls = {"h2": f"jdbc:h2:mem:{name};DATABASE_TO_LOWER=TRUE", "sqlite": f"jdbc:sqlite:{tmp_path}/{name}.db"}
        url, properties = urls[database], {}

    with ExitStack() as opened:

        def connect(**more):
            connection = dbapi.connect(url, vm=drivers, **properties | more)
            opened.callback(connection._session.close)  # without keeping the connection alive
            return connection

        yield connect


@pytest.fixture
def db(connect):
    return connect()
