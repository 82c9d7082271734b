import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;
import java.util.stream.*;

/** java.util.concurrent under contention: pools, futures, atomics, locks and collections. */
public class ConcurrentUtilities {
    static class Fibonacci extends RecursiveTask<Integer> {
        final int n;
        Fibonacci(int n) { this.n = n; }
        protected Integer compute() {
            if (n < 2) return n;
            ForkJoinTask<Integer> left = new Fibonacci(n - 1).fork();
            return new Fibonacci(n - 2).compute() + left.join();
        }
    }

    static long underLock;

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        AtomicLong atomic = new AtomicLong();
        AtomicIntegerArray cells = new AtomicIntegerArray(4);
        AtomicReference<String> longest = new AtomicReference<>("");
        LongAdder adder = new LongAdder();
        Lock lock = new ReentrantReadWriteLock().writeLock();
        Map<Integer, Integer> counts = new ConcurrentHashMap<>();
        NavigableSet<Integer> sorted = new ConcurrentSkipListSet<>();
        Queue<Integer> queue = new ConcurrentLinkedQueue<>();
        CyclicBarrier barrier = new CyclicBarrier(4, () -> System.out.println("barrier at " + atomic.get()));
        List<Callable<Integer>> tasks = new ArrayList<>();
        for (int t = 0; t < 4; t++) {
            int id = t;
            tasks.add(() -> {
                for (int i = 1; i <= 3000; i++) {
                    atomic.addAndGet(i);
                    cells.incrementAndGet(i & 3);
                    adder.add(id);
                    longest.accumulateAndGet("x".repeat(i % 20), (a, b) -> a.length() < b.length() ? b : a);
                    counts.merge(i % 500, 1, Integer::sum);
                    sorted.add(i * id % 1009);
                    queue.add(i);
                    lock.lock();
                    underLock += queue.remove();
                    lock.unlock();
                    if (i % 1000 == 0) barrier.await();
                }
                return id * id;
            });
        }
        for (Future<Integer> future : pool.invokeAll(tasks)) System.out.println(future.get());
        System.out.println(List.of(atomic, cells, adder, longest, underLock, counts.size(), counts.get(7), sorted.size(), sorted.last()));

        System.out.println(CompletableFuture.supplyAsync(() -> 6, pool).thenCombineAsync(CompletableFuture.supplyAsync(() -> 7), (a, b) -> a * b).get());
        System.out.println(CompletableFuture.supplyAsync(() -> 1 / args.length, pool).handle((value, error) -> error.toString()).join());
        SynchronousQueue<String> handoff = new SynchronousQueue<>();
        Future<String> taken = pool.submit(handoff::take);
        try {
            taken.get(5, TimeUnit.MILLISECONDS);
        } catch (TimeoutException e) {
            handoff.put("handed over");
        }
        System.out.println(taken.get());
        pool.shutdown();
        System.out.println(pool.awaitTermination(1, TimeUnit.MINUTES));

        ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
        System.out.println(timer.schedule(() -> "later", 5, TimeUnit.MILLISECONDS).get() + timer.shutdownNow());
        System.out.println(new ForkJoinPool(3).invoke(new Fibonacci(18)));
        System.out.println(IntStream.range(0, 20_000).parallel().boxed().collect(Collectors.groupingBy(i -> i % 3, Collectors.summingLong(i -> i))));
    }
}
