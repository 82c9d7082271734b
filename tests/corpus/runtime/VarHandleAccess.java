import java.lang.invoke.*;
import java.nio.*;
import java.util.Arrays;

/** Variable handles on fields, array elements and byte views, in their access modes. */
public class VarHandleAccess {
    byte b = 1, neighbour = 2;
    short s;
    int i;
    long l;
    double d;
    String text = "a";
    final int fixed = 1;
    static boolean flag;

    static VarHandle field(String name, Class<?> type) {
        try {
            return MethodHandles.lookup().findVarHandle(VarHandleAccess.class, name, type);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static final VarHandle B = field("b", byte.class), S = field("s", short.class), I = field("i", int.class),
            L = field("l", long.class), D = field("d", double.class), TEXT = field("text", String.class);
    static final VarHandle OBJECTS = MethodHandles.arrayElementVarHandle(Object[].class);
    static final VarHandle BIG_LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

    static void attempt(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException e) {
            System.out.println(e.getClass());
        }
    }

    public static void main(String[] args) throws Exception {
        VarHandleAccess x = new VarHandleAccess();
        System.out.println(B.compareAndSet(x, (byte) 1, (byte) -1) + " " + B.compareAndSet(x, (byte) 1, (byte) 5) + " " + x.b + " " + x.neighbour);
        System.out.println(S.getAndAdd(x, (short) -3) + " " + S.getAndBitwiseXor(x, (short) 0xff) + " " + S.getAcquire(x));
        System.out.println(I.compareAndExchange(x, 0, 7) + " " + I.compareAndExchange(x, 0, 8) + " " + I.getAndSet(x, 9) + " " + (long) I.getOpaque(x));
        D.setRelease(x, -0.0);
        System.out.println(D.compareAndSet(x, 0.0, 1.0) + " " + D.getAndAdd(x, 2.5) + " " + x.d);
        System.out.println(TEXT.compareAndSet(x, new String("a"), "b") + " " + TEXT.compareAndSet(x, "a", "c") + " " + x.text);
        VarHandle shared = MethodHandles.lookup().findStaticVarHandle(VarHandleAccess.class, "flag", boolean.class);
        System.out.println(shared.getAndBitwiseOr(true) + " " + flag);

        byte[] bytes = new byte[11];
        Object[] strings = new String[4];
        for (int k = 0; k < 5000; k++) {
            L.getAndAdd(x, (long) k << 20);
            while (!I.weakCompareAndSet(x, x.i, x.i * 3 + 1)) Thread.onSpinWait();
            BIG_LONGS.set(bytes, k % 4, (long) BIG_LONGS.get(bytes, 3) * 31 + k);
            OBJECTS.setVolatile(strings, k & 3, Integer.toString(k));
            VarHandle.fullFence();
        }
        System.out.println(x.l + " " + x.i + " " + Arrays.toString(bytes) + Arrays.toString(strings));

        ByteBuffer direct = ByteBuffer.allocateDirect(16);
        VarHandle ints = MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
        System.out.println(ints.getAndAdd(direct, 4, 258) + " " + direct.getInt(4));
        attempt(() -> ints.getVolatile(direct, 1));
        attempt(() -> BIG_LONGS.get(bytes, 4));
        attempt(() -> OBJECTS.set(strings, 0, 1));
        attempt(() -> OBJECTS.get(strings, 4));
        attempt(() -> I.get((VarHandleAccess) null));
        attempt(() -> I.set(x, "text"));
        attempt(() -> I.get("text"));
        attempt(() -> TEXT.getAndAdd(x, "x"));
        attempt(() -> field("fixed", int.class).set(x, 2));
    }
}
