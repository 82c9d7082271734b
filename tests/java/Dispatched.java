import java.util.*;

/** One method for each way in which the compiler sees through a call or a store. */
public class Dispatched {
    static class Base { int size = 1; int size() { return size; } }
    static class First extends Base {}
    static class Second extends Base {}
    static class Third extends Base {}
    static class Own extends Base { int size() { return 5; } }

    public static final Base[] HEIRS = {new First(), new Second(), new Third()};
    public static final Base OWN = new Own();
    public static final Base[] UNSEEN = {new Base()};

    static int pick(Base[] all, int n) { return all[n].size(); }

    interface Shape { int corners(); }
    static final Shape[] SHAPES = {() -> 0, () -> 1, () -> 2, () -> 3, () -> 4, () -> 5, () -> 6};

    static int many(int n) { return SHAPES[n].corners(); }

    static int shortList(int n) { return new ArrayList<>(List.of(n, 1, 2)).get(0); }

    static long ids(int n) { long sum = 0; for (int i = 0; i < n; i++) sum += Thread.currentThread().getId(); return sum; }
    static long idsBetweenYields(int n) { long sum = 0; for (int i = 0; i < n; i++) { sum += Thread.currentThread().getId(); Thread.yield(); } return sum; }

    static int level;
    static int twice(int n) {
        level = n;
        int step = 0;
        if (level > 0) { kept = null; step = n * 3; }
        if (level > 0) { kept = "both"; return step / 7 - 1; }
        return -1;
    }

    abstract static class Page implements Cloneable {
        int size = 2;
        abstract int extra();
        Page copy() throws Exception { return (Page) clone(); }
    }
    static class Leaf extends Page { int keys = 3; int extra() { return keys; } }
    static class Inner extends Page { long children = 4; int extra() { return (int) children; } }
    static class Later extends Page { Integer boxed = 5; int extra() { return boxed; } }
    static final Page[] PAGES = {new Leaf(), new Inner()};

    static int copied(int n) throws Exception { Page page = PAGES[n].copy(); return page == PAGES[n] ? -1 : page.size * page.extra(); }
    public static void addLater() throws Exception { PAGES[0] = (Page) Class.forName("Dispatched$Later").getDeclaredConstructor().newInstance(); }

    static Object kept;
    static void keep(Object it) { kept = it; }
    public static void startThread() throws Exception { Thread thread = new Thread(); thread.start(); thread.join(); }
}
