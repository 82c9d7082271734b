// flags: -Xmx24m
import java.lang.ref.SoftReference;
import java.util.*;

/** A full heap throws, clears soft references first, and is usable afterwards. */
public class OutOfMemory {
    static Object[] hoard;

    static void fill(int bytes) {
        try {
            while (true) hoard = new Object[] {hoard, new byte[bytes]};
        } catch (OutOfMemoryError e) {
            hoard = null;
            System.out.println(bytes + " " + e.getMessage());
        }
    }

    static void attempt(java.util.function.Supplier<Object> allocation) {
        try {
            System.out.println(allocation.get().getClass());
        } catch (OutOfMemoryError e) {
            System.out.println(e);
        }
    }

    public static void main(String[] args) {
        System.out.println(Runtime.getRuntime().maxMemory() <= 24 << 20);
        attempt(() -> new byte[100 << 20]);
        attempt(() -> new long[Integer.MAX_VALUE - 8]);
        attempt(() -> new Object[Integer.MAX_VALUE]);
        attempt(() -> new int[100][1 << 20]);
        attempt(() -> new byte[1 << 20]);
        for (int bytes : new int[] {1 << 20, 20_000, 1000}) fill(bytes);

        List<SoftReference<byte[]>> cache = new ArrayList<>();
        for (int i = 0; i < 300; i++) cache.add(new SoftReference<>(new byte[256 << 10]));
        System.out.println(cache.get(0).get() == null);

        long sum = 0;
        for (int i = 0; i < 5000; i++) sum += new int[i].length;
        System.out.println(sum);
    }
}
