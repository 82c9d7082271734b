import java.math.BigInteger;
import java.nio.*;
import java.nio.charset.*;
import java.util.*;

/** The library's loops that the VM replaces, at every length around their word and vector sizes. */
public class HotLoops {
    static final Random random = new Random(11);
    static long sum;

    static void add(long value) { sum = sum * 1_000_003 + value; }

    static void report(String what) {
        System.out.println(what + " " + sum);
        sum = 0;
    }

    static int[] lengths() {
        int[] lengths = new int[76];
        Arrays.setAll(lengths, i -> i < 70 ? i : 255 + (i - 70) * (i - 70) * 13);
        return lengths;
    }

    static String text(int length, String alphabet) {
        char[] units = new char[length];
        for (int i = 0; i < length; i++) units[i] = alphabet.charAt(random.nextInt(alphabet.length()));
        return new String(units);
    }

    static void arrays(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        int[] ints = random.ints(length).toArray();
        short[] shorts = new short[length];
        char[] chars = new char[length];
        double[] doubles = new double[length];
        for (int i = 0; i < length; i++) {
            chars[i] = (char) (shorts[i] = (short) ints[i]);
            doubles[i] = i % 5 == 0 ? Double.NaN : ints[i];
        }
        add(Arrays.hashCode(bytes) + 3L * Arrays.hashCode(ints) + 5L * Arrays.hashCode(shorts) + 7L * Arrays.hashCode(chars));
        add(Base64.getEncoder().encodeToString(bytes).hashCode() + 3L * Base64.getUrlEncoder().encodeToString(bytes).hashCode());
        add(Base64.getMimeEncoder().encodeToString(bytes).hashCode());
        add(Arrays.mismatch(bytes, bytes.clone()) + 3 * Arrays.mismatch(ints, Arrays.copyOf(ints, length + 1)));
        ByteBuffer direct = ByteBuffer.allocateDirect(length).put(bytes).flip();
        for (int at = 0; at < length; at += 1 + length / 20) {
            byte[] otherBytes = bytes.clone();
            char[] otherChars = chars.clone();
            double[] otherDoubles = doubles.clone();
            otherBytes[at] ^= 0x80;
            otherChars[at] ^= 0x100;
            otherDoubles[at] = Double.longBitsToDouble(0x7ff8_0000_0000_0001L);
            add(Arrays.mismatch(bytes, otherBytes) + 1000L * Arrays.mismatch(bytes, at / 2, length, otherBytes, at / 2, length));
            add(Arrays.compare(chars, otherChars) + 1000L * Arrays.mismatch(doubles, otherDoubles));
            add(direct.mismatch(ByteBuffer.wrap(otherBytes)));
        }
    }

    static void strings(int length, String alphabet) {
        String text = text(length, alphabet);
        add(text.hashCode() + 3L * Arrays.hashCode(text.toCharArray()) + 5L * (text + '\u20ac').hashCode());
        for (int at = 0; at < length; at += 1 + length / 8) {
            for (char odd : "#\u00e9\u0161".toCharArray()) {
                char[] units = text.toCharArray();
                units[at] = odd;
                String other = new String(units), piece = other.substring(at / 2, at + 1);
                add(text.compareTo(other) + 3L * other.compareTo(piece) + (text.equals(other) ? 1 : 0));
                add(other.indexOf(odd) + 1000L * other.indexOf(odd, at + 1) + 7L * other.indexOf(alphabet.charAt(0), at));
                add(other.indexOf(piece) + 1000L * text.indexOf(piece) + 7L * other.indexOf("aba", at));
                add(new StringBuilder(other).append(units, at, length - at).indexOf(piece, at));
                for (Charset charset : List.of(StandardCharsets.UTF_8, StandardCharsets.ISO_8859_1, StandardCharsets.US_ASCII)) {
                    byte[] bytes = other.getBytes(charset);
                    add(new String(bytes, charset).hashCode() + 3L * charset.encode(CharBuffer.wrap(units)).hashCode());
                }
            }
        }
        add(text.indexOf('a', -5) + 3L * text.indexOf('a', Integer.MAX_VALUE) + 5L * text.indexOf(text + "a") + text.indexOf(0x10061));
    }

    /** Long runs of set and clear bits make carries travel. */
    static BigInteger number(int words) {
        BigInteger number = BigInteger.ONE;
        for (int i = 0; i < words; i++) {
            long word = switch (random.nextInt(4)) { case 0 -> 0; case 1 -> random.nextInt() & 0xffffffffL; default -> 0xffffffffL; };
            number = (i == 0 ? BigInteger.valueOf(word | 1L << 31) : number.shiftLeft(32).or(BigInteger.valueOf(word)));
        }
        return number;
    }

    static void numbers(int words) {
        BigInteger x = number(words);
        add(x.pow(2).hashCode());
        for (int other : new int[] {1, 2, 3, 5, 6, 7, words, words + 1}) {
            BigInteger y = number(other), product = x.multiply(y);
            add(product.hashCode() + 3L * Arrays.hashCode(product.add(number(2)).divideAndRemainder(number(other))));
            add(y.modPow(number(2), x.setBit(0)).hashCode());
        }
    }

    /** Counts results that are more than one unit in the last place from StrictMath's. */
    static void math() {
        double[] special = {0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 3, 2.5, Double.NaN, 1 / 0.0, -1 / 0.0, Double.MIN_VALUE, 1e300};
        double[] values = Arrays.copyOf(special, 300);
        for (int i = special.length; i < values.length; i++) values[i] = Math.scalb(random.nextGaussian(), random.nextInt(24) - 12);
        for (double x : values) {
            compare(Math.sin(x), StrictMath.sin(x));
            compare(Math.cos(x), StrictMath.cos(x));
            compare(Math.tan(x), StrictMath.tan(x));
            compare(Math.exp(x), StrictMath.exp(x));
            compare(Math.log(x), StrictMath.log(x));
            for (double y : special) compare(Math.pow(x, y), StrictMath.pow(x, y));
            add(Objects.hash(Math.sqrt(x), Math.floor(x), Math.ceil(x), Math.rint(x), Math.fma(x, x, -x), Math.fma((float) x, 3, 0.1f)));
        }
        for (int exponent = 0; exponent < 34; exponent++) add((long) Math.pow(3, exponent));
    }

    static void compare(double fast, double strict) {
        if (Math.abs(Double.doubleToLongBits(fast) - Double.doubleToLongBits(strict)) > 1) System.out.println(fast + " is not " + strict);
    }

    public static void main(String[] args) {
        for (int length : lengths()) arrays(length);
        report("arrays");
        for (String alphabet : new String[] {"ab", "a\u00ffb", "ab\u0161\u6100"}) {
            for (int length : lengths()) strings(length, alphabet);
            report("strings");
        }
        for (int words = 1; words < 140; words += 1 + words / 8) numbers(words);
        report("numbers");
        math();
        report("math");
    }
}
