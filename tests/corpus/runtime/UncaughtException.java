// status: 1
/** An exception that ends main gives status 1, but only after the other threads and the shutdown hooks have run. */
public class UncaughtException {
    public static void main(String[] args) {
        Thread main = Thread.currentThread();
        System.setErr(System.out);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        new Thread(() -> {
            try {
                main.join();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
            System.out.println("outlived main: " + main.getState());
        }).start();
        int sum = 0;
        for (int i = 0; i < 5000; i++) sum += i;
        throw new IllegalStateException("sum " + sum, new Error("cause"));
    }
}
