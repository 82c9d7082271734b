import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.lang.reflect.Proxy;
import java.util.function.IntUnaryOperator;

/** Methods whose compiled code relies on one kind of fact each. What is called twice gets code of its own too. */
public class Restored {
    static final int LIMIT = Integer.getInteger("limit", 10);
    static final MethodHandle BOUND = MethodHandles.insertArguments(find("add", 2), 0, Integer.getInteger("bound", 7));
    static final MethodHandle SITE = new MutableCallSite(find(System.getProperty("target", "plain"), 1)).dynamicInvoker();

    static Base shape = new Base();
    static IntUnaryOperator operator = n -> n + 3;
    static IntUnaryOperator proxy;
    static IntUnaryOperator plugin;

    static class Base {
        int size() {
            return 1;
        }
    }

    static class Late extends Base {
        int size() {
            return 2;
        }
    }

    static class Table {
        static final int[] VALUES = {4, 5, 6};

        static {
            System.out.println("Table is initialised");
        }
    }

    public static class Plugin implements IntUnaryOperator {
        Object sign;

        public int applyAsInt(int n) {
            if (n < 0) {
                sign = "negative";
            }
            return n - 1;
        }
    }

    static class Loader extends ClassLoader {
        IntUnaryOperator plugin() throws Exception {
            byte[] bytes = getResourceAsStream("Restored$Plugin.class").readAllBytes();
            return (IntUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static MethodHandle find(String name, int parameters) {
        try {
            var type = MethodType.methodType(int.class, java.util.Collections.nCopies(parameters, int.class));
            return MethodHandles.lookup().findStatic(Restored.class, name, type);
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
        }
    }

    static int add(int a, int b) {
        return a + b;
    }

    static int plain(int n) {
        return n * n + 1;
    }

    static int guess(int n) {
        return n < 0 ? -1 : n / 2;
    }

    static int limited(int n) {
        return n % LIMIT;
    }

    static int inlining(int n) {
        return plain(n) + 1;
    }

    static int viaPart(int n) {
        return Part.scale(n) + new Part().offset;
    }

    static int viaBase(int n) {
        return n + shape.size();
    }

    static void useSubclass() throws Exception {
        shape = (Base) Class.forName("Restored$Late").getDeclaredConstructor().newInstance();
    }

    static int viaTable(int n) {
        return Table.VALUES[n % 3];
    }

    static int viaLambda(int n) {
        return operator.applyAsInt(operator.applyAsInt(n));
    }

    static int viaHandle(int n) throws Throwable {
        return (int) BOUND.invokeExact((int) BOUND.invokeExact(n));
    }

    static int viaSite(int n) throws Throwable {
        return (int) SITE.invokeExact(n);
    }

    static int viaConcatenation(int n) {
        return ("<" + n + ">").length();
    }

    static int viaProxy(int n) {
        if (proxy == null) {
            Class<?>[] interfaces = {IntUnaryOperator.class};
            proxy = (IntUnaryOperator) Proxy.newProxyInstance(null, interfaces, (self, method, args) -> (int) args[0] * 4);
        }
        return proxy.applyAsInt(n);
    }

    static int viaPlugin(int n) throws Exception {
        if (plugin == null) {
            plugin = new Loader().plugin();
        }
        return plugin.applyAsInt(plugin.applyAsInt(n));
    }

    /** It verifies only while a `Part` is a `Piece`. */
    static class Cast {
        static String name() {
            Piece piece = new Part();
            return piece.name();
        }
    }

    static class Piece {
        String name() {
            return "piece";
        }
    }

    static long loop(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += i ^ (sum >> 3);
        }
        return sum;
    }

    public static void main(String[] args) {
        int sum = 0;
        for (int i = 0; i < 5000; i++) {
            sum += limited(i);
        }
        System.out.println(sum);
    }
}
