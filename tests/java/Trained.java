import java.util.function.IntUnaryOperator;

/** What the tests of saved profiles, sweeps and reports run. */
public class Trained {
    public interface Shape { int area(); }
    static class Square implements Shape { public int area() { return 4; } }
    static class Circle implements Shape { public int area() { return 3; } }

    static class Table {
        static final int[] VALUES = {1, 2, 3, 4};
        static { System.out.println("Table is initialised"); }
    }

    static Shape make(boolean square) {
        return square ? new Square() : new Circle();
    }

    static int measure(Shape shape, IntUnaryOperator scale) {
        return scale.applyAsInt(shape.area());
    }

    static int lookUp(int index) {
        return Table.VALUES[index & 3];
    }

    public static int areas(int count, boolean square) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += measure(make(square), area -> area * 2);
        return sum;
    }

    public static int lookUps(int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += lookUp(i);
        return sum;
    }

    public static int late() {
        return 7;
    }

    public static void spin() {
        while (true) Thread.onSpinWait();
    }

    public static void main(String[] args) {
        System.out.println(areas(20_000, true) + lookUps(20_000));
    }
}

/** Runs none of the trained code, and ends with its input. */
class Waits {
    public static void main(String[] args) throws Exception {
        System.in.read();
    }
}
