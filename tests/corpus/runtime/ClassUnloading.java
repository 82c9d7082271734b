import java.lang.ref.WeakReference;
import java.util.function.IntUnaryOperator;

/** A loader lives as long as any instance of its classes, and no longer, even after its code was hot in a live caller. */
public class ClassUnloading {
    public static class Plugin implements IntUnaryOperator {
        static final int[] TABLE = new int[1000];
        public int applyAsInt(int x) { return TABLE[x % 1000] += x; }
    }

    static class Loader extends ClassLoader {
        IntUnaryOperator instantiate(byte[] bytes) throws Exception {
            return (IntUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static IntUnaryOperator plugin;

    static int drive() {
        int sum = 0;
        for (int i = 0; i < 10_000; i++) sum += plugin.applyAsInt(i);
        return sum;
    }

    static WeakReference<ClassLoader> load(byte[] bytes) throws Exception {
        Loader loader = new Loader();
        plugin = loader.instantiate(bytes);
        return new WeakReference<>(loader);
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = ClassUnloading.class.getResourceAsStream("ClassUnloading$Plugin.class").readAllBytes();
        for (int round = 0; round < 4; round++) {
            WeakReference<ClassLoader> loader = load(bytes);
            System.out.println(drive());
            System.gc();
            System.out.println("kept " + !loader.refersTo(null) + " " + drive());
            plugin = null;
            for (int i = 0; i < 20 && !loader.refersTo(null); i++) {
                System.gc();
                Thread.sleep(5);
            }
            System.out.println("unloaded " + loader.refersTo(null));
        }
    }
}
