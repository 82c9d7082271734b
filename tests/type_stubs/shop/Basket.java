package shop;

import java.io.IOException;
import java.math.BigDecimal;
import java.util.*;
import java.util.function.Function;

/** Has what is hard to say in Python's types. */
public class Basket<T> extends Hidden<T> implements Iterable<T> {
    public static final int LIMIT = 3;
    public String owner = "nobody";

    public Basket() {}

    public Basket(Collection<? extends T> first) {
        items.addAll(first);
    }

    @SafeVarargs
    public static <T> Basket<T> of(T... first) {
        return new Basket<>(Arrays.asList(first));
    }

    public static int total(int... prices) {
        return Arrays.stream(prices).sum();
    }

    public static String join(String[] words) {
        return String.join(" ", words);
    }

    public static long half(long whole) {
        return whole / 2;
    }

    public static double half(double whole) {
        return whole / 2;
    }

    public static String describe(int count) {
        return count + " items";
    }

    public String describe() {
        return describe(items.size());
    }

    public <R> List<R> map(Function<? super T, ? extends R> function) {
        return items.stream().<R>map(function).toList();
    }

    public BigDecimal price(Map<String, ? extends Number> prices, BigDecimal discount) {
        return discount.negate();
    }

    public boolean in(Set<T> stock) {
        return stock.containsAll(items);
    }

    public List<T> list() {
        return items;
    }

    public byte[] str(byte[] data) {
        return data;
    }

    public void pay() throws IOException {
        throw new IOException("declined");
    }

    @Override
    public Iterator<T> iterator() {
        return items.iterator();
    }

    public enum Size {
        SMALL,
        LARGE
    }

    public interface First {
        default int first() {
            return 1;
        }
    }

    public interface Second {}

    public static class Left implements First, Second {}

    public interface Right extends Second, First {}

    /** Python would find no order for its bases. */
    public static class Both extends Left implements Right {}

    public static class Gone {}

    public static class NeedsGone {
        public static void take(Gone gone) {}
    }
}

class Hidden<E> {
    final List<E> items = new ArrayList<>();

    public E last() {
        return items.get(items.size() - 1);
    }
}
