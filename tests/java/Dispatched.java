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

    static Object kept;
    static void keep(Object it) { kept = it; }
    public static void startThread() throws Exception { Thread thread = new Thread(); thread.start(); thread.join(); }
}
