import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** Thread states, groups, thread-locals, uncaught handlers, another thread's stack, and daemons at exit. */
public class ThreadLifecycle {
    static volatile boolean released;

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state) Thread.yield();
        System.out.println(state);
    }

    static void parkHere() {
        while (!released) LockSupport.park();
    }

    public static void main(String[] args) throws Exception {
        Thread main = Thread.currentThread();
        System.out.println(main.getName() + " " + main.getPriority() + " " + main.isDaemon() + " " + main.getThreadGroup().getName()
                + " " + main.getThreadGroup().getParent().getName() + " " + main.getContextClassLoader().getName());

        Object lock = new Object();
        Thread worker = new Thread(() -> {
            try {
                synchronized (lock) {
                    lock.wait(100_000);
                }
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
            parkHere();
        });
        System.out.println(worker.getName() + " " + worker.getState() + " " + worker.isAlive());
        synchronized (lock) {
            worker.start();
            await(worker, Thread.State.BLOCKED);
        }
        await(worker, Thread.State.TIMED_WAITING);
        synchronized (lock) {
            lock.notify();
            await(worker, Thread.State.BLOCKED);
        }
        await(worker, Thread.State.WAITING);
        for (StackTraceElement frame : worker.getStackTrace()) System.out.println("  " + frame.getMethodName());
        System.out.println(Thread.getAllStackTraces().containsKey(worker) + " " + main.getThreadGroup().activeCount());
        released = true;
        LockSupport.unpark(worker);
        worker.join();
        System.out.println(worker.getState() + " " + worker.isAlive() + " " + worker.getThreadGroup() + " " + worker.getStackTrace().length);
        try {
            worker.start();
        } catch (IllegalThreadStateException e) {
            System.out.println("started twice");
        }

        ThreadLocal<String> local = ThreadLocal.withInitial(() -> "initial");
        InheritableThreadLocal<String> inherited = new InheritableThreadLocal<>();
        local.set("main's");
        inherited.set("passed on");
        Thread failing = new Thread(new ThreadGroup("group"), () -> { throw new Error(local.get() + ", " + inherited.get()); }, "failing");
        failing.setUncaughtExceptionHandler((t, e) -> System.out.println(t.getName() + " in " + t.getThreadGroup().getName() + ": " + e));
        failing.start();
        failing.join();

        int[] count = {0};
        for (int i = 0; i < 300; i++) {
            Thread brief = new Thread(() -> count[0]++);
            brief.start();
            brief.join();
        }
        System.out.println(count[0]);
        Thread daemon = new Thread(() -> { while (true) count[0]++; });
        daemon.setDaemon(true);
        daemon.start();
    }
}
