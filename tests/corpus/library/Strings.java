import java.nio.charset.*;
import java.util.*;

/** String operations in both encodings, at the lengths and positions where vectorised versions change their path. */
public class Strings {
    static String make(int length, int position, char odd) {
        char[] chars = new char[length];
        for (int i = 0; i < length; i++) chars[i] = i == position ? odd : (char) ('a' + i % 23);
        return new String(chars);
    }

    static int digest(String s, String plain, char odd) {
        int[] results = {
            s.hashCode(), s.indexOf(odd), s.lastIndexOf(odd), s.indexOf('c', 3), s.indexOf(odd + "d"), s.indexOf("efg", 5), s.indexOf(plain),
            s.compareTo(plain), plain.compareTo(s), s.compareTo(s + odd), s.equals(plain) ? 1 : 0, s.equals(new String(s.toCharArray())) ? 1 : 0,
            s.compareToIgnoreCase(plain.toUpperCase()), s.endsWith(plain.substring(plain.length() / 2)) ? 1 : 0, s.replace(odd, '-').hashCode(),
            Arrays.hashCode(s.getBytes(StandardCharsets.UTF_8)), Arrays.hashCode(s.getBytes(StandardCharsets.ISO_8859_1)),
            new String(s.getBytes(StandardCharsets.UTF_8), StandardCharsets.US_ASCII).hashCode(),
            new String(s.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8).hashCode(),
            new StringBuilder(s).insert(0, '€').deleteCharAt(0).reverse().toString().hashCode()
        };
        return Arrays.hashCode(results);
    }

    static void attempt(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException e) {
            System.out.println(e);
        }
    }

    public static void main(String[] args) {
        for (char odd : new char[] {'Z', '\0', '\u0080', 'ÿ', '\u0161', '\ud800', '\uffff'}) {
            for (int length : new int[] {0, 1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 65, 130}) {
                int hash = 0;
                for (int position : new int[] {0, 2, length / 2, length - 2, length - 1, length}) {
                    hash = hash * 31 + digest(make(length, position, odd), make(length, -1, odd), odd);
                }
                System.out.print(Integer.toHexString(hash) + " ");
            }
            System.out.println();
        }
        String text = " Grüße, İstanbul 😀 ǅ\t";
        System.out.println(text.toUpperCase() + text.toLowerCase(Locale.forLanguageTag("tr")) + text.strip().repeat(2) + text.codePoints().count());
        System.out.println(List.of("a,b,,c,,".split(",")) + String.join("/", "x\ny\r\nz".lines().toList()) + text.indexOf(0x1f600));
        for (String name : List.of("UTF-16", "UTF-32LE", "windows-1252", "KOI8-R")) System.out.println(HexFormat.of().formatHex(text.getBytes(Charset.forName(name))));
        System.out.println(new String(new byte[] {(byte) 0xe2, (byte) 0x82, 'x', (byte) 0xc0, (byte) 0x80}, StandardCharsets.UTF_8).chars().boxed().toList());
        System.out.println((new String("lit").intern() == "lit") + " " + (new String("lit") == "lit") + " " + ("€".concat("\0").intern() == "€\0"));
        attempt(() -> text.charAt(-1));
        attempt(() -> "abc".charAt(3));
        attempt(() -> text.substring(5, 2));
        attempt(() -> new StringBuilder("abc").setCharAt(3, 'x'));
        attempt(() -> text.getChars(0, 5, new char[4], 0));
    }
}
