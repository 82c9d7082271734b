import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.util.*;
import java.util.function.*;

/** User loaders: delegation, namespaces, run-time packages, loader constraints, bad definitions and hidden classes. */
public class ClassLoaders {
    public static class Counter implements IntSupplier {
        static int count;
        public int getAsInt() { return ++count; }
    }

    public static class UsesHelper implements IntSupplier {
        public int getAsInt() { return Helper.value(); }
    }

    public static class Helper {
        public static int value() { return 17; }
        static int packageValue() { return 18; }
        public static void take(Counter counter) {}
    }

    public static class CrossesPackage implements IntSupplier {
        public int getAsInt() { return Helper.packageValue(); }
    }

    public static class BreaksConstraint implements IntSupplier {
        public int getAsInt() { Helper.take(new Counter()); return 0; }
    }

    public static class Overridable {
        int local() { return 1; }
        public int call() { return local(); }
    }

    public static class Overrider extends Overridable implements IntSupplier {
        int local() { return 2; }
        public int getAsInt() { return call() * 10 + local(); }
    }

    static byte[] bytes(String simpleName) {
        try (InputStream in = ClassLoaders.class.getResourceAsStream("ClassLoaders$" + simpleName + ".class")) {
            return in.readAllBytes();
        } catch (java.io.IOException e) {
            throw new AssertionError(e);
        }
    }

    /** Defines its own copies of some classes, and refuses those marked with a minus. */
    static class Isolating extends ClassLoader {
        final List<String> own;

        Isolating(String... own) {
            super("isolating", ClassLoaders.class.getClassLoader());
            this.own = List.of(own);
        }

        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            String simple = name.substring(name.indexOf('$') + 1);
            if (own.contains("-" + simple)) throw new ClassNotFoundException(name);
            if (!own.contains(simple)) return super.loadClass(name, resolve);
            Class<?> loaded = findLoadedClass(name);
            return loaded != null ? loaded : define(name, bytes(simple));
        }

        Class<?> define(String name, byte[] bytes) { return defineClass(name, bytes, 0, bytes.length); }

        IntSupplier first() throws Exception { return make(Class.forName("ClassLoaders$" + own.get(0), true, this)); }
    }

    static IntSupplier make(Class<?> type) throws Exception { return (IntSupplier) type.getConstructor().newInstance(); }

    static void attempt(String name, java.util.concurrent.Callable<Object> action) {
        try {
            System.out.println(name + ": " + action.call());
        } catch (Throwable t) {
            System.out.println(name + ": " + t.getClass().getName() + (t.getCause() == null ? "" : " from " + t.getCause()));
        }
    }

    public static void main(String[] args) throws Exception {
        ClassLoader app = ClassLoaders.class.getClassLoader();
        System.out.println(app.getName() + " " + app.getParent().getName() + " " + String.class.getClassLoader() + " " + java.sql.Date.class.getClassLoader().getName());
        IntSupplier one = new Isolating("Counter").first(), two = new Isolating("Counter").first();
        for (int i = 0; i < 3000; i++) one.getAsInt();
        System.out.println(one.getAsInt() + " " + two.getAsInt() + " " + new Counter().getAsInt() + " " + (one instanceof Counter));
        System.out.println(Class.forName("[[LClassLoaders$Counter;", false, one.getClass().getClassLoader()) == one.getClass().arrayType().arrayType());

        attempt("delegated", () -> new Isolating("UsesHelper").first().getAsInt());
        IntSupplier orphan = new Isolating("UsesHelper", "-Helper").first();
        attempt("missing", orphan::getAsInt);
        attempt("same package", () -> new Isolating("CrossesPackage", "Helper").first().getAsInt());
        attempt("other package", () -> new Isolating("CrossesPackage").first().getAsInt());
        attempt("constraint", () -> new Isolating("BreaksConstraint", "Counter").first().getAsInt());
        attempt("override", () -> new Overrider().getAsInt() + " " + new Isolating("Overrider").first().getAsInt());
        attempt("missing superclass", () -> new Isolating("Overrider", "-Overridable").first());

        byte[] good = bytes("Counter"), future = good.clone(), magic = good.clone();
        future[7] = 120;
        magic[0] = 0;
        attempt("unnamed", () -> new Isolating().define(null, good));
        attempt("wrong name", () -> new Isolating().define("Other", good));
        attempt("prohibited", () -> new Isolating().define("java.lang.Counter", good));
        attempt("truncated", () -> new Isolating().define(null, Arrays.copyOf(good, good.length - 3)));
        attempt("padded", () -> new Isolating().define(null, Arrays.copyOf(good, good.length + 1)));
        attempt("magic", () -> new Isolating().define(null, magic));
        attempt("version", () -> new Isolating().define(null, future));
        attempt("twice", () -> ((Isolating) one.getClass().getClassLoader()).define(null, good));
        for (String name : new String[] {"no.Such", "java/lang/String", "int", "[I", "[V", "[Lno.Such;", ""}) attempt(name, () -> Class.forName(name));

        Class<?> hidden = MethodHandles.lookup().defineHiddenClass(good, true).lookupClass();
        System.out.println(hidden.isHidden() + " " + hidden.getName().startsWith("ClassLoaders$Counter/") + " " + hidden.getCanonicalName());
        System.out.println(make(hidden).getAsInt());
        attempt("hidden by name", () -> Class.forName(hidden.getName()));
    }
}
