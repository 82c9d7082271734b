package android.util;

import java.io.PrintWriter;
import java.io.StringWriter;

/** Writes to standard error, as {@code I/tag: message}. */
public final class Log {
    public static final int VERBOSE = 2;
    public static final int DEBUG = 3;
    public static final int INFO = 4;
    public static final int WARN = 5;
    public static final int ERROR = 6;
    public static final int ASSERT = 7;

    private Log() {}

    public static int v(String tag, String message) {
        return println(VERBOSE, tag, message);
    }

    public static int v(String tag, String message, Throwable error) {
        return println(VERBOSE, tag, message + "\n" + getStackTraceString(error));
    }

    public static int d(String tag, String message) {
        return println(DEBUG, tag, message);
    }

    public static int d(String tag, String message, Throwable error) {
        return println(DEBUG, tag, message + "\n" + getStackTraceString(error));
    }

    public static int i(String tag, String message) {
        return println(INFO, tag, message);
    }

    public static int i(String tag, String message, Throwable error) {
        return println(INFO, tag, message + "\n" + getStackTraceString(error));
    }

    public static int w(String tag, String message) {
        return println(WARN, tag, message);
    }

    public static int w(String tag, String message, Throwable error) {
        return println(WARN, tag, message + "\n" + getStackTraceString(error));
    }

    public static int w(String tag, Throwable error) {
        return println(WARN, tag, getStackTraceString(error));
    }

    public static int e(String tag, String message) {
        return println(ERROR, tag, message);
    }

    public static int e(String tag, String message, Throwable error) {
        return println(ERROR, tag, message + "\n" + getStackTraceString(error));
    }

    public static int wtf(String tag, String message) {
        return println(ASSERT, tag, message);
    }

    public static int wtf(String tag, String message, Throwable error) {
        return println(ASSERT, tag, message + "\n" + getStackTraceString(error));
    }

    public static int wtf(String tag, Throwable error) {
        return println(ASSERT, tag, getStackTraceString(error));
    }

    public static boolean isLoggable(String tag, int level) {
        return level >= INFO;
    }

    public static String getStackTraceString(Throwable error) {
        StringWriter text = new StringWriter();
        if (error != null) {
            error.printStackTrace(new PrintWriter(text));
        }
        return text.toString();
    }

    public static int println(int priority, String tag, String message) {
        if (message == null) {
            throw new NullPointerException("println needs a message");
        }
        char level = priority >= VERBOSE && priority <= ASSERT ? "VDIWEF".charAt(priority - VERBOSE) : '?';
        StringBuilder text = new StringBuilder();
        for (String line : message.split("\n")) {
            text.append(level).append('/').append(tag).append(": ").append(line).append('\n');
        }
        System.err.print(text);
        return text.length();
    }
}
