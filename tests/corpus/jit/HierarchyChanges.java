// reaches: deoptimizations
/** A method with one implementation gains another: between calls, under a running frame, and from another thread. */
public class HierarchyChanges {
    static class A { int value() { return 1; } }
    static class LateA extends A { int value() { return 1000; } }
    interface B { int value(); }
    static class OnlyB implements B { public int value() { return 2; } }
    static class LateB implements B { public int value() { return 2000; } }
    static class C { int value() { return 3; } }
    static class LateC extends C { int value() { return 0; } }
    interface D { default int value() { return 4; } }
    static class PlainD implements D {}
    static class LateD extends PlainD { public int value() { return 4000; } }
    static class Leaf {}
    static class LateLeaf extends Leaf {}

    static B b = new OnlyB();
    static volatile C c = new C();
    static volatile boolean hot;

    /** Loads by name, so that verifying this class does not load the late ones early. */
    @SuppressWarnings("unchecked")
    static <T> T late(String name) {
        try {
            return (T) Class.forName("HierarchyChanges$Late" + name).getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static int callA(A a) { return a.value(); }
    static int callD(D d) { return d.value(); }

    static void maybeSwap(int i) {
        if (i == 150_000) b = late("B");
    }

    static long underFrames(int i, int depth) {
        int before = b.value();
        long inner = 0;
        if (depth > 0) inner = underFrames(i, depth - 1);
        else maybeSwap(i);
        return before + inner * 3 + b.value();
    }

    static int store(Leaf[] array, Leaf leaf) {
        try {
            array[0] = leaf;
            return leaf.getClass() == Leaf.class ? 1 : 100;
        } catch (ArrayStoreException e) {
            return -7;
        }
    }

    public static void main(String[] args) throws Exception {
        long sum = 0;
        A a = new A();
        D d = new PlainD();
        Leaf leaf = new Leaf();
        Leaf[] leaves = new Leaf[1];
        for (int i = 0; i < 100_000; i++) sum += callA(a) + callD(d) + store(leaves, leaf);
        System.out.println(sum + " " + callA(late("A")) + " " + callA(a) + " " + callD(late("D")) + " " + callD(d));
        Leaf sub = late("Leaf");
        System.out.println(store(leaves, sub) + " " + store((Leaf[]) java.lang.reflect.Array.newInstance(sub.getClass(), 1), leaf));

        for (int i = 0; i < 150_002; i++) {
            long result = underFrames(i, 2);
            if (i >= 149_999) System.out.println(result);
        }

        Thread spinner = new Thread(() -> {
            for (long i = 0; c.value() != 0; i++) if (i == 200_000) hot = true;
            System.out.println("saw the override");
        });
        spinner.start();
        while (!hot) Thread.sleep(1);
        c = late("C");
        spinner.join();
    }
}
