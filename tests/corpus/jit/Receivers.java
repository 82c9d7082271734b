// reaches: deoptimizations inlined
import java.lang.reflect.Array;
import java.util.*;

/** Calls with many receivers, which compiled code tells apart by class or by method, and natives that it stands in for. */
public class Receivers {
    static class Base {
        int weight = 3;
        int shared() { return weight; }
        int template() { return own() * 10; }
        int own() { return 0; }
    }
    static class A extends Base { int own() { return 1; } }
    static class B extends Base { int own() { return 2; } }
    static class C extends Base { int own() { return 3; } public int hashCode() { return 33; } }
    static class D extends Base { int own() { return 4; } }
    static class E extends Base { int own() { return 5; } int shared() { return -5; } }
    static class F extends Base { int own() { return 6; } }
    static class Late extends B { int shared() { return 700; } int template() { return 800; } int own() { return 9; } }

    static class Stranger { long first = -1, second = -1; int other() { return 1; } }

    interface Step { int apply(int x); }
    static final Step[] STEPS = {x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x - 7, x -> x >> 1, x -> ~x, x -> x % 1001};

    static int shared(Base[] all) { int sum = 0; for (Base it : all) sum += it.shared(); return sum; }
    static int templates(Base[] all) { int sum = 0; for (Base it : all) sum += it.template(); return sum; }
    static int owns(Base[] all) { int sum = 0; for (Base it : all) sum += it.own(); return sum; }
    static int steps(Step[] all, int x) { for (Step it : all) x = it.apply(x); return x; }

    /** The field may be read before the loop only together with the tests that make it a field of the object. */
    static int invariant(Object object, int times) {
        int sum = 0;
        for (int i = 0; i < times; i++) if (object instanceof Base base) sum += base.shared();
        return sum;
    }

    /** Counts the objects whose hash is their identity's, which may be made here, while they are locked or not. */
    static int identical(Object[] all, boolean locked) {
        int count = 0;
        for (Object it : all) {
            int hash;
            if (locked) synchronized (it) { hash = it.hashCode(); } else hash = it.hashCode();
            if (hash == System.identityHashCode(it) && hash == it.hashCode()) count++;
        }
        return count;
    }

    static int lengths(Object[] all) {
        int sum = 0;
        for (Object it : all) {
            try { sum += Array.getLength(it); } catch (IllegalArgumentException e) { sum += 1000; } catch (NullPointerException e) { sum += 10_000; }
        }
        return sum;
    }

    static int kinds(Class<?>[] types, Object[] all) {
        int bits = 0;
        for (Class<?> type : types) for (Object it : all) bits = bits * 3 + (type.isInstance(it) ? 1 : 0);
        return bits;
    }

    static class Deep1 extends Late {} static class Deep2 extends Deep1 {} static class Deep3 extends Deep2 {}
    static class Deep4 extends Deep3 {} static class Deep5 extends Deep4 {} static class Deep6 extends Deep5 {}

    static class Queue {
        byte[] bytes = {1, -2, 3, 4};
        int size = 3;
        int rotate() { System.arraycopy(bytes, 0, bytes, 1, size); return bytes[1] + 10 * bytes[2] + 100 * bytes[3]; }
    }

    static int shortCopies(int n) {
        var list = new ArrayList<>(List.of(n, 1, 2));
        list.add(0, 7);
        return list.get(1) + list.get(3) + new Queue().rotate();
    }

    static Base[] several() { return new Base[] {new A(), new B(), new C(), new D(), new E(), new F(), new Base()}; }

    static String round(Base[] few, Base[] many, Step[] steps, Object[] arrays, int n) {
        Object[] fresh = {new Object(), new A(), "text", new C(), n, new int[0], new D(), List.of(), new Stranger()};
        return List.of(shared(few), templates(few), owns(many), shared(many), steps(steps, n), invariant(few[n % few.length], 9),
                identical(fresh, n % 5 == 0), lengths(arrays), shortCopies(n)).toString();
    }

    public static void main(String[] args) throws Exception {
        Base[] few = {new A(), new B(), new D()};
        Object[] arrays = {new String[2], new Object[3]};
        int digest = 0;
        for (int n = 0; n < 3000; n++) digest = digest * 31 + round(few, several(), STEPS, arrays, n).hashCode();
        System.out.println(digest);
        System.out.println(invariant(new Stranger(), 9) + " " + invariant(null, 9) + " " + invariant(new F(), 9));

        Base late = (Base) Class.forName("Receivers$Late").getDeclaredConstructor().newInstance();
        Base[] others = {new F(), late, new E()};
        Step[] moreSteps = {STEPS[6], x -> x * x, STEPS[0]};
        Object[] oddArrays = {new int[4], "none", null, new long[1][2]};
        for (int n = 0; n < 1000; n++) digest = digest * 31 + round(others, others, moreSteps, oddArrays, n).hashCode();
        System.out.println(digest + " " + round(others, others, moreSteps, oddArrays, 1));

        Class<?>[] types = {Step.class, Comparable.class, Comparable[].class, Deep4.class, Deep5.class, Object[].class, int.class};
        Object[] values = {STEPS[0], "", new String[0], new Deep6(), new Deep4(), new int[0], new Base()};
        for (int n = 0; n < 1000; n++) digest = digest * 31 + kinds(types, values);
        System.out.println(digest + " " + kinds(types, values));
    }
}
