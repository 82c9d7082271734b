/** Fields of every width, hidden and inherited, and the expressions for which javac shuffles the operand stack. */
public class FieldsAndStack {
    static class Base {
        byte b;
        long l;
        boolean z;
        Object o;
        int hidden = 1;
    }

    static class Derived extends Base implements Constants {
        char c;
        double d;
        short s;
        float f;
        volatile long v;
        int i;
        int hidden = 2;
    }

    interface Constants {
        int[] SHARED = {42};
    }

    static byte sb;
    static char sc;
    static short ss;
    static boolean sz;
    static int si;
    static volatile long sl;
    static float sf;
    static double sd;
    static Object so;

    static long twice(long x) {
        return si++ + 2 * x;
    }

    static long step(Derived x, int[] ints, long[] longs, double[] doubles, int k) {
        long sum = x.i++ + (x.i = k) + x.l++ + (x.l += k * 0x100000001L) + ints[k & 1]++ + (ints[1] = k) + longs[k & 1]--;
        sum += (longs[0] = sum) + (long) (doubles[0] += 0.5) + (long) doubles[0]++ + (sl = x.v += sum) + (si = ints[0] ^= k);
        x.b = sb += k;
        x.c = sc -= k * 77;
        x.s = ss += x.c;
        x.z = sz ^= true;
        x.f = sf += 0.25f;
        x.d = sd -= x.f;
        x.o = so = k % 2 == 0 ? null : x;
        twice(sum);
        k = k++ + k++;
        ints[k = 0] = ++k;
        return sum + k + (k = 5) * k + x.b + x.c + x.s;
    }

    static double mixed(int a, long b, float c, double d, byte e, Object f, long g, double h, char i, float j, int k, double l,
            long m, float n, double o, short p, double q, boolean r, double s, Object t) {
        return a + 2 * b + 3 * c + 4 * d + 5 * e + (f == t ? 6 : 0) + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k + 12 * l
                + 13 * m + 14 * n + 15 * o + 16 * p + 17 * q + (r ? 18 : 0) + 19 * s;
    }

    public static void main(String[] args) {
        Derived x = new Derived();
        System.out.println(x.b + " " + x.l + " " + x.z + " " + x.o + " " + (int) x.c + " " + x.d + " " + x.f + " " + so);
        System.out.println(x.hidden + " " + ((Base) x).hidden + " " + Derived.SHARED[0]);
        int[] ints = new int[2];
        long[] longs = new long[2];
        double[] doubles = new double[1];
        for (int k = 0; k < 3000; k++) {
            long result = step(x, ints, longs, doubles, k);
            double sum = mixed(k, result >> 40, x.f, x.d, x.b, x.o, -k, 0.5, x.c, 2, -3, 4, 5, 6, 7, x.s, 8, x.z, 9, x);
            if (k % 100 == 0) System.out.println(result + " " + sum + " " + x.z + " " + x.v + " " + ints[0]);
        }
    }
}
