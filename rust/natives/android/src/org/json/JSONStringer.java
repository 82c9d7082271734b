package org.json;

import java.util.Map;

public class JSONStringer {
    private final StringBuilder text = new StringBuilder();
    /** The opening bracket of each container that is still open. */
    private final StringBuilder open = new StringBuilder();
    /** One level of indentation, or null for a single line. */
    private final String indent;
    private boolean isEmpty = true;
    private boolean followsKey;

    public JSONStringer() {
        this(null);
    }

    JSONStringer(String indent) {
        this.indent = indent;
    }

    public JSONStringer array() throws JSONException {
        return begin('[');
    }

    public JSONStringer endArray() throws JSONException {
        return end('[', ']');
    }

    public JSONStringer object() throws JSONException {
        return begin('{');
    }

    public JSONStringer endObject() throws JSONException {
        return end('{', '}');
    }

    public JSONStringer key(String name) throws JSONException {
        String quoted = JSONObject.quote(Values.name(name));
        beginMember('{');
        text.append(quoted);
        followsKey = true;
        return this;
    }

    public JSONStringer value(Object value) throws JSONException {
        require(open.length() > 0);
        return write(value);
    }

    public JSONStringer value(boolean value) throws JSONException {
        return value((Object) value);
    }

    public JSONStringer value(double value) throws JSONException {
        return value((Object) value);
    }

    public JSONStringer value(long value) throws JSONException {
        return value((Object) value);
    }

    @Override
    public String toString() {
        return text.length() == 0 ? null : text.toString();
    }

    JSONStringer write(Object value) throws JSONException {
        if (value instanceof JSONArray array) {
            array();
            for (Object element : array.values) {
                write(element);
            }
            return endArray();
        } else if (value instanceof JSONObject object) {
            object();
            for (Map.Entry<String, Object> entry : object.values.entrySet()) {
                key(entry.getKey()).write(entry.getValue());
            }
            return endObject();
        }
        beginValue();
        if (value instanceof Number number) {
            text.append(JSONObject.numberToString(number));
        } else {
            text.append(value instanceof Boolean || JSONObject.NULL.equals(value) ? value : JSONObject.quote(value.toString()));
        }
        return this;
    }

    private JSONStringer begin(char bracket) throws JSONException {
        if (open.length() == 0 && text.length() > 0) {
            throw new JSONException("Nesting problem: multiple top-level roots");
        }
        beginValue();
        text.append(bracket);
        open.append(bracket);
        isEmpty = true;
        return this;
    }

    private JSONStringer end(char opening, char closing) throws JSONException {
        requireInside(opening);
        open.setLength(open.length() - 1);
        if (!isEmpty) {
            breakLine();
        }
        text.append(closing);
        isEmpty = false;
        return this;
    }

    private void beginValue() throws JSONException {
        if (followsKey) {
            text.append(indent == null ? ":" : ": ");
            followsKey = false;
        } else if (open.length() > 0) {
            beginMember('[');
        }
    }

    private void beginMember(char container) throws JSONException {
        requireInside(container);
        text.append(isEmpty ? "" : ",");
        isEmpty = false;
        breakLine();
    }

    private void breakLine() {
        if (indent != null) {
            text.append('\n').append(indent.repeat(open.length()));
        }
    }

    private void requireInside(char container) throws JSONException {
        require(!followsKey && open.length() > 0 && open.charAt(open.length() - 1) == container);
    }

    private static void require(boolean isWellNested) throws JSONException {
        if (!isWellNested) {
            throw new JSONException("Nesting problem");
        }
    }
}
