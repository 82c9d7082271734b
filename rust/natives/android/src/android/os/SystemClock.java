package android.os;

/** The host's monotonic clock. */
public final class SystemClock {
    private SystemClock() {}

    public static long elapsedRealtimeNanos() {
        return System.nanoTime();
    }

    public static long elapsedRealtime() {
        return System.nanoTime() / 1_000_000;
    }

    public static long uptimeMillis() {
        return elapsedRealtime();
    }

    /** Sleeps for the whole time. An interrupt stays pending. */
    public static void sleep(long millis) {
        long start = uptimeMillis();
        boolean wasInterrupted = false;
        for (long left = millis; left > 0; left = millis - (uptimeMillis() - start)) {
            try {
                Thread.sleep(left);
            } catch (InterruptedException interrupt) {
                wasInterrupted = true;
            }
        }
        if (wasInterrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
