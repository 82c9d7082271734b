package app;

/**
 * The program that the profile tests describe. classes.dex holds Main and Shape, and classes2.dex holds Square, each made
 * by `javac --release 17` and `d8 --release --min-api 26`.
 */
public class Main {
    static final long LARGE = 1L << 40;

    static int measure(Shape shape) {
        return shape.area();
    }

    static int mixed(Shape shape, Object other, int kind) {
        int[] table = {3, 1, 4, 1, 5, 9, 2, 6};
        switch (kind) {
            case 0: return shape.area();
            case 1: return other.hashCode();
            case 2: return table[shape.area()];
            default: return 0;
        }
    }

    static int mixed() {
        return 1;
    }

    static void größe() {}
}

interface Shape {
    int area();
}

class Square implements Shape {
    public int area() {
        return 4;
    }
}
