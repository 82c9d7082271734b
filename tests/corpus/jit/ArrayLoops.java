import java.util.Arrays;

/** Loops that invite unrolling and vectorising, at every remainder, with overlap, narrow types and ordered float sums. */
public class ArrayLoops {
    static void add(int[] to, int[] a, int[] b, int n) { for (int i = 0; i < n; i++) to[i] = a[i] * 3 + (b[i] >> 2); }
    static void shifted(int[] to, int[] from, int shift, int n) { for (int i = 0; i < n; i++) to[i + shift] = from[i] + 1; }
    static void prefix(long[] a, int n) { for (int i = 1; i < n; i++) a[i] += a[i - 1]; }
    static void axpy(double[] y, double[] x, double a, int n) { for (int i = 0; i < n; i++) y[i] += a * x[i]; }
    static void bytes(byte[] a, int n) { for (int i = 0; i < n; i++) a[i] = (byte) ((a[i] >>> 3) + a[i] * 5 ^ i); }
    static void average(short[] a, char[] b, int n) { for (int i = 0; i < n; i++) a[i] = (short) (a[i] + b[i] >> 1); }
    static void fill(char[] a, int from, int n) { for (int i = from; i < n; i++) a[i] = (char) -n; }
    static void convert(int[] to, float[] from, int n) { for (int i = 0; i < n; i++) to[i] ^= (int) (from[i] * 1e6f); }
    static long sum(int[] a, int n) { long s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
    static int hash(byte[] a, int n) { int h = 1; for (int i = 0; i < n; i++) h = h * 31 + (a[i] & 255); return h; }
    static int max(int[] a, int n) { int m = Integer.MIN_VALUE; for (int i = 0; i < n; i++) m = Math.max(m, a[i]); return m; }
    static float floatSum(float[] a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
    static double dot(double[] a, double[] b, int n) { double s = 0; for (int i = 0; i < n; i++) s += a[i] * b[i]; return s; }
    static int find(int[] a, int bits, int n) { int i = 0; while (i < n && (a[i] & 31) != bits) i++; return i; }

    public static void main(String[] args) {
        int size = 80;
        int[] p = new int[size], q = new int[size];
        long[] longs = new long[size];
        double[] x = new double[size], y = new double[size];
        float[] floats = new float[size];
        byte[] bytes = new byte[size];
        short[] shorts = new short[size];
        char[] chars = new char[size];
        for (int i = 0; i < size; i++) {
            longs[i] = p[i] = i * 0x9e3779b9;
            x[i] = floats[i] = (float) p[i] / (1 << i % 31);
        }
        for (int round = 0; round < 3000; round++) {
            int n = round % 71;
            add(q, p, round % 3 == 0 ? q : p, n);
            shifted(p, round < 1500 ? q : p, round % 9, n);
            prefix(longs, n);
            axpy(y, round % 50 == 49 ? y : x, 0.1, n);
            bytes(bytes, n);
            fill(chars, round % 5, n);
            average(shorts, chars, size - n);
            convert(q, floats, n);
            if (round % 37 == 0) {
                System.out.print(Arrays.deepHashCode(new Object[] {p, q, longs, y, bytes, shorts, chars}) + " ");
            }
            long reduced = sum(p, n) + hash(bytes, n) + max(q, n) + find(p, round & 31, n);
            double ordered = floatSum(floats, n) + dot(x, y, n);
            longs[0] += reduced + Double.doubleToLongBits(ordered);
            if (round % 37 == 0) System.out.println(reduced + " " + ordered);
        }
    }
}
