import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/** Cells with formulas, cached values and invalidation of their dependants. */
public final class Spreadsheet {
    private static final int EDITS = 150;

    static final class Cell {
        final Set<Cell> readers = new LinkedHashSet<>();
        String formula;
        Double value;

        void invalidate() {
            if (value == null) return;
            value = null;
            readers.forEach(Cell::invalidate);
        }
    }

    private final Map<String, Cell> cells = new HashMap<>();

    void set(String name, String formula) {
        Cell cell = cells.computeIfAbsent(name, key -> new Cell());
        cell.formula = formula;
        cell.invalidate();
    }

    double get(String term, Cell reader) {
        if (!Character.isLetter(term.charAt(0))) return Double.parseDouble(term);
        Cell cell = cells.get(term);
        if (reader != null) cell.readers.add(reader);
        if (cell.value == null) {
            double total = 0;
            for (String product : cell.formula.split("\\+")) {
                double value = 1;
                for (String factor : product.split("\\*")) value *= get(factor, cell);
                total += value;
            }
            cell.value = total;
        }
        return cell.value;
    }

    public static long run() {
        Spreadsheet sheet = new Spreadsheet();
        sheet.set("C0", "100");
        for (int row = 1; row <= 100; row++) {
            sheet.set("A" + row, row + ".5");
            sheet.set("B" + row, "A" + row + "*1.19+2");
            sheet.set("C" + row, "C" + (row - 1) + "*1.01+B" + row);
        }
        long sum = 0;
        for (int i = 0; i < EDITS; i++) {
            sheet.set("A" + (1 + i * 37 % 100), Integer.toString(i));
            sum = sum * 31 + Double.doubleToLongBits(sheet.get("C100", null));
        }
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, Spreadsheet::run);
    }
}
