import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

public class Forked {
    private static final Object LOCK = new Object();
    private static final SecureRandom SECURE = new SecureRandom();
    private static final AtomicInteger INITIALIZATIONS = new AtomicInteger();
    private static final CountDownLatch IN_INITIALIZER = new CountDownLatch(1);

    public static int allocate(int count) {
        return allocateKeeping(count, 5000);
    }

    public static int allocateKeeping(int count, int most) {
        List<int[]> kept = new ArrayList<>();
        int sum = 0;
        for (int i = 0; i < count; i++) {
            kept.add(new int[] {i, 1});
            if (kept.size() == most) {
                for (int[] pair : kept) sum += pair[1];
                kept.clear();
            }
        }
        return sum + kept.size();
    }

    public static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.start();
        return thread;
    }

    /** Collects, contends for a lock and starts threads, without end. */
    public static Thread churn() {
        return start("churn", () -> {
            while (true) {
                synchronized (LOCK) {
                    allocate(20_000);
                }
                System.gc();
                start("brief", () -> allocate(100));
            }
        });
    }

    public static int allocateLocked(int count) {
        synchronized (LOCK) {
            return allocate(count);
        }
    }

    private static class Slow {
        static final int ATTEMPT = INITIALIZATIONS.incrementAndGet();

        static {
            if (ATTEMPT == 1) {
                IN_INITIALIZER.countDown();
                while (true) java.util.concurrent.locks.LockSupport.park();
            }
        }
    }

    /** Returns a thread that holds the lock, and is stuck in a class initialiser. */
    public static Thread getStuck() throws InterruptedException {
        Thread thread = start("stuck", () -> {
            synchronized (LOCK) {
                attempt();
            }
        });
        IN_INITIALIZER.await();
        return thread;
    }

    public static int attempt() {
        return Slow.ATTEMPT;
    }

    public static boolean newThreadHoldsLock() throws InterruptedException {
        boolean[] holds = {true};
        start("new", () -> holds[0] = Thread.holdsLock(LOCK)).join();
        return holds[0];
    }

    /** Needs the reference handler, the finaliser and the common cleaner. */
    public static boolean processesReferences() throws Exception {
        CountDownLatch done = new CountDownLatch(1);
        new Object() {
            @Override
            protected void finalize() {
                done.countDown();
            }
        };
        long before = openFiles();
        new java.io.FileInputStream("/dev/null");
        System.gc();
        for (int i = 0; i < 2000 && openFiles() > before; i++) Thread.sleep(5);
        return done.await(10, TimeUnit.SECONDS) && openFiles() <= before;
    }

    private static long openFiles() {
        return new java.io.File("/proc/self/fd").list().length;
    }

    public static String randomNumbers() {
        return SECURE.nextLong() + " " + ThreadLocalRandom.current().nextLong() + " " + Math.random() + " "
                + StrictMath.random() + " " + new SplittableRandom().nextLong() + " " + java.util.UUID.randomUUID();
    }

    public static int call(java.util.function.IntSupplier function) {
        return function.getAsInt() + allocate(10_000);
    }
}
