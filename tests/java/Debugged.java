package debugged;

import java.util.function.IntSupplier;

/** What the tests of debug information and listings look at. They find a line by the comment at its end. */
public class Debugged {
    static class Base {
        int kind = 1;
        long serial = 1L << 40;
    }

    static final class Point extends Base {
        int kind = 2;
        int x = 3;
        double weight = 1.5;
        boolean isSeen = true;
        char letter = 'q';
        String label = "origin";
        int[] marks = {7, 8, 9};
    }

    public static Point origin = new Point();
    static Object anything = origin;
    static int calls;

    static int outer(Point point, IntSupplier callback) {
        int doubled = 2 * point.x;
        int result = inlined(callback); // outer
        return result + doubled + point.kind;
    }

    static int inlined(IntSupplier callback) {
        return 1 + apart(callback); // inlined
    }

    static int apart(IntSupplier callback) {
        calls++;
        return callback.getAsInt() + 1; // apart
    }

    static int measure(String text) {
        return text.length(); // measure
    }

    static int first(int[] values) {
        return values[0]; // first
    }

    static int callsFirst(int[] values, Object other) {
        return first(values) + other.hashCode(); // callsFirst
    }

    static double scale(int count, double factor) {
        return count * factor; // scale
    }

    static int wrapped(int value) {
        int[] cell = {value};
        return cell[0] + 1;
    }

    static int choose(int key) {
        switch (key) {
            case 0: return calls;
            case 1: return calls * 3;
            case 2: return calls ^ 5;
            case 3: return calls >> 1;
            case 4: return -calls;
            default: return 9;
        }
    }

    static int sum(int[] values) {
        int sum = 0;
        for (int value : values) {
            sum += value;
        }
        return sum;
    }

    static long spin(int rounds) {
        long hash = 1;
        for (int round = 1; round <= rounds; round++) {
            hash = hash * 31 + hash % round; // spin
        }
        return hash;
    }
}
