package android.util;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Unlike {@code java.util.Base64}, this ends every line by default, and skips foreign characters when it decodes. */
public class Base64 {
    public static final int DEFAULT = 0;
    public static final int NO_PADDING = 1;
    public static final int NO_WRAP = 2;
    public static final int CRLF = 4;
    public static final int URL_SAFE = 8;
    public static final int NO_CLOSE = 16;

    private static final int LINE = 76;

    private Base64() {}

    public static byte[] encode(byte[] input, int flags) {
        java.util.Base64.Encoder encoder =
                (flags & URL_SAFE) != 0 ? java.util.Base64.getUrlEncoder() : java.util.Base64.getEncoder();
        byte[] text = ((flags & NO_PADDING) != 0 ? encoder.withoutPadding() : encoder).encode(input);
        if ((flags & NO_WRAP) != 0) {
            return text;
        }
        int ending = (flags & CRLF) != 0 ? 2 : 1;
        byte[] lines = new byte[text.length + (text.length + LINE - 1) / LINE * ending];
        for (int from = 0, to = 0; from < text.length; from += LINE) {
            int length = Math.min(LINE, text.length - from);
            System.arraycopy(text, from, lines, to, length);
            to += length + ending;
            lines[to - ending] = '\r';
            lines[to - 1] = '\n';
        }
        return lines;
    }

    public static byte[] encode(byte[] input, int offset, int length, int flags) {
        byte[] part = new byte[length];
        System.arraycopy(input, offset, part, 0, length);
        return encode(part, flags);
    }

    public static String encodeToString(byte[] input, int flags) {
        return new String(encode(input, flags), StandardCharsets.US_ASCII);
    }

    public static String encodeToString(byte[] input, int offset, int length, int flags) {
        return new String(encode(input, offset, length, flags), StandardCharsets.US_ASCII);
    }

    public static byte[] decode(String text, int flags) {
        return decode(text.getBytes(StandardCharsets.UTF_8), flags);
    }

    public static byte[] decode(byte[] input, int flags) {
        return decode(input, 0, input.length, flags);
    }

    public static byte[] decode(byte[] input, int offset, int length, int flags) {
        byte[] output = new byte[(int) (length * 3L / 4)];
        int digits = 0, padding = 0, bits = 0, size = 0;
        for (int i = offset; i < offset + length; i++) {
            int digit = digit(input[i], (flags & URL_SAFE) != 0);
            if (input[i] == '=') {
                padding++;
            } else if (digit >= 0) {
                require(padding == 0);
                bits = bits << 6 | digit;
                if (digits++ % 4 != 0) {
                    output[size++] = (byte) (bits >> (-2 * digits & 6));
                }
            }
        }
        require(digits % 4 != 1 && (padding == 0 || padding == (-digits & 3)));
        return Arrays.copyOf(output, size);
    }

    private static void require(boolean isWellFormed) {
        if (!isWellFormed) {
            throw new IllegalArgumentException("bad base-64");
        }
    }

    private static int digit(byte c, boolean isUrlSafe) {
        if (c >= 'A' && c <= 'Z') {
            return c - 'A';
        } else if (c >= 'a' && c <= 'z') {
            return c - 'a' + 26;
        } else if (c >= '0' && c <= '9') {
            return c - '0' + 52;
        }
        return c == (isUrlSafe ? '-' : '+') ? 62 : c == (isUrlSafe ? '_' : '/') ? 63 : -1;
    }
}
