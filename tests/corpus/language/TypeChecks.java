import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/** instanceof, casts and assignability over deep hierarchies, interfaces and arrays. */
public class TypeChecks {
    interface I {}
    interface J extends I {}
    static class C0 {}
    static class C1 extends C0 {}
    static class C2 extends C1 implements J {}
    static class C3 extends C2 {}
    static class C4 extends C3 {}
    static class C5 extends C4 {}
    static class C6 extends C5 {}
    static class C7 extends C6 {}
    static class C8 extends C7 {}
    static class C9 extends C8 implements Cloneable {}
    static final class C10 extends C9 {}

    static String tests(Object o) {
        boolean[] results = {
            o instanceof Object, o instanceof I, o instanceof J, o instanceof C0, o instanceof C3, o instanceof C8, o instanceof C9,
            o instanceof C10, o instanceof Cloneable, o instanceof Serializable, o instanceof Object[], o instanceof Object[][],
            o instanceof I[], o instanceof C0[], o instanceof C9[][], o instanceof int[], o instanceof int[][], o instanceof byte[],
            o instanceof Cloneable[], o instanceof Number, o instanceof List<?>, o instanceof CharSequence s && s.length() > 1
        };
        StringBuilder line = new StringBuilder();
        for (boolean result : results) line.append(result ? '1' : '.');
        return line.toString();
    }

    static Object cast(Object o, int to) {
        return switch (to) {
            case 0 -> (I) o;
            case 1 -> (C9) o;
            case 2 -> (Object[]) o;
            case 3 -> (int[]) o;
            case 4 -> (I[]) o;
            default -> (String) o;
        };
    }

    public static void main(String[] args) {
        Object[] values = {
            null, new Object(), new C0(), new C2(), new C8(), new C9(), new C10(), "text", 1, new ArrayList<>(), new int[0],
            new boolean[0], new int[0][], new Object[0], new J[0], new C2[0], new C10[0][], new String[0][]
        };
        for (Object value : values) {
            System.out.println(tests(value));
            for (int to = 0; to < 6; to++) {
                try {
                    System.out.println(cast(value, to) == value);
                } catch (ClassCastException e) {
                    System.out.println(e.getMessage());
                }
            }
            if (value == null) continue;
            for (Object other : values) {
                System.out.print(value.getClass().isInstance(other) ? 'i' : '.');
                System.out.print(other != null && other.getClass().isAssignableFrom(value.getClass()) ? 'a' : '.');
            }
            System.out.println();
        }
    }
}
