/** What triggers class initialisation, in which order, and what a failed or recursive one leaves behind. */
public class Initialisation {
    static int note(String what) {
        System.out.println("  init " + what);
        return what.length();
    }

    interface Silent { int X = note("Silent"); }
    interface WithDefault { int X = note("WithDefault"); default void m() {} }
    interface SubInterface extends WithDefault { int Y = note("SubInterface"); }
    interface StaticOnly extends WithDefault { int Y = note("StaticOnly"); static void m2() {} }
    static class Parent { static int inherited = note("Parent"); static void call() {} }
    static class Child extends Parent implements Silent, SubInterface { static final String CONSTANT = "c"; static { note("Child"); } }
    static class Written { static int value = note("Written"); }
    static class Reflected { static { note("Reflected"); } }
    static class Argument { static { note("Argument"); } Argument(int x) {} static void call(int x) {} }
    static class Called { static { note("Called"); } static void call(int x) {} }
    static class Ping { static int early = 1, seen = Pong.seen, late = 2; }
    static class Pong { static int seen = Ping.early * 10 + Ping.late; }
    static class Eager { static final Eager INSTANCE = new Sub(); static { note("Eager"); } }
    static class Sub extends Eager { static int x = note("Sub"); Sub() { note("new Sub, x=" + x); } }
    static class Failing { static int value = 1 / (note("Failing") - 7); }
    static class FailingChild extends Failing { static { note("FailingChild"); } }
    static class Erring { static { if (note("Erring") > 0) throw new AssertionError("as is"); } }

    static class Looping {
        static long sum;
        static { for (int i = 0; i < 50_000; i++) sum += step(i); }
        static long step(int i) { return sum % 7 + i; }
    }

    interface Action { Object run() throws Exception; }

    static void step(String name, Action action) {
        System.out.println(name);
        try {
            System.out.println("  = " + action.run());
        } catch (Throwable t) {
            System.out.println("  " + t + (t.getCause() == null ? "" : " caused by " + t.getCause().getClass()));
        }
    }

    public static void main(String[] args) {
        step("passive uses", () -> Child.CONSTANT + Child.class.getName() + new Child[1][1].length + ((Object) args instanceof Child));
        step("inherited field", () -> Child.inherited);
        step("static interface method", () -> { StaticOnly.m2(); return null; });
        step("new", () -> new Child() != null);
        step("interface field", () -> Child.Y);
        step("store", () -> Written.value = note("value first"));
        step("new before arguments", () -> new Argument(note("argument")) != null);
        step("arguments before call", () -> { Called.call(note("argument")); return null; });
        step("load only", () -> Class.forName("Initialisation$Reflected", false, Initialisation.class.getClassLoader()).getMethods().length);
        step("forName", () -> Class.forName("Initialisation$Reflected"));
        step("cycle", () -> Ping.seen + " " + Pong.seen);
        step("subclass within superclass", () -> Sub.x);
        step("hot initialiser", () -> Looping.sum);
        for (int i = 0; i < 2; i++) {
            step("failing child", FailingChild::new);
            step("failing", () -> Failing.value);
            step("error", () -> new Erring());
        }
    }
}
