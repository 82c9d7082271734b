package android.text;

/** The plugin's own copy of a class that the Android layer also has. */
public class TextUtils {
    public static String join(CharSequence separator, Object[] parts) {
        return "own";
    }
}
