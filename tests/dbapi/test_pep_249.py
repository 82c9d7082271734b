"""Cursors, transactions, errors and Ctrl-C."""

import os
import signal
import threading

import pytest

import libraries
import tierup
from tierup import dbapi


@pytest.fixture
def table(db):
    db.execute("create table t (id integer primary key, name varchar(5) not null)")
    db.commit()


def count(db):
    return db.execute("select count(*) from t").fetchone()[0]


def test_fetching_across_batches(db, table):
    rows = [(number, str(number)) for number in range(2500)]
    assert db.executemany("insert into t values (?, ?)", iter(rows)).rowcount == 2500
    cursor = db.cursor()
    cursor.arraysize = 20
    cursor.execute("select * from t order by id")
    parts = [[cursor.fetchone()], cursor.fetchmany(), cursor.fetchmany(0), cursor.fetchmany(1500), [next(cursor)]]
    assert list(map(len, parts)) == [1, 20, 0, 1500, 1]
    assert [row for part in parts for row in part] + cursor.fetchall() == rows
    assert (cursor.fetchone(), cursor.fetchmany(), cursor.fetchall(), list(cursor)) == (None, [], [], [])


@pytest.mark.only("h2")
def test_rows_cross_in_batches(db):
    crossings = []
    cursor = db.execute("select *, 'a' from system_range(1, 20000)")
    with db.vm.trace("tierup.dbapi.Rows.next", lambda event: crossings.append(event.kind)):
        assert len(cursor.fetchall()) == 20_000
    assert 0 < crossings.count("entry") < 12


def test_description_and_rowcount(db, table):
    cursor = db.cursor()
    assert (cursor.description, cursor.rowcount) == (None, -1)
    cursor.execute("insert into t values (1, 'a'), (2, 'b')")
    assert (cursor.description, cursor.rowcount) == (None, 2)
    with pytest.raises(dbapi.ProgrammingError, match="no rows"):
        cursor.fetchone()
    assert cursor.execute("update t set name = ? where id > ?", ("c", 1)).rowcount == 1
    assert cursor.executemany("delete from t where id = ?", []).rowcount == 0
    cursor.execute("select id as number, name from t")
    assert [column[:2] for column in cursor.description] == [("number", dbapi.NUMBER), ("name", dbapi.STRING)]
    assert cursor.description[0].type_code != dbapi.STRING


@pytest.mark.only("postgresql")
def test_several_results(db):
    cursor = db.execute("""select 1; select '{"a": 1}'::jsonb ? 'a'""")
    assert (cursor.fetchall(), cursor.nextset(), cursor.fetchall(), cursor.nextset()) == ([(1,)], True, [(True,)], None)


@pytest.mark.only("sqlite")
def test_sqlite_drops_no_statement(db, table):
    for sql in "insert into t values (1, 'a'); insert into t values (2, 'b')", "-- nothing":
        with pytest.raises(dbapi.ProgrammingError, match="one statement at a time"):
            db.execute(sql)
    db.execute("create trigger r after insert on t begin select 1; update t set name = name || ';'; end;")
    db.execute("insert into t /* ; */ values (1, ';a'); -- ; more")
    assert db.execute("select * from t").fetchall() == [(1, ";a;")]


def test_only_what_is_committed_lasts(connect, db, table):
    db.execute("insert into t values (1, 'a')")
    db.rollback()
    assert count(db) == 0
    db.rollback()

    with connect() as other:
        other.execute("insert into t values (2, 'b')")
    assert other.closed
    with pytest.raises(ZeroDivisionError), connect() as other:
        other.execute("insert into t values (3, 'c')")
        raise ZeroDivisionError
    other = connect()
    other.execute("insert into t values (4, 'd')")
    other.close()
    other = connect(autocommit=True)
    other.execute("insert into t values (5, 'e')")
    other.rollback()
    other.close()
    assert db.execute("select id from t order by id").fetchall() == [(2,), (5,)]


@pytest.mark.parametrize(
    ("statement", "parameters", "kind"),
    [
        ("selec 1", None, dbapi.ProgrammingError),
        ("select * from absent", None, dbapi.ProgrammingError),
        ("insert into t values (1, 'a'), (1, 'b')", None, dbapi.IntegrityError),
        ("insert into t values (?, ?)", (1, None), dbapi.IntegrityError),
        ("insert into t values ('one', 'a')", None, dbapi.DataError),
        ("insert into t values (?, ?)", (1,), dbapi.ProgrammingError),
        ("insert into t values (?, ?)", (1, "a", 2), dbapi.ProgrammingError),
        ("insert into t values (?, ?)", "1a", dbapi.ProgrammingError),
        ("insert into t values (?, ?)", {"id": 1, "name": "a"}, dbapi.ProgrammingError),
        ("insert into t values (?, ?)", (1, object()), dbapi.ProgrammingError),
    ],
)
def test_errors(db, table, statement, parameters, kind):
    cursor = db.cursor()
    with pytest.raises(kind):
        cursor.execute(statement, parameters)
    db.rollback()
    assert cursor.execute("insert into t values (?, ?)", (1, "a")).rowcount == 1


