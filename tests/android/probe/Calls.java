/** Calls whose constants the tests look for, as class files and as DEX. */
public class Calls {
    static final String FIELD = "in a field";
    static Object leaked;

    static void sink(Object value) {}

    static void sink(boolean z, byte b, char c, short s, int i, long j, float f, double d) {}

    static void touch(int[] array) {}

    static int line() { return new Throwable().getStackTrace()[1].getLineNumber(); }

    static int atLine15() {
        return line();
    }

    static void primitives() { sink(true, (byte) -1, '\ud800', (short) -300, -5, 1L << 40, 1.5f, -0.25); }

    static void folded(boolean flag) {
        int key = 0x1234;
        key = (key ^ -77) >>> 3;
        long wide = key;
        sink(flag, (byte) key, (char) key, (short) (key * 7), -key % 9, wide << 35, 0, 0);
    }

    static void text() { sink("lone \udc00, \033[2J and \n"); }

    static void nothing() { sink(null); }

    static void bytes() { sink(new byte[] {1, -2, 3, 0, 5, 6, 7, 8}); }

    static void longs() { sink(new long[] {-1, 1L << 40, 3}); }

    static void nested() { sink(new Object[] {"a", null, new char[] {'x', 'y'}}); }

    static void sameOnBothPaths(boolean flag) {
        int[] array = {1, 2};
        if (flag) leaked = "other";
        sink(array);
    }

    static void inHandler() {
        int[] array = {4};
        try {
            touch(null);
        } catch (RuntimeException e) {
            sink(array);
        }
    }

    static void unknownParameter(String given) { sink(given); }

    static void unknownByPath(boolean flag) { sink(flag ? "a" : "b"); }

    static void unknownElement(int given) { sink(new int[] {1, given}); }

    static void unknownIndex(int given) {
        int[] array = {1, 2};
        array[given] = 3;
        sink(array);
    }

    static void unknownAfterCall() {
        int[] array = {1, 2};
        touch(array);
        sink(array);
    }

    static void unknownAfterThrowingCall() {
        int[] array = {1, 2};
        try {
            touch(array);
        } catch (RuntimeException e) {
            sink(array);
        }
    }

    static void unknownByAlias(boolean flag, int[] other) {
        int[] array = {1, 2};
        (flag ? array : other)[0] = 9;
        sink(array);
    }

    static void unknownInside() {
        int[] inner = {1};
        leaked = new Object[] {inner};
        sink(inner);
    }

    static void unknownInLoop() {
        int[] array = {1};
        while (leaked == null) {
            sink(array);
            array[0] = 2;
        }
    }

    static class Base {
        private final String prefix;

        Base(String prefix) { this.prefix = prefix; }

        Base(int count, int times) { this("x".repeat(count * times)); }

        String name(int number) { return prefix + number; }
    }

    static class Heir extends Base {
        Heir() { super("heir "); }
    }

    static class Rebel extends Base {
        Rebel() { super(""); }

        @Override
        String name(int number) { return "rebel"; }
    }

    static String inherited(Heir heir, Rebel rebel) { return heir.name(1) + rebel.name(2); }

    static String loud() {
        System.out.print("\033[2J");
        return "\033]0;title\007";
    }

    static int read(String path) throws java.io.IOException {
        return java.nio.file.Files.readAllBytes(java.nio.file.Path.of(path)).length;
    }

    static double mixed(long count, double share, String unit) { return count * share + new String(unit).length(); }
}
