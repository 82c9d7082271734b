"""Read a database into pandas through its JDBC driver. The driver, H2, comes from Maven Central."""

import pandas
from jgo.maven import MavenContext

import tierup


def read_sql(connection, query):
    with connection.createStatement() as statement, statement.executeQuery(query) as results:
        columns = range(1, results.getMetaData().getColumnCount() + 1)
        names = [results.getMetaData().getColumnLabel(column).lower() for column in columns]
        rows = []
        while results.next():
            rows.append([results.getObject(column) for column in columns])
    return pandas.DataFrame(rows, columns=names)


driver = MavenContext().project("com.h2database", "h2").at_version("2.3.232").artifact().resolve()

with tierup.VM(driver) as vm, vm.load_class("java.sql.DriverManager").getConnection("jdbc:h2:mem:") as connection:
    connection.createStatement().execute("create table sale(fruit varchar, kilos double)")
    insert = connection.prepareStatement("insert into sale values(?, ?)")
    for number in range(3000):
        insert.setString(1, ("fig", "lime", "pear")[number % 3])
        insert.setDouble(2, number % 10 / 2)
        insert.addBatch()
    insert.executeBatch()
    sales = read_sql(connection, "select fruit, kilos from sale where kilos > 0")

print(sales.groupby("fruit").kilos.agg(["count", "sum"]))
