// flags: -Xmx64m
import java.util.*;

/** Object graphs stay whole, with their identity hashes and locks, while collections move them. */
public class HeapGraphs {
    static class Node implements Cloneable {
        byte tag;
        Node left;
        long id;
        Node right;
        Object payload;

        Node(long id) { this.id = id; tag = (byte) id; }

        Node copy() {
            try {
                return (Node) clone();
            } catch (CloneNotSupportedException e) {
                throw new AssertionError(e);
            }
        }
    }

    static long digest(Node n, int depth) {
        if (n == null || depth == 0) return 1;
        return n.id * 31 + n.tag + digest(n.left, depth - 1) * 7 + digest(n.right, depth - 1) + (n.payload instanceof long[] a ? a[a.length - 1] : 0);
    }

    /** Each frame holds the only reference to its node while the deepest one collects. */
    static long onStack(int depth) {
        Node mine = new Node(depth);
        if (depth == 0) System.gc();
        synchronized (mine) {
            return (depth == 0 ? 0 : onStack(depth - 1)) * 3 + mine.id + (Thread.holdsLock(mine) ? 1 : 0);
        }
    }

    public static void main(String[] args) {
        Node[] old = new Node[40_000];
        int[] hashes = new int[500];
        Node[] hashed = new Node[hashes.length];
        for (int i = 0; i < hashes.length; i++) hashes[i] = (hashed[i] = new Node(i)).hashCode();
        Node chain = null;
        for (int i = 0; i < 100_000; i++) {
            Node link = new Node(i);
            link.left = chain;
            chain = link;
        }
        System.gc();

        Random random = new Random(1);
        for (int i = 0; i < 100_000; i++) {
            Node young = new Node(i);
            long[] payload = new long[i % 5000 == 0 ? 100_000 : 1 + i % 90];
            payload[payload.length - 1] = i;
            if (i % 16 == 0) young.payload = payload;
            young.left = old[random.nextInt(old.length)];
            switch (i % 4) {
                case 0 -> old[random.nextInt(old.length)] = young;
                case 1 -> hashed[i % hashed.length].right = young.copy();
                case 2 -> System.arraycopy(new Node[] {young, young.left}, 0, old, random.nextInt(old.length - 1), 2);
                default -> { if (young.left != null) young.left.right = young; }
            }
            if (i % 20_000 == 0) System.out.println(Arrays.stream(old.clone()).mapToLong(n -> digest(n, 3)).sum());
        }
        System.out.println(onStack(200));

        int stable = 0;
        long sum = 0;
        for (int i = 0; i < hashes.length; i++) {
            if (System.identityHashCode(hashed[i]) == hashes[i]) stable++;
            sum += digest(hashed[i], 4);
        }
        for (; chain != null; chain = chain.left) sum += chain.id;
        System.out.println(stable + " " + sum + " " + (Arrays.stream(hashes).distinct().count() > 490));
    }
}
