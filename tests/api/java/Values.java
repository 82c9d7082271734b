package demo;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.*;

/** Members of every shape, to pass values through. */
public class Values {
    public enum Colour { RED, GREEN }

    public record Point(int x, int y) {}

    public static class Resource implements AutoCloseable {
        public boolean closed;

        @Override public void close() { closed = true; }
    }

    static class Hidden {
        public String inherited() { return "inherited"; }
    }

    public static class Shown extends Hidden {}

    public static final int LIMIT = 7;
    public static String label = "first";
    public static double[] kept;
    public short small;
    public int size = 1;

    public Values() {}
    public Values(short small) { this.small = small; }

    public int size() { return 42; }
    public String in() { return "keyword"; }
    private static int secret(int x) { return x + 1; }

    public static boolean flag(boolean x) { return x; }
    public static byte tiny(byte x) { return x; }
    public static char letter(char x) { return x; }
    public static int whole(int x) { return x; }
    public static long wide(long x) { return x; }
    public static float single(float x) { return x; }
    public static double real(double x) { return x; }
    public static String text(String x) { return x; }
    public static Object any(Object x) { return x; }
    public static Long boxed(Long x) { return x; }
    public static BigInteger big(BigInteger x) { return x.add(BigInteger.ONE); }
    public static String name(Path x) { return x.getFileName().toString(); }
    public static String typeOf(Object x) { return x.getClass().getName(); }
    public static String many(int a, double b, long c, float d, String e, int f, int g, int h, double i) {
        return a + " " + b + " " + c + " " + d + " " + e + " " + f + " " + g + " " + h + " " + i;
    }

    public static String pick(int x) { return "int"; }
    public static String pick(long x) { return "long"; }
    public static String pick(double x) { return "double"; }
    public static String pick(char x) { return "char"; }
    public static String pick(boolean x) { return "boolean"; }
    public static String pick(String x) { return "String"; }
    public static String pick(CharSequence x) { return "CharSequence"; }
    public static String pick(Object x) { return "Object"; }
    public static String pick(byte[] x) { return "byte[]"; }
    public static String pick(List<?> x) { return "List"; }
    public static String pick(Map<?, ?> x) { return "Map"; }
    public static String pick(Object first, Object... rest) { return "Object, " + rest.length + " more"; }
    public static String pick(int first, long second) { return "int, long"; }
    public static String pick(long first, int second) { return "long, int"; }

    public static double sum(double[] values) {
        double total = 0;
        for (double value : values) total += value;
        return total;
    }

    public static int corner(int[][] rows) { return rows[rows.length - 1][rows[0].length - 1]; }
    public static void keep(double[] values) { kept = values; }
    public static void fill(ByteBuffer buffer) { while (buffer.hasRemaining()) buffer.put((byte) 9); }

    public static void fail() {
        throw new IllegalStateException("outer", new java.io.IOException("inner"));
    }
}
