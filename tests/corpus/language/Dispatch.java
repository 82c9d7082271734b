/** Virtual, interface, default, private, super and bridge calls. */
public class Dispatch {
    interface Top {
        default String name() { return "Top" + secret(); }
        private String secret() { return "!"; }
        static String util() { return "static"; }
        String toString();
    }

    interface Left extends Top {
        default String name() { return "Left>" + Top.super.name(); }
    }

    interface Right extends Top {}

    interface Again extends Left {
        String name();
    }

    static class Diamond implements Right, Left {}

    static class Plain {
        public String name() { return "Plain"; }
    }

    static class ClassWins extends Plain implements Left {}

    abstract static class Miranda implements Again {
        String viaClass() { return name(); }
    }

    static class Concrete extends Miranda {
        public String name() { return "Concrete"; }
    }

    static class A {
        A() { System.out.println("constructing " + describe()); }
        String describe() { return "A"; }
        private String own() { return "A.own"; }
        Object covariant() { return own(); }
        static String hidden() { return "A.hidden"; }
    }

    static class B extends A {
        int late = 7;
        String describe() { return "B" + late + super.describe(); }
        String own() { return "B.own"; }
        String covariant() { return own() + super.covariant(); }
        static String hidden() { return "B.hidden"; }
    }

    static class C extends B {}

    static class D extends C implements Comparable<D> {
        String describe() { return "D" + super.describe(); }
        public int compareTo(D other) { return late; }
    }

    class Inner {
        private int value = outer * 2;
    }

    private int outer = 21;

    @SuppressWarnings({"unchecked", "rawtypes"})
    public static void main(String[] args) {
        Top[] tops = {new Top() {}, new Left() {}, new Right() {}, new Diamond(), new ClassWins(), new Concrete(), (Again) () -> "lambda"};
        for (Top top : tops) System.out.println(top.name() + " " + top.equals(top));
        System.out.println(new Concrete().viaClass() + " " + Top.util());
        for (A a : new A[] {new A(), new B(), new C(), new D()}) System.out.println(a.describe() + " " + a.covariant() + " " + a.own());
        System.out.println(A.hidden() + " " + C.hidden() + " " + new Dispatch().new Inner().value);

        Comparable raw = new D();
        System.out.println(raw.compareTo(raw));
        try {
            raw.compareTo("text");
        } catch (ClassCastException e) {
            System.out.println(e.getMessage());
        }
        int total = 0;
        for (int i = 0; i < 20_000; i++) total += tops[i % tops.length].name().length();
        System.out.println(total);
    }
}
