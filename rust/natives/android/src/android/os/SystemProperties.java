package android.os;

import java.util.List;

/** A device's properties, such as {@code ro.debuggable}, are the VM's system properties of the same names. */
public class SystemProperties {
    private SystemProperties() {}

    public static String get(String key) {
        return get(key, "");
    }

    public static String get(String key, String fallback) {
        String value = System.getProperty(key, "");
        return value.isEmpty() && fallback != null ? fallback : value;
    }

    public static int getInt(String key, int fallback) {
        return Integer.getInteger(key, fallback);
    }

    public static long getLong(String key, long fallback) {
        return Long.getLong(key, fallback);
    }

    public static boolean getBoolean(String key, boolean fallback) {
        String value = get(key);
        return List.of("1", "y", "yes", "on", "true").contains(value)
                || (fallback && !List.of("0", "n", "no", "off", "false").contains(value));
    }
}
