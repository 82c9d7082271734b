import java.io.*;
import java.util.*;
import java.util.function.*;

/** Lambdas and method references of every kind, with the conversions that their linkage must insert. */
public class Lambdas {
    interface Marker {}
    interface Generic<T> { T apply(T t); }
    interface Specific { String apply(String s); }
    interface Both extends Generic<String>, Specific {}

    static class Parent {
        protected String who() { return "parent"; }
    }

    static class Child extends Parent {
        private int state = 5;
        protected String who() { return "child"; }
        private int bump(int by) { return state += by; }
        List<Supplier<Object>> suppliers() { return List.of(this::who, super::who, () -> state++, () -> bump(10)); }
    }

    static long widen(long x) { return x << 33; }
    static int count(Object... items) { return items.length; }
    static Runnable constant() { return () -> {}; }

    @SuppressWarnings({"unchecked", "rawtypes"})
    public static void main(String[] args) throws Exception {
        byte b = -1; char c = 'x'; short s = 300; int i = 7; long l = 1L << 40; float f = 1.5f; double d = -0.25; boolean z = true;
        Supplier<String> captures = () -> b + " " + c + " " + s + " " + i + " " + l + " " + f + " " + d + " " + z + " " + args.length;
        System.out.println(captures.get());
        for (Supplier<Object> supplier : new Child().suppliers()) System.out.println(supplier.get());

        System.out.println(((IntToLongFunction) Lambdas::widen).applyAsLong(-3));
        System.out.println(((Function<Integer, Object>) Lambdas::widen).apply(3));
        System.out.println(((ToDoubleFunction<Character>) Lambdas::widen).applyAsDouble('a'));
        System.out.println(((ToLongFunction<String>) Integer::valueOf).applyAsLong("-12"));
        System.out.println(((IntFunction<String>) Objects::toString).apply(9));
        System.out.println(((BiFunction<String, Integer, Integer>) Lambdas::count).apply("a", 1));
        System.out.println(((BiFunction<String, Integer, Character>) String::charAt).apply("abc", 1));
        System.out.println(((ToIntFunction<List<?>>) List::size).applyAsInt(List.of(1, 2)));
        System.out.println(((Function<String, StringBuilder>) StringBuilder::new).apply("made").reverse());
        System.out.println(((IntFunction<long[][]>) long[][]::new).apply(3).length);
        System.out.println(((UnaryOperator<int[]>) int[]::clone).apply(new int[] {4})[0]);
        ((LongConsumer) Lambdas::widen).accept(1);

        Both both = text -> text + text;
        System.out.println(((Generic<String>) both).apply("g") + ((Specific) both).apply("s"));
        Object marked = (Runnable & Marker) () -> {};
        System.out.println((marked instanceof Marker) + " " + (marked instanceof Serializable) + " " + (constant() == constant()));
        System.out.println(marked.getClass().isSynthetic() + " " + marked.getClass().isHidden() + " " + marked.getClass().getNestHost());

        Function<Integer, Function<Integer, IntUnaryOperator>> curried = x -> y -> w -> x * 100 + y * 10 + w;
        int total = 0;
        for (int k = 0; k < 5000; k++) total += curried.apply(k).apply(k & 7).andThen(Math::negateExact).applyAsInt(3);
        System.out.println(total);

        Function raw = (Function<Integer, Object>) Lambdas::widen;
        for (Object wrong : new Object[] {"text", null}) {
            try {
                raw.apply(wrong);
            } catch (RuntimeException e) {
                System.out.println(e.getClass());
            }
        }

        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject((IntUnaryOperator & Serializable) x -> x * i);
        }
        Object copy = new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
        System.out.println(((IntUnaryOperator) copy).applyAsInt(6));
    }
}
