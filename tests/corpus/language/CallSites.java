import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.*;

/** The corners of lambdas, concatenation and records: conversions, serial forms, and the order of effects. */
public class CallSites {
    interface Marker {}
    interface Serial<T, R> extends Function<T, R>, Serializable {}
    interface General<T> { T make(); }
    interface Special { String make(); }
    interface Both extends General<String>, Special {}
    interface Widening { double of(byte b, char c, short s, int i, long l, float f); }
    interface Greeter {
        default String greet(String name) { return "hello " + name; }
        private String secret() { return "secret"; }
        default Supplier<String> reveal() { return this::secret; }
    }
    static class Host implements Greeter, Serializable {
        @Override public String toString() { return "host"; }
        Supplier<String> inherited() { return super::toString; }
    }

    static final List<String> log = new ArrayList<>();

    record Noisy(String name) {
        @Override public boolean equals(Object other) { log.add("equals " + name); return true; }
        @Override public int hashCode() { log.add("hash " + name); return name.length(); }
        @Override public String toString() { log.add("text " + name); return name.isEmpty() ? null : name; }
    }
    record Pair(Noisy first, Noisy second) {}
    record Empty() {}
    record Every(boolean z, byte b, char c, short s, int i, long j, float f, double d, String t, int[] none) {}

    static double sum(short b, int c, long s, float i, float l, double f) { return b + c + s + i + l + f; }
    static <T> T same(T value) { return value; }

    static void show(String what, Supplier<Object> work) {
        try {
            System.out.println(what + ": " + work.get());
        } catch (RuntimeException e) {
            System.out.println(what + ": " + e);
        }
    }

    static String serialForm(Serializable lambda) {
        try {
            Method replace = lambda.getClass().getDeclaredMethod("writeReplace");
            replace.setAccessible(true);
            var bytes = new ByteArrayOutputStream();
            new ObjectOutputStream(bytes).writeObject(lambda);
            Object copy = new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
            return replace.invoke(lambda) + " " + copy.getClass().isHidden();
        } catch (ReflectiveOperationException | IOException e) {
            throw new IllegalStateException(e);
        }
    }

    static String shape(Object lambda) {
        Class<?> type = lambda.getClass();
        var members = new TreeSet<String>();
        for (Method m : type.getDeclaredMethods()) members.add(m.getModifiers() + m.getName() + m.getReturnType());
        for (Field f : type.getDeclaredFields()) members.add(f.getModifiers() + f.getName() + f.getType());
        return type.getName().replaceAll("0x\\p{XDigit}{16}", "") + " " + type.getModifiers() + " " + type.getNestHost()
            + Arrays.toString(type.getInterfaces()) + members;
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    static void conversions() {
        show("widen", () -> ((Widening) CallSites::sum).of((byte) -1, 'a', (short) 3, 1 << 24 | 1, 1L << 40, .1f));
        show("unbox and widen", () -> ((Function<Character, Object>) Long::toHexString).apply('z'));
        show("unbox null", () -> ((Function<Integer, Object>) Long::toHexString).apply(null));
        show("wrong box", () -> ((Function) (Function<Integer, Object>) Long::toHexString).apply(1L));
        show("box", () -> ((IntFunction<Object>) CallSites::same).apply(7).getClass());
        show("generic result", () -> ((ToLongFunction<Integer>) CallSites::same).applyAsLong(7));
        show("generic char", () -> ((ToIntFunction<Character>) CallSites::same).applyAsInt('a'));
        show("generic boolean", () -> ((Predicate<Boolean>) CallSites::same).test(true));
        show("widen result", () -> ((ToDoubleFunction<String>) String::length).applyAsDouble("abc"));
        show("null receiver", () -> ((ToIntFunction<String>) String::length).applyAsInt(null));
        show("dropped result", () -> { ((Consumer<String>) log::add).accept("x"); return log.remove(0); });
        show("constructor", () -> ((IntFunction<StringBuilder>) StringBuilder::new).apply(5).capacity());
        show("array", () -> ((IntFunction<long[]>) long[]::new).apply(3).length);
        show("default", () -> ((BinaryOperator) (a, b) -> new Host().reveal().get()).apply(1, 2));
        show("super", () -> new Host().inherited().get().startsWith("CallSites$Host@"));
    }

    static void shapes(int number, double real) {
        Both both = () -> "both";
        show("bridges", () -> ((General<String>) both).make() + ((Special) both).make() + shape(both));
        show("captures", () -> shape((Supplier<Object> & Marker) () -> number + real));
        Supplier<Runnable> constant = () -> () -> {};
        show("one instance", () -> constant.get() == constant.get());
        show("serial static", () -> serialForm((Serial<Integer, Object>) x -> x + number + real));
        show("serial virtual", () -> serialForm((Serial<String, Integer>) String::length));
        show("serial interface", () -> serialForm((Serial<List<?>, Integer>) List::size));
        show("serial constructor", () -> serialForm((Serial<String, Object>) StringBuilder::new));
        show("serial by cast", () -> shape((Runnable & Serializable) () -> {}));
    }

    static void text(char narrow, char wide, String absent) {
        show("narrow", () -> "" + narrow + '\u00ff' + Long.MIN_VALUE + absent + (byte) narrow + 1.0f / narrow);
        show("wide", () -> "a long prefix " + wide + -narrow + (long) wide * wide + (wide > 0) + "\u0001\u0002" + narrow);
        show("wide text", () -> "\u20ac" + narrow + absent + (int) narrow + "\ud800".length());
        show("canonical", () -> ("" + narrow + "\u00e9").equals(new String(new char[] {narrow, '\u00e9'})));
        show("fresh", () -> { String s = String.valueOf(narrow); return (s + "") == s; });
    }

    static void records() {
        Supplier<Pair> pair = () -> new Pair(new Noisy("a"), new Noisy(""));
        show("order", () -> List.of(pair.get().equals(pair.get()), pair.get().hashCode(), pair.get().toString(), log));
        show("nulls", () -> new Pair(null, null).equals(pair.get()) + " " + new Pair(null, null).hashCode());
        show("empty", () -> new Empty() + " " + new Empty().hashCode() + new Empty().equals(null));
        DoubleFunction<Every> every = d -> new Every(true, (byte) -2, '\u20ac', (short) -3, 4, -5L << 33, (float) d, d, "t", null);
        show("every", () -> every.apply(1.5) + " " + every.apply(1.5).hashCode());
        show("floats", () -> every.apply(Double.NaN).equals(every.apply(Double.NaN)) + " " + every.apply(0.0).equals(every.apply(-0.0)));
        record Local(int x) {}
        show("local", () -> new Local(1));
    }

    /** Shows how its caller was linked, which is not the same in every VM. */
    static class Frames {
        @Override public String toString() {
            StackWalker.getInstance(StackWalker.Option.SHOW_HIDDEN_FRAMES).forEach(System.out::println);
            return "";
        }
    }
    record Holder(Frames frames) {}

    public static void main(String[] args) {
        if (args.length > 0) new Holder(new Frames()).toString();
        conversions();
        shapes(3, 0.5);
        text('\u00e9', '\u4e16', null);
        records();
    }
}
