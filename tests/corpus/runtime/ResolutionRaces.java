import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.function.IntFunction;

/** The first outcome of resolving a class is that of every use of it in the same class, in every thread. */
public class ResolutionRaces extends ClassLoader {
    public static class Target {
        public static int count = 1;

        public static int get() {
            return 2;
        }
    }

    public static class Uses implements IntFunction<String> {
        static final int KINDS = 6;

        public String apply(int kind) {
            try {
                return "" + switch (kind) {
                    case 0 -> Target.count;
                    case 1 -> Target.get();
                    case 2 -> Target.class.getModifiers();
                    case 3 -> new Target[3].length;
                    case 4 -> (Object) this instanceof Target;
                    default -> new Target().getClass().isArray();
                };
            } catch (LinkageError error) {
                return error.getClass().getName();
            }
        }
    }

    static {
        registerAsParallelCapable();
    }

    final CountDownLatch waiting = new CountDownLatch(1), release = new CountDownLatch(1);
    final boolean slowOneFails;

    ResolutionRaces(boolean slowOneFails) {
        this.slowOneFails = slowOneFails;
    }

    @Override
    public Class<?> loadClass(String name) throws ClassNotFoundException {
        if (!name.contains("Races$")) return super.loadClass(name);
        try (var in = getSystemResourceAsStream(name + ".class")) {
            if (name.endsWith("Target")) {
                boolean isSlow = waiting.getCount() == 1;
                waiting.countDown();
                if (isSlow) release.await();
                if (isSlow == slowOneFails) throw new ClassNotFoundException(name);
            }
            byte[] bytes = in.readAllBytes();
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException | InterruptedException error) {
            throw new AssertionError(error);
        }
    }

    @SuppressWarnings("unchecked")
    public static void main(String[] args) throws Exception {
        for (int kind : new int[] {0, 1, 2, 3, 4, 5}) {
            for (boolean slowOneFails : new boolean[] {false, true}) {
                var loader = new ResolutionRaces(slowOneFails);
                var uses = (IntFunction<String>) loader.loadClass("ResolutionRaces$Uses").getConstructor().newInstance();
                var slow = new FutureTask<>(() -> uses.apply(kind));
                new Thread(slow).start();
                loader.waiting.await();
                String fast = uses.apply((kind + 1) % Uses.KINDS);
                loader.release.countDown();
                System.out.println(kind + " " + fast + " " + slow.get());
                // HotSpot's compilers forget that a resolution has failed, so this stays below their thresholds.
                int length = 0;
                for (int turn = 0; turn < 60; turn++) length += uses.apply(turn % Uses.KINDS).length();
                System.out.println(length);
            }
        }
    }
}
