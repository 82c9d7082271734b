import java.util.function.*;

/** Calls between tiers with many arguments and narrow results, deep recursion, and sites that grow megamorphic. */
public class CallShapes {
    abstract static class Op { abstract long apply(long x); }

    static final Op[] OPS = {
        new Op() { long apply(long x) { return x + 1; } }, new Op() { long apply(long x) { return x * 3; } },
        new Op() { long apply(long x) { return x ^ x >>> 7; } }, new Op() { long apply(long x) { return -x; } },
        new Op() { synchronized long apply(long x) { return x - 9; } }, new Op() { long apply(long x) { return OPS[1].apply(x) + OPS[0].apply(x); } },
        new Op() { long apply(long x) { return x << 1 | 1; } }
    };

    static byte toByte(int x) { return (byte) x; }
    static char toChar(int x) { return (char) x; }
    static short toShort(int x) { return (short) x; }
    static boolean odd(int x) { return x != 0 && even(x - 1); }
    static boolean even(int x) { return x == 0 || odd(x - 1); }
    static int ackermann(int m, int n) { return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1)); }

    /** Passes its arguments on in another order, through more registers than any calling convention has. */
    static double rotate(int depth, int a, long b, int c, long d, int e, long f, int g, long h, float p, double q, float r, double s,
            float t, double u, float v, double w, float x, double y, String m, String n) {
        if (depth == 0) return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + p - q + r * 2 - s * 2 + t * 3 - u * 3 + v * 4 - w * 4 + x * 5 - y * 5 + m.length();
        return rotate(depth - 1, c, d, e, f, g, h, a, b, r, s, t, u, v, w, x, y, p, q, n, m) + a;
    }

    public static void main(String[] args) {
        for (int kinds = 1; kinds <= OPS.length; kinds++) {
            LongUnaryOperator[] viaInterface = new LongUnaryOperator[kinds];
            for (int k = 0; k < kinds; k++) viaInterface[k] = k % 3 == 0 ? OPS[k]::apply : k % 3 == 1 ? Long::reverse : Math::abs;
            long x = 1;
            double sum = 0;
            for (int i = 0; i < 10_000; i++) {
                x = viaInterface[i % kinds].applyAsLong(OPS[i % kinds].apply(x)) + toByte(i * 7) + toChar(-i) + toShort(i << 9) + (odd(i & 7) ? 1 : 0);
                sum += rotate(i % 6, i, x >> 40, -1, 2, -3, 4, -5, 6, 0.5f, 1.5, 2.5f, 3.5, 4.5f, 5.5, 6.5f, 7.5, 8.5f, 9.5, "one", "three");
            }
            System.out.println(x + " " + sum + " " + ackermann(2, kinds * 20));
        }
    }
}
