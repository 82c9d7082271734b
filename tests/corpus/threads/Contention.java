import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.locks.LockSupport;

/** The thread bean counts how often a thread blocks and waits, and times that on request. */
public class Contention {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static final Object LOCK = new Object();
    static volatile int allowed, passed;
    static volatile boolean done;

    static ThreadInfo once(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) Thread.sleep(1);
        Thread.sleep(20);
        return THREADS.getThreadInfo(thread.getId());
    }

    public static void main(String[] args) throws Exception {
        System.out.println(THREADS.isThreadContentionMonitoringSupported() + " " + THREADS.isThreadContentionMonitoringEnabled());
        LockSupport.unpark(null);
        Thread thread = new Thread(() -> {
            for (int round = 1; round <= 3; round++) {
                while (allowed < round) Thread.yield();
                synchronized (LOCK) {
                    passed = round;
                }
            }
            while (!done) LockSupport.park();
        });
        thread.start();
        for (int round = 1; round <= 3; round++) {
            synchronized (LOCK) {
                allowed = round;
                ThreadInfo info = once(thread, Thread.State.BLOCKED);
                long time = info.getBlockedTime();
                System.out.println(info.getBlockedCount() + " " + info.getWaitedCount() + " " + (time < 0 ? "untimed" : time >= 10 * (round - 1)));
            }
            while (passed < round) Thread.yield();
            THREADS.setThreadContentionMonitoringEnabled(true);
        }
        ThreadInfo info = once(thread, Thread.State.WAITING);
        System.out.println((info.getWaitedCount() > 0) + " " + (info.getWaitedTime() >= 10));
        done = true;
        LockSupport.unpark(thread);
    }
}
