/** Failed checks whose handler does not look at the exception, beside those whose handler does. */
public class IgnoredExceptions {
    static int finished;

    static int divide(int x, int y) {
        return x / y;
    }

    static int choose(int kind, int[] numbers, Object value, Object[] strings) {
        int progress = 1;
        try {
            try {
                progress = 2;
                switch (kind) {
                    case 0: return divide(100, numbers.length - 2);
                    case 1: return numbers[2];
                    case 2: return ((String) value).length();
                    case 3: strings[0] = value; return 3;
                    default: return value.hashCode() & 0;
                }
            } catch (IndexOutOfBoundsException | ArithmeticException ignored) {
                return -progress;
            } catch (ClassCastException used) {
                return used.getClass().getName().length();
            }
        } catch (RuntimeException ignored) {
            return -10 * progress;
        }
    }

    static int throughFinally(Object lock, int y) {
        try {
            synchronized (lock) {
                try {
                    return divide(7, y);
                } finally {
                    finished++;
                }
            }
        } catch (ArithmeticException ignored) {
            return Thread.holdsLock(lock) ? -1000 : -1;
        }
    }

    public static void main(String[] args) {
        Object[] values = {"text", 5, null};
        int[][] arrays = {new int[2], new int[3], null, new int[0]};
        long sum = 0;
        for (int turn = 0; turn < 60_000; turn++) {
            sum = sum * 31 + choose(turn % 5, arrays[turn % 4], values[turn % 3], new String[1]);
            if (turn % 8 < 2) sum += throughFinally(values, turn & 1);
            try {
                sum += turn / (turn % 3);
            } catch (ArithmeticException ignored) {
                sum ^= turn;
            }
        }
        System.out.println(sum + " " + finished);
    }
}
