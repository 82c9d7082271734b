import java.lang.management.ManagementFactory;
import java.sql.*;
import java.util.concurrent.Callable;

/** Prints, for each case, the least CPU time of a round in nanoseconds for each operation, and a checksum. */
public class NativeCalls {
    static final int ROUNDS = 7;
    static final int ROWS = 1_000_000;

    static native void empty();

    native int callBack(int times);

    int next(int value) {
        return value + 1;
    }

    static long callEmpty(int times) {
        for (int i = 0; i < times; i++) empty();
        return times;
    }

    static long read(Statement statement) throws SQLException {
        long sum = 0;
        try (ResultSet rows = statement.executeQuery("select id, name, price from item")) {
            while (rows.next()) sum += rows.getInt(1) + rows.getString(2).length() + (long) rows.getDouble(3);
        }
        return sum;
    }

    static void measure(String name, int operations, Callable<Long> round) throws Exception {
        long best = Long.MAX_VALUE, checksum = 0;
        for (int i = 0; i < ROUNDS; i++) {
            long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            checksum += round.call();
            best = Math.min(best, ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start);
        }
        System.out.println(name + " " + (double) best / operations + " " + checksum);
    }

    public static void main(String[] args) throws Exception {
        System.load(args[0]);
        measure("empty", 10_000_000, () -> callEmpty(10_000_000));
        measure("callback", 1_000_000, () -> (long) new NativeCalls().callBack(1_000_000));
        try (Connection connection = DriverManager.getConnection("jdbc:sqlite::memory:")) {
            Statement statement = connection.createStatement();
            statement.execute("create table item as with recursive n(id) as (select 1 union all select id + 1 from n limit "
                    + ROWS + ") select id, 'item ' || id as name, id * 0.25 as price from n");
            measure("sqlite-row", ROWS, () -> read(statement));
        }
    }
}
