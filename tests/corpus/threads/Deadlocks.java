import java.lang.management.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** The thread bean names who waits for whom, and finds cycles. The other beans have figures for all that they offer. */
public class Deadlocks {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static final CountDownLatch HELD = new CountDownLatch(4);

    static void meet() {
        HELD.countDown();
        while (HELD.getCount() > 0) Thread.yield();
    }

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static List<String> describe(long[] ids) {
        return Arrays.stream(THREADS.getThreadInfo(ids))
            .map(it -> it.getThreadName() + " " + it.getThreadState() + " " + it.getLockInfo().getClassName() + " " + it.getLockOwnerName())
            .sorted().toList();
    }

    public static void main(String[] args) throws Exception {
        System.out.println(THREADS.findDeadlockedThreads() + " " + THREADS.findMonitorDeadlockedThreads());
        Object text = new StringBuilder(), list = new ArrayList<>();
        ReentrantLock left = new ReentrantLock(), right = new ReentrantLock();
        Thread first = start("a", () -> { synchronized (text) { meet(); synchronized (list) { meet(); } } });
        start("b", () -> { synchronized (list) { meet(); synchronized (text) { meet(); } } });
        start("c", () -> { left.lock(); meet(); right.lock(); });
        start("d", () -> { right.lock(); meet(); left.lock(); });
        long[] stuck;
        do {
            Thread.yield();
            stuck = THREADS.findDeadlockedThreads();
        } while (stuck == null || stuck.length < 4 || describe(stuck).toString().contains("RUNNABLE"));
        describe(stuck).forEach(System.out::println);
        System.out.println(describe(THREADS.findMonitorDeadlockedThreads()));
        for (ThreadInfo info : THREADS.dumpAllThreads(true, true)) {
            if (info.getThreadId() == first.getId()) System.out.println(Arrays.stream(info.getLockedMonitors()).map(LockInfo::getClassName).toList());
        }
        System.out.println((THREADS.getThreadCpuTime(first.getId()) > 0) + " " + (THREADS.getThreadUserTime(first.getId()) >= 0));
        System.out.println(THREADS.getThreadCpuTime(1 << 30));

        System.out.println(ManagementFactory.getCompilationMXBean().getTotalCompilationTime() >= 0);
        System.out.println(ManagementFactory.getMemoryPoolMXBeans().stream().anyMatch(pool -> pool.getPeakUsage().getUsed() > 0));
        ManagementFactory.getMemoryMXBean().setVerbose(false);
        System.out.println(System.inheritedChannel() + " " + System.getProperty("java.library.path").contains("/usr/lib"));
        var system = (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        System.out.println((system.getTotalSwapSpaceSize() >= 0) + " " + (system.getCommittedVirtualMemorySize() > 0));
        System.out.println(system.getProcessCpuLoad() <= 1 && system.getCpuLoad() <= 1);
    }
}
