package android.os;

/** Describes no real device. A system property such as {@code android.os.Build.MODEL} replaces a value. */
public class Build {
    public static final String UNKNOWN = "unknown";

    public static final String BOARD = value("BOARD", UNKNOWN);
    public static final String BOOTLOADER = value("BOOTLOADER", UNKNOWN);
    public static final String BRAND = value("BRAND", UNKNOWN);
    public static final String CPU_ABI = value("CPU_ABI", UNKNOWN);
    public static final String CPU_ABI2 = value("CPU_ABI2", UNKNOWN);
    public static final String DEVICE = value("DEVICE", UNKNOWN);
    public static final String DISPLAY = value("DISPLAY", UNKNOWN);
    public static final String FINGERPRINT = value("FINGERPRINT", UNKNOWN);
    public static final String HARDWARE = value("HARDWARE", UNKNOWN);
    public static final String HOST = value("HOST", UNKNOWN);
    public static final String ID = value("ID", UNKNOWN);
    public static final String MANUFACTURER = value("MANUFACTURER", UNKNOWN);
    public static final String MODEL = value("MODEL", UNKNOWN);
    public static final String PRODUCT = value("PRODUCT", UNKNOWN);
    public static final String SERIAL = value("SERIAL", UNKNOWN);
    public static final String TAGS = value("TAGS", "release-keys");
    public static final String TYPE = value("TYPE", "user");
    public static final String USER = value("USER", UNKNOWN);
    public static final String[] SUPPORTED_ABIS = value("SUPPORTED_ABIS", CPU_ABI).split(",");
    public static final long TIME = Long.parseLong(value("TIME", "0"));

    public static class VERSION {
        public static final int SDK_INT = Integer.parseInt(value("VERSION.SDK_INT", "34"));
        public static final String SDK = Integer.toString(SDK_INT);
        public static final String RELEASE = value("VERSION.RELEASE", "14");
        public static final String CODENAME = value("VERSION.CODENAME", "REL");
        public static final String INCREMENTAL = value("VERSION.INCREMENTAL", UNKNOWN);
    }

    static String value(String name, String fallback) {
        return System.getProperty("android.os.Build." + name, fallback);
    }
}
