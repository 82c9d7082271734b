import java.lang.invoke.*;
import java.nio.ByteOrder;

/** What all generated programs share, so that it is compiled once for a batch: the checksum, and the loops' inputs. */
public class Common {
    /** Room for twice the largest tame counter, and an offset. */
    static final int SIZE = 176;
    static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(int[].class);
    static final VarHandle VIEW = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

    static long checksum;
    static int phase, tick;
    static int[] intA = new int[SIZE], intB = new int[SIZE];
    static long[] longA = new long[SIZE], longB = new long[SIZE];
    static double[] doubleA = new double[SIZE], doubleB = new double[SIZE];
    static float[] floatA = new float[SIZE], floatB = new float[SIZE];
    static byte[] byteA = new byte[SIZE], byteB = new byte[SIZE];
    static short[] shortA = new short[SIZE], shortB = new short[SIZE];
    static char[] charA = new char[SIZE], charB = new char[SIZE];

    /** State that loops read and write in each iteration, through references that sometimes alias. */
    static class Cursor {
        static int total;
        int at; byte small; double mean; Cursor other = this;
        int step(int x) { return at += x & 3; }
        synchronized void reset() { at = small; total /= 2; }
    }

    static class Backward extends Cursor {
        int step(int x) { return other.at -= x & 1; }
    }

    static Cursor[] cursors;

    static Cursor cursor(int salt) { return phase > 2 && (tick + salt) % 17 == 0 ? null : cursors[tick * salt / 3 % 3]; }
    static void note(Cursor c) { if (c != null) { note(c.at); note(c.small); note(c.mean); note(c.other == c); note(Cursor.total); } }

    /** Forgets the program before. */
    static void begin() {
        phase = tick = Cursor.total = 0;
        cursors = new Cursor[] {new Cursor(), new Backward(), new Cursor()};
        refreshLoopArrays();
        checksum = 0;
    }

    static void note(long x) { checksum = (checksum ^ x) * 0x100000001b3L + (checksum >>> 29); }
    static void note(double x) { note(Double.doubleToLongBits(x)); }
    static void note(boolean x) { note(x ? 1 : 2); }
    static void note(String x) { note(x.hashCode()); }
    static void note(int[] a) { if (a != null) for (int i = tick & 3; i < a.length; i += 4) note(a[i]); }
    static void note(long[] a) { if (a != null) for (int i = tick & 3; i < a.length; i += 4) note(a[i]); }
    static void note(double[] a) { if (a != null) for (int i = tick & 3; i < a.length; i += 4) note(a[i]); }
    static void note(float[] a) { if (a != null) for (int i = tick & 3; i < a.length; i += 4) note(a[i]); }
    static void note(byte[] a) { if (a != null) for (int i = tick & 3; i < a.length; i += 4) note(a[i]); }
    static void note(short[] a) { if (a != null) for (int i = tick & 3; i < a.length; i += 4) note(a[i]); }
    static void note(char[] a) { if (a != null) for (int i = tick & 3; i < a.length; i += 4) note(a[i]); }

    /** Generated methods are those with names of two characters. */
    static void note(Throwable x) {
        note(x.getClass().getName());
        if (x instanceof ArrayIndexOutOfBoundsException) note("" + x.getMessage());
        if (tick % 32 != 3) return;
        for (var at : x.getStackTrace()) if (at.getMethodName().length() == 2) note(at.getMethodName());
    }

    static String clip(String s) { return s.length() > 12 ? s.substring(s.length() - 6) : s; }

    static int from() { return phase < 2 || tick % 7 > 0 ? 4 + tick % 9 : tick - 20; }
    static int to() { return phase < 2 || tick % 5 > 0 ? 77 - tick % 13 : tick; }
    static int offset() { return phase < 3 || tick % 11 > 0 ? tick % 3 : tick % 2 * Integer.MAX_VALUE - 9; }
    static int factor() { return phase < 3 || tick % 13 > 0 ? tick * 0x9e3779b9 >> tick | 1 : 0; }

    static void refreshLoopArrays() {
        for (int i = 0; i < SIZE; i++) {
            note(intA[i] + 3 * intB[i] + 5 * longA[i] + 7 * longB[i] + 11 * byteA[i] + 13 * byteB[i]);
            note(shortA[i] + 3 * shortB[i] + 5 * charA[i] + 7 * charB[i]);
            note(doubleA[i]); note(doubleB[i]); note(floatA[i]); note(floatB[i]);
            int a = (tick + i) * 0x9e3779b9 >> i;
            long b = a * 77L + i;
            doubleA[i] = floatA[i] = longA[i] = intA[i] = a;
            doubleB[i] = floatB[i] = longB[i] = b;
            intB[i] = (int) b;
            byteA[i] = (byte) a; shortA[i] = (short) a; charA[i] = (char) a;
            byteB[i] = (byte) b; shortB[i] = (short) b; charB[i] = (char) b;
        }
    }

    /** Runs the named programs. */
    public static void main(String[] names) throws Exception {
        for (String name : names) Class.forName(name).getMethod("main", String[].class).invoke(null, (Object) names);
    }
}
