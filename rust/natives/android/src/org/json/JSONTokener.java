package org.json;

/**
 * A lenient parser. Beyond JSON it takes comments, single quotes, bare words, hexadecimal and octal integers,
 * {@code =} and {@code =>} for a colon, {@code ;} for a comma, and omitted array elements.
 */
public class JSONTokener {
    private static final int END = -1;

    private final String text;
    private int position;

    public JSONTokener(String text) {
        this.text = text != null && text.startsWith("\ufeff") ? text.substring(1) : text;
    }

    public Object nextValue() throws JSONException {
        int first = token();
        if (first == END) {
            throw syntaxError("End of input");
        } else if (first == '"' || first == '\'') {
            return nextString((char) first);
        } else if (first == '{' || first == '[') {
            return first == '{' ? object() : array();
        }
        back();
        return word(upTo("{}[]/\\:,=;# \t\f"));
    }

    public String nextString(char quote) throws JSONException {
        StringBuilder string = new StringBuilder();
        while (more()) {
            char c = next();
            if (c == quote) {
                return string.toString();
            }
            string.append(c == '\\' ? escape() : c);
        }
        throw syntaxError("Unterminated string");
    }

    public boolean more() {
        return position < text.length();
    }

    public char next() {
        return more() ? text.charAt(position++) : '\0';
    }

    public char next(char expected) throws JSONException {
        char found = next();
        if (found != expected) {
            throw syntaxError("Expected " + expected + " but was " + found);
        }
        return found;
    }

    public String next(int length) throws JSONException {
        if (length > text.length() - position) {
            throw syntaxError(length + " is out of bounds");
        }
        return text.substring(position, position += length);
    }

    public char nextClean() throws JSONException {
        return (char) Math.max(token(), 0);
    }

    public String nextTo(String stops) {
        return upTo(stops).trim();
    }

    public String nextTo(char stop) {
        return nextTo(String.valueOf(stop));
    }

    public void skipPast(String marker) {
        int found = text.indexOf(marker, position);
        position = found < 0 ? text.length() : found + marker.length();
    }

    public char skipTo(char wanted) {
        int found = text.indexOf(wanted, position);
        position = Math.max(position, found);
        return found < 0 ? '\0' : wanted;
    }

    public void back() {
        position = Math.max(position - 1, 0);
    }

    public static int dehexchar(char digit) {
        return digit < 128 ? Character.digit(digit, 16) : -1;
    }

    public JSONException syntaxError(String message) {
        return new JSONException(message + this);
    }

    @Override
    public String toString() {
        return " at character " + position + " of " + text;
    }

    /** The next character that is neither white space nor in a comment. */
    private int token() throws JSONException {
        while (more()) {
            char c = next();
            if (c == '#' || c == '/' && skip('/')) {
                upTo("");
            } else if (c == '/' && skip('*')) {
                if (text.indexOf("*/", position) < 0) {
                    throw syntaxError("Unterminated comment");
                }
                skipPast("*/");
            } else if (" \t\n\r".indexOf(c) < 0) {
                return c;
            }
        }
        return END;
    }

    private boolean skip(char wanted) {
        boolean isNext = more() && text.charAt(position) == wanted;
        position += isNext ? 1 : 0;
        return isNext;
    }

    /** Reads up to one of {@code stops} or the end of the line. */
    private String upTo(String stops) {
        String ends = stops + "\r\n";
        int start = position;
        while (more() && ends.indexOf(text.charAt(position)) < 0) {
            position++;
        }
        return text.substring(start, position);
    }

    private char escape() throws JSONException {
        boolean isUnicode = skip('u');
        if (text.length() - position < (isUnicode ? 4 : 1)) {
            throw syntaxError("Unterminated escape sequence");
        } else if (!isUnicode) {
            char letter = next();
            int index = Values.ESCAPES.indexOf(letter);
            return index < 0 ? letter : Values.ESCAPED.charAt(index);
        }
        String digits = next(4);
        try {
            return (char) Integer.parseInt(digits, 16);
        } catch (NumberFormatException notHexadecimal) {
            throw syntaxError("Invalid escape sequence: " + digits);
        }
    }

    private Object word(String word) throws JSONException {
        if (word.isEmpty()) {
            throw syntaxError("Expected literal value");
        } else if (word.equalsIgnoreCase("null")) {
            return JSONObject.NULL;
        }
        try {
            boolean isHexadecimal = word.regionMatches(true, 0, "0x", 0, 2);
            int radix = isHexadecimal ? 16 : word.startsWith("0") ? 8 : 10;
            long integer = Long.parseLong(word.substring(isHexadecimal ? 2 : 0), radix);
            return integer == (int) integer ? (Object) (int) integer : (Object) integer;
        } catch (NumberFormatException notInteger) {
            return Values.<Object>or(Values.toBoolean(word), Values.<Object>or(Values.toNumber(word), word));
        }
    }

    private JSONObject object() throws JSONException {
        JSONObject object = new JSONObject();
        int token = token();
        if (token != '}' && token != END) {
            back();
        }
        while (token != '}') {
            Object value = nextValue();
            if (!(value instanceof String name)) {
                throw syntaxError("Names must be strings, but " + value + " is of type " + value.getClass().getName());
            }
            token = token();
            if (token != ':' && token != '=') {
                throw syntaxError("Expected ':' after " + name);
            }
            skip('>');
            object.put(name, nextValue());
            token = token();
            if (token != '}' && token != ',' && token != ';') {
                throw syntaxError("Unterminated object");
            }
        }
        return object;
    }

    private JSONArray array() throws JSONException {
        JSONArray array = new JSONArray();
        while (true) {
            int token = token();
            if (token == ',' || token == ';' || token == ']' && array.length() > 0) {
                array.put(null);
            } else if (token != ']' && token != END) {
                back();
                array.put(nextValue());
                token = token();
            }
            if (token == ']') {
                return array;
            } else if (token != ',' && token != ';') {
                throw syntaxError("Unterminated array");
            }
        }
    }
}
