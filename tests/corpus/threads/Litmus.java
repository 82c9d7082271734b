import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.atomic.*;
import java.util.function.*;

// reaches: osr_entries
/**
 * Litmus tests of the memory model. Two threads take one action each on every cell of a row, and the outcomes that
 * the model forbids are counted. Each pair is a way in which a compiler or a processor might reorder or drop accesses.
 */
public class Litmus {
    static final int CELLS = 4000, ROUNDS = 3;

    static final class Cell {
        int x, y, r1, r2, r3;
        volatile int v, w;
        long wide;
        volatile double real;
        Frozen frozen;
        volatile Cell next;
        final byte[] bytes = new byte[2];
        final AtomicIntegerArray atomics = new AtomicIntegerArray(2);
    }

    record Frozen(int value, int[] values) {}

    static final VarHandle X = handle("x", int.class), Y = handle("y", int.class), WIDE = handle("wide", long.class);

    static VarHandle handle(String name, Class<?> type) {
        try {
            return MethodHandles.lookup().findVarHandle(Cell.class, name, type);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** The threads meet often, so that on two processors they work on the same cells at the same time. */
    static void walk(Cell[] cells, Consumer<Cell> action, AtomicInteger arrivals) {
        for (int i = 0; i < cells.length; i++) {
            if (i % 16 == 0) {
                arrivals.incrementAndGet();
                for (int spins = 0; arrivals.get() < 2 * (i / 16 + 1) && spins < 300; spins++) Thread.onSpinWait();
            }
            action.accept(cells[i]);
        }
    }

    static void test(String name, Consumer<Cell> first, Consumer<Cell> second, Predicate<Cell> forbidden) throws Exception {
        long count = 0;
        for (int round = 0; round < ROUNDS; round++) {
            Cell[] cells = new Cell[CELLS];
            Arrays.setAll(cells, i -> new Cell());
            AtomicInteger arrivals = new AtomicInteger();
            Thread other = new Thread(() -> walk(cells, first, arrivals));
            other.start();
            while (arrivals.get() == 0) Thread.yield();
            walk(cells, second, arrivals);
            other.join();
            for (Cell cell : cells) if (forbidden.test(cell)) count++;
        }
        System.out.println(name + ": " + count);
    }

    static boolean neitherSaw(Cell c) { return c.r1 == 0 && c.r2 == 0; }

    static boolean flagWithoutData(Cell c) { return c.r1 == 1 && c.r2 == 0; }

    /** A wait that compiled code ends only if it reads afresh in each iteration. */
    static void progress(String name, Consumer<Cell> waiter, Consumer<Cell> signal) throws Exception {
        Cell cell = new Cell();
        Thread thread = new Thread(() -> waiter.accept(cell));
        thread.setDaemon(true);
        thread.start();
        Thread.sleep(30);
        signal.accept(cell);
        thread.join(60_000);
        System.out.println(name + (thread.isAlive() ? " never ends" : " ends"));
    }

    public static void main(String[] args) throws Exception {
        test("store buffering, volatile", c -> { c.v = 1; c.r1 = c.w; }, c -> { c.w = 1; c.r2 = c.v; }, Litmus::neitherSaw);
        test("store buffering, fences",
                c -> { X.setOpaque(c, 1); VarHandle.fullFence(); c.r1 = (int) Y.getOpaque(c); },
                c -> { Y.setOpaque(c, 1); VarHandle.fullFence(); c.r2 = (int) X.getOpaque(c); }, Litmus::neitherSaw);
        test("store buffering, elements",
                c -> { c.atomics.set(0, 1); c.r1 = c.atomics.get(1); },
                c -> { c.atomics.set(1, 1); c.r2 = c.atomics.get(0); }, Litmus::neitherSaw);
        test("load buffering", c -> { c.r1 = c.v; c.w = 1; }, c -> { c.r2 = c.w; c.v = 1; }, c -> c.r1 + c.r2 == 2);

        // The reader has read the data before, so an optimiser has a stale value to hand.
        test("message, volatile", c -> { c.x = 1; c.v = 1; }, c -> { c.r3 = c.x; c.r1 = c.v; c.r2 = c.x; }, Litmus::flagWithoutData);
        test("message, release and acquire", c -> { c.x = 1; Y.setRelease(c, 1); },
                c -> { c.r3 = c.x; c.r1 = (int) Y.getAcquire(c); c.r2 = c.x; }, Litmus::flagWithoutData);
        test("message, monitor", c -> { c.x = 1; synchronized (c) { c.y = 1; } },
                c -> { c.r3 = c.x; synchronized (c) { c.r1 = c.y; } c.r2 = c.x; }, Litmus::flagWithoutData);
        test("message, new object", c -> { Cell made = new Cell(); made.x = 1; c.next = made; },
                c -> { Cell seen = c.next; if (seen != null) { c.r1 = 1; c.r2 = seen.x; } }, Litmus::flagWithoutData);
        test("final fields", c -> c.frozen = new Frozen(1, new int[] {1}),
                c -> { Frozen seen = c.frozen; if (seen != null) { c.r1 = 1; c.r2 = seen.value & seen.values[0]; } },
                Litmus::flagWithoutData);

        test("coherence", c -> X.setOpaque(c, 1), c -> { c.r1 = (int) X.getOpaque(c); c.r2 = (int) X.getOpaque(c); }, Litmus::flagWithoutData);
        test("whole values", c -> { WIDE.setOpaque(c, -1L); c.real = Math.PI; },
                c -> { long a = (long) WIDE.getOpaque(c); double b = c.real; c.r1 = (a == 0 || a == -1) && (b == 0 || b == Math.PI) ? 0 : 1; },
                c -> c.r1 == 1);
        test("neighbouring bytes", c -> c.bytes[0] = 1, c -> c.bytes[1] = 1, c -> c.bytes[0] + c.bytes[1] != 2);
        test("one winner", c -> c.r1 = X.compareAndSet(c, 0, 1) ? 1 : 0, c -> c.r2 = (int) X.getAndSet(c, 2) == 0 ? 1 : 0, c -> c.r1 + c.r2 != 1);
        Consumer<Cell> increment = c -> { synchronized (c) { c.x++; } Y.getAndAdd(c, 1); };
        test("no lost update", increment, increment, c -> c.x + c.y != 4);
        test("one hash", c -> { synchronized (c) { c.r1 = c.hashCode(); } }, c -> c.r2 = c.hashCode(), c -> c.r1 != c.r2);

        progress("volatile", c -> { while (c.v == 0) {} }, c -> c.v = 1);
        progress("opaque", c -> { while ((int) X.getOpaque(c) == 0) {} }, c -> X.setOpaque(c, 1));
        progress("monitor", c -> { for (int x = 0; x == 0; ) synchronized (c) { x = c.x; } }, c -> { synchronized (c) { c.x = 1; } });
        progress("interrupt", c -> { waiting = Thread.currentThread(); while (!Thread.interrupted()) {} },
                c -> { while (waiting == null) Thread.yield(); waiting.interrupt(); });
    }

    static volatile Thread waiting;
}
