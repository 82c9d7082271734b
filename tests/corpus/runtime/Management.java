import java.lang.management.*;
import java.util.*;
import java.util.concurrent.locks.LockSupport;

/** The management beans, and looking at other threads. */
public class Management {
    static volatile boolean done;

    static void idle(Object blocker) {
        while (!done) LockSupport.park(blocker);
    }

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(bean -> bean.getCollectionCount()).sum();
    }

    public static void main(String[] args) throws Exception {
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        System.out.println((runtime.getPid() == ProcessHandle.current().pid()) + " " + runtime.getName().contains("@") + " " + runtime.getSpecVersion());
        System.out.println(Math.abs(runtime.getStartTime() + runtime.getUptime() - System.currentTimeMillis()) < 5000);
        System.out.println(ManagementFactory.getClassLoadingMXBean().getLoadedClassCount() > 300);
        System.out.println(ManagementFactory.getOperatingSystemMXBean().getAvailableProcessors() == Runtime.getRuntime().availableProcessors());

        MemoryUsage heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage();
        System.out.println(heap.getUsed() <= heap.getCommitted() && heap.getCommitted() > 0);
        System.out.println(ManagementFactory.getMemoryPoolMXBeans().stream().anyMatch(pool -> pool.getType() == MemoryType.HEAP && pool.getUsage() != null));
        long before = collections();
        System.gc();
        System.out.println(collections() > before);

        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long started = threads.getTotalStartedThreadCount();
        Thread idler = new Thread(() -> idle(new ArrayList<>()), "idler");
        idler.start();
        while (LockSupport.getBlocker(idler) == null || idler.getState() != Thread.State.WAITING) Thread.yield();
        ThreadInfo info = threads.getThreadInfo(idler.getId(), 3);
        System.out.println(info.getThreadName() + " " + info.getThreadState() + " " + info.getLockInfo().getClassName());
        for (StackTraceElement[] trace : List.of(info.getStackTrace(), idler.getStackTrace(), Thread.getAllStackTraces().get(idler))) {
            System.out.println(Arrays.stream(trace).map(StackTraceElement::getMethodName).toList());
        }
        System.out.println(Arrays.stream(threads.dumpAllThreads(false, false)).filter(each -> each.getThreadName().equals("idler")).count());
        System.out.println((threads.getTotalStartedThreadCount() > started) + " " + (threads.getPeakThreadCount() >= threads.getThreadCount()));
        System.out.println(threads.getCurrentThreadCpuTime() > 0);
        done = true;
        LockSupport.unpark(idler);
        idler.join();
        System.out.println(threads.getThreadInfo(idler.getId()) + " " + idler.getStackTrace().length);
        System.out.println(ManagementFactory.getPlatformMBeanServer().isRegistered(runtime.getObjectName()));
    }
}
