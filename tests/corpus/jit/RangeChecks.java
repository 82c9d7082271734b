import java.util.Arrays;

/** Loops whose checks could be hoisted throw at the exact iteration, with all earlier stores done, even as indexes overflow. */
public class RangeChecks {
    static final int MAX = Integer.MAX_VALUE, MIN = Integer.MIN_VALUE;

    static void up(int[] a, int from, int to, int x) { for (int i = from; i < to; i++) a[i] += x; }
    static void inclusive(int[] a, int from, int to, int x) { for (int i = from; i <= to; i++) a[i] += x; }
    static void down(int[] a, int from, int to, int x) { for (int i = to - 1; i >= from; i--) a[i] += x; }
    static void offset(int[] a, int from, int to, int x) { for (int i = from; i < to; i++) a[i + x] += i; }
    static void mirrored(int[] a, int from, int to, int x) { for (int i = from; i < to; i++) a[a.length - x - i] += i; }
    static void scaled(int[] a, int from, int to, int x) { for (int i = from; i < to; i++) a[i / 2 * 2 + 1] += a[i * x]; }
    static void strided(int[] a, int from, int to, int x) { for (int i = from; i < a.length; i += x | 1) a[i] += to; }
    static void hugeStride(int[] a, int from, int to, int x) { for (int i = from; i < a.length; i += MAX - 3) a[i] += to; }
    static void notEqual(int[] a, int from, int to, int x) { for (int i = from; i != to; i += 2) a[i] += x; }
    static void guarded(int[] a, int from, int to, int x) { for (int i = from; i < to && i < 99; i++) if (i < x) a[i + 8]++; }
    static void skipping(int[] a, int from, int to, int x) { for (int i = 0; i < a.length; i++) { if (i == to) { i += x; to = -1; } a[i]++; } }
    static void postTest(int[] a, int from, int to, int x) { int i = from; do a[i] += x; while (++i < to); }
    static void masked(int[] a, int from, int to, int x) { a[from & a.length - 1]++; a[to % (a.length + 1)]++; a[Math.abs(x) % 16]++; a[x >>> 28]++; }
    static void adjacent(int[] a, int from, int to, int x) { a[from] = 1; a[from + 2] = 2; a[from + 1] = 3; a[to - 1] = 4; a[x - 1] = 5; }
    static void compared(int[] a, int from, int to, int x) { if (from + 1 < a.length && from >= 0) a[from + 1]++; if (x - to > 0 && x < a.length) a[x]++; }
    static void narrow(int[] a, int from, int to, int x) { for (byte i = (byte) from; i < to; i += x | 1) a[i]++; }
    static void longIndex(int[] a, int from, int to, int x) { for (long i = from; i < to; i++) a[(int) (i + x)]++; }

    static void swapped(int[] a, int from, int to, int x) {
        int[] b = a;
        for (int i = 0; i < a.length; i++) {
            b[i] += x;
            if (i == to + 8) b = new int[4];
        }
    }

    interface Loop { void run(int[] a, int from, int to, int x); }

    public static void main(String[] args) {
        Loop[] loops = {
            RangeChecks::up, RangeChecks::inclusive, RangeChecks::down, RangeChecks::offset, RangeChecks::mirrored, RangeChecks::scaled,
            RangeChecks::strided, RangeChecks::hugeStride, RangeChecks::notEqual, RangeChecks::guarded, RangeChecks::skipping, RangeChecks::postTest,
            RangeChecks::masked, RangeChecks::adjacent, RangeChecks::compared, RangeChecks::narrow, RangeChecks::longIndex, RangeChecks::swapped
        };
        int[][] edges = {
            {0, 16, 1}, {0, 17, 0}, {-1, 5, 1}, {5, 5, 1}, {20, 3, 1}, {14, 18, 2}, {4, MAX, MAX}, {MAX - 1, MAX, 5}, {MAX, MAX, 1},
            {MIN, 2, 1}, {MIN, MIN, MIN}, {2, 9, -3}, {0, 3, MIN}, {0, 8, 1 << 30}, {MAX - 3, MAX, -(MAX - 5)}
        };
        for (Loop loop : loops) {
            for (int e = 0; e < edges.length * 3; e++) {
                int[] edge = edges[e / 3], warm = new int[16];
                for (int i = 0; i < (e == 0 ? 5000 : 40); i++) loop.run(warm, 0, 8, 1);
                int[] a = e % 3 == 0 ? new int[16] : e % 3 == 1 ? new int[0] : null;
                String result = "done";
                try {
                    loop.run(a, edge[0], edge[1], edge[2]);
                } catch (ArrayIndexOutOfBoundsException failure) {
                    result = failure.getMessage();
                } catch (NullPointerException failure) {
                    result = "null";
                }
                System.out.println(result + " " + Arrays.hashCode(a));
            }
        }
    }
}
