import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.LongSummaryStatistics;
import java.util.PriorityQueue;
import java.util.Random;

/** A discrete-event simulation of customers who queue for tellers. */
public final class BankQueue {
    private static final int CUSTOMERS = 100_000;

    record Event(long time, int serial, Runnable action) {}

    private final PriorityQueue<Event> agenda =
            new PriorityQueue<>(Comparator.comparingLong(Event::time).thenComparingInt(Event::serial));
    private final Deque<Long> waiting = new ArrayDeque<>();
    private final LongSummaryStatistics waits = new LongSummaryStatistics();
    private final Random random = new Random(1);
    private long now;
    private int serial;
    private int idleTellers = 12;

    void after(int delay, Runnable action) {
        agenda.add(new Event(now + delay, serial++, action));
    }

    void arrive(int remaining) {
        waiting.add(now);
        serve();
        if (remaining > 0) after(random.nextInt(20), () -> arrive(remaining - 1));
    }

    void serve() {
        if (idleTellers == 0 || waiting.isEmpty()) return;
        idleTellers--;
        waits.accept(now - waiting.remove());
        after(30 + random.nextInt(150), () -> {
            idleTellers++;
            serve();
        });
    }

    public static long run() {
        BankQueue bank = new BankQueue();
        bank.arrive(CUSTOMERS);
        for (Event event; (event = bank.agenda.poll()) != null; ) {
            bank.now = event.time();
            event.action().run();
        }
        return bank.waits.getSum() * 31 + bank.waits.getMax() + bank.now;
    }

    public static void main(String[] a) {
        Harness.measure(a, BankQueue::run);
    }
}
