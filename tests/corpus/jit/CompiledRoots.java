// flags: -Xmx64m
/** References that only compiled frames hold, in registers, spills and loop-carried values, across collections. */
public class CompiledRoots {
    static class Cell {
        final int id;
        Cell next;
        Cell(int id) { this.id = id; }
    }

    static final Cell CONSTANT = new Cell(-1);
    static Object garbage;

    static int churn(int i) {
        garbage = new byte[200 + i % 400];
        if (i % 9973 == 0) System.gc();
        return i & 1;
    }

    static int pressure(int i) {
        Cell a = new Cell(i), b = new Cell(i + 1), c = new Cell(i + 2), d = new Cell(i + 3), e = new Cell(i + 4), f = new Cell(i + 5);
        Cell g = new Cell(i + 6), h = new Cell(i + 7), j = new Cell(i + 8), k = new Cell(i + 9), l = new Cell(i + 10), m = new Cell(i + 11);
        garbage = new Object[] {a, b, c, d, e, f, g, h, j, k, l, m};
        for (int turn = 0; turn < 2; turn++) {
            Cell first = a;
            a = b; b = c; c = d; d = e; e = f; f = g; g = h; h = j; j = k; k = l; l = m; m = first;
            a.next = churn(i + turn) == 0 ? CONSTANT : m;
        }
        return many(a, b, c, d, e, f, g, h, j, k, l, m);
    }

    static int many(Cell a, Cell b, Cell c, Cell d, Cell e, Cell f, Cell g, Cell h, Cell j, Cell k, Cell l, Cell m) {
        return churn(a.id) + a.next.id + b.id * 2 + c.id * 3 + d.id * 5 + e.id - f.id + g.id * 7 + h.id + j.id * 11 - k.id + l.id + m.id;
    }

    /** An element's address is a tempting thing to keep across the call. */
    static long derived(int i) {
        long[] array = new long[4];
        garbage = array;
        for (int k = 0; k < array.length; k++) array[k] += churn(i + k) + array[3 - k] + i;
        return array[3];
    }

    static int handler(int i) {
        Cell kept = new Cell(i);
        garbage = kept;
        try {
            return 10 / (churn(i) + i % 50);
        } catch (ArithmeticException e) {
            return churn(i) + kept.id;
        }
    }

    public static void main(String[] args) {
        Cell[] old = new Cell[64];
        long sum = 0;
        for (int i = 1; i <= 30_000; i++) {
            Cell fresh = new Cell(i);
            churn(i);
            fresh.next = CONSTANT.next = new Cell(i * 3);
            old[i & 63] = fresh;
            sum += pressure(i) + derived(i) + handler(i) + CONSTANT.next.id + (i > 64 ? old[i + 1 & 63].next.id : 0);
            if (i % 3000 == 0) System.out.println(sum);
        }
    }
}
