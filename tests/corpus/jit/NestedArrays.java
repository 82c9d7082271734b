import java.util.Arrays;

/** Arrays of arrays whose outer lengths are constants, and the superclass of every kind of class. */
public class NestedArrays {
    static Object kept;

    static String shapes(int columns) {
        try {
            double[][] square = new double[3][3];
            int[][] wide = new int[2][columns];
            String[][][] texts = new String[2][2][columns];
            long[][][] partial = new long[2][1][];
            kept = new byte[0][columns - 1];
            square[1][columns % 3] = columns;
            wide[1][columns - 1] = 7;
            texts[1][0][0] = "t";
            boolean isShared = square[0] == square[2] || texts[0][1] == texts[1][1];
            return isShared + " " + Arrays.deepHashCode(new Object[] {square, wide, texts, partial}) + texts[0].getClass();
        } catch (NegativeArraySizeException e) {
            return e.getMessage();
        }
    }

    static String superclasses(Class<?> first) {
        StringBuilder names = new StringBuilder();
        for (Class<?> at = first; at != null; at = at.getSuperclass()) names.append(at.getName());
        return names.toString() + Integer.class.getSuperclass() + Runnable.class.getSuperclass();
    }

    public static void main(String[] args) {
        Class<?>[] classes = {
            Object.class, Class.class, String.class, Comparable.class, int.class, void.class, int[].class,
            Number[][].class, Thread.State.class, java.util.Stack.class, java.io.Serializable.class,
        };
        for (int round = 0; round < 8; round++) {
            int hash = 0;
            for (int i = 0; i < 200; i++) {
                hash = 31 * hash + shapes(round < 5 ? 1 + i % 3 : i % 5 - 2).hashCode();
                hash = 31 * hash + superclasses(classes[i % classes.length]).hashCode();
            }
            System.out.println(hash);
        }
        System.out.println(shapes(10_000));
    }
}
