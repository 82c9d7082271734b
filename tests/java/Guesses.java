import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.IntUnaryOperator;

/** Each public method lets the compiler guess while its argument is 0, and breaks the guess at 1. */
public class Guesses {
    static class Cell {
        int value = 7;

        int get() {
            return value;
        }
    }

    static class Doubled extends Cell {
        @Override
        int get() {
            return 2 * value;
        }
    }

    static class Unseen {
        static int answer() {
            return 42;
        }
    }

    static Cell[] cellOrNull = {new Cell(), null};
    static Cell[] cells = {new Cell(), new Doubled()};
    static Object[] things = {"text", 5};
    static String[] texts = new String[1];
    static int[] numbers = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    static IntUnaryOperator[] operators = {x -> x + 1, x -> x * 10};
    static Object lock = new Object();
    static Cell escaped;
    static final MethodHandle SIGN;

    static {
        try {
            SIGN = MethodHandles.lookup().findStatic(Guesses.class, "branch", MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static int nullCheck(int k) {
        try {
            return cellOrNull[k].value;
        } catch (NullPointerException e) {
            return -1;
        }
    }

    public static int bounds(int k) {
        try {
            return numbers[k * 100];
        } catch (ArrayIndexOutOfBoundsException e) {
            return -1;
        }
    }

    public static int division(int k) {
        try {
            return 10 / (1 - k);
        } catch (ArithmeticException e) {
            return -1;
        }
    }

    public static int cast(int k) {
        try {
            return ((String) things[k]).length();
        } catch (ClassCastException e) {
            return -1;
        }
    }

    static Object[] mixed = {1, 1L, "one", '1'};

    public static int castOfMany(int k) {
        try {
            int found = 0;
            for (int i = 2 * k; i < 2 * k + 2; i++) found |= (Number) mixed[i] == null ? 0 : 1;
            return found;
        } catch (ClassCastException e) {
            return -1;
        }
    }

    public static int arrayStore(int k) {
        try {
            ((Object[]) texts)[0] = things[k];
            return 1;
        } catch (ArrayStoreException e) {
            return -1;
        }
    }

    public static int branch(int k) {
        return k == 0 ? 3 : 4;
    }

    public static int choice(int k) {
        switch (k) {
            case 0: return 10;
            case 1: return 11;
            case 2: return 12;
            default: return 13;
        }
    }

    public static int receiver(int k) {
        return cells[k].get();
    }

    public static int lambda(int k) {
        return operators[k].applyAsInt(5);
    }

    public static int handle(int k) throws Throwable {
        return 1 + (int) SIGN.invokeExact(k);
    }

    public static int loopRange(int k) {
        int[] values = numbers;
        int sum = 0;
        try {
            for (int i = 0, end = 12 + k; i < end; i++) {
                sum += values[i];
            }
            return sum;
        } catch (ArrayIndexOutOfBoundsException e) {
            return -sum;
        }
    }

    public static int hoisted(int k) {
        Cell cell = cellOrNull[k];
        int[] values = numbers;
        int sum = 0;
        for (int i = 0, end = 12 - 12 * k; i < end; i++) {
            sum += values[i] * cell.value;
        }
        return sum;
    }

    public static int thrown(int k) {
        try {
            return (int) Math.sqrt(Outside.divide(16, 1 - k));
        } catch (ArithmeticException e) {
            return -1;
        }
    }

    public static int intrinsic(int k) {
        try {
            System.arraycopy(numbers, 12 * k, new int[4], 0, 4);
            return 1;
        } catch (ArrayIndexOutOfBoundsException e) {
            return -1;
        }
    }

    /** The cell has no memory and no real lock when the guess fails. */
    public static int removedLock(int k) {
        Cell cell = new Cell();
        synchronized (cell) {
            cell.value += 1;
            if (k != 0) {
                escaped = cell;
                return Thread.holdsLock(cell) ? escaped.value * 10 : -1;
            }
            return cell.value;
        }
    }

    public static int heldMonitor(int k) {
        int inside = lockedSign(k);
        return Thread.holdsLock(lock) ? -1 : inside;
    }

    private static int lockedSign(int k) {
        synchronized (lock) {
            return k == 0 ? 1 : Thread.holdsLock(lock) ? 2 : -2;
        }
    }

    public static int unresolved(int k) {
        return k == 0 ? 1 : Unseen.answer();
    }
}

/** Never compiled or inlined. */
class Outside {
    static int divide(int x, int y) {
        return x / y;
    }
}
