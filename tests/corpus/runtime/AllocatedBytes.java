import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.Semaphore;

/** The thread bean counts small and large allocations, across collections. Headers differ in size between VMs. */
public class AllocatedBytes {
    static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    static volatile Object sink;

    static void allocate(int count, int size) {
        for (int i = 0; i < count; i++) sink = new byte[size];
    }

    static long megabytes(long bytes) {
        return Math.round(bytes / 1e6);
    }

    static long measure(int count, int size) {
        long before = THREADS.getCurrentThreadAllocatedBytes();
        allocate(count, size);
        return THREADS.getCurrentThreadAllocatedBytes() - before;
    }

    public static void main(String[] args) throws Exception {
        System.out.println(THREADS.isThreadAllocatedMemorySupported() + " " + THREADS.isThreadAllocatedMemoryEnabled());
        measure(1, 1);
        System.out.println(measure(1, 1000) / 100);
        System.out.println(megabytes(measure(3000, 2000)) + " " + megabytes(measure(500, 10_000)) + " " + megabytes(measure(3, 1_000_000)));

        Semaphore allocated = new Semaphore(0), measured = new Semaphore(0);
        Thread other = new Thread(() -> {
            allocate(2000, 2000);
            allocated.release();
            measured.acquireUninterruptibly();
        });
        long total = THREADS.getTotalThreadAllocatedBytes();
        other.start();
        allocated.acquire();
        long[] each = THREADS.getThreadAllocatedBytes(new long[] {other.getId(), Long.MAX_VALUE});
        System.out.println(megabytes(THREADS.getThreadAllocatedBytes(other.getId())) + " " + megabytes(each[0]) + " " + each[1]);
        System.out.println(THREADS.getTotalThreadAllocatedBytes() - total >= 4_000_000);
        measured.release();
        other.join();
        System.out.println(THREADS.getThreadAllocatedBytes(other.getId()));

        THREADS.setThreadAllocatedMemoryEnabled(false);
        System.out.println(THREADS.getCurrentThreadAllocatedBytes());
    }
}
