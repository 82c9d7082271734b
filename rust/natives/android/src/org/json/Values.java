package org.json;

/** The conversions and checks that objects and arrays share. A conversion gives null if it does not apply. */
final class Values {
    /** The characters that have a short escape, and the letter of each. */
    static final String ESCAPED = "\"\\/\b\f\n\r\t";
    static final String ESCAPES = "\"\\/bfnrt";

    private Values() {}

    static Boolean toBoolean(Object value) {
        if (value instanceof String text && (text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false"))) {
            return Boolean.valueOf(text);
        }
        return value instanceof Boolean truth ? truth : null;
    }

    static Number toNumber(Object value) {
        try {
            return value instanceof Number number ? number : value instanceof String text ? Double.valueOf(text) : null;
        } catch (NumberFormatException notNumeric) {
            return null;
        }
    }

    static Double toDouble(Object value) {
        Number number = toNumber(value);
        return number == null ? null : number.doubleValue();
    }

    static Integer toInt(Object value) {
        Number number = toNumber(value);
        return number == null ? null : number.intValue();
    }

    static Long toLong(Object value) {
        Number number = toNumber(value);
        return number == null ? null : number.longValue();
    }

    static String toString(Object value) {
        return value == null ? null : value.toString();
    }

    static <T> T or(T value, T fallback) {
        return value != null ? value : fallback;
    }

    static <T> T require(T converted, Object key, Object value, String type) throws JSONException {
        if (converted == null) {
            String place = key == null ? "" : " at " + key;
            String actual = value.getClass().getName();
            throw new JSONException("Value " + value + place + " of type " + actual + " cannot be converted to " + type);
        }
        return converted;
    }

    static <T> T next(JSONTokener source, Class<T> type) throws JSONException {
        Object value = source.nextValue();
        return require(type.isInstance(value) ? type.cast(value) : null, null, value, type.getSimpleName());
    }

    static <T> T finite(T value) throws JSONException {
        if (value instanceof Number number && !Double.isFinite(number.doubleValue())) {
            throw new JSONException("Forbidden numeric value: " + number.doubleValue());
        }
        return value;
    }

    static String name(String name) throws JSONException {
        if (name == null) {
            throw new JSONException("Names must be non-null");
        }
        return name;
    }
}
