import java.lang.reflect.Method;
import java.net.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.LockSupport;

// flags: -Djdk.virtualThreadScheduler.parallelism=2
/** Virtual threads that leave their carriers: with frames of every kind, with locks, and in the midst of waiting. */
public class Unmounting {
    static final ScopedValue<Integer> NUMBER = ScopedValue.newInstance();
    static final ThreadLocal<Integer> LOCAL = new ThreadLocal<>();

    interface Task {
        void run(int index) throws Exception;
    }

    static List<Thread> start(int count, Task task) {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int index = i;
            threads.add(Thread.ofVirtual().start(() -> {
                try {
                    task.run(index);
                } catch (Throwable error) {
                    error.printStackTrace(System.out);
                }
            }));
        }
        return threads;
    }

    static void join(List<Thread> threads) throws InterruptedException {
        for (Thread thread : threads) thread.join();
    }

    static void await(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) Thread.sleep(1);
    }

    record Point(long x, double y) {}

    /** Has values of each kind live across a yield, and an object that compiled code never allocates. */
    static double mixed(int depth, long big, float small, String text) {
        Point point = new Point(big * 3, small / 2.0);
        if (depth == 0) Thread.yield();
        double below = depth == 0 ? 0 : mixed(depth - 1, big + 1, small + 1, text);
        return below + point.x() + point.y() + text.length();
    }

    static void frames() throws Exception {
        DoubleAdder sum = new DoubleAdder();
        AtomicInteger cleanups = new AtomicInteger();
        join(start(8, index -> {
            Thread self = Thread.currentThread();
            LOCAL.set(index);
            ScopedValue.where(NUMBER, index).run(() -> {
                for (int i = 0; i < 150; i++) {
                    try {
                        sum.add(mixed(i % 5, 1L << 33, i, "ab"));
                        if (i % 50 == 0) throw new IllegalStateException();
                    } catch (IllegalStateException expected) {
                        Thread.yield();
                    } finally {
                        cleanups.incrementAndGet();
                    }
                    if (Thread.currentThread() != self || LOCAL.get() != index || NUMBER.get() != index) throw new AssertionError();
                }
            });
        }));
        System.out.println(sum + " " + cleanups);
        join(start(1, index -> System.out.println(mixed(1000, 1, 1, ""))));
    }

    static int count;

    static void locks() throws Exception {
        Object shared = new Object();
        Task increment = index -> {
            Object own = new Object();
            for (int i = 0; i < 40; i++) {
                synchronized (own) {
                    synchronized (shared) {
                        int before = count;
                        synchronized (shared) {
                            Thread.yield();
                        }
                        count = before + (Thread.holdsLock(own) && Thread.holdsLock(shared) ? 1 : 0);
                    }
                }
                if (Thread.holdsLock(shared)) throw new AssertionError();
            }
        };
        List<Thread> threads = start(20, increment);
        increment.run(0);
        join(threads);
        System.out.println(count);

        // Far more threads block than there are carriers, and another still runs.
        synchronized (shared) {
            threads = start(300, index -> {
                synchronized (shared) {
                    count++;
                }
            });
            for (Thread thread : threads) await(thread, Thread.State.BLOCKED);
            join(start(1, index -> System.out.println("runs, and holds the lock: " + Thread.holdsLock(shared))));
        }
        join(threads);
        System.out.println(count);
    }

    static int turn;

    static void waits() throws Exception {
        Object baton = new Object();
        StringBuilder order = new StringBuilder();
        join(start(10, index -> {
            for (int round = 0; round < 30; round++) {
                synchronized (baton) {
                    synchronized (baton) {
                        while (turn % 10 != index) baton.wait();
                    }
                    if (turn++ < 20) order.append(index);
                    baton.notifyAll();
                }
            }
        }));
        System.out.println(order + " " + turn);

        join(start(1, index -> {
            synchronized (baton) {
                baton.wait(5);
                System.out.println("timed out, and holds the lock: " + Thread.holdsLock(baton));
            }
        }));
        for (boolean interrupts : new boolean[] {true, false}) {
            Thread waiter = start(1, index -> {
                synchronized (baton) {
                    try {
                        baton.wait(interrupts ? 0 : 1_000_000);
                        System.out.println("notified");
                    } catch (InterruptedException expected) {
                        System.out.println("interrupted " + Thread.holdsLock(baton) + " " + Thread.interrupted());
                    }
                }
            }).getFirst();
            await(waiter, interrupts ? Thread.State.WAITING : Thread.State.TIMED_WAITING);
            synchronized (baton) {
                if (interrupts) waiter.interrupt();
                else baton.notify();
                await(waiter, Thread.State.BLOCKED);
            }
            waiter.join();
        }
    }

    static List<String> names(StackTraceElement[] trace) {
        return Arrays.stream(trace).map(StackTraceElement::getMethodName).toList();
    }

    static volatile boolean isSpinning;

    static void traces() throws Exception {
        Thread thread = start(1, index -> {
            LockSupport.park();
            System.out.println(names(new Throwable().getStackTrace()));
            System.out.println(StackWalker.getInstance().walk(frames -> frames.map(StackWalker.StackFrame::getMethodName).toList()).toString());
            isSpinning = true;
            while (isSpinning) {}
        }).getFirst();
        await(thread, Thread.State.WAITING);
        System.out.println(names(thread.getStackTrace()));
        LockSupport.unpark(thread);
        while (!isSpinning) Thread.sleep(1);
        System.out.println(names(thread.getStackTrace()));
        isSpinning = false;
        thread.join();
    }

    static void collections() throws Exception {
        CountDownLatch release = new CountDownLatch(1);
        AtomicInteger intact = new AtomicInteger();
        List<Thread> threads = start(500, index -> {
            int[] own = {index};
            release.await();
            if (own[0] == index) intact.incrementAndGet();
        });
        for (Thread thread : threads) await(thread, Thread.State.WAITING);
        System.gc();
        release.countDown();
        join(threads);
        System.out.println(intact);
    }

    public static void meet(CyclicBarrier barrier) throws Exception {
        barrier.await();
    }

    static class Slow {
        static final int VALUE;

        static {
            LockSupport.parkNanos(1_000_000);
            VALUE = 7;
        }
    }

    static void throughTheRuntime() throws Exception {
        CyclicBarrier barrier = new CyclicBarrier(20);
        Method meet = Unmounting.class.getMethod("meet", CyclicBarrier.class);
        join(start(20, index -> meet.invoke(null, barrier)));
        join(start(1, index -> System.out.println(Slow.VALUE)));
    }

    static void sockets() throws Exception {
        AtomicInteger sum = new AtomicInteger();
        try (ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
            List<Thread> servers = start(10, index -> {
                try (Socket socket = server.accept()) {
                    socket.getOutputStream().write(socket.getInputStream().read() * 2);
                }
            });
            join(start(10, index -> {
                try (Socket socket = new Socket(server.getInetAddress(), server.getLocalPort())) {
                    Thread.sleep(Duration.ofMillis(2));
                    socket.getOutputStream().write(index);
                    sum.addAndGet(socket.getInputStream().read());
                }
            }));
            join(servers);
        }
        System.out.println(sum);
    }

    public static void main(String[] args) throws Exception {
        frames();
        locks();
        waits();
        traces();
        collections();
        throughTheRuntime();
        sockets();
    }
}
