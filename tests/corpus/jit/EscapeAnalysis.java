// reaches: deoptimizations
import java.util.*;

/** Objects that stay local until a rare path needs them whole: with identity, cycles, locks and the latest fields. */
public class EscapeAnalysis {
    static class Box {
        byte small;
        int i;
        long l;
        double d;
        Box other;
        Box(int i) { this.i = i; }
        public String toString() { return small + "/" + i + "/" + l + "/" + d; }
    }

    static Object sink;

    static int fields(int n, boolean rare) {
        Box box = new Box(n);
        box.small = (byte) (n * 3);
        box.l = (long) n << 33;
        box.d = n / 4.0;
        if (rare) sink = box;
        box.i += 5;
        return box.i + box.small;
    }

    static int cycle(int n, boolean rare) {
        Box a = new Box(n), b = new Box(-n), alias = a;
        a.other = b;
        b.other = a;
        if (rare) sink = List.of(a.other.other == alias, b.other == a, a, b);
        alias.i++;
        return b.other.i;
    }

    static int arrays(int n, boolean rare) {
        byte[] bytes = {(byte) n, 2};
        Object[] objects = {bytes, new Box(n), bytes};
        bytes[1] += n;
        if (rare) sink = Arrays.deepToString(objects) + (objects[0] == objects[2]);
        return bytes[n & 1] + ((Box) objects[1]).i;
    }

    static int locked(int n, boolean rare) {
        Box box = new Box(n);
        synchronized (box) {
            synchronized (box) {
                box.i *= 2;
                if (rare) {
                    box.notify();
                    sink = box;
                }
            }
            if (rare) System.out.println(Thread.holdsLock(box));
        }
        if (rare) System.out.println(Thread.holdsLock(box));
        return box.i;
    }

    static int merged(int n, boolean rare) {
        Box first = new Box(1), second = new Box(2), either = (n & 1) == 0 ? first : second;
        either.i += n;
        if (rare) sink = List.of(either == first, either == second, first, second);
        return first.i * 3 + second.i;
    }

    static int carried(int n, boolean rare) {
        Box previous = new Box(0), current = new Box(1);
        for (int k = 0; k < (n & 3) + 1; k++) {
            Box next = new Box(previous.i + current.i + n);
            previous = current;
            current = next;
            if (rare) sink = List.of(previous, current);
        }
        return current.i - previous.i;
    }

    static int thrown(int n, boolean rare) {
        Box box = new Box(n);
        try {
            box.i++;
            box.l = 100 / (rare ? 0 : 1);
            box.i++;
        } catch (ArithmeticException e) {
            sink = box;
        }
        return box.i;
    }

    static int boxed(int n, boolean rare) {
        Integer cached = n & 127, fresh = n | 1024, same = fresh;
        if (rare) sink = List.of(cached == Integer.valueOf(n & 127), fresh == same, cached, fresh);
        return cached + fresh + (cached == Integer.valueOf(n & 127) ? 1 : 0);
    }

    interface Case { int run(int n, boolean rare); }

    public static void main(String[] args) {
        Case[] cases = {
            EscapeAnalysis::fields, EscapeAnalysis::cycle, EscapeAnalysis::arrays, EscapeAnalysis::locked, EscapeAnalysis::merged,
            EscapeAnalysis::carried, EscapeAnalysis::thrown, EscapeAnalysis::boxed
        };
        for (Case c : cases) {
            for (int round = 0; round < 3; round++) {
                long sum = 0;
                for (int i = 0; i < 15_000; i++) sum += c.run(i, false);
                System.out.println(sum + " " + c.run(1001 + round, true) + " " + sink);
            }
        }
    }
}
