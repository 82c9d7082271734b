import java.lang.invoke.MethodHandles;
import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;
import java.util.stream.*;

/** Work that checks its own answers, for many threads at once. Each job throws if the VM has got one wrong. */
public class Soak {
    static void check(boolean holds, String what) {
        if (!holds) throw new AssertionError(what);
    }

    /** Python hooks, traces, compiles and deoptimizes this while it runs, inlined or not. */
    public static int price(int x) { return x * 7 + 1; }

    /** A chain whose every node knows the sum of those behind it. */
    static final class Node {
        final Node next;
        final long sum;
        final int[] payload;

        Node(Node next, int value) {
            this.next = next;
            this.payload = new int[1 + value % 24];
            this.sum = (next == null ? 0 : next.sum) + (payload[payload.length - 1] = value);
        }
    }

    /** Old, and written by every thread. */
    static final Node[] SHARED = new Node[4096];

    public static void chains(Random random) {
        for (int i = 0; i < 2000; i++) {
            Node head = null;
            for (int n = random.nextInt(12); n >= 0; n--) head = new Node(head, random.nextInt(1000));
            SHARED[random.nextInt(SHARED.length)] = head;
            Node other = SHARED[random.nextInt(SHARED.length)];
            long sum = 0;
            for (Node at = other; at != null; at = at.next) sum += at.payload[at.payload.length - 1];
            check(other == null || sum == other.sum, "a chain's sum");
        }
        long[] large = new long[5000 + random.nextInt(50_000)];
        check(LongStream.of(large).sum() == 0, "a new array");
    }

    record Point(int x, Integer y) {
        Point plus(Point other) { return new Point(x + other.x, y + other.y); }
    }

    /** A long loop over objects that do not escape, so that deoptimization has to rebuild them. */
    public static void prices(Random random) {
        int count = 100 + random.nextInt(3000);
        Point total = new Point(0, 0);
        for (int i = 0; i < count; i++) {
            Point step = new Point(i % 64 == 0 ? price(i) - 7 * i : 1, 300);
            synchronized (step) { total = total.plus(step); }
        }
        check(total.equals(new Point(count, 300 * count)), "a total");
    }

    static int descend(int depth, String[] trail) {
        String mark = "d" + depth;
        try {
            return depth == 0 ? trail[0].length() : descend(depth - 1, trail) + 1;
        } finally {
            check(mark.equals("d" + depth), "a local");
        }
    }

    public static void exceptions(Random random) {
        for (int i = 0; i < 60; i++) {
            int depth = random.nextInt(40), kind = random.nextInt(8);
            try {
                int result = descend(depth, kind == 0 ? null : kind == 1 ? new String[0] : new String[] {"ab"});
                check(kind > 1 && result == depth + 2, "a result");
            } catch (NullPointerException | IndexOutOfBoundsException e) {
                check(kind == (e instanceof NullPointerException ? 0 : 1), "an exception's class");
                check(e.getStackTrace()[depth].getMethodName().equals("descend"), "a stack trace");
            }
        }
    }

    public abstract static class Base {
        public int apply(int x) { return x + 1; }
    }

    static final class Builtin extends Base {}

    /** Each copy overrides a method that had one implementation, until it is unloaded. */
    public static class Plugin extends Base {
        static final int[] TABLE = IntStream.range(0, 512).toArray();
        public int apply(int x) { return TABLE[x & 511] + 2; }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static int drive(Base base, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += base.apply(i & 511) - (i & 511);
        return sum;
    }

    public static void plugins(Random random) throws Exception {
        check(drive(new Builtin(), 5000) == 5000, "the built-in class");
        if (random.nextInt(4) > 0) return;
        try (var in = Soak.class.getResourceAsStream("Soak$Plugin.class")) {
            byte[] bytes = in.readAllBytes();
            Class<?> copy = random.nextBoolean()
                    ? new Loader().define(bytes)
                    : MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
            check(drive((Base) copy.getConstructor().newInstance(), 5000) == 10_000, "a plugin");
        }
    }

    /** New threads contend for monitors, hash them, and take turns by wait and notify. */
    public static void monitors(Random random) throws Exception {
        int[] turn = {0}, count = {0};
        int hash = random.nextBoolean() ? count.hashCode() : 0;
        List<FutureTask<?>> tasks = IntStream.range(0, 3).<FutureTask<?>>mapToObj(me -> new FutureTask<>(() -> {
            for (int round = 0; round < 3; round++) {
                for (int i = 0; i < 300; i++) synchronized (count) { count[0] += new int[1 + i % 2].length; }
                synchronized (turn) {
                    while (turn[0] % 3 != me) turn.wait();
                    turn[0]++;
                    turn.notifyAll();
                }
            }
            return null;
        })).toList();
        for (Runnable task : tasks) new Thread(task).start();
        for (Future<?> task : tasks) task.get();
        check(count[0] == 9 * 450 && turn[0] == 9 && (hash == 0 || hash == count.hashCode()), "a count");
    }

    static final ConcurrentMap<Integer, Reference<String>> CACHE = new ConcurrentHashMap<>();

    public static void references(Random random) {
        for (int i = 0; i < 300; i++) {
            int key = random.nextInt(2000);
            String text = ("key" + key).intern();
            Reference<String> old = CACHE.put(key, i % 9 == 0 ? new SoftReference<>(text) : new WeakReference<>(text));
            check(old == null || old.refersTo(text) || old.refersTo(null), "an interned string");
        }
        check(java.nio.ByteBuffer.allocateDirect(4096).putInt(8, 5).getLong(8) == 5L << 32, "a direct buffer");
    }

    public static volatile IntUnaryOperator callback = x -> -x;

    public static void callbacks(Random random) {
        List<Integer> numbers = random.ints(20, 0, 99).boxed().toList();
        check(numbers.stream().mapToInt(x -> x + callback.applyAsInt(x)).allMatch(x -> x == 0), "a callback");
    }

    /** The jobs that take no lock that another thread may hold, and so can run in a forked child or be cut short. */
    public static void alone(long seed) {
        chains(new Random(seed));
        prices(new Random(seed));
    }

    public static void job(long seed) throws Exception {
        Random random = new Random(seed);
        switch (random.nextInt(7)) {
            case 0 -> chains(random);
            case 1 -> prices(random);
            case 2 -> exceptions(random);
            case 3 -> plugins(random);
            case 4 -> monitors(random);
            case 5 -> references(random);
            default -> callbacks(random);
        }
    }

    public static volatile boolean stopping;

    /** Runs jobs on a thread of Java's own until told to stop. Gives how many it ran. */
    public static Future<Long> start(long seed) {
        FutureTask<Long> task = new FutureTask<>(() -> {
            long done = 0;
            for (Random random = new Random(seed); !stopping; done++) job(random.nextLong());
            return done;
        });
        new Thread(task).start();
        return task;
    }
}
