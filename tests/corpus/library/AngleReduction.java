import java.math.BigInteger;

/** sin, cos and tan stay within an ulp of StrictMath's at the doubles that are nearest to multiples of pi/2. */
public class AngleReduction {
    static final int BITS = 1200;

    /** atan(1/n), scaled by 2^BITS. */
    static BigInteger arctangent(int n) {
        BigInteger power = BigInteger.ONE.shiftLeft(BITS).divide(BigInteger.valueOf(n)), sum = power;
        for (int k = 3; power.signum() != 0; k += 2) {
            power = power.divide(BigInteger.valueOf(-n * n));
            sum = sum.add(power.divide(BigInteger.valueOf(k)));
        }
        return sum;
    }

    static int checked, wrong;

    static void compare(double fast, double strict) {
        checked++;
        if (!(Math.abs(fast - strict) <= Math.ulp(strict))) wrong++;
    }

    public static void main(String[] args) {
        BigInteger halfPi = arctangent(5).shiftLeft(3).subtract(arctangent(239).shiftLeft(1));
        for (int exponent = -52; exponent < 970; exponent += exponent < 40 ? 1 : 31) {
            // Euclid's algorithm on 2^exponent and pi/2 gives the best multipliers.
            BigInteger a = halfPi, b = BigInteger.ONE.shiftLeft(BITS + exponent).mod(halfPi);
            BigInteger before = BigInteger.ZERO, multiplier = BigInteger.ONE;
            while (multiplier.bitLength() <= 53) {
                double x = Math.scalb(multiplier.doubleValue(), exponent);
                compare(Math.sin(x), StrictMath.sin(x));
                compare(Math.cos(-x), StrictMath.cos(-x));
                compare(Math.tan(x), StrictMath.tan(x));
                BigInteger[] step = a.divideAndRemainder(b);
                BigInteger next = step[0].multiply(multiplier).add(before);
                before = multiplier;
                multiplier = next;
                a = b;
                b = step[1];
            }
        }
        System.out.println(wrong + " of " + checked);
        for (double x : new double[] {0.0, -0.0, Math.PI, Math.PI / 2, Double.NaN, Double.NEGATIVE_INFINITY}) {
            System.out.println(Math.sin(x) + " " + Math.cos(x) + " " + Math.tan(x));
        }
    }
}
