/** Locking: re-entry, release by exception, contention, hashing while locked, and the rules of wait and notify. */
public class MonitorBasics {
    static int staticCount;
    int count;

    synchronized int reenter(int depth) { return depth == 0 ? hashCode() : reenter(depth - 1); }
    synchronized void increment() { count++; }
    static synchronized void incrementStatic() { staticCount++; }
    synchronized void fail() { throw new IllegalStateException("inside"); }

    interface Action { void run() throws Exception; }

    static void attempt(Action action) {
        try {
            action.run();
            System.out.println("ok");
        } catch (Exception e) {
            System.out.println(e);
        }
    }

    public static void main(String[] args) throws Exception {
        MonitorBasics m = new MonitorBasics();
        System.out.println(m.reenter(1000) == m.hashCode());
        attempt(m::fail);
        System.out.println(Thread.holdsLock(m));
        attempt(m::notify);
        attempt(m::notifyAll);
        attempt(m::wait);
        synchronized (m) {
            synchronized (m) {
                attempt(() -> m.wait(1));
                attempt(() -> m.wait(-1));
                attempt(m::notify);
            }
            System.out.println(Thread.holdsLock(m));
        }
        System.out.println(Thread.holdsLock(m));

        long[] guarded = new long[1];
        Thread[] threads = new Thread[4];
        for (int t = 0; t < threads.length; t++) {
            threads[t] = new Thread(() -> {
                for (int i = 0; i < 20_000; i++) {
                    m.increment();
                    incrementStatic();
                    synchronized (guarded) {
                        guarded[0] += new int[i % 8].length;
                    }
                }
            });
            threads[t].start();
        }
        for (Thread thread : threads) thread.join();
        System.out.println(m.count + " " + staticCount + " " + guarded[0]);
    }
}
