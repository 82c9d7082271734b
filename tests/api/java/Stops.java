package demo;

import java.math.BigInteger;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;
import java.util.zip.*;

/** Code that a budget stops, and what shows the state that it is left in. */
public class Stops {
    public static final ReentrantLock LOCK = new ReentrantLock();
    public static final Map<Integer, Integer> MAP = new HashMap<>();
    public static final ConcurrentHashMap<String, String> MEMO = new ConcurrentHashMap<>();
    public static final Queue<Item> HEAP = new PriorityQueue<>();
    static final Condition CHANGED = LOCK.newCondition();
    public static volatile boolean finished;
    public static int count, caught, closed, initialisations;

    static void spin() {
        while (true) count++;
    }

    public static long counted(int from, int to) {
        long s = 1;
        for (int i = from; i < to; i++) s = s * s % 1000003 + i;
        finished = to - from > 1_000_000;
        return s;
    }

    public static long countedDown(int from, int to) {
        long s = 1;
        for (int i = to; i != from; i--) s = s * s % 1000003 + i;
        finished = to - from > 1_000_000;
        return s;
    }

    /** Nothing in the loop throws, and only the handler needs the local. */
    public static void pureLoop() {
        Lock lock = LOCK;
        lock.lock();
        try {
            for (long i = 0; i != -1; i += 2) {}
        } finally {
            lock.unlock();
        }
    }

    static void release() {
        for (int i = 0; i < 3; i++) count++;
        LOCK.unlock();
    }

    /** Spends most of its steps in taking the lock and in giving it back. */
    public static void churn() {
        while (true) {
            LOCK.lock();
            try {
                count++;
            } finally {
                release();
            }
        }
    }

    public static void recursion() {
        LOCK.lock();
        try {
            branch(60);
        } finally {
            LOCK.unlock();
        }
    }

    static int branch(int depth) { return depth == 0 ? 1 : branch(depth - 1) + branch(depth - 1); }

    public static void stubbornInside() {
        LOCK.lock();
        try {
            try { spin(); } finally { spin(); }
        } finally {
            LOCK.unlock();
        }
    }

    public static void cleanupThatWaitsAndCatches() throws InterruptedException {
        LOCK.lock();
        try {
            spin();
        } finally {
            try { Integer.parseInt("x"); } catch (NumberFormatException e) { Thread.sleep(20); }
            LOCK.unlock();
        }
    }

    public static void sleepLocked() throws InterruptedException {
        LOCK.lock();
        try { Thread.sleep(600_000); } finally { LOCK.unlock(); }
    }

    public static void callLocked(Runnable task) {
        LOCK.lock();
        try { task.run(); } finally { LOCK.unlock(); }
    }

    public static void resource() throws Exception {
        try (AutoCloseable resource = () -> closed++) { spin(); }
    }

    public static int swallowByCatch() {
        try { spin(); } catch (Throwable e) { caught++; }
        return 1;
    }

    public static int swallowInterrupt() {
        try { Thread.sleep(600_000); } catch (InterruptedException e) { caught++; }
        return 1;
    }

    public static int swallowByReturn() {
        try { spin(); } finally { return 1; }
    }

    public static int swallowByOtherException() {
        try {
            try { spin(); } finally { throw new IllegalStateException(); }
        } catch (IllegalStateException e) { caught++; }
        return 1;
    }

    public static int swallowByTask() {
        while (true) new FutureTask<Void>(Stops::spin, null).run();
    }

    public static int swallowByReflection() throws Exception {
        try { Stops.class.getDeclaredMethod("spin").invoke(null); } catch (Exception e) { caught++; }
        return 1;
    }

    public static int hydra() {
        try { spin(); } finally { try { hydra(); } finally { hydra(); } }
        return 1;
    }

    public static void fillMap() {
        for (int i = MAP.size(); ; i++) MAP.put(i, i);
    }

    public static boolean isMapWhole() {
        for (int i = 0; i < MAP.size(); i++) if (!MAP.containsKey(i)) return false;
        return true;
    }

    public record Item(int key) implements Comparable<Item> {
        public int compareTo(Item other) { return Integer.compare(key, other.key); }
    }

    public static void rotateHeap() {
        while (HEAP.size() < 50) HEAP.add(new Item(count++));
        while (true) {
            HEAP.add(new Item(count++));
            HEAP.poll();
        }
    }

    public static int distinctInHeap() { return new HashSet<>(HEAP).size(); }

    public static String memoize(boolean forever) {
        return MEMO.computeIfAbsent("key", key -> {
            if (forever) spin();
            return "value";
        });
    }

    public static void awaitUninterruptibly() {
        LOCK.lock();
        try { CHANGED.awaitUninterruptibly(); } finally { LOCK.unlock(); }
    }

    public static boolean signalIfAwaited() {
        LOCK.lock();
        try {
            boolean isAwaited = LOCK.hasWaiters(CHANGED);
            CHANGED.signal();
            return isAwaited;
        } finally {
            LOCK.unlock();
        }
    }

    public static class Endless {
        static {
            if (initialisations++ == 0) spin();
        }

        public static int answer() { return 42; }
    }

    public static class Heir extends Endless {
        public static int own() { return 1; }
    }

    public static double[] doubles(int count) { return new Random(1).doubles(count, -1, 1).toArray(); }

    public static long sumOfBits(double[] values) {
        long sum = 0;
        for (double value : values) sum += Double.doubleToRawLongBits(value);
        return sum;
    }

    public static boolean isSorted(double[] values) {
        for (int i = 1; i < values.length; i++) if (values[i - 1] > values[i]) return false;
        return true;
    }

    public static Runnable deflation() {
        byte[] input = new byte[8 << 20];
        Random random = new Random(1);
        for (int i = 0; i < input.length; i++) input[i] = (byte) random.nextInt(4);
        Deflater deflater = new Deflater(9);
        deflater.setInput(input);
        deflater.finish();
        return () -> {
            deflater.deflate(new byte[input.length]);
            finished = true;
        };
    }

    public static Runnable exponentiation() {
        BigInteger modulus = BigInteger.ONE.shiftLeft(1 << 20).add(BigInteger.ONE);
        return () -> {
            modulus.shiftRight(1).add(BigInteger.TEN).modPow(modulus, modulus);
            finished = true;
        };
    }
}
