import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Callees that are too large for lean code, and a class whose instances need more than their memory. */
public class Leaning {
    static int mix(int a) {
        a ^= a >>> 16;
        a *= 0x85ebca6b;
        a ^= a >>> 13;
        a *= 0xc2b2ae35;
        a ^= a >>> 16;
        return a * 31 + 7;
    }

    public static int caller(int a) {
        return mix(a) + 1;
    }

    public static int loop(int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) {
            sum += mix(i);
        }
        return sum;
    }

    static final Semaphore FINALIZED = new Semaphore(0);

    static class Finalizable {
        @SuppressWarnings("deprecation")
        protected void finalize() {
            FINALIZED.release();
        }
    }

    public static void dropFinalizable() {
        new Finalizable();
    }

    public static boolean awaitFinalizer() throws InterruptedException {
        System.gc();
        return FINALIZED.tryAcquire(30, TimeUnit.SECONDS);
    }
}
