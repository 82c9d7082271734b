package demo;

import java.io.IOException;
import java.util.concurrent.*;
import java.util.function.*;

/** Calls what it is given. */
public class Callers {
    public interface Greeter {
        String greet(String name) throws IOException;

        default String greetAll() throws IOException { return greet("all"); }
    }

    public static Object kept;
    public static boolean cleanedUp;

    public static int twice(IntUnaryOperator f, int x) { return f.applyAsInt(f.applyAsInt(x)); }
    public static void keep(Runnable task) { kept = task; }
    public static void drop(Runnable task) {}
    public static String which(Runnable task) { return "Runnable"; }
    public static String which(Callable<?> task) { return "Callable"; }
    public static String which(BiConsumer<?, ?> task) { return "BiConsumer"; }

    public static void guarded(Runnable task) {
        try { task.run(); } finally { cleanedUp = true; }
    }

    public static String tolerant(Greeter greeter) {
        try { return greeter.greet("x"); } catch (IOException e) { return "caught " + e.getMessage(); }
    }

    public static void swallowing(Runnable task) {
        try { task.run(); } catch (Throwable ignored) {}
    }

    public static long inParallel(IntToLongFunction f, int count) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        try {
            var futures = new java.util.ArrayList<Future<Long>>();
            for (int i = 0; i < count; i++) {
                int index = i;
                futures.add(pool.submit(() -> f.applyAsLong(index)));
            }
            long total = 0;
            for (var future : futures) total += future.get();
            return total;
        } finally {
            pool.shutdown();
        }
    }
}
