import java.util.Arrays;
import java.util.SplittableRandom;

/** A cellular automaton of growing and burning trees on a grid of enums. */
public final class ForestFire {
    private static final int YEARS = 80;
    private static final int SIDE = 100;

    enum Cell { EMPTY, TREE, FIRE }

    static boolean nearFire(Cell[][] land, int row, int column) {
        for (int r = row - 1; r <= row + 1; r++) {
            for (int c = column - 1; c <= column + 1; c++) {
                if (r >= 0 && c >= 0 && r < SIDE && c < SIDE && land[r][c] == Cell.FIRE) return true;
            }
        }
        return false;
    }

    static Cell[][] step(Cell[][] land, SplittableRandom random) {
        Cell[][] next = new Cell[SIDE][SIDE];
        for (int r = 0; r < SIDE; r++) {
            for (int c = 0; c < SIDE; c++) {
                next[r][c] = switch (land[r][c]) {
                    case EMPTY -> random.nextInt(30) == 0 ? Cell.TREE : Cell.EMPTY;
                    case TREE -> nearFire(land, r, c) || random.nextInt(9000) == 0 ? Cell.FIRE : Cell.TREE;
                    case FIRE -> Cell.EMPTY;
                };
            }
        }
        return next;
    }

    public static long run() {
        SplittableRandom random = new SplittableRandom(3);
        Cell[][] land = new Cell[SIDE][SIDE];
        for (Cell[] row : land) Arrays.fill(row, Cell.EMPTY);
        long sum = 0;
        for (int year = 0; year < YEARS; year++) {
            land = step(land, random);
            for (Cell cell : land[year % SIDE]) {
                sum = sum * 31 + cell.ordinal();
            }
        }
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, ForestFire::run);
    }
}
