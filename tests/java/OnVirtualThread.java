import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CountDownLatch;

/** Runs programs and tasks on virtual threads, which are reached by reflection so that javac 17 compiles this. */
public class OnVirtualThread {
    public static Thread start(Runnable task) throws ReflectiveOperationException {
        return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
    }

    /** Starts threads that wait for good, in each of the ways that unmount one, and returns when they do. */
    public static void startIdlers(int count) throws Exception {
        Object lock = new Object();
        CountDownLatch started = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            boolean waits = i % 2 == 0;
            start(() -> {
                started.countDown();
                synchronized (lock) {
                    try {
                        if (waits) lock.wait();
                        else Thread.sleep(Long.MAX_VALUE);
                    } catch (InterruptedException error) {
                        throw new AssertionError(error);
                    }
                }
            });
        }
        started.await();
    }

    /** Returns what a thread finds after it has slept. */
    public static int sleepAndAdd(int a, int b) throws Exception {
        int[] sum = new int[1];
        start(() -> {
            java.util.concurrent.locks.LockSupport.parkNanos(1_000_000);
            sum[0] = a + b;
        }).join();
        return sum[0];
    }

    static void work() {}

    public static void yieldAndWork(int yields, int calls) throws Exception {
        start(() -> {
            for (int i = 0; i < yields; i++) {
                Thread.yield();
                for (int j = 0; j < calls; j++) work();
            }
        }).join();
    }

    /** Runs the main method of a class. It yields whenever it prints, with all its frames and the stream's locks. */
    public static void main(String[] names) throws Exception {
        System.setOut(new PrintStream(new FileOutputStream(FileDescriptor.out) {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                Thread.yield();
                super.write(bytes, offset, length);
            }
        }, true, StandardCharsets.UTF_8));
        MethodType type = MethodType.methodType(void.class, String[].class);
        MethodHandle main = MethodHandles.publicLookup().findStatic(Class.forName(names[0]), "main", type);
        start(() -> {
            try {
                main.invokeExact(new String[0]);
            } catch (Throwable error) {
                System.out.println(error);
            }
        }).join();
    }
}
