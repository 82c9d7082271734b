// reaches: deoptimizations
import java.util.*;

/** Each thing that a profile suggests holds for a long time, and then stops holding. */
public class BrokenProfiles {
    interface Shape { double area(); }
    record Square(double side) implements Shape { public double area() { return side * side; } }
    record Circle(double radius) implements Shape { public double area() { return 3 * radius * radius; } }
    static class Unloaded { static int value = 77; }

    static int effects;

    static long branch(int i, long carried, double d) {
        effects++;
        long local = carried * 3 + i;
        if (i < 0) return local + (long) d + Unloaded.value + effects;
        return local;
    }

    static int choose(int key) {
        switch (key) {
            case 0: return 5;
            case 1: return 7;
            case 2: return effects++;
            default: return -key;
        }
    }

    static double receiver(Shape shape) { return ++effects % 2 + shape.area(); }
    static int cast(Object o) { return o instanceof CharSequence text ? text.length() : o == null ? -1 : ((List<?>) o).size(); }
    static int divide(int a, int b) { effects++; return a / b + a % b; }
    static int convert(double d) { return (int) d; }
    static long outer(int i, int key) { return effects + middle(i, key) * 2 + effects; }
    static long middle(int i, int key) { return choose(key) - branch(i, key, 1e10) + choose(key); }

    static void show(java.util.function.Supplier<Object> action) {
        try {
            System.out.println(action.get() + " " + effects);
        } catch (RuntimeException e) {
            System.out.println(e.getClass() + " " + effects);
        }
    }

    public static void main(String[] args) {
        Shape square = new Square(2);
        List<Shape> others = Arrays.asList(new Circle(1), null, () -> 1, () -> 2, () -> 3, () -> 4, () -> 5);
        List<Object> values = Arrays.asList(new StringBuilder("x"), null, List.of(1), 1, "s", new ArrayList<>(), new int[0]);
        for (int round = 0; round < others.size(); round++) {
            double sum = 0;
            for (int i = 0; i < 20_000; i++) sum += outer(i, i & 1) + receiver(square) + cast("text") + divide(i, 3) + convert(i / 2.0);
            System.out.println(sum);
            int r = round;
            show(() -> outer(r % 2 - 1, r));
            show(() -> receiver(others.get(r)));
            show(() -> cast(values.get(r)));
            show(() -> divide(Integer.MIN_VALUE, r - 1 - r % 2 * r));
            show(() -> divide(1, r % 3));
            show(() -> convert(r % 2 == 0 ? Double.NaN : 1e99 * (r - 2)));
        }
    }
}
