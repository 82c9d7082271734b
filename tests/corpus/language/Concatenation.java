/** String concatenation of every type, across Latin-1 and UTF-16, with the recipe's own tag characters. */
public class Concatenation {
    static class Odd {
        final String text;
        Odd(String text) { this.text = text; }
        public String toString() {
            if ("throw".equals(text)) throw new IllegalStateException("from toString");
            return text;
        }
    }

    static String all(boolean z, byte b, char c, short s, int i, long l, float f, double d, Object o, String t) {
        return z + "|" + b + c + s + "|" + i + l + "|" + f + d + o + t;
    }

    public static void main(String[] args) {
        System.out.println(all(true, Byte.MIN_VALUE, 'a', Short.MIN_VALUE, Integer.MIN_VALUE, Long.MIN_VALUE, 1e10f, 1e-5, null, null));
        System.out.println(all(false, (byte) 0, '€', (short) 9, 10, 999_999_999_999L, Float.NaN, -0.0, new Odd(null), "é"));
        System.out.println(all(false, (byte) 1, 'ÿ', (short) -1, 0, Long.MAX_VALUE, 0.1f, 100.0, new Odd("😀"), ""));

        String empty = "", x = "x";
        int n = 3;
        System.out.println(("\u0001" + n + "\u0002" + x + "\u0001\u0002\u0000").chars().boxed().toList());
        System.out.println((empty + x == x) + " " + (x + empty).equals(x) + " " + ("a" + "b" == "ab") + " " + ((x + n).intern() == "x3"));
        System.out.println(n + n + x + n + n + (char) (n + 'a') + (n + 'a'));
        System.out.println(("é" + x).equals("éx") + " " + ("€" + x).substring(1).equals(x) + " " + (x + 'é').hashCode());
        String nothing = null;
        nothing += null;
        nothing += 1.0f;
        Object boxed = 'c';
        boxed += x;
        System.out.println(nothing + boxed);
        try {
            System.out.println(x + new Odd("throw"));
        } catch (IllegalStateException e) {
            System.out.println(e.getMessage());
        }

        long hash = 0, power = 1;
        for (int i = 0; i < 4000; i++, power *= -7) hash = hash * 31 + (i + ":" + power + (char) (i % 300) + (i % 2 == 0)).hashCode();
        System.out.println(hash);
    }
}
