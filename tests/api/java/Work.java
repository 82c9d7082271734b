package demo;

/** Code to hook, trace, limit and interrupt. */
public class Work {
    public static final Object LOCK = new Object();
    public static volatile boolean started;
    private static int counter;
    public int base = 10;

    public static int leaf(int x) { return x + 1; }
    public int plus(int x) { return base + x; }
    public static Object same(Object x) { return x; }
    public static boolean keepsIdentity() {
        Object text = new String("a"), box = Long.valueOf(1000);
        return same(text) == text && same(box) == box;
    }

    public static long loop(int count) {
        long total = 0;
        for (int i = 0; i < count; i++) total += leaf(i);
        return total;
    }

    public static int magnitude(int x) { return Math.abs(x); }
    public static int depth(int n) { return n == 0 ? 0 : 1 + depth(n - 1); }
    public static int divide(int a, int b) { return a / b; }
    public static int safely(int a, int b) {
        try { return divide(a, b); } catch (ArithmeticException e) { return -1; }
    }

    public static int untilChanged() {
        started = true;
        int seen;
        while ((seen = leaf(0)) == 1) {}
        return seen;
    }

    public static void forever() {
        while (true) {
            try {
                synchronized (LOCK) {
                    started = true;
                    for (long i = 0; i != -1; i += 2) counter += (int) i;
                }
            } catch (Throwable ignored) {}
        }
    }

    public static void sleep() throws InterruptedException {
        started = true;
        Thread.sleep(600_000);
    }

    public static synchronized int count() { return ++counter; }
    public static boolean holdsLock() { return Thread.holdsLock(LOCK); }

    public static void startThreads() {
        Runnable[] tasks = {Work::forever, Work::forever, java.util.concurrent.locks.LockSupport::park};
        for (Runnable task : tasks) new Thread(task).start();
    }

    public static class Late {
        public static int answer() { return 42; }
    }

    public static int late() { return Late.answer(); }

    public static class SlowStart {
        static final long TOTAL = loop(1000);

        public static long total() { return TOTAL; }
    }
}
