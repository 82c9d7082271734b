package tierup.dbapi;

import java.sql.*;
import java.time.*;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a result set in batches. */
public final class Rows {
    private static final long HEAVIEST_BATCH = 4 << 20;
    private static final String POSTGRESQL_INTERVAL = "org.postgresql.util.PGInterval";
    private static final Pattern DAYS_AND_TIME =
            Pattern.compile("^(?:([+-]?\\d+) days? ?)?(?:([+-]?)(\\d+):(\\d+):([\\d.]+))?$");

    private final ResultSet results;
    /** For each column, the class to ask the driver for, or null to take what it gives. */
    private final Class<?>[] wanted;
    private boolean hasEnded;

    /** Without {@code trustsTypes}, a column may hold anything, whatever it was declared as. */
    public Rows(ResultSet results, boolean trustsTypes) throws SQLException {
        this.results = results;
        ResultSetMetaData columns = results.getMetaData();
        wanted = new Class<?>[columns.getColumnCount()];
        for (int column = 1; trustsTypes && column <= wanted.length; column++) {
            wanted[column - 1] = temporalClass(columns, column);
        }
    }

    /** The classes of java.sql would lose a value's offset, and shift one that the VM's time zone skips. */
    private static Class<?> temporalClass(ResultSetMetaData columns, int column) throws SQLException {
        return switch (columns.getColumnType(column)) {
            case Types.DATE -> LocalDate.class;
            case Types.TIME -> hasZone(columns, column) ? OffsetTime.class : LocalTime.class;
            case Types.TIMESTAMP -> hasZone(columns, column) ? OffsetDateTime.class : LocalDateTime.class;
            case Types.TIME_WITH_TIMEZONE -> OffsetTime.class;
            case Types.TIMESTAMP_WITH_TIMEZONE -> OffsetDateTime.class;
            case Types.OTHER -> isDuration(columns, column) ? Duration.class : null;
            default -> null;
        };
    }

    /** PostgreSQL tells this by the name alone. */
    private static boolean hasZone(ResultSetMetaData columns, int column) throws SQLException {
        return typeName(columns, column).endsWith("tz");
    }

    private static boolean isDuration(ResultSetMetaData columns, int column) throws SQLException {
        return typeName(columns, column).matches("interval (day|hour|minute|second).*");
    }

    private static String typeName(ResultSetMetaData columns, int column) throws SQLException {
        return String.valueOf(columns.getColumnTypeName(column)).toLowerCase(Locale.ROOT);
    }

    /** Returns, for one column after another, the seven items of PEP 249's description. */
    public Object[] describe() throws SQLException {
        ResultSetMetaData columns = results.getMetaData();
        List<Object> items = new ArrayList<>();
        for (int column = 1; column <= wanted.length; column++) {
            int type = columns.getColumnType(column);
            boolean isDecimal = type == Types.DECIMAL || type == Types.NUMERIC;
            int nullable = columns.isNullable(column);
            items.add(columns.getColumnLabel(column));
            items.add(type);
            items.add(columns.getColumnDisplaySize(column));
            items.add(null);
            items.add(isDecimal ? columns.getPrecision(column) : null);
            items.add(isDecimal ? columns.getScale(column) : null);
            boolean isKnown = nullable != ResultSetMetaData.columnNullableUnknown;
            items.add(isKnown ? nullable == ResultSetMetaData.columnNullable : null);
        }
        return items.toArray();
    }

    /** Whether the last batch was the last. The result set is then closed, which releases its locks. */
    public boolean hasEnded() {
        return hasEnded;
    }

    /** Returns up to so many more rows, in the form of {@link Batch#finish}. */
    public Object[] next(int most) throws SQLException {
        Batch batch = new Batch();
        for (int row = 0; row < most && batch.weight() < HEAVIEST_BATCH && advance(); row++) {
            for (int column = 1; column <= wanted.length; column++) {
                addCell(batch, column);
            }
        }
        return batch.finish();
    }

    private boolean advance() throws SQLException {
        if (!hasEnded && !results.next()) {
            hasEnded = true;
            results.close();
        }
        return !hasEnded;
    }

    private void addCell(Batch batch, int column) throws SQLException {
        Object value = read(column);
        if (batch.add(value)) return;
        if (value instanceof Array array) addList(batch, array);
        else if (value.getClass().getName().equals(POSTGRESQL_INTERVAL)) batch.add(interval(results.getString(column)));
        else batch.addText(results.getString(column));
    }

    /** Returns a duration, or the text itself if that has months or years, which have no fixed length. */
    private static Object interval(String text) {
        Matcher parts = DAYS_AND_TIME.matcher(text);
        if (!parts.matches()) return text;
        Duration days = Duration.ofDays(parts.group(1) == null ? 0 : Long.parseLong(parts.group(1)));
        return parts.group(2) == null ? days : days.plus(Duration.parse(parts.replaceFirst("$2PT$3H$4M$5S")));
    }

    private Object read(int column) throws SQLException {
        if (wanted[column - 1] != null) {
            try {
                return results.getObject(column, wanted[column - 1]);
            } catch (SQLException | AbstractMethodError olderThanJavaTime) {
                wanted[column - 1] = null; // any other cause strikes again below
            }
        }
        return results.getObject(column);
    }

    /** An array's own result set has the index and the element, and so serves to read the element as any cell. */
    private static void addList(Batch batch, Array array) throws SQLException {
        Rows elements = new Rows(array.getResultSet(), true);
        int list = batch.beginList();
        int count = 0;
        for (; elements.advance(); count++) {
            elements.addCell(batch, 2);
        }
        batch.endList(list, count);
    }
}
