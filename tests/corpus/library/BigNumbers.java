import java.math.*;
import java.util.Random;

/** BigInteger at the sizes where it changes algorithm, and BigDecimal. */
public class BigNumbers {
    public static void main(String[] args) {
        Random random = new Random(5);
        for (int bits : new int[] {1, 31, 32, 33, 64, 65, 255, 512, 700, 2048, 2600, 8200}) {
            BigInteger a = new BigInteger(bits, random).setBit(0), b = BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE);
            BigInteger product = a.multiply(b.negate());
            System.out.println(bits + " " + product.hashCode() + " " + a.pow(2).hashCode() + " " + b.multiply(b).hashCode() + " " + product.divide(a).negate().equals(b)
                    + " " + product.shiftRight(37).hashCode() + " " + product.shiftLeft(5).bitCount() + " " + product.toString().hashCode()
                    + " " + a.modPow(BigInteger.valueOf(65537), b).hashCode() + " " + product.doubleValue());
        }
        System.out.println(BigInteger.ONE.shiftLeft(89).subtract(BigInteger.ONE).isProbablePrime(10) + " " + new BigInteger("1" + "0".repeat(40)).sqrt());
        MathContext digits = new MathContext(40);
        BigDecimal e = BigDecimal.ZERO, term = BigDecimal.ONE;
        for (int i = 1; i < 40; i++) {
            e = e.add(term, digits);
            term = term.divide(BigDecimal.valueOf(i), digits);
        }
        System.out.println(e + " " + new BigDecimal(0.1) + " " + new BigDecimal("2.665").setScale(2, RoundingMode.HALF_EVEN));
        try {
            BigDecimal.ONE.divide(new BigDecimal(3));
        } catch (ArithmeticException failure) {
            System.out.println(failure.getMessage());
        }
    }
}
