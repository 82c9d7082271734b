import java.util.Arrays;
import java.util.Random;

/** A backtracking solver that fills the most constrained square first. */
public final class Sudoku {
    private static final int PUZZLES = 120;

    static int candidates(int[][] grid, int row, int col) {
        int used = 0;
        for (int i = 0; i < 9; i++) {
            used |= 1 << grid[row][i] | 1 << grid[i][col] | 1 << grid[row / 3 * 3 + i / 3][col / 3 * 3 + i % 3];
        }
        return ~used & 0x3FE;
    }

    static boolean solve(int[][] grid) {
        int best = -1, choices = -1;
        for (int square = 0; square < 81; square++) {
            if (grid[square / 9][square % 9] != 0) continue;
            int mask = candidates(grid, square / 9, square % 9);
            if (Integer.bitCount(mask) < Integer.bitCount(choices)) {
                best = square;
                choices = mask;
            }
        }
        if (best < 0) return true;
        for (; choices != 0; choices &= choices - 1) {
            grid[best / 9][best % 9] = Integer.numberOfTrailingZeros(choices);
            if (solve(grid)) return true;
        }
        grid[best / 9][best % 9] = 0;
        return false;
    }

    public static long run() {
        Random random = new Random(16);
        long sum = 0;
        for (int puzzle = 0; puzzle < PUZZLES; puzzle++) {
            int[][] grid = new int[9][9];
            for (int clue = 0; clue < 34; clue++) {
                int r = random.nextInt(9), c = random.nextInt(9);
                grid[r][c] = (r * 3 + r / 3 + c + puzzle) % 9 + 1;
            }
            if (solve(grid)) sum = sum * 31 + Arrays.deepHashCode(grid);
        }
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, Sudoku::run);
    }
}
