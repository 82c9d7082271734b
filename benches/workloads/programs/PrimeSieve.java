import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.PrimitiveIterator;

/** A segmented sieve behind an iterator, with a histogram of prime gaps. */
public final class PrimeSieve {
    private static final int SEGMENTS = 100;
    private static final int SPAN = 1 << 15;

    static final class Primes implements PrimitiveIterator.OfInt {
        private final List<Integer> small = new ArrayList<>();
        private final boolean[] composite = new boolean[SPAN];
        private int base;
        private int offset = 2;

        public boolean hasNext() { return true; }

        public int nextInt() {
            while (true) {
                if (offset == SPAN) advance();
                if (composite[offset++]) continue;
                int prime = base + offset - 1;
                if (base == 0) {
                    small.add(prime);
                    strike(prime * prime, prime);
                }
                return prime;
            }
        }

        private void strike(int from, int step) {
            for (int i = from; i < SPAN; i += step) composite[i] = true;
        }

        private void advance() {
            base += SPAN;
            offset = 0;
            Arrays.fill(composite, false);
            for (int p : small) {
                if (p * p > base + SPAN) break;
                strike(Math.floorMod(-base, p), p);
            }
        }
    }

    public static long run() {
        Primes primes = new Primes();
        int[] gaps = new int[400];
        for (int last = 0, p; (p = primes.nextInt()) < SEGMENTS * SPAN; last = p) gaps[p - last]++;
        return Arrays.hashCode(gaps);
    }

    public static void main(String[] a) {
        Harness.measure(a, PrimeSieve::run);
    }
}
