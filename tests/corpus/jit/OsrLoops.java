// reaches: osr_entries
import java.util.*;

/** Entering compiled code in the middle of a loop, with every kind of state live across it. */
public class OsrLoops {
    static final int N = 100_000;

    static String allTypes(byte b, Object kept) {
        int i = 0;
        long l = 1;
        float f = 0;
        double d = 0, untouched = Math.PI;
        int[] array = {1, 2, 3};
        String text = null;
        while (i < N) {
            l = l * 6364136223846793005L + b++;
            f += 0.25f;
            d += array[i++ % 3]++ / 7.0;
            if (i == N - 10) text = "late" + l;
        }
        return b + " " + i + " " + l + " " + f + " " + d + " " + untouched + Arrays.toString(array) + text + kept;
    }

    /** Entry at the innermost header makes the outer loops irreducible. */
    static long nested() {
        long sum = 0;
        for (int i = 0; i < 3; i++) {
            for (int j = i; j < 5; j++) {
                for (int k = 0; k < N / 10; k++) sum += k ^ j * i;
                sum *= 3;
            }
            for (int k = 20; k > 0; k--) sum -= k;
        }
        return sum;
    }

    /** The second loop reuses the first one's slots for other types. */
    static double consecutive() {
        double result = 0;
        {
            Object boxed = 1;
            for (long i = 0; i < N; i++) result += (Integer) boxed;
        }
        {
            long raw = 0x7f00dead0001L;
            for (Object o = new int[1]; raw % N != 0; raw++) result += ((int[]) o)[0]++ & 1;
        }
        return result;
    }

    static synchronized int locked(Object lock) {
        int sum = 0;
        synchronized (lock) {
            for (int i = 0; i < N; i++) sum += i % 3;
            lock.notifyAll();
        }
        return Thread.holdsLock(lock) || !Thread.holdsLock(OsrLoops.class) ? -1 : sum;
    }

    static int throwing(int[] array, Object lock) {
        int i = 0;
        try {
            synchronized (lock) {
                while (true) array[i] = i++;
            }
        } catch (ArrayIndexOutOfBoundsException e) {
            for (int j = 0; j < N; j++) i += array[j] & 1;
            return Thread.holdsLock(lock) ? -1 : i;
        }
    }

    /** The loop runs with the left operand on the operand stack. */
    static long pendingOperand(long left) {
        return left * 3 + switch ((int) left) {
            case 0 -> 0;
            default -> {
                int sum = 0;
                for (int i = 0; i < N; i++) sum += i & 5;
                yield sum;
            }
        };
    }

    static int recursive(int depth) {
        int sum = depth;
        for (int i = 0; i < N / 4; i++) sum += i == N / 8 && depth > 0 ? recursive(depth - 1) : 1;
        return sum;
    }

    public static void main(String[] args) {
        for (int round = 0; round < 2; round++) {
            System.out.println(allTypes((byte) round, List.of(round)));
            System.out.println(nested() + " " + consecutive() + " " + locked(new Object()) + " " + Thread.holdsLock(OsrLoops.class));
            System.out.println(throwing(new int[N], new Object()) + " " + pendingOperand(1L << 40 | 1) + " " + recursive(3));
        }
    }
}
