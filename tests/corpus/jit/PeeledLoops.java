import java.util.*;

/** Loops of a few iterations, with exits, exceptions, other steps, and bounds at which an `int` wraps. */
// reaches: deoptimizations
public class PeeledLoops {
    static final int[] STEPS = {3, -1, 4, 1, 5};

    static int around(int[] cells, int x) {
        int sum = 0, turns = 0;
        for (int i = x - 1; i <= x + 1 && turns < 9; i++, turns++) {
            for (int j = 2; j > 0; j--) sum = sum * 3 + cells[i + j & 7];
        }
        return sum + turns;
    }

    static int leaveEarly(int[] cells, int wanted) {
        int found = -1;
        outer:
        for (int i = 0; i < STEPS.length; i++) {
            try {
                if (i == 1) continue;
                for (int j = 0; j < 4; j += 2) if (cells[wanted + STEPS[i] - j] == 2) break outer;
                found += 100 / (wanted - i);
            } catch (ArithmeticException | IndexOutOfBoundsException e) {
                found ^= i;
            }
        }
        return found;
    }

    /** The body moves the variable, so the loop is longer than its test suggests. */
    static int stepBack(int times) {
        int sum = 0;
        for (int i = 0; i < 3; i++) {
            sum = 2 * sum + i;
            if (i == 2 && times-- > 0) i -= 2;
        }
        return sum;
    }

    static long total(long... terms) {
        long sum = 0;
        for (long term : terms) sum = 7 * sum + term;
        return sum;
    }

    public static void main(String[] args) {
        int[] cells = {5, 7, 2, 9, 4, 1, 8, 3, 6, 0};
        int[] far = {Integer.MAX_VALUE, Integer.MAX_VALUE - 1, Integer.MIN_VALUE, Integer.MIN_VALUE + 1};
        for (int round = 0; round < 8; round++) {
            long hash = 0;
            for (int i = 0; i < 300; i++) {
                hash = 31 * hash + around(cells, round < 5 ? i : far[i % 4]) + total(i, hash, round);
                hash = 31 * hash + leaveEarly(cells, round < 4 ? 4 : i % 9) + stepBack(i % 5);
            }
            System.out.println(hash);
        }
    }
}
