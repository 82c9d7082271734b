/** Overflow through plain, locked, reflective and initialising frames, on large and small stacks, and recovery from it. */
public class StackOverflow {
    static final Object LOCK = new Object();
    static int entered, left;

    static int plain(int n) { return plain(n + 1) + 1; }

    static long wide(long a, long b, long c, double d, Object e) { return wide(b, c, a + 1, d / 2, e) * a + b * c + (long) d; }

    static void locked() {
        synchronized (LOCK) {
            entered++;
            try {
                locked();
            } finally {
                left++;
            }
        }
    }

    static void reflective() throws Exception { StackOverflow.class.getDeclaredMethod("reflective").invoke(null); }

    static class Cyclic {
        public int hashCode() { return java.util.Objects.hash(this); }
    }

    static class Initialiser {
        static int value = plain(0);
    }

    static int depth(int n) { return n == 0 ? 0 : depth(n - 1) + 1; }

    static void attempt(String name, java.util.concurrent.Callable<Object> action) {
        try {
            System.out.println(name + " " + action.call());
        } catch (Throwable t) {
            while (t.getCause() != null) t = t.getCause();
            System.out.println(name + " " + t + " " + (t.getStackTrace().length > 20));
        }
    }

    static void all() {
        attempt("plain", () -> plain(0));
        attempt("wide", () -> wide(1, 2, 3, 4, LOCK));
        attempt("library", () -> new Cyclic().hashCode());
        attempt("locked", () -> { locked(); return null; });
        System.out.println((entered == left) + " " + Thread.holdsLock(LOCK) + " " + depth(500));
    }

    public static void main(String[] args) throws Exception {
        all();
        attempt("initialiser", () -> Initialiser.value);
        attempt("reflective", () -> { reflective(); return null; });
        System.out.println(depth(5000));
        Thread small = new Thread(null, StackOverflow::all, "small", 256 << 10);
        small.start();
        small.join();
        Thread large = new Thread(null, () -> System.out.println(depth(200_000)), "large", 128 << 20);
        large.start();
        large.join();
    }
}
