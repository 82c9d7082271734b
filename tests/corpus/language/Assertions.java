// flags: -ea -da:Assertions$Quiet
/** The launcher's assertion flags. A nested class follows its outermost class, whatever the flags say of it. */
public class Assertions {
    static class Quiet {
        static void check() { assert false : "nested"; }
    }

    public static void main(String[] args) {
        System.out.println(Assertions.class.desiredAssertionStatus());
        System.out.println(Quiet.class.desiredAssertionStatus());
        System.out.println(String.class.desiredAssertionStatus());
        int failures = 0;
        for (int i = 0; i < 3000; i++) {
            try {
                assert i % 1000 != 999 : i;
            } catch (AssertionError e) {
                System.out.println(e + " " + ++failures);
            }
        }
        try {
            Quiet.check();
        } catch (AssertionError e) {
            System.out.println(e);
        }
    }
}
