/** Every long operation on every pair of edge values, with variable and with constant operands. */
public class LongArithmetic {
    static final long[] VALUES = {
        0, 1, -1, 2, -3, 63, 64, 65, Integer.MAX_VALUE, Integer.MIN_VALUE, 1L << 31, 1L << 32, -(1L << 32) - 1,
        0x123456789abcdefL, Long.MAX_VALUE, Long.MIN_VALUE
    };

    static void print(long... results) {
        StringBuilder line = new StringBuilder();
        for (long result : results) line.append(result).append(' ');
        System.out.println(line);
    }

    static long[] binary(long a, long b) {
        int order = (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a == b ? 4 : 0) | (a > b ? 8 : 0) | (a >= b ? 16 : 0);
        return new long[] {a + b, a - b, a * b, a & b, a | b, a ^ b, a << b, a >> b, a >>> b, (int) a << b, order};
    }

    static long[] division(long a, long b) {
        try {
            return new long[] {a / b, a % b};
        } catch (ArithmeticException e) {
            System.out.println(e.getMessage());
            return new long[0];
        }
    }

    static long[] constants(long a) {
        return new long[] {
            -a, ~a, (int) a, (long) (int) a + 1, (int) a & 0xffffffffL, a * 9, a * 0x100000001L, a + 0x80000000L, a & 0xffffffff,
            a / -1, a / 2, a / -4, a / 10, a / 1000000007, a / (1L << 40), a / Long.MIN_VALUE, a / Long.MAX_VALUE,
            a % -1, a % 2, a % 10, a % (1L << 32), a % Long.MIN_VALUE, a << 64, a >> 65, a >>> -1, a << 13 | a >>> 51
        };
    }

    public static void main(String[] args) {
        for (long a : VALUES) {
            print(constants(a));
            for (long b : VALUES) {
                print(binary(a, b));
                print(division(a, b));
            }
        }
    }
}
