import java.io.*;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;
import java.util.stream.*;

/** Uses up one resource after another. Each method lets go of what it took before it throws. */
public class Greedy {
    static Object[] hoard;

    /** A little of everything, to show that the VM still works. */
    public static String work() throws Exception {
        FutureTask<String> task = new FutureTask<>(() -> IntStream.range(0, 20_000).mapToObj(i -> "n" + i)
                .filter(name -> name.matches("n1+")).collect(Collectors.joining()));
        new Thread(task).start();
        System.gc();
        return task.get();
    }

    public static void heap(int bytes) {
        try {
            while (true) hoard = new Object[] {hoard, new byte[bytes]};
        } finally {
            hoard = null;
        }
    }

    public static int heapInThreads(int count) throws InterruptedException {
        Thread[] threads = new Thread[count];
        int[] failures = new int[count];
        Object gate = new Object();
        synchronized (gate) {
            Arrays.setAll(threads, i -> new Thread(() -> {
                synchronized (gate) { failures[i] = 0; }
                try {
                    for (Object[] own = null; ; ) own = new Object[] {own, new long[40]};
                } catch (OutOfMemoryError e) {
                    failures[i]++;
                }
            }));
            for (Thread thread : threads) thread.start();
        }
        for (Thread thread : threads) thread.join();
        return IntStream.of(failures).sum();
    }

    /** Waiting and the processing of references need no memory, even when they come first in a full heap. */
    public static boolean enqueuesInAFullHeap() throws InterruptedException {
        Object[] holder = {new Object()};
        var queue = new java.lang.ref.ReferenceQueue<Object>();
        var reference = new java.lang.ref.WeakReference<>(holder[0], queue);
        Thread unstarted = new Thread();
        Runtime runtime = Runtime.getRuntime();
        try {
            try {
                while (true) hoard = new Object[] {hoard};
            } catch (Throwable full) {
                unstarted.join();
                holder[0] = null;
                runtime.gc();
            }
            return queue.remove(30_000) == reference;
        } finally {
            hoard = null;
        }
    }

    /** These two allocate only on the way out of a recursion. */
    public static int[] garbageOnReturn(int depth) {
        int below = depth == 0 ? -1 : garbageOnReturn(depth - 1)[0];
        int[] array = new int[4000];
        array[0] = below + 1;
        return array;
    }

    public static Object[] chainOnReturn(int depth) {
        Object[] below = depth == 0 ? null : chainOnReturn(depth - 1), array = new Object[2000];
        array[0] = below;
        return array;
    }

    public static int recurse(int depth) { return recurse(depth + 1) + 1; }

    /** When `depth` first turns negative, compiled code has no handler, and the interpreter runs it. */
    public static int survive(int depth) {
        try {
            return descend(depth);
        } catch (StackOverflowError e) {
            return descend(1000);
        }
    }

    static int descend(int depth) { return depth == 0 ? 0 : descend(depth - 1) + 1; }

    public static int bounce(IntUnaryOperator callback, int depth) { return callback.applyAsInt(depth + 1); }

    /** Loads, initialises, compiles and calls natives with next to no stack left, at every depth from the limit upwards. */
    public static String atTheLimit() {
        try {
            return atTheLimit();
        } catch (StackOverflowError e) {
            new java.util.zip.Inflater().end();
            return String.join(new File("/").exists() ? "1" : "0", new TreeSet<>(List.of("b", "a")));
        }
    }

    public static void threads() throws InterruptedException {
        List<Thread> started = new ArrayList<>();
        Semaphore gate = new Semaphore(0);
        try {
            while (true) {
                Thread thread = new Thread(gate::acquireUninterruptibly);
                thread.start();
                started.add(thread);
            }
        } finally {
            gate.release(started.size());
            for (Thread thread : started) thread.join();
        }
    }

    public static void descriptors(Callable<Closeable> open) throws Exception {
        List<Closeable> opened = new ArrayList<>();
        try {
            while (true) opened.add(open.call());
        } finally {
            for (Closeable one : opened) one.close();
        }
    }

    public static void files() throws Exception { descriptors(() -> new FileInputStream("/dev/null")); }

    public static void selectors() throws Exception { descriptors(java.nio.channels.Selector::open); }

    public static void processes() throws Exception {
        descriptors(() -> {
            Process process = new ProcessBuilder("cat").start();
            return () -> {
                process.destroy();
                process.onExit().join();
            };
        });
    }

    public static void directBuffers() {
        for (List<ByteBuffer> kept = new ArrayList<>(); ; ) kept.add(ByteBuffer.allocateDirect(16 << 20));
    }
}
