"""Values are the same after a trip through a table, and the database sees in them what Python does."""

import math
import zipfile
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from tierup import dbapi

INDIA = timezone(timedelta(hours=5, minutes=30))
VALUES = {
    "integer": [0, -(2**31), 2**31 - 1],
    "bigint": [-(2**63), 2**63 - 1, 1],
    "double precision": [0.1, -1e308, 5e-324, math.inf],
    "boolean": [True, False],
    "varchar(100)": ["", "it's", "?", "Grüße, 世界 🙂", " padded ", "007"],
    "decimal(12, 2)": [Decimal("0.10"), Decimal("-1234567890.12"), Decimal("3.00")],
    "bytea": [b"", b"\0", bytes(range(256))],
    "date": [date(1, 1, 1), date(1582, 10, 10), date(2024, 2, 29), date(9999, 12, 31)],
    "time(6)": [time(0), time(23, 59, 59, 999_999)],
    # The VM's time zone has no half past two on that day.
    "timestamp": [datetime(2024, 3, 10, 2, 30), datetime(1969, 12, 31, 23, 59, 59, 1), datetime(1500, 1, 1)],
    "timestamp with time zone": [
        datetime(2024, 3, 10, 2, 30, 0, 123_456, INDIA),
        datetime(1999, 12, 31, tzinfo=UTC),
    ],
    "uuid": [UUID(int=0), UUID(int=2**128 - 1)],
}


def there_and_back(db, column_type, values):
    db.execute(f"create table t (id integer, v {column_type})")
    db.executemany("insert into t values (?, ?)", enumerate(values))
    for row in enumerate(values, len(values)):
        db.execute("insert into t values (?, ?)", row)
    fetched = [value for (value,) in db.execute("select v from t order by id")]
    assert repr(fetched[: len(values)]) == repr(fetched[len(values) :])
    return fetched[: len(values)]


@pytest.mark.parametrize("column_type", VALUES)
def test_values_survive(db, column_type):
    values = [None, *VALUES[column_type], None]
    fetched = there_and_back(db, column_type, values)
    assert fetched == values
    assert list(map(type, fetched)) == list(map(type, values))


@pytest.mark.only("h2", "postgresql")
@pytest.mark.parametrize(
    ("column_type", "values"),
    [
        ("decimal(60, 20)", [Decimal("1234567890123456789012345678901234567890.12345678901234567890"), 10**30]),
        ("real", [0.1, 1.5]),
        ("time(6) with time zone", [time(1, 2, 3, 4, INDIA)]),
        ("integer array", [[1, None, 3], [], None]),
        ("bigint array", [[1, 2**40]]),
        ("double precision array", [[1, 0.5, 2**40]]),
        ("varchar array", [["a", "b,c", None]]),
        ("date array", [[date(2024, 2, 29)]]),
    ],
)
def test_values_that_sqlite_has_no_type_for(db, column_type, values):
    assert there_and_back(db, column_type, values) == values


@pytest.mark.only("h2", "postgresql")
def test_durations(db):
    values = [timedelta(0), timedelta(days=3, seconds=5, microseconds=7), timedelta(microseconds=-1), None]
    assert there_and_back(db, "interval day to second(6)", values) == values
    literals = "select interval '2' day, interval '1 02:03:04.5' day to second"
    assert db.execute(literals).fetchall() == [(timedelta(2), timedelta(1, hours=2, minutes=3, seconds=4.5))]


@pytest.mark.only("h2", "postgresql")
def test_literals_agree_with_parameters(db):
    """A trip there and back would hide two errors that cancel out."""
    literals = {
        "timestamp '2024-03-10 02:30:00.5'": datetime(2024, 3, 10, 2, 30, 0, 500_000),
        "timestamp with time zone '2024-07-01 10:00:00+00'": datetime(2024, 7, 1, 12, tzinfo=ZoneInfo("Europe/Berlin")),
        "date '1582-10-10'": date(1582, 10, 10),
        "cast('0.10' as decimal(5, 2))": Decimal("0.10"),
    }
    for literal, value in literals.items():
        assert db.execute(f"select {literal}, {literal} = ?", [value]).fetchall() == [(value, True)]


@pytest.mark.only("h2")
def test_large_objects(db):
    db.execute("create table t (b blob, c clob)")
    rows = [(bytes(300_000), "é" * 300_000), (b"", "")]
    db.executemany("insert into t values (?, ?)", rows)
    assert db.execute("select * from t").fetchall() == rows


@pytest.mark.only("postgresql")
def test_other_types_come_as_text(db):
    query = """select '{"a": 1}'::jsonb, '10.0.0.0/8'::cidr, array[array[1, 2], array[3, 4]], '1 month'::interval"""
    assert db.execute(query).fetchall() == [('{"a": 1}', "10.0.0.0/8", [[1, 2], [3, 4]], "1 mon")]


@pytest.mark.only("h2", "postgresql")
def test_a_value_that_python_cannot_hold_is_an_error(db):
    cursor = db.execute("select date '10000-01-01'")
    with pytest.raises(dbapi.DataError, match="10000"):
        cursor.fetchall()
    with pytest.raises(dbapi.InterfaceError, match="earlier fetch failed"):
        cursor.fetchall()


@pytest.mark.only("sqlite")
def test_a_column_of_sqlite_may_hold_anything(db):
    values = [1, 2**40, 0.5, "text", b"bytes", None]
    assert there_and_back(db, "date", values) == values


def test_values_of_numpy_and_pandas(db):
    db.execute("create table t (i bigint, d double precision, b boolean, t timestamp)")
    rows = [
        (np.int64(7), np.float32(0.5), np.True_, np.datetime64("2024-01-02T03:04:05.000006000")),
        (pd.NA, None, pd.NA, pd.NaT),
        (np.uint8(1), np.float64(2), False, pd.Timestamp("2024-01-02")),
    ]
    db.executemany("insert into t values (?, ?, ?, ?)", rows)
    assert db.execute("select * from t").fetchall() == [
        (7, 0.5, True, datetime(2024, 1, 2, 3, 4, 5, 6)),
        (None, None, None, None),
        (1, 2.0, False, datetime(2024, 1, 2)),
    ]


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_data_frames(db):
    db.execute("create table t (id integer, name varchar(9), price decimal(5, 2))")
    db.executemany("insert into t values (?, ?, ?)", [(1, "fig", Decimal("0.10")), (2, "pear", Decimal("2.50"))])
    frame = pd.read_sql("select * from t where id > ?", db, params=[0])
    assert frame.to_dict("list") == {"id": [1, 2], "name": ["fig", "pear"], "price": [0.1, 2.5]}
    assert [len(chunk) for chunk in pd.read_sql("select * from t", db, chunksize=1)] == [1, 1]
    assert db.execute("select price from t").fetchdf()["price"].tolist() == [Decimal("0.10"), Decimal("2.50")]
    assert list(db.execute("select id, name from t where id = 0").fetchdf().columns) == ["id", "name"]


def test_the_committed_jar_is_made_of_the_sources():
    package = Path(dbapi.__file__).parent
    with zipfile.ZipFile(package / "bridge.jar") as jar:
        packed = {name: jar.read(name) for name in jar.namelist() if name.endswith(".java")}
    assert packed == {it.name: it.read_bytes() for it in package.glob("java/*.java")}, "run scripts/rebuild-dbapi"
