import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Lloyd's clustering of points in six dimensions. */
public final class KMeans {
    private static final int POINTS = 10_000;
    private static final int DIMENSIONS = 6;

    static double distance(double[] a, double[] b) {
        double sum = 0;
        for (int i = 0; i < a.length; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
        return sum;
    }

    static int nearest(double[] point, double[][] centres) {
        int best = 0;
        double least = Double.POSITIVE_INFINITY;
        for (int i = 0; i < centres.length; i++) {
            double d = distance(point, centres[i]);
            if (d < least) {
                least = d;
                best = i;
            }
        }
        return best;
    }

    static double[] mean(List<double[]> points) {
        double[] mean = new double[DIMENSIONS];
        for (double[] point : points) {
            for (int i = 0; i < DIMENSIONS; i++) mean[i] += point[i] / points.size();
        }
        return mean;
    }

    public static long run() {
        Random random = new Random(22);
        List<double[]> points = Stream.generate(() -> random.doubles(DIMENSIONS).toArray()).limit(POINTS).toList();
        double[][] centres = points.subList(0, 12).toArray(double[][]::new);
        for (int pass = 0; pass < 12; pass++) {
            points.stream()
                    .collect(Collectors.groupingBy(point -> nearest(point, centres)))
                    .forEach((index, members) -> centres[index] = mean(members));
        }
        return Arrays.deepHashCode(centres);
    }

    public static void main(String[] a) {
        Harness.measure(a, KMeans::run);
    }
}
