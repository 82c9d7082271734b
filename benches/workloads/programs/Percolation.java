import java.util.BitSet;
import java.util.Random;
import java.util.stream.IntStream;

/** Union-find that opens sites of a grid until its top meets its bottom. */
public final class Percolation {
    private static final int TRIALS = 30;
    private static final int N = 100;

    private final int[] parent = IntStream.range(0, N * N + 2).toArray();
    private final byte[] rank = new byte[N * N + 2];

    int find(int p) {
        while (parent[p] != p) {
            parent[p] = parent[parent[p]];
            p = parent[p];
        }
        return p;
    }

    void union(int p, int q) {
        int a = find(p), b = find(q);
        if (a == b) return;
        if (rank[a] < rank[b]) {
            parent[a] = b;
        } else {
            parent[b] = a;
            if (rank[a] == rank[b]) rank[a]++;
        }
    }

    int trial(Random random) {
        BitSet open = new BitSet();
        int top = N * N, bottom = top + 1;
        while (find(top) != find(bottom)) {
            int site = random.nextInt(N * N);
            open.set(site);
            if (site < N) union(site, top);
            else if (open.get(site - N)) union(site, site - N);
            if (site >= top - N) union(site, bottom);
            else if (open.get(site + N)) union(site, site + N);
            if (site % N > 0 && open.get(site - 1)) union(site, site - 1);
            if (site % N < N - 1 && open.get(site + 1)) union(site, site + 1);
        }
        return open.cardinality();
    }

    public static long run() {
        Random random = new Random(15);
        long sum = 0;
        for (int i = 0; i < TRIALS; i++) sum = sum * 31 + new Percolation().trial(random);
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, Percolation::run);
    }
}
