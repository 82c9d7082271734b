import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.SplittableRandom;

/** Huffman coding of skewed bytes into a bit set, and back. */
public final class HuffmanCodec {
    private static final int BYTES = 100_000;

    record Node(int weight, int symbol, Node zero, Node one) {
        void assign(String prefix, String[] codes) {
            if (zero == null) {
                codes[symbol] = prefix;
            } else {
                zero.assign(prefix + '0', codes);
                one.assign(prefix + '1', codes);
            }
        }
    }

    static Node tree(byte[] data) {
        int[] counts = new int[256];
        for (byte b : data) counts[b & 0xFF]++;
        var queue = new PriorityQueue<>(Comparator.comparingInt(Node::weight).thenComparingInt(Node::symbol));
        for (int s = 0; s < 256; s++) queue.add(new Node(counts[s], s, null, null));
        while (queue.size() > 1) {
            Node a = queue.poll(), b = queue.poll();
            queue.add(new Node(a.weight + b.weight, a.symbol, a, b));
        }
        return queue.poll();
    }

    public static long run() {
        var random = new SplittableRandom(19);
        var data = new byte[BYTES];
        for (int i = 0; i < BYTES; i++) data[i] = (byte) random.nextInt(1 + random.nextInt(60));
        Node root = tree(data);
        var codes = new String[256];
        root.assign("", codes);
        var bits = new BitSet();
        int length = 0;
        for (byte b : data) {
            for (char bit : codes[b & 0xFF].toCharArray()) bits.set(length++, bit == '1');
        }
        var out = new ByteArrayOutputStream();
        for (int at = 0; at < length; ) {
            Node node = root;
            while (node.zero != null) node = bits.get(at++) ? node.one : node.zero;
            out.write(node.symbol);
        }
        return 31L * Arrays.hashCode(out.toByteArray()) + length;
    }

    public static void main(String[] a) {
        Harness.measure(a, HuffmanCodec::run);
    }
}
