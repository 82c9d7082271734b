import java.util.*;

/** The generated methods of records, and enums with bodies. */
public class RecordsAndEnums {
    record Empty() {}
    record Primitives(boolean z, byte b, char c, short s, int i, long l, float f, double d) {}
    record Pair<A, B>(A first, B second) {}

    record Range(int low, int high) implements Comparable<Range> {
        Range {
            if (low > high) throw new IllegalArgumentException(low + " > " + high);
        }
        public int compareTo(Range other) { return Integer.compare(high - low, other.high - other.low); }
    }

    enum Operation {
        ADD("+") { int apply(int a, int b) { return a + b; } },
        MULTIPLY("*") { int apply(int a, int b) { return a * b; } };

        final String sign;
        Operation(String sign) { this.sign = sign; }
        abstract int apply(int a, int b);
    }

    static Primitives with(float f, double d) {
        return new Primitives(true, (byte) -2, 'q', (short) -300, 1 << 20, -1L << 35, f, d);
    }

    public static void main(String[] args) {
        Object[] values = {
            new Empty(), new Empty(), with(0f, 0d), with(-0f, 0d), with(0f, -0d), with(Float.NaN, Double.NaN), with(Float.NaN, Double.NaN),
            new Pair<>(null, null), new Pair<>("a", new Pair<>(1, List.of(2L))), new Pair<>("a", new Pair<>(1, List.of(2L))), new Range(1, 2)
        };
        for (Object value : values) {
            StringBuilder equal = new StringBuilder();
            for (Object other : values) equal.append(value.equals(other) ? '=' : '.');
            System.out.println(value + " " + value.hashCode() + " " + equal + " " + value.equals(null));
        }
        try {
            new Range(2, 1);
        } catch (IllegalArgumentException e) {
            System.out.println(e);
        }
        Set<Range> ranges = new HashSet<>();
        for (int i = 0; i < 5000; i++) ranges.add(new Range(i % 13, 13 + i % 17));
        System.out.println(ranges.size() + " " + Collections.max(ranges));
        System.out.println(Arrays.toString(Pair.class.getRecordComponents()) + " " + Pair.class.getRecordComponents()[1].getGenericType());

        for (Operation operation : EnumSet.allOf(Operation.class)) {
            System.out.println(operation + operation.sign + operation.apply(6, 7) + " " + operation.getClass() + " " + operation.getDeclaringClass());
        }
        System.out.println(new EnumMap<>(Map.of(Operation.valueOf("MULTIPLY"), 1, Operation.ADD, 2)));
        try {
            Operation.valueOf("DIVIDE");
        } catch (IllegalArgumentException e) {
            System.out.println(e.getMessage());
        }
    }
}
