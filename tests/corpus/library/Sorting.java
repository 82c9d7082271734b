import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;

/** Primitive arrays of many lengths and shapes, sorted whole, in part and in parallel. */
public class Sorting {
    static final double[] ODD = {Double.NaN, -0.0, 0.0, Double.NEGATIVE_INFINITY, Double.MIN_VALUE, -Double.MAX_VALUE};

    static long element(String shape, int i, int length, Random random) {
        return switch (shape) {
            case "random" -> random.nextLong();
            case "few" -> random.nextInt(5) - 2;
            case "runs" -> i % (length / 3 + 1) - 50;
            default -> -i;
        };
    }

    public static void main(String[] args) {
        Random random = new Random(1);
        for (String shape : new String[] {"random", "few", "runs", "falling"}) {
            for (int length : new int[] {0, 1, 2, 33, 700, 9000}) {
                long[] longs = IntStream.range(0, length).mapToLong(i -> element(shape, i, length, random)).toArray();
                int[] ints = new int[length];
                float[] floats = new float[length];
                double[] doubles = new double[length];
                for (int i = 0; i < length; i++) {
                    ints[i] = (int) longs[i];
                    doubles[i] = i % 101 == 7 ? ODD[i % ODD.length] : longs[i] / 3.0;
                    floats[i] = (float) doubles[i];
                }
                Arrays.sort(ints, length / 4, length / 2);
                Arrays.sort(doubles, length / 4, length / 2);
                int parts = Arrays.hashCode(ints) + Arrays.hashCode(doubles);
                Arrays.parallelSort(ints);
                Arrays.sort(longs);
                Arrays.sort(floats);
                Arrays.parallelSort(doubles);
                System.out.println(shape + " " + length + " " + parts + " " + Arrays.hashCode(ints) + " "
                        + Arrays.hashCode(longs) + " " + Arrays.hashCode(floats) + " " + Arrays.hashCode(doubles));
            }
        }
    }
}
