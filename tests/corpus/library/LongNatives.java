import java.math.BigInteger;
import java.util.*;
import java.util.function.IntUnaryOperator;
import java.util.zip.*;

/** Natives whose input is long enough to be cut into pieces. */
public class LongNatives {
    static final int N = 140_000;

    static void sort(IntUnaryOperator pattern) {
        int[] ints = new int[N];
        long[] longs = new long[N];
        float[] floats = new float[N];
        double[] doubles = new double[N];
        for (int i = 0; i < N; i++) doubles[i] = floats[i] = longs[i] = ints[i] = pattern.applyAsInt(i);
        doubles[9] = floats[9] = Float.NaN;
        doubles[7] = floats[7] = -0f;
        Arrays.sort(ints, 3, N - 5);
        Arrays.sort(longs);
        Arrays.sort(floats);
        Arrays.sort(doubles);
        System.out.println(Arrays.hashCode(ints) + " " + Arrays.hashCode(longs) + " " + Arrays.hashCode(floats) + " "
                + Arrays.hashCode(doubles));
    }

    static void compress(byte[] input, int level, int room) throws DataFormatException {
        Deflater deflater = new Deflater(level);
        byte[] packed = new byte[2 * input.length];
        int size = 0, half = input.length / 2 + 11;
        deflater.setInput(input, 0, half);
        while (!deflater.needsInput()) size += deflater.deflate(packed, size, Math.min(room, packed.length - size));
        deflater.setLevel(4);
        deflater.setInput(input, half, input.length - half);
        deflater.finish();
        while (!deflater.finished()) size += deflater.deflate(packed, size, Math.min(room, packed.length - size));

        Inflater inflater = new Inflater();
        inflater.setInput(packed, 0, size);
        byte[] output = new byte[input.length + 1];
        int length = inflater.inflate(output);
        CRC32 crc = new CRC32();
        crc.update(packed, 0, size);
        System.out.println(size + " " + crc.getValue() + " " + inflater.finished() + " "
                + Arrays.equals(input, 0, input.length, output, 0, length));
    }

    public static void main(String[] args) throws Exception {
        sort(i -> i * 0x9e3779b9 >> 7);
        sort(i -> i % 3 == 0 ? -i : 5);
        sort(i -> i);

        Random random = new Random(1);
        byte[] text = new byte[1_200_000], word = new byte[3000];
        random.nextBytes(word);
        for (int at = 0; at < text.length; at += 100) System.arraycopy(word, random.nextInt(2900), text, at, 100);
        for (int level : new int[] {0, 1, 9}) compress(text, level, Integer.MAX_VALUE);
        compress(text, 6, 700);
        for (Checksum sum : List.of(new CRC32(), new Adler32())) {
            sum.update(text, 5, text.length - 9);
            System.out.println(sum.getValue());
        }

        BigInteger wide = new BigInteger(2_000_001, random), narrow = new BigInteger(2500, random);
        System.out.println(wide.multiply(narrow).hashCode() + " " + narrow.multiply(wide).bitLength());

        String haystack = "\u0100".repeat(5000) + "b\u0100";
        for (String needle : List.of("\u0100".repeat(900) + "b", "\u0100".repeat(900) + "c", "\u0100".repeat(5000))) {
            System.out.println(haystack.indexOf(needle) + " " + haystack.indexOf(needle, 7));
        }
    }
}
