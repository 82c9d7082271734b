import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.CountDownLatch;

/** Programs whose CPU time goes to known places. */
public class Sampled {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile Object sink;

    // Each step depends on the one before, so time is in proportion to the number of steps.

    static long heavyLoop(long x) {
        for (int i = 0; i < 700; i++) x = x * x + i;
        return x;
    }

    static long lightLoop(long x) {
        for (int i = 0; i < 300; i++) x = x * x + i;
        return x;
    }

    static long loops(int rounds) {
        long x = rounds;
        for (int round = 0; round < rounds; round++) x = lightLoop(heavyLoop(x));
        return x;
    }

    static long heavyLine(long x) {
        x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1;
        x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1;
        x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1;
        return x;
    }

    static long lightLine(long x) {
        x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1; x = x * x + 1;
        x = x * x + 1; x = x * x + 1;
        return x;
    }

    static long lines(int rounds) {
        long x = rounds;
        for (int round = 0; round < rounds; round++) x = lightLine(heavyLine(x));
        return x;
    }

    /** Works until this thread has used so much more CPU time. */
    static void burn(int milliseconds) {
        long end = THREADS.getCurrentThreadCpuTime() + milliseconds * 1_000_000L;
        while (THREADS.getCurrentThreadCpuTime() < end) sink = loops(100);
    }

    static void inThreads(int count, int milliseconds) throws InterruptedException {
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) (threads[i] = new Thread(() -> burn(milliseconds))).start();
        for (Thread thread : threads) thread.join();
    }

    static void sleep(int milliseconds) throws InterruptedException {
        Thread.sleep(milliseconds);
    }

    static double sines(int rounds) {
        double sum = 0;
        for (int round = 0; round < rounds; round++) sum += Math.sin(round);
        return sum;
    }

    static void collect(int times) {
        for (int i = 0; i < times; i++) System.gc();
    }

    static void descend(int depth, int milliseconds) {
        if (depth == 0) burn(milliseconds); else descend(depth - 1, milliseconds);
    }

    static void call(Runnable callback) {
        callback.run();
    }

    static void grab(Object first, Object second, CountDownLatch both) {
        synchronized (first) {
            both.countDown();
            while (both.getCount() > 0) Thread.yield();
            synchronized (second) {
                sink = second;
            }
        }
    }

    /** Ends in a deadlock of two threads, while the main one reads its input. */
    static void deadlock() throws Exception {
        CountDownLatch both = new CountDownLatch(2);
        Object a = new Object();
        Object b = new int[0];
        Thread[] threads = {new Thread(() -> grab(a, b, both), "left"), new Thread(() -> grab(b, a, both), "right")};
        for (Thread thread : threads) {
            thread.setDaemon(true);
            thread.start();
        }
        for (Thread thread : threads) {
            while (thread.getState() != Thread.State.BLOCKED) Thread.sleep(1);
        }
        System.out.println("ready");
        System.out.println(System.in.read());
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("deadlock")) deadlock(); else burn(300);
        if (arguments[0].equals("exit")) System.exit(3);
    }
}
