// status: 42
import java.util.concurrent.CountDownLatch;

/** System.exit from one thread runs the hooks and ends threads that spin, sleep or wait, without their finally blocks. */
public class ExitStatus {
    static long spins;

    public static void main(String[] args) throws Exception {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.print("hook, with no newline")));
        CountDownLatch started = new CountDownLatch(1);
        new Thread(() -> {
            try {
                while (true) if (++spins == 100_000) started.countDown();
            } finally {
                System.out.println("spinner's finally");
            }
        }).start();
        new Thread(java.util.concurrent.locks.LockSupport::park).start();
        started.await();
        new Thread(() -> {
            System.out.println("exiting");
            System.exit(42);
        }).start();
        try {
            Thread.sleep(100_000);
        } catch (Throwable t) {
            System.out.println("caught " + t);
        } finally {
            System.out.println("main's finally");
        }
    }
}
