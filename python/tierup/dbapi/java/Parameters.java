package tierup.dbapi;

import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.Arrays;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Function;

/** Binds the parameters of one row or of many, which come from Python in one call, each with its {@link Kind}. */
public final class Parameters {
    private final byte[] kinds;
    private final Object[] values;
    private int next;

    private Parameters(byte[] kinds, Object[] values) {
        this.kinds = kinds;
        this.values = values;
    }

    public static void bind(PreparedStatement statement, int width, byte[] kinds, Object[] values) throws SQLException {
        new Parameters(kinds, values).bindRow(statement, width);
    }

    /** Executes the statement for each row. Returns how many rows that changed, or -1 if the driver does not say. */
    public static long executeAll(PreparedStatement statement, int rows, int width, byte[] kinds, Object[] values)
            throws SQLException {
        Parameters parameters = new Parameters(kinds, values);
        statement.clearBatch(); // of an earlier call that failed half-way
        for (int row = 0; row < rows; row++) {
            parameters.bindRow(statement, width);
            statement.addBatch();
        }
        long total = 0;
        for (int count : statement.executeBatch()) {
            if (count < 0) return -1;
            total += count;
        }
        return total;
    }

    private void bindRow(PreparedStatement statement, int width) throws SQLException {
        statement.clearParameters();
        for (int index = 1; index <= width; index++) {
            set(statement, index, take());
        }
    }

    private Object take() {
        Kind kind = Kind.ALL[kinds[next]];
        Object value = values[next++];
        return switch (kind) {
            case DECIMAL -> new BigDecimal((String) value);
            case DATE -> LocalDate.parse((String) value);
            case TIME -> LocalTime.parse((String) value);
            case OFFSET_TIME -> OffsetTime.parse((String) value);
            case TIMESTAMP -> LocalDateTime.parse((String) value);
            case OFFSET_TIMESTAMP -> OffsetDateTime.parse((String) value);
            case DURATION -> Duration.parse((String) value);
            case UUID -> UUID.fromString((String) value);
            case LIST -> takeList((Integer) value);
            default -> value;
        };
    }

    /** Drivers tell an array's SQL type by its class. */
    private Object[] takeList(int length) {
        Object[] elements = new Object[length];
        for (int index = 0; index < length; index++) {
            elements[index] = take();
        }
        if (Arrays.stream(elements).anyMatch(Double.class::isInstance)) {
            widenIntegers(elements, Number::doubleValue);
        } else if (Arrays.stream(elements).anyMatch(Long.class::isInstance)) {
            widenIntegers(elements, Number::longValue);
        }
        Object[] classes = Arrays.stream(elements).filter(Objects::nonNull).map(Object::getClass).distinct().toArray();
        if (classes.length != 1) return elements;
        Object[] typed = (Object[]) Array.newInstance((Class<?>) classes[0], length);
        System.arraycopy(elements, 0, typed, 0, length);
        return typed;
    }

    private static void widenIntegers(Object[] elements, Function<Number, Object> widen) {
        for (int index = 0; index < elements.length; index++) {
            if (elements[index] instanceof Integer small) elements[index] = widen.apply(small);
        }
    }

    private static void set(PreparedStatement statement, int index, Object value) throws SQLException {
        try {
            statement.setObject(index, value);
        } catch (SQLException refusal) {
            try {
                setForOlderDriver(statement, index, value, refusal);
            } catch (SQLException again) {
                throw refusal;
            }
        }
    }

    /** Some drivers want the type of a null or an array spelled out, and some know nothing of java.time. */
    private static void setForOlderDriver(PreparedStatement statement, int index, Object value, SQLException refusal)
            throws SQLException {
        if (value == null) {
            statement.setNull(index, statement.getParameterMetaData().getParameterType(index));
        } else if (value instanceof Object[] elements) {
            // PostgreSQL names an array's type by that of its elements, after an underscore.
            String type = statement.getParameterMetaData().getParameterTypeName(index).replaceFirst("^_", "");
            statement.setArray(index, statement.getConnection().createArrayOf(type, elements));
        } else if (value instanceof Duration) {
            statement.setObject(index, value.toString(), Types.OTHER); // PostgreSQL reads ISO 8601 as an interval
        } else if (value instanceof LocalDate date) {
            statement.setDate(index, Date.valueOf(date));
        } else if (value instanceof LocalTime time) {
            statement.setTime(index, Time.valueOf(time));
        } else if (value instanceof LocalDateTime timestamp) {
            statement.setTimestamp(index, Timestamp.valueOf(timestamp));
        } else {
            throw refusal;
        }
    }
}
