import java.lang.reflect.*;
import java.util.*;

/** What classes say of themselves, and reflective calls, field accesses and arrays with their checks. */
public class Reflection {
    sealed interface Shape permits Square, Blob {}
    record Square(int side) implements Shape {}
    static non-sealed abstract class Blob implements Shape {}

    protected static class Subject<T extends Comparable<T>> extends ArrayList<T> implements Cloneable {
        public static final int CONSTANT = 3;
        static long counter;
        private transient volatile short small = 4;
        final String name = String.valueOf("n");
        Map<String, ? super T[]> generic;

        public Subject() {}
        private Subject(int size, String... rest) throws java.io.IOException { throw new java.io.IOException("size " + size); }
        static double widen(double d, long l, char c) { return d + l + c; }
        private synchronized <E extends Exception> byte narrow(T t) throws E { return -1; }
        public String toString() { return "subject"; }
    }

    static void attempt(java.util.concurrent.Callable<Object> action) {
        try {
            System.out.println(action.call());
        } catch (Throwable t) {
            System.out.println(t.getClass().getName() + (t instanceof InvocationTargetException ? " " + t.getCause() : ""));
        }
    }

    public static void main(String[] args) throws Exception {
        class Local {}
        Class<?>[] types = {
            void.class, int.class, int[][].class, Object.class, Map.Entry.class, Thread.State.class, Deprecated.class, Shape.class,
            Square.class, Blob.class, Subject.class, Subject[].class, Local.class, new Object() {}.getClass()
        };
        for (Class<?> t : types) {
            System.out.println(Arrays.asList(t.toGenericString(), t.getSimpleName(), t.getCanonicalName(), t.descriptorString(), t.getModifiers(),
                    t.getGenericSuperclass(), List.of(t.getInterfaces()), t.getComponentType(), t.getDeclaringClass(), t.getEnclosingMethod(),
                    t.getNestHost(), t.isRecord(), t.isEnum(), t.isAnonymousClass(), Arrays.toString(t.getPermittedSubclasses()), t.getModule().getName()));
        }
        Set<String> members = new TreeSet<>();
        for (Field f : Subject.class.getDeclaredFields()) members.add(f.toGenericString());
        for (Method m : Subject.class.getDeclaredMethods()) members.add(m.toGenericString() + Arrays.toString(m.getParameters()));
        for (Constructor<?> c : Subject.class.getDeclaredConstructors()) members.add(c.toGenericString() + c.isVarArgs());
        for (Class<?> c : Reflection.class.getDeclaredClasses()) members.add(c.getName());
        members.forEach(System.out::println);
        System.out.println(Subject.class.getMethods().length + " " + Reflection.class.getNestMembers().length);

        Subject<?> subject = Subject.class.getConstructor().newInstance();
        Method widen = Subject.class.getDeclaredMethod("widen", double.class, long.class, char.class);
        attempt(() -> widen.invoke(null, 1.5f, (byte) 2, 'a'));
        attempt(() -> widen.invoke("ignored", 'a', 'b', 'c'));
        attempt(() -> widen.invoke(null, 1.0, 2.0, 'a'));
        attempt(() -> widen.invoke(null, null, 2, 'a'));
        attempt(() -> widen.invoke(null, 1.0));
        attempt(() -> Subject.class.getDeclaredMethod("narrow", Comparable.class).invoke(subject, "x").getClass());
        attempt(() -> Object.class.getMethod("toString").invoke(subject));
        attempt(() -> List.class.getMethod("get", int.class).invoke(subject, 0));
        attempt(() -> List.class.getMethod("size").invoke("no list"));
        attempt(() -> List.class.getMethod("size").invoke(null));
        attempt(() -> Subject.class.getDeclaredConstructor(int.class, String[].class).newInstance(1, null));
        attempt(() -> Blob.class.getDeclaredConstructor().newInstance());
        attempt(() -> Subject.class.getMethod("absent"));
        attempt(() -> String.class.getDeclaredField("value").get(""));
        attempt(() -> String.class.getDeclaredField("value").trySetAccessible());

        Field small = Subject.class.getDeclaredField("small"), name = Subject.class.getDeclaredField("name");
        attempt(() -> { small.setByte(subject, (byte) -9); return small.getDouble(subject) + " " + small.get(subject); });
        attempt(() -> { small.setInt(subject, 1); return null; });
        attempt(() -> { name.set(subject, "x"); return null; });
        attempt(() -> { name.setAccessible(true); name.set(subject, "changed"); return name.get(subject); });
        attempt(() -> { Field side = Square.class.getDeclaredField("side"); side.setAccessible(true); side.set(new Square(1), 2); return null; });
        attempt(() -> { Subject.class.getDeclaredField("counter").set(null, 'c'); return Subject.counter + Subject.class.getField("CONSTANT").getInt(null); });

        Object matrix = Array.newInstance(long.class, 2, 2);
        Array.setChar(Array.get(matrix, 1), 0, 'z');
        System.out.println(Arrays.deepToString((Object[]) matrix) + Array.getLength(matrix) + Array.getFloat(Array.get(matrix, 1), 0));
        attempt(() -> Array.get(matrix, 2));
        attempt(() -> Array.getInt(new long[1], 0));
        attempt(() -> Array.newInstance(void.class, 1));
        attempt(() -> Array.newInstance(String.class, -1));
        attempt(() -> { Array.set(matrix, 0, "text"); return null; });

        double sum = 0;
        for (int i = 0; i < 3000; i++) sum += (Double) widen.invoke(null, i, i, 'a');
        System.out.println(sum);
    }
}
