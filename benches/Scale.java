import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;

/** Runs the case that its argument names, and prints how many milliseconds that took. See scale.py. */
public class Scale {
    static final class Node {
        Node peer;
        final long[] payload = new long[2];
    }

    /** The quickest of three full collections of 8,000,000 objects, which refer to each other at random. */
    static long collection() {
        Node[] nodes = new Node[4_000_000];
        Random random = new Random(1);
        for (int i = 0; i < nodes.length; i++) {
            nodes[i] = new Node();
            nodes[i].peer = nodes[random.nextInt(i + 1)];
        }
        long best = Long.MAX_VALUE;
        for (int round = 0; round < 3; round++) {
            // Garbage near the bottom of the heap makes what lies above it move.
            for (int i = round; i < nodes.length; i += 16) {
                nodes[i] = null;
            }
            long start = System.nanoTime();
            System.gc();
            best = Math.min(best, System.nanoTime() - start);
        }
        check(nodes[nodes.length - 1].payload.length == 2);
        return best;
    }

    /** Starts 1,000,000 virtual threads, waits until all are parked or about to be, and lets them end. */
    static long parked() throws Exception {
        int count = 1_000_000;
        CountDownLatch arrived = new CountDownLatch(count);
        CountDownLatch gate = new CountDownLatch(1);
        LongAdder ended = new LongAdder();
        // By reflection, since this is compiled for Java 17.
        ExecutorService executor =
                (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            executor.submit(() -> {
                arrived.countDown();
                gate.await();
                ended.increment();
                return null;
            });
        }
        arrived.await();
        gate.countDown();
        ((AutoCloseable) executor).close();
        check(ended.sum() == count);
        return System.nanoTime() - start;
    }

    static void check(boolean holds) {
        if (!holds) {
            throw new AssertionError("wrong result");
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println((arguments[0].equals("collection") ? collection() : parked()) / 1e6);
    }
}
