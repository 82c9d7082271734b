import java.util.Arrays;

/** Loads and stores that may be removed or moved only if two references differ, and they do not always. */
public class Aliasing {
    static class Cell {
        int value;
        byte narrow;
        Cell next = this;
    }

    static class SubCell extends Cell {}

    static class Initialiser {
        static { global += 1000; }
        static int zero;
    }

    static int global;
    static Runnable callback = () -> {};

    static int fields(Cell a, SubCell b) { a.value = 1; b.value = 2; return a.value * 10 + b.value; }
    static int elements(int[] a, int[] b, int i, int j) { int old = a[i]; b[j] = old + 5; return a[i] - old; }
    static Object covariant(Object[] a, String[] b) { a[0] = "first"; b[0] = "second"; return a[0]; }
    static int narrowing(Cell a, char[] c, int x) { a.narrow = (byte) x; c[0] = (char) x; return a.narrow + c[0]; }
    static int acrossCall() { int before = global; callback.run(); return global - before; }
    static int acrossInitialiser(boolean touch) { int before = global; return (touch ? Initialiser.zero : 0) + global - before; }
    static int acrossCopy(int[] a, int[] b) { int before = a[1]; System.arraycopy(b, 0, b, 1, 1); return a[1] - before; }
    static int published(Cell a) { Cell fresh = new Cell(); a.next = fresh; fresh.value = 3; a.next.next.value = 4; return fresh.value; }

    static int invariant(Cell read, Cell written, int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) {
            sum += read.value;
            written.value = sum & 15 | 1;
        }
        return sum;
    }

    static int rows(int[][] m, int n) {
        int sum = 0;
        for (int i = 0; i < 4; i++) {
            sum += m[0][i];
            if (i == n) m[0] = new int[] {9, 9, 9, 9};
        }
        return sum;
    }

    static void deadStore(Cell a, int[] b) { a.value = 7; b[0] = 0; a.value = 8; }

    static String all(boolean same, int x) {
        SubCell b = new SubCell();
        Cell a = same ? b : new Cell();
        int[] q = {x, 2}, p = same ? q : new int[2];
        String[] s = new String[1];
        int[] results = {
            fields(a, b), elements(p, q, 1, 1), covariant(same ? s : new Object[1], s).hashCode(), narrowing(a, new char[1], -x), acrossCall(),
            acrossInitialiser(same), acrossCopy(p, q), published(a), invariant(a, b, 5), invariant(null, null, 0), rows(new int[1][4], same ? 1 : 9), 0
        };
        try {
            deadStore(a, same ? null : p);
        } catch (NullPointerException e) {
            a.value *= 100;
        }
        results[11] = a.value;
        return x % 5000 == 0 ? Arrays.toString(results) : null;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 30_000; i++) {
            if (i == 15_000) callback = () -> global++;
            String line = all(i >= 15_000 && i % 2 == 0, i);
            if (line != null) System.out.println(line);
        }
    }
}
