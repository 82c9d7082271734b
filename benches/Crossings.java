import java.util.function.IntUnaryOperator;

/** Methods that do next to nothing, so that calling them measures the way in and out. */
public class Crossings {
    public static int add(int a, int b) { return a + b; }
    public static String echo(String text) { return text; }
    public static int length(double[] values) { return values.length; }
    public static int rows(double[][] values) { return values.length; }
    public static double[][] same(double[][] values) { return values; }
    public static Object make() { return new Crossings(); }
    public int next(int x) { return x + 1; }

    public static int repeat(IntUnaryOperator function, int count) {
        int x = 0;
        for (int i = 0; i < count; i++) x = function.applyAsInt(x);
        return x;
    }
}
