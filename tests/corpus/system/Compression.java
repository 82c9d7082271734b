import java.nio.ByteBuffer;
import java.util.*;
import java.util.zip.*;

/** zlib's streams: the exact bytes at each level, dictionaries, direct buffers and damaged input. */
public class Compression {
    static long crc(ByteBuffer bytes) {
        CRC32 crc = new CRC32();
        crc.update(bytes.duplicate());
        return crc.getValue();
    }

    static ByteBuffer allocate(boolean direct, int size) {
        return direct ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size);
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(1);
        StringBuilder words = new StringBuilder();
        while (words.length() < 40_000) words.append(Integer.toString(random.nextInt(3000), 36)).append(' ');
        byte[] text = words.toString().getBytes(), dictionary = Arrays.copyOf(text, 500);

        for (int level = 0; level <= 9; level++) {
            boolean raw = level % 5 == 4, directText = (level & 1) != 0, directPacked = (level & 2) != 0;
            ByteBuffer packed = allocate(directPacked, 50_000), unpacked = allocate(directText, text.length);
            Deflater deflater = new Deflater(level, raw);
            if (level == 7) deflater.setDictionary(dictionary);
            deflater.setInput(allocate(directText, text.length).put(text).flip().limit(20_000));
            deflater.deflate(packed, Deflater.SYNC_FLUSH);
            if (level == 5) deflater.setStrategy(Deflater.HUFFMAN_ONLY);
            deflater.setInput(text, 20_000, text.length - 20_000);
            deflater.finish();
            while (!deflater.finished()) deflater.deflate(packed);
            System.out.print(level + ": " + packed.flip().limit() + " " + crc(packed) + " " + deflater.getAdler());
            deflater.end();

            Inflater inflater = new Inflater(raw);
            inflater.setInput(packed);
            while (!inflater.finished()) {
                inflater.inflate(unpacked);
                if (inflater.needsDictionary()) inflater.setDictionary(allocate(true, 500).put(dictionary).flip());
            }
            System.out.println(" " + unpacked.flip().equals(ByteBuffer.wrap(text)) + " " + inflater.getBytesRead() + " " + inflater.getRemaining());
            inflater.end();
        }

        for (byte[] damaged : new byte[][] {{1, 2, 3}, {0x78, 1, 7}, {0x78, 1, 1, 1, 0, 0, 0}, {0x78, 1, 1, 1, 0, -2, -1, 65, 0, 0, 0, 0}}) {
            Inflater inflater = new Inflater();
            inflater.setInput(damaged);
            try {
                inflater.inflate(new byte[10]);
            } catch (DataFormatException e) {
                System.out.println(e + " after " + inflater.getBytesWritten());
            }
        }
        Adler32 adler = new Adler32();
        adler.update(-1);
        adler.update(text, 3, 1000);
        adler.update(allocate(true, 500).put(dictionary).position(7));
        System.out.println(adler.getValue());
    }
}
