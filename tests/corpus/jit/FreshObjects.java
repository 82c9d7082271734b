import java.lang.ref.*;
import java.util.*;

/** New objects of every size are zero where nothing has written, whatever the memory held; and so are their clones. */
public class FreshObjects {
    static Object kept;

    static class Mixed implements Cloneable {
        Object first, second;
        long wide;
        int whole;
        short half;
        byte small;

        Mixed(int kind, Object other) {
            if (kind % 2 == 0) first = other;
            small = (byte) kind;
            kept = this;
            whole = 100 / (kind % 7 + 1);
        }

        Mixed() { half = -1; second = this; }

        Object copy() throws CloneNotSupportedException { return clone(); }

        int describe() { return Objects.hash(first == null, second == null, wide, whole, half, small); }
    }

    static class Larger extends Mixed { double a, b, c; int describe() { return super.describe() + Objects.hash(a, b, c); } }
    static class Finalized extends Mixed { @SuppressWarnings("deprecation") protected void finalize() { kept = null; } }

    static class Plain {
        Object copy() throws CloneNotSupportedException { return clone(); }
    }

    static class Allowed extends Plain implements Cloneable {}

    /** Fills the memory that later objects will get. */
    static void litter() {
        long[] ones = new long[500];
        Arrays.fill(ones, -1);
        kept = ones;
    }

    static int arrays(int length) {
        byte[] bytes = new byte[length];
        long[] partly = {0, length, 0, 0, 5};
        short[] odd = new short[7];
        odd[5] = (short) length;
        return Arrays.deepHashCode(new Object[] {bytes, new Object[length % 11], partly, odd, new int[77], new char[0]});
    }

    /** The reference goes nowhere, and still comes back. */
    static boolean comesBack(ReferenceQueue<Object> queue, int collections) throws InterruptedException {
        WeakReference<Object> reference = new WeakReference<>(new int[300], queue);
        for (int i = 0; i < collections; i++) System.gc();
        return (collections > 0 ? queue.remove(20_000) : null) == reference;
    }

    public static void main(String[] args) throws Exception {
        Mixed[] originals = {new Mixed(), new Larger(), new Mixed(3, ""), new Finalized()};
        Plain[] plain = {new Allowed(), new Plain()};
        for (int round = 0; round < 8; round++) {
            int hash = 0;
            for (int i = 0; i < 300; i++) {
                litter();
                hash = 31 * hash + new Mixed(i, originals).describe() + new Larger().describe() + arrays(i * i % 300);
                Mixed original = originals[i % (round < 5 ? 3 : 4)];
                synchronized (original) {
                    Mixed copy = (Mixed) original.copy();
                    hash += copy.describe() + (Thread.holdsLock(copy) || copy.getClass() != original.getClass() ? 1 : 0);
                }
                try {
                    kept = plain[round < 6 ? 0 : i % 2].copy();
                } catch (CloneNotSupportedException e) {
                    hash += e.getStackTrace()[0].getMethodName().hashCode();
                }
            }
            for (int i = 0; i < 300; i++) hash += comesBack(new ReferenceQueue<>(), i % 100 == 60 ? 1 : 0) ? 1 : 0;
            System.out.println(hash);
        }
    }
}
