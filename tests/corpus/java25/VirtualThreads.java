import java.util.*;
import java.util.concurrent.*;
import java.util.stream.*;

/** The newer library: virtual threads, scoped values, gatherers and half-precision floats. */
public class VirtualThreads {
    static final ScopedValue<String> USER = ScopedValue.newInstance();

    public static void main(String[] args) throws Exception {
        Thread named = Thread.ofVirtual().name("v").start(() -> System.out.println(Thread.currentThread().isVirtual() + " " + Thread.currentThread().getName()));
        named.join();
        List<Future<Integer>> futures = new ArrayList<>();
        try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < 50; i++) {
                int n = i;
                futures.add(executor.submit(() -> {
                    Thread.sleep(1);
                    return n * n;
                }));
            }
        }
        System.out.println(futures.stream().mapToInt(Future::resultNow).sum());

        ScopedValue.where(USER, "outer").run(() -> {
            int length = 0;
            for (int i = 0; i < 2000; i++) length += ScopedValue.where(USER, "inner" + i).call(() -> USER.get().length()) + USER.get().length();
            System.out.println(length + " " + USER.get());
        });
        System.out.println(USER.isBound());

        System.out.println(Stream.of(1, 2, 3, 4, 5).gather(Gatherers.windowSliding(3)).toList().reversed());
        for (float f : new float[] {0f, -1.5f, 65504f, 65520f, 6e-8f, Float.NaN}) System.out.println(Float.float16ToFloat(Float.floatToFloat16(f)));
        System.out.println(Math.unsignedMultiplyHigh(-1, -3) + " " + Integer.compress(0xcafebabe, 0xff00ff00) + " " + Long.expand(0xbabe, 0xf0f0f0f0L));
    }
}
