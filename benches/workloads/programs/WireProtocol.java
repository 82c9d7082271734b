import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** Framed messages are written to a ByteBuffer, checked and read back. */
public final class WireProtocol {
    private static final int BATCHES = 500;

    sealed interface Message {}

    record Quote(int symbol, long price, short size) implements Message {}

    record Notice(String text) implements Message {}

    static short fletcher(ByteBuffer bytes) {
        int low = 0, high = 0;
        while (bytes.hasRemaining()) {
            low = (low + Byte.toUnsignedInt(bytes.get())) % 255;
            high = (high + low) % 255;
        }
        return (short) (high << 8 | low);
    }

    static void write(ByteBuffer out, Message message) {
        int start = out.putShort((short) 0).position();
        if (message instanceof Quote quote) {
            out.put((byte) 'Q').putInt(quote.symbol()).putLong(quote.price()).putShort(quote.size());
        } else if (message instanceof Notice notice) {
            out.put((byte) 'N').put(notice.text().getBytes(StandardCharsets.UTF_8));
        }
        int length = out.position() - start;
        out.putShort(start - 2, (short) length).putShort(fletcher(out.slice(start, length)));
    }

    static Message read(ByteBuffer in) {
        int length = in.getShort();
        ByteBuffer body = in.slice(in.position(), length);
        in.position(in.position() + length);
        if (in.getShort() != fletcher(body.duplicate())) throw new IllegalStateException("damaged frame");
        if (body.get() == 'Q') return new Quote(body.getInt(), body.getLong(), body.getShort());
        return new Notice(StandardCharsets.UTF_8.decode(body).toString());
    }

    public static long run() {
        ByteBuffer wire = ByteBuffer.allocate(8192);
        long sum = 0;
        for (int batch = 0; batch < BATCHES; batch++) {
            wire.clear();
            for (int i = 0; i < 100; i++) {
                if (i % 7 == 0) write(wire, new Notice("halt in Z\u00fcrich " + i));
                else write(wire, new Quote(i, 977L * batch, (short) i));
            }
            for (wire.flip(); wire.hasRemaining(); ) {
                Message message = read(wire);
                sum *= 31;
                sum += (message instanceof Quote q ? q.price() + q.size() : ((Notice) message).text().hashCode());
            }
        }
        return sum;
    }

    public static void main(String[] a) {
        Harness.measure(a, WireProtocol::run);
    }
}
