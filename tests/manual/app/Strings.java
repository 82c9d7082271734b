package com.example;

/** The decoder in the manual's APK. */
public class Strings {
    public static String decode(int index) {
        return "string " + index;
    }

    public static int key(android.content.Context context) {
        return context.getPackageName().hashCode();
    }
}
