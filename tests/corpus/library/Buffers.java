import java.nio.*;

/** Heap and direct buffers in both byte orders, at every alignment, with their views. */
public class Buffers {
    static long exercise(ByteBuffer buffer) {
        long sum = 0;
        for (int i = 0; i < 1500; i++) {
            int at = i * 7 % 100;
            buffer.putLong(at, sum * 31 + i).putShort(at + 9, (short) -i).putFloat(at + 13, i / 3f).putChar(at + 20, (char) (i * 99));
            sum += buffer.getInt(at + 1) + buffer.getShort(at + 7) + buffer.getChar(at + 3) + buffer.get(at) + buffer.getLong(at + 10);
        }
        int[] ints = new int[9];
        buffer.slice(3, 60).order(buffer.order()).asIntBuffer().get(ints);
        buffer.asDoubleBuffer().put(new double[] {1.5, -0.0, 1e100});
        buffer.position(30).put(buffer.slice(1, 50)).flip().position(5).compact().clear();
        return sum + java.util.Arrays.hashCode(ints) + buffer.hashCode();
    }

    static void attempt(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException e) {
            System.out.println(e);
        }
    }

    public static void main(String[] args) {
        for (ByteOrder order : new ByteOrder[] {ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN}) {
            ByteBuffer heap = ByteBuffer.allocate(128).order(order), direct = ByteBuffer.allocateDirect(128).order(order);
            System.out.println(exercise(heap) + " " + exercise(direct) + " " + heap.equals(direct) + " " + heap.put(77, (byte) 1).mismatch(direct));
            for (ByteBuffer buffer : new ByteBuffer[] {heap, direct}) {
                attempt(() -> buffer.getLong(121));
                attempt(() -> buffer.put(-1, (byte) 0));
                attempt(() -> buffer.position(126).getInt());
                attempt(() -> buffer.asReadOnlyBuffer().put((byte) 1));
            }
        }
    }
}
