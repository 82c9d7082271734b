package org.json;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.StringJoiner;

public class JSONArray {
    final List<Object> values;

    public JSONArray() {
        values = new ArrayList<>();
    }

    public JSONArray(Collection<?> source) {
        this();
        for (Object value : source == null ? List.of() : source) {
            values.add(JSONObject.wrap(value));
        }
    }

    public JSONArray(JSONTokener source) throws JSONException {
        values = Values.next(source, JSONArray.class).values;
    }

    public JSONArray(String text) throws JSONException {
        this(new JSONTokener(text));
    }

    public JSONArray(Object array) throws JSONException {
        this();
        if (!array.getClass().isArray()) {
            throw new JSONException("Not a primitive array: " + array.getClass());
        }
        for (int i = 0; i < Array.getLength(array); i++) {
            values.add(JSONObject.wrap(Array.get(array, i)));
        }
    }

    public int length() {
        return values.size();
    }

    private boolean has(int index) {
        return index >= 0 && index < values.size();
    }

    public boolean isNull(int index) {
        return JSONObject.NULL.equals(opt(index));
    }

    public Object remove(int index) {
        return has(index) ? values.remove(index) : null;
    }

    public JSONArray put(Object value) {
        values.add(value);
        return this;
    }

    public JSONArray put(boolean value) {
        return put((Object) value);
    }

    public JSONArray put(double value) throws JSONException {
        return put((Object) Values.finite(value));
    }

    public JSONArray put(int value) {
        return put((Object) value);
    }

    public JSONArray put(long value) {
        return put((Object) value);
    }

    /** Grows the array with nulls as needed. */
    public JSONArray put(int index, Object value) throws JSONException {
        Values.finite(value);
        while (values.size() <= index) {
            values.add(null);
        }
        values.set(index, value);
        return this;
    }

    public JSONArray put(int index, boolean value) throws JSONException {
        return put(index, (Object) value);
    }

    public JSONArray put(int index, double value) throws JSONException {
        return put(index, (Object) value);
    }

    public JSONArray put(int index, int value) throws JSONException {
        return put(index, (Object) value);
    }

    public JSONArray put(int index, long value) throws JSONException {
        return put(index, (Object) value);
    }

    public Object get(int index) throws JSONException {
        if (!has(index)) {
            throw new JSONException("Index " + index + " out of range [0.." + values.size() + ")");
        } else if (opt(index) == null) {
            throw new JSONException("Value at " + index + " is null.");
        }
        return opt(index);
    }

    public Object opt(int index) {
        return has(index) ? values.get(index) : null;
    }

    public boolean getBoolean(int index) throws JSONException {
        return Values.require(Values.toBoolean(get(index)), index, get(index), "boolean");
    }

    public boolean optBoolean(int index) {
        return optBoolean(index, false);
    }

    public boolean optBoolean(int index, boolean fallback) {
        return Values.or(Values.toBoolean(opt(index)), fallback);
    }

    public double getDouble(int index) throws JSONException {
        return Values.require(Values.toDouble(get(index)), index, get(index), "double");
    }

    public double optDouble(int index) {
        return optDouble(index, Double.NaN);
    }

    public double optDouble(int index, double fallback) {
        return Values.or(Values.toDouble(opt(index)), fallback);
    }

    public int getInt(int index) throws JSONException {
        return Values.require(Values.toInt(get(index)), index, get(index), "int");
    }

    public int optInt(int index) {
        return optInt(index, 0);
    }

    public int optInt(int index, int fallback) {
        return Values.or(Values.toInt(opt(index)), fallback);
    }

    public long getLong(int index) throws JSONException {
        return Values.require(Values.toLong(get(index)), index, get(index), "long");
    }

    public long optLong(int index) {
        return optLong(index, 0);
    }

    public long optLong(int index, long fallback) {
        return Values.or(Values.toLong(opt(index)), fallback);
    }

    public String getString(int index) throws JSONException {
        return Values.require(Values.toString(get(index)), index, get(index), "String");
    }

    public String optString(int index) {
        return optString(index, "");
    }

    public String optString(int index, String fallback) {
        return Values.or(Values.toString(opt(index)), fallback);
    }

    public JSONArray getJSONArray(int index) throws JSONException {
        return Values.require(optJSONArray(index), index, get(index), "JSONArray");
    }

    public JSONArray optJSONArray(int index) {
        return opt(index) instanceof JSONArray value ? value : null;
    }

    public JSONObject getJSONObject(int index) throws JSONException {
        return Values.require(optJSONObject(index), index, get(index), "JSONObject");
    }

    public JSONObject optJSONObject(int index) {
        return opt(index) instanceof JSONObject value ? value : null;
    }

    public JSONObject toJSONObject(JSONArray names) throws JSONException {
        int count = Math.min(names.length(), length());
        JSONObject named = new JSONObject();
        for (int i = 0; i < count; i++) {
            named.put(Values.toString(names.opt(i)), opt(i));
        }
        return count == 0 ? null : named;
    }

    public String join(String separator) throws JSONException {
        StringJoiner joined = new StringJoiner(separator);
        for (Object value : values) {
            joined.add(new JSONStringer(null).write(value).toString());
        }
        return joined.toString();
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof JSONArray array && values.equals(array.values);
    }

    @Override
    public int hashCode() {
        return values.hashCode();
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
