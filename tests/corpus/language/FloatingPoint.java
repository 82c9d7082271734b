/** Float and double arithmetic, comparison and conversion, bit for bit, over zeros, subnormals, infinities and NaN. */
public class FloatingPoint {
    static final double[] VALUES = {
        0.0, -0.0, 1, -1, 2, 0.1, 0.5, -2.5, 16777217, 2147483647.5, -2147483649.0, 9.223372036854775807e18, -1e19, 1e300,
        Float.MIN_VALUE, Float.MAX_VALUE, Double.MIN_VALUE, Double.MAX_VALUE,
        Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.NaN
    };
    static final long[] INTEGERS = {0, -1, 16777217, Integer.MAX_VALUE, (1L << 53) + 1, 0x4000004000000001L, Long.MAX_VALUE, Long.MIN_VALUE};

    static void print(long... results) {
        StringBuilder line = new StringBuilder();
        for (long result : results) line.append(Long.toHexString(result)).append(' ');
        System.out.println(line);
    }

    static long bits(double d) {
        return Double.doubleToLongBits(d);
    }

    static long bits(float f) {
        return Float.floatToIntBits(f) & 0xffffffffL;
    }

    static void binary(double a, double b) {
        int order = (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a == b ? 4 : 0) | (a != b ? 8 : 0) | (a > b ? 16 : 0) | (a >= b ? 32 : 0)
                | (!(a < b) ? 64 : 0) | (!(a >= b) ? 128 : 0);
        print(bits(a + b), bits(a - b), bits(a * b), bits(a / b), bits(a % b), bits(a * b + a), order);
    }

    static void binary(float a, float b) {
        int order = (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a == b ? 4 : 0) | (a != b ? 8 : 0) | (a > b ? 16 : 0) | (a >= b ? 32 : 0)
                | (!(a < b) ? 64 : 0) | (!(a >= b) ? 128 : 0);
        print(bits(a + b), bits(a - b), bits(a * b), bits(a / b), bits(a % b), bits(a * b + a), order);
    }

    static void unary(double d, float f) {
        print(bits(-d), bits(-f), (int) d, (long) d, (int) f, (long) f, (byte) d, (char) f, (short) d, bits((float) d), bits((double) f));
        // Identities of the reals that do not hold here.
        print(bits(d + 0.0), bits(0.0 - d), bits(d * 0.0), bits(d - d), bits(d / d), bits(d / 3), bits(d + 1 + 1), d == d ? 1 : 0);
        print(bits(f + 0f), bits(0f - f), bits(f * 1f), bits(f * 2f), bits(f / 10f), bits(f % 1f), f != f ? 1 : 0);
        System.out.println(d);
        System.out.println(f);
    }

    // These store to each of the first four locals, which have opcodes of their own.
    static float slots(float a, float b, float c, float d) { a += d; b *= a; c -= b; d /= c; return d; }
    static double slots(float a, double b) { b += a; return b; }
    static double slots(double a, double b) { b -= a; return b; }

    public static void main(String[] args) {
        for (double a : VALUES) {
            unary(a, (float) a);
            print(bits(slots((float) a, 2, 3, 4)), bits(slots(1f, a)), bits(slots(1.0, a)));
            for (double b : VALUES) {
                binary(a, b);
                binary((float) a, (float) b);
            }
        }
        for (long n : INTEGERS) print(bits((float) n), bits((double) n), bits((float) (int) n), bits((double) (int) n));
    }
}
