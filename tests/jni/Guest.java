import java.net.*;

/** The Java side of guest.c. */
public class Guest {
    public static int turns;

    public static native int count();
    public static native int twice(int value);
    public static native int thrice(int value);
    public static native boolean findsOwnVm();
    public static native void stay(int[] array, int tell, int await);
    public static native void repeat(Runnable task, int times, boolean swallows);
    public static native void onThread(Runnable task, int ending, int tell, int await);
    public static native void misuse(String which, Object object);

    public static void load(String path) {
        System.load(path);
    }

    public static void loadByName(String name) {
        System.loadLibrary(name);
    }

    public static int sum(int times) {
        int sum = 0;
        for (int i = 0; i < times; i++) sum += twice(1) + thrice(1);
        return sum;
    }

    /** On a thread of Java's, since a poll for Python's signals would send the call down the generic path. */
    public static void runThroughStub(Runnable task) throws InterruptedException {
        Thread thread = new Thread(() -> {
            for (int i = 0; i <= 1000; i++) repeat(task, i / 1000, false);
        });
        thread.start();
        thread.join();
    }

    public static void spinThroughC(boolean swallows) {
        while (true) repeat(() -> { while (turns >= 0) turns = 1; }, 3, swallows);
    }

    /** Loads the library and counts once, in a class loader that nothing keeps. */
    public static Object countInLoader(String path) throws Exception {
        URL[] classes = {Guest.class.getProtectionDomain().getCodeSource().getLocation()};
        Class<?> copy = new URLClassLoader(classes, null).loadClass("Guest");
        copy.getMethod("load", String.class).invoke(null, path);
        return copy.getMethod("count").invoke(null);
    }
}