def test_errors_in_a_batch(db, table):
    with pytest.raises(dbapi.IntegrityError):
        db.executemany("insert into t values (?, ?)", [(1, "a"), (1, "b")])
    db.rollback()
    with pytest.raises(dbapi.ProgrammingError, match="one row has 2 parameters, and another has 1"):
        db.executemany("insert into t values (?, ?)", [(1, "a"), (2,)])
    assert count(db) == 0


@pytest.mark.only("h2", "postgresql")
def test_an_error_has_the_drivers_details(db):
    with pytest.raises(db.DataError, match="by zero") as caught:
        db.execute("select 1 / 0")
    assert caught.value.sqlstate == "22012"
    assert isinstance(caught.value.__cause__, tierup.JavaException)


def test_what_is_closed_says_so(db):
    with db.execute("select 1") as closed:
        open_cursor = db.execute("select 1")
    with pytest.raises(dbapi.InterfaceError, match="cursor is closed"):
        closed.fetchone()
    db.close()
    for use in open_cursor.fetchone, db.cursor, db.commit:
        with pytest.raises(dbapi.InterfaceError, match="connection is closed"):
            use()
    open_cursor.close()


@pytest.mark.only("postgresql")
def test_a_refused_login(connect):
    with pytest.raises(dbapi.OperationalError, match="password authentication failed"):
        connect(password="wrong")


def test_a_missing_driver_is_named_without_the_password(drivers):
    with pytest.raises(dbapi.InterfaceError, match="no driver takes this jdbc:other URL") as caught:
        dbapi.connect("jdbc:other:shop;password=secret", vm=drivers)
    assert "secret" not in str(caught.value)
    with pytest.raises(dbapi.InterfaceError, match=r"no class org\.h2\.Drivers"):
        dbapi.connect("jdbc:h2:mem:", vm=drivers, driver="org.h2.Drivers")


def test_connections_with_one_class_path_share_a_vm():
    first, second = (dbapi.connect("jdbc:h2:mem:shared", *libraries.classpath("h2"), autocommit=True) for _ in "12")
    with first.vm:
        first.execute("create table t as select 7")
        assert second.execute("select * from t").fetchall() == [(7,)]
    assert second.closed
    with pytest.raises(dbapi.InterfaceError, match="VM is closed"):
        second.execute("select 1")


def test_a_driver_is_added_to_a_vm_that_lacks_it():
    with tierup.VM() as vm, dbapi.connect("jdbc:h2:mem:", *libraries.classpath("h2"), vm=vm) as db:
        assert db.execute("select 1").fetchall() == [(1,)]


ENDLESS = {
    "h2": "select count(*) from system_range(1, 1000000000) a, system_range(1, 1000000000) b",
    "postgresql": "select pg_sleep(1000)",
    "sqlite": "with recursive n(x) as (select 1 union all select x + 1 from n) select count(*) from n",
}


def test_ctrl_c_cancels_the_query_and_keeps_the_connection(db, database, table):
    cursor, has_ended = db.cursor(), threading.Event()

    def press_during_the_query():
        while not has_ended.wait(0.01):
            if cursor._statement is not None and signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
                return os.kill(os.getpid(), signal.SIGINT)
        return None

    presser = threading.Thread(target=press_during_the_query)
    presser.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            cursor.execute(ENDLESS[database])
    finally:
        has_ended.set()
        presser.join()
    db.rollback()
    assert count(db) == 0
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.only("postgresql")
def test_a_connection_whose_driver_was_stopped_half_way_is_closed(db):
    """Its next query would read the answer to the last."""
    cursor = db.cursor()
    with pytest.raises(tierup.BudgetExceeded), db.vm.budget(seconds=0.2):
        cursor.execute(ENDLESS["postgresql"])
    with pytest.raises(dbapi.InterfaceError, match="BudgetExceeded"):
        db.execute("select 1")


def test_a_dropped_connection_is_closed(db, table, connect):
    jdbc = connect().execute("insert into t values (1, 'a')").connection.jdbc
    assert jdbc.isClosed()
    assert count(db) == 0
