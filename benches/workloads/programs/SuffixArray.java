import java.util.Arrays;
import java.util.Comparator;
import java.util.Random;

/** A suffix array by prefix doubling, and its longest common prefixes. */
public final class SuffixArray {
    private static final int LENGTH = 8_000;

    static int[] ranks(String text, Integer[] order) {
        int n = text.length();
        int[] rank = text.chars().toArray();
        for (int width = 1; ; width *= 2) {
            int[] old = rank;
            int w = width;
            Comparator<Integer> byPair = (a, b) -> old[a] != old[b]
                    ? old[a] - old[b]
                    : (a + w < n ? old[a + w] : -1) - (b + w < n ? old[b + w] : -1);
            Arrays.sort(order, byPair);
            rank = new int[n];
            for (int i = 1; i < n; i++) {
                rank[order[i]] = rank[order[i - 1]] + (byPair.compare(order[i - 1], order[i]) < 0 ? 1 : 0);
            }
            if (rank[order[n - 1]] == n - 1) return rank;
        }
    }

    public static long run() {
        Random random = new Random(13);
        StringBuilder genome = new StringBuilder();
        while (genome.length() < LENGTH) {
            genome.append("ACGT".charAt(random.nextInt(4)));
        }
        String text = genome.append('$').toString();
        Integer[] order = new Integer[text.length()];
        Arrays.setAll(order, i -> i);
        int[] rank = ranks(text, order);
        long sum = 0;
        for (int i = 0, common = 0; i < LENGTH; i++) {
            int j = order[rank[i] - 1];
            while (text.charAt(i + common) == text.charAt(j + common)) common++;
            sum = sum * 31 + common;
            if (common > 0) common--;
        }
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, SuffixArray::run);
    }
}
