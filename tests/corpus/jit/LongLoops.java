// reaches: osr_entries
/** Counted loops that run for several strips, and that end at or near a strip's end or the limits of an int. */
public class LongLoops {
    static long below(int from, int to) {
        long sum = 0;
        for (int i = from; i < to; i++) sum = sum * 31 + i;
        return sum;
    }

    static long upTo(int from, int to) {
        long sum = 0;
        for (int i = from; i <= to; i += 3) sum = sum * 31 + i;
        return sum;
    }

    static long downTo(int from, int to) {
        long sum = 0;
        for (int i = to; i >= from; i -= 2) sum = sum * 31 + i;
        return sum;
    }

    /** These two wrap if the range does. */
    static long until(int from, int to) {
        long sum = 0;
        for (int i = from; i != to; i++) sum = sum * 31 + i;
        return sum;
    }

    static long backUntil(int from, int to) {
        long sum = 0;
        for (int i = to; i != from; i--) sum = sum * 31 + i;
        return sum;
    }

    static int vectorised(int[] values, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += values[i] ^= i;
        return sum;
    }

    /** The store comes before the test, so an iteration cannot start again. */
    static int storeFirst(int[] values, int last) {
        for (int i = 0; ; i++) {
            values[i] += i;
            if (i >= last) return values[last / 2] + values[last];
        }
    }

    static int search(int[] values, int wanted) {
        for (int i = 0; i < values.length; i++) if (values[i] == wanted) return i;
        return -1;
    }

    public static void main(String[] args) {
        int[] values = new int[70_000];
        // Entered in its middle, before it has ever ended.
        System.out.println(below(-200_000, 200_000));
        for (int round = 0; round < 60; round++) {
            long sum = below(0, 100) + upTo(0, 300) + downTo(0, 200) + until(0, 100) + backUntil(0, 100);
            sum += vectorised(values, 100) + storeFirst(values, 100) + search(values, values[99]);
            if (round == 59) System.out.println(sum);
        }
        for (int length : new int[] {0, 1, 8191, 8192, 16_383, 16_384, 16_385, 32_768, 49_152, 65_537}) {
            for (int from : new int[] {-5, Integer.MIN_VALUE + 2, Integer.MAX_VALUE - length - 3}) {
                int to = from + length;
                System.out.println(below(from, to) + " " + upTo(from, to) + " " + downTo(from, to) + " " + below(to, from));
            }
            int from = Integer.MAX_VALUE - length / 2;
            System.out.println(until(from, from + length) + " " + backUntil(from, from + length));
            System.out.println(vectorised(values, length) + " " + storeFirst(values, length));
            values[length] = -7 - length;
            System.out.println(search(values, -7 - length));
        }
    }
}
