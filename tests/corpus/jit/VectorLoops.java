import java.util.*;

/** Long loops with each operation that vectors have, at every remainder, on the values at which types end. */
public class VectorLoops {
    static final int SIZE = 200;
    static final double[] EDGES = {
        0.0, -0.0, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, 2147483647.0, 2147483648.0,
        -2147483648.0, -2147483649.0, 0.5, -0.5, 1e300, Double.MIN_VALUE, 3e9, -3e9,
    };
    static final Random RANDOM = new Random(5);

    static byte[] b = new byte[SIZE], b2 = new byte[SIZE];
    static short[] s = new short[SIZE], s2 = new short[SIZE];
    static char[] c = new char[SIZE];
    static int[] p = new int[SIZE], q = new int[SIZE];
    static long[] l = new long[SIZE], l2 = new long[SIZE];
    static float[] f = new float[SIZE], f2 = new float[SIZE];
    static double[] x = new double[SIZE], y = new double[SIZE];

    interface Loop { long run(int n); }

    static final Loop[] LOOPS = {
        n -> { for (int i = 0; i < n; i++) b[i] = (byte) (-b[i] + b2[i] ^ n); return 0; },
        n -> { for (int i = 0; i < n; i++) b[i] = (byte) ((b[i] & 255) * 3 + b2[i] >> 2); return 0; },
        n -> { for (int i = 0; i < n; i++) s[i] = (short) (s[i] * s2[i] - c[i] | 5); return 0; },
        n -> { for (int i = 0; i < n; i++) c[i] = (char) (s[i] + c[i] >>> n); return 0; },
        n -> { for (int i = 0; i < n; i++) b[i] = (byte) (x[i] * 3); return 0; },
        n -> { for (int i = 0; i < n; i++) s[i] = (short) (l[i] >>> n); return 0; },
        n -> { for (int i = 0; i < n; i++) p[i] = (byte) q[i] + (char) p[i] + (short) -q[i] + i; return 0; },
        n -> { for (int i = 1; i < n; i++) p[i] = Math.abs(q[i - 1]) + Math.min(q[i], 9) - Math.max(q[i + 1], n); return 0; },
        n -> { for (int i = 0; i < n; i++) p[i] = q[i] << n | q[i] >> n + 7; return 0; },
        n -> { for (int i = 3; i < n; i++) l[i] = -l2[i] + ((long) p[i] << n) + i; return 0; },
        n -> { for (int i = 0; i < n; i++) l[i] = l[i] * l2[i] >> n; return 0; },
        n -> { for (int i = 0; i < n; i++) p[i] = (int) f[i]; return 0; },
        n -> { for (int i = 0; i < n; i++) p[i] = (int) x[i] ^ (int) f[i]; return 0; },
        n -> { for (int i = 0; i < n; i++) f[i] = (float) x[i] + p[i]; return 0; },
        n -> { for (int i = 0; i < n; i++) f[i] = -Math.abs(f[i]) / f2[i] - q[i]; return 0; },
        n -> { for (int i = 0; i < n; i++) x[i] = Math.sqrt(Math.abs(x[i])) * -y[i] + f[i] - s[i]; return 0; },
        n -> { for (int i = 0; i < n; i++) x[i] = Math.min(x[i], y[i]); return 0; },
        n -> { for (int i = 0; i < n; i++) x[i] = Math.max(x[i], y[i]); return 0; },
        n -> { for (int i = 0; i < n; i++) f[i] = Math.max(Math.min(f[i], f2[i]), -0f); return 0; },
        n -> { for (int i = 0; i < n; i++) x[i] = Math.fma(x[i], y[i], 0.1); return 0; },
        n -> { for (int i = 0; i < n; i++) f[i] = Math.fma(f2[i], 3f, f[i]); return 0; },
        n -> { for (int i = 0; i < n; i++) { int v = p[i], w = q[i]; p[i] = v < w ? v + 1 : w; } return 0; },
        n -> { for (int i = 0; i < n; i++) { long v = l[i]; l[i] = (p[i] & 1) == 0 ? v : ~v; } return 0; },
        n -> { for (int i = 0; i < n; i++) p[i] = l[i] < l2[i] ? 4 : 7; return 0; },
        n -> { for (int i = 0; i < n; i++) p[i] = (x[i] < y[i] ? 1 : 0) + (f[i] >= f2[i] ? 2 : 0) + (x[i] == y[i] ? 4 : 0); return 0; },
        n -> { for (int i = 0; i < n; i++) x[i] = n; return 0; },
        n -> { for (int i = 0; i < n; i++) b[i] = (byte) n; return 0; },
        n -> { int count = n; for (int i = 0; i < n; i++) if (p[i] > 0) count++; return count; },
        n -> { long sum = n; for (int i = 0; i < n; i++) { long v = l[i]; if (b[i] < 0) sum += v; } return sum; },
        n -> { int least = n; for (int i = 0; i < n; i++) least = Math.min(least, p[i] ^ s[i]); return least; },
        n -> { long bits = n; for (int i = 0; i < n; i++) bits ^= l[i] + c[i]; return bits; },
        n -> { int i = 0; for (; i < n; i++) { int unused = i * n; } int j = n; while (j > 70) j--; return 1000L * i + j; },
        // The caller's registers are in use around the loop.
        n -> {
            double scale = 0.5, other = 1.5;
            long steps = 1;
            for (int round = 0; round < n % 4 + 1; round++) {
                for (int i = 0; i < n; i++) x[i] = x[i] * scale + y[i] * other;
                scale += 0.25;
                other *= scale;
                steps = steps * 31 + round;
            }
            return steps + Double.doubleToLongBits(scale + other);
        },
    };

    static double real() { return RANDOM.nextInt(3) == 0 ? EDGES[RANDOM.nextInt(EDGES.length)] : RANDOM.nextInt() / 1000.0; }

    static void scramble(int from, int step) {
        for (int i = from; i < SIZE; i += step) {
            l[i] = RANDOM.nextLong();
            l2[i] = i % 5 == 0 ? l[i] : RANDOM.nextLong();
            p[i] = (int) l[i];
            q[i] = i % 7 == 0 ? Integer.MIN_VALUE : (int) (l[i] >> 20);
            s[i] = (short) (c[i] = (char) (l[i] >> 9));
            s2[i] = (short) q[i];
            b[i] = (byte) (l[i] >> 41);
            b2[i] = (byte) l2[i];
            f[i] = (float) (x[i] = real());
            f2[i] = (float) (y[i] = real());
        }
    }

    public static void main(String[] args) {
        for (Loop loop : LOOPS) {
            long hash = 0;
            scramble(0, 1);
            for (int n = 120; n < SIZE + 12; n++) {
                hash = 31 * hash + loop.run(n < SIZE ? n : n - SIZE);
                if (n % 4 == 3) {
                    hash += Arrays.deepHashCode(new Object[] {b, s, c, p, l, f, x});
                    scramble(n % 3, 3);
                }
            }
            System.out.println(hash);
        }
    }
}
