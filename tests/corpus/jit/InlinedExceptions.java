import java.util.Arrays;

/** Exceptions that cross inlined frames keep their handlers, finally blocks, unlocks, messages and line numbers. */
public class InlinedExceptions {
    static final Object LOCK = new Object();
    static final RuntimeException SHARED = new IllegalStateException("shared");
    static int cleanups;
    static int[] table = {1, 2, 3};

    static int leaf(int kind, Object o) {
        return switch (kind) {
            case 1 -> table[kind + 2];
            case 2 -> 1 / (kind - 2);
            case 3 -> ((String) o).length();
            case 4 -> (kind == 4 ? null : o).hashCode();
            case 5 -> new int[-kind].length;
            case 6 -> throw new UnsupportedOperationException("explicit");
            case 7 -> throw SHARED;
            default -> table[0];
        };
    }

    static synchronized int locking(int kind) {
        synchronized (LOCK) {
            return leaf(kind, LOCK) + 1;
        }
    }

    static int cleaning(int kind) {
        try {
            return locking(kind) * 2;
        } catch (ArithmeticException e) {
            return leaf(kind + 3, null);
        } finally {
            cleanups++;
        }
    }

    static long catching(int kind, boolean report) {
        long before = kind * 1_000_000_007L;
        try {
            before++;
            return before + cleaning(kind);
        } catch (RuntimeException e) {
            if (report) System.out.println(e + " " + Arrays.toString(e.getStackTrace()));
            return Thread.holdsLock(LOCK) || Thread.holdsLock(InlinedExceptions.class) ? 0 : -before;
        }
    }

    public static void main(String[] args) {
        // First each exception is a surprise to the compiled code; then it is routine.
        for (int period : new int[] {Integer.MAX_VALUE, 50}) {
            for (int kind = 1; kind <= 7; kind++) {
                long sum = 0;
                for (int i = 1; i < 10_000; i++) sum += catching(i % period == 0 ? kind : 0, false);
                System.out.println(sum + " " + catching(kind, true) + " " + cleanups);
            }
        }
    }
}
