package tierup.dbapi;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.SQLException;
import java.sql.SQLXML;
import java.time.*;
import java.util.Arrays;
import java.util.UUID;

/**
 * The values of some rows, sorted by kind into one array each, so that Python converts an array at a time. The
 * sequence of the kinds says how to merge those again.
 */
final class Batch {
    private static final int FIRST_CAPACITY = 16;

    private byte[] kinds = new byte[FIRST_CAPACITY];
    private int length;
    private long[] integers = new long[FIRST_CAPACITY];
    private double[] reals = new double[FIRST_CAPACITY];
    private final Object[][] objects = new Object[Kind.ALL.length][];
    private final int[] counts = new int[Kind.ALL.length];
    private long weight;

    /** Roughly the bytes that the values take. */
    long weight() {
        return weight + 16L * length;
    }

    /** Returns the values of each kind by its ordinal, or null if it has none, and last the sequence of kinds. */
    Object[] finish() {
        Object[] parts = new Object[counts.length + 1];
        for (int kind = 0; kind < counts.length; kind++) {
            if (objects[kind] != null) parts[kind] = Arrays.copyOf(objects[kind], counts[kind]);
        }
        int integer = Kind.INTEGER.ordinal();
        if (counts[integer] > 0) parts[integer] = Arrays.copyOf(integers, counts[integer]);
        int real = Kind.REAL.ordinal();
        if (counts[real] > 0) parts[real] = Arrays.copyOf(reals, counts[real]);
        parts[counts.length] = Arrays.copyOf(kinds, length);
        return parts;
    }

    /** Returns false, and adds nothing, if Python has no type for the value. */
    boolean add(Object value) throws SQLException {
        if (value == null) note(Kind.NULL);
        else if (value instanceof String text) addText(text);
        else if (value instanceof Number number) return addNumber(number);
        else if (value instanceof Boolean truth) note(truth ? Kind.TRUE : Kind.FALSE);
        else if (value instanceof byte[] bytes) addBytes(bytes);
        else if (value instanceof UUID) addObject(Kind.UUID, value.toString());
        else return addTemporal(value) || addLarge(value);
        return true;
    }

    void addText(String text) {
        weight += text.length();
        addObject(Kind.TEXT, text);
    }

    private boolean addNumber(Number number) {
        if (number instanceof Integer || number instanceof Long || number instanceof Short || number instanceof Byte) {
            addInteger(number.longValue());
        } else if (number instanceof Double) {
            addReal(number.doubleValue());
        } else if (number instanceof Float) {
            addReal(Double.parseDouble(number.toString())); // 0.1 was stored, and not 0.10000000149
        } else if (number instanceof BigDecimal) {
            addObject(Kind.DECIMAL, number.toString());
        } else if (number instanceof BigInteger) {
            addObject(Kind.BIG_INTEGER, number.toString());
        } else {
            return false;
        }
        return true;
    }

    private boolean addTemporal(Object value) {
        if (value instanceof LocalDateTime) addObject(Kind.TIMESTAMP, value.toString());
        else if (value instanceof OffsetDateTime) addObject(Kind.OFFSET_TIMESTAMP, value.toString());
        else if (value instanceof LocalDate) addObject(Kind.DATE, value.toString());
        else if (value instanceof LocalTime) addObject(Kind.TIME, value.toString());
        else if (value instanceof OffsetTime) addObject(Kind.OFFSET_TIME, value.toString());
        else if (value instanceof Duration span) addObject(Kind.DURATION, span.getSeconds() + " " + span.getNano());
        else if (value instanceof ZonedDateTime zoned) return addTemporal(zoned.toOffsetDateTime());
        else if (value instanceof Instant instant) return addTemporal(instant.atOffset(ZoneOffset.UTC));
        else if (value instanceof java.sql.Timestamp old) return addTemporal(old.toLocalDateTime());
        else if (value instanceof java.sql.Date old) return addTemporal(old.toLocalDate());
        else if (value instanceof java.sql.Time old) return addTemporal(old.toLocalTime());
        else return false;
        return true;
    }

    private boolean addLarge(Object value) throws SQLException {
        if (value instanceof Blob blob) {
            addBytes(blob.length() == 0 ? new byte[0] : blob.getBytes(1, size(blob.length())));
        } else if (value instanceof Clob clob) {
            addText(clob.length() == 0 ? "" : clob.getSubString(1, size(clob.length())));
        } else if (value instanceof SQLXML xml) {
            addText(xml.getString());
        } else {
            return false;
        }
        return true;
    }

    private static int size(long length) throws SQLException {
        if (length > Integer.MAX_VALUE) throw new SQLException("a value of " + length + " bytes is too large", "22001");
        return (int) length;
    }

    /** Starts a list, and returns what {@link #endList} needs once the elements have been added. */
    int beginList() {
        return addObject(Kind.LIST, null);
    }

    void endList(int list, int elements) {
        objects[Kind.LIST.ordinal()][list] = elements;
    }

    private void addBytes(byte[] bytes) {
        weight += bytes.length;
        addObject(Kind.BYTES, bytes);
    }

    private void addInteger(long value) {
        int index = note(Kind.INTEGER);
        if (index == integers.length) integers = Arrays.copyOf(integers, 2 * index);
        integers[index] = value;
    }

    private void addReal(double value) {
        int index = note(Kind.REAL);
        if (index == reals.length) reals = Arrays.copyOf(reals, 2 * index);
        reals[index] = value;
    }

    private int addObject(Kind kind, Object value) {
        int index = note(kind);
        Object[] values = objects[kind.ordinal()];
        if (values == null) values = objects[kind.ordinal()] = new Object[FIRST_CAPACITY];
        if (index == values.length) values = objects[kind.ordinal()] = Arrays.copyOf(values, 2 * index);
        values[index] = value;
        return index;
    }

    /** Appends to the sequence of kinds, and returns the value's place among those of its kind. */
    private int note(Kind kind) {
        if (length == kinds.length) kinds = Arrays.copyOf(kinds, 2 * length);
        kinds[length++] = (byte) kind.ordinal();
        return counts[kind.ordinal()]++;
    }
}
