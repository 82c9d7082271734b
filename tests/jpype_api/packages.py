"""Uses a released package that depends on JPype, and prints what it sees: `packages.py NAME ARGUMENT`."""

import sys
import warnings


def use_jaydebeapi(driver):
    with warnings.catch_warnings(action="ignore"):  # for an invalid escape in its source
        import jaydebeapi

    with jaydebeapi.connect("org.h2.Driver", "jdbc:h2:mem:", {"user": "sa"}, driver) as connection:
        cursor = connection.cursor()
        cursor.execute(
            "create table t(i int, l bigint, d double, n dec(5, 2), s varchar, b bool, t timestamp, y binary(2))"
        )
        row = (1, 2**40, 0.5, 1.25, "é😀", True, "2024-02-29 01:02:03.5", jaydebeapi.Binary(b"ab"))
        cursor.executemany("insert into t values (?, ?, ?, ?, ?, ?, ?, ?)", [row, [None] * 8])
        print(cursor.rowcount)
        cursor.execute("select * from t")
        print([(name, size) for name, _, size, *_ in cursor.description], cursor.fetchall())
        try:
            cursor.execute("select * from missing")
        except Exception as error:
            print(type(error).__name__, error)


def use_tabula(pdf):
    import jpype
    import tabula

    [table] = tabula.read_pdf(pdf, pages=1, stream=True, guess=False, silent=True)
    # It would start `java` if it could not import what it needs.
    print(table.to_dict("list"), jpype.isJVMStarted())


globals()[f"use_{sys.argv[1]}"](sys.argv[2])
