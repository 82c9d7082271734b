import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntUnaryOperator;

/** Small methods whose hotness, profiles and code the tests can predict. */
public class Subject {
    public static int add(int a, int b) {
        return a + b;
    }

    public static int other(int a) {
        return a * 3;
    }

    public static int caller(int a) {
        return add(a, 1);
    }

    public static int loop(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) {
            sum += i;
        }
        return sum;
    }

    public static int twoLoops(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) {
            sum += i;
        }
        for (int i = 0; i < n; i++) {
            sum -= i - 1;
        }
        return sum;
    }

    /** Runs a loop at each level of a recursion that ends in a stack overflow. */
    public static int loopAtEveryDepth(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) {
            sum += i;
        }
        try {
            return loopAtEveryDepth(n) + 1;
        } catch (StackOverflowError error) {
            return sum;
        }
    }

    public static int sign(int a) {
        return a < 0 ? -1 : 1;
    }

    public static int signOf(int a) {
        return sign(a);
    }

    public static int pick(int key) {
        switch (key) {
            case 1:
                return 10;
            case 5:
                return 50;
            default:
                return 0;
        }
    }

    public static class Initialised {
        public static int sum;

        static {
            for (int i = 0; i < 1000; i++) {
                sum += i;
            }
        }
    }

    public interface Shape {
        int sides();
    }

    record S0(int sides) implements Shape {}

    record S1(int sides) implements Shape {}

    record S2(int sides) implements Shape {}

    record S3(int sides) implements Shape {}

    record S4(int sides) implements Shape {}

    record S5(int sides) implements Shape {}

    private static final Shape[] SHAPES = {new S0(0), new S1(1), new S2(2), new S3(3), new S4(4), new S5(5)};

    public static int sides(int shape) {
        return SHAPES[shape].sides();
    }

    public static int sidesOnThreads(int threads, int calls) throws InterruptedException {
        return (int) onThreads(threads, thread -> {
            int sum = 0;
            for (int i = 0; i < calls; i++) {
                sum += sides((i + thread) % 4);
            }
            return sum;
        });
    }

    public static Object shape(int shape) {
        return shape < 0 ? null : SHAPES[shape];
    }

    static Object second(Object first, int unused, Object second, Object third) {
        return second;
    }

    public static Object pass(Object first, Object second) {
        return second(first, 0, second, first);
    }

    public static boolean check(Object value) {
        Object[] box = {value};
        return box[0] instanceof S1 && (Shape) value != null;
    }

    static Object escaped;

    public static void effects(int[] read, int[] written, Object kept) {
        written[0] = read[0];
        escaped = kept;
    }

    public static class Base {
        int value() {
            return 1;
        }
    }

    static class Late extends Base {
        @Override
        int value() {
            return 2;
        }
    }

    private static Base base = new Base();

    public static int baseValue() {
        return base.value();
    }

    public static void loadLate() throws ReflectiveOperationException {
        base = (Base) Class.forName("Subject$Late").getDeclaredConstructor().newInstance();
    }

    private static final Semaphore ARRIVED = new Semaphore(0);
    private static final Semaphore RELEASED = new Semaphore(0);
    private static Thread waiter;
    private static int result;

    static void pause() {
        ARRIVED.release();
        RELEASED.acquireUninterruptibly();
    }

    static int waitInside(int a) {
        pause();
        return a + baseValue();
    }

    /** Returns when another thread is inside waitInside. */
    public static void startWaiter() {
        waiter = new Thread(() -> result = waitInside(40));
        waiter.start();
        ARRIVED.acquireUninterruptibly();
    }

    public static int finishWaiter() throws InterruptedException {
        RELEASED.release();
        waiter.join();
        return result;
    }

    public static class Plugin implements IntUnaryOperator {
        private static final int[] TABLE = {7};

        @Override
        public int applyAsInt(int a) {
            return a + TABLE[0];
        }
    }

    /** Has a Plugin class of its own. */
    static class Loader extends ClassLoader {
        private static final byte[] BYTES;

        static {
            try (InputStream in = Subject.class.getResourceAsStream("Subject$Plugin.class")) {
                BYTES = in.readAllBytes();
            } catch (IOException error) {
                throw new AssertionError(error);
            }
        }

        IntUnaryOperator plugin() {
            try {
                Class<?> plugin = defineClass("Subject$Plugin", BYTES, 0, BYTES.length);
                return (IntUnaryOperator) plugin.getConstructor().newInstance();
            } catch (ReflectiveOperationException error) {
                throw new AssertionError(error);
            }
        }
    }

    private static IntUnaryOperator plugin;

    public static void loadPlugin() {
        plugin = new Loader().plugin();
    }

    public static void dropPlugin() {
        plugin = null;
    }

    public static int callPlugin(int a) {
        return plugin.applyAsInt(a);
    }

    static int repeat(IntUnaryOperator operator, int calls) {
        int value = 0;
        for (int i = 0; i < calls; i++) {
            value = operator.applyAsInt(value);
        }
        return value;
    }

    /** Loads and drops that many plugins, and returns 7 for each call of one. */
    public static int churn(int loaders, int calls) {
        int sum = 0;
        for (int i = 0; i < loaders; i++) {
            sum += repeat(new Loader().plugin(), calls);
        }
        return sum;
    }

    /** With an argument, it never ends. */
    public static void main(String[] arguments) {
        loop(100_000);
        System.out.println("ready");
        while (arguments.length > 0) {
            result += loop(100_000);
        }
    }

    private static long onThreads(int count, IntUnaryOperator work) throws InterruptedException {
        AtomicLong sum = new AtomicLong();
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            int index = i;
            threads[i] = new Thread(() -> sum.addAndGet(work.applyAsInt(index)));
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        return sum.get();
    }
}
