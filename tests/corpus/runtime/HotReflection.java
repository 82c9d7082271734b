import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.function.IntSupplier;

/** Reflection gives the same results and errors before and after a method has turned hot. */
public class HotReflection {
    interface Shape { default String name() { return "shape"; } static long twice(long x) { return 2 * x; } }

    static class Base implements Shape {
        final int size;
        private Base(int size) { this.size = 100 / size; }
        private double scale(double by, char unit) { return size * by + unit; }
        Object pick(String[] texts, byte index) { return texts[index]; }
        void nothing(boolean flag, short a, float b, Object c, List<?> d) {}
        @Override public String toString() { return "base " + size; }
    }

    static class Derived extends Base {
        Derived() { super(1); }
        @Override Object pick(String[] texts, byte index) { return "derived"; }
        @Override public String name() { return "derived"; }
    }

    static int depth() { return new Throwable().getStackTrace().length; }

    static Class<?> caller() { return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).getCallerClass(); }

    static String outcome(Callable<Object> call) {
        try {
            Object result = call.call();
            return result == null ? "null" : result.getClass().getSimpleName() + " " + result;
        } catch (InvocationTargetException e) {
            return "threw " + e.getCause().getClass();
        } catch (Exception e) {
            return e.getClass().getName();
        }
    }

    static Method method(Class<?> holder, String name) {
        Method method = Arrays.stream(holder.getDeclaredMethods()).filter(it -> it.getName().equals(name)).findFirst().get();
        method.setAccessible(true);
        return method;
    }

    public static void main(String[] args) throws Exception {
        Constructor<Base> make = Base.class.getDeclaredConstructor(int.class);
        make.setAccessible(true);
        Method scale = method(Base.class, "scale"), pick = method(Base.class, "pick"), nothing = method(Base.class, "nothing");
        Method name = method(Shape.class, "name"), twice = method(Shape.class, "twice"), text = method(Object.class, "toString");
        Method depth = method(HotReflection.class, "depth"), caller = method(HotReflection.class, "caller");
        IntSupplier lambda = () -> 5;
        Method hidden = method(lambda.getClass(), "getAsInt");
        Base base = make.newInstance(4), derived = new Derived();
        String[] texts = {"a", null};
        List<Callable<Object>> calls = List.of(
            () -> make.newInstance(5), () -> make.newInstance(0), () -> make.newInstance((short) 2), () -> make.newInstance(),
            () -> scale.invoke(base, 1.5, 'a'), () -> scale.invoke(derived, 2, 'a'), () -> scale.invoke(base, 1.5, 97),
            () -> scale.invoke(null, 1.5, 'a'), () -> scale.invoke("other", 1.5, 'a'), () -> scale.invoke(base, null, 'a'),
            () -> pick.invoke(base, texts, (byte) 0), () -> pick.invoke(base, texts, (byte) 1), () -> pick.invoke(base, texts, (byte) 2),
            () -> pick.invoke(base, null, (byte) 0), () -> pick.invoke(derived, null, (byte) 0), () -> pick.invoke(base, args.length, (byte) 0),
            () -> nothing.invoke(base, true, (short) 1, 1f, null, List.of()), () -> nothing.invoke(base, (Object[]) null),
            () -> name.invoke(base, (Object[]) null), () -> name.invoke(derived), () -> name.invoke(base, 1),
            () -> twice.invoke("ignored", 1L << 40), () -> twice.invoke(null, 'a'), () -> text.invoke(base), () -> text.invoke(List.of(1)),
            () -> (int) depth.invoke(null) - depth(), () -> caller.invoke(null), () -> hidden.invoke(lambda));
        List<Set<String>> seen = calls.stream().<Set<String>>map(call -> new TreeSet<>()).toList();
        for (int round = 0; round < 300; round++) {
            for (int i = 0; i < calls.size(); i++) seen.get(i).add(outcome(calls.get(i)));
        }
        seen.forEach(System.out::println);
        System.out.println("generated classes add no package: " + !Arrays.asList(Package.getPackages()).contains(null));
    }
}
