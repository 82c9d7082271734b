package demo;

import java.lang.ref.WeakReference;
import java.util.*;

/** Objects and plug-ins whose collection the tests watch. */
public class Leaks {
    public static class Source {
        public final byte[] ballast;
        public Runnable listener;

        public Source(int size) { ballast = new byte[size]; }
    }

    public static class Plugin implements Runnable {
        public static int runs;
        public static Runnable listener;

        public interface Service { int serve(); }

        public void run() { runs++; }
        public static int twice(int x) { return 2 * x; }
        public static int use(Service service) { return service.serve(); }
    }

    static class Loader extends ClassLoader {
        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith("demo.Leaks$Plugin")) return super.loadClass(name, resolve);
            Class<?> loaded = findLoadedClass(name);
            if (loaded != null) return loaded;
            try (var in = Leaks.class.getResourceAsStream("/" + name.replace('.', '/') + ".class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (java.io.IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    public static Object kept;
    static final List<WeakReference<Object>> WATCHED = new ArrayList<>();

    public static void watch(Object object) { WATCHED.add(new WeakReference<>(object)); }
    public static long alive() { return WATCHED.stream().filter(it -> it.get() != null).count(); }

    public static Object plugin() throws Exception {
        Loader loader = new Loader();
        watch(loader);
        return loader.loadClass("demo.Leaks$Plugin").getConstructor().newInstance();
    }
}
