/** Every int operation on every pair of edge values, with variable and with constant operands. */
public class IntArithmetic {
    static final int[] VALUES = {
        0, 1, -1, 2, -2, 7, -7, 31, 32, 33, 127, 128, -129, 32767, 65536, 0x12345678, Integer.MAX_VALUE, Integer.MIN_VALUE
    };

    static void print(int... results) {
        StringBuilder line = new StringBuilder();
        for (int result : results) line.append(result).append(' ');
        System.out.println(line);
    }

    static int[] binary(int a, int b) {
        int order = (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a == b ? 4 : 0) | (a != b ? 8 : 0) | (a > b ? 16 : 0) | (a >= b ? 32 : 0);
        return new int[] {a + b, a - b, a * b, a & b, a | b, a ^ b, a << b, a >> b, a >>> b, order};
    }

    static int[] division(int a, int b) {
        try {
            return new int[] {a / b, a % b};
        } catch (ArithmeticException e) {
            System.out.println(e.getMessage());
            return new int[0];
        }
    }

    static int[] constants(int a) {
        int sign = (a < 0 ? 1 : 0) | (a <= 0 ? 2 : 0) | (a == 0 ? 4 : 0) | (a != 0 ? 8 : 0) | (a > 0 ? 16 : 0) | (a >= 0 ? 32 : 0);
        return new int[] {
            -a, ~a, (byte) a, (char) a, (short) a, sign, a * 0, a * -1, a * 3, a * 4, a * 5, a * 1000, 100 - a, a - Integer.MIN_VALUE,
            a / 1, a / -1, a / 2, a / -2, a / 3, a / 7, a / -7, a / 1024, a / Integer.MAX_VALUE, a / Integer.MIN_VALUE,
            a % 1, a % -1, a % 2, a % -8, a % 10, a % 1000003, a % Integer.MIN_VALUE,
            a << 32, a << 33, a >> -1, a >>> -1, a << 24 >> 24, a << 16 >>> 16, a << 5 | a >>> 27, a + 1 > a ? 1 : 0
        };
    }

    static int[] increments(int a) {
        int small = a, wide = a, negative = a;
        small += 127;
        wide += 30_000;
        negative -= 32_768;
        byte b = (byte) a;
        char c = (char) a;
        short s = (short) a;
        b += 200;
        c -= 300;
        s >>>= 3;
        return new int[] {small, wide, negative, b, c, s, a++ + ++a, a-- - --a};
    }

    public static void main(String[] args) {
        for (int a : VALUES) {
            print(constants(a));
            print(increments(a));
            for (int b : VALUES) {
                print(binary(a, b));
                print(division(a, b));
            }
        }
    }
}
