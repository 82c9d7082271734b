/** The Java side of tier_up.py. */
public class TierUp {
    /** Counts the steps that the Collatz sequences from 1 to limit take to reach 1. */
    public static long collatzSteps(int limit) {
        long steps = 0;
        for (int start = 1; start <= limit; start++) {
            for (long n = start; n != 1; steps++) {
                n = (n & 1) == 0 ? n >> 1 : 3 * n + 1;
            }
        }
        return steps;
    }
}
