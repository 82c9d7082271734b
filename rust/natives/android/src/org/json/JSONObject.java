package org.json;

import java.util.Collection;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Names keep their order, and getters convert between strings, numbers and booleans. */
public class JSONObject {
    public static final Object NULL = new Object() {
        @Override
        public boolean equals(Object other) {
            return other == this || other == null;
        }

        @Override
        public int hashCode() {
            return 0;
        }

        @Override
        public String toString() {
            return "null";
        }
    };

    final Map<String, Object> values;

    public JSONObject() {
        values = new LinkedHashMap<>();
    }

    public JSONObject(Map<?, ?> source) {
        this();
        for (Map.Entry<?, ?> entry : source.entrySet()) {
            values.put(Objects.requireNonNull((String) entry.getKey(), "key == null"), wrap(entry.getValue()));
        }
    }

    public JSONObject(JSONTokener source) throws JSONException {
        values = Values.next(source, JSONObject.class).values;
    }

    public JSONObject(String text) throws JSONException {
        this(new JSONTokener(text));
    }

    public JSONObject(JSONObject source, String[] names) throws JSONException {
        this();
        for (String name : names) {
            putOpt(name, source.opt(name));
        }
    }

    public int length() {
        return values.size();
    }

    public boolean has(String name) {
        return values.containsKey(name);
    }

    public boolean isNull(String name) {
        return NULL.equals(opt(name));
    }

    public Iterator<String> keys() {
        return keySet().iterator();
    }

    public Set<String> keySet() {
        return values.keySet();
    }

    public JSONArray names() {
        return values.isEmpty() ? null : new JSONArray(keySet());
    }

    public Object remove(String name) {
        return values.remove(name);
    }

    /** A null value removes the name. */
    public JSONObject put(String name, Object value) throws JSONException {
        if (value == null) {
            values.remove(name);
        } else {
            values.put(Values.name(name), Values.finite(value));
        }
        return this;
    }

    public JSONObject put(String name, boolean value) throws JSONException {
        return put(name, (Object) value);
    }

    public JSONObject put(String name, double value) throws JSONException {
        return put(name, (Object) value);
    }

    public JSONObject put(String name, int value) throws JSONException {
        return put(name, (Object) value);
    }

    public JSONObject put(String name, long value) throws JSONException {
        return put(name, (Object) value);
    }

    public JSONObject putOpt(String name, Object value) throws JSONException {
        return name == null || value == null ? this : put(name, value);
    }

    public JSONObject accumulate(String name, Object value) throws JSONException {
        Object earlier = opt(Values.name(name));
        if (earlier == null) {
            return put(name, value);
        }
        JSONArray all = earlier instanceof JSONArray array ? array : new JSONArray().put(earlier);
        return put(name, all.put(Values.finite(value)));
    }

    public JSONObject append(String name, Object value) throws JSONException {
        JSONArray all = has(Values.name(name)) ? optJSONArray(name) : new JSONArray();
        if (all == null) {
            throw new JSONException("Key " + name + " is not a JSONArray");
        }
        return put(name, all.put(Values.finite(value)));
    }

    public Object get(String name) throws JSONException {
        Object value = opt(name);
        if (value == null) {
            throw new JSONException("No value for " + name);
        }
        return value;
    }

    public Object opt(String name) {
        return values.get(name);
    }

    public boolean getBoolean(String name) throws JSONException {
        return Values.require(Values.toBoolean(get(name)), name, get(name), "boolean");
    }

    public boolean optBoolean(String name) {
        return optBoolean(name, false);
    }

    public boolean optBoolean(String name, boolean fallback) {
        return Values.or(Values.toBoolean(opt(name)), fallback);
    }

    public double getDouble(String name) throws JSONException {
        return Values.require(Values.toDouble(get(name)), name, get(name), "double");
    }

    public double optDouble(String name) {
        return optDouble(name, Double.NaN);
    }

    public double optDouble(String name, double fallback) {
        return Values.or(Values.toDouble(opt(name)), fallback);
    }

    public int getInt(String name) throws JSONException {
        return Values.require(Values.toInt(get(name)), name, get(name), "int");
    }

    public int optInt(String name) {
        return optInt(name, 0);
    }

    public int optInt(String name, int fallback) {
        return Values.or(Values.toInt(opt(name)), fallback);
    }

    public long getLong(String name) throws JSONException {
        return Values.require(Values.toLong(get(name)), name, get(name), "long");
    }

    public long optLong(String name) {
        return optLong(name, 0);
    }

    public long optLong(String name, long fallback) {
        return Values.or(Values.toLong(opt(name)), fallback);
    }

    public String getString(String name) throws JSONException {
        return Values.require(Values.toString(get(name)), name, get(name), "String");
    }

    public String optString(String name) {
        return optString(name, "");
    }

    public String optString(String name, String fallback) {
        return Values.or(Values.toString(opt(name)), fallback);
    }

    public JSONArray getJSONArray(String name) throws JSONException {
        return Values.require(optJSONArray(name), name, get(name), "JSONArray");
    }

    public JSONArray optJSONArray(String name) {
        return opt(name) instanceof JSONArray value ? value : null;
    }

    public JSONObject getJSONObject(String name) throws JSONException {
        return Values.require(optJSONObject(name), name, get(name), "JSONObject");
    }

    public JSONObject optJSONObject(String name) {
        return opt(name) instanceof JSONObject value ? value : null;
    }

    public JSONArray toJSONArray(JSONArray names) throws JSONException {
        if (names == null || names.length() == 0) {
            return null;
        }
        JSONArray selected = new JSONArray();
        for (Object name : names.values) {
            selected.put(opt(Values.toString(name)));
        }
        return selected;
    }

    public static String numberToString(Number number) throws JSONException {
        if (number == null) {
            throw new JSONException("Number must be non-null");
        }
        if (Values.finite(number).equals(-0.0)) {
            return "-0";
        }
        return number.doubleValue() == number.longValue() ? Long.toString(number.longValue()) : number.toString();
    }

    public static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        for (char c : Values.or(text, "").toCharArray()) {
            int escape = Values.ESCAPED.indexOf(c);
            if (escape >= 0) {
                quoted.append('\\').append(Values.ESCAPES.charAt(escape));
            } else if (c < ' ') {
                quoted.append(c < 16 ? "\\u000" : "\\u00").append(Integer.toHexString(c));
            } else {
                quoted.append(c);
            }
        }
        return quoted.append('"').toString();
    }

    /** Converts to a value that JSON has, or gives null if there is none. */
    public static Object wrap(Object value) {
        try {
            if (value == null || value == NULL) {
                return NULL;
            } else if (value instanceof JSONObject || value instanceof JSONArray) {
                return value;
            } else if (value instanceof Collection<?> collection) {
                return new JSONArray(collection);
            } else if (value instanceof Map<?, ?> map) {
                return new JSONObject(map);
            } else if (value.getClass().isArray()) {
                return new JSONArray(value);
            }
        } catch (JSONException | RuntimeException unsuitable) {
            return null;
        }
        boolean isBox = value instanceof Boolean
                || value instanceof Character
                || value instanceof Number && value.getClass().getPackageName().equals("java.lang");
        return isBox ? value : value.getClass().getName().startsWith("java.") ? value.toString() : null;
    }

    /** Returns null if a value cannot be written. */
    @Override
    public String toString() {
        try {
            return new JSONStringer(null).write(this).toString();
        } catch (JSONException unwritable) {
            return null;
        }
    }

    public String toString(int indent) throws JSONException {
        return new JSONStringer(" ".repeat(indent)).write(this).toString();
    }
}
