import java.lang.reflect.Field;
import java.nio.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** The Java side of functions.c, whose path is the argument. */
public class Functions {
    static class Base {
        boolean fieldBoolean;
        static boolean sharedBoolean;
        byte fieldByte;
        static byte sharedByte;
        char fieldChar;
        static char sharedChar;
        short fieldShort;
        static short sharedShort;
        int fieldInt;
        static int sharedInt;
        long fieldLong;
        static long sharedLong;
        float fieldFloat;
        static float sharedFloat;
        double fieldDouble;
        static double sharedDouble;
        Object fieldObject;
        static Object sharedObject;

        boolean getBoolean(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return z; }
        byte getByte(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return b; }
        char getChar(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return c; }
        short getShort(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return s; }
        int getInt(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return i; }
        long getLong(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return j; }
        float getFloat(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return f; }
        double getDouble(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return d; }
        Object getObject(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return o; }
        void getVoid(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { say("base", Arrays.asList(z, b, (int) c, s, i, j, f, d, o, f2, d2, f3, d3, f4, d4, f5, d5)); }

        static boolean staticBoolean(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return z; }
        static byte staticByte(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return b; }
        static char staticChar(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return c; }
        static short staticShort(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return s; }
        static int staticInt(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return i; }
        static long staticLong(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return j; }
        static float staticFloat(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return f; }
        static double staticDouble(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return d; }
        static Object staticObject(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return o; }
        static void staticVoid(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { say("static", Arrays.asList(z, b, (int) c, s, i, j, f, d, o, f2, d2, f3, d3, f4, d4, f5, d5)); }
    }

    static class Derived extends Base {
        final String arguments;

        Derived(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) {
            arguments = Arrays.asList(z, b, (int) c, s, i, j, f, d, o, f2, d2, f3, d3, f4, d4, f5, d5).toString();
        }

        @Override boolean getBoolean(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return !z; }
        @Override byte getByte(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return (byte) -b; }
        @Override char getChar(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return 'c'; }
        @Override short getShort(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return (short) -s; }
        @Override int getInt(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return -i; }
        @Override long getLong(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return -j; }
        @Override float getFloat(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return f5; }
        @Override double getDouble(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return d5; }
        @Override Object getObject(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { return this; }
        @Override void getVoid(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5) { say("derived", o); }
        @Override public String toString() { return "Derived " + arguments; }
    }

    static class Defined {}

    static class Bound {
        static native int which();
        static int notNative() { return 0; }
    }

    static native void classes(byte[] bytes, ClassLoader loader);
    static native void members(Class<?> derived);
    static native void calls(Class<?> base, Class<?> derived, String text);
    static native void fields(Object object);
    static native void strings(String string);
    static native void arrays(String text);
    static native void shift(byte[] from, byte[] to, int count);
    static native void buffers(Buffer direct, Buffer heap);
    static native void references(Object argument);
    static native void exceptions(Throwable given);
    static native void fatal();
    static native void monitors(Object object);
    static native void bind(Class<?> owner, int which);
    static native void threads(Object lock);
    static native void missing(int[] argument);

    static native boolean echoBoolean(boolean value);
    static native byte echoByte(byte value);
    static native char echoChar(char value);
    static native short echoShort(short value);
    static native int echoInt(int value);
    static native long echoLong(long value);
    static native float echoFloat(float value);
    static native double echoDouble(double value);
    static native Object echoObject(Object value);
    static native boolean dirtyBoolean(int bits);
    static native byte dirtyByte(int bits);
    static native int over(int value);
    static native int over(String[] value);
    static native int odd_name\u00e9();
    static native double many(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o, float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5);
    static native int viaC(int value);
    static native int recurse(int depth);
    synchronized native Object locked(Object argument, int number);

    static void say(String text, Object object) {
        if (object instanceof ByteBuffer buffer) object = StandardCharsets.UTF_8.decode(buffer);
        String line = object == null ? text : text + " " + Arrays.deepToString(new Object[] {object});
        line.chars().forEach(unit -> System.out.print(unit > 31 && unit < 127 ? "" + (char) unit : "<" + unit + ">"));
        System.out.println();
    }

    static void attempt(Runnable action) {
        try {
            action.run();
        } catch (Throwable thrown) {
            say("threw", thrown);
        }
    }

    static int divide(int value) {
        return 1000 / echoInt(value);
    }

    static void describeThread() {
        Thread thread = Thread.currentThread();
        say(thread.getName(), Arrays.asList(thread.isDaemon(), thread.getThreadGroup().getName(), thread.getContextClassLoader()));
    }

    void whileLocked(int number) {
        if (!Thread.holdsLock(this)) say("not locked", number);
        if (number % 500 == 499) System.gc();
        if (number % 100 == 99) throw new IllegalStateException();
    }

    static long hot(Functions instance, int n) {
        long sum = (echoBoolean(n % 2 == 0) ? 1 : 0) + echoByte((byte) n) + echoChar((char) -n) + echoShort((short) -n);
        sum += echoInt(-n) + echoLong((long) n << 33) + (long) echoFloat(n * 1.5f) + (long) echoDouble(n * 2.5);
        String young = n % 7 == 0 ? null : "n" + n;
        sum += (echoObject(young) == young ? 1 : 0) + (dirtyBoolean(n << 7) ? 2 : 0) + dirtyByte(n * 31);
        sum += (long) many(true, (byte) n, (char) -n, (short) -n, n, n, n, n, young, 1, 2, 3, 4, 5, 6, 7, n);
        try {
            sum += viaC(n % 90);
            sum += instance.locked(young, n) == young ? 1 : 0;
        } catch (ArithmeticException | IllegalStateException thrown) {
            sum += thrown.getStackTrace()[1].isNativeMethod() && !Thread.holdsLock(instance) ? 7 : 0;
        }
        return sum;
    }

    static int sumOfWhich() {
        int sum = 0;
        for (int i = 0; i < 1000; i++) sum += Bound.which();
        return sum;
    }

    public static void main(String[] args) throws Exception {
        System.load(args[0]);
        if (args.length > 1) fatal();
        classes(Functions.class.getResourceAsStream("Functions$Defined.class").readAllBytes(), new ClassLoader() {});
        members(Derived.class);
        calls(Base.class, Derived.class, "text");
        Base base = new Base();
        fields(base);
        for (Field field : Base.class.getDeclaredFields()) say(field.getName(), field.get(base));
        for (String string : List.of("plain", "a\0\u00e9", "\u20ac\ud83d\ude00\ud800")) strings(string);
        arrays("text");
        for (int length : new int[] {1, 21, 100_000}) {
            byte[] one = new byte[length], other = new byte[length];
            shift(one, one, length - 1);
            shift(one, other, length / 2);
            say("shifted", Arrays.hashCode(one) + " " + Arrays.hashCode(other));
        }
        buffers(ByteBuffer.allocateDirect(12).order(ByteOrder.nativeOrder()).asIntBuffer().put(0, 42), ByteBuffer.allocate(3));
        references(new StringBuilder("moved"));
        attempt(() -> exceptions(new java.io.IOException("checked")));
        Object lock = new Object();
        monitors(lock);
        threads(lock);
        synchronized (lock) {
            say("released by detaching", null);
        }

        attempt(() -> missing(null));
        say("names", List.of(over(0), over(null), odd_name\u00e9()));
        for (int which : new int[] {1, 2, 3, 0}) {
            attempt(() -> {
                bind(Bound.class, which);
                say("which", sumOfWhich());
            });
        }
        long sum = 0;
        for (int n = 0; n < 2000; n++) sum = sum * 31 + hot(new Functions(), n);
        say("hot", sum);
        attempt(() -> recurse(0));
    }
}
