import java.util.*;

/** Producers and consumers on a bounded buffer, and strict turn-taking under a lock that is held twice. */
public class WaitNotify {
    static class Buffer {
        final Deque<Integer> items = new ArrayDeque<>();

        synchronized void put(int item) throws InterruptedException {
            while (items.size() == 4) wait();
            items.add(item);
            notifyAll();
        }

        synchronized int take() throws InterruptedException {
            while (items.isEmpty()) wait();
            notifyAll();
            return items.remove();
        }
    }

    interface Body { void run(int id) throws InterruptedException; }

    static void together(int count, Body body) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int id = i;
            threads.add(new Thread(() -> {
                try {
                    body.run(id);
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
    }

    static int turn;

    public static void main(String[] args) throws Exception {
        Buffer buffer = new Buffer();
        long[] sums = new long[4];
        together(4, id -> {
            for (int i = 0; i < 1500; i++) {
                if (id < 2) buffer.put(i * (id + 1));
                else sums[id] += buffer.take();
            }
        });
        System.out.println(sums[2] + sums[3] + " " + buffer.items);

        StringBuilder order = new StringBuilder();
        together(2, id -> {
            for (int i = 0; i < 300; i++) {
                synchronized (order) {
                    synchronized (order) {
                        while (turn != id) order.wait();
                        order.append(id);
                        turn = 1 - id;
                    }
                    order.notify();
                }
            }
        });
        System.out.println(order);
    }
}
