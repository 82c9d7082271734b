import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Each way of blocking, interrupted before it starts and while it waits. */
public class Interrupts {
    interface Blocker { void block() throws InterruptedException; }

    static void report(Blocker blocker) {
        try {
            blocker.block();
            System.out.println("  returned, flag " + Thread.interrupted());
        } catch (InterruptedException e) {
            System.out.println("  " + e + ", flag " + Thread.interrupted());
        }
    }

    public static void main(String[] args) throws Exception {
        Thread main = Thread.currentThread();
        Object monitor = new Object();
        ReentrantLock held = new ReentrantLock();
        held.lock();
        Map<String, Blocker> blockers = new LinkedHashMap<>();
        blockers.put("sleep", () -> Thread.sleep(100_000));
        blockers.put("wait", () -> { synchronized (monitor) { monitor.wait(); } });
        blockers.put("join", main::join);
        blockers.put("park", () -> { while (!Thread.currentThread().isInterrupted()) LockSupport.park(); });
        blockers.put("lock", held::lockInterruptibly);
        blockers.put("take", new LinkedBlockingQueue<>()::take);
        blockers.put("latch", () -> new CountDownLatch(1).await(1, TimeUnit.HOURS));
        for (var entry : blockers.entrySet()) {
            System.out.println(entry.getKey());
            Thread early = new Thread(() -> { Thread.currentThread().interrupt(); report(entry.getValue()); });
            early.start();
            early.join();
            Thread late = new Thread(() -> report(entry.getValue()));
            late.start();
            while (late.getState() != Thread.State.WAITING && late.getState() != Thread.State.TIMED_WAITING) Thread.yield();
            late.interrupt();
            late.join();
        }

        CountDownLatch hot = new CountDownLatch(1);
        Thread spinner = new Thread(() -> {
            for (long i = 0; !Thread.currentThread().isInterrupted(); i++) if (i == 100_000) hot.countDown();
            System.out.println("spinner saw it");
        });
        spinner.start();
        hot.await();
        spinner.interrupt();
        spinner.join();

        LockSupport.unpark(main);
        LockSupport.park();
        long start = System.nanoTime();
        Thread.sleep(20);
        LockSupport.parkUntil(System.currentTimeMillis() - 1);
        System.out.println(System.nanoTime() - start >= 20_000_000);
    }
}
