import java.lang.management.LockInfo;
import java.lang.management.ManagementFactory;
import java.lang.management.MonitorInfo;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** The thread bean's account of who holds which lock, and in which frame. */
public class HeldLocks {
    static final ThreadMXBean BEAN = ManagementFactory.getThreadMXBean();
    static final Object OUTER = new StringBuilder();
    static final ReentrantLock OLD = new ReentrantLock();
    static int[] inner = new int[1];
    static Thread subject;

    static void show(ThreadInfo info) {
        for (MonitorInfo monitor : info.getLockedMonitors()) {
            String frame = monitor.getLockedStackFrame().getMethodName();
            boolean agrees = info.getStackTrace()[monitor.getLockedStackDepth()].getMethodName().equals(frame);
            System.out.println(monitor.getClassName() + " in " + frame + " " + agrees);
        }
        System.out.println(Arrays.stream(info.getLockedSynchronizers()).map(LockInfo::getClassName).sorted().toList());
    }

    static ThreadInfo info(Thread thread, boolean all) {
        return BEAN.getThreadInfo(new long[] {thread.getId()}, all, all)[0];
    }

    static void look(boolean shows) {
        if (shows) show(info(subject, true));
    }

    static synchronized void method(boolean shows) {
        synchronized (OUTER) {
            look(shows);
        }
    }

    static void blocks(boolean shows) {
        synchronized (OUTER) {
            synchronized (inner) {
                try {
                    method(shows);
                } finally {
                    inner[0]++;
                }
            }
        }
    }

    public static void main(String[] args) throws Exception {
        subject = Thread.currentThread();
        OLD.lock();
        System.gc();
        var young = new ReentrantReadWriteLock(true);
        young.writeLock().lock();
        for (int turn = 0; turn <= 3000; turn++) blocks(turn % 1000 == 0);
        show(info(subject, false));
        young.writeLock().unlock();

        Thread waiter = new Thread(OLD::lock);
        waiter.setDaemon(true);
        waiter.start();
        while (waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
        ThreadInfo waiting = info(waiter, true);
        System.out.println(waiting.getLockOwnerName() + " " + waiting.getLockInfo().getClassName());
        show(waiting);
        for (ThreadInfo info : BEAN.dumpAllThreads(true, true)) {
            if (info.getThreadId() == subject.getId()) show(info);
        }
    }
}
