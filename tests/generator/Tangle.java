/** What tangled bytecode works on, and what drives it. */
public class Tangle extends Common {
    int v;
    Tangle next = this;
    static Tangle kept;

    Tangle(int v) { this.v = v; }

    static int check(int x) {
        if (phase > 1 && (x & 15) == 3) throw new IllegalStateException();
        return x + 1;
    }

    static void show(Tangle x) {
        note(x == kept);
        if (x != null) note(x.v + (x.next == null ? 1L << 40 : x.next.v));
    }

    /** The argument of `run` is how many blocks it may enter. It is sometimes large, for OSR. */
    static void drive(Class<?> program) throws Exception {
        var run = program.getMethod("run", int.class);
        for (begin(), kept = new Tangle(0); phase < 4; phase++) {
            for (tick = 0; tick < 200; tick++) {
                try {
                    run.invoke(null, tick % 200 == 2 ? 6000 : 20 + tick % 16);
                } catch (java.lang.reflect.InvocationTargetException e) {
                    note((RuntimeException) e.getCause());
                }
            }
            refreshLoopArrays();
            System.out.println(program.getName() + " " + phase + " " + checksum);
        }
    }
}
