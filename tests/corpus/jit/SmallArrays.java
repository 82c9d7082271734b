import java.util.Arrays;

/** Copies of a few elements, which overlap in either direction, and matrices of every small shape. */
public class SmallArrays {
    static String copies(int from, int to) {
        byte[] bytes = {1, -2, 3, -4, 5, -6, 7, -8};
        double[] doubles = {1, 2, 3, 4, 5, Double.NaN};
        boolean[] flags = {true, false, true, true, false};
        Object[] objects = {"a", 1, null, 2L, "e"};
        try {
            System.arraycopy(bytes, from, bytes, to, 4);
            System.arraycopy(doubles, from, doubles, to, 3);
            System.arraycopy(flags, from, flags, to, 2);
            System.arraycopy(objects, from, objects, to, 3);
            System.arraycopy(objects, 0, new String[2], 0, to == 2 ? 2 : 0);
        } catch (IndexOutOfBoundsException | ArrayStoreException e) {
            objects[4] = e.getClass();
        }
        return Arrays.deepToString(new Object[] {bytes.clone(), doubles, flags.clone(), Arrays.copyOf(objects, 6)});
    }

    static String matrices(int rows, int columns) {
        try {
            byte[][] bytes = new byte[rows][columns];
            String[][][] texts = new String[2][rows][columns];
            long[][][] partial = new long[rows][columns][];
            for (int i = 0; i < rows * columns; i++) {
                bytes[i / columns][i % columns] = (byte) i;
                texts[i & 1][i / columns][i % columns] = "t";
            }
            return Arrays.deepToString(new Object[] {bytes, texts, partial});
        } catch (NegativeArraySizeException e) {
            return e.getMessage();
        }
    }

    public static void main(String[] args) {
        for (int round = 0; round < 8; round++) {
            int hash = 0, spread = round < 5 ? 2 : 5;
            for (int i = 0; i < 150; i++) {
                int a = i % spread - spread / 5, b = i / spread % spread - spread / 5;
                hash = 31 * hash + copies(a, b).hashCode() + matrices(a, b).hashCode();
            }
            System.out.println(hash);
        }
        System.out.println(matrices(70, 70).hashCode());
    }
}
