import java.util.List;

/** Pattern switches over types, records, constants and enums; unnamed variables; statements before super(). */
public class PatternSwitches {
    sealed interface Expr {}
    record Number(int value) implements Expr {}
    record Add(Expr left, Expr right) implements Expr {}
    record Multiply(Expr left, Expr right) implements Expr {}
    enum Constant implements Expr { ZERO, ONE { } }

    record Faulty(int value) {
        public int value() { throw new IllegalStateException("accessor"); }
    }

    static class Checked extends java.util.ArrayList<String> {
        final int early;
        Checked(int capacity) {
            if (capacity < 0) capacity = 0;
            early = capacity;
            super(capacity);
        }
    }

    static int evaluate(Expr e) {
        return switch (e) {
            case Constant.ZERO -> 0;
            case Constant.ONE -> 1;
            case Number(int value) -> value;
            case Multiply(Number(int value), _) when value == 0 -> 0;
            case Multiply(var left, var right) -> evaluate(left) * evaluate(right);
            case Add(var left, var right) -> evaluate(left) + evaluate(right);
        };
    }

    static String describe(Object o) {
        return switch (o) {
            case null -> "null";
            case Integer i when i > 10 -> "large";
            case Integer _, Long _ -> "whole";
            case String s -> switch (s) {
                case "a", "b" -> "letter";
                case String t when t.isEmpty() -> "empty";
                default -> "text";
            };
            case Character c -> switch (c) {
                case 'x' -> "ex";
                case Character _ -> "character";
            };
            case Constant c -> switch (c) {
                case ONE -> "one";
                case Constant other when other.ordinal() == 0 -> "first";
                default -> "unreachable";
            };
            case int[] array -> "ints" + array.length;
            case Faulty(int value) -> "faulty" + value;
            case List<?> _ -> "list";
            default -> "other";
        };
    }

    void main() {
        for (Object o : new Object[] {null, 11, 10, 3L, "a", "", "zz", 'x', 'y', Constant.ONE, Constant.ZERO, new int[2], new Checked(-1), 2.0, new Faulty(1)}) {
            try {
                IO.println(describe(o));
            } catch (MatchException e) {
                IO.println(e.getCause());
            }
        }
        long sum = 0;
        for (int i = 0; i < 5000; i++) sum += evaluate(new Add(new Multiply(new Number(i % 5), new Number(i)), Constant.values()[i & 1]));
        IO.println(sum + " " + new Checked(3).early);
        try {
            evaluate(null);
        } catch (NullPointerException _) {
            IO.println("null selector");
        }
    }
}
