package android.text;

import java.util.Arrays;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/** The methods that need neither spans nor fonts. */
public class TextUtils {
    private TextUtils() {}

    public static boolean isEmpty(CharSequence text) {
        return text == null || text.length() == 0;
    }

    public static boolean equals(CharSequence a, CharSequence b) {
        return a == b || a != null && b != null && CharSequence.compare(a, b) == 0;
    }

    public static boolean isDigitsOnly(CharSequence text) {
        return text.codePoints().allMatch(Character::isDigit);
    }

    public static int getTrimmedLength(CharSequence text) {
        return text.toString().trim().length();
    }

    public static int indexOf(CharSequence text, char wanted) {
        return text.toString().indexOf(wanted);
    }

    public static int indexOf(CharSequence text, CharSequence wanted) {
        return text.toString().indexOf(wanted.toString());
    }

    public static int lastIndexOf(CharSequence text, char wanted) {
        return text.toString().lastIndexOf(wanted);
    }

    public static String substring(CharSequence text, int start, int end) {
        return text.toString().substring(start, end);
    }

    public static CharSequence concat(CharSequence... parts) {
        return parts.length == 1 ? parts[0] : String.join("", parts);
    }

    public static String join(CharSequence separator, Object[] parts) {
        return join(separator, Arrays.asList(parts));
    }

    public static String join(CharSequence separator, Iterable<?> parts) {
        StringJoiner joined = new StringJoiner(String.valueOf(separator));
        for (Object part : parts) {
            joined.add(String.valueOf(part));
        }
        return joined.toString();
    }

    /** Unlike {@link String#split}, this keeps empty parts at the end, and finds none in empty text. */
    public static String[] split(String text, String expression) {
        return text.isEmpty() ? new String[0] : text.split(expression, -1);
    }

    public static String[] split(String text, Pattern pattern) {
        return text.isEmpty() ? new String[0] : pattern.split(text, -1);
    }

    public static String htmlEncode(String text) {
        String markup = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
        return markup.replace("'", "&#39;").replace("\"", "&quot;");
    }
}
