import java.util.Random;
import java.util.function.BiFunction;

/** A persistent, generic red-black tree in a functional style. */
public final class RedBlackSet {
    private static final int KEYS = 40_000;

    record Tree<T>(boolean red, Tree<T> left, T key, Tree<T> right) {
        Tree<T> black() { return new Tree<>(false, left, key, right); }
    }

    static boolean isRed(Tree<?> tree) { return tree != null && tree.red; }

    static <T> Tree<T> join(Tree<T> a, T x, Tree<T> b, T y, Tree<T> c, T z, Tree<T> d) {
        return new Tree<>(true, new Tree<>(false, a, x, b), y, new Tree<>(false, c, z, d));
    }

    static <T> Tree<T> balance(boolean red, Tree<T> l, T key, Tree<T> r) {
        if (!red && isRed(l)) {
            if (isRed(l.left)) return join(l.left.left, l.left.key, l.left.right, l.key, l.right, key, r);
            if (isRed(l.right)) return join(l.left, l.key, l.right.left, l.right.key, l.right.right, key, r);
        }
        if (!red && isRed(r)) {
            if (isRed(r.left)) return join(l, key, r.left.left, r.left.key, r.left.right, r.key, r.right);
            if (isRed(r.right)) return join(l, key, r.left, r.key, r.right.left, r.right.key, r.right.right);
        }
        return new Tree<>(red, l, key, r);
    }

    static <T extends Comparable<T>> Tree<T> insert(Tree<T> tree, T key) {
        if (tree == null) return new Tree<>(true, null, key, null);
        int order = key.compareTo(tree.key);
        if (order == 0) return tree;
        return order < 0
                ? balance(tree.red, insert(tree.left, key), tree.key, tree.right)
                : balance(tree.red, tree.left, tree.key, insert(tree.right, key));
    }

    static <T, R> R fold(Tree<T> tree, R start, BiFunction<R, T, R> step) {
        return tree == null ? start : fold(tree.right, step.apply(fold(tree.left, start, step), tree.key), step);
    }

    public static long run() {
        Random random = new Random(12);
        Tree<Integer> set = null;
        for (int i = 0; i < KEYS; i++) set = insert(set, random.nextInt(KEYS)).black();
        return fold(set, 0L, (sum, key) -> sum * 31 + key);
    }

    public static void main(String[] a) {
        Harness.measure(a, RedBlackSet::run);
    }
}
