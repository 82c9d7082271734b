import java.util.Arrays;

/** Creation, loads, stores, cloning and copying of arrays of every type, and each way in which they throw. */
public class ArrayOperations {
    static void attempt(Runnable action) {
        try {
            action.run();
            System.out.println("ok");
        } catch (RuntimeException e) {
            System.out.println(e);
        }
    }

    public static void main(String[] args) {
        int n = 300;
        boolean[] z = new boolean[n];
        byte[] b = new byte[n];
        char[] c = new char[n];
        short[] s = new short[n];
        int[] i = new int[n];
        long[] l = new long[n];
        float[] f = new float[n];
        double[] d = new double[n];
        String[] o = new String[n];
        for (int k = 1; k < n; k++) {
            z[k] = !z[k - 1];
            b[k] += b[k - 1] + k;
            c[k] -= c[k - 1] + k * 999;
            s[k] = (short) (c[k] * b[k]);
            i[k] = i[k - 1] * 31 + s[k];
            l[k] = l[k - 1] * 1_000_003 + i[k];
            f[k] = f[k - 1] / 2 + b[k];
            d[k] = d[k - 1] / 3 + l[k];
            o[k] = k % 3 == 0 ? o[k - 1] : Integer.toString(k);
        }
        Object[] all = {z.clone(), b.clone(), c.clone(), s.clone(), i.clone(), l.clone(), f.clone(), d.clone(), o.clone()};
        for (Object array : all) {
            System.arraycopy(array, 0, array, 3, 200);
            System.arraycopy(array, 50, array, 49, 250);
            System.out.println(array.getClass().getName() + " " + Arrays.deepHashCode(new Object[] {array}));
        }

        System.out.println(Arrays.deepToString(new int[2][3][1]));
        System.out.println(Arrays.deepToString(new long[2][2][]));
        System.out.println(Arrays.deepToString(new String[2][0][5]));
        System.out.println(new double[1][1][1][1][1][2][0].getClass());
        int[][] rows = {{1}, {2, 3}};
        System.out.println(rows.clone()[1] == rows[1]);

        for (int index : new int[] {-1, 0, n - 1, n, Integer.MIN_VALUE, Integer.MAX_VALUE}) {
            attempt(() -> b[index]++);
            attempt(() -> d[index] = 1);
            attempt(() -> o[index] = "x");
            attempt(() -> System.arraycopy(i, index, i, 0, 2));
            attempt(() -> System.arraycopy(o, 0, o, index, 2));
            attempt(() -> System.arraycopy(l, 1, l, 0, index));
        }
        attempt(() -> Arrays.fill(new int[-n], 0));
        attempt(() -> Arrays.fill(new String[-1], null));
        attempt(() -> Arrays.fill(new int[0][-2], null));

        Object[] strings = new String[3];
        attempt(() -> strings[0] = 1);
        attempt(() -> strings[3] = 1);
        attempt(() -> strings[0] = null);
        attempt(() -> ((Object[]) rows)[0] = new long[1]);
        attempt(() -> ((Object[]) new Comparable<?>[1][])[0] = new String[1]);
        attempt(() -> System.arraycopy(new Object[] {"a", 2, "c"}, 0, strings, 0, 3));
        System.out.println(Arrays.toString(strings));
        attempt(() -> System.arraycopy(i, 0, l, 0, 1));
        attempt(() -> System.arraycopy(i, 0, o, 0, 1));
        attempt(() -> System.arraycopy("no array", 0, i, 0, 0));
        attempt(() -> System.arraycopy(i, n, i, n, 0));
    }
}
