import java.util.function.IntSupplier;

/** What looks constant to a compiler but is not: statics during initialisation, final arrays and final instance fields. */
public class FoldedConstants {
    static class Early {
        static final long DURING = spin();
        static final int VALUE = Integer.parseInt("5");
        static final String NAME = String.valueOf("set");

        static int read() { return VALUE + (NAME == null ? 0 : 100); }

        static long spin() {
            long sum = 0;
            for (int i = 0; i < 100_000; i++) sum += read() + 1;
            return sum;
        }
    }

    static class Doomed {
        static IntSupplier escaped = () -> 0;
        static int get() { return 3; }
        static {
            for (int i = 0; i < 50_000; i++) total += callDoomed();
            if (total > 0) throw new IllegalStateException("after becoming hot");
        }
    }

    static class Holder {
        final int value;
        Holder(int value) {
            current = this;
            for (int i = 0; i < 50_000; i++) total += readCurrent();
            this.value = value;
        }
    }

    static long total;
    static Holder current;
    static final Holder FIXED = new Holder(8);
    static final int[] TABLE = {1, 2};

    static int callDoomed() { return Doomed.get(); }
    static int readCurrent() { return current.value; }
    static int readFixed() { return FIXED.value * 10 + TABLE[1]; }
    static boolean printsTo(Object stream) { return System.out == stream; }

    public static void main(String[] args) throws Exception {
        System.out.println(Early.DURING + " " + Early.read() + " " + Early.spin() + " " + total + " " + readCurrent());
        for (int i = 0; i < 2; i++) {
            try {
                System.out.println(callDoomed());
            } catch (LinkageError e) {
                System.out.println(e.getClass() + " " + total);
            }
        }

        java.io.PrintStream out = System.out;
        for (int i = 0; i < 100_000; i++) total += readFixed() + (printsTo(out) ? 1 : 0);
        TABLE[1] = 7;
        var field = Holder.class.getDeclaredField("value");
        field.setAccessible(true);
        field.setInt(FIXED, 9);
        System.setOut(System.err);
        out.println(total + " " + readFixed() + " " + printsTo(out));
    }
}
