package demo;

import java.io.*;
import java.math.BigInteger;
import java.util.*;
import java.util.function.*;
import java.util.stream.*;

/** Gives and takes boxes and generic types, and says which classes it got. */
public class Typed {
    public static class Ids extends ArrayList<Long> {}

    public static class Cell<T> {
        public T value;

        public void put(T given) { value = given; }
    }

    public class Inner {
        public final String got;

        public Inner(List<Byte> values) { got = kinds(values); }
    }

    public interface Counter extends Supplier<Long> {}

    public abstract static class Source {
        protected abstract List<Short> values();

        public String describe() { return kinds(values()); }
    }

    public record Note(String text) implements Serializable {}

    public static Object boxed = (short) 4;
    public static List<Long> ids = new ArrayList<>();

    /** The classes in a value, as in {Long=[Float]}. */
    public static String kinds(Object value) {
        if (value instanceof Map<?, ?> map) {
            var entries = map.entrySet().stream().map(entry -> kinds(entry.getKey()) + "=" + kinds(entry.getValue()));
            return entries.collect(Collectors.joining(" ", "{", "}"));
        }
        if (value instanceof Collection<?> all) {
            return all.stream().map(Typed::kinds).collect(Collectors.joining(" ", "[", "]"));
        }
        if (value instanceof Object[] all) return kinds(Arrays.asList(all));
        return value == null ? "null" : value.getClass().getSimpleName();
    }

    public static Object[] boxes() { return new Object[] {7L, (short) 7, (byte) 7, 0.1f, 'c'}; }
    public static Object hide(Object value) { return value; }
    public static Object through(UnaryOperator<Object> function, Object value) { return function.apply(value); }

    public static String pick(int value) { return "int"; }
    public static String pick(long value) { return "long"; }
    public static String pick(float value) { return "float"; }
    public static String pick(double value) { return "double"; }
    public static String pick(char value) { return "char"; }
    public static String pick(String value) { return "String"; }
    public static String both(long a, long b) { return "long"; }
    public static String both(Object a, Object b) { return "Object"; }

    public static String longs(List<Long> values) { return kinds(values); }
    public static String shorts(Set<Short> values) { return kinds(values); }
    public static String table(Map<Long, List<Float>> values) { return kinds(values); }
    public static String producer(Collection<? extends Double> values) { return kinds(values); }
    public static String consumer(List<? super Long> values) { return kinds(values); }
    public static String lists(List<Character>[] values) { return kinds(values); }
    @SafeVarargs public static String gathered(List<Long>... values) { return kinds(values); }
    public static String others(Map<BigInteger, List<int[]>> a, List<File> b) { return kinds(a) + kinds(b); }
    public static <T extends Runnable> void runAll(Iterable<T> tasks) { tasks.forEach(Runnable::run); }
    public static String supplied(Supplier<Long> supplier) { return kinds(supplier.get()); }
    public static String mapped(Function<String, List<Short>> function) { return kinds(function.apply("")); }
    public static String counted(Counter counter) { return kinds(counter.get()); }
    public static List<Long> hooked() { return null; }
    public static String callHooked() { return kinds(hooked()); }
    public static Map<Long, List<Float>> emptyTable() { return new HashMap<>(); }
    public static Cell<Short> cell() { return new Cell<>(); }

    public static String filled(Consumer<List<Long>> filler) {
        List<Long> values = new ArrayList<>();
        filler.accept(values);
        return kinds(values);
    }

    public static boolean same(Runnable a, Runnable b) { return a == b; }
    public static boolean alike(Consumer<Long> a, Consumer<?> b) { return a == b; }
    public static int count(Supplier<?> function) { return 0; }
    public static int count(Function<?, ?> function) { return 1; }
    public static int count(BiFunction<?, ?, ?> function) { return 2; }

    public static String listen(AbsentObserver observer) { return observer.seen(3); }
    public static String identify(AbsentPart part) { return part.label + part.size + (part instanceof AbsentObserver); }
}

interface AbsentObserver {
    String seen(int count);
}

class AbsentPart {
    String label;
    int size;
}
