import java.util.function.*;

/** The methods of Math, Integer, Long, Float and Double that a compiler is likely to replace with instructions. */
public class MathFunctions {
    static final double[] DOUBLES = {
        0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.49999999999999994, 3, 1e-310, 4503599627370497.0, -1e19, 1e308,
        Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.NaN
    };
    static final long[] LONGS = {0, 1, -1, 3, -7, 0x80, 46341, 1L << 31, Integer.MAX_VALUE, 0x0123456789abcdefL, Long.MAX_VALUE, Long.MIN_VALUE};

    static void print(Object... values) {
        StringBuilder line = new StringBuilder();
        for (Object value : values) line.append(value).append(' ');
        System.out.println(line);
    }

    static String exact(LongSupplier operation) {
        try {
            return Long.toString(operation.getAsLong());
        } catch (ArithmeticException e) {
            return e.getMessage();
        }
    }

    public static void main(String[] args) {
        for (double d : DOUBLES) {
            float f = (float) d;
            print(Math.abs(d), Math.abs(f), Math.sqrt(d), Math.floor(d), Math.ceil(d), Math.rint(d), Math.round(d), Math.round(f), Math.signum(d),
                    Math.ulp(d), Math.nextUp(f), Double.isNaN(d), Double.isInfinite(d), Float.isFinite(f), Double.hashCode(d), Float.floatToIntBits(f));
            print(StrictMath.sin(d), StrictMath.cos(d), StrictMath.tan(d), StrictMath.exp(d), StrictMath.log(d), StrictMath.cbrt(d));
            // Math's own may differ from these in the last place.
            print((float) Math.sin(d % 100), (float) Math.exp(d), (float) Math.log(d), (float) Math.log10(d), (float) Math.pow(d, 2), (float) Math.pow(d, 0.5));
            for (double e : DOUBLES) {
                print(Math.min(d, e), Math.max(d, e), Math.min(f, (float) e), Math.max(f, (float) e), Math.copySign(d, e), Double.compare(d, e),
                        Math.fma(d, e, 0.1), Math.fma(f, 0.1f, (float) e), (float) Math.pow(d, e));
            }
        }
        for (long a : LONGS) {
            int i = (int) a;
            print(Math.abs(a), Math.abs(i), Long.bitCount(a), Integer.bitCount(i), Long.numberOfLeadingZeros(a), Integer.numberOfLeadingZeros(i),
                    Long.numberOfTrailingZeros(a), Integer.numberOfTrailingZeros(i), Long.reverse(a), Integer.reverse(i), Long.reverseBytes(a),
                    Integer.reverseBytes(i), Short.reverseBytes((short) a), (int) Character.reverseBytes((char) a), Long.highestOneBit(a), Long.signum(a),
                    Double.longBitsToDouble(a), Float.intBitsToFloat(i), exact(() -> Math.toIntExact(a)), exact(() -> Math.negateExact(i)));
            for (long b : LONGS) {
                int j = (int) b;
                print(Math.min(a, b), Math.max(i, j), Math.multiplyHigh(a, b), Long.rotateLeft(a, j), Integer.rotateRight(i, j), Long.compare(a, b),
                        Long.compareUnsigned(a, b), Integer.compareUnsigned(i, j), exact(() -> Math.addExact(a, b)), exact(() -> Math.subtractExact(i, j)),
                        exact(() -> Math.multiplyExact(a, b)), exact(() -> Math.multiplyExact(i, j)), exact(() -> Math.floorDiv(a, b)),
                        exact(() -> Math.floorMod(i, j)), exact(() -> Long.divideUnsigned(a, b)), exact(() -> Integer.remainderUnsigned(i, j)));
            }
        }
    }
}
