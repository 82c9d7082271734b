/** Outcomes that the memory model forbids, counted over many races, and class initialisation as a lock. */
public class MemoryModel {
    static final int ROUNDS = 100_000;

    static class Cell {
        volatile int x, y;
        int sawX, sawY;
    }

    static class Frozen {
        final int[] values;
        Frozen(int value) { values = new int[] {value}; }
    }

    static class Slow {
        static int value;
        static {
            for (int i = 0; i < 200_000; i++) value += read() & 1 ^ 1 | 1;
        }
        static int read() { return value; }
    }

    static int data;
    static volatile int published;
    static volatile long wide;
    static volatile boolean done;
    static Frozen racy = new Frozen(1);

    static void race(Runnable first, Runnable second) throws InterruptedException {
        Thread other = new Thread(first);
        other.start();
        second.run();
        other.join();
    }

    public static void main(String[] args) throws Exception {
        Cell[] cells = new Cell[ROUNDS];
        for (int i = 0; i < ROUNDS; i++) cells[i] = new Cell();
        race(() -> { for (Cell c : cells) { c.x = 1; c.sawY = c.y; } }, () -> { for (Cell c : cells) { c.y = 1; c.sawX = c.x; } });
        int reordered = 0;
        for (Cell c : cells) if (c.sawX == 0 && c.sawY == 0) reordered++;
        System.out.println("stores passed by loads: " + reordered);

        int[] faults = new int[3];
        race(() -> {
            for (int i = 1; i <= ROUNDS; i++) {
                data = i;
                published = i;
                wide = (i & 1) == 0 ? 0 : -1;
                racy = new Frozen(i);
            }
            done = true;
        }, () -> {
            while (!done) {
                int seen = published;
                if (data < seen) faults[0]++;
                long halves = wide;
                if (halves != 0 && halves != -1) faults[1]++;
                if (racy.values[0] == 0) faults[2]++;
            }
        });
        System.out.println("stale " + faults[0] + ", torn " + faults[1] + ", unfinished " + faults[2]);

        int[] seen = new int[2];
        race(() -> seen[0] = Slow.read(), () -> seen[1] = Slow.read());
        System.out.println(seen[0] + " " + seen[1]);
    }
}
